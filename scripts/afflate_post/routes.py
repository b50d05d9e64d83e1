"""The lengths and durations of riders' routes, from a snapshot's tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .graph import Graph
from .model import SPEED
from .space import Array

# For each type of node, the slots by which travel may come in and go out, as in docs/graph.md.
MOVES = {"THRU": [(0, 1), (1, 0)], "MOTORIZED": [(0, 1), (0, 2)], "PASSIVE": [(1, 0), (2, 0)],
         "FIXED": [(0, 1), (2, 0)], "MANUAL": [(0, 1), (1, 0)], "CROSSING": [(0, 1), (1, 0), (2, 3), (3, 2)]}


def _moves(graph: Graph, durations: Array) -> Any:
    """A matrix of the times from middle to middle. Its rows are ways: 2 * section + backward."""
    from scipy import sparse

    sections, types = graph.sections, graph.nodes["type"]
    track = sections["dir"]
    is_linked = sections["start_node"] < len(types)
    ins, outs = np.full((2, len(types), 4), -1)
    for backward, is_legal in enumerate((track != "NONE", track == "BIDIR")):
        rows = np.flatnonzero(is_legal & is_linked)
        for ports, end in zip((ins, outs) if backward else (outs, ins), ("start", "end")):
            ports[sections[f"{end}_node"][rows], sections[f"{end}_slot"][rows]] = 2 * rows + backward
    pairs = np.hstack([[ins[types == kind, a], outs[types == kind, b]]
                       for kind, moves in MOVES.items() for a, b in moves])
    before, after = pairs[:, pairs.min(axis=0) >= 0]
    return sparse.csr_matrix(((durations[before // 2] + durations[after // 2]) / 2, (before, after)),
                             shape=(2 * len(durations),) * 2)


def _lengths_back(lengths: Array, before: Array, ends: Array) -> Array:
    """From the middles of these ways back to that of the search's start, by each way's predecessor."""
    total, ways, unfinished = np.zeros(len(ends)), ends, np.arange(len(ends))
    while len(ways):
        goes_on = before[ways] >= 0
        ways, unfinished = ways[goes_on], unfinished[goes_on]
        total[unfinished] += (lengths[ways // 2] + lengths[before[ways] // 2]) / 2
        ways = before[ways]
    return total


def _durations(graph: Graph) -> Array:
    speeds = [float(each.get(SPEED, 1)) for each in graph.section_metadata]
    return np.asarray(graph.sections["length"] / speeds)


def _searches(graph: Graph, moves: Any, origins: Array) -> Iterator[tuple[Array, Array, Array]]:
    """For each distinct origin: its places among `origins`, and each way's time and predecessor."""
    from scipy.sparse import csgraph

    ways = 2 * graph.destinations["section"].astype(np.int64)
    order = np.argsort(origins, kind="stable")
    starts, firsts = np.unique(origins[order], return_index=True)
    for start, places in zip(starts, np.split(order, firsts[1:])):
        times, before, _ = csgraph.dijkstra(moves, indices=[ways[start], ways[start] + 1], min_only=True,
                                            return_predecessors=True)
        yield places, times, before


def ridden(graph: Graph, origins: Array, ways: Array, progress: Array) -> Array:
    """The ticks at a step of 1 from riders' origins to their places, which are given as in a snapshot."""
    durations = _durations(graph)
    ticks: Array = progress - durations[ways // 2] / 2
    for riders, times, _ in _searches(graph, _moves(graph, durations), origins):
        ticks[riders] += times[ways[riders]]
    return ticks


def fastest_routes(graph: Graph, origins: Array, goals: Array) -> tuple[Array, Array]:
    """For pairs of rows of `graph.destinations`: the length, and the ticks that it takes at a step of 1."""
    lengths, durations = graph.sections["length"], _durations(graph)
    has_speeds = (durations != lengths).any()
    moves, ways = _moves(graph, durations), 2 * graph.destinations["section"].astype(np.int64)
    if len(np.unique(goals)) < len(np.unique(origins)):
        moves, origins, goals = moves.T.tocsr(), goals, origins
    far, ticks = np.empty((2, len(origins)))
    for pairs, times, before in _searches(graph, moves, origins):
        ends = ways[goals[pairs]]
        ends += times[ends + 1] < times[ends]
        ticks[pairs] = times[ends]
        far[pairs] = _lengths_back(lengths, before, ends) if has_speeds else times[ends]
    return np.where(np.isfinite(ticks), far, np.inf), ticks
