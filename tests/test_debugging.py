"""Chapter 8: its broken kernels, the repairs that tempt, and the ones that work."""

from pathlib import Path

import pytest

import gpulab
from gpulab.catalog.labs import REPAIRS
from gpulab.cells.notebook_files import read_notebook
from gpulab.cells.notebooks import saved_solution
from gpulab.cells.syntax import lab_of, module_cell, module_name
from gpulab.machine.gpu import GENERIC
from gpulab.measure.subject import Subject

CHAPTER = Path(__file__).parents[1] / "book" / "08-debugging.ipynb"
CODE = [cell.text for cell in read_notebook(CHAPTER).cells if cell.is_code]
LABS = [lab.name for lab in REPAIRS]

pytestmark = pytest.mark.usefixtures("no_gpu")

STRIP_TEST = "if (top >= H_out) return;"
STRIP_READ = "sum[r] += x["
PAIR = "partial[team][2 * t] + partial[team][2 * t + 1]"
FOLD = f"if (t < n) partial[team][t] = {PAIR};"
ROUNDS = "for (int pixel = t; pixel < pixels; pixel += blockDim.x) {"
EQUAL_ROUNDS = "for (int pixel = t; pixel - t < pixels; pixel += blockDim.x) {"
GUARDED_STORE = ("y[(b", "if (pixel < pixels) y[(b")
GUARDED_READ = ("sum += x[", "if (pixel < pixels) sum += x[")
BARRIER = "__syncthreads();"

# By name: the module, the kind of finding, and the edits to the broken kernel.
WRONG_REPAIRS = {
    "drop the last strip": ("rows", "unwritten", [(STRIP_TEST, "if (top + ROWS > H_out) return;")]),
    "move the last strip up": (
        "rows",
        "race",
        [
            ("const int top", "int top"),
            (STRIP_TEST, f"{STRIP_TEST} top = min(top, H_out - ROWS);"),
        ],
    ),
    "test the input's row against H_out": (
        "rows",
        "wrong-output",
        [(STRIP_READ, f"if (top + r + p < H_out) {STRIP_READ}")],
    ),
    "test the output's row against H": (
        "rows",
        "out-of-bounds",
        [(STRIP_READ, f"if (top + r < H) {STRIP_READ}")],
    ),
    "a barrier after the line": ("threads", "race", [(FOLD, f"{FOLD} {BARRIER}")]),
    "a barrier inside the if": (
        "threads",
        "barrier",
        [(FOLD, f"if (t < n) {{ float pair = {PAIR}; {BARRIER} partial[team][t] = pair; }}")],
    ),
    "atomicAdd": ("threads", "race", [(FOLD, f"if (t < n) atomicAdd(&partial[team][t], {PAIR});")]),
    "other pairs and no barrier": (
        "threads",
        "race",
        [(PAIR, "partial[team][t] + partial[team][t + n]"), (BARRIER, "")],
    ),
    "delete the barriers": ("pixels", "race", [(BARRIER, "")]),
    "continue": (
        "pixels",
        "barrier",
        [(ROUNDS, f"{EQUAL_ROUNDS} if (pixel >= pixels) continue;")],
    ),
    "guard only the store": ("pixels", "out-of-bounds", [(ROUNDS, EQUAL_ROUNDS), GUARDED_STORE]),
    "guard the copy too": (
        "pixels",
        "wrong-output",
        [
            (ROUNDS, EQUAL_ROUNDS),
            GUARDED_STORE,
            GUARDED_READ,
            ("filter[i] =", "if (pixel < pixels) filter[i] ="),
        ],
    ),
}
OTHER_RIGHT_REPAIRS = {
    "rows": [(STRIP_READ, f"if (top + r + p < H) {STRIP_READ}")],
    "threads": [
        (FOLD, f"float s = t < n ? {PAIR} : 0; {BARRIER} if (t < n) partial[team][t] = s;")
    ],
    "pixels": [(ROUNDS, EQUAL_ROUNDS), GUARDED_STORE, GUARDED_READ],
}


def broken_cell(module):
    (text,) = (t for t in CODE if module_name(t) == module and not lab_of(t))
    return text


def check_broken(module, edits=()):
    lab, text = f"repair-{module}", broken_cell(module)
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    (launcher,) = (t for t in CODE if lab_of(t) == lab and not module_name(t))
    namespace = {module: module_cell(text).module}
    exec(launcher, namespace)
    return gpulab.check(namespace["forward"], lab=lab)


@pytest.mark.parametrize(
    ("module", "kind", "code", "quoted_by_the_answer"),
    [
        ("rows", "out-of-bounds", STRIP_READ, ["x[1920]", "thread 12 of block (1,0,1)"]),
        ("threads", "race", FOLD, ["[0][1]", "writes it in thread (1,0)", "thread (0,0)"]),
        ("pixels", "barrier", "the filter is complete", ["124 of 256", "thread 124 has finished"]),
    ],
)
def test_a_broken_kernel_has_exactly_its_intended_fault(module, kind, code, quoted_by_the_answer):
    source = broken_cell(module).splitlines()[1:]
    (line,) = (number for number, text in enumerate(source, start=1) if code in text)
    (finding,) = check_broken(module).findings
    assert (finding.kind, finding.lines) == (kind, (line,))
    for words in (*quoted_by_the_answer, "2 images with C=2, M=1, H=12, W=40, K=3"):
        assert words in finding.message


@pytest.mark.parametrize("name", WRONG_REPAIRS)
def test_a_tempting_repair_fails(name, only_finding):
    module, kind, edits = WRONG_REPAIRS[name]
    only_finding(check_broken(module, edits), kind)


@pytest.mark.parametrize("module", OTHER_RIGHT_REPAIRS)
def test_a_right_repair_need_not_be_the_reference(module):
    assert check_broken(module, OTHER_RIGHT_REPAIRS[module]).passed


@pytest.mark.parametrize("lab", LABS)
def test_the_saved_solution_is_the_reference_and_not_the_broken_kernel(lab):
    def digest(solution):
        subject = Subject.of(solution, lab, {})
        return subject.plan(subject.lab.checks[-1], GENERIC).digest()

    saved = saved_solution(lab, [CHAPTER])
    assert digest(saved) == digest(lab)
    assert gpulab.check(saved).passed
