"""The model graph in a snapshot."""

from functools import cached_property
from pathlib import Path

from . import hdf
from .errors import InputError
from .model import Model


class Graph:
    """Four tables, such as `graph.sections["id"]` and `graph.traffic["entries"]`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with hdf.opened(path) as file:
            if "model" not in file:
                raise InputError(f"{path} holds no model: it is stored by a run with [model] file = ...")
        self.nodes, self.sections, self.destinations, self.traffic = (
            hdf.Table(path, f"model/{name}", f"column of {name}")
            for name in ("nodes", "sections", "destinations", "traffic"))

    @cached_property
    def model(self) -> Model:
        """All of it, metadata included: `model.nodes` and `model.sections` are as in the JSON file."""
        with hdf.opened(self.path) as file:
            return Model(bytes(file["model/json"][()]), self.path)

    @cached_property
    def section_metadata(self) -> list[dict[str, str]]:
        """By row of `sections`, which are in the order of their ids."""
        return [section.get("metadata", {}) for _, section in sorted(self.model.sections.items())]
