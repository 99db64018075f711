"""The device library against NumPy. These run on a GPU too, so expect only what CUDA promises."""

import math
import operator
from statistics import NormalDist

import numpy as np
import pytest

FP16 = "#include <cuda_fp16.h>\n"
C_TYPES = {
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
}
ROUNDINGS = {"rn": np.rint, "rz": np.trunc, "rd": np.floor, "ru": np.ceil}
BLOCK = 64

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, of inf and NaN


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def check(run_kernel):
    """Evaluates C++ expressions on each element of the inputs, all in one kernel.

    `expected` maps an expression to its values, or to its values, an rtol and an atol.
    """

    def run(expected, dtype, preamble="", **inputs):
        (n,) = {len(values) for values in inputs.values()}
        types = {name: C_TYPES[values.dtype.name] for name, values in inputs.items()}
        lines = [
            f"{preamble}\n__global__ void evaluate({C_TYPES[dtype]}* out, int n",
            *(f", const {kind}* all_{name}" for name, kind in types.items()),
            ") {\nconst int i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i >= n) return;",
            *(f"const {kind} {name} = all_{name}[i];" for name, kind in types.items()),
            *(f"out[{row} * n + i] = {text};" for row, text in enumerate(expected)),
            "}\n",
        ]
        out = np.zeros((len(expected), n), dtype)
        run_kernel("\n".join(lines), "evaluate", -(-n // BLOCK), BLOCK, out, n, *inputs.values())
        for got, (text, want) in zip(out, expected.items(), strict=True):
            if isinstance(want, tuple):
                np.testing.assert_allclose(got, *want, err_msg=text)
            else:
                np.testing.assert_array_equal(got, np.asarray(want).astype(dtype), err_msg=text)

    return run


def every_pair(edges, first, second):
    """The two arrays, each preceded by its side of every pair of edge cases."""
    sides = np.meshgrid(edges, edges)
    return [
        np.concatenate([side.ravel().astype(rest.dtype), rest])
        for side, rest in zip(sides, (first, second), strict=True)
    ]


def signed(value, bits=32):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def field(value, n, bits=8):
    return (value >> bits * n) % (1 << bits)


def test_integer_intrinsics(check, rng):
    edges = [0, 1, 31, 32, 33, 2**23, 2**31 - 1, 2**31, 2**32 - 1]
    a, b = every_pair(edges, *rng.integers(2**32, size=(2, 200), dtype=np.uint32))
    wide = "((uint64_t)b << 32 | a)"
    references = {
        "__popc(a)": lambda a, b: a.bit_count(),
        f"__popcll({wide})": lambda a, b: a.bit_count() + b.bit_count(),
        "__clz(a)": lambda a, b: 32 - a.bit_length(),
        f"__clzll({wide})": lambda a, b: 64 - (b << 32 | a).bit_length(),
        "__ffs(a)": lambda a, b: (a & -a).bit_length(),
        "__ffsll((uint64_t)a << 32)": lambda a, b: ((a & -a) << 32).bit_length(),
        "__brev(a)": lambda a, b: int(f"{a:032b}"[::-1], 2),
        f"__brevll({wide})": lambda a, b: int(f"{b:032b}{a:032b}"[::-1], 2),
        "__mul24(a, b)": lambda a, b: signed(signed(a, 24) * signed(b, 24)),
        "__umul24(a, b)": lambda a, b: a % 2**24 * (b % 2**24) % 2**32,
        "__mulhi(a, b)": lambda a, b: signed(a) * signed(b) >> 32,
        "__umulhi(a, b)": lambda a, b: a * b >> 32,
        f"__mul64hi({wide}, (int)a)": lambda a, b: signed(b << 32 | a, 64) * signed(a) >> 64,
        f"__umul64hi({wide}, {wide})": lambda a, b: (b << 32 | a) ** 2 >> 64,
        "__hadd((int)a, (int)b)": lambda a, b: signed(a) + signed(b) >> 1,
        "__urhadd(a, b)": lambda a, b: a + b + 1 >> 1,
        "__sad(a, b, 7)": lambda a, b: (abs(signed(a) - signed(b)) + 7) % 2**32,
        "__usad(a, b, 7)": lambda a, b: (abs(a - b) + 7) % 2**32,
        "__funnelshift_l(a, b, a)": lambda a, b: field((b << 32 | a) << a % 32, 1, 32),
        "__funnelshift_lc(a, b, a)": lambda a, b: field((b << 32 | a) << min(a, 32), 1, 32),
        "__funnelshift_r(a, b, a)": lambda a, b: field((b << 32 | a) >> a % 32, 0, 32),
        "__funnelshift_rc(a, b, a)": lambda a, b: field((b << 32 | a) >> min(a, 32), 0, 32),
        "__byte_perm(a, b, a & 0x7777)": lambda a, b: sum(
            field(b << 32 | a, field(a, n, 4) % 8) << 8 * n for n in range(4)
        ),
        "__dp4a(a, b, 0u)": lambda a, b: sum(field(a, n) * field(b, n) for n in range(4)),
        "__dp4a((int)a, (int)b, 5)": lambda a, b: (
            5 + sum(signed(field(a, n), 8) * signed(field(b, n), 8) for n in range(4))
        ),
        "__dp2a_hi((int)a, (int)b, 0)": lambda a, b: sum(
            signed(field(a, n, 16), 16) * signed(field(b, n + 2), 8) for n in range(2)
        ),
        "min((int)a, (int)b)": lambda a, b: min(signed(a), signed(b)),
        "min((int)a, b)": min,
        "max(a, (int)b)": max,
        "std::max((size_t)a, (size_t)b)": max,
        "min((int64_t)(int)a, (uint64_t)b)": lambda a, b: min(signed(a) % 2**64, b),
        "abs((int)a / 2)": lambda a, b: abs(signed(a)) // 2,
        "abs((int64_t)(int)a)": lambda a, b: abs(signed(a)),
    }
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    expected = {text: [signed(f(*p), 64) for p in pairs] for text, f in references.items()}
    check(expected, "int64", a=a, b=b)


def test_mathematics_is_within_a_few_ulp(check, rng):
    inputs = rng.uniform(0.05, 0.95, (2, 256)).astype(np.float32)
    x, y = inputs.astype(float)
    quantile = NormalDist().inv_cdf
    names = "acos asin asinh atan atanh cos cosh erf erfc exp expm1 lgamma log log10 log1p log2 sin"
    unary = {name: getattr(math, name) for name in f"{names} sinh sqrt tan tanh".split()} | {
        "cbrt": np.cbrt,
        "exp2": np.exp2,
        "tgamma": math.gamma,
        "exp10": lambda x: 10**x,
        "rsqrt": lambda x: x**-0.5,
        "rcbrt": lambda x: 1 / np.cbrt(x),
        "sinpi": lambda x: math.sin(math.pi * x),
        "cospi": lambda x: math.sin(math.pi * (0.5 - x)),
        "normcdf": NormalDist().cdf,
        "normcdfinv": quantile,
        "erfinv": lambda x: quantile((1 + x) / 2) / 2**0.5,
        "erfcinv": lambda x: -quantile(x / 2) / 2**0.5,
    }
    calls = {(name, "x"): np.vectorize(function)(x) for name, function in unary.items()}
    for name in ("atan2", "fmod", "hypot", "pow", "remainder"):
        calls[name, "x, y"] = np.vectorize(getattr(math, name))(x, y)
    single, double, fast = (8 * 2.0**-23, 0), (1e-13, 0), (1e-5, 1e-6)
    expected = {
        "pow(x, 3)": (x**3, *single),
        "norm3df(x, y, 1)": (np.sqrt(x * x + y * y + 1), *single),
        "rhypotf(x, y)": (1 / np.hypot(x, y), *single),
        "[=] { float s, c; sincosf(x, &s, &c); return s / c; }()": (np.tan(x), *single),
        "[=] { int e; float m = frexpf(x, &e); return e + (double)m; }()": sum(np.frexp(x)),
        "__expf(x)": (np.exp(x), *fast),
        "__logf(x)": (np.log(x), *fast),
        "__sinf(x)": (np.sin(x), *fast),
        "__powf(x, y)": (x**y, *fast),
        "__fdividef(x, y)": (x / y, *fast),
        "sinpif(i) + cospif(i + 0.5f)": np.zeros_like(x),
        "__fmaf_rn(x, y, -__fmul_rn(x, y))": x * y - inputs[0] * inputs[1],
        "__fadd_rn(__fmul_rn(x, y), y)": inputs[0] * inputs[1] + inputs[1],
    }
    for (name, arguments), want in calls.items():
        expected[f"{name}f({arguments})"] = expected[f"{name}({arguments})"] = (want, *single)
        expected[f"{name}((double){arguments.replace(' ', ' (double)')})"] = (want, *double)
    check(expected, "float64", x=inputs[0], y=inputs[1])


def test_rounding_saturation_and_special_values(check, rng):
    edges = [0, 0.5, 1.5, 2.5, 1e-40, 2**31 - 128, 2**31, 2**32, 2**63, 1e30, np.inf]
    edges += [-edge for edge in edges] + [np.nan]
    x, y = every_pair(edges, *rng.normal(0, 3, (2, 100)).astype(np.float32))
    number = np.nan_to_num(x.astype(float), posinf=1e300, neginf=-1e300)
    expected = {
        "fminf(x, y)": np.fmin(x, y),
        "max(x, y)": np.fmax(x, y),
        "max(x, 0.1)": np.fmax(x.astype(float), 0.1),
        "abs(x)": abs(x),
        "rintf(x)": np.rint(x),
        "roundf(x)": np.trunc(x.astype(float) + np.copysign(0.5, x)),
        "ceil(x)": np.ceil(x),
        "__saturatef(x)": number.clip(0, 1),
        "isnan(x) != 0": np.isnan(x),
        "isinf(x) != 0": np.isinf(x),
        "isfinite(x) != 0": np.isfinite(x),
        "signbit(x) != 0": np.signbit(x),
        "__float_as_int(x)": x.view(np.int32),
        "__uint_as_float(__float_as_uint(x) ^ 1u << 31)": -x,
        "__hiloint2double(__double2hiint(x / 3.0), __double2loint(x / 3.0))": x.astype(float) / 3,
    }
    for suffix, rounded in ROUNDINGS.items():
        whole = rounded(number)
        expected[f"__float2int_{suffix}(x)"] = whole.clip(-(2**31), 2**31 - 1)
        expected[f"__float2uint_{suffix}(x)"] = whole.clip(0, 2**32 - 1)
        expected[f"isnan(x) ? 0 : __float2ll_{suffix}(x)"] = whole.clip(-(2.0**63), 2.0**63)
        expected[f"isnan(x) ? 0 : __double2ull_{suffix}(x)"] = whole.clip(0, 2.0**64)
    check(expected, "float64", x=x, y=y)


def test_warp_functions(check, rng):
    n = 48  # the second warp has only 16 lanes
    v = rng.integers(-1000, 1000, n, dtype=np.int32)
    i = np.arange(n)
    lane = i % 32
    warps = [v[:32]] * 32 + [v[32:]] * 16

    def over_warp(function):
        return [function(warp) for warp in warps]

    def mask(votes):
        return sum(1 << int(n) for n in np.flatnonzero(votes))

    expected = {
        "(__syncwarp(LANES), __ballot_sync(LANES, v > 0))": over_warp(lambda w: mask(w > 0)),
        "__all_sync(LANES, i != 40) != 0": i < 32,
        "__any_sync(LANES, i == 40) != 0": i >= 32,
        "__uni_sync(LANES, i == 40) != 0": i < 32,
        "__activemask() >> i % 32 & 1": np.ones(n),
        "i % 2 ? __ballot_sync(LANES & 0xaaaaaaaa, 1) : 0": i % 2 * (0xAAAAAAAA >> i // 32 * 16),
        "__match_any_sync(LANES, v & 3)": [mask(warps[t] & 3 == v[t] & 3) for t in i],
        "[=] { int same; __match_all_sync(LANES, i == 40, &same); return same != 0; }()": i < 32,
        "__reduce_add_sync(LANES, v)": over_warp(np.sum),
        "__reduce_min_sync(LANES, v)": over_warp(np.min),
        "__reduce_max_sync(LANES, (unsigned)v)": over_warp(lambda w: w.view(np.uint32).max()),
        "__reduce_xor_sync(LANES, v)": over_warp(lambda w: np.bitwise_xor.reduce(w.view("u4"))),
        "i < 32 ? __shfl_down_sync(~0u, v, 16) : 0": np.where(i < 32, v[i | 16 * (i < 32)], 0),
        "__high2float(__shfl_xor_sync(LANES, __floats2half2_rn(0, v), 1))": v[i ^ 1],
    }
    values = {"v": v, "(short)v": v, "(unsigned)v": v.view(np.uint32), "(half)v": v}
    values |= {"v * 0.5f": v * 0.5, "v / 3.0": v / 3, "v * (1ll << 33)": v * 2.0**33}
    for width in (2, 8, 16):
        place = lane % width
        sources = {
            ("", 5): i - place + 5 % width,
            ("_up", 3): np.where(place >= 3, i - 3, i),
            ("_down", 1): np.where(place + 1 < width, i + 1, i),
            ("_xor", 4): np.where((lane ^ 4) // width <= lane // width, i ^ 4, i),
        }
        for (kind, operand), source in sources.items():
            for text, value in values.items():
                expected[f"__shfl{kind}_sync(LANES, {text}, {operand}, {width})"] = value[source]
    check(expected, "float64", f"{FP16}#define LANES (i < 32 ? ~0u : 0xffffu)", v=v)


ATOMICS = """
__global__ void update(int* ints, unsigned* words, long long* longs, float* floats, double* sum,
                       half* halves, unsigned* tickets, const int* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, v = values[i];
  __shared__ int in_block;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();
  atomicAdd_block(&in_block, v);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd_system(&ints[0], in_block);
  atomicSub(&ints[1], v);
  atomicMin(&ints[2], v);
  atomicMax(&ints[3], v);
  atomicAdd(&ints[4], atomicExch(&ints[5], v));
  for (int seen = 0, old; (old = atomicCAS(&ints[6], seen, seen + v)) != seen;) seen = old;

  tickets[i] = atomicAdd(&words[0], 1);
  atomicInc(&words[1], 9);
  atomicDec(&words[2], 9);
  atomicMax(&words[3], v);
  atomicOr(&words[4], 1u << i % 20);
  atomicXor(&words[5], v);
  atomicAnd(&words[6], ~(1u << i % 20));

  atomicAdd((unsigned long long*)&longs[0], v * (1ll << 33));
  atomicMin(&longs[1], v * (1ll << 33));

#if __CUDA_ARCH__ >= 900
  atomicAdd((float4*)floats, make_float4(v, 1, 2, 3));
  atomicAdd((float2*)floats + 2, make_float2(4, v));
#else
  const float terms[6] = {(float)v, 1, 2, 3, 4, (float)v};
  for (int n = 0; n < 6; ++n) atomicAdd(&floats[n], terms[n]);
#endif
  atomicAdd(&floats[6], v * 0.5f);
  atomicAdd(sum, v * 0.25);
  atomicAdd((half2*)halves, __floats2half2_rn(1, 2));
  atomicAdd(&halves[3], __float2half(0.5f));
}
"""


def test_atomics(run_kernel, rng):
    n = 2 * BLOCK
    v = rng.integers(-1000, 1000, n, dtype=np.int32)
    total, bits = int(v.sum()), v.view(np.uint32)
    ints, longs, tickets = np.zeros(7, np.int32), np.zeros(2, np.int64), np.zeros(n, np.uint32)
    words = np.array([0] * 6 + [2**32 - 1], np.uint32)
    floats, doubles, halves = np.zeros(7, np.float32), np.zeros(1), np.zeros(4, np.float16)
    arrays = ints, words, longs, floats, doubles, halves, tickets, v
    run_kernel(FP16 + ATOMICS, "update", 2, BLOCK, *arrays)

    assert list(ints[:4]) == [total, -total, v.min(), v.max()]
    assert ints[4] + ints[5] == ints[6] == total
    assert sorted(tickets) == list(range(n))
    assert list(words[:4]) == [n, n % 10, -n % 10, bits.max()]
    assert list(words[4:]) == [2**20 - 1, np.bitwise_xor.reduce(bits), 2**32 - 2**20]
    assert list(longs) == [total << 33, int(v.min()) << 33]
    assert list(floats) == [total, n, 2 * n, 3 * n, 4 * n, total, total / 2]
    assert doubles[0] == total / 4
    assert list(halves) == [n, 2 * n, 0, n / 2]


def test_every_half_converts_and_every_tie_rounds_to_even(check):
    h = np.arange(2**16, dtype=np.uint16).view(np.float16)
    exact = h.astype(float)
    following = np.nextafter(h, np.copysign(np.float16(np.inf), h))
    tie = ((exact + following.astype(float).clip(-(2**16), 2**16)) / 2).astype(np.float32)
    tie[np.isinf(h)] = h[np.isinf(h)]
    beyond = np.where(np.isinf(h), tie, tie * (1 + np.float64(2**-40)))  # a float would lose this
    expected = {
        "__half2float(h)": h,
        "__hisnan(h) ? 0 : __half_as_ushort(__float2half(h))": h.view(np.uint16) * ~np.isnan(h),
        "__float2half(tie)": tie.astype(np.float16),
        "__float2half(nextafterf(tie, copysignf(0, tie)))": np.where(np.isinf(h), tie, h),
        "__double2half(beyond)": following,
        "__float2half_rz(tie)": h,
        "__float2half_rd(tie)": np.minimum(h, following),
        "__float2half_ru(tie)": np.maximum(h, following),
        "__float2half_ru(tie * 1e-20f)": np.where(np.isfinite(h), (tie > 0) * 2.0**-24, h),
        "__int2half_rn(3 * i - 70000)": (3.0 * np.arange(2**16) - 70000).astype(np.float16),
        "__half2int_rn(h)": np.rint(np.nan_to_num(exact)).clip(-(2**31), 2**31 - 1),
        "__half2short_rd(h)": np.floor(np.nan_to_num(exact)).clip(-(2**15), 2**15 - 1),
        "(unsigned)h": np.trunc(np.nan_to_num(exact)).clip(0, 2**32 - 1),
        "__hisinf(h)": np.where(np.isinf(h), np.sign(h), 0),
    }
    check(expected, "float64", FP16, h=h, tie=tie, beyond=beyond)


def test_half_arithmetic(check, rng):
    edges = [0, -1, 1.5, 1 + 2**-10, 2**-24, -(2**-14), 65504, np.inf, -np.inf, np.nan]
    halves = every_pair(edges, *rng.normal(0, 2, (2, 400)).astype(np.float16))
    # 1.5 * (1 + 2**-10) is a tie, which the tiny term breaks only if the sum is rounded once.
    halves.append(np.concatenate([[-(2**-24)] * 100, rng.normal(0, 2, 400)]).astype(np.float16))
    a, b, c = (values.astype(float) for values in halves)
    exact = {
        "-a": -a,
        "__habs(a)": abs(a),
        "hfloor(a)": np.floor(a),
        "__hmax(a, b)": np.fmax(a, b),
        "__hmin_nan(a, b)": np.minimum(a, b),
        "__hadd_sat(a, b)": np.nan_to_num(a + b).clip(0, 1),
        "__hfma(a, b, c)": a * b + c,
        "__hfma_relu(a, b, c)": np.maximum(a * b + c, 0),
        "__hfma2(half2(c, a), half2(c, b), half2(a, c)).y": a * b + c,
        "__lowhigh2highlow(__halves2half2(a, b)).x": b,
        "__highs2half2(make_half2(a, b), make_half2(a, c)).y": c,
        "__half22float2(__float22half2_rn(make_float2(a, b))).y": b,
        "[=] { half2 pair(a, b); pair += __half2half2(c); return pair.y; }()": b + c,
        "[=] { half count = a; return count++; }()": a,
        "[=] { half count = a; return --count; }()": a - 1,
        "[=] { volatile half kept; kept = a; half read = kept; return read; }()": a,
        "a != b": a != b,
        "__hne(a, b)": (a < b) | (a > b),
        "__hgeu(a, b)": ~(a < b),
        "half2(a, a) < half2(b, c)": (a < b) & (a < c),
    }
    for sign, name in {"+": "add", "-": "sub", "*": "mul"}.items():
        want = getattr(operator, name)(a, b)
        exact[f"a {sign} b"] = exact[f"__h{name}2(half2(c, a), half2(c, b)).y"] = want
    for sign, name in {"==": "eq", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}.items():
        want = getattr(operator, name)(a, b)
        exact[f"a {sign} b"] = exact[f"__h{name}2(half2(c, a), half2(c, b)).y"] = want
    close = {
        "a / b": a / b,
        "hsqrt(a)": np.sqrt(a),
        "hrcp(c)": 1 / c,
        "hlog(a)": np.log(a),
        "hsin(c)": np.sin(c),
        "h2exp(half2(a, c)).y": np.exp(c),
    }
    expected = {text: want.astype(np.float16) for text, want in exact.items()}
    for text, want in close.items():
        expected[text] = (want.astype(np.float16).astype(float), 2**-9, 2**-23)
    check(expected, "float64", FP16, a=halves[0], b=halves[1], c=halves[2])


OWN_DEFINITIONS = """
template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
#define GIVES(Type, ...) static_assert(same<Type, decltype(__VA_ARGS__)>)
GIVES(unsigned, min(1, 2u));
GIVES(int, max('a', (short)2));
GIVES(size_t, min(sizeof(int), 2l));
GIVES(long long, std::abs(int64_t(1)));
GIVES(double, max(1.0f, 2.0));
GIVES(float, fmax(1.0f, 0));
GIVES(float, std::sqrt(2.0f));
GIVES(float, pow(2.0f, 2));
GIVES(double, pow(2, 2));
GIVES(double, ceil(2));
GIVES(int, __shfl_sync(0, true, 0));

template <class Vector, int size, int alignment>
constexpr bool laid_out = sizeof(Vector) == size && alignof(Vector) == alignment;
static_assert(laid_out<char3, 3, 1> && laid_out<uchar4, 4, 4> && laid_out<short4, 8, 8>);
static_assert(laid_out<float2, 8, 8> && laid_out<float3, 12, 4> && laid_out<uint4, 16, 16>);
static_assert(laid_out<double2, 16, 16> && laid_out<half, 2, 2> && laid_out<half2, 4, 4>);

constexpr float gamma = 2;
constexpr int index = 3;
__device__ int min(int a, int b) { return a < b ? a : b; }
template <class T> __device__ T max(T a, T b) { return a > b ? a : b; }
__device__ float rsqrt(float x) { return 1 / sqrtf(x); }
__device__ float lerp(float a, float b, float t) { return a + t * (b - a); }
__device__ float clamp(float x, float low, float high) { return max(low, min(x, high)); }
__device__ float4 make_float4(float x) { return make_float4(x, x, x, x); }
__device__ float4 operator+(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}
template <class Function> __device__ float apply(Function f, float x) { return f(x); }
"""


def test_overloads_resolve_as_in_cuda_and_a_source_may_add_its_own(check):
    x = np.arange(-32, 32, dtype=np.float32)
    i = np.arange(len(x))
    expected = {
        "min(i, index) + max(i, 9) + max<int>(i, 9.5f)": np.minimum(i, 3) + 2 * np.maximum(i, 9),
        "clamp(lerp(x, 0, 0.5f), -gamma, gamma)": (x / 2).clip(-2, 2),
        "rsqrt(i + 1.0f)": ((i + 1) ** -0.5, 1e-6, 0),
        "apply([](float v) { return fabsf(v); }, x)": abs(x),
        "(__ldg((const float4*)all_x + i / 4) + make_float4(1)).w": x[i | 3] + 1,
        "[=] { double* to = out + i + 5 * n; __stcs(to, __ldcs(all_x + i)); return *to; }()": x,
        "[=] { int bits; memcpy(&bits, all_x + i, 4); return bits; }()": x.view(np.int32),
        "[=] { int bits; memset(&bits, i, 4); return bits; }()": i * 0x01010101,
        "[=] { int sum = 0; for (int n : {i, 2, 4}) sum += n; return std::move(sum); }()": i + 6,
        "(__builtin_assume(i >= 0), i)": i,
    }
    check(expected, "float64", FP16 + OWN_DEFINITIONS, x=x)
