"""The riders' flow and travel times.

Counts are those between the first and the last chosen snapshot, or since tick 0 if there is only one.
A flow is a count for each tick. The columns depend on --by:

  destination  address, name, arrivals, flow, mean_travel_ticks (of those), and of the riders at the end:
               under_way, mean_ticks_so_far
  section      section, length, entries, flow, riders (at the end), mean_riders (over the snapshots),
               mean_speed, link_id (from the metadata). The insides of junctions have no rows
  tick         tick, riders, and since the snapshot before: entries, arrivals, flow, mean_travel_ticks
  trip         for each origin and destination: from, to, from_name, to_name, trips, length (of the
               route), free_ticks, mean_travel_ticks, mean_delay_ticks, under_way

mean_speed is the crossings a tick (the mean of entries and exits) times length over mean_riders. It is an
estimate from the riders that the snapshots catch, so near full speed it can pass 1. It is empty with one
snapshot, on a destination's section, with under 100 crossings or 100 riders in all the snapshots, and
when the standard error of mean_riders is over a tenth.

--by trip takes the rows of trips.csv that arrive within --ticks. free_ticks is the route's duration over
the population's speed, rounded up, and delay is travel time less that. For a range of speeds it is the
mean over the range, so a fast rider's delay is below 0. One that is under way at the end
adds its time so far to the means, and counts in them as the share of its journey that it has made.

The plot has a map of the flow, the travel time to each destination, and both over time. By trip, it has
travel time against free time, the most delayed pairs, the spread of delays, and delay against departure.
Where sections share a line, a map sums those that go one way, and draws each way on its right.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import plot, table, trips
from ..errors import InputError, note, warn
from ..estimates import durations
from ..graph import Graph
from ..model import INNER, Drawing
from ..networks.sheet import LINK_ID
from ..run import Run
from ..snapshot import Snapshot
from ..space import Array
from . import options

TALLIES = ("entries", "arrivals", "travel_ticks")
MOST_BARS = 30
SIDE_GAP = 0.0015  # from a road's middle to each of its ways, as a share of the map
FEWEST_RIDERS = 100  # for a speed: chance then moves a count by about a tenth


@dataclass
class Traffic:
    last: Snapshot
    ticks: Array  # the start of the period, and the end of each interval in it
    totals: dict[str, Array]  # of the whole network, at those ticks
    counts: dict[str, Array]  # within the period, by section or by destination
    riders: Array  # by snapshot and section
    mean_riders: Array  # by section

    @property
    def graph(self) -> Graph:
        return self.last.graph

    @property
    def duration(self) -> int:
        return int(self.ticks[-1] - self.ticks[0])


def add_arguments(parser: ArgumentParser) -> None:
    options.add_snapshots(parser, ticks="all")
    parser.add_argument("--by", choices=[*TABLES, "trip"], default="destination",
                        help="what a row of the CSV is (default: %(default)s)")
    options.add_outputs(parser)
    parser.add_argument("--map", type=options.picture, metavar="FILE", help="draw a large map of the flows")


def _measure(snapshots: list[Snapshot]) -> Traffic:
    last, ticks = snapshots[-1], [snapshot.tick for snapshot in snapshots]
    tables = [snapshot.graph.traffic for snapshot in snapshots]
    if ticks == [0]:
        raise InputError(f"{last.path}: no time has passed at tick 0, so there is no traffic to measure")
    totals = {name: [int(each[name].sum()) for each in tables] for name in ("riders", *TALLIES)}
    riders = np.array([each["riders"] for each in tables], float)
    if len(ticks) == 1:
        return Traffic(last, np.array([0, *ticks]), {name: np.array([0, *totals[name]]) for name in totals},
                       {name: tables[0][name] for name in TALLIES}, riders, riders[0])
    # The trapezium rule: each snapshot stands for half of the intervals beside it.
    gaps = np.diff([ticks[0], *ticks, ticks[-1]])
    shares = (gaps[:-1] + gaps[1:]) / (2 * gaps.sum())
    return Traffic(last, np.array(ticks), {name: np.array(totals[name]) for name in totals},
                   {name: tables[-1][name] - tables[0][name] for name in TALLIES},
                   riders, shares @ riders)


def _ratio(a: Array, b: Array) -> Array:
    return np.asarray(a / np.where(b > 0, b, np.nan))


def _under_way(last: Snapshot, count: int) -> dict[str, Array]:
    """By destination."""
    riders = times = np.full(count, np.nan)
    if last.has_all_afflates and "rider_destination" in last.afflates:
        goals = last.afflates["rider_destination"].astype(np.int64)
        rides = goals < count
        riders = np.bincount(goals[rides], minlength=count)
        departures = last.afflates["rider_departure"][rides].astype(float)
        times = np.bincount(goals[rides], last.tick - departures, count)
    return {"under_way": riders, "mean_ticks_so_far": _ratio(times, riders)}


def _by_destination(traffic: Traffic) -> dict[str, Array]:
    destinations, arrivals = traffic.graph.destinations, traffic.counts["arrivals"]
    return {"address": destinations["address"], "name": destinations["name"], "arrivals": arrivals,
            "flow": arrivals / traffic.duration,
            "mean_travel_ticks": _ratio(traffic.counts["travel_ticks"], arrivals),
            **_under_way(traffic.last, len(arrivals))}


def _mean_speeds(traffic: Traffic) -> Array:
    """Distance ridden over time spent, or NaN where the counts cannot give those."""
    riders, lengths = traffic.riders, traffic.graph.sections["length"]
    if len(riders) == 1:
        return np.full(len(lengths), np.nan)
    crossings = traffic.counts["entries"] - (riders[-1] - riders[0]) / 2  # the mean of entries and exits
    times = durations(traffic.ticks)
    variance_of_mean = riders.var(axis=0, ddof=1) * (times @ times) / times.sum() ** 2
    is_known = ((np.minimum(crossings, riders.sum(axis=0)) >= FEWEST_RIDERS)
                & (variance_of_mean * FEWEST_RIDERS <= traffic.mean_riders**2))
    is_known[traffic.graph.destinations["section"]] = False  # journeys start and end half way along
    return np.where(is_known, _ratio(crossings * lengths / traffic.duration, traffic.mean_riders), np.nan)


def _by_section(traffic: Traffic) -> dict[str, Array]:
    sections, flow = traffic.graph.sections, traffic.counts["entries"] / traffic.duration
    columns = {"section": sections["id"], "length": sections["length"], "entries": traffic.counts["entries"],
               "flow": flow, "riders": traffic.graph.traffic["riders"], "mean_riders": traffic.mean_riders,
               "mean_speed": _mean_speeds(traffic),
               LINK_ID: np.array([each.get(LINK_ID, "") for each in traffic.graph.section_metadata], object)}
    is_outer = np.array([INNER not in each for each in traffic.graph.section_metadata], bool)
    return {name: values[is_outer] for name, values in columns.items()}


def _by_tick(traffic: Traffic) -> dict[str, Array]:
    entries, arrivals, travel = (np.diff(traffic.totals[name]) for name in TALLIES)
    return {"tick": traffic.ticks[1:], "riders": traffic.totals["riders"][1:], "entries": entries,
            "arrivals": arrivals, "flow": arrivals / np.diff(traffic.ticks),
            "mean_travel_ticks": _ratio(travel, arrivals)}


TABLES = {"destination": _by_destination, "section": _by_section, "tick": _by_tick}


def _side_by_side(drawing: Drawing, flow: Array) -> tuple[Drawing, Array]:
    """Sections that would hide each other: sums those that go one way, and draws each way on its right."""
    lines = {line.tobytes(): line for line in drawing.lines}
    sums = dict.fromkeys(lines, 0.0)
    for line, value in zip(drawing.lines, flow):
        sums[line.tobytes()] += value
    gap = SIDE_GAP * np.ptp(np.vstack(drawing.lines), axis=0).max() if lines else 0
    parted = []
    order = sorted(lines, key=sums.__getitem__)  # the busiest on top
    for line in map(lines.__getitem__, order):
        dx, dy, _ = line[-1] - line[0]
        is_paired = (dx or dy) and line[::-1].tobytes() in lines
        parted.append(line + gap * np.array([dy, -dx, 0]) / np.hypot(dx, dy) if is_paired else line)
    return Drawing([], parted, drawing.destinations), np.array([sums[key] for key in order])


def _draw_map(axes: Any, traffic: Traffic) -> None:
    drawing, sections = traffic.graph.model.drawing(), _by_section(traffic)
    flows = dict(zip(sections["section"].tolist(), sections["flow"]))
    drawing, flow = _side_by_side(drawing, np.array([flows[name] for name in drawing.sections]))
    most = flow.max(initial=0) or 1
    thinnest = 0.5 if len(flow) < 2000 else 0.2
    lines = plot.track(axes, drawing, array=flow, cmap="viridis", linewidths=thinnest + 2 * flow / most)
    lines.set_clim(0, most)
    axes.figure.colorbar(lines, ax=axes, label="flow (riders / tick)")


def _draw_bars(axes: Any, names: Sequence[str], values: Array, label: str, superlative: str) -> None:
    known = np.count_nonzero(~np.isnan(values))
    shown = np.argsort(values, kind="stable")[:known][-MOST_BARS:]
    axes.barh(range(len(shown)), values[shown], color=plot.COLOURS[0])
    axes.set_yticks(range(len(shown)), [plot.text(names[i]) for i in shown], fontsize=6)
    axes.tick_params(axis="y", length=0)
    axes.margins(y=0.01)
    axes.set(xlabel=label, title=f"the {superlative} {MOST_BARS} of {known}" if known > MOST_BARS else "")


def _draw_trips(path: Path, journeys: table.Columns, pairs: table.Columns, delays: Array) -> None:
    sizes = pairs["trips"] + pairs["under_way"]
    with plot.panels(path, 4, height=3.2, width=3.8) as (times, worst, spread, history):
        times.scatter(pairs["free_ticks"], pairs["mean_travel_ticks"], color=plot.COLOURS[0], alpha=0.6,
                      s=2 + 30 * sizes / sizes.max(), linewidths=0, rasterized=True)
        times.axline((0, 0), slope=1, **plot.GUIDE)
        times.set(xlabel="time on empty track (ticks)", ylabel="mean travel time (ticks)", xlim=(0, None),
                  ylim=(0, None), title="each origin and destination")
        _draw_bars(worst, [f"{a} → {b}" for a, b in zip(pairs["from_name"], pairs["to_name"])],
                   pairs["mean_delay_ticks"], "mean delay (ticks)", "most delayed")
        departures, delays = journeys["departure"][~np.isnan(delays)], delays[~np.isnan(delays)]
        spread.hist(delays, MOST_BARS, color=plot.COLOURS[0])
        spread.set(xlabel="delay (ticks)", ylabel="trips")
        counts, edges = np.histogram(departures, MOST_BARS)
        history.stairs(_ratio(np.histogram(departures, edges, weights=delays)[0], counts), edges,
                       baseline=None, color=plot.COLOURS[0], linewidth=1.3)
        history.set(xlabel="departure (tick)", ylabel="mean delay (ticks)")


def _draw(path: Path, traffic: Traffic) -> None:
    destinations, history = _by_destination(traffic), _by_tick(traffic)
    with plot.panels(path, 4 if len(history["tick"]) > 1 else 2, height=3.2, width=3.8) as panels:
        _draw_map(panels[0], traffic)
        _draw_bars(panels[1], [f"{a} ({b})" for a, b in zip(destinations["name"], destinations["address"])],
                   destinations["mean_travel_ticks"], "mean travel time (ticks)", "slowest")
        for axes, name, label in zip(panels[2:], ("flow", "mean_travel_ticks"),
                                     ("arrivals / tick", "mean travel time (ticks)")):
            axes.stairs(history[name], traffic.ticks, baseline=None, color=plot.COLOURS[0], linewidth=1.3)
            axes.set(xlabel="tick", ylabel=label, xlim=traffic.ticks[[0, -1]], ylim=(0, None))


def _by_trip(arguments: Namespace) -> table.Columns:
    run = Run(arguments.run)
    journeys = trips.with_unfinished(run, trips.read(run))
    arrivals = journeys["arrival"]
    if not len(arrivals):
        raise InputError(f"{run.path}: no journey has begun yet")
    chosen = options.choose_ticks(np.unique(arrivals).tolist(), arguments.ticks, run.path / "trips.csv")
    is_chosen = np.isin(arrivals, chosen) | (journeys["departure"] <= chosen[-1]) & (arrivals > chosen[-1])
    journeys = table.Columns({name: values[is_chosen] for name, values in journeys.items()})
    pairs, delays = trips.by_pair(run, journeys, chosen[-1])
    note(f"{pairs['trips'].sum()} journeys have ended, and {pairs['under_way'].sum()} are under way at tick "
         f"{chosen[-1]}")
    if arguments.plot:
        _draw_trips(arguments.plot, journeys, pairs, delays)
    return pairs


def execute(arguments: Namespace) -> None:
    columns: dict[str, Array] = {}
    if arguments.by == "trip":
        columns = _by_trip(arguments)
    if arguments.map or not columns:
        traffic = _measure(options.snapshots(arguments.run, arguments.ticks))
    if arguments.map:
        with plot.panels(arguments.map, height=6, width=7.6) as (axes,):
            _draw_map(axes, traffic)
    if not columns:
        if arguments.plot:
            _draw(arguments.plot, traffic)
        columns = TABLES[arguments.by](traffic)
    if "mean_speed" in columns and np.isnan(columns["mean_speed"]).all():
        warn("no section's riders are many and steady enough for a mean_speed: choose more snapshots, and "
             "leave out the start with --ticks")
    table.write(arguments.output, list(columns), zip(*(values.tolist() for values in columns.values())))
