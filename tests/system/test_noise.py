"""rules.noise: what the scatter is drawn from."""

import numpy as np
import pytest

from formulas import afflates
from launch import simulate

COUNT, SCATTER = 200_000, 0.1


def after(folder, regions, noise, ticks):
    choice = f"noise = {noise}" if noise else ""
    config = (f"[space]\nregions = {regions}\n[run]\nticks = {ticks}\n[rules]\nscatter = {SCATTER}\n"
              f"{choice}\n[population.a]\ncount = {COUNT}\nheading = 1 0 0\n")
    return afflates(simulate(folder, config), ticks)["heading"]


@pytest.mark.parametrize("noise, mean", [("uniform", -0.027), (None, 0)])
def test_only_uniform_noise_favours_directions(tmp_path, noise, mean):
    headings = after(tmp_path, "32 32", noise, 30)
    assert np.cos(4 * np.arctan2(headings[:, 1], headings[:, 0])).mean() == pytest.approx(mean, abs=0.006)


def test_gaussian_pushes_are_normal_and_independent(tmp_path):
    """Across any heading, of each other, of the next afflate's, and of the next tick's."""
    out = simulate(tmp_path, f"[space]\nregions = 8 8 8\n[run]\nticks = 2\n[rules]\nscatter = {SCATTER}\n"
                             f"[population.a]\ncount = {COUNT}\n[output]\nsnapshot_every = 1\n")
    headings = [afflates(out, tick)["heading"] for tick in range(3)]
    pushes = []
    for old, new in zip(headings, headings[1:]):
        first = np.cross(old, [1, 2, 3])
        first /= np.linalg.norm(first, axis=1, keepdims=True)
        pushes += [(new * across).sum(axis=1) / (new * old).sum(axis=1)
                   for across in (first, np.cross(old, first))]
    pushes = np.stack(pushes + [np.roll(pushes[0], 1)], axis=1) / np.sqrt(2 * SCATTER)
    for is_up in True, False:
        some = pushes[(headings[0][:, 2] > 0) == is_up]
        assert np.cov(some.T) == pytest.approx(np.eye(5), abs=0.02)
        assert np.corrcoef(some.T ** 2) == pytest.approx(np.eye(5), abs=0.015)
        assert some.mean(axis=0) == pytest.approx(0, abs=0.012)
        assert (some ** 4).mean(axis=0) == pytest.approx(3, abs=0.13)
