"""A handout's `_toc.yml`."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import yaml

LISTS = ("parts", "chapters", "sections")


def without_pages(toc: bytes, absent: Collection[str]) -> bytes:
    """`absent` has paths with their suffixes."""
    names = {*absent, *(path.rpartition(".")[0] for path in absent)}

    def pruned(node: dict[str, Any]) -> list[dict[str, Any]]:
        inner = {k: [e for entry in node[k] for e in pruned(entry)] for k in LISTS if node.get(k)}
        if str(node.get("file")).removeprefix("./") in names:
            return inner.get("sections", [])
        kept = {key: value for key, value in (node | inner).items() if value != []}
        return [kept] if kept.keys() & {"root", "file", "url", *LISTS} else []

    return _dumps(pruned(yaml.safe_load(toc))[0])


def with_own_pages(new: bytes, present: bytes, handed_out: Collection[str]) -> bytes:
    """The `new` table of contents, and then the pages that the student added to theirs."""
    names = {*handed_out, *(path.rpartition(".")[0] for path in handed_out)}
    with suppress(yaml.YAMLError):
        listed = _files(yaml.safe_load(present))
        if own := [{"file": name} for name in listed if name.removeprefix("./") not in names]:
            toc = yaml.safe_load(new)
            (toc.get("parts") or [toc])[-1].setdefault("chapters", []).extend(own)
            return _dumps(toc)
    return new


def _files(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        yield from [str(node["file"])] if "file" in node else []
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _files(child)


def _dumps(toc: dict[str, Any]) -> bytes:
    return yaml.safe_dump(toc, sort_keys=False, allow_unicode=True).encode()
