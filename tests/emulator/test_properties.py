"""Seeded: the references at random shapes, and random mutations of them."""

import random
import re
from dataclasses import replace

import pytest

from gpulab import project
from gpulab.catalog.convolution import Convolution
from gpulab.cells.solution import execute
from gpulab.measure import kinds
from gpulab.measure.engine import obtain
from gpulab.measure.request import Case
from gpulab.measure.subject import Subject

SETTINGS = {
    "naive": {"block_h": [1, 5, 32], "block_w": [3, 32]},
    "shared": {"tile": [3, 8, 32]},
    "constant": {"tile": [5, 16]},
    "unroll": {"tile": [4, 24], "block": [33, 1024]},
    "batched": {"tile": [7, 16], "budget_mib": [0, 256]},
    "fused": {"tile": [6, 32]},
    "coarsened": {"maps": [1, 5], "block": [17, 128]},
}
# Past one tile on every axis, and filling none.
AWKWARD = [Convolution(2, 3, 5, 11, 9, 3), Convolution(3, 3, 19, 23, 37, 3)]
DATA = {"out-of-bounds", "race", "uninitialised", "wrong-output", "unwritten"}


def emulate(solution, problems, **options):
    request = kinds.check(Subject.of(solution, None, options)).emulation
    cases = [Case(str(number), problem) for number, problem in enumerate(problems)]
    return obtain(replace(request, cases=lambda memory: cases), lambda stage: None)


@pytest.mark.parametrize("lab", SETTINGS)
def test_references_are_sound_at_random_shapes(lab):
    draw = random.Random(lab)
    options = {name: draw.choice(values) for name, values in SETTINGS[lab].items()}
    problems = [
        Convolution(*(draw.randint(1, n) for n in (3, 4, 20)), *draw.choices(range(K, 36), k=2), K)
        for K in draw.sample(range(1, 8), 2)
        for _ in range(4)
    ]
    outcome = emulate(lab, problems, **options)
    assert outcome.passed and len(outcome.result["cases"]) == 8, outcome.findings


def mutant(lab, pattern, change, seed, tmp_path):
    """The reference with one random match in its solution changed, and that match's line."""
    kernels = project.kernels_folder()
    text = (kernels / f"{lab}.cu").read_text()
    code = re.sub(r"//.*", lambda comment: " " * len(comment[0]), text)
    start = text.index("BEGIN SOLUTION")
    match = random.Random(seed).choice([m for m in re.finditer(pattern, code) if m.start() > start])
    (tmp_path / f"{lab}.cu").write_text(
        text[: match.start()] + match.expand(change) + text[match.end() :]
    )
    namespace = {"__file__": str(tmp_path / "mutant.py")}
    execute((kernels / f"{lab}.py").read_text(), namespace["__file__"], namespace)
    return namespace["forward"], text.count("\n", 0, match.start()) + 1


TILED = ["shared", "constant", "unroll", "batched", "fused"]
MUTATIONS = {
    "a barrier dropped": (TILED, r"__syncthreads\(\);", "", {"race"}),
    "a barrier for some": (TILED, r"__syncthreads\(\);", r"if (tx) \g<0>", {"barrier"}),
    "a barrier for a warp": (TILED, r"__syncthreads\(\);", "__syncwarp();", {"race"}),
    "a bound passed": (SETTINGS, r"\b([cpqi]) < ([CK]|TILE);", r"\1 <= \2;", DATA),
    "a first round skipped": (SETTINGS, r"(int [cpqil]) = 0;", r"\1 = 1;", DATA),
    "a guard dropped": (SETTINGS, r"if \(\w+ (>=|<) [^;]*?\) ", "if (false) ", DATA),
    "a halo unguarded": (TILED, r"(?<== )[^;=]*?&&[^;]*?(?= \?|;)", "true", {"out-of-bounds"}),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mutation", MUTATIONS)
def test_every_mutant_is_caught_with_a_line(mutation, seed, tmp_path):
    labs, pattern, change, kinds_allowed = MUTATIONS[mutation]
    lab = random.Random(mutation).sample(list(labs), 4)[seed]
    forward, line = mutant(lab, pattern, change, f"{mutation} {seed}", tmp_path)
    findings = emulate(forward, AWKWARD).findings
    assert findings and {finding.kind for finding in findings} <= kinds_allowed, (lab, line)
    if kinds_allowed == {"race"}:
        (race,) = findings
        before = int(re.search(r"missing after line (\d+)", race.message)[1])
        assert line - 4 <= before < line
    elif kinds_allowed == {"barrier"}:
        assert line in findings[0].lines
    else:
        assert all(finding.lines or finding.kind == "unwritten" for finding in findings)
