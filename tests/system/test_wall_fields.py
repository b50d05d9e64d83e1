"""To sums, smoothing and reading, a wall is an edge. The models are drawn from seeds."""

import h5py
import numpy as np
import pytest

from formulas import afflates
from launch import PATHS, simulate, summary
from plain_fields import mesh


def words(values):
    return " ".join(map(str, values))


def vec(values):
    return f"vec({', '.join(map(str, values))})"


def recording(readings):
    """The lines of [attributes] and [rule] that keep each reading as a0, a1 and so on."""
    is_vector = [name.startswith(("grad", "wind", "charge_")) for name in readings]
    return ("\n".join(f"a{i} = {'0 * heading' if each else 0}" for i, each in enumerate(is_vector)),
            "\n".join(f"a{i} = {name}" for i, name in enumerate(readings)))


def boxed_model(folder, case, has_walls):
    """The room has edges, or walls in a larger space. Beyond thin walls there are other afflates."""
    random = np.random.default_rng(case)
    d, is_thin = 2 + case % 2, case % 3 == 0
    sampling = "neighbours" if case % 8 >= 6 or case == 9 else "region"
    regions, spacing = random.integers(1 if case > 9 else 3, 7, d) + [0, 0, 1][:d], random.uniform(1, 1.5, d)
    is_walled = np.roll([True, *(random.random(d - 1) < 0.7)], case // 2)
    contact = random.choice(["reflect", "slide"])
    boundary = np.where(is_walled, contact, random.choice(["periodic", "slide"], d))
    outer = np.where(is_walled, random.choice(["periodic", "reflect", "open"], d), boundary)
    before, after = random.integers(1, 4, (2, d)) * is_walled * has_walls
    low, high, whole = before * spacing, (before + regions) * spacing, before + regions + after
    inside = "0"
    for axis in np.flatnonzero(is_walled):
        gap = f"min(position.{'xyz'[axis]} - {low[axis]}, {high[axis]} - position.{'xyz'[axis]})"
        inside = gap if inside == "0" else f"min({inside}, {gap})"
    background = np.pad(random.uniform(0, 3, regions), list(zip(before, after)), constant_values=50)
    with h5py.File(folder / f"background{has_walls}.h5", "w") as file:
        file["density"] = background.T.reshape(-1, whole[1], whole[0])
    readings = ["density", "gradient", "charge_gradient", "wind", "food", "grad(food)", "dose", "grad(dose)",
                "food(nose)", "grad(food, nose)", "dose(nose)", "grad(dose, nose)", "company"]
    attributes, rule = recording(readings)
    members = "weight = 0.5 2\npta = -1 1\nspeed = 0.7\n" + "radius = 0.9\n" * (sampling == "neighbours")
    text = f"""
        [space]
        size = {words(whole * spacing)}
        regions = {words(whole)}
        boundary = {words(outer if has_walls else boundary)}
        [run]
        ticks = 3
        seed = {case}
        tile_regions = {2 ** random.integers(0, 7)}
        [ambient]
        sampling = {sampling}
        interpolation = {("nearest", "linear")[case // 2 % 2]}
        smoothing = {random.integers(5)}
        {f"background = background{has_walls}.h5:/density" * (case % 5 != 0)}
        [rules]
        slowing = 0.02
        refraction = 1
        polarity = 0.5
        alignment = 0.2
        scatter = 0.02
        [population.a]
        count = 250
        min = {words(low)}
        max = {words(high)}
        {members}
        [field.dose]
        sum = pta + 2
        smoothing = {random.integers(4)}
        reach = 5
        [field.food]
        start = sin(2 * (position.x - {low[0]})) + cos(position.y - {low[1]})
        diffusion = 0.1
        change = 0.01 * (density - dose)
        reach = 5
        [neighbours]
        within = 0.9
        company = (1 - distance / 0.9)^2
        [attributes]
        {attributes}
        [rule]
        nose = position + 5 * uniform() * heading
        {rule}
        [output]
        fields = all density.a
        """
    if has_walls:
        clearance = f"abs({inside}) - 1e-5" if is_thin else inside
        text += f"[walls]\ncontact = {contact}\nclearance = {clearance}\n"
    if has_walls and is_thin:
        corner = np.where(np.arange(d) == np.argmax(is_walled), low, high)
        text += f"[population.b]\ncount = 99\nmax = {words(corner)}\n{members}"
    room = tuple(slice(start, start + length) for start, length in zip(before, regions))
    return simulate(folder, text, name=f"out{has_walls}"), low, room, readings


@pytest.mark.parametrize("case", [0, 1, 2, 3, 6, 7, 9, 11])
def test_flat_walls_give_what_edges_give(tmp_path, case):
    edges, _, _, readings = boxed_model(tmp_path, case, False)
    walls, low, room, _ = boxed_model(tmp_path, case, True)
    expected, found = afflates(edges, 3), afflates(walls, 3)
    found["position"][:, :len(low)] -= low
    columns = {"position": "position", "heading": "heading"}
    columns.update({name: f"a{i}" for i, name in enumerate(readings)})
    pairs = {name: (found[column][:250], expected[column]) for name, column in columns.items()}
    pairs.update({f"mesh {name}": (mesh(walls, 3, name)[room], mesh(edges, 3, name)) for name in
                  ("density", "density_a", "polarity", "gradient/x", "gradient/y", "wind/y", "dose", "food")})
    for name, (got, wanted) in pairs.items():
        # Wind is divided by the mass, which is nearly 0 where the only neighbour is at the radius.
        assert abs(got - wanted).max() <= (1e-3 if name == "wind" else 2e-4) * max(abs(wanted).max(), 1), name


def sealed_model(case, scale=1):
    """A ring, or a square that is turned, with afflates on both sides. `depth` is positive within it."""
    random = np.random.default_rng(100 + case)
    d = 3 if case % 3 == 2 else 2
    regions = np.array([13, 12, 10][:d])
    centre = regions / 2 + random.uniform(-0.5, 0.5, d)
    radius, angle = random.uniform(2, 2.8), random.uniform(0, 2)
    half_width = [1e-3, 0.05, 0.4, 0.9][case // 2 % 4]
    place = f"(position / {scale} - {vec(centre)})"
    along, across = (f"abs(dot({place}, {vec([np.cos(turn), np.sin(turn), 0][:d])}))"
                     for turn in (angle, angle + np.pi / 2))
    is_round = case % 4 in (0, 3)
    depth = f"({radius} - {f'length({place})' if is_round else f'max({along}, {across})'})"

    def plain_depth(at):
        apart = at[..., :d] - centre
        turned = (apart[..., 0] + 1j * apart[..., 1]) * np.exp(-1j * angle)
        return radius - (np.linalg.norm(apart, axis=-1) if is_round
                         else np.maximum(abs(turned.real), abs(turned.imag)))

    readings = ["polarity", "inner", "outer", "inner(nose)", "outer(nose)", "grad(inner)",
                "grad(outer, nose)", "even", "even(nose)", "grad(even)", "grad(even, nose)"]
    attributes, rule = recording(readings)
    smoothing = f"smoothing = {random.integers(4)}\nreach = {4 * scale}"
    return plain_depth, half_width, readings, f"""
        [space]
        size = {words(regions * scale)}
        regions = {words(regions)}
        boundary = {words(random.choice(["periodic", "reflect"], d))}
        [run]
        ticks = 6
        [ambient]
        interpolation = {("nearest", "linear")[case % 2]}
        smoothing = {random.integers(5)}
        [rules]
        slowing = {0.001 * scale ** d}
        refraction = 1
        [population.a]
        count = {1500 if d == 2 else 4000}
        speed = {scale}
        [walls]
        contact = {random.choice(["reflect", "slide"])}
        clearance = (abs({depth}) - {half_width}) * {scale}
        [field.inner]
        sum = side > 0
        {smoothing}
        [field.outer]
        sum = side < 0
        {smoothing}
        [field.even]
        start = if(abs({depth}) < {half_width}, 99, 2 + sign({depth}))
        diffusion = {0.1 * scale ** 2}
        reach = {4 * scale}
        [field.mouths]
        sum = weight
        [field.food]
        start = 1
        change = {-0.002 * scale ** d} * mouths * food
        [attributes]
        side = sign({depth})
        eaten = 0
        {attributes}
        [rule]
        nose = position + {4 * scale} * uniform() * direction()
        {rule}
        pta = side
        eaten = eaten + 0.002 * food
        [output]
        fields = all
        """


@pytest.mark.parametrize("case", [0, 1, 2, 3, 5, 6])
def test_nothing_leaks_through_a_wall_and_no_total_is_lost(tmp_path, case):
    depth, half_width, readings, text = sealed_model(case)
    out = simulate(tmp_path, text)
    state = afflates(out, 6)
    side, felt = state["side"], {name: state[f"a{i}"] for i, name in enumerate(readings)}
    for name, value in felt.items():
        if "inner" in name or "outer" in name:
            is_beyond = side < 0 if "inner" in name else side > 0
            assert not value[is_beyond].any() and value[~is_beyond].any(), name
    assert felt["polarity"] == pytest.approx(side, abs=1e-6)
    assert (felt["even"] == 2 + side).all() and (felt["even(nose)"] == 2 + side).all()
    assert not felt["grad(even)"].any() and not felt["grad(even, nose)"].any()

    density = mesh(out, 6, "density")
    middles = depth(np.moveaxis(np.indices(density.shape), 0, -1) + 0.5)
    for name, sign in (("inner", 1), ("outer", -1)):
        is_room, field = sign * middles > half_width, mesh(out, 6, name)
        assert not field[~is_room].any()
        assert [field.sum(), density[is_room].sum()] == pytest.approx([(side == sign).sum()] * 2, rel=1e-6)
    is_open = abs(middles) > half_width
    assert not density[~is_open].any()
    assert state["eaten"].sum() == pytest.approx((1 - mesh(out, 6, "food"))[is_open].sum(), rel=1e-5)


@pytest.mark.parametrize("case, tile", [(2, 64), (3, 1)])
def test_any_layout_restart_and_unit_gives_the_same_bits(tmp_path, case, tile):
    def run(name, *arguments, scale=1, path=PATHS[-1], **options):
        return simulate(tmp_path, sealed_model(case, scale)[-1], *arguments, name=name,
                        env={"AFFLATE_SIMD": path}, **options)

    whole = run("whole", "--set=run.tile_regions=4096", path="scalar")
    run("half", "--set=run.ticks=3", "--set=output.checkpoint_every=3", "--set=run.tile_regions=256",
        threads=3, path=PATHS[-2])
    resumed = run("half", f"--set=run.tile_regions={tile}", "--set=run.balance_every=2", "--resume", ranks=3)
    assert summary(resumed)["digest"] == summary(whole)["digest"]
    assert (mesh(resumed, 6, "gradient/x") == mesh(whole, 6, "gradient/x")).all()
    small, large = afflates(run("small", scale=2.0 ** -20), 6), afflates(whole, 6)
    assert (small["position"] == large["position"] * 2.0 ** -20).all()
    assert (small["eaten"] == large["eaten"]).all()


def test_an_afflate_adds_to_the_middles_that_it_sees(tmp_path):
    """The wall is from x = 2.2 to 2.3, and from 5.4 to 7.6 but for a slot from 6.1 to 6.2."""
    (tmp_path / "few.csv").write_text("x,y\n2.1,0.5\n2.4,1.5\n5.3,2.75\n6.15,4.5\n")
    text = """
        [space]
        regions = 9 5
        [run]
        ticks = 0
        [population.few]
        file = few.csv
        [walls]
        x = position.x
        clearance = min(abs(x - 2.25) - 0.05, max(abs(x - 6.5) - 1.1, 0.05 - abs(x - 6.15)))
        [field.here]
        sum = 1
        """
    for interpolation, shares in (("nearest", {(4, 2): 1}), ("linear", {(4, 2): 0.75, (4, 3): 0.25})):
        out = simulate(tmp_path, text, f"--set=ambient.interpolation={interpolation}", name=interpolation)
        here = mesh(out, 0, "here")[..., 0]
        found = {tuple(at): here[tuple(at)] for at in np.argwhere(here)}
        assert found == {(1, 0): 1, (2, 1): 1, (6, 4): 1, **shares}


def test_a_mixed_dish_reads_as_even(tmp_path):
    out = simulate(tmp_path, """
        [space]
        regions = 24 24
        boundary = reflect
        [run]
        ticks = 3000
        [population.a]
        count = 1000
        speed = 0
        [attributes]
        seen = 0
        slope = 0
        [field.c]
        start = 2 * (position.x < 12)
        diffusion = 0.2
        [walls]
        clearance = 10 - length(position - vec(12, 12))
        [rule]
        seen = c
        slope = length(grad(c))
        """)
    state = afflates(out, 3000)
    assert abs(state["seen"] - 1).max() < 1e-5 and state["slope"].max() < 1e-5


@pytest.mark.parametrize("physics", [
    "speed = 0.2\n[rules]\nslowing = 0.02\nrefraction = 1\nscatter = 0.02",
    """[field.scent]\ndiffusion = 0.1\nchange = 0.02 * (density / 20 - scent)
    [rule]\nmove = limit(0.01 * grad(scent), 0.5) + sqrt(0.08) * direction()""",
], ids=["built-in rules", "chemotaxis"])
def test_a_gas_in_a_channel_stays_even_up_to_the_walls(tmp_path, physics):
    out = simulate(tmp_path, f"""
        [space]
        regions = 32 16
        boundary = periodic reflect
        [run]
        ticks = 1000
        [walls]
        clearance = 6 - abs(position.y - 8)
        contact = reflect
        [output]
        snapshot_every = 100
        [population.a]
        count = 7680
        min = 0 2
        max = 32 14
        {physics}
        """)
    rows = np.mean([mesh(out, tick, "count")[:, [2, 13]] for tick in range(400, 1001, 100)])
    assert rows == pytest.approx(20, abs=0.7)
