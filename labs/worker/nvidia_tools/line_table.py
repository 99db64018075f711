"""Which of the reader's lines each instruction of a cubin belongs to.

The tools look for a source file on disk, and name the innermost line even if it is a header's.
The cubin's own table (DWARF's .debug_line) needs no file, and says where code was inlined.
"""

import io
import struct
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from gpulab.toolchain.diagnostics import FILE

COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, CONST_ADD_PC, FIXED_ADVANCE_PC = 1, 2, 3, 4, 8, 9
END_SEQUENCE, SET_ADDRESS, INLINED_AT = 1, 2, 0x90  # extended opcodes; the last is NVIDIA's


class Section(NamedTuple):
    name: str
    content: bytes
    link: int
    entry_size: int


class LineTable:
    def __init__(self, cubin: bytes) -> None:
        sections = _sections(cubin)
        self._rows: dict[str, list[tuple[int, int | None]]] = {}
        content = next((s.content for s in sections if s.name == ".debug_line"), b"")
        stream, targets = _Stream(content), _relocations(sections)
        while stream.tell() < len(content):
            for symbol, offset, line in _unit(stream, targets):
                self._rows.setdefault(symbol, []).append((offset, line))
        for rows in self._rows.values():
            rows.sort(key=lambda row: row[0])

    def line(self, symbol: str, offset: int) -> int | None:
        """For the instruction `offset` bytes into a kernel. None if it has no such line."""
        rows = self._rows.get(symbol, [])
        position = bisect_right(rows, offset, key=lambda row: row[0])
        return rows[position - 1][1] if position else None


class _Stream(io.BytesIO):
    def fixed(self, size: int, signed: bool = False) -> int:
        return int.from_bytes(self.read(size), "little", signed=signed)

    def variable(self, signed: bool = False) -> int:
        """A LEB128 number."""
        value = shift = 0
        while True:
            byte = self.fixed(1)
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value - (1 << shift) * bool(signed and byte & 0x40)

    def string(self) -> str:
        return bytes(iter(lambda: self.fixed(1), 0)).decode(errors="replace")


def _string_at(table: bytes, start: int) -> str:
    return table[start : table.index(0, start)].decode(errors="replace")


def _sections(elf: bytes) -> list[Section]:
    start, size, count, names_index = struct.unpack_from("<Q10xHHH", elf, 0x28)
    headers = [struct.unpack_from("<I20xQQI12xQ", elf, start + n * size) for n in range(count)]
    names = elf[headers[names_index][1] :]
    return [
        Section(_string_at(names, name), elf[offset : offset + length], link, entry_size)
        for name, offset, length, link, entry_size in headers
    ]


def _relocations(sections: list[Section]) -> dict[int, tuple[str, int]]:
    """By place in .debug_line: the function whose address belongs there, and an offset in it."""
    targets = {}
    for section in sections:
        if section.name in (".rel.debug_line", ".rela.debug_line"):
            symbols = sections[section.link]
            layout = "<Q4xIq" if section.name.startswith(".rela") else "<Q4xI"
            for place, symbol, *addend in struct.iter_unpack(layout, section.content):
                (name,) = struct.unpack_from("<I", symbols.content, symbol * symbols.entry_size)
                targets[place] = (_string_at(sections[symbols.link].content, name), sum(addend))
    return targets


def _own_files(stream: _Stream) -> set[int]:
    while stream.string():  # the folders
        pass
    own, number = set(), 1
    while name := stream.string():
        for _ in ("folder", "date", "size"):
            stream.variable()
        if PurePosixPath(name).name == FILE:
            own.add(number)
        number += 1
    return own


def _unit(
    stream: _Stream, targets: dict[int, tuple[str, int]]
) -> Iterator[tuple[str, int, int | None]]:
    """Runs one line program. Each row is a function, an offset, and the line from there on."""
    end = stream.fixed(4) + stream.tell()
    version = stream.fixed(2)
    program = stream.fixed(4) + stream.tell()
    if version > 3:  # later versions have another header
        stream.seek(end)
        return
    step, _, line_base, line_range, first_special = struct.unpack("BBbBB", stream.read(5))
    operands = stream.read(first_special - 1)
    own_files = _own_files(stream)
    stream.seek(program)

    symbol, offset, file, line, caller = "", 0, 1, 1, 0
    lines: list[int | None] = [None]  # of this sequence's rows, which count from 1
    while stream.tell() < end:
        opcode = stream.fixed(1)
        if opcode >= first_special:
            offset += (opcode - first_special) // line_range * step
            line += line_base + (opcode - first_special) % line_range
        if opcode >= first_special or opcode == COPY:
            inherited = lines[caller] if caller < len(lines) else None
            lines.append(line if file in own_files and line else inherited)
            yield symbol, offset, lines[-1]
        elif opcode == 0:
            after = stream.variable() + stream.tell()
            extended = stream.fixed(1)
            if extended == END_SEQUENCE:
                yield symbol, offset, None
                offset, file, line, caller, lines = 0, 1, 1, 0, [None]
            elif extended == SET_ADDRESS:
                symbol, addend = targets.get(stream.tell(), ("", 0))
                offset = addend + stream.fixed(8)
            elif extended == INLINED_AT:
                caller = stream.variable()
            stream.seek(after)
        elif opcode == ADVANCE_PC:
            offset += stream.variable() * step
        elif opcode == ADVANCE_LINE:
            line += stream.variable(signed=True)
        elif opcode == SET_FILE:
            file = stream.variable()
        elif opcode == CONST_ADD_PC:
            offset += (255 - first_special) // line_range * step
        elif opcode == FIXED_ADVANCE_PC:
            offset += stream.fixed(2)
        else:
            for _ in range(operands[opcode - 1]):
                stream.variable()
