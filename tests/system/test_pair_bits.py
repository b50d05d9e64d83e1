"""No bit depends on the skin, full or half lists, the layout, the vector path or a restart."""

import pytest

import jobs
from launch import PATHS, simulate

COMMON = """
[run]
ticks = 48
balance_every = 20
[output]
snapshot_every = 24
checkpoint_every = 17
stats_every = 5
"""
MODELS = {
    "a liquid, in long rows": """
        [space]
        regions = 5 4 3
        boundary = periodic periodic reflect
        [population.atoms]
        density = 12
        placement = lattice
        [attributes]
        u = 0.01 * normal_vector()
        [neighbours]
        within = 0.97
        close = (0.38 / distance)^6
        push = -close * (2 * close - 1) * offset / distance^2
        [rule]
        u = limit(u + 1e-4 * push, 0.05)
        move = u
        [observe]
        heat = dot(u, u)
    """,
    "discs that come and go": """
        [space]
        regions = 31 18
        boundary = periodic open
        [population.discs]
        density = 1
        rate = 0.15
        speed = 0.02
        [walls]
        clearance = length(position - vec(8, 9)) - 3
        [neighbours]
        push = (distance - 1) * unit(offset)
        [rule]
        move = limit(step * heading + 0.05 * push + 0.004 * normal_vector(), 0.5)
        dies = uniform() < 0.0002
    """,
    "terms of each symmetry, which few read": """
        [space]
        regions = 12 9
        [population.hunters]
        count = 150
        speed = 0.03
        [population.prey]
        count = 1200
        speed = 0.01
        shape = gaussian
        size = 2
        [attributes]
        mood = uniform()
        [neighbours]
        within = 0.7
        crowd = exp(-distance) * mood * other.mood
        trade = tanh(other.mood - mood) * 1e-12
        chase = other.heading + offset * other.mood + 0.01 * other.position
        [rule.hunters]
        mood = 0.9 * mood + 1e10 * trade + 0.1 / (1 + crowd)
        heading = heading + chase
        [rule.prey]
        population = if(uniform() < 0.002, 'hunters', 'prey')
    """,
    "ambient values from the neighbours": """
        [space]
        regions = 6 5 2
        [ambient]
        sampling = neighbours
        [rules]
        slowing = 0.1
        refraction = 1
        alignment = 0.05
        [population.sea]
        density = 8
        speed = 0.03
        [neighbours]
        within = 0.4
        push = -offset
        [rule]
        heading = heading + push
    """,
}
# Ranks, threads, regions in a tile, the skin and the kind of list. The vector paths take turns.
LAYOUTS = [
    (1, 1, "default", None, "half"),
    (1, 3, 4, 0.05, "half"),
    (2, 2, 1, 1, "full"),
    (3, 1, 64, 0.3, "half"),
    (7, 1, 8, None, "full"),
]


def forcing(skin, pairs, path):
    return {"AFFLATE_PAIRS": pairs, "AFFLATE_SIMD": path} | ({} if skin is None else {"AFFLATE_SKIN": skin})


@pytest.mark.parametrize("model", MODELS)
def test_any_list_gives_the_bits_of_a_full_search_on_every_tick(tmp_path, model):
    config = MODELS[model] + COMMON
    searched = simulate(tmp_path, config, name="searched", env=forcing(0, "full", "scalar"))
    expected = jobs.results(searched)
    for number, (ranks, threads, tile, skin, pairs) in enumerate(LAYOUTS):
        out = simulate(tmp_path, config, f"--set=run.tile_regions={tile}", name=str(number), ranks=ranks,
                       threads=threads, env=forcing(skin, pairs, PATHS[-1 - number % len(PATHS)]))
        assert jobs.differences(out, expected) == [], LAYOUTS[number]

    jobs.run(tmp_path, "--set=run.ticks=24", config=config, env={"AFFLATE_SKIN": 0.6})
    jobs.run(tmp_path, "--resume", config=config, ranks=2, env={"AFFLATE_SKIN": 0.2})
    assert jobs.datasets(tmp_path / "out/snapshots/snapshot_000048.h5") == jobs.datasets(
        searched / "snapshots/snapshot_000048.h5")


@pytest.mark.parametrize("name, value", [("AFFLATE_SKIN", "2"), ("AFFLATE_PAIRS", "both")])
def test_a_hidden_setting_is_checked(tmp_path, name, value):
    config = MODELS["discs that come and go"] + COMMON
    result = jobs.run(tmp_path, config=config, env={name: value}, ranks=2, status=2)
    assert f"{name} is '{value}'" in jobs.the_error(result.stderr)
