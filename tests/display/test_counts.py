"""How counts are shown, from access patterns whose costs are known."""

import json
import re
from dataclasses import asdict, replace

import pytest

from gpulab.display.blocks import Page
from gpulab.display.counts import Counts, count_blocks
from gpulab.display.source_view import SourceView
from gpulab.display.warp import warp_blocks
from gpulab.errors import Finding, UsageError
from gpulab.machine import cpu
from gpulab.measure.outcome import Outcome
from gpulab.measure.request import Request
from gpulab.measure.subject import Subject
from gpulab.plan.model import Source
from gpulab.store.record import Record

FILE = Source("cuda", "".join(f"  step{n}<T>();\n" for n in range(1, 21)))
CELL = replace(FILE, cell="%%cuda conv")


def access(line, array, space, stride, cost, least, *, requests=10, width=4, lanes=32, **more):
    """Lane i goes to byte i * stride. `cost` and `least` are for one request."""
    offsets = [lane * stride if lane < lanes else None for lane in range(32)]
    return {
        **{"line": line, "array": array, "space": space, "operation": "load"},
        **{"bytes": width, "element": 4, "requests": requests, "lanes": lanes * requests},
        **{"cost": cost * requests, "least": least * requests, **more},
        "warp": {"block": [1, 0, 0], "warp": 2, "cost": cost, "offsets": offsets},
    }


def outcome(*accesses, splits=(), source=FILE, cases=("layer 1",)):
    splits = dict(splits)
    lines = [
        {"line": n, "runs": 10 * n, "lanes": 32.0, "splits": splits.get(n, 0), "branches": 10 * n}
        for n in sorted({*splits, *(row["line"] for row in accesses)})
    ]
    kernels = [
        {"case": case, "description": "1 image", "kernel": "conv", "source": 0, "launches": 1}
        | {"block": [16, 16, 1], "lines": lines, "accesses": list(accesses)}
        for case in cases
    ]
    result = {"sources": [asdict(source)], "kernels": kernels}
    request = Request("counts", "counts", Subject.of("naive", None, {}), lambda memory: [])
    record = Record("", "counts", "", "2026-01-01", None, cpu.processor(), {}, {}, result, ())
    return Outcome.of(request, "measured", record, None)


COALESCED = access(3, "x", "global", 4, 4, 4, requests=100)
EVERY_OTHER = access(4, "k", "global", 8, 8, 4, requests=80)
SCATTERED_STORE = access(9, "y", "global", 128, 32, 4, requests=1, operation="store")
BROADCAST = access(5, "filter", "shared", 0, 1, 1, requests=500)
COLUMN = access(5, "tile", "shared", 128, 32, 1)


def drawn(counts):
    return re.findall(r'aria-label="Line \d+, \w+ \w+ of (\w+),', counts._repr_html_())


def labels(row):
    """The drawing's words, with where they stand."""
    axes = warp_blocks(row)[1].draw().axes[0]
    return [(text.get_text(), *text.get_position()) for text in axes.texts]


def test_the_sentences_name_the_worst_of_each_kind():
    text = repr(Counts(outcome(COALESCED, EVERY_OTHER, BROADCAST, COLUMN, splits={1: 2, 2: 5})))
    assert "Line 2 splits warps most often: at 5 of its 20 branches (25.0%)." in text
    assert "`k` wastes most sectors: 8 sectors a request, where 4 would do (320 extra" in text
    assert "`tile` has the worst bank conflicts: 32 passes a request, where 1 would do" in text


def test_a_kernel_without_waste_says_so():
    text = repr(Counts(outcome(COALESCED, BROADCAST)))
    assert "No line splits a warp.\nNo global access wastes a sector.\nShared memory has no" in text


@pytest.mark.parametrize(
    ("accesses", "arrays"),
    [
        ((COALESCED, EVERY_OTHER, BROADCAST, COLUMN), ["k", "tile"]),
        ((COALESCED, access(4, "k", "global", 0, 1, 1)), ["x"]),
        ((COALESCED, EVERY_OTHER, SCATTERED_STORE), ["k", "y"]),
        ((COALESCED, SCATTERED_STORE), ["y"]),
        ((access(2, "k", "constant", 0, 1, 1),), []),
        ((access(2, "k", "constant", 4, 32, 1),), ["k"]),
    ],
)
def test_the_most_instructive_accesses_are_drawn(accesses, arrays):
    assert drawn(Counts(outcome(*accesses))) == arrays


def test_a_line_is_numbered_as_the_reader_sees_it():
    counted = outcome(COALESCED, BROADCAST, COLUMN, source=CELL)
    assert drawn(Counts(counted, line=6)) == ["filter", "tile"]
    assert re.search(r" 6 +step5<T>", repr(Counts(counted)))
    with pytest.raises(UsageError, match=r"Line 5 made no request.*Lines that did: 4 and 6\."):
        Counts(counted, line=5)


def test_the_margin_weighs_a_line_s_accesses_by_their_requests():
    wide = access(3, "k", "global", 32, 32, 4, requests=300)
    assert re.search(r"#### +30 +32\.0 +25\.0 +3 ", repr(Counts(outcome(COALESCED, wide))))


def test_only_the_last_case_is_open():
    counts = Counts(outcome(COALESCED, cases=("layer 1", "layer 2")))
    shown, folded = counts._repr_html_().split("<details>")
    assert "layer 2" in shown and "layer 1" not in shown and "layer 1" in folded
    assert repr(counts).count("not times") == repr(counts).count("step3") == 1


def test_frames_and_json():
    counts = Counts(outcome(access(3, "x", "global", 8, 4, 2, lanes=16), source=CELL))
    (row,) = counts.to_frame().to_dict("records")
    assert (row["line"], row["lanes"], row["cost"], row["cost_per_request"]) == (4, 16, 40, 4)
    assert counts.to_frame("lines")["runs"].tolist() == [30]
    assert json.loads(json.dumps(counts._json()))["accesses"][0]["warp"]["offsets"][1] == 8
    with pytest.raises(UsageError, match="accesses, lines"):
        counts.to_frame("warps")


def test_findings_take_the_place_of_counts():
    failed = replace(outcome(), findings=(Finding("race", "Race on tile."),), result={})
    counts = Counts(failed, line=5)
    assert "Race on tile." in repr(counts) and counts.to_frame().empty
    assert count_blocks(failed) == []


def test_another_result_gets_the_counts_without_drawings():
    page = Page(*count_blocks(outcome(COLUMN)))._repr_html_()
    assert "32 passes" in page and "<svg" not in page


@pytest.mark.parametrize(
    ("stride", "width", "lanes", "passes", "conflict"),
    [
        (0, 4, 32, 1, False),
        (4 * 33, 4, 32, 1, False),
        (2, 2, 32, 1, False),
        (8, 4, 32, 2, True),
        (128, 4, 20, 20, True),
        (8, 8, 32, 2, False),
        (16, 8, 32, 4, True),
        (16, 16, 32, 4, False),
        (16, 16, 8, 1, False),
        (128, 16, 32, 32, True),
    ],
)
def test_the_banks_have_a_row_for_each_pass(stride, width, lanes, passes, conflict):
    row = access(1, "tile", "shared", stride, passes, 1, width=width, lanes=lanes)
    words = [words for words, _, _ in labels(row)]
    assert sum(word.startswith("pass ") for word in words) == passes
    assert any(word.startswith("conflict") for word in words) == conflict
    assert ("inactive lane" in words) == (lanes < 32)


def test_words_of_one_bank_are_stacked():
    places = {words: (x, y) for words, x, y in labels(COLUMN)}
    xs, ys = zip(*(places[str(32 * lane)] for lane in range(1, 32)), strict=True)
    assert len(set(xs)) == 1 and len(set(ys)) == 31


def test_sectors_are_labelled_and_their_gaps_elided():
    row = access(1, "x", "global", 4, 5, 4)
    row["warp"]["offsets"] = [4 * element for element in [*range(1, 17), *range(800, 816)]]
    words = [words for words, _, _ in labels(row)]
    assert {"1–16", "800–815"} <= set(words) and words.count("…") == 1
    text = repr(Page(*warp_blocks(row)))
    assert "warp 2 of block (1, 0, 0): 5 sectors, 128 of 160 bytes used" in text


def test_the_source_view_folds_long_gaps_and_escapes_code():
    view = SourceView(CELL, ["Runs"], {3: ["7"], 6: ["8"], 15: ["9"]}, {15: 1.0})
    assert " ".join(re.findall(r"step(\d+)", view.text())) == "2 3 4 5 6 7 14 15 16"
    assert "lines 9 to 14 have no figures" in view.text()
    assert "step3&lt;T&gt;" in view.html() and view.html().count("--heat:1.00") == 1
    assert SourceView(CELL, ["Runs"], {99: ["1"]}, {}).html() == ""
