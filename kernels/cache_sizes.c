// One thread reads the same array again and again, from the nearest cache that holds it.
#include <stddef.h>

// A register's worth of doubles. Four of them keep enough loads in flight.
#ifdef __AVX512F__
#define WIDTH 8
#elif defined __AVX__
#define WIDTH 4
#else
#define WIDTH 2
#endif
typedef double Vector __attribute__((vector_size(8 * WIDTH), aligned(8), may_alias));

void reread(double* total, const double* x, size_t n, int passes) {
  Vector a = {0}, b = {0}, c = {0}, d = {0};
  while (passes--) {
    // An empty statement that the compiler must assume changes x, or it would merge the passes.
    __asm__ volatile("" : "+r"(x));
    const Vector *v = (const Vector*)x, *end = v + n / (4 * WIDTH) * 4;
    for (; v < end; v += 4) a += v[0], b += v[1], c += v[2], d += v[3];
    for (const double* rest = (const double*)end; rest < x + n; rest++) a += (Vector){*rest};
  }
  *total = 0.0;
  for (int i = 0; i < WIDTH; i++) *total += (a + b + c + d)[i];
}
