"""Tables from tracking, as trackpy, TrackMate and PedPy write them: a row for each particle and frame."""

import itertools
import math
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from .. import numerals
from ..csv_reader import Fit, Reader, key
from ..errors import InputError, missing, warn
from ..space import AXES, Array
from . import text
from .columns import ID, LABEL, WHOLE, Columns
from .frame import QUATERNION, Chosen, Frame, forward, no_such_frame, take_vectors
from .roles import Roles

TIME = "position_t"
VELOCITY, HEADING = ([start + axis for axis in AXES] for start in "vh")
FULL = {*AXES, *HEADING, *QUATERNION, WHOLE, TIME}
GAPLESS = ("weight", "pta")  # the simulator reads them
# The names that a column with a meaning may have, the first for choice.
SPELLINGS = {**{name: [name] for name in (*FULL, *VELOCITY, *GAPLESS, LABEL)},
             **{axis: [axis, f"position_{axis}"] for axis in AXES},
             **{f"h{axis}": [f"h{axis}", f"heading_{axis}"] for axis in AXES},
             ID: [ID, "track_id", "persid", "id"], WHOLE: [WHOLE, "fr"]}
KNOWN = {spelling for spellings in SPELLINGS.values() for spelling in spellings}
UNIT = re.compile(r"(.+?) ?(?:/ ?(\S+)|\((.+)\)|\[(.+)\])")


def _split_unit(name: str) -> tuple[str, str]:
    """As in x/m, x (m) or x [m]."""
    found = UNIT.fullmatch(name)
    return (key(found[1]), "".join(found.groups("")[1:])) if found else (key(name), "")


def _meanings(names: list[str], roles: Roles) -> list[str]:
    """The columns that have a meaning here get trackpy's names."""
    keys, usual = [_split_unit(name)[0] for name in names], list(names)
    for meaning, spellings in SPELLINGS.items() if KNOWN.intersection(keys) else ():
        best = next((spelling for spelling in spellings if spelling in keys), None)
        usual = [meaning if word == best else name for word, name in zip(keys, usual)]
    return roles.rename(names, {"id": ID, "time": TIME}, usual)


def _judge(roles: Roles, names: list[str]) -> Fit:
    meanings = {*_meanings(names, roles)}
    return Fit({"x", "y"} <= meanings, len(meanings & SPELLINGS.keys()))


def _find_places(reader: Reader, roles: Roles) -> dict[str, int]:
    """pandas's own index, and a column's repeats, are left out."""
    path, names = reader.path, reader.names
    if not reader.fit.known and not roles.pairs:
        raise InputError(f"{path} is not a LAMMPS text dump, XYZ, GSD, or a table with the columns x and y; "
                         f"--column x=NAME takes another name{numerals.lookalike(''.join(names))}")
    roles.check(path, names)
    places: dict[str, int] = {}
    for place, name in enumerate(_meanings(names, roles)):
        # pandas writes an index named `frame` beside the column.
        if name and places.setdefault(name, place) != place and name in SPELLINGS and name not in (WHOLE, ID):
            raise reader.error(reader.header_line, f"the header has the column {name} twice")
    for axis in "xy":
        if axis not in places:
            cause = missing(path, "column", f"{axis}' or 'POSITION_{axis.upper()}", filter(None, names))
            raise InputError(f"{cause}{numerals.lookalike(''.join(names))}; use --column {axis}=NAME")
    if len(units := {_split_unit(names[places[axis]])[1] for axis in AXES if axis in places} - {""}) > 1:
        raise reader.error(reader.header_line, f"the axes have different units: {', '.join(sorted(units))}")
    return places


def _skip_subheaders(reader: Reader, x: int) -> None:
    """TrackMate repeats its header as names, short names and units."""
    is_heading = re.compile(r"X|\(.*\)|\[.*\]|POSITION.X", re.IGNORECASE).fullmatch
    for line, _ in itertools.takewhile(lambda row: is_heading("".join(row[1][x:x + 1])), reader.sample):
        reader.next_line += len(reader.take_lines(line + 1 - reader.next_line))


def _frame(path: Path, number: int, pieces: list[dict[str, Array]], words: list[str]) -> Frame:
    columns = {name: np.concatenate([piece.pop(name) for piece in pieces]) for name in list(pieces[0])}
    place = str(path)
    position = take_vectors(place, columns, AXES)
    assert position
    frame = Frame(position, time=float(number), velocity=take_vectors(place, columns, VELOCITY),
                  heading=take_vectors(place, columns, HEADING), ids=columns.pop(ID, None))
    if frame.heading is None and all(name in columns for name in QUATERNION):
        frame.heading = forward(*map(columns.pop, QUATERNION))
    if TIME in columns:
        frame.time, frame.time_unit = float(columns.pop(TIME)[0]), "the file's units"
    if LABEL in columns:
        used, first_rows, codes = np.unique(columns.pop(LABEL), return_index=True, return_inverse=True)
        order = np.argsort(first_rows)
        text.set_types(frame, np.argsort(order)[codes], [words[code] for code in used[order]])
    frame.attributes = {name: values for name, values in columns.items()
                        if name != WHOLE and not np.isnan(values).all()}
    return frame


def _check_is_one_frame(path: Path, ids: Array, name: str) -> None:
    """For a table with no column of frames, which may have one by another name."""
    found, counts = np.unique(ids[~np.isnan(ids)], return_counts=True)
    for repeated in found[counts > 1]:
        raise InputError(f"{path} has no column 'frame', but {name} {repeated:.16g} is in several rows: name "
                         f"the frames with --column frame=NAME, or if all is one frame give --column "
                         f"unused={name}")


def read(path: Path, wanted: int, roles: Roles) -> Chosen:
    """Rows come in any order, so those of the latest frames so far are kept until later ones turn up."""
    kept: dict[int, list[dict[str, Array]]] = defaultdict(list)
    depth, first, last = max(2, 1 - wanted), math.inf, -math.inf
    with text.opened(path) as stream:
        reader = Reader(path, stream, partial(_judge, roles))
        places = _find_places(reader, roles)
        _skip_subheaders(reader, places["x"])
        columns = Columns(reader, places, FULL, [*VELOCITY, *GAPLESS])
        for block in columns:
            frames = block[WHOLE] if WHOLE in block else np.zeros(len(block["x"]))
            present = np.unique(frames)
            first, last = min(first, present[0]), max(last, present[-1])
            for number in (present[present <= wanted] if wanted >= 0 else present)[-depth:]:
                rows = frames == number
                kept[int(number)].append({name: values[rows] for name, values in block.items()})
            for number in sorted(kept)[:-depth]:
                del kept[number]
    if first > last:
        raise InputError(f"{path} has a header, but no rows")
    texts = columns.judge(GAPLESS)
    for piece, name in itertools.product(itertools.chain(*kept.values()), texts):
        del piece[name]
    if ID in texts:
        warn(f"{path}: the tracks' ids are not numbers, so they are not used")
    if not reader.is_ended:
        text.warn_of_no_line_end(path)
    numbers = sorted(kept)
    if wanted >= 0 and first < wanted < last and wanted not in kept:
        raise InputError(f"{path} has no rows in frame {wanted}; the nearest before it is {numbers[-1]}")
    if wanted not in kept if wanted >= 0 else len(numbers) < -wanted:
        raise no_such_frame(path, wanted, int(first), int(last))
    *earlier, number = numbers[:len(numbers) + min(wanted, -1) + 1]
    words = [word.encode(errors="surrogateescape").decode(errors="replace") for word in columns.words]
    frame = _frame(path, number, kept[number], words)
    if WHOLE not in places and frame.ids is not None:
        _check_is_one_frame(path, frame.ids, reader.names[places[ID]])
    return Chosen(number, frame,
                  partial(_frame, path, earlier[-1], kept[earlier[-1]], words) if earlier else None)
