"""Hashes of every short run of a text's tokens, which outlast renaming and reformatting."""

import keyword
import re
import unicodedata
import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from gpulab.cells.syntax import MAGIC

Prints = NDArray[np.uint32]  # sorted, each once

CODE_RUN, WORD_RUN = 12, 4  # tokens, words
MOST_TOKENS = 20_000  # of one lab or answer

# Pygments' C lexer backtracks, which a student's text must not be able to make it do.
_TOKEN = r"""|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|(\.[xyz]\b|\.?\d[\w.]*|\w+|\+\+|\S)"""
C_TOKEN = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)|#[ \t]*(?:include|pragma)[^\n]*" + _TOKEN, re.S)
PYTHON_TOKEN = re.compile(r"#[^\n]*|\"{3}.*?(?:\"{3}|\Z)|'{3}.*?(?:'{3}|\Z)" + _TOKEN, re.S)
# What can be added, dropped or swapped without understanding the code.
NOISE = {
    *"{}();,\\",
    *("const", "constexpr", "static", "inline", "__restrict__", "__forceinline__", "auto"),
    *("unsigned", "signed", "int", "long", "size_t", "int32_t", "uint32_t", "int64_t", "uint64_t"),
}
# What cannot be renamed.
PYTHON_WORDS = {*keyword.kwlist, "range", "len"}
C_WORDS = {
    *("if", "else", "for", "while", "do", "switch", "case", "break", "continue", "return"),
    *("define", "sizeof", "struct", "template", "void", "float", "float2", "float4", "double"),
    *("threadIdx", "blockIdx", "blockDim", "gridDim", "__syncthreads"),
    *("__global__", "__device__", "__shared__", "__constant__"),
}


def code_prints(texts: Iterable[str]) -> Prints:
    runs, room = [np.empty(0, np.uint32)], MOST_TOKENS
    for text in texts:
        magic = MAGIC.match(text)
        found = C_TOKEN.findall(text, magic.end()) if magic else PYTHON_TOKEN.findall(text)
        tokens, fixed = _plain(found)[:room], C_WORDS if magic else PYTHON_WORDS
        room -= len(tokens)
        is_name = [token.isidentifier() and token not in fixed for token in tokens]
        runs.append(_hashed_runs(tokens, is_name, CODE_RUN))
    return np.unique(np.concatenate(runs))


def verbatim_prints(texts: Iterable[str]) -> Prints:
    """Of the text as it was typed, with its names, its comments and the gaps between tokens."""
    words = " ".join(sorted(texts)).split()[:MOST_TOKENS]
    return np.unique(_hashed_runs(words, [False] * len(words), WORD_RUN))


def prose_prints(texts: Iterable[str]) -> Prints:
    text = " ".join(texts)
    text = unicodedata.normalize("NFKC", re.sub(r"\(data:[^)\s]*", "", text)).casefold()
    words = re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", text)[:MOST_TOKENS]
    return np.unique(_hashed_runs(words, [False] * len(words), WORD_RUN))


def _plain(tokens: list[str]) -> list[str]:
    """With one spelling for 0, 0.0f and 0u, and one for i++, ++i and i += 1."""
    spaced = " ".join(filter(None, tokens))
    spaced = re.sub(r"(?<![\w.])(\d+)(?:\.0*)?[fFuUlL]*(?![\w.])", r"\1", spaced)
    spaced = re.sub(r" (?:\+\+ (\w+)|(\w+) \+ = 1(?= [;,)]))", r" \1\2 ++", spaced)
    return [token for token in spaced.split() if token not in NOISE]


def _hashed_runs(tokens: list[str], is_name: list[bool], length: int) -> Prints:
    """A name counts only as how far back in the run it last stood (Baker's parameterised match).

    So `a * b + a` equals `p * q + p`, but not `p * q + r`.
    """
    count = len(tokens) - length + 1
    if count < 1:
        return np.empty(0, np.uint32)
    last: dict[str, int] = {}
    codes, gaps = [], []
    for index, (token, name) in enumerate(zip(tokens, is_name, strict=True)):
        codes.append(0 if name else zlib.crc32(token.encode(errors="replace")))
        gaps.append(index - last.get(token, index) if name else 0)
        last[token] = index
    code, gap = np.array(codes, np.uint64), np.array(gaps, np.uint64)
    hashes = np.zeros(count, np.uint64)
    for offset in range(length):
        here = slice(offset, offset + count)
        hashes += code[here] + gap[here] * (gap[here] <= offset) + np.uint64(1)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return (hashes >> np.uint64(32)).astype(np.uint32)
