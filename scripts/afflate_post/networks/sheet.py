"""A node or link table, whose columns have roles or become metadata."""

import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from .. import numerals
from ..csv_reader import Fit, Reader, key
from ..errors import InputError

LINK_ID, ZONE_ID = "link_id", "zone_id"
LARGEST_NUMBER = 1e15  # that a model may hold
_BLANKS = ("nan", "NaN")  # but not NA or None, which may be ids
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")


class Sheet:
    """Iterating gives each row's cells by role, and the other cells that are not blank by their column."""

    def __init__(self, path: Path, required: Mapping[str, str], optional: Mapping[str, str]) -> None:
        """Both map roles to the names of their columns."""
        self.path = path
        self._names = {role: key(name) for role, name in {**optional, **required}.items()}
        needed, known = {self._names[role] for role in required}, {*self._names.values(), LINK_ID, ZONE_ID}

        def judge(names: list[str]) -> Fit:
            keys = set(map(key, names))
            return Fit(needed <= keys and bool(known & keys), len(known & keys))

        self._reader = Reader(path, io.BytesIO(path.read_bytes()), judge)
        self._marks = numerals.Marks(path, self._reader.separator)
        self._header = [key(name) if key(name) in known else name.lower() for name in self._reader.names]
        self.line = self._reader.header_line
        self._check_header(required)

    def error(self, cause: str) -> InputError:
        return self._reader.error(self.line, cause)

    def has(self, role: str) -> bool:
        return self._names[role] in self._header

    def _check_text(self, cells: list[str]) -> None:
        if _NOT_UTF_8.search("".join(cells)):
            raise self.error("this is not UTF-8 text: save the table as CSV UTF-8")

    def _check_header(self, required: Mapping[str, str]) -> None:
        names = list(filter(None, self._header))
        self._check_text(names)
        for role, name in required.items():
            if not self.has(role):
                raise self.error(f"there is no column '{name}', but {', '.join(names) or 'none'}: name the "
                                 f"right one with --column {role}=NAME")
        for i, name in enumerate(names):
            if name in names[:i]:
                raise self.error(f"there are two columns '{name}'")
            if name.startswith("afflate."):
                raise self.error(f"the column '{name}' would replace the model's own metadata: rename it")

    def __iter__(self) -> Iterator[tuple[dict[str, str], dict[str, str]]]:
        others = sorted(name for name in self._header if name and name not in self._names.values())
        for self.line, cells in self._reader.rows():
            self._check_text(cells)
            named = {name: cell.strip() for name, cell in zip(self._header, cells) if cell not in _BLANKS}
            yield ({role: named.get(name, "") for role, name in self._names.items()},
                   {name: self._other(name, named[name]) for name in others if named.get(name)})
        self._marks.check()

    def _other(self, name: str, cell: str) -> str:
        """A formula may read it as a number, unless it is an id. Among commas, "1,2" may be a list."""
        is_id = name == "id" or name.endswith(("_id", " id"))
        if is_id or self._reader.separator == "," or not numerals.is_number(cell):
            return cell
        self._marks.note(name, self.line, cell)
        return cell.replace(",", ".")

    def number(self, cells: Mapping[str, str], role: str) -> float:
        cell, name = cells[role], self._names[role]
        if not cell:
            raise self.error(f"{name} is missing")
        if not numerals.is_number(cell) or not abs(value := float(numerals.plain(cell))) <= LARGEST_NUMBER:
            raise self.error(f"{name} is {cell!r}, but must be a number such as 1234.5, within 1e15 of 0"
                             f"{numerals.lookalike(cell)}")
        self._marks.note(name, self.line, cell)
        return value
