"""How a snapshot's afflates are moving, as far as its columns and settings tell."""

import math
import re
from dataclasses import dataclass

import numpy as np

from .snapshot import Snapshot
from .space import AXES, Array

MOST_SAMPLED = 1 << 20
ROWS_AT_A_TIME = 1 << 20


@dataclass
class Sample:
    """Some afflates, the same ones in every snapshot. From meshes alone, regions stand for them."""

    cells: Array  # flat indices of their regions
    masses: Array
    velocities: Array  # shaped (n, 3)
    variances: Array  # along an axis, of a region's velocity about the true one
    ids: Array | None
    is_exact: bool  # whether they really move by those velocities


def rules_assign(snapshot: Snapshot, *names: str) -> bool:
    """The stored text has one line a key, and built-in names in lower case."""
    sections = re.split(r"^(?=\[)", snapshot.configuration, flags=re.MULTILINE)
    return any(re.match(r"\[rule[].]", section) and re.search(rf"^({'|'.join(names)}) *=", section, re.M)
               for section in sections)


def _setting(snapshot: Snapshot, population: str, key: str) -> float:
    """Of a range, the top. NaN for a schedule."""
    text = {**snapshot.section("rules"), **snapshot.section(f"population.{population}")}.get(key, "0")
    try:
        return float(text.split()[-1])
    except ValueError:
        return math.nan


def _slowed(snapshot: Snapshot, population: str, cells: Array, pta: Array) -> Array:
    """The share of its speed that the built-in rule leaves each, by the meshes. NaN if they cannot tell."""
    slowing, floor, polarity, steepness = (_setting(snapshot, population, key)
                                           for key in ("slowing", "floor", "polarity", "steepness"))
    if not slowing or "density" not in snapshot.meshes or polarity and "polarity" not in snapshot.meshes:
        return np.full(len(cells), math.nan if slowing else 1)
    felt = snapshot.field("density").ravel()[cells].astype(float)
    if polarity:
        felt += polarity * pta * snapshot.field("charge").ravel()[cells]
    return np.asarray(floor + (1 - floor) / (1 + slowing * felt) ** steepness)


def _of_regions(snapshot: Snapshot, cells: Array) -> Sample | None:
    if not snapshot.configuration or any(name not in snapshot.meshes for name in ("wind", "density")):
        return None
    masses = snapshot.mass().ravel()[cells] * snapshot.space.region_volume
    counts = snapshot.meshes["count"].ravel()[cells] if "count" in snapshot.meshes else masses
    pta = snapshot.field("polarity").ravel()[cells] if "polarity" in snapshot.meshes else 0 * masses
    speeds = np.max([_setting(snapshot, name, "speed") * np.fmin(_slowed(snapshot, name, cells, pta), 1)
                     for name in snapshot.populations], axis=0)
    return Sample(cells, masses, snapshot.field("wind").reshape(-1, 3)[cells] * speeds[:, None],
                  speeds**2 / np.maximum(counts, 1), None, False)


def _sampled_columns(snapshot: Snapshot, names: list[str], stride: int) -> list[Array]:
    parts = []
    for first in range(0, max(snapshot.afflate_count, 1), ROWS_AT_A_TIME):
        rows = np.s_[first:first + ROWS_AT_A_TIME]
        # Ids follow a lattice's rows, so a plain remainder would choose stripes of it.
        mixed = snapshot.afflates.read("id", rows) * np.uint64(0x9E3779B97F4A7C15)
        is_chosen = mixed <= np.uint64((2**64 - 1) // stride)
        parts.append([snapshot.afflates.read(name, rows)[is_chosen] for name in names])
    return [np.concatenate(column) for column in zip(*parts)]


def _of_afflates(snapshot: Snapshot, population: str | None) -> Sample:
    space, has_velocity = snapshot.space, "velocity/x" in snapshot.afflates
    names = ["id", "population", "position", "weighting", "speed", "pta"]
    ids, kinds, positions, masses, speeds, pta, velocities = _sampled_columns(
        snapshot, [*names, "velocity" if has_velocity else "heading"],
        snapshot.afflate_count // MOST_SAMPLED + 1)
    cells = space.regions_of(positions)
    is_exact = not (rules_assign(snapshot, "move", "step") or "plugin" in snapshot.section("rules")
                    or "rider_section" in snapshot.afflates)
    for kind, name in enumerate([] if has_velocity else snapshot.populations):
        members = kinds == kind
        shares = _slowed(snapshot, name, cells[members], pta[members])
        is_exact &= not np.isnan(shares).any()
        velocities[members] *= (speeds[members] * np.fmin(shares, 1))[:, None]
    if population is not None:
        masses = masses * (kinds == snapshot.populations.index(population))
    velocities = np.pad(velocities, ((0, 0), (0, len(AXES) - velocities.shape[1])))
    return Sample(cells, masses, velocities, np.zeros(len(ids)), ids, is_exact)


def sample(snapshot: Snapshot, field: str | None, cells: Array) -> Sample | None:
    """Of what makes up a field in these regions, or None if the snapshot does not tell."""
    population = field.removeprefix("density.") if field and field.startswith("density.") else None
    if field and (snapshot.is_own_field(field) or re.match(r"density[_0-9]", field)):
        return None
    if snapshot.has_all_afflates:
        return _of_afflates(snapshot, population)
    return None if population else _of_regions(snapshot, cells)
