import json
import sys
from pathlib import Path

import pytest

from gpulab.measure import session

VERSIONS = {
    "GPULAB_NCU": "NVIDIA (R) Nsight Compute Command Line Profiler\nVersion 2025.3.1.0 (build 1)",
    "GPULAB_SANITIZER": "NVIDIA (R) Compute Sanitizer\nVersion 2025.3.1.0 (build 1)",
}


@pytest.fixture
def claimed_gpu(monkeypatch):
    """Enough for the two tools' jobs, which leave the GPU itself to the replay."""
    device = session.stores()[1].devices()[0]
    monkeypatch.setattr(session, "gpu_or_reason", lambda: device)
    return device


@pytest.fixture
def mock_tool(tmp_path, monkeypatch, claimed_gpu):
    """Names a mock in the variable. Returns a function that lists its runs' options and request."""

    def install(variable, **script):
        program = tmp_path / "tool"
        text = Path(__file__).with_name("mock_tool.py").read_text()
        program.write_text(f"#!{sys.executable}\n{text}")
        program.chmod(0o755)
        program.with_suffix(".json").write_text(
            json.dumps({"version": VERSIONS[variable]} | script)
        )
        monkeypatch.setenv(variable, str(program))
        calls = program.with_suffix(".calls")
        return lambda: [json.loads(line) for line in calls.read_text().splitlines()]

    return install
