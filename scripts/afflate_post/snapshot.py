"""One snapshot or checkpoint."""

import math
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from . import hdf
from .errors import InputError, missing
from .graph import Graph
from .openings import Openings
from .space import Array
from .table import Columns

FORMAT_VERSION = 2


class Snapshot:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with hdf.opened(self.path) as file:
            about = file["afflate"]
            hdf.check_version(self.path, about, FORMAT_VERSION)
            self.tick = int(about.attrs["tick"])
            periodic = [word == b"periodic" for word in about.attrs["boundary"]]
            self.space, self.units = hdf.geometry(about.attrs, periodic)
            self.time = self.tick * self.units.dt
            self._has_background = "background" in about
            self.is_sample = about.attrs.get("afflates_stored") == b"selected"
            self.has_all_afflates = not self.is_sample and f"data/{self.tick}/particles/afflates" in file

    @cached_property
    def meshes(self) -> hdf.Table:
        """The meshes as they are stored."""
        return hdf.Table(self.path, f"data/{self.tick}/meshes", "field")

    @cached_property
    def afflates(self) -> hdf.Table:
        """`id`, `position`, `heading`, `speed`, `weighting`, `pta`, `population` and the attributes."""
        table = hdf.Table(self.path, f"data/{self.tick}/particles/afflates", "afflate column")
        if not table:
            raise InputError(f"{self.path} holds no afflates: they are stored with output.afflates = all")
        return table

    @cached_property
    def afflate_count(self) -> int:
        """In the run, whether they are stored or not."""
        with hdf.opened(self.path) as file:
            return int(np.sum(hdf.read(file["afflate/counters/afflates"])))

    @property
    def has_bonds(self) -> bool:
        return "bonds/0" in self.afflates

    @cached_property
    def bonds(self) -> Columns:
        """The ids `a` and `b`, and any values, as in bonds.file. Rows rise by `a`, which is below `b`.

        Of selected afflates, it has the bonds whose ends are both stored.
        """
        afflates, ids = self.afflates, self.afflates["id"]
        slots = [name for name in afflates if re.fullmatch(r"bonds/\d+", name)]
        names = [name.removeprefix("bonds/0_") for name in afflates if name.startswith("bonds/0_")]
        parts: list[list[Array]] = [[ids[:0], ids[:0]] + [np.zeros(0, np.float32)] * len(names)]
        for slot in slots:
            partners = afflates[slot]
            kept = (partners > ids) & (np.isin(partners, ids) if self.is_sample else True)
            parts.append([ids[kept], partners[kept], *(afflates[f"{slot}_{name}"][kept] for name in names)])
        columns = [np.concatenate(column) for column in zip(*parts)]
        order = np.lexsort((columns[1], columns[0]))
        return Columns({name: column[order] for name, column in zip(["a", "b", *names], columns)})

    @cached_property
    def populations(self) -> list[str]:
        """The names that the `population` column indexes."""
        with hdf.opened(self.path) as file:
            return [str(name) for name in hdf.read(file["afflate/populations"])]

    @cached_property
    def configuration(self) -> str:
        """The settings in force, as INI text."""
        with hdf.opened(self.path) as file:
            about = file["afflate"]
            return str(hdf.read(about["configuration"])) if "configuration" in about else ""

    def section(self, name: str) -> dict[str, str]:
        """The keys of one section of the configuration."""
        lines = f"\n{self.configuration}".partition(f"\n[{name}]\n")[2].partition("\n[")[0]
        return dict(re.findall(r"^(\w+) = (.*)", lines, re.MULTILINE))

    def members(self, population: str | None) -> Any:
        """An index of the afflates' rows: those of one population, or all."""
        if population is None:
            return np.s_[:]
        if population not in self.populations:
            raise missing(self.path, "population", population, self.populations)
        return self.afflates["population"] == self.populations.index(population)

    def column(self, name: str, population: str | None = None) -> Array:
        """A record of the afflates, which may be named as in a table too: `weight`, `x`, `heading_x`."""
        names = (name, {"weight": "weighting"}.get(name, f"position/{name}"), "/".join(name.rsplit("_", 1)))
        values = self.afflates[next((each for each in names if each in self.afflates), name)]
        values = values[self.members(population)]
        return values[:, :self.space.dimensions] if values.ndim == 2 else values

    def positions(self, population: str | None = None) -> Array:
        """A row an afflate, and a column a dimension."""
        positions = self.column("position", population)
        if not ((positions >= 0) & (positions < self.space.sides)).all():
            raise InputError(f"{self.path}: damaged: an afflate lies outside the space")
        return positions

    def counts(self, population: str | None = None) -> Array:
        """The afflates in each region, from the mesh if that will do."""
        if population is None and "count" in self.meshes:
            return self.meshes["count"].astype(np.int64)
        if self.is_sample:
            raise InputError(f"{self.path} holds only selected afflates, so they cannot be counted: see "
                             "output.afflates")
        shape, regions = self.space.regions[::-1], self.space.regions_of(self.positions(population))
        return np.bincount(regions, minlength=math.prod(shape)).reshape(shape)

    @property
    def clearance(self) -> Array | None:
        """The distance from each region's middle to the nearest wall, negative inside one, or None."""
        return self.meshes["clearance"] if "clearance" in self.meshes else None

    @property
    def _stores_open(self) -> bool:
        """The name may be that of a user's field."""
        return all(name in self.meshes for name in ("clearance", "open")) and not self.section("field.open")

    def openings(self) -> Openings | None:
        """What the walls leave of each region, or None without walls."""
        if (clearance := self.clearance) is None:
            return None
        return Openings(self.space, clearance, self.meshes["open"] if self._stores_open else None)

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.path)

    def _stored_name(self, name: str) -> str:
        """openPMD allows only letters, digits and _ in a mesh's name."""
        if not name.startswith("density."):
            return name
        population = name.removeprefix("density.")
        if population not in self.populations:
            raise missing(self.path, "population", population, self.populations)
        plain = re.sub(rb"\W", b"_", population.encode()).decode()
        stored = f"density{'' if plain == population else self.populations.index(population)}_{plain}"
        if stored not in self.meshes:
            raise InputError(f"{self.path} has no field '{name}': it is stored if output.fields names it")
        return stored

    def field(self, name: str, part: Any = ()) -> Array:
        """A mesh, indexed z y x, or only `part` of it, such as `np.s_[32]`.

        Two more are derived: `mass` is the density less the background, and `charge` is mass times polarity.
        """
        if name == "charge":
            return np.asarray(self.mass(part) * self.field("polarity", part))
        if name == "mass" and name not in self.meshes:
            return self.mass(part)
        return self.meshes.read(self._stored_name(name), part)

    def mass(self, part: Any = ()) -> Array:
        """The density less the background, even if a user's field is called mass."""
        density = self.meshes.read("density", part)
        if not self._has_background:
            return density
        with hdf.opened(self.path) as file:
            return np.asarray(np.maximum(density - hdf.read(file["afflate/background"], part), 0))

    def scalar(self, name: str | None, part: Any = ()) -> Array:
        """A field with one number a region. With no name, `mass`, or `count` if density was not stored."""
        values = self.field(name or self.default_field, part)
        if values.ndim > 3:
            raise InputError(f"{name} is a vector: name one component, such as {name}/x")
        return values

    def region_worth(self, name: str | None) -> float:
        """What turns a field's value into the amount in a region: its volume, unless that is a count."""
        return 1 if (name or self.default_field) == "count" else self.space.region_volume

    def is_amount(self, name: str | None) -> bool:
        """Whether the field adds up afflates, so that a region holds the less of it the more is wall."""
        name = name or self.default_field
        return name.startswith(("count", "mass", "charge", "density")) and not self.is_own_field(name)

    def capacity(self, name: str | None) -> Array | None:
        """How much open space stands behind each of a field's values, in regions; None without walls."""
        if (openings := self.openings()) is None or self._is_of_walls(name or ""):
            return None
        if (name or self.default_field) == "count":
            return openings.shares
        ambient, own = self.section("ambient"), self.section(f"field.{name}")
        if not self.is_amount(name) and "sum" not in own:
            return openings.is_open.astype(float)
        passes = int(own.get("smoothing", ambient.get("smoothing", 0)))
        return openings.spread(passes, ambient.get("interpolation") == "linear")

    def weights(self, name: str | None) -> Array | None:
        """`capacity`, with 0 where the region's middle is in a wall."""
        capacity = self.capacity(name)
        return None if capacity is None else np.where(self.meshes["clearance"] < 0, 0, capacity)

    def defined(self, name: str | None) -> Array:
        """`scalar` over its `weights`, with NaN in walls and where it is a ratio to a mass of 0."""
        values, weights = self.scalar(name), self.weights(name)
        if weights is not None:
            # A background is not shared out as the afflates are.
            extra = values - self.mass() if name == "density" and self._has_background else 0
            divisors = np.where(weights > 0, weights, np.nan).astype(np.result_type(values, np.float32))
            values = (values - extra) / divisors + extra
        if (name or "").partition("/")[0] not in ("polarity", "wind"):
            return values
        if "density" in self.meshes:
            return np.where(self.mass() > 0, values, np.nan)
        if "wind" in self.meshes:
            return np.where(self.field("wind").any(axis=-1), values, np.nan)
        return values

    @property
    def default_field(self) -> str:
        if "count" in self.meshes and "density" not in self.meshes:
            return "count"
        return "density" if "mass" in self.meshes else "mass"

    def _is_of_walls(self, name: str) -> bool:
        return name == "clearance" or name == "open" and self._stores_open

    def is_own_field(self, name: str) -> bool:
        """Whether it is from a [field.NAME] or the walls, and so is no measure of the afflates' mass."""
        if re.fullmatch(r"count|first|density|polarity|(wind|gradient)/.", name) or name not in self.meshes:
            return False
        return not re.match(r"density\d*_", name)

    def length_power(self, name: str) -> int:
        """The power of length in a field's unit. That of a user's own is unknown, and given as 0."""
        dimensions = self.space.dimensions
        if self.is_own_field(name):
            return int(name == "clearance")
        if name.startswith("gradient"):
            return -dimensions - 1
        return -dimensions * name.startswith(("mass", "charge", "density"))

    def __repr__(self) -> str:
        return f"Snapshot({str(self.path)!r})"
