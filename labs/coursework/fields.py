"""Taking typed values out of a TOML table, with errors that name the place and the fix."""

import difflib
import math
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from typing import Any

from gpulab.errors import BadFileError


class Fields:
    def __init__(self, table: object, where: str, known: Collection[str] | None = None) -> None:
        self.where = where
        if not isinstance(table, dict):
            raise self.error(f"this must be a table of `name = value` pairs, not {table!r}.")
        self.table: dict[str, Any] = table
        for name in table if known else ():
            self.require_among(name, known or (), "setting")

    def error(self, complaint: str) -> BadFileError:
        return BadFileError(f"{self.where}: {complaint}")

    def require_among(self, value: object, choices: Collection[str], noun: str) -> None:
        if not isinstance(value, str) or value not in choices:
            close = difflib.get_close_matches(str(value).lower(), choices, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"Give one of: {', '.join(choices)}."
            raise self.error(f"there is no {noun} {value!r}. {advice}")

    def _get(self, name: str, default: object) -> Any:
        if name not in self.table and default is None:
            raise self.error(f"`{name} = ...` is missing.")
        return self.table.get(name, default)

    def text(self, name: str, default: str | None = None) -> str:
        value = self._get(name, default)
        if type(value) not in (str, int):
            raise self.error(f"{name} is {value!r}; it must be text, in quotes.")
        return str(value).strip()

    def choice(self, name: str, choices: Collection[str], default: str) -> Any:
        value = self.text(name, default).lower()
        self.require_among(value, choices, name)
        return value

    def number(self, name: str, default: float | None = None, most: float = math.inf) -> float:
        value = self._get(name, default)
        if type(value) not in (int, float) or not (0 <= value <= most and math.isfinite(value)):
            bounds = f"from 0 to {most:g}" if most < math.inf else "of 0 or more"
            raise self.error(f"{name} is {value!r}; it must be a number {bounds}, with no quotes.")
        return float(value)

    def count(self, name: str) -> int:
        value = self.number(name)
        if value < 1 or not value.is_integer():
            raise self.error(f"{name} is {value:g}; it must be a whole number, at least 1.")
        return int(value)

    def items(self, name: str) -> list[Any]:
        value = self._get(name, [])
        return value if isinstance(value, list) else [value]

    def moment(self, name: str) -> datetime | None:
        """A day means its end, and a time with no zone is in UTC."""
        value = self.table.get(name)
        if isinstance(value, str):
            text = value.strip()
            try:
                value = (date if len(text) <= 10 else datetime).fromisoformat(text)
            except ValueError:
                value = text
        if isinstance(value, datetime):
            return value if value.tzinfo else value.replace(tzinfo=UTC)
        if isinstance(value, date):
            return datetime.combine(value, time(23, 59, 59), UTC)
        if value is not None:
            raise self.error(
                f"{name} is {value!r}. Write the year first: 2027-02-05, or with a time and a "
                "zone, 2027-02-05 17:00:00-06:00."
            )
        return None
