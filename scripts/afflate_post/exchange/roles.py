"""What the user says that a file's columns mean, with --column ROLE=NAME."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..csv_reader import key
from ..errors import InputError, missing

UNUSED = "unused"
ROLES = ("x", "y", "z", "vx", "vy", "vz", "hx", "hy", "hz", "quatw", "quati", "quatj", "quatk", "id", "type",
         "frame", "time", "speed", "weight", "pta", UNUSED)


@dataclass
class Roles:
    pairs: Sequence[tuple[str, str]] = ()  # a role and a column's name

    def rename(self, names: Sequence[str], own: Mapping[str, str], usual: Sequence[str] = ()) -> list[str]:
        """The names by which a reader knows the columns; an empty one is not to be read.

        `own` has the format's names for roles, and `usual` the columns' names if none had a role.
        """
        given = {key(name): own.get(role, role) for role, name in self.pairs}
        return ["" if given.get(key(name)) == UNUSED else
                given.get(key(name), "" if key(otherwise) in given.values() else otherwise)
                for name, otherwise in zip(names, usual or names)]

    def check(self, place: object, names: Sequence[str], lacking: Sequence[str] = ()) -> None:
        """`lacking` are the roles that the format has no use for."""
        for i, (role, name) in enumerate(self.pairs):
            if role in lacking:
                raise InputError(f"{place}: no column of this format can have the role {role}")
            if key(name) not in map(key, names):
                raise missing(place, "column", name, filter(None, names))
            if any(role == other != UNUSED or key(name) == key(taken) for other, taken in self.pairs[:i]):
                raise InputError(f"--column {role}={name}: a role has one column, and a column one role")
