"""Gives every link a length and a speed in the model's units."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from ..errors import InputError, note, warn
from .sheet import LARGEST_NUMBER
from .tables import EARTH_RADIUS, Link, Place, some
from .units import FOOT, METRES_A_SECOND, Units

# Where the units agree, the median link is between these multiples of its straight distance.
LEAST_DETOUR, MOST_DETOUR = 0.9, 1.5
LEAST_SPEED = 1e-6  # that a model may hold


def _straight(a: Place, b: Place, are_degrees: bool) -> float:
    if not are_degrees:
        return math.hypot(b.x - a.x, b.y - a.y)
    east, north, from_y, to_y = map(math.radians, (b.x - a.x, b.y - a.y, a.y, b.y))
    haversine = math.sin(north / 2)**2 + math.cos(from_y) * math.cos(to_y) * math.sin(east / 2)**2
    return 2 * EARTH_RADIUS * math.asin(min(math.sqrt(haversine), 1))


def _doubt_length_unit(units: Units, ratio: float) -> None:
    """Published networks say miles and give feet. Coordinates of no known unit are in feet or metres."""
    low, high = (units.coordinate, units.coordinate) if units.coordinate else (FOOT, 1.0)
    if units.length and not low * LEAST_DETOUR <= ratio * units.length <= high * MOST_DETOUR:
        warn(f"{units.path}: long_length is '{units.length_name}', but the lengths are {ratio:.3g} times the "
             f"straight distances{' in metres' * units.are_degrees}, so their unit is taken as unknown")
        units.length = None


def fill_lengths(path: Path, links: Sequence[Link], places: Mapping[str, Place], units: Units) -> None:
    """A blank length is the straight distance, in the unit of the other lengths."""
    straight = [_straight(places[link.start], places[link.end], units.are_degrees) for link in links]
    ratios = [link.length / apart for link, apart in zip(links, straight) if link.length > 0 and apart]
    if ratios:
        _doubt_length_unit(units, median(ratios))
    if units.length and units.coordinate:
        scale, unit = units.coordinate / units.length, f" in the unit '{units.length_name}'"
    else:
        scale, unit = 1.0, " in metres" if units.are_degrees else " in the coordinates' unit"
    if ratios and not LEAST_DETOUR <= median(ratios) / scale <= MOST_DETOUR:
        scale, unit = median(ratios), f" times {median(ratios):.3g}, as the other lengths are"
    blank = [(link, apart) for link, apart in zip(links, straight) if math.isnan(link.length)]
    for link, apart in blank:
        link.length = apart * scale
    if len(blank) == len(links):
        note(f"{path} gives no 'length', so lengths are straight distances{unit}")
        units.length = units.length if units.length and units.coordinate else units.coordinate
    elif blank:
        warn(f"{path}: blank lengths are taken as straight distances{unit}: "
             f"{some([link for link, _ in blank])}")


def _convert_speeds(path: Path, links: Sequence[Link], units: Units) -> None:
    """A cell's own unit, as in '25 mph', comes before that of config.csv."""
    named = next((link for link in links if link.speed_unit), None)
    if not named:
        return
    for link in links:
        size = METRES_A_SECOND.get(link.speed_unit, units.speed)
        if link.speed > 0 and not size:
            raise InputError(f"{path}:{link.line}: the speed has no unit, but that on line {named.line} has")
        link.speed *= (size or 1) / (units.speed or METRES_A_SECOND[named.speed_unit])
    units.speed = units.speed or METRES_A_SECOND[named.speed_unit]


def share_speeds(path: Path, links: Sequence[Link], units: Units, unit: float) -> list[Link]:
    """Makes each speed a share of the fastest, and returns the links that can be ridden."""
    _convert_speeds(path, links, units)
    # A link of no length takes no time, and connectors often have a speed that is made up.
    timed = [link for link in links if link.length]
    given = [link.speed for link in timed if link.speed > 0]
    if not given:
        for link in links:
            link.speed = 1.0
        return list(links)
    fastest, usual = max(given), median(given)
    if blank := [link for link in timed if math.isnan(link.speed)]:
        warn(f"{path}: blank speeds are taken as the median, {usual:g}: {some(blank)}")
    for link in links:
        link.speed = (usual if math.isnan(link.speed) else link.speed) / fastest if link.length else 1.0
    if shut := [link for link in links if link.speed < LEAST_SPEED]:
        warn(f"{path}: links whose speed is 0 are left out: {some(shut)}")
    tick = f", so a tick is {unit * units.length / (fastest * units.speed):.3g} s" if (
        units.length and units.speed) else ""
    note(f"{path}: routes are the fastest, and --unit is the length a tick at the top speed of "
         f"{fastest:g}{tick}")
    return [link for link in links if link.speed >= LEAST_SPEED]


def divide_lengths(path: Path, links: Sequence[Link], unit: float) -> None:
    for link in links:
        if link.length / unit > LARGEST_NUMBER:
            raise InputError(f"{path}:{link.line}: the length {link.length:g} is over 1e15 times --unit")
        link.length /= unit
