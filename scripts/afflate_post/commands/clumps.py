"""Connected dense regions, followed from snapshot to snapshot.

Dense regions connect through their faces, across periodic edges too. Meshes alone are enough.

Without --threshold or --min-mass, a count or a density is compared with that of an ideal gas with as
many afflates a region. The threshold is raised until at most 5% of that gas is dense, and a clump must
hold more mass above it than the gas would show in about one snapshot of 1,000.

The CSV has a row for each clump and tick:

  tick, id, regions       ids count from 1 in the first chosen snapshot, heaviest first, and pass to the
                          clump in the next snapshot that has most of its afflates, or else overlaps it most
  mass, charge            integrals over its regions, or with --field count sums. Smoothing moves a
                          little of a clump's mass outside them
  x, y, z                 the centre of mass, with the clump put together across periodic edges
  radius, gyration        the radius of a ball or disc of equal volume, and the mass's root mean square
                          distance from the centre
  vx, vy, vz              the centre's velocity since the last snapshot, or for a new clump until the
                          next. A merger or a split makes it jump. Its afflates' velocities tell its laps of
                          a periodic box; it is empty where they leave doubt
  wind_x, wind_y, wind_z  the mean heading of its afflates
  spans                   the periodic axes round which it meets itself. Its centre there is a circular mean
  parent, absorbed        the clump that a new one split from, and those that have just merged into it

To search one population, store output.fields = density.NAME and name that with --field. The wind and
the charge are then empty, as for a field of your own, since the stored ones mix all populations.
"""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from .. import plot, table
from ..clumps import Clump, follow
from ..errors import warn
from ..snapshot import Snapshot
from . import options

HEADER = ("id", "regions", "mass", "charge", "x", "y", "z", "radius", "gyration", "vx", "vy", "vz",
          "wind_x", "wind_y", "wind_z", "spans", "parent", "absorbed")
MOST_DRAWN = 40
# The middle is dark, so that a neutral clump's line shows on white.
CHARGE_COLOURS = ("#1F5FD0", "#8C8C8C", "#D11F1F")
WALL_COLOUR = "#BFAE94"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_snapshots(parser, ticks="all")
    options.add_outputs(parser)
    options.add_criteria(parser, "--field")


def _draw_map(axes: Any, last: Snapshot, field: str | None, marked: list[tuple[Clump, Any]]) -> None:
    from matplotlib.patches import Circle

    width, height = last.space.size[:2]
    values = last.scalar(field) if last.clearance is None else last.defined(field)
    with np.errstate(invalid="ignore"):
        means = np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
    image = axes.imshow(means, origin="lower", extent=(0, width, 0, height), cmap="Greys", vmin=0,
                        interpolation="nearest")
    axes.set_facecolor(WALL_COLOUR)
    name, length = field or last.default_field, last.units.name(length=1)
    label = plot.label(plot.text(name), last.units.name(length=last.length_power(name)))
    axes.figure.colorbar(image, ax=axes, label=label + (", mean along $z$" * (last.space.dimensions == 3)))
    laps = [(-size, 0, size) if is_periodic else (0,)
            for size, is_periodic in zip((width, height), last.space.periodic)]
    for clump, colour in marked:
        x, y, _ = clump.centre
        for centre in ((x + across, y + up) for across in laps[0] for up in laps[1]):
            axes.add_patch(Circle(centre, clump.radius, fill=False, color=colour, linewidth=0.8))
        axes.annotate(clump.id, (x, y), ha="center", va="center", fontsize=5, bbox=plot.LABEL_BOX)
    axes.set(xlabel=plot.label("$x$", length), ylabel=plot.label("$y$", length), xlim=(0, width),
             ylim=(0, height), title=plot.text(last.units.when(last.tick)))


def _draw(path: Path, last: Snapshot, field: str | None, sightings: list[Clump]) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize

    histories: dict[int, list[Clump]] = defaultdict(list)
    for clump in sightings:
        histories[clump.id].append(clump)
    heaviest = [clump for clump in sightings if clump.tick == last.tick][:MOST_DRAWN]
    scale = ScalarMappable(Normalize(-1, 1), LinearSegmentedColormap.from_list("charge", CHARGE_COLOURS))
    is_charged = any(abs(clump.charge) > 0 for clump in heaviest)
    colours = [scale.to_rgba(clump.charge / clump.mass) if is_charged else plot.COLOURS[1]
               for clump in heaviest]
    with plot.panels(path, 2, height=2.8, width=3.6) as (picture, growth):
        _draw_map(picture, last, field, list(zip(heaviest, colours)))
        for clump, colour in zip(heaviest, colours):
            ticks, masses = np.transpose([(each.tick, each.mass) for each in histories[clump.id]])
            growth.plot(ticks * last.units.dt, masses, color=colour, linewidth=0.8, marker="o",
                        markersize=1.8)
        growth.set(xlabel=plot.time_label(last.units), ylabel="mass of the marked clumps", yscale="log")
        if is_charged:
            growth.figure.colorbar(scale, ax=growth, label="charge / mass")


def execute(arguments: Namespace) -> None:
    snapshots = options.snapshots(arguments.run, arguments.ticks)
    criteria = options.criteria(arguments)
    sightings = follow(snapshots, criteria)
    if not sightings:
        warn("there are no clumps; --min-mass 0, or a lower --factor or --threshold, finds fainter ones")
    latest = [clump for clump in sightings if clump.tick == snapshots[-1].tick]
    odd = [clump for clump in latest if not clump.is_round(snapshots[-1].space.dimensions)]
    if not criteria.by_charge and odd and any(abs(clump.charge) > clump.mass / 2 for clump in latest):
        warn(f"{len(odd)} of the last {len(latest)} clumps are not round; if they are opposite charges that "
             "touch, --by-charge parts them")
    if arguments.plot:
        _draw(arguments.plot, snapshots[-1], criteria.field, sightings)
    clock = snapshots[-1].units.clock
    table.write(arguments.output, (*clock(0), *HEADER),
                ([*clock(clump.tick).values(), clump.id, clump.regions, clump.mass, clump.charge,
                  *clump.centre, clump.radius, clump.gyration, *clump.velocity, *clump.wind, clump.spans,
                  clump.parent, " ".join(map(str, clump.absorbed))] for clump in sightings))
