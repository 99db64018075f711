"""The test images, the trained weights and the recorded GPU measurements."""
