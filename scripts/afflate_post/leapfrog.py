"""Velocities at the moment of the positions, for a rule that kicks them and then moves by them.

The stored velocity is that of the move before, and so is half a step old. The one at the snapshot's time lies
half way to the next, which only the engine can work out.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .errors import warn
from .snapshot import Snapshot
from .space import Array

PAIR_SECTIONS = r"^\[((?:neighbours|bonds|match)(?:\..*)?)\]$"
# Half of a random kick has a quarter of its variance, so the mean would be too cold. The stored one is not.
RANDOM = re.compile(r"\b(?:\w+_)?(uniform|normal|normal_vector|direction)\s*\(", re.IGNORECASE)


def _is_leapfrog(snapshot: Snapshot, rule: str) -> bool:
    """Whether the new velocity follows from the old one and dt, by no random value, and gives the move."""
    own = snapshot.section(rule)
    if "velocity" not in own or "move" in own or "step" in own:
        return False
    others = ["parameters", *re.findall(PAIR_SECTIONS, snapshot.configuration, re.MULTILINE)]
    sections = [own, *map(snapshot.section, others)]
    read: set[str] = set()
    waiting = [own["velocity"]]
    while waiting:
        if RANDOM.search(formula := waiting.pop()):
            return False
        names = set(re.findall(r"\w+", formula)) - read
        read |= names
        waiting += [section[name] for section in sections for name in names if name in section]
    return {"velocity", "dt"} <= {name.lower() for name in read}


@contextmanager
def _engine_silenced() -> Iterator[None]:
    """It would warn of each idle key, and the stored settings give them all."""
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as kept:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)


def _next_velocities(snapshot: Snapshot, rules: set[str]) -> tuple[Array, Array] | None:
    """With their ids, in order. Nobody moves, since a wall would turn them."""
    # Reading a snapshot must never load the code that it names.
    changes = {"run.start": snapshot.path.absolute(), "run.ticks": snapshot.tick + 1, "rules.plugin": None,
               **{f"{rule}.move": "0 * velocity" for rule in rules}}
    try:
        import afflate

        try:
            with _engine_silenced(), afflate.Simulation(text=snapshot.configuration, set=changes) as branch:
                branch.step()
                return branch.afflates["id"], branch.afflates["velocity"]
        except (afflate.InputError, afflate.RunError) as failure:
            cause = str(failure).partition("\n")[0]
    except ImportError as failure:
        cause = str(failure)
    warn(f"the velocities are left half a step old, since the engine cannot take the next tick: {cause}")
    return None


class Velocities:
    """Of one run's snapshots. After one that the engine cannot go on from, it leaves all as they are."""

    def __init__(self) -> None:
        self._has_failed = False

    def bring_up_to_date(self, snapshot: Snapshot, ids: Array, populations: Array, velocities: Array) -> None:
        """The rows are in order of id. Those of tick 0 stay as they were given."""
        if self._has_failed or not snapshot.tick or not len(ids) or "plugin" in snapshot.section("rules"):
            return
        rules = [f"rule.{name}" if f"\n[rule.{name}]\n" in snapshot.configuration else "rule"
                 for name in snapshot.populations]
        leaping = {rule for rule in set(rules) if _is_leapfrog(snapshot, rule)}
        if not leaping:
            return
        if (found := _next_velocities(snapshot, leaping)) is None:
            self._has_failed = True
            return
        _, rows, later = np.intersect1d(ids, found[0], assume_unique=True, return_indices=True)
        leaps = np.array([rule in leaping for rule in rules])[populations[rows]]
        own = np.s_[rows[leaps], :found[1].shape[1]]
        velocities[own] += (found[1][later[leaps]] - velocities[own]) / 2
