"""The copies of a simulation's state that are handed out.

One that has a name is the user's to edit and assign back. A change to one that has none, as in
`sim.afflates["speed"][0] = 1`, could never be seen again, so it is refused. Reference counts tell them apart.
"""

import sys
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np

from ._handle import Array
from .errors import InputError


class _Nameless:
    """Finds the counts of an object that has no name, which depend on the interpreter."""

    def __setitem__(self, *arguments: Any) -> None:
        _Nameless.references = sys.getrefcount(self)

    def call(self, *arguments: Any) -> int:
        return sys.getrefcount(self)

    references = 0


_Nameless()[0] = 0


def _guarded(method: Callable[..., Any]) -> Any:
    is_item = method.__name__ == "__setitem__"
    nameless = _Nameless.references if is_item else _Nameless().call()

    def change(self: Any, *arguments: Any, **options: Any) -> Any:
        names = sys.getrefcount(self) - nameless
        owner = getattr(self, "base", None)
        if owner is None:
            owner = self
        else:
            fresh = object()
            names += sys.getrefcount(owner) - sys.getrefcount(fresh) - 1
        # In `copy[:, 0] += 1` the value is a view, which refers to the copy too.
        names -= is_item and getattr(arguments[-1], "base", None) is owner
        # From Python 3.14 on, a function's variable may lend its reference to the call.
        if (names <= 0 and hasattr(owner, "_advice")
                and not any(each is self for each in sys._getframe(1).f_locals.values())):
            raise InputError(f"this would change only a copy: {owner._advice}")
        return method(self, *arguments, **options)
    return change


class Copy(np.ndarray[Any, np.dtype[Any]]):
    """An array like any other. What is worked out from it, printed or pickled is a plain one."""

    _advice: str
    __setitem__ = _guarded(np.ndarray.__setitem__)
    fill = _guarded(np.ndarray.fill)
    put = _guarded(np.ndarray.put)
    sort = _guarded(np.ndarray.sort)

    def __array_wrap__(self, array: Any, *details: Any) -> Any:
        return array if array is self else np.asarray(array) if array.ndim else array[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)


def empty(shape: tuple[int, ...], dtype: Any, place: str) -> Array:
    """`place` is the expression that gives it, and takes it back."""
    copy = Copy(shape, dtype)
    copy._advice = f"write `values = {place}`, change those, and then write `{place} = values`"
    return copy


class Bonds(dict[str, Array]):
    _advice = "bonds cannot be set"
    __setitem__ = _guarded(dict.__setitem__)

    def __init__(self, columns: dict[str, Array]) -> None:
        for name, values in columns.items():
            copy = values.view(Copy).copy()
            copy._advice = self._advice
            super().__setitem__(name, copy)
