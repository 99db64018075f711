"""Wrong answers say where and why. The same code judges CPU and GPU outputs."""

import numpy as np
import pytest

import gpulab

LOAD = "x[((b * C + c) * H + h + p) * W + w + q]"
WEIGHT = "k[((m * C + c) * K + p) * K + q]"
STORE = "y[((b * M + m) * H_out + h) * W_out + w] = sum;"


@pytest.mark.parametrize(
    ("old", "new", "kind", "words"),
    [
        (STORE, "", "unwritten", ["36 of the 36", "nothing is stored"]),
        ("w < W_out", "w < W_out - 1", "unwritten", ["every row; column 5.", "an edge"]),
        ("b < B", "b < (B > 4 ? B / 4 * 4 : B)", "unwritten", ["images 4-6", "the last images"]),
        ("m < M", "m < M && m < 16", "unwritten", ["maps 16-23", "the last maps"]),
        (LOAD, f"(w % 16 + q < 16 ? {LOAD} : 0)", "wrong-output", ["12-15, 28-31", "every 16 col"]),
        (LOAD, f"(h + p < H - 1 ? {LOAD} : 0)", "wrong-output", ["row 5;", "an edge"]),
        (WEIGHT, WEIGHT.replace("p) * K + q", "q) * K + p"), "wrong-output", ["transposed"]),
        (WEIGHT, WEIGHT.replace("m * C + ", ""), "wrong-output", ["maps 1-11", "filter 0"]),
        (LOAD, LOAD.replace("b * C + ", ""), "wrong-output", ["images 1-6", "reads image 0"]),
        ("int c = 0", "int c = C - 1", "wrong-output", ["only the last channel"]),
        (STORE, STORE.replace("h) * W_out + w", "w) * W_out + h"), "wrong-output", ["swapped"]),
        (LOAD, LOAD.replace("p) * W", "p) * H"), "wrong-output", ["not square"]),
        (
            STORE,
            STORE.replace("= sum", "+= sum"),
            "wrong-output",
            ["are wrong.", "does not start at zero"],
        ),
        (STORE, STORE.replace("sum", "sum * 1.0001f"), "wrong-output", ["precision"]),
        (STORE, STORE.replace("sum", "w == 2 ? sum / 0 * 0 : sum"), "wrong-output", ["NaN"]),
        (LOAD, f"({LOAD} + 0 * x[-1])", "out-of-bounds", ["a read outside x"]),
        (STORE, STORE + "y[(size_t)B * M * H_out * W_out] = 0;", "out-of-bounds", ["index 36"]),
        (STORE, STORE + "y[-2] = 0;", "out-of-bounds", ["before y, to index -2"]),
        (STORE, STORE + "*(float*)k = 0;", "input-modified", ["input k"]),
    ],
)
def test_each_usual_mistake_is_located(c_convolution, only_finding, old, new, kind, words):
    message = only_finding(gpulab.check(c_convolution((old, new))), kind)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("loop", ["b < B", "m < M", "h < H_out", "w < W_out"])
def test_poison_carried_from_one_guard_to_another_is_a_stray_write(c_convolution, loop):
    result = gpulab.check(c_convolution((loop, loop.replace("<", "<="))))
    assert not result and result.findings[0].kind == "out-of-bounds"


def test_adding_to_a_guard_is_a_stray_write(c_convolution, only_finding):
    result = gpulab.check(c_convolution((STORE, STORE + "y[-1] += 1;")))
    assert "index -1" in only_finding(result, "out-of-bounds")


def test_seams_in_both_directions_are_listed(c_convolution, only_finding):
    no_halo = c_convolution((LOAD, f"(w % 16 + q < 16 && h % 16 + p < 16 ? {LOAD} : 0)"))
    seams = "12-15, 28-31, 44-47, 60-63"
    assert f"rows {seams}; columns {seams}" in only_finding(gpulab.check(no_halo), "wrong-output")


def test_the_error_map_shows_the_pixels(c_convolution):
    result = gpulab.check(c_convolution(("w < W_out", "w < W_out - 2")))
    assert repr(result).count(". . . . o o") == 6
    assert 'aria-label="The wrong and unwritten pixels of map 0' in result._repr_html_()


def test_uninitialised_scratch(c_convolution, only_finding):
    adding = c_convolution((STORE, STORE.replace("= sum", "+= sum")))

    def forward(y, x, k, allocate):
        scratch = allocate(y.shape)
        adding(scratch, x, k)
        y[...] = scratch

    assert "gpulab.zeros" in only_finding(
        gpulab.check(forward, allocate=gpulab.empty), "uninitialised"
    )
    assert gpulab.check(forward, allocate=gpulab.zeros).passed


def test_float32_passes_in_any_order_but_one_half_operand_does_not(only_finding):
    def forward(y, x, k, operand):
        y[...] = 0
        for c, p, q in reversed(list(np.ndindex(k.shape[1:]))):
            window = x[:, None, c, p : p + y.shape[2], q : q + y.shape[3]]
            y += window * k[:, c, p, q, None, None].astype(operand)

    assert gpulab.check(forward, lab="numpy", operand="float32").passed
    rounded = gpulab.check(forward, lab="numpy", operand="float16")
    assert "precision" in only_finding(rounded, "wrong-output")


def test_a_large_output_is_scanned_whole(c_convolution, only_finding):
    holed = c_convolution((STORE, "if (b != 41 || m != 3 || h != 2 || w != 1) " + STORE))
    result = gpulab.benchmark(holed)
    assert "y[41][3][2][1] was not written" in only_finding(result, "unwritten")
    assert result.seconds is None


def test_an_answer_kept_from_an_earlier_repeat_is_wrong(only_finding):
    module = gpulab.c("""void sum(double* total, const double* x, long n) {
      static double kept; static long size;
      if (size != n) for (size = kept = 0; size < n; size++) kept += x[size];
      *total = kept * (n == 1001 ? 3 : (1 << 28) / (8 * n));
    }""")

    def forward(total, x, passes):
        module.sum(total, x, x.size)

    assert gpulab.check(forward, lab="cache-sizes").passed
    assert "total[0] is" in only_finding(
        gpulab.benchmark(forward, lab="cache-sizes"), "wrong-output"
    )


def test_threads_whose_poison_moves_between_runs_are_called_a_race(c_convolution, only_finding):
    moving = ("  // END SOLUTION", '  static int run; y[run++ % 7] = __builtin_nanf("");')
    assert "a race" in only_finding(gpulab.check(c_convolution(moving)), "wrong-output")
