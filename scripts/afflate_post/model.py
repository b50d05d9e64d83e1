"""A PRW model as its JSON, and the geometry in its metadata. `afflate graph check` judges the rest."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError
from .space import Array

POSITION, VIA, LENGTH = "afflate.position", "afflate.via", "afflate.length"
SPEED, ZONE = "afflate.speed", "afflate.zone"
INNER = "afflate.inner"  # marks the parts of a junction, which drawings leave out
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass
class Line:
    """A linked section."""

    id: str
    start: str
    end: str
    via: list[list[float]]
    length: float  # afflate.length, or infinite


@dataclass
class Drawing:
    sections: list[str]
    lines: list[Array]  # each section's points
    destinations: list[tuple[str, Array]]  # addresses, at the middles of their sections


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key!r} is repeated")
        members[key] = value
    return members


def _middle(line: Array) -> Array:
    along = np.cumsum([0, *np.linalg.norm(np.diff(line, axis=0), axis=1)])
    return np.array([np.interp(along[-1] / 2, along, coordinates) for coordinates in line.T])


class Model:
    def __init__(self, text: str | bytes, path: Path) -> None:
        """`path` names the text in messages."""
        self.path = path
        try:
            parts = json.loads(text, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as cause:
            raise InputError(f"{path}: not a model in JSON: {cause}") from cause
        if not (isinstance(parts, list) and len(parts) == 2 and all(isinstance(p, dict) for p in parts)):
            raise InputError(f"{path}: a model is an array of two objects, the nodes and then the sections")
        self.nodes: dict[str, Any] = parts[0]
        self.sections: dict[str, Any] = parts[1]

    def _metadata(self, place: str, entity: Any, key: str) -> str | None:
        metadata = entity.get("metadata", {}) if isinstance(entity, dict) else None
        if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
            raise InputError(f"{self.path}: {place} must be an object, and its metadata an object of strings")
        return metadata.get(key)

    def _numbers(self, place: str, key: str, text: str, count: int) -> list[float]:
        words = text.split()
        if len(words) != count or not all(NUMBER.fullmatch(w) and math.isfinite(float(w)) for w in words):
            wanted = "one number" if count == 1 else "three numbers, x y z"
            raise InputError(f"{self.path}: {place}: {key} has {text!r}, but needs {wanted}")
        return [float(word) for word in words]

    def positions(self) -> dict[str, list[float]]:
        """Of the placed nodes."""
        texts = {name: self._metadata(f"node {name!r}", node, POSITION) for name, node in self.nodes.items()}
        return {name: self._numbers(f"node {name!r}", POSITION, text, 3)
                for name, text in texts.items() if text is not None}

    def _line(self, name: str, section: Any) -> Line | None:
        place = f"section {name!r}"
        via, length = (self._metadata(place, section, key) for key in (VIA, LENGTH))
        if "link" not in section:
            return None
        link = section["link"] if isinstance(section["link"], dict) else {}
        start, end = (link.get(key) for key in ("startNode", "endNode"))
        if not all(isinstance(node, str) and node in self.nodes for node in (start, end)) or start == end:
            raise InputError(f"{self.path}: {place} must link two different nodes of the model, not "
                             f"{start!r} and {end!r}")
        bends = [self._numbers(place, VIA, bend, 3) for bend in (via or "").split(";") if bend.strip()]
        return Line(name, str(start), str(end), bends,
                    math.inf if length is None else self._numbers(place, LENGTH, length, 1)[0])

    def lines(self) -> list[Line]:
        return [line for name, section in self.sections.items() if (line := self._line(name, section))]

    def drawing(self) -> Drawing:
        """The sections whose ends are placed, but for the inner ones of junctions."""
        at = self.positions()
        points = {line.id: np.array([at[line.start], *line.via, at[line.end]])
                  for line in self.lines() if line.start in at and line.end in at}
        destinations = {name: self.sections[name].get("dest") for name in points}
        shown = [name for name in points if INNER not in self.sections[name].get("metadata", {})]
        return Drawing(shown, [points[name] for name in shown],
                       [(str(destination.get("address")), _middle(points[name]))
                        for name, destination in destinations.items() if isinstance(destination, dict)])

    def to_json(self) -> bytes:
        try:
            return (json.dumps([self.nodes, self.sections], indent=2, ensure_ascii=False) + "\n").encode()
        except UnicodeError as cause:
            raise InputError(f"{self.path}: a string holds half of a surrogate pair") from cause
