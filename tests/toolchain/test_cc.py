import os
import subprocess
import sys

import pytest

from gpulab import project
from gpulab.errors import SolutionError
from gpulab.plan.model import Source
from gpulab.toolchain.cc import compile_c


def test_parameter_types():
    text = "typedef double real;\nstatic void f(int B, float y[B][3], const real* x, float g) {}\n"
    parameters = compile_c(Source("c", text), ["f"]).functions["f"].parameters
    assert [(p.name, p.pointer, p.dtype) for p in parameters] == [
        ("B", False, "int32"),
        ("y", True, None),
        ("x", True, "float64"),
        ("g", False, "float32"),
    ]


def test_dead_code_and_inline_functions():
    text = "#include <stdlib.h>\ninline void f(int n) {}\n#if 0\nvoid f(int a, int b) {}\n#endif\n"
    assert [p.name for p in compile_c(Source("c", text), ["f"]).functions["f"].parameters] == ["n"]


def test_a_changed_header_is_never_served_from_the_cache(tmp_path):
    source = Source("c", "#include <mine.h>\nvoid f(REAL a) {}\n", flags=(f"-I{tmp_path}",))
    for real, dtype in (("float", "float32"), ("double", "float64")):
        (tmp_path / "mine.h").write_text(f"#define REAL {real}\n")
        assert compile_c(source, ["f"]).functions["f"].parameters[0].dtype == dtype


@pytest.mark.parametrize(
    ("text", "lines", "words"),
    [
        ("void f(int n) {\n  n = total;\n}\n", (2,), "n = total;"),
        ("void f(void) {\n\n  helper();\n}\n", (3,), "helper"),
        ("void g(void) {}\n", (), "it defines g"),
    ],
)
def test_errors(text, lines, words):
    with pytest.raises(SolutionError) as caught:
        compile_c(Source("c", text), ["f"])
    assert caught.value.findings[0].lines == lines and words in str(caught.value)


def check_with(compiler, lab):
    command = [sys.executable, "-m", "gpulab", "check", lab]
    return subprocess.run(
        command, env=os.environ | {"CC": compiler}, capture_output=True, text=True
    )


def test_without_openmp_parallel_code_runs_serially_and_says_so(tmp_path):
    compiler = tmp_path / "cc-without-openmp"
    compiler.write_text('#!/bin/sh\nfor a; do [ "$a" = -fopenmp ] && exit 1; done\nexec cc "$@"\n')
    compiler.chmod(0o755)
    solution = tmp_path / "mine.py"
    text = (project.kernels_folder() / "sum_threads.c").read_text()
    text = "#include <omp.h>\n" + text.replace("= running;", "= running * omp_get_max_threads();")
    solution.write_text(
        f"# lab: sum-threads\nimport gpulab\n"
        f"def forward(total, x): gpulab.c({text!r}).sum(total, x, x.size)\n"
    )
    done = check_with(str(compiler), solution)
    assert done.returncode == 0 and "no OpenMP" in done.stdout


def test_without_a_compiler_the_fix_is_named():
    done = check_with("no-such-compiler", "cpu")
    assert done.returncode == 2 and "build-essential" in done.stdout
