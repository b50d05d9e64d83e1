"""A run's afflates as a trajectory for other programs.

The suffix picks the format: .gsd, .lammpstrj or .xyz (extended). Each snapshot is a frame, with
the box, ids, populations as types, positions, headings, velocities and attributes, in order of id.
GSD has the bonds too.

A leapfrog's stored velocity is half a step old. The engine therefore takes one tick from each snapshot, and
the mean of the two velocities is written. That needs the package afflate, and the run's input files.

In the text formats a space in a population's name becomes _, and a record whose name the format uses,
such as type, is written as attribute_type. A 2-D run has z = 0, and its GSD file a box of no depth.
One frame is in memory at a time, and the file appears only when it is whole.
"""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import numpy as np

from .. import files
from ..drift import rules_assign
from ..errors import note
from ..exchange import hoomd, lammps, xyz
from ..exchange.frame import Bonds, Box, Frame, Vectors, id_order
from ..leapfrog import Velocities
from ..snapshot import Snapshot
from ..space import AXES, Array
from . import options

WRITERS = {".gsd": hoomd.writer, ".lammpstrj": lammps.writer, ".xyz": xyz.writer}
# The records that a format has places of its own for. All others go as attributes.
PLACED = ("id", "population", "position", "heading")
TABLE_NAMES = {"weighting": "weight"}


def _trajectory(word: str) -> Path:
    if Path(word).suffix.lower() not in WRITERS:
        raise ArgumentTypeError(f"{word} must end in one of {', '.join(WRITERS)}")
    return options.new_file(word)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_snapshots(parser, ticks="all")
    parser.add_argument("-o", "--output", type=_trajectory, required=True, metavar="FILE",
                        help=f"ending in {', '.join(WRITERS)}")


def _record(snapshot: Snapshot, name: str) -> Array:
    """Other programs' vectors have three components, in two dimensions too."""
    afflates = snapshot.afflates
    parts = [afflates[path] for axis in AXES if (path := f"{name}/{axis}") in afflates]
    if not parts:
        return afflates[name]
    return np.stack([*parts, np.zeros_like(parts[0])][:3], axis=1)


def _take_velocity(snapshot: Snapshot, heading: Vectors, attributes: dict[str, Array]) -> Vectors | None:
    if "velocity/x" in snapshot.afflates:
        return list(attributes.pop("velocity").T)
    if rules_assign(snapshot, "move", "step"):
        return None
    return [part * attributes["speed"] for part in heading]


def _uses_headings(snapshot: Snapshot) -> bool:
    """Of a run that has a velocity."""
    moving = re.findall(r"^\[(?:rule|child|neighbours|bonds|match|field)[].].*?(?=^\[|\Z)",
                        snapshot.configuration, re.MULTILINE | re.DOTALL)
    return bool(re.search(r"\b(heading|wind)\b", "".join(moving)) or rules_assign(snapshot, "step")
                or "plugin" in snapshot.section("rules") or "rider_section" in snapshot.afflates)


def _direction(velocity: Array, heading: Vectors) -> Vectors:
    """An afflate at rest keeps its heading."""
    speed = np.linalg.norm(velocity.astype(float), axis=1)
    return [np.divide(part, speed, out=own, where=speed > 0) for part, own in zip(velocity.T, heading)]


def _bonds(snapshot: Snapshot, ids: Array) -> Bonds:
    """`ids` rise."""
    values = dict(snapshot.bonds)
    return Bonds(np.searchsorted(ids, np.column_stack([values.pop("a"), values.pop("b")])), values)


def _frame(snapshot: Snapshot, with_bonds: bool, velocities: Velocities) -> Frame:
    afflates, space = snapshot.afflates, snapshot.space
    ids = afflates["id"]
    order = id_order(ids)
    position, heading = ([afflates[f"{name}/{axis}"][order] for axis in AXES] for name in PLACED[2:])
    attributes = {TABLE_NAMES.get(name, name): _record(snapshot, name)[order]
                  for name in afflates if "/" not in name and name not in PLACED}
    box = Box(np.zeros(3), np.array(space.size), space.periodic)
    if space.dimensions == 2:
        # Other programs keep a flat system at z = 0.
        position[2][:], box.low[2], box.high[2] = 0, -space.size[2] / 2, space.size[2] / 2
    types = afflates["population"][order]
    if "velocity/x" in afflates:
        velocities.bring_up_to_date(snapshot, ids[order], types, attributes["velocity"])
        if not _uses_headings(snapshot):
            heading = _direction(attributes["velocity"], heading)
    velocity = _take_velocity(snapshot, heading, attributes)
    return Frame(position, box, snapshot.time if snapshot.units.has_dt else None, tick=snapshot.tick,
                 ids=ids[order], type_names=snapshot.populations, types=types,
                 heading=heading, velocity=velocity, attributes=attributes, dimensions=space.dimensions,
                 bonds=_bonds(snapshot, ids[order]) if with_bonds and snapshot.has_bonds else None)


def execute(arguments: Namespace) -> None:
    snapshots = options.snapshots(arguments.run, arguments.ticks)
    holds_bonds, has_bonds = arguments.output.suffix.lower() == ".gsd", False
    velocities = Velocities()
    with files.replacing(arguments.output) as draft, WRITERS[arguments.output.suffix.lower()](draft) as write:
        for snapshot in snapshots:
            write(_frame(snapshot, holds_bonds, velocities))
            has_bonds |= snapshot.has_bonds
    if has_bonds and not holds_bonds:
        note("the bonds are left out, since only .gsd has a place for them")
