"""The figures here are invented, each to stand on one side of a rule."""

from dataclasses import asdict

import pytest

from gpulab.display.counters import Counters
from gpulab.display.verdict import Pace, launch_verdict, verdict
from gpulab.plan.model import Source

SOURCE = Source("cuda", "\n" * 20)
LINE = {"line": 9, "samples": 80, "requests": 10, "sectors": 40, "least_sectors": 40}
LINE |= {"passes": 10, "least_passes": 10}


def kernel(pipes=(), line=(), arithmetic=20, spills=0, waves=50, possible=1.0, **memories):
    return {
        "pipes": {"issue": 0.3, "multiply-add": 0.1} | dict(pipes),
        "memories": {"l1": 0.2, "l2": 0.1, "dram": 0.1} | memories,
        "occupancy": min(waves, possible),
        "possible_occupancy": possible,
        "limit": "registers",
        "waves": waves,
        "blocks": 12,
        "spills": spills,
        "local": spills,
        "samples": 100,
        "instructions": 100,
        "arithmetic": arithmetic,
        "stalls": {"selected": 50, "barrier": 30, "long_sb": 20},
        "lines": [LINE | dict(line)],
    }


@pytest.mark.parametrize(
    ("figures", "bound", "evidence", "advice"),
    [
        (kernel(dram=0.9), "DRAM", "DRAM is at 90% of peak", "fewer bytes"),
        (kernel(l2=0.72, dram=0.7), "DRAM", "70% of peak, and L2 at 72%", "fewer bytes"),
        (kernel(l2=0.7), "L2", "(issuing instructions) at 30%", "larger tiles"),
        (kernel({"issue": 0.85}, l1=0.9), "L1 or shared memory", "close behind at 85%", "register"),
        (kernel(l1=0.9, line={"passes": 320}), "L1 or shared memory", "line 9", "32.0 times"),
        (
            kernel(dram=0.9, line={"sectors": 320}),
            "DRAM",
            "80% of their time",
            "8.0 times the ideal",
        ),
        (kernel({"issue": 0.8}), "compute", "and L1 or shared memory at 20%", "Only 20%"),
        (kernel({"issue": 0.8}, arithmetic=90), "compute", "80% of peak", "tensor cores"),
        (kernel({"double": 0.8}), "compute", "double-precision", "0.5f"),
        (kernel({"issue": 0.6}, spills=48), "compute", "60% of peak", "spills 48 bytes"),
        (kernel({"issue": 0.59}, l1=0.58), "latency", "memory at 58%", "waiting at a barrier"),
        (kernel({"tensor": 0.58}), "latency", "(the tensor cores) is at 58%", "barrier"),
        (kernel(waves=0.1), "latency", "10% occupancy", "12 blocks fills 10%"),
        (kernel(possible=0.25), "latency", "25% occupancy", "held to 25% by registers"),
    ],
)
def test_the_busiest_unit_bounds_a_kernel(figures, bound, evidence, advice):
    found = verdict(figures, SOURCE)
    assert found.bound == bound and evidence in found.evidence
    assert advice in " ".join(found.advice)


def test_tidy_accesses_are_not_blamed_and_a_cell_has_its_own_line_numbers():
    found = verdict(kernel(l1=0.9), Source("cuda", "\n" * 20, cell="%%cuda conv"))
    assert len(found.advice) == 1 and "line 10" in found.evidence


def test_a_kernel_too_short_to_be_sampled_has_a_verdict():
    found = verdict(kernel(line={"samples": 0}) | {"samples": 0, "stalls": {}}, SOURCE)
    assert found.bound == "latency" and "line" not in found.evidence and found.advice


@pytest.mark.parametrize(
    ("pace", "kernels", "bound"),
    [
        (Pace(1_000, 0.005, 0.006), [kernel()], True),  # short
        (Pace(1_000, 0.005, 0.006), [], True),
        (Pace(1_000, 0.005, 0.006), [kernel(dram=0.9)], False),  # short, but the GPU is full
        (Pace(1_000, 0.1, 0.3), [kernel(dram=0.9)], True),  # idle
        (Pace(1_000, 0.1, 0.11), [kernel()], False),
        (Pace(1, 5e-6, 5e-5), [kernel()], False),  # small, and not many
    ],
)
def test_launches_bound_many_kernels_that_are_short_or_far_apart(pace, kernels, bound):
    found = launch_verdict(pace, kernels)
    assert (found is not None) == bound
    assert not found or "1,000 launches" in found.evidence


def test_a_kernel_that_takes_little_of_the_time_gets_no_advice():
    rows = [
        kernel(waves=0.1) | {"kernel": name, "seconds": seconds, "launches": launches}
        for name, seconds, launches in (("prepare", 1, 1), ("often", 1, 49), ("long", 50, 1))
    ]
    rows = [row | {"case": "layer", "source": 0} for row in rows]
    slight, *others = Counters({"kernels": rows, "sources": [asdict(SOURCE)]}, []).verdict_rows()
    assert not slight["advice"] and "only 1.0% of" in slight["evidence"]
    assert all(row["advice"] for row in others)
