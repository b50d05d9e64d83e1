"""Ambient values, the built-in rules and fields in the user's units, on regions that are not cubes."""

from dataclasses import replace
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

from formulas import afflates, table
from launch import simulate
from plain_fields import Space, mesh
from plain_model import beside, gradient, uniform

SEED = 5


def words(values):
    return " ".join(map(str, values))


def assert_close(found, wanted, share=2e-5):
    assert np.abs(wanted).max() > 0
    np.testing.assert_allclose(found, wanted, rtol=0, atol=share * np.abs(wanted).max())


def draw_model(case):
    """The cases go through every sampling, interpolation and dimension."""
    random = np.random.default_rng(case)
    d = 2 + case % 2
    length, dt = 10 ** random.uniform(-5, 4), 10 ** random.uniform(-5, 4)
    spacing = length * random.uniform(1, 3, d)
    space = Space((*random.integers(3, 7, d), 1)[:3], tuple(random.choice(["periodic", "reflect"], 3)),
                  ("nearest", "linear")[case // 2 % 2], random.integers(3))
    volume = spacing.prod()
    return SimpleNamespace(
        d=d, dt=dt, space=space, spacing=spacing, volume=volume, size=spacing * space.regions[:d],
        sampling=("region", "neighbours")[case // 4 % 2], radius=spacing.min() * random.uniform(0.6, 1),
        background=(random.uniform(0, 4, space.regions) / volume).astype(np.float32).astype(float),
        speed=0.4 * length / dt, slowing=0.05 * volume, alignment=0.3 / dt, scatter=0.02 / dt,
        diffusion=0.1 * length**2 / dt, wall=spacing[0])


def configuration(model):
    units = f"[space]\nsize = {words(model.size)}\n"
    radius = f"radius = {model.radius}" if model.sampling == "neighbours" else ""
    vectors = ("gradient", "charge_gradient", "wind", "grad(food)", "grad(dose)")
    felt = dict(enumerate(("density", "charge", "polarity", "food", "dose", "step", *vectors)))
    attributes = "\n".join(f"a{i} = {'0 * heading' if name in vectors else 0}" for i, name in felt.items())
    rule = "\n".join(f"a{i} = {name}" for i, name in felt.items())
    return felt, model.space.section().replace("[space]\n", units) + f"""sampling = {model.sampling}
        background = background.h5:/density
        [run]\nticks = 1\ndt = {model.dt}\nseed = {SEED}\ntile_regions = 8
        [rules]\nnoise = uniform\nslowing = {model.slowing}\nrefraction = 2\npolarity = 0.5
        alignment = {model.alignment}\nscatter = {model.scatter}
        [population.a]\ncount = 400\nweight = 0.5 2\npta = -1 1\nspeed = {model.speed}\n{radius}
        [walls]\nclearance = position.x - {model.wall}
        [field.dose]\nsum = pta * speed\nsmoothing = {model.space.smoothing}
        [field.food]\nstart = sin(9 * position.x / box.x) * cos(7 * position.y / box.y)
        diffusion = {model.diffusion}
        change = (density + 2 * charge + dose / {model.speed}) * {0.01 * model.volume / model.dt}
        [attributes]\n{attributes}\n[rule]\n{rule}\nmove = 0 * heading
        [output]\nsnapshot_every = 1\nfields = all density.a\n"""


def ratio(above, mass):
    return np.divide(above.T, mass.T, out=np.zeros_like(above.T), where=mass.T > 0).T


def feel_neighbours(model, state):
    """Mass, charge, their gradients and flow. Periodic axes have three regions or more."""
    apart = state["position"][:, None, :model.d] - state["position"][None, :, :model.d]
    apart -= np.equal(model.space.boundary[:model.d], "periodic") * model.size * np.round(apart / model.size)
    radius, pta = model.radius, state["pta"]
    peak = 105 / (32 * np.pi * radius**3) if model.d == 3 else 3 / (np.pi * radius**2)
    closeness = np.maximum(1 - (apart**2).sum(axis=2) / radius**2, 0) * (1 - np.eye(len(apart)))
    mass = state["weighting"] * peak * closeness**2
    slope = (state["weighting"] * peak * closeness * -4 / radius**2)[..., None] * apart
    return (mass.sum(axis=1), mass @ pta, slope.sum(axis=1), (slope * pta[:, None]).sum(axis=1),
            mass @ state["heading"][:, :model.d])


@pytest.mark.parametrize("case", range(8))
def test_random_boxes_match_a_plain_reading(tmp_path, case):
    model = draw_model(case)
    d, spacing = model.d, model.spacing
    # The wall closes the first layer of regions, which leaves the rest between edges.
    space = replace(model.space, regions=(model.space.regions[0] - 1, *model.space.regions[1:]),
                    boundary=("reflect", *model.space.boundary[1:]))
    background = model.background[1:]
    with h5py.File(tmp_path / "background.h5", "w") as file:
        file["density"] = model.background.T
    names, config = configuration(model)
    out = simulate(tmp_path, config)
    before, after = afflates(out, 0), afflates(out, 1)
    felt = {name: after[f"a{i}"] for i, name in names.items()}
    place = np.full_like(before["position"], 0.5)
    place[:, :d] = before["position"][:, :d] / spacing
    place[:, 0] -= 1
    weight, pta, heading = before["weighting"], before["pta"], before["heading"][:, :d]

    def add_up(terms):
        return space.add_up(place, terms) / model.volume

    def slope(field):
        return space.read_gradient(field, place) / spacing

    mass, charge, dose = add_up(weight), add_up(weight * pta), add_up(pta * model.speed)
    flow = np.stack([add_up(weight * along) for along in heading.T], axis=-1)
    density = mass + background
    middles = model.space.middles()[:d, 1:] * spacing[:, None, None, None]
    food = np.sin(9 * middles[0] / model.size[0]) * np.cos(7 * middles[1] / model.size[1])
    meshes = {"density": density, "density_a": mass, "dose": dose, "food": food,
              "clearance": middles[0] - model.wall}
    for axis in range(d):
        meshes[f"gradient/{'xyz'[axis]}"] = gradient(density, space.boundary)[..., axis] / spacing[axis]
    for name, wanted in meshes.items():
        assert_close(mesh(out, 0, name)[1:], wanted)

    source = (density + 2 * charge + dose / model.speed) * 0.01 * model.volume
    inflow = sum((beside(food, axis, step, space.boundary) - food) / spacing[axis] ** 2
                 for axis in range(d) for step in (-1, 1))
    assert_close(mesh(out, 1, "food")[1:], food + source + model.diffusion * model.dt * inflow)

    if model.sampling == "region":
        own = dict(density=space.read(mass, place), charge=space.read(charge, place), gradient=slope(mass),
                   charge_gradient=slope(charge))
        shares = dict(wind=space.read(ratio(flow, mass), place),
                      polarity=space.read(ratio(charge, mass), place))
    else:
        *sums, flow = feel_neighbours(model, before)
        own = dict(zip(("density", "charge", "gradient", "charge_gradient"), sums))
        shares = dict(wind=ratio(flow, own["density"]), polarity=ratio(own["charge"], own["density"]))
    # A quotient of two sums is only as good as the mass is large.
    is_heavy = own["density"] * model.volume > 0.3
    for name, wanted in shares.items():
        assert_close(felt[name][is_heavy], wanted[is_heavy], 1e-3)
    own["density"] += space.read(background, place)
    own["gradient"] += slope(background)
    for name, field in (("food", food), ("dose", dose)):
        own.update({name: space.read(field, place), f"grad({name})": slope(field)})
    for name, wanted in own.items():
        assert_close(felt[name], wanted)

    hindrance = 1 + model.slowing * (own["density"] + 0.5 * pta * own["charge"])
    assert_close(felt["step"], model.speed / hindrance * model.dt)
    pull = 2 * model.speed * model.slowing / hindrance**2
    push = model.dt * (pull[:, None] * (own["gradient"] + 0.5 * pta[:, None] * own["charge_gradient"])
                       + model.alignment * felt["wind"])
    push += np.sqrt(6 * model.scatter * model.dt) * uniform(SEED, before["id"].astype(np.uint64), 1)[:, :d]
    turned = heading + push - (push * heading).sum(axis=1)[:, None] * heading
    assert_close(after["heading"][:, :d], turned / np.linalg.norm(turned, axis=1)[:, None])


def test_the_tables_give_times_and_lengths(tmp_path):
    out = simulate(tmp_path, """[space]\nsize = 30 0.7\nboundary = periodic reflect
        [run]\nticks = 10\ndt = 0.25\n[population.a]\ncount = 50\nspeed = 0\nmin = 20 0.1\nmax = 21 0.2\n""")
    rows = table(out, "populations.csv")
    assert list(table(out)["time"]) == list(rows["time"]) == [0, 2.5]
    centre = afflates(out, 10)["position"].mean(axis=0)
    assert [rows[axis][-1] for axis in "xyz"] == pytest.approx(centre, rel=1e-4)
