"""Highlighting for cells that begin with a `%%cuda` or `%%c` line."""

from collections.abc import Iterator

from pygments.lexer import Lexer
from pygments.lexers.c_cpp import CLexer
from pygments.lexers.c_like import CudaLexer
from pygments.token import Comment, _TokenType


class CCellLexer(Lexer):
    """The first line is the magic with its arguments, and the rest is C."""

    body: type[Lexer] = CLexer

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, _TokenType, str]]:
        magic, newline, code = text.partition("\n")
        yield 0, Comment.Preproc, magic + newline
        for offset, token, value in self.body().get_tokens_unprocessed(code):
            yield len(magic) + 1 + offset, token, value


class CudaCellLexer(CCellLexer):
    body = CudaLexer


# Each magic's name for its language, and the lexer registered under that name.
CELL_LEXERS = {"%%cuda": ("cuda-cell", CudaCellLexer), "%%c": ("c-cell", CCellLexer)}
