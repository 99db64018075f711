// Appended to every CUDA source. It makes the compiler spell out a kernel's parameter types, as
// numbers in a mangled name, whatever macros, typedefs and templates the source uses.
// Every name here is prefixed, because the source's macros still apply.

struct __half;
struct __half2;

template <int gpulab_kind, int gpulab_element, int gpulab_alignment, int gpulab_size>
struct gpulab_is {
  static constexpr long long gpulab_code = (long long)gpulab_kind << 48 |
                                           (long long)gpulab_element << 40 |
                                           (long long)gpulab_alignment << 24 | gpulab_size;
};

template <class gpulab_t>
struct gpulab_type : gpulab_is<__is_enum(gpulab_t) ? 'i' : '?', sizeof(gpulab_t) % 256,
                               alignof(gpulab_t), sizeof(gpulab_t)> {};
template <class gpulab_t>
struct gpulab_type<const gpulab_t> : gpulab_type<gpulab_t> {};
template <class gpulab_t>
struct gpulab_type<volatile gpulab_t> : gpulab_type<gpulab_t> {};
template <class gpulab_t>
struct gpulab_type<const volatile gpulab_t> : gpulab_type<gpulab_t> {};
template <class gpulab_t, size_t gpulab_n>
struct gpulab_type<gpulab_t[gpulab_n]> : gpulab_type<gpulab_t> {};
template <class gpulab_t, size_t gpulab_n>
struct gpulab_type<const gpulab_t[gpulab_n]> : gpulab_type<gpulab_t> {};
template <class gpulab_t>
struct gpulab_type<gpulab_t*> {
  static constexpr long long gpulab_code =
      1ll << 56 | gpulab_type<gpulab_t>::gpulab_code % (1ll << 56);
};
template <class gpulab_t>
struct gpulab_type<const gpulab_t*> {
  static constexpr long long gpulab_code = 1ll << 57 | gpulab_type<gpulab_t*>::gpulab_code;
};

#define GPULAB_TYPE(type, kind, element, size) \
  template <>                                  \
  struct gpulab_type<type> : gpulab_is<kind, element, size, size> {};
GPULAB_TYPE(void, '?', 1, 1)
GPULAB_TYPE(bool, 'b', 1, 1)
GPULAB_TYPE(char, 'i', 1, 1)
GPULAB_TYPE(signed char, 'i', 1, 1)
GPULAB_TYPE(short, 'i', 2, 2)
GPULAB_TYPE(int, 'i', 4, 4)
GPULAB_TYPE(long, 'i', 8, 8)
GPULAB_TYPE(long long, 'i', 8, 8)
GPULAB_TYPE(unsigned char, 'u', 1, 1)
GPULAB_TYPE(unsigned short, 'u', 2, 2)
GPULAB_TYPE(unsigned, 'u', 4, 4)
GPULAB_TYPE(unsigned long, 'u', 8, 8)
GPULAB_TYPE(unsigned long long, 'u', 8, 8)
GPULAB_TYPE(__half, 'f', 2, 2)
GPULAB_TYPE(__half2, 'f', 2, 4)
GPULAB_TYPE(float, 'f', 4, 4)
GPULAB_TYPE(float2, 'f', 4, 8)
GPULAB_TYPE(float4, 'f', 4, 16)
GPULAB_TYPE(double, 'f', 8, 8)
GPULAB_TYPE(double2, 'f', 8, 16)

template <long long...>
struct gpulab_codes {};

template <class... gpulab_t>
__device__ gpulab_codes<gpulab_type<gpulab_t>::gpulab_code...> gpulab_parameters(
    void (*)(gpulab_t...));

template <class gpulab_t>
using gpulab_variable = gpulab_codes<gpulab_type<gpulab_t>::gpulab_code, sizeof(gpulab_t)>;

template <class gpulab_t>
__device__ char gpulab_probe;
