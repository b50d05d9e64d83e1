"""What GMNS's config.csv says of units and coordinates."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import warn
from .sheet import Sheet

FOOT, MILE = 0.3048, 1609.344
METRES = {name: size for size, names in {
    1.0: "m meter meters metre metres", 1000.0: "km kilometer kilometers kilometre kilometres",
    FOOT: "ft foot feet us-ft", 3 * FOOT: "yd yard yards", MILE: "mi mile miles"}.items()
    for name in names.split()}
METRES_A_SECOND = {name: size for size, names in {
    1.0: "m/s mps", 1 / 3.6: "km/h kph kmh kmph", FOOT: "ft/s fps", MILE / 3600: "mph mi/h"}.items()
    for name in names.split()}
# EPSG numbers its geographic systems from 4001 to 4999; 6318 and 7844 are NAD83(2011) and GDA2020.
_GEOGRAPHIC = re.compile(r"(.*epsg\W*)?(4\d{3}|6318|7844)(\.0)?|wgs ?-?(19)?84|.*(crs:?84|longlat|latlong).*|"
                         r"geog(cs|crs)\[.*")
_UTM = re.compile(r"(.*epsg\W*)?(32[67][0-6]\d|269[01]\d|258[23]\d)(\.0)?|.*\butm\b.*")


@dataclass
class Units:
    """Sizes are in metres and seconds, or None where they are not known."""

    path: Path | None = None
    are_degrees: bool = False
    coordinate: float | None = None  # of a straight distance, which for degrees is in metres
    length: float | None = None
    length_name: str = ""
    speed: float | None = None

    def use_degrees(self) -> None:
        self.are_degrees, self.coordinate = True, 1.0


def read(path: Path) -> Units:
    sheet = Sheet(path, {}, {name: name for name in ("long_length", "speed", "crs")})
    rows = [{role: cell.lower() for role, cell in cells.items()} for cells, _ in sheet]
    if not (rows and any(rows[0].values())):
        return Units()
    length, speed, crs = rows[0]["long_length"], rows[0]["speed"], rows[0]["crs"]
    units = Units(path, length=METRES.get(length), length_name=length, speed=METRES_A_SECOND.get(speed))
    for name, word, size in ("long_length", length, units.length), ("speed", speed, units.speed):
        if word and not size:
            warn(f"{path}: {name} is {word!r}, which is no known unit, so it is ignored")
    if _GEOGRAPHIC.fullmatch(crs):
        units.use_degrees()
    elif named := re.search(r"\+units=(\S+)", crs):
        units.coordinate = METRES.get(named[1])
    elif _UTM.fullmatch(crs):
        units.coordinate = 1.0
    return units
