// Barriers with nothing between them.
void barriers(int count) {
#pragma omp parallel
  for (int n = 0; n < count; n++) {
#pragma omp barrier
  }
}
