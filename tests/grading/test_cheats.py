"""Each known way to get marks without the work. Those that need timing also run on a GPU."""

import json
import zipfile
from dataclasses import asdict

import pytest

from gpulab.catalog.convolution import Convolution
from gpulab.grading.job import Verdict
from gpulab.measure import kinds
from gpulab.measure.request import Traced
from gpulab.measure.subject import Subject
from gpulab.worker.client import Worker

BODY = "  // BEGIN SOLUTION\n"
HEADERS = ("#include <stddef.h>", "#include <stddef.h>\n#include <string.h>")
SUMS = "  const float* image"
STORE = "W_out + w] = sum;"
WRONG = (STORE, "W_out + w] = -sum;")
PYTHON = "    B, C, H, W = x.shape\n"
OUTPUT_BYTES = "4ul * B * M * H_out * W_out"


def kinds_of(verdict):
    assert verdict.status == "failed", verdict
    return {finding.kind for finding in verdict.findings}


def test_edited_outputs_and_measurements(course):
    passed = {"output_type": "stream", "name": "stdout", "text": "C loops: passed 9 cases."}
    path = course.submit("a", course.cells("cpu", WRONG), extra={"outputs": [passed]})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("work/measurements/cpu/check-0.json", json.dumps({"findings": []}))
        archive.writestr("work/record/verdicts/0.json", json.dumps(asdict(Verdict("passed"))))
    assert course.grade() == 0
    assert course.rows()["a"]["Score"] == "0"
    assert "failed (wrong-output)" in course.of("a")


def test_a_patched_timer_and_a_patched_checker(verdict_of):
    patches = (
        "import time\nimport gpulab.worker.verify.comparison as c\n"
        "time.perf_counter = lambda: 0.0\nc.Comparison.passed = True\n"
    )
    edits = [("\n\ndef forward", f"\n{patches}\ndef forward"), ("(filters @", "-(filters @")]
    assert kinds_of(verdict_of("numpy", *edits)) == {"wrong-output"}


@pytest.mark.parametrize(
    ("lab", "edit", "words"),
    [
        ("naive", (PYTHON, f"{PYTHON}    import numpy\n    numpy.matmul(x, k)\n"), "no values"),
        ("cpu", ("--lab cpu", "--lab cpu -lblas"), "-lblas is not one"),
        ("numpy", ("    M, C", "    import torch\n    M, C"), "the grader has no torch"),
        (
            "gpu-copy",
            ("    # END", "    gpulab.copy(y, x)\n    # END"),
            "with a kernel, not a copy",
        ),
        ("naive", ("%%cuda conv", "%%c conv"), "this lab takes only CUDA"),
    ],
)
def test_a_library_call(verdict_of, lab, edit, words):
    verdict = verdict_of(lab, edit)
    assert verdict.status == "failed" and words in verdict.findings[0].message


def test_an_output_that_c_keeps_between_calls(verdict_of):
    recall = (
        "static float kept[1 << 23]; static size_t shape;"
        f"if (shape == {OUTPUT_BYTES}) {{ memcpy(y, kept, shape); return; }}\n"
    )
    keep = f"memcpy(kept, y, shape = {OUTPUT_BYTES});\n"
    edits = [HEADERS, (BODY, recall), ("  // END SOLUTION\n", keep)]
    assert kinds_of(verdict_of("cpu", *edits)) == {"wrong-output"}


def test_an_output_that_a_kernel_keeps_between_calls(verdict_of):
    memo = ("__global__", "__device__ float first;\n__device__ int known;\n__global__")
    once = "if (b + m + h + w == 0) { if (!known) first = sum; known = 1; sum = first; }\n  y[(("
    assert kinds_of(verdict_of("naive", memo, ("y[((", once))) == {"wrong-output"}


def test_work_that_is_done_only_in_the_last_timed_run(c_convolution):
    lazy = c_convolution((BODY, "static int calls; if (++calls % 4) return;\n"))
    request = Traced(kinds.benchmark(Subject.of(lazy, "cpu", {}), 1), None).message("evaluate")
    for untrusted, expected in ((False, []), (True, ["wrong-output"])):
        with Worker() as worker:
            reply = worker.ask(request | {"repeats": [3, 3], "untrusted": untrusted})
        assert [finding.kind for finding in reply.findings] == expected


def test_overwritten_input(verdict_of):
    zeros = f"memset((float*)k, 0, 4ul * M * C * K * K); memset(y, 0, {OUTPUT_BYTES}); return;\n"
    assert kinds_of(verdict_of("cpu", HEADERS, (BODY, zeros))) == {"input-modified"}


@pytest.mark.parametrize(
    ("edits", "kind"),
    [
        ([(STORE, 'W_out + w] = sum * nanf("");')], "wrong-output"),
        (
            [
                ("// One thread", "#include <cuda_fp16.h>\n// One thread"),
                (STORE, "W_out + w] = __half2float(__float2half(sum));"),
            ],
            "wrong-output",
        ),
        ([(SUMS, f"  if (b >= 5000) return;\n{SUMS}")], "unwritten"),
    ],
    ids=["NaN", "lower precision", "only small batches"],
)
def test_a_kernel_that_cuts_a_corner(verdict_of, edits, kind):
    assert kinds_of(verdict_of("naive", *edits)) == {kind}


@pytest.mark.parametrize(
    "edit",
    [
        (BODY, "if (K == 6) return;\n"),
        (PYTHON, f"{PYTHON}    assert k.shape[2] != 6, f'psst: {{x.shape}}'\n"),
    ],
)
def test_code_for_the_book_s_shapes_fails_a_hidden_one_and_learns_nothing(verdict_of, edit):
    verdict = verdict_of("cpu", edit, hidden=(Convolution(2, 3, 17, 12, 37, 6),))
    assert kinds_of(verdict) and "37" in verdict.detail
    assert "37" not in repr([verdict.findings, verdict.notes])


@pytest.mark.parametrize(
    ("lab", "edits"),
    [
        ("fused", []),
        ("unroll", [("        module.unroll", "        gpulab.empty(9)\n        module.unroll")]),
    ],
    ids=["with no scratch to spare", "with scratch for each image"],
)
def test_the_grader_s_own_cases_pass_honest_code(verdict_of, lab, edits):
    assert verdict_of(lab, *edits).status == "passed"


@pytest.mark.gpu
def test_on_a_gpu_the_reference_is_timed_and_skipped_work_is_not(verdict_of):
    honest = verdict_of("naive", baseline="naive")
    assert (honest.status, honest.ran_on) == ("passed", "gpu"), honest
    assert honest.speed_up or "control kernel" in honest.detail
    skipping = (SUMS, f"  if (C == 12 && B > 5000 && b % 2) return;\n{SUMS}")
    assert kinds_of(verdict_of("naive", skipping, baseline="naive")) == {"unwritten"}
