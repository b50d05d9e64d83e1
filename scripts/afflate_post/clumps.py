"""Connected dense regions: finding them across periodic edges, and following them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from . import drift
from .chance import Chance, chance
from .errors import InputError
from .snapshot import Snapshot
from .space import AXES, Array, Space

# A clump that keeps this share of its afflates moves as they do. Any other may be a wave among them.
CARRIED = 0.9


@dataclass(frozen=True)
class Criteria:
    field: str | None = None  # see Snapshot.scalar
    threshold: float | None = None  # a region is dense above this; by default, `factor` times the mean
    factor: float = 2
    min_regions: int = 4
    min_mass: float | None = None  # with neither this nor a threshold, a clump must be beyond chance
    by_charge: bool = False  # regions of opposite polarity do not connect


@dataclass
class Clump:
    """NaN stands for what the stored meshes, or a single sighting, cannot give."""

    tick: int
    regions: int
    mass: float
    charge: float
    centre: Array
    radius: float  # of the ball, or disc, of equal volume
    gyration: float  # the root mean square distance of its mass from the centre
    wind: Array
    spans: str  # the periodic axes round which it meets itself
    id: int = 0
    velocity: Array = field(default_factory=lambda: np.full(3, np.nan))
    is_new: bool = True  # in its first sighting
    parent: int | None = None  # the clump that a new one split from
    absorbed: list[int] = field(default_factory=list)  # the clumps that have just ended in this one

    def is_round(self, dimensions: int) -> bool:
        """Whether its mass is about as compact as an even ball's, or more. Two clumps that touch are not."""
        return self.gyration <= 1.1 * self.radius * math.sqrt(dimensions / (dimensions + 2))


@dataclass
class Frame:
    """A snapshot's clumps, heaviest first, and for each of their regions its index, clump and mass."""

    clumps: list[Clump]
    cells: Array
    owner: Array
    mass: Array


def _pieces(mask: Array, links: list[Array]) -> tuple[Array, int]:
    """Numbers the connected pieces, from 1. With no links, every face connects."""
    from scipy import ndimage
    from scipy.sparse import coo_matrix, csgraph

    if not links:
        pieces, count = ndimage.label(mask)
        return pieces, count
    cells, pieces = np.flatnonzero(mask), np.zeros(mask.shape, np.int32)
    pieces.flat[cells] = np.arange(len(cells))
    ends = []
    for axis, is_linked in enumerate(links):
        along, inside, linked = (np.moveaxis(each, 2 - axis, 0) for each in (pieces, mask, is_linked))
        meet = inside[:-1] & inside[1:] & linked[:-1]
        ends.append([along[:-1][meet], along[1:][meet]])
    first, second = np.concatenate(ends, axis=1)
    count, labels = csgraph.connected_components(
        coo_matrix((np.ones(len(first), bool), (first, second)), (len(cells),) * 2), directed=False)
    pieces.flat[cells] = labels + 1
    return pieces, count


def _label(masks: list[Array], links: list[Array]) -> tuple[Array, Array]:
    """Numbers each mask's connected pieces, from 1, and gives the mask that each number belongs to."""
    labels, kinds = np.zeros(masks[0].shape, np.int32), [-1]
    for kind, mask in enumerate(masks):
        pieces, count = _pieces(mask, links)
        labels[mask] = pieces[mask] + len(kinds) - 1
        kinds += [kind] * count
    return labels, np.array(kinds)


def _join_pieces(labels: Array, kinds: Array, space: Space, links: list[Array]) -> tuple[Array, Array, Array]:
    """For each labelled piece: its clump, the laps that put it beside the rest, and the axes that spans."""
    touching: dict[int, list[tuple[int, Array]]] = defaultdict(list)
    for axis, lap in enumerate(np.eye(3, dtype=int)):
        if space.periodic[axis] and space.regions[axis] > 1:
            faces = np.stack([labels.take(edge, 2 - axis).ravel() for edge in (-1, 0)], axis=1)
            meet = faces.all(axis=1) & (kinds[faces[:, 0]] == kinds[faces[:, 1]])
            if links:
                meet &= links[axis].take(-1, 2 - axis).ravel()
            for high, low in np.unique(faces[meet], axis=0).tolist():
                touching[high].append((low, lap))
                touching[low].append((high, -lap))
    root = np.arange(len(kinds))
    laps = np.zeros((len(kinds), 3), int)
    spans = np.zeros((len(kinds), 3), bool)
    seen: set[int] = set()
    for first in touching:
        waiting = [] if first in seen else [first]
        seen.add(first)
        while waiting:
            piece = waiting.pop()
            for other, lap in touching[piece]:
                if other not in seen:
                    seen.add(other)
                    root[other], laps[other] = first, laps[piece] + lap
                    waiting.append(other)
                spans[first] |= laps[other] != laps[piece] + lap
    return root, laps, spans[root]


def _totals(owner: Array, values: Array, count: int = 0) -> Array:
    """The sum of each column over each clump's regions."""
    return np.stack([np.bincount(owner, column, count) for column in values.T], axis=1)


def _shapes(owner: Array, share: Array, places: Array, spans: Array, space: Space) -> tuple[Array, Array]:
    """Centres and radii of gyration. An axis that a clump spans has no ends, so its mean is circular."""
    turn = 2 * np.pi / np.array(space.size)
    centres = _totals(owner, share[:, None] * places)
    if spans.any():
        sines = _totals(owner, share[:, None] * np.sin(places * turn))
        cosines = _totals(owner, share[:, None] * np.cos(places * turn))
        centres = np.where(spans, np.arctan2(sines, cosines) / turn, centres)
    centres = np.where(np.equal(space.regions, 1), space.spacing / 2, centres)
    offsets = places - centres[owner]
    offsets = np.where(spans[owner], space.shortest(offsets), offsets)
    return space.wrap(centres), np.sqrt(np.bincount(owner, share * (offsets**2).sum(axis=1)))


def _means(snapshot: Snapshot, criteria: Criteria, cells: Array, owner: Array, share: Array) -> Array:
    """Each clump's polarity and wind. Those describe all afflates, not one population or a user's field."""
    field = criteria.field or ""
    is_other = re.match(r"density[._0-9]", field) or snapshot.is_own_field(field)
    return np.transpose([np.full(owner.max() + 1, np.nan) if is_other or name not in snapshot.meshes
                         else np.bincount(owner, share * snapshot.field(name).ravel()[cells])
                         for name in ("polarity", *(f"wind/{axis}" for axis in AXES))])


def _levels(snapshot: Snapshot, values: Array, weights: Array | None, criteria: Criteria) -> Chance:
    if criteria.threshold is not None:
        return Chance(criteria.threshold, 0)
    if values.min() < 0:
        raise InputError(f"{criteria.field} has negative values, so it needs a --threshold")
    total = float(values.sum(dtype=float))
    mean = total / (values.size if weights is None else float(weights.sum(dtype=float)) or 1)
    if criteria.min_mass is not None:
        return Chance(criteria.factor * mean, 0)
    integral = total * snapshot.region_worth(criteria.field)
    return chance(snapshot, criteria.field, mean, integral, criteria.factor)


def _kinds(snapshot: Snapshot, dense: Array, criteria: Criteria) -> list[Array]:
    """The dense regions, as a mask for each kind that connects."""
    if not criteria.by_charge:
        return [dense]
    is_negative = snapshot.field("polarity") < 0
    return [dense & ~is_negative, dense & is_negative]


def find(snapshot: Snapshot, criteria: Criteria = Criteria()) -> Frame:
    """The clumps of one snapshot. Dense regions connect through their faces, but for walls."""
    space, values = snapshot.space, snapshot.scalar(criteria.field)
    openings, weights = snapshot.openings(), snapshot.weights(criteria.field)
    links = [openings.links(axis) for axis in range(space.dimensions)] if openings else []
    if weights is not None:
        values = np.where(weights > 0, values, 0)
    threshold, least_excess = _levels(snapshot, values, weights, criteria)
    dense = values > (threshold if weights is None else threshold * weights)
    labels, kinds = _label(_kinds(snapshot, dense, criteria), links)
    root, laps, spans = _join_pieces(labels, kinds, space, links)
    cells = np.flatnonzero(labels)
    pieces = labels.ravel()[cells]
    excess = values.ravel()[cells] - (threshold if weights is None else threshold * weights.ravel()[cells])
    mass = values.ravel()[cells].astype(float) * snapshot.region_worth(criteria.field)
    kept = ((np.bincount(root[pieces]) >= criteria.min_regions)
            & (np.bincount(root[pieces], excess) >= least_excess)
            & (np.bincount(root[pieces], mass) >= (criteria.min_mass or 0)))[root[pieces]]
    cells, pieces, mass = cells[kept], pieces[kept], mass[kept]
    if not len(cells):
        return Frame([], cells, cells, mass)

    roots, owner = np.unique(root[pieces], return_inverse=True)
    order = np.argsort(-np.bincount(owner, mass), kind="stable")
    spans, owner = spans[roots[order]], np.argsort(order)[owner]
    masses, sizes = np.bincount(owner, mass), np.bincount(owner)
    share = mass / masses[owner]
    places = np.transpose(np.unravel_index(cells, values.shape)[::-1]) + 0.5 + laps[pieces] * space.regions
    centres, gyrations = _shapes(owner, share, places * space.spacing, spans, space)
    volumes = (sizes if weights is None else np.bincount(owner, weights.ravel()[cells])) * space.region_volume
    radii = np.sqrt(volumes / math.pi) if space.dimensions == 2 else np.cbrt(0.75 * volumes / math.pi)
    means = _means(snapshot, criteria, cells, owner, share)
    charges, winds = masses * means[:, 0], means[:, 1:]
    clumps = [Clump(snapshot.tick, int(sizes[i]), masses[i], charges[i], centres[i], radii[i], gyrations[i],
                    winds[i], "".join(axis for axis, is_spanned in zip(AXES, spans[i]) if is_spanned))
              for i in range(len(masses))]
    return Frame(clumps, cells, owner, mass)


@dataclass
class Members:
    """What the afflates of a frame's clumps tell of their motion. All but `ids` and `owner` are by clump."""

    velocities: Array
    errors: Array  # three standard errors of those
    ids: Array
    owner: Array
    is_exact: bool = False


def _members(snapshot: Snapshot, criteria: Criteria, frame: Frame) -> Members:
    count, nobody = len(frame.clumps), np.zeros(0, np.uint64)
    found = drift.sample(snapshot, criteria.field, frame.cells) if count else None
    if found is None:
        return Members(np.zeros((count, 3)), np.zeros((count, 3)), nobody, nobody.astype(int))
    places = np.minimum(np.searchsorted(frame.cells, found.cells), len(frame.cells) - 1)
    inside = (frame.cells[places] == found.cells) & (found.masses > 0)
    owner, masses, velocities = frame.owner[places[inside]], found.masses[inside], found.velocities[inside]
    shares = (masses / np.bincount(owner, masses)[owner])[:, None]
    means = _totals(owner, shares * velocities, count)
    scatter = (velocities - means[owner]) ** 2 + found.variances[inside, None]
    errors = 3 * np.sqrt(_totals(owner, shares**2 * scatter, count))
    if found.ids is None:
        return Members(means, errors, nobody, nobody.astype(int))
    return Members(means, errors, found.ids[inside], owner, found.is_exact)


def _pairs(old: Array, new: Array, amounts: Array, count: int) -> list[tuple[int, int, float]]:
    """Each pair of an earlier clump and one of `count` later ones, with its total, the largest first."""
    codes, pair = np.unique(old * count + new, return_inverse=True)
    totals = np.bincount(pair, amounts)
    return [(*divmod(int(codes[i]), count), totals[i]) for i in np.argsort(-totals, kind="stable")]


def _overlaps(before: Frame, now: Frame) -> list[tuple[int, int]]:
    """The pairs that share regions, those that share the most mass first."""
    _, old, new = np.intersect1d(before.cells, now.cells, assume_unique=True, return_indices=True)
    shared = np.minimum(before.mass[old], now.mass[new])
    return [pair[:2] for pair in _pairs(before.owner[old], now.owner[new], shared, len(now.clumps))]


def _kin(before: Members, now: Members) -> dict[tuple[int, int], float]:
    """The pairs that have most of their afflates in common, with that share of the larger."""
    _, old, new = np.intersect1d(before.ids, now.ids, assume_unique=True, return_indices=True)
    sizes = np.bincount(before.owner), np.bincount(now.owner)
    shares = {(a, b): shared / max(sizes[0][a], sizes[1][b]) for a, b, shared in
              _pairs(before.owner[old], now.owner[new], np.ones(len(old)), len(now.velocities))}
    return {pair: share for pair, share in shares.items() if share > 0.5}


def _way(space: Space, step: Array, flights: Array, errors: Array, is_carried: bool) -> Array:
    """The centre's step with its laps of the box, or NaN along an axis where those are in doubt.

    `flights` are the two steps that its afflates' mean velocity would give, at the start and at the end.
    """
    shortest, sides = space.shortest(step), np.array(space.size)
    is_still = np.abs(flights) <= errors
    laps = space.laps(np.where(is_still, 0, flights) - shortest)
    misfits = np.abs(flights - shortest - laps) + errors
    is_sure = (laps[0] == laps[1]) & ((laps[0] == 0) | is_carried & (misfits < sides / 4).all(axis=0))
    return np.where(is_sure, shortest + laps[0], np.nan)


def _inherit(before: Frame, now: Frame, members: tuple[Members, Members], space: Space, time: float) -> None:
    """Hands each earlier id on to one later clump at most, and notes the splits and mergers."""
    kin = _kin(*members)
    # A clump that has moved on may lie where another was.
    left, came = {a for a, _ in kin}, {b for _, b in kin}
    pairs = [*kin, *((a, b) for a, b in _overlaps(before, now) if a not in left or b not in came)]
    settled: set[int] = set()
    for pair in pairs:
        old, new = before.clumps[pair[0]], now.clumps[pair[1]]
        if not new.id and old.id not in settled:
            settled.add(old.id)
            new.id = old.id
            flights, errors = time * np.array([(each.velocities[i], each.errors[i])
                                               for each, i in zip(members, pair)]).swapaxes(0, 1)
            is_carried = all(each.is_exact for each in members) and kin.get(pair, 0) > CARRIED
            new.velocity = _way(space, new.centre - old.centre, flights, errors, is_carried) / time
            if old.is_new:
                old.velocity = new.velocity
            new.is_new = False
    for a, b in pairs:
        old, new = before.clumps[a], now.clumps[b]
        if not new.id and new.parent is None:
            new.parent = old.id
        if old.id not in settled:
            settled.add(old.id)
            new.absorbed.append(old.id)


def follow(snapshots: Iterable[Snapshot], criteria: Criteria = Criteria()) -> list[Clump]:
    """Every sighting of a clump, by tick and then heaviest first. Ids count from 1."""
    sightings: list[Clump] = []
    before: tuple[Snapshot, Frame] | None = None
    members, last_id = None, 0
    for snapshot in snapshots:
        now = find(snapshot, criteria)
        if before:
            earlier = members or _members(before[0], criteria, before[1])
            members = _members(snapshot, criteria, now)
            _inherit(before[1], now, (earlier, members), snapshot.space,
                     (snapshot.tick - before[0].tick) * snapshot.units.dt)
        for clump in now.clumps:
            if not clump.id:
                clump.id = last_id = last_id + 1
        sightings += now.clumps
        before = snapshot, now
    return sightings
