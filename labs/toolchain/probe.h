// Appended to every C source: GPULAB_TYPE(p) is three bytes that describe p's type.

#define GPULAB_CASES(type, code) \
  type:                          \
  code, type* : code, const type* : code
#define GPULAB_CODE(p)                                                                        \
  _Generic((p), GPULAB_CASES(_Bool, 'b' * 16 + 1), GPULAB_CASES(char, 'i' * 16 + 1),          \
           GPULAB_CASES(signed char, 'i' * 16 + 1), GPULAB_CASES(short, 'i' * 16 + 2),        \
           GPULAB_CASES(int, 'i' * 16 + 4), GPULAB_CASES(long, 'i' * 16 + 8),                 \
           GPULAB_CASES(long long, 'i' * 16 + 8), GPULAB_CASES(unsigned char, 'u' * 16 + 1),  \
           GPULAB_CASES(unsigned short, 'u' * 16 + 2), GPULAB_CASES(unsigned, 'u' * 16 + 4),  \
           GPULAB_CASES(unsigned long, 'u' * 16 + 8),                                         \
           GPULAB_CASES(unsigned long long, 'u' * 16 + 8), GPULAB_CASES(float, 'f' * 16 + 4), \
           GPULAB_CASES(double, 'f' * 16 + 8), default                                        \
           : '?' * 16 + 1)
#define GPULAB_POINTER 5  // __builtin_classify_type's number for pointers
#define GPULAB_TYPE(p) \
  __builtin_classify_type(p) == GPULAB_POINTER, GPULAB_CODE(p) / 16, GPULAB_CODE(p) % 16
