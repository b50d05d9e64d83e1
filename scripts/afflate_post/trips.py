"""The journeys in a run's trips.csv, and the time that each would take on empty track."""

import csv
from array import array

import numpy as np

from .errors import InputError, warn
from .routes import fastest_routes
from .run import Run
from .space import Array
from .table import Columns, guarded

NAMES = ("population", "from", "to", "departure", "arrival")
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
            if next(reader, None) not in (None, ["id", *NAMES]):
                raise ValueError(f"the header must be id,{','.join(NAMES)}, as afflate wrote it")
            for _, population, origin, goal, departure, arrival in filter(any, reader):
                numbers.extend((populations[population], origins[origin], places[goal], int(departure),
                                int(arrival)))
        except KeyError as cause:
            raise InputError(f"{path}:{reader.line_num}: no population or address is {cause}") from cause
        except (ValueError, OverflowError, csv.Error) as cause:
            raise InputError(f"{path}:{reader.line_num}: {cause}") from cause
    rows = np.array(numbers, np.int64).reshape(-1, len(NAMES))
    is_known = rows[:, NAMES.index("from")] >= 0
    if not is_known.all():
        warn(f"{path}: {np.count_nonzero(~is_known)} journeys have no origin, and are left out")
    return Columns(zip(NAMES, rows[is_known].T))


def under_way(run: Run, until: float) -> str:
    """In words, the riders at the last tick up to `until` that has statistics, or else a snapshot."""
    if run.settings["output.stats_every"] == "never":
        tick = max((tick for tick in run.ticks if tick <= until), default=run[0].tick)
        count = int(run.at(tick).graph.traffic["riders"].sum())
    else:
        ticks = run.stats["tick"]
        tick = int(ticks[ticks <= until].max(initial=ticks[0]))
        count = sum(int(series["count"][series["tick"] == tick].sum())
                    for name, series in run.populations.items()
                    if any(run.settings.get(f"population.{name}.{key}") for key in ("to", "demand")))
    return f"{count} rider{' is' if count == 1 else 's are'} still under way at tick {tick}"


def _free_ticks(durations: Array, speed: float | list[float]) -> Array:
    """In whole ticks, as journeys are; for a range of speeds, the mean over it."""
    low, high = np.broadcast_to(speed, 2)
    count = 1 if low == high else SPEEDS_IN_A_RANGE
    speeds = (low + (high - low) * (np.arange(count) + 0.5) / count).astype(np.float32)
    if not high:  # only a formula's step moves these riders
        return np.full(len(durations), np.nan)
    return np.asarray(sum(np.maximum(np.ceil(durations / float(each) - 1e-9), 1) for each in speeds) / count)


def by_pair(run: Run, trips: Columns) -> tuple[Columns, Array]:
    """A row for each origin and destination, and each trip's delay."""
    graph = run.graph
    addresses, names = graph.destinations["address"], graph.destinations["name"]
    pairs, pair = np.unique(trips["from"] * len(addresses) + trips["to"], return_inverse=True)
    origins, goals = np.divmod(pairs, len(addresses))
    lengths, durations = fastest_routes(graph, origins, goals)
    travel, free = trips["arrival"] - trips["departure"], np.empty(len(pair))
    for number, name in enumerate(_populations(run)):
        if (members := trips["population"] == number).any():
            free[members] = _free_ticks(durations, run.settings[f"population.{name}.speed"])[pair[members]]
    counts = np.bincount(pair)
    means = {name: np.bincount(pair, values) / counts for name, values in
             (("free_ticks", free), ("mean_travel_ticks", travel), ("mean_delay_ticks", travel - free))}
    return Columns({"from": addresses[origins], "to": addresses[goals], "from_name": names[origins],
                    "to_name": names[goals], "trips": counts, "length": lengths, **means}), travel - free
