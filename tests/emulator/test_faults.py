"""Each kind of fault, in its usual forms. The lines that must be named are marked with //!."""

import numpy as np
import pytest

HEAD = "#include <cuda_fp16.h>\n"
KERNEL = "__global__ void f(float* a, float* work) {\nconst int t = threadIdx.x;\n"


def source_of(text):
    before, _, body = text.rpartition("---")
    return f"{HEAD}{before}{KERNEL}{body}\n}}\n"


def marked(source):
    return [n for n, line in enumerate(source.split("\n"), start=1) if "//!" in line]


@pytest.fixture
def launch(emulate):
    """Two blocks of 64 threads, on 128 floats and 128 of bare scratch."""

    def run(text, **how):
        values = np.arange(128, dtype=np.float32)
        return emulate(source_of(text), 2, 64, values, (128,), shared_mem=256, **how)

    return run


FAULTS = {
    "global read past the end": (
        "float v = a[blockIdx.x * 64 + t + 1]; //!",
        "out-of-bounds",
        "reads a[128] in thread 63 of block 1",
    ),
    "global write before the start": ("if (!t) a[t - 1] = 0; //!", "out-of-bounds", "writes a[-1]"),
    "far from any array": ("a[t + 90000000] = 0; //!", "out-of-bounds", "a[90000000]"),
    "an index that wrapped": (
        "int big = 2147483647;\na[big + 1 + t] = 0; //!",
        "out-of-bounds",
        "overflowed an int",
    ),
    "null pointer": ("float* p = 0;\np[t] = 1; //!", "out-of-bounds", "null pointer"),
    "in a device function, by value": (
        "__device__ float x_of(float4 v) { return v.x; }\n---float v = x_of(((float4*)a)[t]); //!",
        "out-of-bounds",
        "reads a[128] in thread 32",
    ),
    "in an intrinsic": (
        "float* p = a + 128;\nif (t == 3)\n  atomicAdd(p, 1.0f); //!",
        "out-of-bounds",
        "updates a[128] in thread 3",
    ),
    "static shared, by its axis": (
        "__shared__ float tile[8][8];\ntile[t / 9][t % 9] = 0; //!",
        "out-of-bounds",
        "an index of tile[t / 9][t % 9] is 8 in thread 8",
    ),
    "static shared, by pointer": (
        "__shared__ float one[32], two[32];\nfloat* p = one;\np[t] = 0; //!",
        "out-of-bounds",
        "writes one[32] (through p) in thread 32",
    ),
    "dynamic shared": (
        "extern __shared__ float tile[];\ntile[t + 1] = 0; //!",
        "out-of-bounds",
        "shared_mem=256",
    ),
    "constant": (
        "__constant__ float w[50];\n---const float* p = w;\nwork[blockIdx.x * 64 + t] = p[t]; //!",
        "out-of-bounds",
        "reads w[50] (through p) in thread 50",
    ),
    "a __device__ array": (
        "__device__ float table[8];\n---float v = *(table + t); //!",
        "out-of-bounds",
        "reads table[8]",
    ),
    "local": (
        "float sums[4] = {};\nsums[t % 5] += 1; //!",
        "out-of-bounds",
        "in thread 4 of block 0",
    ),
    "local, by pointer": (
        "__device__ void clear(float* p, int n) {\nfor (int i = 0; i <= n; i++) p[i] = 0; //!\n}\n"
        "---float before = 1, sums[4], after[4];\nclear(sums, 4);",
        "out-of-bounds",
        "writes sums[4] (through p)",
    ),
    "local, by a pointer declared with it": (
        "float r[4] = {}, *p = r, v = 0;\nv = p[t + 100]; //!",
        "out-of-bounds",
        "reads r[100] (through p)",
    ),
    "in a local structure": (
        "struct Tile { float at[4]; };\n---Tile tile;\nfloat* p = tile.at;\np[t] = 0; //!",
        "out-of-bounds",
        "in thread 4 of block 0",
    ),
    "past a local vector": (
        "float4 v = {};\nfloat w = ((float*)&v)[t]; //!",
        "out-of-bounds",
        "in thread 4 of block 0",
    ),
    "an axis, under an &": (
        "__shared__ int n[9][4];\nif (t < 36) n[t / 4][t % 4] = 0;\n__syncthreads();\n"
        "atomicAdd(&n[0][t % 8], 1); //!",
        "out-of-bounds",
        "outside 0 to 3",
    ),
    "far past dynamic shared": (
        "extern __shared__ float s[];\ns[300000 + t] = 0; //!",
        "out-of-bounds",
        "s[300000]",
    ),
    "too little dynamic shared": (
        "extern __shared__ float s[];\ns[64 + t] = 0; //!\nfloat v = s[128 + t]; //!",
        "out-of-bounds",
        "shared_mem=256",
    ),
    "two dynamic arrays": (
        "extern __shared__ float one[], two[];\none[t] = 1; //!\ntwo[63 - t] = 2; //!",
        "race",
        "one and two are the same bytes",
    ),
    "a barrier after the second of two writes": (
        "__shared__ float s[64], r[64];\ns[t] = 1; //!\nr[t] = 2; //!\n"
        "float v = s[63 - t] + r[63 - t]; //!",
        "race",
        "missing after line 6",
    ),
    "a read after other lanes' atomics": (
        "__shared__ int n;\nif (!t) n = 0;\n__syncthreads();\nif (t < 32) atomicAdd(&n, 1); //!\n"
        "__shfl_sync(~0u, t, 0);\nif (!t) a[blockIdx.x] = n; //!",
        "race",
        "updates it in thread 31",
    ),
    "a vector over the end": (
        "__shared__ float s[6];\nif (!t) *(float4*)&s[4] = make_float4(0, 0, 0, 0); //!",
        "out-of-bounds",
        "16 bytes at once",
    ),
    "misaligned float4": (
        "float4 v = *(const float4*)(a + t); //!",
        "out-of-bounds",
        "16 bytes at once at a[1] in thread 1",
    ),
    "misaligned float2 in shared": (
        "__shared__ float s[200];\nreinterpret_cast<float2*>(s + 1)[t] = make_float2(0, 0); //!",
        "out-of-bounds",
        "Misaligned",
    ),
    "misaligned float4 in a padded tile": (
        "__shared__ float s[64][5];\n*(float4*)&s[t][0] = make_float4(0, 0, 0, 0); //!",
        "out-of-bounds",
        "16 bytes at once at s[1][0]",
    ),
    "misaligned half2": (
        "half2 v = *(half2*)((half*)a + 1); //!",
        "out-of-bounds",
        "4 bytes at once",
    ),
    "read too early": (
        "__shared__ float s[8][8];\ns[t / 8][t % 8] = t; //!\nfloat v = s[t % 8][t / 8]; //!",
        "race",
        "missing after line 5",
    ),
    "overwritten too early": (
        "__shared__ float s[64], r[64];\nfor (int i = 0; i < 2; i++) {\ns[t] = i; //!\n"
        "r[t] = i; //!\n__syncthreads();\nfloat v = s[63 - t] + r[63 - t]; //!\n}",
        "race",
        "missing after line 9",
    ),
    "only the last reader is overtaken": (
        "__shared__ float s;\nif (!t) s = 1;\n__syncthreads();\nfloat v = s; //!\n"
        "if (t == 63) s = 2; //!",
        "race",
        "Race on s:",
    ),
    "a warp assumed to be in step": (
        "__shared__ volatile float s[64];\ns[t] = t;\n__syncthreads();\n"
        "if (t < 16) s[t] += s[t + 16]; //!\nif (t < 8) s[t] += s[t + 8]; //!",
        "race",
        "Race on s[8]",
    ),
    "__syncwarp does not join two warps": (
        "__shared__ float s[64];\ns[t] = t; //!\n__syncwarp();\nfloat v = s[t ^ 32]; //!",
        "race",
        "thread 32",
    ),
    "__syncwarp joins only its mask": (
        "__shared__ float s[64];\ns[t] = t; //!\n__syncwarp(t % 32 < 16 ? 0xffff : 0xffff0000);\n"
        "float v = s[t ^ 16]; //!",
        "race",
        "thread 16",
    ),
    "a second __syncwarp is missing": (
        "__shared__ float s[64];\nfor (int i = 0; i < 2; i++) {\ns[t] = i; //!\n__syncwarp();\n"
        "float v = s[t ^ 1]; //!\n}",
        "race",
        "a __syncwarp() or a __syncthreads() missing after line 8",
    ),
    "two halves of one element": (
        "__shared__ half s[64];\ns[t / 2] = __float2half(t); //!",
        "race",
        "Race on s[0]",
    ),
    "two blocks store one element": ("a[t] = 1; //!", "race", "thread 0 of block 1"),
    "two blocks add to one element": ("a[t] += 1; //!", "race", "atomicAdd"),
    "two threads store one element": ("a[blockIdx.x] = t; //!", "race", "both in block 0"),
    "cleared by one block, added to by both": (
        "if (!blockIdx.x) work[t] = 0; //!\n__syncthreads();\natomicAdd(work + t, 1.0f); //!",
        "race",
        "No barrier can order two blocks",
    ),
    "return before a barrier": (
        "if (t >= 40) return; //!\nint unused = t;\n__syncthreads(); //!",
        "barrier",
        "40 of 64 threads wait",
    ),
    "a barrier in each branch": (
        "if (t < 32)\n__syncthreads(); //!\nelse\n__syncthreads(); //!",
        "barrier",
        "thread 32 waits at line 7",
    ),
    "a barrier in an uneven loop": (
        "for (int i = t; i < 100; i += 64) {\n__syncthreads(); //!\n}",
        "barrier",
        "36 of 64",
    ),
    "a shuffle that half a warp skips": (
        "if (t % 2) __shfl_sync(~0u, t, 1); //!\n__syncthreads(); //!",
        "barrier",
        "0xffffffff",
    ),
    "a lane outside its mask": ("__syncwarp(0xffff); //!", "barrier", "lane 16"),
    "shared that nobody wrote": (
        "__shared__ float s[65];\ns[t] = 0;\n__syncthreads();\nfloat v = s[t + 1]; //!",
        "uninitialised",
        "reads s[64] in thread 63",
    ),
    "shared that only another block wrote": (
        "__shared__ float s[64];\nif (!blockIdx.x) s[t] = 0;\nfloat v = s[t]; //!",
        "uninitialised",
        "thread 0 of block 1",
    ),
    "an atomic on unwritten shared": (
        "__shared__ int n;\natomicAdd(&n, 1); //!",
        "uninitialised",
        "updates n",
    ),
    "scratch": ("float v = work[t]; //!", "uninitialised", "gpulab.zeros"),
    "division by zero": ("int n = t / 64;\nint v = t / n; //!", "crash", "Division by zero"),
    "assert": ("assert(t != 7); //!", "crash", "thread 7 of block 0, assert(t != 7)"),
}


@pytest.mark.parametrize(("text", "kind", "words"), FAULTS.values(), ids=FAULTS)
def test_one_finding_names_the_marked_lines(launch, text, kind, words):
    findings = launch(text).findings
    assert [(f.kind, list(f.lines)) for f in findings] == [(kind, marked(source_of(text)))]
    assert words in findings[0].message


def test_separate_faults_are_each_reported(launch):
    run = launch("float v = a[t + 100];\nv += work[t];\n__shared__ float s;\ns = v;")
    found = {finding.kind: finding.lines for finding in run.findings}
    assert found == {"out-of-bounds": (4,), "uninitialised": (5,), "race": (7,)}


@pytest.mark.parametrize(
    "text",
    [
        "for (int i = 0; i < 9; i += t / 64) { //!\nfor (int j = 0; j < 9; j++)\na[0];\n}",
        "for (int i = 0; i < 9; i++)\nfor (int j = 0; j < 9; i++) //!\n__syncthreads();",
        "while (true) {} //!",
        "volatile __shared__ int n[64];\nint s = 8;\nwhile (s > 0) atomicAdd(a, n[t] = 1); //!",
    ],
)
def test_an_endless_loop_is_named(launch, text):
    (finding,) = launch(text, block_limit=0.2).findings
    assert (finding.kind, list(finding.lines)) == ("timeout", marked(source_of(text)))


def test_an_endless_recursion_is_a_crash(launch):
    (finding,) = launch("__device__ int g(int n) { return g(n + 1) + 1; }\n---g(t);").findings
    assert finding.kind == "crash" and "recursion" in finding.message


SOUND = {
    "neighbouring halves and bytes": (
        "__shared__ half h[64];\n__shared__ char c[64];\nh[t] = __float2half(t);\nc[t] = t;\n"
        "__syncthreads();\nwork[blockIdx.x * 64 + t] = __half2float(h[t ^ 1]) + c[t ^ 1];"
    ),
    "a word that is later read as halves": (
        "__shared__ float s[64];\ns[t] = 0;\n__syncthreads();\nhalf v = ((half*)s)[127 - t];"
    ),
    "atomics": (
        "__shared__ int n;\nif (!t) n = 0;\n__syncthreads();\natomicAdd(&n, 1);\n__syncthreads();\n"
        "atomicAdd(a, (float)n);"
    ),
    "a warp's exchange": (
        "__shared__ float s[64];\nfor (int i = 1; i < 32; i *= 2) {\ns[t] = i;\n__syncwarp();\n"
        "float v = s[t ^ i];\n__syncwarp();\n}"
    ),
    "order passed on through a third lane": (
        "__shared__ float s[2];\nconst int lane = t % 32;\nif (lane == 0) s[t / 32] = 1;\n"
        "if (lane < 2) __syncwarp(3);\nif (lane == 1 || lane == 2) __syncwarp(6);\n"
        "if (lane == 2) a[blockIdx.x * 64 + t] = s[t / 32];"
    ),
    "global memory across a barrier": (
        "float* mine = work + blockIdx.x * 64;\nmine[t] = t;\n__syncthreads();\n"
        "float v = mine[63 - t];\n__syncthreads();\nmine[t] = v;"
    ),
    "a whole block that returns": "if (blockIdx.x) return;\n__syncthreads();",
    "a shuffle after others have exited": "if (t % 32 > 15) return;\n__shfl_sync(~0u, t, 0);",
    "an address that is never used": (
        "__shared__ float s[8][8], r[8];\nconst float* p = &s[t][0];\nfloat* end = r + t;"
    ),
    "a flat walk over two axes": "__shared__ float s[8][8];\n(&s[0][0])[t] = 0;",
}


@pytest.mark.parametrize("text", SOUND.values(), ids=SOUND)
def test_sound_code_has_no_finding(launch, text):
    assert launch(text).findings == []
