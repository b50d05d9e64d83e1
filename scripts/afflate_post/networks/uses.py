"""Which links a kind of traveller may take, by GMNS's allowed_uses."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import InputError, note
from .sheet import Sheet
from .tables import Link, some

ALL = "all"
# As in the specification's own use_group.csv.
USUAL_GROUPS = {"auto": {"car", "truck", "bus"}, "car": {"sov", "hov2", "hov3+"}}
# A group as a traveller is its commonest member, so that cars keep out of bus lanes.
COMMONEST = {"auto": "sov", "car": "sov"}
UNMOTORISED = {"walk", "bike"}


def split(cell: str) -> set[str]:
    return {word for part in re.split(r"[,;|]", cell.lower()) if (word := part.strip(" \t[]'\""))}


def read_groups(path: Path) -> dict[str, set[str]]:
    sheet = Sheet(path, {"group": "use_group", "uses": "uses"}, {})
    return {cells["group"].lower(): split(cells["uses"]) for cells, _ in sheet}


def _words_that_admit(uses: set[str], groups: Mapping[str, set[str]]) -> set[str]:
    words = {ALL, *uses, *(COMMONEST[use] for use in uses if use in COMMONEST)}
    while more := {name for name, members in groups.items() if name not in words and members & words - {ALL}}:
        words |= more
    return words


def allowed(path: Path, links: Sequence[Link], uses: set[str], groups: Mapping[str, set[str]]) -> list[Link]:
    """Those that any of `uses` may take. A link that names no use is open to all."""
    words = _words_that_admit(uses, {**USUAL_GROUPS, **groups})
    named = {cell: split(cell) for cell in {link.uses for link in links}}
    shut = {cell for cell, listed in named.items() if listed and not listed & words and ALL not in uses}
    kept = [link for link in links if link.uses not in shut]
    if shut:
        wanted = ",".join(sorted(uses))
        others = some(sorted({repr(word) for cell in shut for word in named[cell]}))
        if not kept:
            raise InputError(f"{path}: no link allows the use '{wanted}', but {others}: name one with --use")
        note(f"{path}: {len(links) - len(kept)} of {len(links)} links are left out, since they allow "
             f"{others} but not '{wanted}' (--use)")
    return kept
