"""What node and link tables say."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, note
from .sheet import LINK_ID, ZONE_ID, Sheet
from .units import METRES_A_SECOND, Units

NODE_COLUMNS = {"id": "node_id", "x": "x_coord", "y": "y_coord", "name": "name", "zone": ZONE_ID,
                "type": "node_type"}
LINK_COLUMNS = {"from": "from_node_id", "to": "to_node_id", "length": "length", "directed": "directed",
                "speed": "free_speed", "uses": "allowed_uses"}
KEPT = {"zone", "type", "uses"}  # as metadata, under their default names
OPTIONAL = {"name", "length", "directed", "speed", *KEPT}
EARTH_RADIUS = 6_371_008.8  # the mean, in metres
IS_ONE_WAY = {**dict.fromkeys(("", "1", "1.0", "true", "t", "yes", "y"), True),
              **dict.fromkeys(("0", "0.0", "false", "f", "no", "n"), False)}
MOST_NAMED = 5
_WHOLE = re.compile(r"(-?[0-9]+)\.0+")
_WITH_UNIT = re.compile(rf"(.*[0-9.]) *({'|'.join(METRES_A_SECOND)})", re.IGNORECASE)


@dataclass(slots=True)
class Place:
    """A row of the node table."""

    id: str
    name: str
    x: float
    y: float
    zone: str
    kind: str
    metadata: dict[str, str]
    line: int
    is_centroid: bool = False
    serves_zone: bool = False  # its zone's trips may start and end here


@dataclass(slots=True)
class Link:
    start: str
    end: str
    length: float  # NaN if it is blank, as is the speed; measures.py puts both into the model's units
    is_one_way: bool
    uses: str
    metadata: dict[str, str]
    line: int
    speed: float = math.nan
    speed_unit: str = ""

    def __str__(self) -> str:
        return f"{self.start!r} to {self.end!r} (line {self.line})"


def some(things: Sequence[object]) -> str:
    more = f" and {len(things) - MOST_NAMED} more" if len(things) > MOST_NAMED else ""
    return ", ".join(map(str, things[:MOST_NAMED])) + more


def _open(path: Path, defaults: Mapping[str, str], chosen: Mapping[str, str]) -> Sheet:
    required = {role: chosen.get(role, name) for role, name in defaults.items()
                if role in chosen or role not in OPTIONAL}
    return Sheet(path, required, defaults)


def whole_number(key: str) -> str:
    """'7' for '7.0', as pandas writes the ids of a column that has blanks."""
    return found[1] if (found := _WHOLE.fullmatch(key)) else key


def _metadata(cells: Mapping[str, str], others: Mapping[str, str],
              columns: Mapping[str, str]) -> dict[str, str]:
    """Rules may read the columns that steer the import too."""
    return {**others, **{name: cells[role] for role, name in columns.items()
                         if role in KEPT and cells.get(role)}}


def read_places(path: Path, columns: Mapping[str, str], units: Units) -> dict[str, Place]:
    sheet = _open(path, NODE_COLUMNS, columns)
    places: dict[str, Place] = {}
    for cells, others in sheet:
        key = cells["id"]
        if not key:
            raise sheet.error("the node's id is missing")
        if key in places:
            raise sheet.error(f"duplicate id {key!r}: line {places[key].line} has it too")
        x, y = sheet.number(cells, "x"), sheet.number(cells, "y")
        if units.are_degrees and (abs(x) > 360 or abs(y) > 90):
            source = f"--degrees or the crs in {units.path}" if units.path else "--degrees"
            raise sheet.error(f"x = {x:g} and y = {y:g} are no longitude and latitude, as {source} needs")
        places[key] = Place(key, cells["name"], x, y, whole_number(cells["zone"]), cells["type"],
                            _metadata(cells, others, NODE_COLUMNS), sheet.line)
    if all(map(_WHOLE.fullmatch, places)) and len(set(map(whole_number, places))) == len(places):
        for place in places.values():
            place.id = whole_number(place.id)
    return {place.id: place for place in places.values()}


def _bare(key: str) -> str:
    """Less what a spreadsheet may add or drop."""
    return whole_number(key.lower()).lstrip("0")


def _end(sheet: Sheet, key: str, places: Mapping[str, Place]) -> str:
    if place := places.get(key) or places.get(whole_number(key)):
        return place.id
    if not key:
        raise sheet.error("the link lacks a node at one end")
    alike = [other for other in places if _bare(other) == _bare(key)]
    hint = f"; ids are text, so {alike[0]!r} is another" if alike else ""
    raise sheet.error(f"unknown node {key!r}: the node table has no such id{hint}")


def _amount(sheet: Sheet, cell: str, role: str) -> float:
    number = sheet.number({role: cell}, role) if cell else math.nan
    if number < 0:
        raise sheet.error(f"the {role} {cell} is negative")
    return abs(number)


def _read_speed(sheet: Sheet, cell: str, link: Link) -> None:
    if found := _WITH_UNIT.fullmatch(cell):
        cell, link.speed_unit = found[1], found[2].lower()
    link.speed = _amount(sheet, cell, "speed")
    if cell:
        link.metadata[LINK_COLUMNS["speed"]] = repr(link.speed).removesuffix(".0")


def read_links(path: Path, columns: Mapping[str, str], places: Mapping[str, Place], two_way: bool,
               reads_speeds: bool) -> list[Link]:
    sheet = _open(path, {role: name for role, name in LINK_COLUMNS.items()
                         if reads_speeds or role != "speed"}, columns)
    links: list[Link] = []
    loops: list[Link] = []
    lines: dict[str, int] = {}  # by id
    for cells, others in sheet:
        if (key := others.get(LINK_ID)) and lines.setdefault(key, sheet.line) != sheet.line:
            raise sheet.error(f"duplicate {LINK_ID} {key!r}: line {lines[key]} has it too")
        start, end = _end(sheet, cells["from"], places), _end(sheet, cells["to"], places)
        is_one_way = False if two_way else IS_ONE_WAY.get(cells["directed"].lower())
        if is_one_way is None:
            raise sheet.error(f"directed is {cells['directed']!r}, but must be true, false, 1, 0 or blank")
        link = Link(start, end, _amount(sheet, cells["length"], "length"), is_one_way, cells["uses"],
                    _metadata(cells, others, LINK_COLUMNS), sheet.line)
        _read_speed(sheet, cells.get("speed", ""), link)
        (loops if start == end else links).append(link)
    if not links:
        raise InputError(f"{path} has no link between two different nodes")
    if loops:
        note(f"{path}: links from a node to itself are left out: {some(loops)}")
    return links
