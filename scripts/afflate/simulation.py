"""A simulation's life."""

import os
import sys
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from ctypes import byref, c_char_p, c_int, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import copies, plotting
from ._handle import Array, Handle, converted
from ._library import ALL_RANKS, THIS_RANK, ColumnValues, call, encoded, library, lock
from .errors import InputError, RunError
from .views import BOND_PREFIX, Afflates, Fields, Parameters, Stats

Path = str | os.PathLike[str]
_PARTS = ("afflates", "local", "parameters", "fields", "populations", "rank", "ranks", "dt", "box")
_SET_ADVICE = 'set= takes one mapping of SECTION.KEY to values, such as {"run.seed": 2}'


def _as_typed(key: str, value: object) -> str:
    """A value as --set takes it."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if not isinstance(key, str) or isinstance(value, Mapping):
        raise InputError(_SET_ADVICE)
    is_parameter = key.strip().lower().startswith("parameters.")
    if isinstance(value, Iterable):
        items = [_as_typed(key, item) for item in value]
        return f"vec({', '.join(items)})" if is_parameter else " ".join(items)
    if isinstance(value, (bool, np.bool_)):
        return str(int(value)) if is_parameter else "yes" if value else "no"
    return "default" if value is None else str(value)


class Simulation:
    """Under mpirun, every rank makes each call with the same arguments, and gets the same result.

    The exceptions send no message: `local`, `tick`, `time`, `finished`, `len` and reading a parameter.
    """

    def __init__(self, path: Path | None = None, *, text: str | None = None,
                 set: Mapping[str, object] | None = None, comm: Any = None) -> None:
        """Builds tick 0, or the state of run.start, from a configuration file or its `text`.

        `set` has overrides, such as {"run.seed": 2}. `comm` is an mpi4py communicator, by default all ranks.
        """
        if (path is None) == (text is None):
            raise InputError("give either a configuration's path or text=")
        if isinstance(path, str) and "\n" in path:
            raise InputError("the path has several lines; give a configuration's own text as text=")
        if not isinstance(set or {}, Mapping):
            raise InputError(_SET_ADVICE)
        if comm is not None and not (isinstance(comm, getattr(sys.modules.get("mpi4py.MPI"), "Comm", ()))
                                     and comm):
            raise InputError("comm= takes a communicator of mpi4py that is neither null nor freed")
        overrides = [encoded(f"{key}={_as_typed(key, value)}") for key, value in (set or {}).items()]
        pointer = c_void_p()
        with lock:
            call(library.aff_host_create, None if comm is None else byref(c_int(comm.py2f())),
                 None if path is None else encoded(path), encoded(text or ""),
                 (c_char_p * (len(overrides) + 1))(*overrides), byref(pointer))
        self._handle = handle = Handle(pointer.value or 0)
        self.afflates, self.local = Afflates(handle, ALL_RANKS), Afflates(handle, THIS_RANK)
        self.parameters, self.fields = Parameters(handle), Fields(handle)
        self.populations = handle.names(library.aff_simulation_population)
        self.rank: int = handle.ask(library.aff_simulation_rank)
        self.ranks = handle.ranks
        scales, regions = handle.ask(library.aff_simulation_scales), handle.ask(library.aff_simulation_space)
        self.dt: float = scales.dt
        self.box: tuple[float, ...] = tuple(scales.size[:3 if regions.extent[2] > 1 else 2])
        self._statistics: dict[str, tuple[int, bool]] = {}
        for index, name in enumerate(handle.names(library.aff_simulation_statistic, None)):
            handle.ask(library.aff_simulation_statistic, index, byref(is_whole := c_int()))
            self._statistics[name] = index, bool(is_whole)
        self._is_made = True

    def __setattr__(self, name: str, value: object) -> None:
        """Python would take `sim.dt = 1`, and the simulation would never see it. A subclass may add names."""
        is_ours = type(self) is Simulation or name in _PARTS
        if is_ours and "_is_made" in vars(self) and not name.startswith("_"):
            raise AttributeError(f"cannot set .{name}: assign to sim.parameters[NAME], sim.afflates[NAME] or "
                                 "sim.fields[NAME], or give set= to a new Simulation")
        super().__setattr__(name, value)

    def close(self) -> None:
        """Frees it. So does the end of a `with` block, and dropping it with all its parts."""
        if self._handle.is_open:
            try:
                self._handle.complete_row()
                # A rank that has made a call alone is waiting for this one, and now gets an error.
                with suppress(RunError):
                    self._handle.agree("closing a simulation")
            finally:
                self._handle.close()

    def __enter__(self) -> "Simulation":
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if failure and self.ranks > 1:
            self._handle.close()  # the other ranks may be waiting anywhere
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("a simulation cannot be copied or pickled; write a snapshot, and give set= both "
                        "that, as run.start, and the parameters that you have changed")

    def step(self, ticks: int = 1) -> None:
        """Takes ticks, and stops early at `finished`. Ctrl-C stops it between two of them."""
        if type(ticks) is not int or not 0 <= ticks < 2**63:
            with self._handle.checking():
                is_number = isinstance(ticks, (int, float, np.integer, np.floating))
                if not is_number or not 0 <= ticks < 2**63 or ticks % 1:
                    raise InputError(f"cannot take {ticks!r} ticks: give a whole number, 0 or more")
                ticks = int(ticks)
        goal = self.tick + ticks if ticks > 1 else 0
        self._handle.change(library.aff_host_step, ticks)
        while goal and self.tick < goal and not self.finished:
            self._handle.change(library.aff_host_step, goal - self.tick)

    @property
    def tick(self) -> int:
        return int(self._handle.ask(library.aff_simulation_counts).tick)

    @property
    def time(self) -> float:
        return self.tick * self.dt

    @property
    def finished(self) -> bool:
        """Whether the line `finished` of [global] is true."""
        return bool(self._handle.ask(library.aff_simulation_is_finished))

    @property
    def digest(self) -> str:
        """A hash of the whole state, as in run.json."""
        self._handle.agree("reading the digest")
        return f"{self._handle.ask(library.aff_simulation_digest):016x}"

    @property
    def stats(self) -> Stats:
        """This tick's row of stats.csv."""
        row: Stats | None = self._handle.lazy_row() if self._handle.lazy_row else None
        return Stats(self._handle, self._statistics) if row is None else row

    @property
    def bonds(self) -> dict[str, Array]:
        """Each bond once, in order: the ids `a` and `b`, with a below b, and any values from their table."""
        names = [name for name in self.afflates._forms if name.startswith(BOND_PREFIX)]
        ids = self.afflates["id"]
        partners = self.afflates[names[0]] if names else np.zeros((len(ids), 0), np.uint64)
        rows, places = np.nonzero(partners > ids[:, None])
        values = {name.removeprefix(BOND_PREFIX): self.afflates[name][rows, places] for name in names[1:]}
        return copies.Bonds({"a": ids[rows], "b": partners[rows, places], **values})

    def add(self, population: str | int, position: ArrayLike, **columns: ArrayLike) -> Array:
        """Adds an afflate for each row of `position`, and returns their ids. They count as emitted.

        A column may have one value for all. Those not given come from the population's keys and [attributes].
        """
        with self._handle.checking():
            places = converted(position, "the column 'position'", "float64")
            if places.shape == (0,):
                places = places.reshape(0, len(self.box))
            rows = len(places) if places.ndim > 1 else 1
            columns["position"] = places
            arrays = {name: self.afflates._fitted(name, values, rows) for name, values in columns.items()}
            key = encoded(self.afflates._name_of(population))
        given = (ColumnValues * len(arrays))()
        for each, (name, array) in zip(given, arrays.items()):
            each.name, each.values = encoded(name), array.ctypes.data
        first = c_uint64()
        self._handle.change(library.aff_simulation_add, key, rows, given, len(given), byref(first))
        return np.arange(rows, dtype=np.uint64) + np.uint64(first.value)

    def remove(self, ids: ArrayLike | Set[int]) -> None:
        """Removes afflates, which then count as escaped."""
        with self._handle.checking():
            listed = sorted(ids) if isinstance(ids, Set) else ids
            array = converted(listed, "the list of ids", "uint64").flatten()
            if np.asarray(listed).dtype == bool:
                raise InputError('remove takes ids, not a mask: give sim.afflates["id"][mask]')
        self._handle.change(library.aff_simulation_remove, array.ctypes.data, array.size)

    def snapshot(self, path: Path) -> None:
        """Writes the state, with all afflates and the meshes of output.fields, into a folder that exists."""
        with self._handle.checking():
            name = encoded(path)
        self._handle.read(library.aff_host_snapshot, name)

    def plot(self, colour: str | ArrayLike | None = None, axes: Any = None, **style: Any) -> Any:
        """Draws the afflates from above with Matplotlib, and returns the axes.

        `colour`, or `color`, names a column, a field or a colour, or has a value for each afflate. `style`
        goes to `scatter`.
        """
        return plotting.draw(self.afflates, self.fields, self.populations, self.box, colour, axes, style)

    def __repr__(self) -> str:
        if not self._handle.is_open:
            return "<Simulation, closed>"
        return f"<Simulation of {len(self.afflates)} afflates at tick {self.tick}>"
