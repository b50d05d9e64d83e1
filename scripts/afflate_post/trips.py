"""A run's journeys, ended or not, and the time that each would take on empty track."""

import csv
from array import array

import numpy as np

from .errors import InputError, warn
from .routes import fastest_routes, ridden
from .run import Run
from .snapshot import Snapshot
from .space import Array
from .table import Columns, guarded

NAMES = ("id", "population", "from", "to", "departure", "arrival")
SPEEDS_IN_A_RANGE = 64


def _rows_of(names: list[str]) -> dict[str, int]:
    """The file puts an apostrophe before a name that looks like a formula."""
    return {**{name: row for row, name in enumerate(names)},
            **{f"'{name}": row for row, name in enumerate(names) if guarded(name)}}


def _populations(run: Run) -> list[str]:
    return [name.partition(".")[2] for name in run.summary["settings"] if name.startswith("population.")]


def read(run: Run) -> Columns:
    """`from` and `to` are rows of the destinations, and `population` counts in the settings' order."""
    path = run.path / "trips.csv"
    if not path.is_file():
        raise InputError(f"{path}: no such file; a run writes it with output.trips = yes")
    populations, places = _rows_of(_populations(run)), _rows_of(run.graph.destinations["address"].tolist())
    origins = {"": -1, **places}
    numbers = array("q")
    with open(path, encoding="utf-8-sig", errors="replace", newline="") as stream:
        # A running or killed job may have written only part of its last line.
        reader = csv.reader(line for line in stream if line.endswith(("\n", "\r")))
        try:
            if next(reader, None) not in (None, list(NAMES)):
                raise ValueError(f"the header must be {','.join(NAMES)}, as afflate wrote it")
            for rider, population, origin, goal, departure, arrival in filter(any, reader):
                numbers.extend((int(rider), populations[population], origins[origin], places[goal],
                                int(departure), int(arrival)))
        except KeyError as cause:
            raise InputError(f"{path}:{reader.line_num}: no population or address is {cause}") from cause
        except (ValueError, OverflowError, csv.Error) as cause:
            raise InputError(f"{path}:{reader.line_num}: {cause}") from cause
    rows = np.array(numbers, np.int64).reshape(-1, len(NAMES))
    is_known = rows[:, NAMES.index("from")] >= 0
    if not is_known.all():
        warn(f"{path}: {np.count_nonzero(~is_known)} journeys have no origin, and are left out")
    return Columns(zip(NAMES, rows[is_known].T))


def _last_state(run: Run) -> Snapshot | None:
    """The latest snapshot or checkpoint that holds all riders, with their origins."""
    paths = [*run.path.glob("snapshots/snapshot_*.h5"), *run.path.glob("checkpoints/checkpoint_*.h5")]
    ticks = {path: int(tick) for path in paths if (tick := path.stem.partition("_")[2]).isdecimal()}
    states = map(Snapshot, sorted(ticks, key=ticks.__getitem__, reverse=True))
    return next((each for each in states if each.has_all_afflates and "rider_origin" in each.afflates), None)


def with_unfinished(run: Run, ended: Columns) -> Columns:
    """Adds the riders still under way, whose `arrival` is the tick at which they were last seen.

    The new column `ridden` has their progress, in ticks at a step of 1, and is NaN for those that ended.
    """
    ended = Columns({**ended, "ridden": np.full(len(ended["id"]), np.nan)})
    if (state := _last_state(run)) is None:
        warn("riders still under way are left out, since no snapshot or checkpoint holds the afflates")
        return ended
    afflates, graph = state.afflates, run.graph
    ids = afflates["id"].astype(np.int64)
    # A running job's log is ahead of its files.
    arrived = ended["id"][(ended["departure"] <= state.tick) & (ended["arrival"] > state.tick)]
    rows = (afflates["rider_origin"] < len(graph.destinations["address"])) & ~np.isin(ids, arrived)
    origins, goals, sections, departures = (afflates[f"rider_{name}"][rows].astype(np.int64)
                                            for name in ("origin", "destination", "section", "departure"))
    numbers = np.array([_populations(run).index(name) for name in state.populations])
    unfinished = (ids[rows], numbers[afflates["population"][rows]], origins, goals, departures,
                  np.full(len(origins), state.tick),
                  ridden(graph, origins, 2 * sections + afflates["rider_backward"][rows],
                         afflates["rider_progress"][rows]))
    return Columns({name: np.concatenate([ended[name], more]) for name, more in zip(ended, unfinished)})


def _free_ticks(durations: Array, speed: float | list[float]) -> tuple[Array, Array]:
    """In whole ticks, as journeys are, and unrounded; for a range of speeds, the means over it."""
    low, high = np.broadcast_to(speed, 2)
    count = 1 if low == high else SPEEDS_IN_A_RANGE
    speeds = (low + (high - low) * (np.arange(count) + 0.5) / count).astype(np.float32).astype(float)
    if not high:  # only a formula's step moves these riders
        return np.full(len(durations), np.nan), np.full(len(durations), np.nan)
    whole = sum(np.maximum(np.ceil(durations / each - 1e-9), 1) for each in speeds) / count
    return np.asarray(whole), durations * np.mean(1 / speeds)


def by_pair(run: Run, trips: Columns, until: float) -> tuple[Columns, Array]:
    """A row for each origin and destination, and each trip's delay so far.

    A mean is all the time spent by `until` over all the journeys made, where one that is under way is a share
    of a journey. Steady traffic then has the means of the journeys that end.
    """
    graph = run.graph
    addresses, names = graph.destinations["address"], graph.destinations["name"]
    pairs, pair = np.unique(trips["from"] * len(addresses) + trips["to"], return_inverse=True)
    origins, goals = np.divmod(pairs, len(addresses))
    lengths, durations = fastest_routes(graph, origins, goals)
    free, unrounded = np.empty((2, len(pair)))
    for number, name in enumerate(_populations(run)):
        if (members := trips["population"] == number).any():
            free[members], unrounded[members] = np.take(
                _free_ticks(durations, run.settings[f"population.{name}.speed"]), pair[members], axis=1)
    has_ended = np.isnan(trips["ridden"])
    time = np.minimum(trips["arrival"], until) - trips["departure"]
    with np.errstate(invalid="ignore", divide="ignore"):
        made = np.nan_to_num(trips["ridden"] / durations[pair]) * np.nan_to_num(unrounded / free, nan=1)
        made = np.where(has_ended, 1, made.clip(0, 1))
        made *= time / np.maximum(trips["arrival"] - trips["departure"], 1)
        journeys, counts = np.bincount(pair, made), np.bincount(pair)
        travel, delay = (np.bincount(pair, values) / np.where(journeys > 0, journeys, np.nan)
                         for values in (time, time - made * free))
    arrivals = np.bincount(pair[has_ended & (trips["arrival"] <= until)], minlength=len(pairs))
    return Columns({"from": addresses[origins], "to": addresses[goals], "from_name": names[origins],
                    "to_name": names[goals], "trips": arrivals, "length": lengths,
                    "free_ticks": np.where(journeys > 0, travel - delay, np.bincount(pair, free) / counts),
                    "mean_travel_ticks": travel, "mean_delay_ticks": delay,
                    "under_way": counts - arrivals}), time - made * free
