"""The rows of a user's table, however it was saved.

docs/tables.md has the rules. src/core/csv_reader.h follows the same ones, and
tests/system/test_table_dialects.py holds both to them.
"""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from . import numerals
from .errors import InputError

MOST_TITLE_LINES = 10_000
ROWS_SAMPLED = 100
COMMENT_STARTS = ("# ", "#\r", "#\n", "#")  # the first two characters of such a line
# Labels of a row that sums up others. Past the first column, "average" may as well be a particle's size.
TOTALS, MEANS = ("total", "totals", "grand total", "subtotal", "sum"), ("mean", "average")
Row = tuple[int, list[str]]  # its line, from 1, and its cells


class Fit(NamedTuple):
    """How well a line's names suit the caller. The better fit is the greater."""

    is_enough: bool = False  # whether a header needs no other columns
    known: int = 0  # the columns that it names


@dataclass
class _Candidate:
    separator: str = ","
    names: list[str] = field(default_factory=list)
    fit: Fit = Fit()
    line: int = 1
    rows_line: int = 1

    def replaces(self, best: "_Candidate") -> bool:
        """A title may mention the columns too, so a later line that names them takes its place."""
        if not (self.fit.is_enough and best.fit.is_enough):
            return self.fit > best.fit
        return best.separator == " " or self.separator != " " and self.fit >= best.fit


def key(name: str) -> str:
    """A column's name, as it is compared."""
    return "_".join(name.lower().split())


def _width(cells: list[str]) -> int:
    """Up to the last that is not empty."""
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _count_single_spaced(line: str) -> int:
    """The cells that single spaces would mark off."""
    return len(next(csv.reader([line.replace("\t", " ")], delimiter=" ")))


def _is_well_quoted(text: str, separator: str) -> bool:
    cell = rf'(?<![^{separator}]) *"[^"]*(?:""[^"]*)*"[ \t]*(?![^{separator}\r\n])'
    return '"' not in re.sub(cell, "", text)


class Reader:
    """Finds the header, and then gives each row once.

    If no line's `fit` is enough, `names` are those of the line that comes nearest. A column of row names has
    an empty name. Bytes that are not UTF-8 become surrogates.
    """

    def __init__(self, path: Path, stream: IO[bytes], judge: Callable[[list[str]], Fit]) -> None:
        csv.field_size_limit(2**31 - 1)  # a link's shape may be a long cell
        self.path = path
        self._text = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")
        self._top: list[str] = []  # the lines that have been read in search of the header
        header = self._find_header(judge)
        self.separator, self.names, self.fit = header.separator, header.names, header.fit
        self.header_line, self.next_line = header.line, header.rows_line
        self.sample = self._take_sample()  # the first rows, unchecked
        self.is_ended = True  # whether the last line taken had its line end
        if self.fit.is_enough:
            self._find_row_names()
        self._lines = itertools.chain(self._top[self.next_line - 1:], self._text)

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}:{line}: {cause}")

    def _top_from(self, line: int) -> Iterator[str]:
        for index in itertools.count(line - 1):
            if index == len(self._top):
                if not (text := self._text.readline()):
                    return
                self._top.append(text)
            yield self._top[index]

    def _split(self, lines: Iterable[str], more: Iterator[str], line: int, separator: str,
               skips_comments: bool = True) -> Iterator[tuple[int, list[str], int]]:
        """Each row's line, its cells and the next line. A row that `lines` leave open goes on in `more`."""
        taken: list[str] = []  # the lines of the row in hand

        def feed() -> Iterator[str]:
            nonlocal line
            source = iter(lines)
            while text := next(source, "") or (next(more, "") if taken else ""):
                if skips_comments and text[:2] in COMMENT_STARTS and not taken:
                    line += 1
                    continue
                taken.append(text.replace("\t", " ") if separator == " " else text)
                yield taken[-1]
            if taken:
                raise self.error(line, "a quote is not closed")

        for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True):
            # A stray quote within a line is harmless, but one that is left open would hide the rows below it.
            if len(taken) > 1 and not _is_well_quoted("".join(taken), separator):
                raise self.error(line, "a quote is not closed")
            if separator == " " and cells[-1:] == [""]:
                cells.pop()
            first, line = line, line + len(taken)
            taken.clear()
            yield first, [cell.strip(" \t") for cell in cells], line

    def _split_line(self, line: int, separator: str) -> tuple[list[str], int]:
        """Afresh, so that a stray quote in a title cannot swallow the header."""
        with suppress(InputError):
            return next(self._split(self._top_from(line), iter(()), line, separator, False))[1:]
        return [], line + 1

    def _try_separator(self, line: int, separator: str, judge: Callable[[list[str]], Fit]) -> _Candidate:
        cells, rows_line = self._split_line(line, separator)
        # NumPy's savetxt starts its header with "# ".
        cells[:1] = [cell.lstrip("# ") for cell in cells[:1]]
        names = [re.sub(r"[ \t\r\n]+", " ", cell) for cell in cells if cell or separator != " "]
        return _Candidate(separator, names, judge(names), line, rows_line)

    def _is_row_of(self, line: int, header: _Candidate) -> bool:
        cells = self._split_line(line, header.separator)[0]
        return (not self._top[line - 1].startswith("#") and len(cells) >= _width(header.names)
                and any(map(numerals.is_number, cells)))

    def _find_header(self, judge: Callable[[list[str]], Fit]) -> _Candidate:
        best = _Candidate()
        for line, text in enumerate(itertools.islice(self._top_from(1), MOST_TITLE_LINES + 1), 1):
            if "\0" in text:
                raise InputError(f"{self.path}: holds NUL bytes, so it is UTF-16, a workbook or other "
                                 "binary; save it as UTF-8 CSV")
            if best.fit.is_enough and line < best.rows_line:
                continue
            if best.fit.is_enough and self._is_row_of(line, best):
                break
            found = max((self._try_separator(line, separator, judge) for separator in ",;\t "),
                        key=lambda each: (each.fit, each.fit.known or len(each.names)))
            if found.replaces(best) or not best.fit.known and len(found.names) > len(best.names):
                best = found
        return best

    def _take_sample(self) -> list[Row]:
        rows: list[Row] = []
        with suppress(InputError):  # it is met again in its turn
            split = self._split(self._top_from(self.next_line), iter(()), self.next_line, self.separator)
            rows.extend(itertools.islice(((line, cells) for line, cells, _ in split if any(cells)),
                                         ROWS_SAMPLED))
        return rows

    def _find_row_names(self) -> None:
        """R's write.table, and pandas at times, write a header that is one cell shorter than the rows.

        These start with a name in quotes or a count. An empty cell can hide that, and the row then looks like
        a plain one with a spare separator.
        """
        head, count, is_spaced = self._top[self.header_line - 1], len(self.names), self.separator == " "
        is_indented, rows = is_spaced and head[0] in " \t", self.sample
        # pandas's to_string gives the name of the index a line of its own.
        if rows and is_indented and len(rows[0][1]) == 1 < count and not numerals.is_number(rows[0][1][0]):
            self.next_line = rows.pop(0)[0] + 1
        if not rows or not self.names[0]:
            return
        (line, first), starts = rows[0], [cells[0] for _, cells in rows[:2]]
        text = self._top[line - 1]
        is_marked = is_indented or text.startswith('"')
        if len(first) == count + 1 and any(_width(cells) == count + 1 for _, cells in rows):
            # Before a comma, digits may be half of a number.
            if is_marked or (starts in (["0", "1"], ["1", "2"]) if self.separator == "," else
                             first[0] in ("0", "1") or first[0] and not numerals.is_number(first[0])):
                self.names.insert(0, "")
        elif (is_marked or starts == ["0", "1"]) and text[0] not in " \t" and (
                (_count_single_spaced(head), _count_single_spaced(text)) == (count + is_indented, count + 1)
                if is_spaced else len(first) == count + 1):
            raise self.error(line, "the row has a spare separator, or else a row name and an empty cell, and "
                             "there is no telling which; drop the separator, or fill the cell")

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        width, count = _width(cells), len(self.names)
        if width > count:
            advice = "are there decimal commas?" if self.separator == "," else "give every column a name"
            raise self.error(line, f"the row has {width} cells, but the header has {count}; {advice}")
        if len(cells) < _width(self.names):
            cause = ("between spaces there is no telling which is empty" if self.separator == " " else
                     "may be truncated")
            raise self.error(line, f"the row has {len(cells)} of {_width(self.names)} cells, and {cause}")
        return (cells + [""] * count)[:count]

    def rows(self, lines: Iterable[str] | None = None) -> Iterator[Row]:
        """The rows that are not blank, with a cell for each name: all, or those that start in `lines`."""
        source = self._lines if lines is None else lines
        for line, cells, self.next_line in self._split(source, self._lines, self.next_line, self.separator):
            if any(cells):
                yield line, cells if len(cells) == len(self.names) else self._fitted(line, cells)

    def check_is_data(self, line: int, cells: list[str]) -> None:
        for place, cell in enumerate(cells):
            if cell[:1].isalpha() and cell.lower().removesuffix(":") in (TOTALS if place else TOTALS + MEANS):
                raise self.error(line, f"'{cell}' marks a row that sums up the others: delete the row, or if "
                                 "it is data, that word")

    def take_lines(self, most: int) -> list[str]:
        """The next lines as they are. Give them to `rows`, or else add their number to `next_line`."""
        if lines := list(itertools.islice(self._lines, most)):
            self.is_ended = lines[-1].endswith(("\n", "\r"))
        return lines
