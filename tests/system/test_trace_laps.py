"""Tracks know how often an afflate went round between rows, against a sum of moves that its rule keeps."""

import numpy as np
import pytest
from constructed import post
from jobs import settings
from launch import simulate
from pytest import approx

from afflate_post import Run

WANDERERS = """
[space]
size = 6 5
regions = 6 5
[run]
ticks = 200
tile_regions = 4
[population.a]
count = 40
speed = 0.1 0.9
[attributes]
laps = position
[rule]
heading = rotate(heading, 0.1 * normal())
laps = laps + step * heading
{}
[trace]
sample = 30
every = log 3
"""
# Pairs make the engine hold afflates in their tiles, and a child moves under its parent's id.
MODELS = {"births": "divides = uniform() < 0.005",
          "pairs": "pta = 0 * near\n[neighbours]\nwithin = 1\nnear = 1"}


def test_a_step_of_nearly_a_side_is_not_taken_for_a_short_one(tmp_path):
    out = simulate(tmp_path, "[space]\nsize = 10 10\n[run]\ndt = 0.1\nticks = 900\n[population.a]\n"
                   "count = 50\nspeed = 1\nheading = 1 0\n[trace]\nsample = 50\nevery = 90\n")
    lags = 9 * np.arange(1, 11)
    assert post("msd", out)["msd"] == approx(lags**2, rel=1e-5)
    assert post("isf", out, "--k", 0.3)["isf"] == approx((np.cos(0.3 * lags) + 1) / 2, abs=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_laps_are_exact_on_any_layout_and_across_resumes_between_rows(tmp_path, model):
    config = WANDERERS.format(MODELS[model])
    whole = simulate(tmp_path, config, name="whole")
    tracks = Run(whole).tracks
    assert np.abs(np.diff(tracks.read("laps"), axis=0)).max() > 30
    assert tracks.unwrapped()[:, :, :2] == approx(tracks.read("laps"), abs=1e-3)
    for ticks, ranks, threads in (60, 3, 1), (83, 1, 2), (200, 2, 1):
        out = simulate(tmp_path, config, "--resume", *settings(run__ticks=ticks, output__checkpoint_every=7),
                       ranks=ranks, threads=threads)
    assert (out / "tracks.h5").read_bytes() == (whole / "tracks.h5").read_bytes()


def test_tracks_follow_a_velocity_where_no_heading_is_used(tmp_path):
    out = simulate(tmp_path, "[space]\nregions = 4 4\n[run]\nticks = 20\n[population.a]\ncount = 3\n"
                             "[attributes]\nvelocity = vec(0.2, 0)\n"
                             "[rule]\nvelocity = rotate(velocity, 0.1)\n[trace]\nsample = 3\n")
    tracks = Run(out).tracks
    assert tracks.heading[:, 0, :2] @ [1, 1j] == approx(np.exp(0.1j * tracks.tick), abs=1e-5)
