"""Preprocessed CUDA C++ as C++ for the host, with every line in its place.

Each shared, constant and local array becomes a reference to storage of include/storage.h:

    __shared__ float tile[16][16];
    static float gpulab_was_tile[16][16]; static gpulab_static<...> ...; auto& tile = ...;

The old declaration stays, renamed, so that the compiler works out the type and the initial values.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gpulab.emulator import support, tokens
from gpulab.emulator.tokens import Group, Node, Token

Scope = Literal["namespace", "class", "function"]

QUALIFIERS = ("__global__", "__device__", "__shared__", "__constant__")
CONTROL = ("if", "else", "for", "while", "do", "switch", "case", "default")
NOT_A_VARIABLE = {*CONTROL, "return", "goto", "delete", "typedef", "using", "constexpr", "operator"}
CLASS_KEYS = {"struct", "class", "union", "enum"}
# g++ does not show its sanitizer a structure that is passed by value, unless the call is inlined.
INLINE = " __attribute__((always_inline)) "
CAST_ADDRESS = re.compile(r"\* (?:\)|> \() & (\w+) [^[.]")  # (float*)&v
INTRINSIC = re.compile(r"atomic[A-Z]|__(sync|shfl|ballot|a[ln][ly]_|match|reduce|ld|st|trap)")


class Rewritten(NamedTuple):
    text: str
    names: list[str]  # of the arrays that were moved, by their numbers


def rewrite(text: str, watched: bool, thorough: bool) -> Rewritten:
    """`thorough` also moves local arrays and inlines every function, which not all code allows."""
    all_tokens = tokens.tokenise(text)
    support.refuse_constructs(all_tokens)
    spaced = " ".join(token.text for token in all_tokens)
    rewriter = _Rewriter(watched, thorough, set(CAST_ADDRESS.findall(spaced)))
    rewriter.scope(tokens.nest(all_tokens), "namespace")
    for token in all_tokens:
        if token.text in QUALIFIERS and token not in rewriter.replaced:
            if token.text == "__shared__":
                raise support.NeedsGpuError("a __shared__ declaration of this form", token.line)
            rewriter.replaced[token] = " " * len(token.text)
    edits = [(token.start, token.end, new) for token, new in rewriter.replaced.items()]
    edits += [(at, at, new) for at, new in rewriter.inserted]
    edits += [  # `#pragma unroll TILE` would now name a macro that is gone
        (start, start + len(line), "")
        for start, _, line in tokens.own_lines(text)
        if re.match(r"\s*#\s*pragma\s+(unroll|nounroll|nv_)", line)
    ]
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done:start], new]
        done = end
    return Rewritten("".join(pieces) + text[done:], rewriter.names)


@dataclass
class _Rewriter:
    watched: bool
    thorough: bool
    reinterpreted: set[str]
    array_holders: set[str] = field(default_factory=set)  # names of classes
    names: list[str] = field(default_factory=list)
    replaced: dict[Token, str] = field(default_factory=dict)
    inserted: list[tuple[int, str]] = field(default_factory=list)

    def scope(self, nodes: Sequence[Node], scope: Scope) -> None:
        statement: list[Node] = []
        for node in nodes:
            if node.text == ";":
                self._variables(statement, node.end, scope)
                statement = []
            elif node.text == ":" and scope == "class" and len(statement) == 1:  # public:
                statement = []
            elif isinstance(node, Group) and (inner := _opens(statement, node, scope)):
                if inner == "function" and scope != "function":
                    self._inline(statement)
                    self._mark_calls(node.inside)
                if inner == "class":
                    self._note_class(statement, node)
                self.scope(node.inside, inner)
                statement = [*statement, node] if inner == "class" else []
            else:
                self._lambdas([*statement[-3:], node])
                statement.append(node)

    def _inline(self, head: Sequence[Node]) -> None:
        head = tokens.after_template_header(head)
        head = head[2:] if head[0].text == "extern" and head[1].text.startswith('"') else head
        if self.thorough and all(node.text != "__global__" for node in head):
            self.inserted.append((head[0].start, INLINE))

    def _mark_calls(self, nodes: Sequence[Node]) -> None:
        """g++ gives an inlined intrinsic its header's line, so a call of ours leads the way."""
        for position, node in enumerate(nodes if self.watched else ()):
            if not isinstance(node, Group):
                continue
            self._mark_calls(node.inside)
            if node.text != "(" or not position or not INTRINSIC.match(nodes[position - 1].text):
                continue
            before = nodes[position - 2].text if position > 1 else ";"
            if before in ("return", "else", "do") or not re.fullmatch(r"\w+|\.|->|::", before):
                start = nodes[position - 1].start
                self.inserted += [(start, "(gpulab_here(), "), (node.end, ")")]

    def _lambdas(self, latest: Sequence[Node]) -> None:
        """Treats the last of these nodes, which is part of an expression."""
        *before, node = latest
        if not isinstance(node, Group):
            return
        shape = [n.text for n in before if n.text != "__device__"]
        if node.text == "{" and shape[-2:] == ["[", "("]:
            self.inserted += [(node.start, INLINE)] * self.thorough
            self.scope(node.inside, "function")
            return
        for end in range(1, len(node.inside) + 1):
            self._lambdas(node.inside[max(0, end - 4) : end])

    def _variables(self, statement: Sequence[Node], end: int, scope: Scope) -> None:
        words = {node.text for node in statement}
        if scope == "class" or words & NOT_A_VARIABLE or "template" in words:
            return
        declared = list(_declarators(tokens.without_specifiers(statement)))
        if "__shared__" in words:
            space = "dynamic" if "extern" in words else "shared"
        elif words & {"__constant__", "__device__"}:
            space = "constant" if "__constant__" in words else "global"
            # A const scalar may be needed as a compile-time constant.
            declared = [d for d in declared if d.is_array or "const" not in words]
        elif scope == "function" and self.thorough and "static" not in words:
            space = "local"
            declared = [d for d in declared if d.is_array or self._is_indexed(d, words)]
        else:
            return
        if declared and space in ("shared", "dynamic"):
            self._restyle(statement, "typedef" if space == "dynamic" else "static")
        for name, *_ in declared:
            storage = _storage(name.text, space, len(self.names), scope)
            uses = [token for token in _flat(statement) if token.text == name.text]
            comma = next((n for n in statement if n.text == "," and n.start > name.start), None)
            if space != "local" or len(uses) == 1:
                self.inserted.append((end, storage))
            elif isinstance(comma, Token) and uses[1].start > comma.start:
                self.replaced[comma] = f"; {storage} {_type_of(statement)}"  # float a[4], *p = a;
            else:
                continue
            self.replaced[name] = f"gpulab_was_{name.text}"
            self.names.append(name.text)

    def _is_indexed(self, variable: "_Declarator", words: set[str]) -> bool:
        """Whether a local that is no array holds one, or has its address cast to walk it."""
        holds = words & self.array_holders or variable.name.text in self.reinterpreted
        return bool(holds) and not variable.is_pointer

    def _note_class(self, head: Sequence[Node], body: Group) -> None:
        words = [n.text for n in tokens.without_specifiers(tokens.after_template_header(head))]
        members = [node.text for node in body.inside]
        # One with a constructor may point into itself, and so cannot be moved.
        if "[" in members and words[-1] not in members and words[-1] not in CLASS_KEYS:
            self.array_holders.add(words[-1])

    def _restyle(self, statement: Sequence[Node], keyword: str) -> None:
        for before, node in zip([None, *statement], statement, strict=False):
            if before and before.text in ("alignas", "__attribute__"):  # our storage is aligned
                self.replaced |= dict.fromkeys(_flat([before, node]), "")
            elif isinstance(node, Token) and node.text in ("extern", "static", "__shared__"):
                self.replaced[node] = keyword if node.text == "__shared__" else ""


def _opens(head: Sequence[Node], group: Group, scope: Scope) -> Scope | None:
    """The scope that this group opens after `head`; None for an initialiser or an expression."""
    if group.text != "{":
        return None
    words = [node.text for node in tokens.without_specifiers(tokens.after_template_header(head))]
    if "namespace" in words or words == ["extern", '"C"']:
        return "namespace"
    if scope == "function" and (not words or words[0] in CONTROL or words[-1] == ":"):
        return "function"
    if "=" in words and "operator" not in words:
        return None
    if "(" in words:
        return None if scope == "function" else "function"
    return "class" if CLASS_KEYS & set(words) and "{" not in words and "[" not in words else None


class _Declarator(NamedTuple):
    name: Token
    is_array: bool
    is_pointer: bool


def _declarators(statement: Sequence[Node]) -> Iterator[_Declarator]:
    """The variables of `type a[4] = ..., *b, c;`. Any other statement has none."""
    parts: list[list[Node]] = [[]]
    angles, initialising = 0, False
    for node in statement:
        initialising |= node.text == "="
        angles += 0 if initialising else (node.text == "<") - (node.text == ">")
        if node.text == "," and not angles:
            parts.append([])
            initialising = False
        elif not (initialising or angles or node.text == ">"):
            parts[-1].append(node)
    for number, part in enumerate(parts):
        shape = "".join("n" if node.is_name else node.text[0] for node in part)
        pattern = r"(?:\*n*)*n(\[*)\{?" if number else r":?n[n:{]*(?:\*n*)*(?<!:)n(\[*)\{?"
        if re.fullmatch(pattern, shape):
            name = part[shape.rindex("n")]
            assert isinstance(name, Token)
            yield _Declarator(name, "[" in shape, "*" in shape)
        elif not number:
            return


def _type_of(statement: Sequence[Node]) -> str:
    """What comes before the first declarator."""
    first = next(_declarators(tokens.without_specifiers(statement))).name
    words = [token.text for token in _flat(statement) if token.start < first.start]
    return " ".join(words).partition("*")[0]


def _flat(nodes: Sequence[Node]) -> Iterator[Token]:
    for node in nodes:
        if isinstance(node, Group):
            yield from (node.opening, *_flat(node.inside), node.closing)
        else:
            yield node


def _storage(name: str, space: str, number: int, scope: Scope) -> str:
    old, store = f"gpulab_was_{name}", f"gpulab_store_{name}"
    if space == "local":
        return (
            f" __attribute__((uninitialized)) gpulab_automatic<decltype({old})>"
            f" {store}({number}, {old});"
            f" auto& {name} = {store}.value();"
        )
    # In a function, every thread announces it: a flag to test would look like a branch.
    statement = f"static const int gpulab_told_{name} =" * (scope != "function")
    if space == "dynamic":
        return (
            f" static auto& {name} = *({old}*)(gpulab_dynamic_shared + gpulab_static_gap);"
            f" {statement} gpulab_announce<{old}>(gpulab_dynamic, {number}, 0, 0, 0);"
        )
    initial = "0" if space == "shared" else f"&{old}"
    return (
        f" static gpulab_static<decltype({old})> {store};"
        f" static auto& {name} = *(decltype({old})*)({store}.bytes + gpulab_static_gap);"
        f" {statement} gpulab_announce<decltype({old})>("
        f"gpulab_{space}, {number}, &{name}, sizeof({old}), {initial});"
    )
