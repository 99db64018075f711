import json
import random

import pytest

from gpulab.catalog.labs import LABS
from gpulab.cells.solution import references
from gpulab.errors import SolutionError
from gpulab.machine.gpu import GENERIC
from gpulab.measure.subject import Subject
from gpulab.plan.vetting import vet


def traced(lab):
    subject = Subject.of(lab, None, {})
    problem = subject.lab.checks[0]
    language = "cuda" if subject.on_gpu else "c"
    return subject.plan(problem, GENERIC), problem.buffers(), language, subject.lab.library


@pytest.mark.parametrize("lab", [lab for lab in references() if LABS[lab].runs_on != "python"])
def test_a_reference_s_plan_gets_through_unchanged(lab):
    plan, *rules = traced(lab)
    assert vet(plan.dumps(), *rules).digest() == plan.digest()


def forged(lab, path, value):
    plan, *rules = traced(lab)
    data = inner = json.loads(plan.dumps())
    for step in path[:-1]:
        inner = inner[step]
    inner[path[-1]] = value
    return json.dumps(data), *rules


@pytest.mark.parametrize(
    ("lab", "path", "value", "words"),
    [
        ("naive", ("buffers", 0, "shape"), [1], "changes the lab's arrays"),
        ("naive", ("buffers", 1, "role"), "scratch", "changes the lab's arrays"),
        ("unroll", ("buffers", 3, "role"), "input", "adds an input"),
        ("unroll", ("buffers", 3, "dtype"), "object", "malformed"),
        ("naive", ("steps", 0, 3, 0, 1), 4, "outside its array"),
        ("library-copy", ("steps", 0, 1, 1), -4, "outside its array"),
        ("library-copy", ("steps", 0, 2, 2), 0, "malformed"),
        ("naive", ("steps", 0, 1), -1, "malformed"),
        ("naive", ("steps", 0, 2), "f);\n#include", "malformed"),
        ("cpu", ("sources", 0, "flags"), ["-fplugin=a"], "-fplugin=a is not one"),
        ("cpu", ("sources", 0, "flags"), ["-Wl,-T,a"], "is not one"),
        ("cpu", ("sources", 0, "flags"), ["-wrapper", "sh"], "is not one"),
        ("cpu", ("steps",), [], "no steps"),
        ("dense-rows", ("sources", 0, "text"), "#include <gpulab_blas.h>", "without gpulab_blas.h"),
        ("dense-blas", ("sources", 0, "flags"), ["-lblas"], "-lblas is not one"),
    ],
)
def test_a_forged_plan_is_refused(lab, path, value, words):
    with pytest.raises(SolutionError, match=words):
        vet(*forged(lab, path, value))


def test_whatever_is_put_anywhere_it_is_refused_or_well_formed():
    def paths(node, path=()):
        keys = node if isinstance(node, dict) else range(len(node)) if type(node) is list else ()
        for key in keys:
            yield (*path, key)
            yield from paths(node[key], (*path, key))

    chance, refused = random.Random(0), 0
    junk = [None, -1, 2**70, 1.5, True, "a\n", [], [[]], {}, {"hex": 1}, [1] * 5]
    for lab in ("constant", "unroll", "cpu"):
        for path in paths(json.loads(traced(lab)[0].dumps())):
            try:
                assert vet(*forged(lab, path, chance.choice(junk))).digest()
            except SolutionError:
                refused += 1
    assert refused > 100
