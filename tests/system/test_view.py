"""The pixels of `afflate-view --png` against the data that they should show."""

import json
import shutil
from functools import partial

import h5py
import numpy as np
import pytest

from constructed import write_tracks
from launch import VIEW, simulate
from pictures import BLUE, GOLD, MODEL, RED, WHITE, Plot, first_snapshot, load, make_scene, picture, view

pytestmark = pytest.mark.skipif(not VIEW.exists(), reason="afflate-view was not built")

CLOUD = """
[ambient]
smoothing = 0
[population.cloud]
count = 3000
shape = gaussian
centre = 3 4 2
size = 2
pta = -1 1
"""


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return make_scene(tmp_path_factory.mktemp("scene"))


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    return first_snapshot(tmp_path_factory.mktemp("cloud"), "9 7 6", CLOUD)


@pytest.fixture
def draw(tmp_path):
    return partial(picture, tmp_path)


def mesh(snapshot, name):
    with h5py.File(snapshot) as file:
        return file["data/0/meshes"][name][:].astype(float)


def read_off(plot, shape):
    return np.array([[plot.fraction(x + 0.5, y + 0.5) for x in range(shape[1])] for y in range(shape[0])])


@pytest.mark.parametrize("axis", "xyz")
def test_slices_and_projections_read_true_on_the_colour_bar(cloud, draw, axis):
    layers = np.moveaxis(mesh(cloud, "density"), "zyx".index(axis), 0)
    shape = layers.shape[1:]
    plot = Plot(draw(cloud, "--field", "density", "--axis", axis), shape[::-1])
    mean = layers.mean(axis=0)
    assert np.allclose(read_off(plot, shape), (mean - mean.min()) / mean.ptp(), atol=0.01)
    flags = f"--field count --axis {axis} --slice 2.5 --thickness 2 --range 3 20"
    plot = Plot(draw(cloud, *flags.split()), shape[::-1])
    assert np.allclose(read_off(plot, shape), np.clip((layers[2:4].mean(axis=0) - 3) / 17, 0, 1), atol=0.01)


def test_signed_weighted_logarithmic_and_vector_fields(cloud, draw):
    density = mesh(cloud, "density")
    polarity = (mesh(cloud, "polarity") * density).sum(axis=0) / density.sum(axis=0)
    length = np.sqrt(sum(mesh(cloud, f"gradient/{axis}")[1] ** 2 for axis in "xyz"))
    for flags, expected in [("polarity", 0.5 + polarity / np.abs(polarity).max() / 2),
                            ("density --log --range 0.1 100", np.log10(density.mean(axis=0) / 0.1) / 3),
                            ("gradient --slice 1 --range 0 30", length / 30)]:
        plot = Plot(draw(cloud, "--field", *flags.split()), (9, 7))
        assert np.allclose(read_off(plot, (7, 9)), expected, atol=0.01)


def test_afflates_graph_and_selection_are_where_they_belong(scene, draw, tmp_path):
    plot = Plot(draw(scene[0]))
    assert plot.has_blobs(RED, [(4, 12)]) and plot.has_blobs(BLUE, [(18, 13), (22, 9)])
    assert not plot.blobs(GOLD)
    assert plot.is_inked(7, 3) and plot.is_inked(20, 5) and not plot.is_inked(17, 5.5)
    assert plot.colour(3, 3) == WHITE and plot.is_inked(3.3, 3)
    (tmp_path / "two.sel").write_text('4\n# graph: node "West"\n')
    plot = Plot(draw(scene[0], "--selection", tmp_path / "two.sel", "--no-afflates"))
    assert plot.has_blobs(GOLD, [(3, 3), (18, 13)]) and not plot.blobs(BLUE)
    assert not Plot(draw(scene[0], "--no-graph")).is_inked(7, 3)


def test_zoom_keeps_to_the_space(scene, draw):
    corner = draw(scene[0], "--zoom", 2, "--centre", 24, 16)
    height = len(Plot(corner).pixels) / Plot(corner, (12, 0)).scale
    assert Plot(corner, (12, height), (12, 16 - height)).has_blobs(BLUE, [(18, 13), (22, 9)])


def test_nearer_afflates_hide_farther_ones(draw, tmp_path):
    rows = ["1.5,1.5,3.9,1", "1.5,1.5,0.1,-1", "2.5,0.1,2.5,1", "2.5,3.9,2.5,-1", "3.9,2.5,0.5,1",
            "0.1,2.5,0.5,-1"]
    (tmp_path / "pairs.csv").write_text("x,y,z,pta,vx,vy,vz\n" + "".join(f"{row},0,0,0\n" for row in rows))
    snapshot = first_snapshot(tmp_path, "4 4 4", "[population.a]\nfile = pairs.csv\n")
    for axis, place in {"z": (1.5, 1.5), "y": (2.5, 2.5), "x": (2.5, 0.5)}.items():
        assert np.allclose(Plot(draw(snapshot, "--axis", axis), (4, 4)).colour(*place), RED, atol=4)
    assert Plot(draw(snapshot, "--slice", 0), (4, 4)).colour(1.5, 1.5) == BLUE


def test_a_mixed_crowd_favours_no_population(draw, tmp_path):
    populations = "[population.a]\ndensity = 300\npta = 1\n[population.b]\ndensity = 300\npta = -1\n"
    snapshot = first_snapshot(tmp_path, "8 8", populations)
    colour = Plot(draw(snapshot)).pixels.mean(axis=(0, 1))
    red, blue = np.linalg.lstsq(255 - np.array([RED, BLUE]).T, 255 - colour, rcond=None)[0]
    assert red > 0.2 and red == pytest.approx(blue, rel=0.05)


def test_tracks_wrap_and_end_at_the_snapshot(scene, draw):
    plot = Plot(draw(scene[1], "--tracks", "--field", "none"))
    assert [plot.is_inked(x, 9) for x in (0.5, 1.5, 3, 12, 21, 22.5, 23.5)] == [1, 1, 0, 0, 0, 1, 1]
    assert not Plot(draw(scene[0], "--tracks", "--field", "none")).is_inked(23, 9)


@pytest.mark.parametrize("every, has_line", [(6, True), (12, False)])
def test_rows_half_a_side_apart_are_dots(draw, tmp_path, every, has_line):
    (tmp_path / "one.csv").write_text("x,y,vx,vy\n2,8,1,0\n")
    out = simulate(tmp_path, "[space]\nregions = 16 16\n[run]\nticks = 12\n[rules]\nslowing = 0\n"
                   f"[population.a]\nfile = one.csv\n[trace]\nsample = 1\nevery = {every}\n")
    plot = Plot(draw(max((out / "snapshots").iterdir()), "--tracks", "--field", "none"), (16, 16))
    assert [plot.is_inked(x, 8) for x in (1, 2, 5, 14, 15)] == [False, True, has_line, True, False]


def test_tracks_that_are_not_joined_are_pointed_out(scene, tmp_path):
    out = shutil.copytree(scene[1].parents[1], tmp_path / "out")
    words = out / "snapshots" / scene[1].name, "--png", tmp_path / "picture.png", "--tracks"
    (out / "tracks.parts").mkdir()
    shutil.copy(out / "tracks.h5", out / "tracks.parts" / "segment_000000000000000.h5")
    assert view(*words).stderr == ""
    (out / "tracks.h5").unlink()
    message = view(*words, status=2).stderr
    assert "tracks.parts/" in message and "--resume" in message
    write_tracks(out / "tracks.h5", [0, 1], np.ones((2, 1, 3)), (24, 16, 1))
    assert "end early" in view(*words).stderr


def test_control_characters_are_drawn_as_spaces(draw, tmp_path):
    pictures = []
    for index, name in enumerate(["A\tB\nC\x7fD\x85é\ufffe1\ufdd02\U0001ffff3", "A B C D é 1 2 3",
                                  "A_B C D é 1 2 3"]):
        folder = tmp_path / str(index)
        folder.mkdir()
        (folder / "model.json").write_text(json.dumps(MODEL).replace('"Quarry"', json.dumps(name)))
        pictures.append(draw(first_snapshot(folder, "24 16",
                                            "[model]\nfile = model.json\n[population.a]\ncount = 1\n")))
    assert np.array_equal(pictures[0], pictures[1]) and not np.array_equal(pictures[1], pictures[2])


@pytest.mark.parametrize("name", ["chosen.sel", "figure.pdf", "png"])
def test_only_a_png_name_is_drawn_to(cloud, tmp_path, name):
    (tmp_path / name).write_text("3\n")
    assert "ends in .png" in view(cloud, "--png", tmp_path / name, status=2).stderr
    assert (tmp_path / name).read_text() == "3\n"


def test_a_section_shows_its_riders(draw, tmp_path):
    places = {"A": "1 2 0.5", "B": "23 2 0.5", "C": "1 12 0.5", "D": "12 12 0.5", "E": "23 12 0.5"}
    nodes = {name: {"type": "THRU" if name == "D" else "END", "metadata": {"afflate.position": place}}
             for name, place in places.items()}
    sections = {name: {"link": {"startNode": name[0], "startSlot": int(name == "DE"), "endNode": name[1],
                                "endSlot": 0},
                       "dir": "BIDIR", "dest": {"address": name, "name": name}}
                for name in ("AB", "CD", "DE")}
    (tmp_path / "model.json").write_text(json.dumps([nodes, sections]))
    riders = "[population.a]\ncount = 8\nfrom = CD\nto = DE\n[population.b]\ncount = 2\nfrom = DE\nto = CD\n"
    snapshot = first_snapshot(tmp_path, "24 16", "[model]\nfile = model.json\n" + riders)
    plot = Plot(draw(snapshot))
    assert np.allclose([plot.fraction(3, 2), plot.fraction(3, 12), plot.fraction(21, 12)], [0, 1, 0.25],
                       atol=0.01)


def test_wind_arrows_point_downwind(draw, tmp_path):
    snapshot = first_snapshot(tmp_path, "3 3", "[population.a]\ncount = 90\nheading = -1 1\n")
    plot = Plot(draw(snapshot, "--wind", "--no-afflates", "--field", "none"), (3, 3))
    assert plot.is_inked(1.4, 1.6) and plot.is_inked(1.6, 1.4) and not plot.is_inked(1.6, 1.6)
    ink = 255 - plot.pixels[..., 0].astype(float)
    half = len(ink) // 2
    middle = ink[half - 60:half + 60, half - 60:half + 60]
    assert middle[:60, :60].sum() > 1.5 * middle[60:, 60:].sum()  # the head has more ink than the tail


def test_thinning_draws_a_share_and_spares_the_selected(cloud, draw, tmp_path):
    with h5py.File(cloud) as file:
        rows = file["data/0/particles/afflates"]
        place = [rows["position"][axis][1500] for axis in "xy"]
        (tmp_path / "one.sel").write_text(str(rows["id"][1500]))
    plot = Plot(draw(cloud, "--field", "none", "--most-afflates", 100), (9, 7))
    dots = (plot.pixels.min(axis=2) < 200).sum() / (np.pi * 4 ** 2)
    assert 35 < dots < 110
    plot = Plot(draw(cloud, "--most-afflates", 10, "--selection", tmp_path / "one.sel"), (9, 7))
    assert plot.has_blobs(GOLD, [place])


def test_a_wide_space_is_averaged_until_zoomed(draw, tmp_path):
    config = "[ambient]\nsmoothing = 0\n[output]\nfields = count\n"
    config += "[population.a]\ncount = 9\nmin = 4000 100\nmax = 4001 101\n"
    snapshot = first_snapshot(tmp_path, "5003 200", config)
    plot = Plot(draw(snapshot, "--field", "count", "--zoom", 5003 / 10, "--centre", 4000, 100), (10, 0))
    plot.origin = (3995, 100 - len(plot.pixels) / plot.scale / 2)
    assert plot.fraction(4000.5, 100.5) > 0.99 and plot.fraction(4001.5, 100.5) < 0.01
    plot = Plot(draw(snapshot, "--field", "count", "--size", 5400, 600, "--range", 0, 3), (5003, 200))
    assert (plot.colour(4000.5, 100.5), plot.colour(4005, 100.5)) == ((250, 240, 160), (18, 12, 51))


def test_a_space_thinner_than_a_pixel_is_drawn(draw, tmp_path):
    snapshot = first_snapshot(tmp_path, "9000 1", "[population.a]\ncount = 1\nmax = 1 1\n")
    assert (draw(snapshot, "--field", "count") == (18, 12, 51)).all(axis=2).sum(axis=1).max() > 800


def test_frames_are_numbered(scene, tmp_path):
    view(*scene, "--png", tmp_path / "film%s.png", "--size", 1000, 700)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["film%s_0000.png", "film%s_0001.png"]
    last = load(tmp_path / "film%s_0001.png")
    assert last.shape == (700, 1000, 3) and Plot(last).has_blobs(BLUE, [(2, 9), (18, 13)])


@pytest.mark.parametrize("flags, cause", [
    ("--field heat", "its fields are density"), ("--axis w", "x, y or z"), ("--slice 6", "below 6"),
    ("--range 2 1", "low end"), ("--range 1", "two numbers"), ("--zoom nan", "'nan'"), ("--size 5 5", "200"),
    ("--field polarity --log", "negative"), ("--tracks", "tracks.h5"),
    ("--selection absent.sel", "absent.sel"),
    ("--shade", "'--shade'"), ("--axis", "needs a value"),
    ("--colour heat", "they have pta, population, heading, speed, weight\n"), ("--colour id", "no 'id'"),
    ("--diameter 0", "'0'"), ("--diameter size", "no 'size'"), ("--colour-range 1 1", "low end"),
    ("--tick 0", "a run's folder"), ("--tick soon", "'soon'"), ("--movie a.h5", "ends in .mp4")])
def test_bad_requests_are_refused(cloud, tmp_path, flags, cause):
    message = view(cloud, "--png", tmp_path / "picture.png", *flags.split(), status=2).stderr
    assert cause in message and message.count("\n") == 1 and not list(tmp_path.iterdir())


def test_failures_name_their_cause_and_harm_no_snapshot(cloud, tmp_path):
    assert "--png" in view(cloud, status=1).stderr
    assert "No such file" in view(cloud, "--png", tmp_path / "absent" / "picture.png", status=1).stderr
    copy = shutil.copy(cloud, tmp_path)
    assert "ends in .png" in view("--png", copy, cloud, status=2).stderr
    assert (tmp_path / cloud.name).read_bytes() == cloud.read_bytes()
