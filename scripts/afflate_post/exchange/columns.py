"""A text table's columns as arrays, a block of rows at a time."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from .. import numerals
from ..csv_reader import MEANS, TOTALS, Reader, Row
from ..errors import InputError, note
from ..space import Array
from .text import is_mostly_text, quoted

ROWS_AT_ONCE = 2**14
ROWS_AT_FIRST = 2**8
WHOLE, LABEL, ID = "frame", "type", "particle"
UNREAD = "U1"


def _number_or_gap(cell: str) -> float:
    return np.nan if cell in numerals.GAPS else numerals.parse(cell.strip(" \t"))


class Columns:
    """Iterating gives blocks of arrays by name, with NaN for a gap. The column LABEL indexes `words`."""

    def __init__(self, reader: Reader, places: Mapping[str, int], full: Collection[str],
                 numeric: Collection[str]) -> None:
        """Those in `full` need a finite number in each row, and those in `numeric` a number or a gap."""
        self._reader, self._places, self._full, self._numeric = reader, places, full, {*full, *numeric}
        self._marks = numerals.Marks(reader.path, reader.separator)
        self.words: dict[str, int] = defaultdict(count().__next__)
        self._numbers, self._texts = Counter[str](), Counter[str]()  # how many cells, by column
        self._first_text: dict[str, tuple[int, str]] = {}
        self._first_gap: dict[str, tuple[int, str]] = {}
        self._has_whole_ids = False

    def _refusal(self, name: str, line: int, cell: str, advice: str = "") -> InputError:
        if not cell:
            return self._reader.error(line, f"column {name} has no value{advice}")
        kind = "whole " if name == WHOLE else "finite " * numerals.is_number(cell)
        return self._reader.error(line, f"column {name}: {quoted(cell)} is not a {kind}number"
                                  f"{numerals.lookalike(cell) or advice}")

    def _value(self, name: str, line: int, cell: str) -> float:
        if cell in numerals.GAPS:
            self._first_gap.setdefault(name, (line, cell))
        elif numerals.is_number(cell):
            self._marks.note(name, line, cell)
            return float(numerals.plain(cell))
        elif name in self._numeric or not cell.isascii() and numerals.looks_like_number(cell):
            raise self._refusal(name, line, cell)
        else:
            self._texts[name] += 1
            self._first_text.setdefault(name, (line, cell))
        return np.nan

    def _faults(self, name: str, values: Array) -> Array:
        if name not in self._full:
            return np.zeros(0, bool)
        return np.asarray(values % 1 != 0 if name == WHOLE else ~np.isfinite(values))

    def _convert(self, name: str, lines: Sequence[int], cells: Sequence[str]) -> Array:
        if name == LABEL:
            return np.array([self.words[cell] for cell in cells], np.int32)
        values = np.array([self._value(name, line, cell) for line, cell in zip(lines, cells)])
        for row in np.flatnonzero(self._faults(name, values)):
            raise self._refusal(name, lines[row], cells[row])
        if name == ID:
            # Long ids would run together in floating point.
            self._has_whole_ids = all(cell.isdecimal() and len(cell) < 19 for cell in cells)
            return np.array(cells, np.int64) if self._has_whole_ids and not self._texts[ID] else values
        return values

    def _convert_rows(self, rows: list[Row]) -> dict[str, Array]:
        if not rows:
            return {}
        for row in rows:
            self._reader.check_is_data(*row)
        lines, cells = [line for line, _ in rows], list(zip(*(cells for _, cells in rows)))
        return {name: self._convert(name, lines, cells[place]) for name, place in self._places.items()}

    def _kind(self, name: str) -> str:
        """Its type for NumPy, by what it has held so far."""
        if name == LABEL:
            return "O"
        if self._texts[name] and not self._numbers[name]:
            return UNREAD
        return "i8" if name == ID and self._has_whole_ids else "f8"

    def _load(self, lines: list[str]) -> dict[str, Array]:
        kinds = dict.fromkeys(range(len(self._reader.names)), UNREAD)
        kinds.update((place, self._kind(name)) for name, place in self._places.items())
        converters: Any = {place: _number_or_gap for name, place in self._places.items()
                           if name in self._first_gap and kinds[place] == "f8"}
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # NumPy only warns when it rounds a fraction to an integer
            table = np.loadtxt(lines, [(f"f{place}", kind) for place, kind in kinds.items()], comments=None,
                               delimiter=self._reader.separator.strip(" ") or None, quotechar='"',
                               converters=converters, encoding="utf-8", ndmin=1)
        return {name: np.full(len(table), np.nan) if kinds[place] == UNREAD else table[f"f{place}"]
                for name, place in self._places.items()}

    def _convert_plain(self, lines: list[str]) -> dict[str, Array]:
        """Ten times as fast, by NumPy. It gives nothing for lines that hold anything out of the way."""
        text, separator = "".join(lines).lower(), self._reader.separator
        marks = [mark for mark in ".," if mark != separator and mark in text]
        if (not all(map(self._marks.need_only, marks)) or "#" in text and "#" in {each[0] for each in lines}
                or separator != " " and ' "' in text or lines[-1].count('"') % 2
                or any(label in text for label in TOTALS + MEANS)):
            return {}
        try:
            block = self._load([line.replace(",", ".") for line in lines] if "," in marks else lines)
        except (ValueError, Warning):
            return {}
        labels = [cell.strip(" \t") for cell in block.pop(LABEL, ())]
        has_new_gaps = any(np.isnan(block[name]).any() for name in block.keys() & self._numeric
                           if name not in self._first_gap)
        if (has_new_gaps or any(self._faults(name, values).any() for name, values in block.items())
                or '"' in text and len(block["x"]) < len(lines) or "," in marks and "." in "".join(labels)):
            return {}
        self._reader.next_line += len(lines)
        return {**block, LABEL: self._convert(LABEL, (), labels)} if labels else block

    def __iter__(self) -> Iterator[dict[str, Array]]:
        # The first rows are read with care, and show the kind of each column and the decimal mark.
        while lines := self._reader.take_lines(ROWS_AT_ONCE if self._numbers else ROWS_AT_FIRST):
            block = self._numbers and self._convert_plain(lines)
            if block := block or self._convert_rows(list(self._reader.rows(lines))):
                for name, values in block.items():
                    self._numbers[name] += np.count_nonzero(~np.isnan(values))
                yield block

    def judge(self, gapless: Collection[str]) -> list[str]:
        """After the last block, refuses an odd cell among numbers, and returns the columns that are text."""
        texts = [name for name in self._first_text if is_mostly_text(self._texts[name], self._numbers[name])]
        odd = {name: gap for name, gap in self._first_gap.items() if name in gapless and self._numbers[name]}
        odd.update((name, first) for name, first in self._first_text.items() if name not in texts)
        for name, (line, cell) in odd.items():
            raise self._refusal(name, line, cell, "; mend it, or leave the column out with --column "
                                f"unused={self._reader.names[self._places[name]]}")
        self._marks.check([name for name in self._places if name not in texts])
        if texts:
            note(f"columns of text are left out: {', '.join(texts)}")
        return texts
