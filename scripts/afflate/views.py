"""The mappings through which a simulation's state is read and set."""

import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from ctypes import byref, c_double, c_size_t
from itertools import count, takewhile
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import copies
from ._handle import Array, Handle, converted, shaped
from ._library import ALL_RANKS, NUMBER_TYPES, encoded, library, lock
from .errors import Error, InputError, RunError, unknown

Value = TypeVar("Value")
BOND_PREFIX = "bonds."


class _View:
    def __setattr__(self, name: str, value: object) -> None:
        """Python would take `sim.parameters.noise = 1`, and the simulation would never see it."""
        if not name.startswith("_"):
            advice = "a row is only read" if isinstance(self, Stats) else f'write ["{name}"] = ... instead'
            raise AttributeError(f"cannot set .{name}: {advice}")
        super().__setattr__(name, value)


class _Named(_View, Mapping[str, Value], Generic[Value]):
    """Listing the names reads no values, and so sends no message."""

    _kind: str

    def __init__(self, handle: Handle, names: dict[str, Any]) -> None:
        self._handle, self._names = handle, names

    def _about(self, name: str) -> Any:
        if name not in self:
            raise unknown(self._kind, name, self._names)
        return self._names[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self._names)})"


class Stats(_Named[float]):
    """One tick's row of stats.csv, which keeps its values when the simulation goes on.

    A lone rank works out only the columns that are read, unless the row is still held when the state changes.
    """

    _kind = "statistic"

    def __init__(self, handle: Handle, names: dict[str, tuple[int, bool]]) -> None:
        self._handle, self._names = handle, names
        self._values: Any = None
        if handle.ranks > 1:
            self._complete()
        else:
            handle.lazy_row = weakref.ref(self)

    def _read(self, first: int, count: int) -> Any:
        values = (c_double * count)()
        self._handle.read(library.aff_simulation_read_statistics, first, count, values)
        return values

    def _read_or_fault(self, index: int) -> float | str:
        try:
            return float(self._read(index, 1)[0])
        except RunError as failure:
            return str(failure)

    def _complete(self) -> None:
        try:
            self._values = self._read(0, len(self))
        except RunError:  # a fault in [observe] must not cost the other columns
            self._values = [self._read_or_fault(index) for index in range(len(self))]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """pandas sorts the columns of rows that are no dicts, and a true dict could not be lazy."""
        return dict

    def __getitem__(self, name: str) -> float:
        index, is_whole = self._about(name)
        value: float | str = self._read(index, 1)[0] if self._values is None else self._values[index]
        if isinstance(value, str):
            raise RunError(value)
        return int(value) if is_whole else value

    def __repr__(self) -> str:
        with suppress(Error):
            return repr(dict(self))
        return super().__repr__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Parameters(_Named[Any]):
    """The lines of [parameters]: a float each, or an array for a vector."""

    _kind = "parameter"

    def __init__(self, handle: Handle) -> None:
        names = handle.names(library.aff_simulation_parameter)
        super().__init__(handle, {name: encoded(name) for name in names})

    def __getitem__(self, name: str) -> Any:
        values, width = (c_double * 3)(), c_size_t()
        self._handle.read(library.aff_simulation_read_parameter, self._about(name), values, byref(width))
        if width.value == 1:
            return values[0]
        vector = copies.empty((width.value,), float, f'sim.parameters["{name}"]')
        vector[:] = values[:width.value]
        return vector

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        with self._handle.checking():
            key, values = self._about(name), converted(value, f"the parameter '{name}'", "float64").flatten()
        self._handle.change(library.aff_simulation_set_parameter, key, values.ctypes.data, values.size)

    def __repr__(self) -> str:
        return repr(dict(self)) if self._handle.is_open else super().__repr__()


class Fields(_Named[Array]):
    """Copies of the meshes, indexed z, y, x. A vector has x, y and z as a last axis."""

    _kind = "field"

    def __init__(self, handle: Handle) -> None:
        meshes = handle.names(library.aff_simulation_field)
        names = {name.removesuffix("/x"): [mesh for mesh in meshes if mesh[:-1] == name[:-1]]
                 for name in meshes if name.endswith("/x")}
        super().__init__(handle, {**{mesh: [mesh] for mesh in meshes}, **names})
        self._space = handle.ask(library.aff_simulation_space)
        self._shape = tuple(self._space.extent)[::-1]

    def __getitem__(self, name: str) -> Array:
        with self._handle.checking():
            meshes = self._about(name)
            values = np.empty(self._shape)
            result = copies.empty(self._shape + (len(meshes),) * (len(meshes) > 1),
                                  np.int64 if name == "count" else np.float32, f'sim.fields["{name}"]')
        for axis, mesh in enumerate(meshes):
            self._handle.read(library.aff_simulation_read_named_field, encoded(mesh), self._space,
                              values.ctypes.data)
            result.reshape(*self._shape, -1)[..., axis] = values
        return result

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        with self._handle.checking():
            mesh, what = self._about(name)[0], f"the field '{name}'"
            plane = self._shape[1:] if self._shape[0] == 1 else ()
            array = shaped(converted(values, what, "float32"), what, self._shape, (), plane)
        self._handle.change(library.aff_simulation_set_field, encoded(mesh), array.ctypes.data)


class Afflates(_View):
    """Copies of the afflates' columns, in order of id. Its length is the number of afflates."""

    def __init__(self, handle: Handle, among: int) -> None:
        self._handle, self._among = handle, among
        self._populations = handle.names(library.aff_simulation_population)
        forms = takewhile(bool, (handle.ask(library.aff_simulation_column, index) for index in count()))
        self._forms = {form[0].name.decode(): (NUMBER_TYPES[form[0].type], form[0].width) for form in forms}

    def _form(self, name: str) -> tuple[str, tuple[int, ...]]:
        """The type, and the shape of one afflate's values."""
        if not isinstance(name, str) or name not in self._forms:
            raise unknown("column", name, self.keys())
        dtype, width = self._forms[name]
        return dtype, (width,) if width > 1 or name.startswith(BOND_PREFIX) else ()

    def _fitted(self, name: str, values: ArrayLike, rows: int) -> Array:
        dtype, shape = self._form(name)
        if name == "population" and np.asarray(values).dtype.kind in "UO":
            names, places = np.unique(np.asarray(values, str), return_inverse=True)
            indices = np.array([self._index_of(str(each)) for each in names], int)
            values = indices[places].reshape(np.shape(values))
        what = f"the column '{name}'"
        if rows == 0 and isinstance(values, (list, tuple)) and not values:
            values = np.empty((0, *shape))
        return shaped(converted(values, what, dtype), what, (rows, *shape), shape)

    def _name_of(self, population: str | int) -> str:
        if isinstance(population, (int, np.integer)) and 0 <= population < len(self._populations):
            return self._populations[population]
        if not isinstance(population, str):
            raise InputError(f"{population!r} is neither the name nor the index of a population")
        return population

    def _index_of(self, population: str) -> int:
        known = [name.lower() for name in self._populations]
        if population.lower() not in known:
            raise unknown("population", population, self._populations)
        return known.index(population.lower())

    def __getitem__(self, name: str) -> Array:
        with lock:  # or another thread could change the number of rows
            with self._handle.checking(self._among == ALL_RANKS):
                dtype, shape = self._form(name)
                view = "afflates" if self._among == ALL_RANKS else "local"
                values = copies.empty((len(self), *shape), dtype, f'sim.{view}["{name}"]')
            self._handle.read(library.aff_simulation_read_column, self._among, encoded(name),
                              values.ctypes.data)
        return values

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        with lock:
            with self._handle.checking(self._among == ALL_RANKS):
                array = self._fitted(name, values, len(self))
            self._handle.change(library.aff_simulation_set_column, self._among, encoded(name),
                                array.ctypes.data)

    def keys(self) -> list[str]:
        return [name for name in self._forms if not name.startswith(BOND_PREFIX)]

    def to_pandas(self, *names: str) -> Any:
        """A DataFrame of all the columns, or those named. A vector gives NAME_x and so on."""
        import pandas

        flat = {}
        for name in names or self.keys():
            values = np.asarray(self[name])
            flat.update({name: values} if values.ndim == 1 else
                        {f"{name}_{axis}": component for axis, component in zip("xyz", values.T)})
        return pandas.DataFrame(flat)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return int(self._handle.ask(library.aff_simulation_size, self._among))

    def __repr__(self) -> str:
        return f"Afflates({', '.join(self)})"
