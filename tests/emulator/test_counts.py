"""Counts that can be worked out by hand."""

import numpy as np
import pytest


@pytest.fixture
def count(emulate):
    def run(body, block=32):
        source = f"__global__ void f(float* a) {{ const int t = threadIdx.x;\n{body}\n}}"
        done = emulate(source, 1, block, np.zeros(4096, np.float32), mode="counting")
        assert done.findings == []
        (kernel,) = done.counts
        return {row["line"]: row for row in kernel["lines"]}, kernel["accesses"]

    return run


def test_sectors(count):
    patterns = {"a[t]": 4, "a[t + 1]": 5, "a[2 * t]": 8, "a[8 * t]": 32, "a[7]": 1, "a[31 - t]": 4}
    body = "\n".join(f"{{ float v = {pattern}; }}" for pattern in patterns)
    _, accesses = count(body + "\nfloat4 v = ((float4*)a)[t];")
    assert [(a["requests"], a["cost"]) for a in accesses] == [
        (1, sectors) for sectors in [*patterns.values(), 16]
    ]
    assert [a["least"] for a in accesses] == [4, 4, 4, 4, 1, 4, 16]
    assert accesses[2]["warp"]["offsets"] == list(range(0, 256, 8))


def test_bank_conflicts(count):
    patterns = {
        "float v = s[t]": (1, 1),
        "float v = s[2 * t]": (2, 1),
        "float v = s[32 * t]": (32, 1),
        "float v = s[33 * t]": (1, 1),
        "float v = s[5]": (1, 1),
        "char v = ((char*)s)[t]": (1, 1),
        "float2 v = ((float2*)s)[t]": (2, 2),
        "float4 v = ((float4*)s)[t]": (4, 4),
        "float4 v = ((float4*)s)[2 * t]": (8, 4),
    }
    fill = "__shared__ float s[1056]; for (int i = t; i < 1056; i += 32) s[i] = 0; __syncwarp();\n"
    _, (store, *loads) = count(fill + "\n".join(f"{{ {pattern}; }}" for pattern in patterns))
    assert (store["requests"], store["cost"], store["operation"]) == (33, 33, "store")
    assert [(load["cost"], load["least"]) for load in loads] == list(patterns.values())


def test_lanes_part_and_meet_again(count):
    lines, accesses = count(
        "if (t < 8)\n  a[t] = 1;\nelse\n  a[t] = 2;\na[64 + t] = 3;\n"
        "if (t >= 40) return;\na[128 + t] = 4;",
        block=64,
    )
    assert [(lines[n]["splits"], lines[n]["branches"]) for n in (2, 7)] == [(1, 2), (1, 2)]
    assert {n: (lines[n]["runs"], lines[n]["lanes"]) for n in (3, 5, 6, 8)} == {
        3: (1, 8),
        5: (2, 28),
        6: (2, 32),
        8: (2, 20),
    }
    assert [access["requests"] for access in accesses] == [1, 2, 2, 2]


def test_a_warp_that_parts_twice_in_one_condition_diverges_once(count):
    lines, _ = count("if (t < 4 || t > 20) return;\nfor (int i = 0; i < t / 8; i++) a[t] = i;")
    assert (lines[2]["splits"], lines[3]["splits"]) == (1, 2)
    lines, _ = count("if (t < 4 || t > 40) return;\na[t] = 1;", block=128)
    assert (lines[2]["splits"], lines[2]["branches"]) == (2, 4)


def test_lanes_stay_in_step_through_uneven_inner_loops(count):
    """Grouping each lane's nth access would mix the rounds, and find more sectors."""
    body = """float sum = 0, kept[1] = {};
    for (int round = 0; round < 3; round++) {
      if (t % 2 == round) continue;
      for (int i = t; i < 40; i += 32)
        sum += a[round * 64 + i];
    }"""
    _, (load,) = count(body)
    assert (load["requests"], load["cost"], load["lanes"]) == (6, 15, 80)


def test_a_function_called_from_two_branches_makes_two_requests(emulate):
    source = """__device__ float get(const float* p) { return *p; }
    __global__ void f(float* a) { float v = threadIdx.x % 2 ? get(a) : get(a + 64); }"""
    (kernel,) = emulate(source, 1, 32, np.zeros(128, np.float32), mode="counting").counts
    assert [(access["requests"], access["cost"]) for access in kernel["accesses"]] == [(2, 2)]
