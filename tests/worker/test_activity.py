import pytest

from gpulab.display.totals import with_shares
from gpulab.worker.activity import Activity, short_name, summarise


def test_totals_and_busy_time():
    summary = summarise(
        {
            "layer 1": [
                Activity("api", "cudaMalloc", 1, 1000, 1400),
                Activity("api", "cuMemAlloc", 1, 1100, 1300),  # made by cudaMalloc
                Activity("kernel", "f(float*)", 7, 1500, 1700),
                Activity("kernel", "f(float*)", 8, 1600, 2000),
            ]
        }
    )
    assert [call["name"] for call in summary["api_calls"]] == ["cudaMalloc"]
    times = {"total": 600e-9, "min": 200e-9, "max": 400e-9}
    assert summary["activities"] == [
        pytest.approx({"kind": "kernel", "name": "f", "calls": 2} | times)
    ]
    (timeline,) = summary["timelines"]
    assert (timeline["span"], timeline["busy"]) == pytest.approx((1000e-9, 500e-9))


def test_a_long_timeline_stays_small_and_loses_no_call():
    records = [Activity("kernel", "ab"[i % 2], 0, 10 * i + 1, 10 * i + 5) for i in range(40_000)]
    (timeline,) = summarise({"layer": records})["timelines"]
    assert [bar[4] for bar in timeline["bars"]] == [20_000, 20_000]
    assert [bar[1:4] for bar in timeline["close_up"][:2]] == [["a", 0, 4], ["b", 10, 14]]


@pytest.mark.parametrize(
    ("totals", "size"), [([95, 5], 1), ([90, 10], 1), ([89, 6, 5], 2), ([5, 40, 30, 25], 3)]
)
def test_the_90_percent_set_is_the_fewest_rows_that_reach_it(totals, size):
    rows = with_shares([{"total": total, "calls": 1} for total in totals])
    assert [row["total"] for row in rows if row["in_90"]] == sorted(totals)[::-1][:size]


def test_short_names():
    name = "void at::native::(anonymous namespace)::pool<float, f(int)>(int, float const*)"
    assert short_name(name) == "pool<float, f(int)>"
