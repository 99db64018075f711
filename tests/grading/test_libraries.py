"""A lab's C may call the library that the lab names, and no other lab's may."""

import pytest

from gpulab.toolchain import blas


def test_the_lab_that_names_blas_may_call_it(verdict_of):
    assert verdict_of("dense-blas").status == "passed"


def test_another_lab_may_not_include_it(verdict_of):
    verdict = verdict_of("dense-rows", ("<stddef.h>", "<gpulab_blas.h>"))
    assert verdict.status == "failed" and "without gpulab_blas.h" in verdict.findings[0].message


def test_another_lab_cannot_read_mkl(verdict_of, bubblewrap):
    if not (files := blas.mkl_files()):
        pytest.skip("the extra `mkl` is not installed")
    include = ("<stddef.h>", "<stdio.h>")
    give_up = f'FILE* file = fopen("{files[0]}", "r"); if (file && fgetc(file) != EOF) return;\n'
    assert verdict_of("dense-rows", include, ("// BEGIN SOLUTION\n", give_up)).status == "passed"
