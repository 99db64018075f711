import json
from datetime import UTC, datetime, timedelta, timezone

import pytest

from gpulab.errors import BadFileError
from gpulab.submission.manifest import Manifest, parse_manifest

CREATED = datetime(2027, 2, 5, 17, tzinfo=timezone(timedelta(hours=-6)))
MANIFEST = Manifest(CREATED, "2", {"book/é.ipynb": "a" * 64})


def test_it_reads_back_in_utc():
    read = parse_manifest(MANIFEST.dumps().encode())
    assert read == MANIFEST and read.created.tzinfo == UTC


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": "other"}, "was not written by"),
        ({"version": 2}, "version 2, and this gpulab reads 1"),
        ({"version": True}, "no format version"),
        ({"created": "2027-02-05T17:00:00"}, "with a zone"),
        ({"created": "0001-01-01T00:00:00+10:00"}, "with a zone"),
        ({"milestone": 2}, "name a milestone"),
        ({"milestone": "\x1b[2J"}, "name a milestone"),
        ({"files": []}, "does not list"),
        ({"files": {"a": "short"}}, "does not list"),
        *(({"files": {p: "a" * 64}}, "does not list") for p in ("../a", "/a", "a\\b", "\ud800")),
    ],
)
def test_a_bad_field_is_named(change, words):
    with pytest.raises(BadFileError, match=words):
        parse_manifest(json.dumps(json.loads(MANIFEST.dumps()) | change).encode())


@pytest.mark.parametrize("raw", [b"", b"[]", b"\xff\xfe\xfd", b"[" * 10**5], ids=len)
def test_what_is_no_manifest_is_refused(raw):
    with pytest.raises(BadFileError, match="submission.json"):
        parse_manifest(raw)
