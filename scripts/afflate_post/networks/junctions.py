"""Builds the PRW model. At each place the links merge, pass its destination, and fan out again.
A centroid's destination is a siding between the two, so that no route passes it.

Entities are written as text at once, since a tree of the whole model takes several times the time and memory.
"""

import json
from collections import Counter, deque
from collections.abc import Sequence
from typing import TextIO

from ..model import INNER, LENGTH, POSITION, SPEED, ZONE
from ..space import Array
from .tables import Link, Place

QuotedPort = tuple[str, int]  # a node's id as JSON, and a slot
_json = json.JSONEncoder(ensure_ascii=False).encode
_INNER = _json({INNER: "yes", LENGTH: "0"})


def _section(key: str, start: QuotedPort, end: QuotedPort, rest: str) -> str:
    return (f'{key}: {{"link": {{"startNode": {start[0]}, "startSlot": {start[1]}, "endNode": {end[0]}, '
            f'"endSlot": {end[1]}}}, {rest}}}')


class _Junction:
    """Its free ports are `ways_in` and `ways_out`. Its parts are named PLACE/NUMBER, after a letter."""

    def __init__(self, place: Place, at: Sequence[float], ins: int, outs: int, is_passable: bool) -> None:
        self.nodes: list[str] = []
        self.sections: list[str] = []
        self._stem = _json(f"J{place.id}/")[:-1]
        self._metadata = _json({INNER: "yes", POSITION: f"{at[0]!r} {at[1]!r} 0.5"})
        destination: dict[str, object] = {"address": place.id, "name": place.name or place.id}
        if metadata := {**place.metadata, **({ZONE: place.zone} if place.serves_zone else {})}:
            destination["metadata"] = metadata
        stop = f'"dest": {_json(destination)}, '
        if ins and outs:
            (merged, self.ways_in), (parted, self.ways_out) = (self._tree("PASSIVE", ins),
                                                               self._tree("MOTORIZED", outs))
            if is_passable:
                self._join(merged, parted, stop)
            else:
                self._siding(merged, parted, stop)
            return
        if not ins + outs:
            self._join((self._node("END"), 0), (self._node("END"), 0), f'"dir": "BIDIR", {stop}')
            return
        # Only two-way track may end, so the destination is a siding. The switch before it needs a way in and
        # a way out, and one more arm of the tree is the one that the links do not give.
        root, ports = self._tree("PASSIVE" if ins else "MOTORIZED", ins + outs + 1)
        spare = ports.pop()
        self._siding(root if ins else spare, spare if ins else root, stop)
        self.ways_in = self.ways_out = ports

    def _siding(self, way_in: QuotedPort, way_out: QuotedPort, stop: str) -> None:
        switch = self._node("FIXED")
        self._join((switch, 0), (self._node("END"), 0), f'"dir": "BIDIR", {stop}')
        self._join(way_in, (switch, 2))
        self._join((switch, 1), way_out)

    def _node(self, kind: str) -> str:
        key = f'{self._stem}{len(self.nodes)}"'
        self.nodes.append(f'{key}: {{"type": "{kind}", "metadata": {self._metadata}}}')
        return key

    def _join(self, start: QuotedPort, end: QuotedPort, more: str = "") -> None:
        self.sections.append(_section(f'{self._stem}{len(self.sections)}"', start, end,
                                      f'{more}"metadata": {_INNER}'))

    def _tree(self, kind: str, arms: int) -> tuple[QuotedPort, deque[QuotedPort]]:
        """A balanced tree of switches: its common port, and the others."""
        top = self._node(kind if arms > 1 else "THRU")
        ports = deque([(top, 1), (top, 2)][:arms])
        while len(ports) < arms:
            switch, port = self._node(kind), ports.popleft()
            self._join(*((port, (switch, 0)) if kind == "MOTORIZED" else ((switch, 0), port)))
            ports += (switch, 1), (switch, 2)
        return (top, 0), ports


def _write_object(out: TextIO, members: Sequence[str]) -> None:
    out.write("{\n  ")
    out.writelines(f",\n  {member}" if i else member for i, member in enumerate(members))
    out.write("\n}")


def write_model(out: TextIO, places: Sequence[Place], points: Array, links: Sequence[Link],
                through_centroids: bool) -> None:
    """Link number N gives the section LN:FROM>TO, and if it is two-way also LN:TO>FROM."""
    ways = [(number, start, end, link) for number, link in enumerate(links, 1)
            for start, end in [(link.start, link.end), (link.end, link.start)][:2 - link.is_one_way]]
    outs, ins = Counter(way[1] for way in ways), Counter(way[2] for way in ways)
    junctions = {place.id: _Junction(place, at, ins[place.id], outs[place.id],
                                     through_centroids or not place.is_centroid)
                 for place, at in zip(places, points.tolist())}
    sections = [section for junction in junctions.values() for section in junction.sections]
    keys = set()
    for number, start, end, link in ways:
        key = f"L{number}:{start}>{end}"
        key += "'" * (key in keys)  # the two ways between "a" and "a>a" read alike
        keys.add(key)
        measures = {LENGTH: repr(link.length), **({SPEED: repr(link.speed)} if link.speed < 1 else {})}
        sections.append(_section(_json(key), junctions[start].ways_out.pop(), junctions[end].ways_in.pop(),
                                 f'"metadata": {_json({**link.metadata, **measures})}'))
    out.write("[")
    _write_object(out, [node for junction in junctions.values() for node in junction.nodes])
    out.write(", ")
    _write_object(out, sections)
    out.write("]\n")
