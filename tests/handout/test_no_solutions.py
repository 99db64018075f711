"""No file of a real handout has a run of words from a solution or from a model answer.

The solutions are cut out of the sources here, and not by the code that is under test.
"""

import json
import re
from pathlib import Path

import pytest

from gpulab.cli import main

CHECKOUT = Path(__file__).parents[2]
REGION = re.compile(r"(?://|#|<!--) BEGIN SOLUTION(.*?)(?://|#|<!--) END SOLUTION", re.DOTALL)
RUN = 24  # words and signs
# What is given, and yet shares more than three quarters of its runs with a solution.
NEAR_COPIES = {
    "repair_rows.cu": {"kernels/repair_rows.cu", "kernels/starters.toml", "book/08-debugging.ipynb"}
}


def runs(text):
    words = re.findall(r"\w+|\S", text)
    return {hash(run) for run in zip(*(words[n:] for n in range(RUN)), strict=False)}


def decoded(value):
    """All the strings, and those of any JSON within them."""
    if isinstance(value, dict | list):
        return "".join(map(decoded, value.values() if isinstance(value, dict) else value))
    if not isinstance(value, str):
        return ""
    try:
        return decoded(json.loads(value)) if value.startswith(("{", "[{")) else value
    except ValueError:
        return value


def readable(path):
    """Also of a binary file: its stretches of text."""
    stretches = re.findall(rb"[^\0-\x08\x0e-\x1f]{200,}|\A[^\0]*\Z", path.read_bytes())
    return decoded(b"\n".join(stretches).decode(errors="ignore"))


@pytest.fixture(scope="module")
def secrets():
    """Each solution's runs, and then those of them that the lessons and given code do not share."""
    sources = [*CHECKOUT.glob("kernels/*.*"), *CHECKOUT.glob("book/*.ipynb")]
    texts = {path.name: readable(path) for path in sources}
    given = set().union(*(runs(REGION.sub("", text)) for text in texts.values()))
    whole = {
        (name, number): runs(body)
        for name, text in texts.items()
        for number, body in enumerate(REGION.findall(text))
    }
    return whole, {place: found - given for place, found in whole.items()}


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handout")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(CHECKOUT)
        patch.setattr("os.fsync", lambda descriptor: None)
        assert main(["handout", str(folder)]) == 0
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): runs(readable(path)) for path in files}


def test_the_search_finds_every_solution_where_there_are_some(secrets):
    _, own = secrets
    assert len(own) > 100 and all(own.values())
    recordings = [runs(readable(p)) for p in CHECKOUT.glob("data/measurements/*/counters-*.json")]
    assert any(own["naive.cu", 0] <= found for found in recordings)
    assert own["naive.cu", 0] <= runs(readable(CHECKOUT / "book" / "02-naive-kernel.ipynb"))


def test_no_file_has_any_part_of_a_solution_or_an_answer(secrets, handout):
    _, own = secrets
    assert len(handout) > 300
    assert [(p, place) for p, found in handout.items() for place in own if own[place] & found] == []
    assert [path for path in handout if re.search(r"__pycache__|\.pyc$|/course/", path)] == []


def test_no_hint_or_given_code_is_most_of_a_solution(secrets, handout):
    near = {}
    for (name, _), solution in secrets[0].items():
        for path, found in handout.items():
            is_copy = not name.endswith(".ipynb") and len(solution & found) > 0.75 * len(solution)
            if is_copy and path != "handout.json":  # which repeats the chapters
                near.setdefault(name, set()).add(path)
    assert near == NEAR_COPIES
