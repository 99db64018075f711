"""The emulator's counts against those that Nsight Compute recorded."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from gpulab.errors import BadFileError

proof = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "prove_counts.py"))
)
GLOBAL = [name for name in proof.METRICS if name.startswith("global")]


@pytest.mark.parametrize("label", proof.experiments())
def test_global_requests_and_sectors_agree_within_five_percent(label):
    kernels = proof.compared(label, proof.load(proof.RECORDING))
    assert kernels
    for kernel, pairs in kernels.items():
        ours, theirs = ({name: pairs[name][side] for name in GLOBAL} for side in (0, 1))
        assert any(theirs.values()) and ours == pytest.approx(theirs, rel=0.05), kernel


def test_a_recording_of_other_code_or_in_another_format_is_refused(tmp_path):
    with pytest.raises(BadFileError, match="not of the present code"):
        proof.compared("stride 1", {"experiments": {"stride 1": {"plan": "other"}}})
    (tmp_path / "ncu.json").write_text("[]")
    with pytest.raises(BadFileError, match="is not version 1"):
        proof.load(tmp_path / "ncu.json")
