"""Centroids, and the nodes at which each zone's trips start and end."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import note
from .tables import Link, Place, some, whole_number


def mark_centroids(places: Sequence[Place]) -> None:
    """Where each node is a zone of its own, as in Sioux Falls, the nodes are also the junctions."""
    own = {place.id for place in places if place.zone == whole_number(place.id)}
    has_zones = any(place.zone for place in places)
    for place in places:
        is_typed = "centroid" in place.kind.lower() and "connector" not in place.kind.lower()
        place.is_centroid = is_typed or (place.id in own and len(own) < len(places))
        if is_typed and has_zones and not place.zone:
            place.zone = whole_number(place.id)


def kept_places(path: Path, places: Mapping[str, Place], links: Sequence[Link]) -> list[Place]:
    """Those with links, and one for each zone that has none, whose trips then count as having no route."""
    kept = {link.start for link in links} | {link.end for link in links}
    zones: dict[str, list[Place]] = defaultdict(list)
    for place in places.values():
        if place.zone:
            zones[place.zone].append(place)
    for members in zones.values():
        linked = [place for place in members if place.id in kept] or members[:1]
        for place in [place for place in linked if place.is_centroid] or linked:
            place.serves_zone = True
            kept.add(place.id)
    if unused := [repr(key) for key in places if key not in kept]:
        note(f"{path}: nodes with no links are left out: {some(unused)}")
    return [place for key, place in places.items() if key in kept]
