"""Preprocessed C++ as tokens, and just enough of its grammar to tell where statements end."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpulab.toolchain.diagnostics import FILE

LINE_MARKER = re.compile(r'# (\d+) "([^"]*)"')
TOKEN = re.compile(
    r"""\w+|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|::|->|&&|\|\||[=!+\-*/%&|^]=|\S""", re.ASCII
)
CLOSERS = {"(": ")", "[": "]", "{": "}"}
# Words whose parentheses are not a function's parameters.
SPECIFIERS = ("__attribute__", "alignas", "decltype", "__declspec")
OURS = (FILE, "prelude")


class Token(NamedTuple):
    text: str
    start: int  # in the whole preprocessed text
    line: int  # of the reader's source; 0 in the prelude

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_name(self) -> bool:
        return self.text.isidentifier()


class Group(NamedTuple):
    """A pair of brackets, with all that is between them."""

    opening: Token
    inside: "list[Node]"
    closing: Token

    @property
    def text(self) -> str:
        return self.opening.text

    @property
    def start(self) -> int:
        return self.opening.start

    @property
    def end(self) -> int:
        return self.closing.end

    @property
    def is_name(self) -> bool:
        return False


Node = Token | Group


def own_lines(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, number and text of each line that came from the source or the prelude."""
    file, number, start = "", 0, 0
    for line in text.split("\n"):
        if marker := LINE_MARKER.match(line):
            number, file = int(marker[1]) - 1, marker[2]
        elif file in OURS:
            yield start, number * (file == FILE), line
        number += 1
        start += len(line) + 1


def tokenise(text: str) -> list[Token]:
    return [
        Token(match[0], start + match.start(), number)
        for start, number, line in own_lines(text)
        if not line.lstrip().startswith("#")
        for match in TOKEN.finditer(line)
    ]


def nest(tokens: Sequence[Token]) -> list[Node]:
    """Brackets that do not match are left as plain tokens, for the compiler to complain of."""
    nodes: list[Node] = []
    open_at: list[int] = []
    for token in tokens:
        if open_at and token.text == CLOSERS[nodes[open_at[-1]].text]:
            position = open_at.pop()
            opening = nodes[position]
            assert isinstance(opening, Token)
            nodes[position:] = [Group(opening, nodes[position + 1 :], token)]
            continue
        if token.text in CLOSERS:
            open_at.append(len(nodes))
        nodes.append(token)
    return nodes


def after_template_header(nodes: Sequence[Node]) -> Sequence[Node]:
    if not nodes or nodes[0].text != "template":
        return nodes
    depth = 0
    for position, node in enumerate(nodes):
        depth += (node.text == "<") - (node.text == ">")
        if node.text == ">" and not depth:
            return after_template_header(nodes[position + 1 :])
    return nodes


def without_specifiers(nodes: Sequence[Node]) -> list[Node]:
    """Attributes go, and `decltype(...)` becomes one word."""
    return [
        node
        for before, node in zip([None, *nodes], nodes, strict=False)
        if not (before and before.text in SPECIFIERS)
        and (node.text == "decltype" or node.text not in SPECIFIERS)
    ]
