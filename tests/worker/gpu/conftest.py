import pytest


@pytest.fixture(autouse=True)
def only_the_gpu(monkeypatch):
    """The emulator would stop a faulty kernel before it came to the GPU."""
    monkeypatch.setenv("GPULAB_EMULATOR", "off")
