"""A random model whose lengths and times are all scaled by powers of two is the same run, to the bit."""

import numpy as np
import pytest

from formulas import afflates, table
from launch import PATHS, simulate

TICKS = 25
# Each gives the pair's force, from the length `a` and the rate `k`.
FORCES = [
    "k * (distance - cut) * unit(offset)",
    "-k * min((a / distance)^6 * (2 * (a / distance)^6 - 1), 2) * offset",
    "-k * min(a^12 / distance^12, 1) * offset",
    "-k * exp(-distance / a) * size * other.size / a^2 * limit(offset, a)",
    "k * a * (length(offset / a) - 1) * unit(offset / a)",
    "k * cos(distance / a) * (other.size - size) * other.heading",
]


def draw_model(seed, length, time):
    random = np.random.default_rng(seed)
    dimensions, has_fields, has_velocity, has_wall = 2 + seed % 2, seed // 2 % 2, *random.integers(2, size=2)
    box = random.uniform(6, 9, dimensions)

    def number(low, high, lengths=0, times=0):
        return repr(float(random.uniform(low, high) * length**lengths * time**times))

    def point(values):
        return " ".join(repr(float(value * length)) for value in values)

    sections = {
        "space": {"size": point(box),
                  "boundary": " ".join(random.choice(["periodic", "reflect", "slide"], dimensions))},
        "run": {"dt": number(0.03, 0.05, 0, 1), "ticks": TICKS, "seed": seed},
        "parameters": {"a": repr(length) if seed % 3 else number(0.6, 1, 1), "cut": number(1.1, 1.9, 1),
                       "k": number(0.1, 0.3, 0, -1), "D": number(0.01, 0.05, 2, -1)},
        "population.even": {"density": number(0.5, 0.7, -dimensions), "speed": number(0.1, 1, 1, -1),
                            "pta": 0.5, "placement": "random" if has_wall else "lattice"},
        "population.drop": {"count": 20, "rate": number(5, 20, 0, -1), "shape": "sphere",
                            "size": number(1, 2, 1), "heading": "outward", "speed": number(1, 2, 1, -1)},
        "rules": {"scatter": number(0.1, 1, 0, -1)},
        "attributes": {"size": "a * (0.5 + uniform())", "age": 0},
        "global": {"width": "0.5 * width + mean(size, k * age < 0.1 or size > a) + length(most(position))"},
        "neighbours": {"within": "$(cut)", "force": FORCES[seed % len(FORCES)]},
        "rule": {"age": "age + dt * (1 + sin(k * time + width / a))", "drift": "force"},
        "observe": {"age": "age", "across": "position.x / box.x"},
        "output": {"stats_every": 5},
    }
    rule = sections["rule"]
    if has_fields:
        sections["space"]["regions"] = " ".join(map(str, random.integers(4, 12, dimensions)))
        sections["ambient"] = {"interpolation": random.choice(["nearest", "linear"])}
        sections["rules"] |= {"slowing": number(0.1, 1, dimensions), "refraction": 1, "polarity": 0.5,
                              "alignment": number(0.1, 1, 0, -1)}
        sections["field.young"] = {"sum": "k * age < 0.1"}
        sections["field.scent"] = {"start": "1 + sin(position.y / a)", "diffusion": "$(D)",
                                   "change": f"k * (young * a^{dimensions} - scent)"}
        rule["drift"] = f"force + D * grad(scent) / (1 + density * a^{dimensions})"
    if has_wall:
        sections["walls"] = {"clearance": "0.45 * box.x - length(position - box / 2)",
                             "contact": random.choice(["slide", "reflect"])}
    if has_velocity:
        sections["attributes"]["velocity"] = "3 * speed * normal_vector()"
        friction = ["exp(-k * dt)", "(1 - k * dt * size / a)", "(1 - (sqrt(size^2 + a^2) - a) / a / 9)"]
        rule["velocity"] = f"velocity * {friction[seed % 3]} + k * drift * dt"
    else:
        rule["move"] = "move + drift * dt + sqrt(2 * D * dt) * normal_vector()"
    if seed % 4 == 0:
        rule["heading"] = "heading + drift * dt / a"
    return "".join(f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in lines.items())
                   for name, lines in sections.items())


@pytest.mark.parametrize("seed", range(12))
def test_scaled_units_give_the_scaled_run(tmp_path, seed):
    plain = simulate(tmp_path, draw_model(seed, 1.0, 1.0), name="plain")
    length, time = 2.0 ** np.array([(-30, -30), (-30, 7), (21, -13), (-9, 0), (3, -30)][seed % 5])
    scaled = simulate(tmp_path, draw_model(seed, length, time), name="scaled",
                      env={"AFFLATE_SIMD": PATHS[seed % len(PATHS)]})
    units = {"position": length, "size": length, "speed": length / time, "velocity": length / time,
             "mean_speed": length / time, "age": time, "time": time, "width": length}
    for expected, found in (afflates(plain, TICKS), afflates(scaled, TICKS)), (table(plain), table(scaled)):
        assert list(found) == list(expected)
        for name, values in expected.items():
            np.testing.assert_array_equal(found[name], values * units.get(name, 1), name)
    assert table(plain)["mean_speed"][-1] > 0
