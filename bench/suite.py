"""What all groups of measures share: their figures, and the sizes and layouts that were asked for."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from programs import Programs, regions


@dataclass
class Figure:
    name: str
    value: float
    unit: str = "ns"


def ratio(name: str, value: float) -> Figure:
    return Figure(name, value, "times")


@dataclass
class Suite:
    programs: Programs
    edge: int
    age: int
    layouts: list[tuple[int, int]]  # ranks and threads

    def cube(self, scale: float = 1) -> str:
        return regions(*[round(self.edge * scale)] * 3)

    def one_core(self) -> float:
        return self.programs.steer(self.cube())

    def clump(self, afflates: float, radius: float) -> list[str]:
        """A ball in the middle of the space, with its share of `afflates` at the default edge."""
        return ["population.sea.density=default", "population.sea.shape=sphere",
                f"population.sea.size={radius}",
                f"population.sea.count={max(round(afflates * (self.edge / 64) ** 3), 10)}"]


def layout_name(ranks: int, threads: int) -> str:
    return f"{ranks} rank{'s' * (ranks > 1)} x {threads} thread{'s' * (threads > 1)}"


def two_copies(time: Callable[[], float], alone: float) -> float:
    """Their speed-up. Two cores that share memory may fall short of 2 whatever the program."""
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(lambda _: alone / time(), range(2)))
