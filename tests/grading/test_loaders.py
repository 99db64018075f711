import pytest

pytest.importorskip("torch")


def test_a_loader_has_pytorch_and_workers_and_is_judged_from_outside(verdict_of):
    worker, unshuffled = ("workers: int = 0", "workers: int = 1"), ("=True", "=False")
    verdict = verdict_of("loader", worker, unshuffled)
    assert verdict.status == "failed"
    assert "Epoch 1 has the files in the order given" in verdict.findings[0].message
