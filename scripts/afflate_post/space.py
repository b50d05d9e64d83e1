"""The geometry of a run. Vectors are x y z, in the user's unit of length. Meshes are indexed z y x."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
AXES = "xyz"
MOST_REGIONS = 65_536  # along an axis
# A length that rounding has left just under a whole number of steps, as 0.3 is under 3 * 0.1, reaches it.
EXCESS = 1 + 1e-12


@dataclass(frozen=True)
class Space:
    regions: tuple[int, ...]
    periodic: tuple[bool, ...]
    size: tuple[float, ...] = ()  # by default, the regions

    def __post_init__(self) -> None:
        if len(self.regions) != 3 or not all(1 <= count <= MOST_REGIONS for count in self.regions):
            raise ValueError(f"no space has the regions {self.regions}")
        object.__setattr__(self, "size", tuple(map(float, self.size or self.regions)))
        if len(self.size) != 3 or not all(0 < side < math.inf for side in self.size):
            raise ValueError(f"no space has the size {self.size}")

    @property
    def dimensions(self) -> int:
        return 2 if self.regions[2] == 1 else 3

    @property
    def sides(self) -> Array:
        """The size, with no z in two dimensions."""
        return np.array(self.size[:self.dimensions])

    @property
    def spacing(self) -> Array:
        """A region's length along x, y and z."""
        return np.divide(self.size, self.regions)

    @property
    def region_volume(self) -> float:
        """In two dimensions, its area."""
        return float(self.spacing[:self.dimensions].prod())

    @property
    def resolution(self) -> float:
        """The shortest length that a mesh shows along every axis that it divides."""
        return float(max(self.spacing[np.greater(self.regions, 1)], default=self.sides.min()))

    def mean_distance(self, count: int) -> float:
        """The side of the square or cube that each of `count` afflates has to itself."""
        return float((self.sides.prod() / max(count, 1)) ** (1 / self.dimensions))

    def middles(self, axis: int) -> Array:
        """Of the regions along an axis."""
        return np.asarray((np.arange(self.regions[axis]) + 0.5) * self.spacing[axis])

    def regions_of(self, positions: Array) -> Array:
        """As indices into a flattened mesh."""
        axes = self.dimensions
        places = (positions[:, :axes] * (EXCESS / self.spacing[:axes])).astype(int)
        return np.asarray(np.ravel_multi_index(tuple(places.T[::-1]), self.regions[:axes][::-1], mode="clip"))

    def wrap(self, positions: Array) -> Array:
        """Brings positions into [0, size) on the periodic axes."""
        # The first remainder of a tiny negative number rounds to the size itself.
        return np.where(self.periodic, positions % self.size % self.size, positions)

    def laps(self, steps: Array) -> Array:
        """The whole sides by which each displacement passes the shortest among its periodic images."""
        return np.where(self.periodic, np.round(steps / self.size) * self.size, 0)

    def shortest(self, steps: Array) -> Array:
        """Replaces each displacement by the shortest among its periodic images."""
        return np.asarray(steps - self.laps(steps))
