"""Pictures of colours, sizes, fields, walls and turned spaces, and of runs' folders and model files."""

import json
import shutil
from functools import partial

import numpy as np
import pytest
from scipy import ndimage

from launch import VIEW, afflate
from networks import node, section
from pictures import (BLUE, CONFIG, MODEL, WHITE, Plot, first_snapshot, is_colour, load, make_scene, picture,
                      spoil, view)

pytestmark = pytest.mark.skipif(not VIEW.exists(), reason="afflate-view was not built")

PLACES = [(2, 2), (6, 2), (10, 2), (6, 6)]
FOUR = """
[attributes]
size = position.x / 4
home = vec(0 - position.x, 0)
[population.a]
file = a.csv
[population.b]
file = b.csv
"""
# Stands in for ffmpeg, and keeps what it is given.
ENCODER = """#!/bin/sh
printf '%s\\n' "$@" > "$0.words"
/bin/cat > "$0.input"
exit "${FAILS:-0}"
"""


@pytest.fixture(scope="module")
def four(tmp_path_factory):
    folder = tmp_path_factory.mktemp("four")
    (folder / "a.csv").write_text("x,y,vx,vy,weight\n2,2,0.2,0,1\n6,2,0,0.4,2\n10,2,-0.6,0,5\n")
    (folder / "b.csv").write_text("x,y,vx,vy,weight\n6,6,0,-1,3\n")
    return first_snapshot(folder, "12 8", FOUR)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Of its five snapshots, the second is half written, and the last has a damaged mesh."""
    snapshots = make_scene(tmp_path_factory.mktemp("run"), CONFIG.replace("every = 4", "every = 1"))
    snapshots[1].write_bytes(snapshots[1].read_bytes()[:5000])
    spoil(snapshots[4], "meshes/density")
    return snapshots[0].parents[1]


@pytest.fixture
def draw(tmp_path):
    return partial(picture, tmp_path)


@pytest.mark.parametrize("flags, expected", [
    ("speed", [0, 0.25, 0.5, 1]), ("weight --colour-range 0 4", [0.25, 0.5, 1, 0.75]),
    ("size --range 0 5", [0.1, 0.3, 0.5, 0.3]), ("home", [0, 0.5, 1, 0.5]), ("home/x", [1, 0.5, 0, 0.5]),
    ("heading/y", [0.5, 1, 0.5, 0]), ("weight --log", np.log([1, 2, 5, 3]) / np.log(5)),
    ("weight --log --colour-range 0.5 8", np.log2([2, 4, 10, 6]) / 4), ("home/x --log", [1, 0.5, 0, 0.5])])
def test_quantities_read_true_on_the_legend(four, draw, flags, expected):
    plot = Plot(draw(four, "--colour", *flags.split()), (12, 8))
    assert np.allclose([plot.fraction(*place) for place in PLACES], expected, atol=0.01)


def test_headings_and_populations_match_their_legends(four, draw):
    def in_legend(plot, place):
        misfit = np.abs(plot.picture[:, plot.right + 5:].astype(int) - plot.colour(*place)).sum(axis=2)
        assert misfit.min() == 0
        return np.argwhere(misfit == 0).mean(axis=0)[::-1] * (1, -1)

    plot = Plot(draw(four, "--colour", "heading"), (12, 8))
    spots = np.array([in_legend(plot, place) for place in PLACES])
    ways = spots - spots.mean(axis=0)
    ways /= np.linalg.norm(ways, axis=1)[:, None]
    assert np.allclose(ways, [(1, 0), (0, 1), (-1, 0), (0, -1)], atol=0.05)
    plot = Plot(draw(four, "--colour", "population"), (12, 8))
    heights = [in_legend(plot, place)[1] for place in PLACES]
    assert heights[0] == heights[1] == heights[2] > heights[3]


def test_colours_need_stored_afflates_but_not_living_ones(draw, tmp_path):
    def refusal(snapshot, *flags):
        return view(snapshot, "--png", tmp_path / "a.png", *flags, status=2).stderr

    (tmp_path / "bare").mkdir()
    bare = first_snapshot(tmp_path / "bare", "4 4", "[population.a]\ncount = 9\n[output]\nafflates = none\n")
    for flags in ("--colour", "speed"), ("--diameter", 1):
        assert f"for {flags[0]}: they are stored with output.afflates" in refusal(bare, *flags)
    empty = first_snapshot(tmp_path, "4 4", "[population.a]\nrate = 1\n")
    assert "no 'sped'" in refusal(empty, "--colour", "sped")
    assert is_colour(draw(empty, "--colour", "population"), BLUE).any()  # the legend


def test_discs_have_their_true_diameter(four, draw):
    for flag, diameters in ("1.5", [1.5] * 4), ("size", [0.5, 1.5, 2.5, 1.5]):
        plot = Plot(draw(four, "--diameter", flag, "--no-headings"), (12, 8))
        for (x, y), diameter in zip(PLACES, diameters):
            (left, top), (right, bottom) = plot.pixel(x - 1.5, y + 1.5), plot.pixel(x + 1.5, y - 1.5)
            area = (plot.picture[top:bottom, left:right, 0] < 150).sum() / plot.scale ** 2
            assert area == pytest.approx(np.pi / 4 * diameter ** 2, rel=0.03)


def test_headings_show_close_up(four, draw):
    def inked_sides(*flags, size=12, origin=(0, 0)):
        plot = Plot(draw(four, *flags), (size, 0), origin)
        return [plot.is_inked(6 + 10 * x / plot.scale, 2 + 10 * y / plot.scale)
                for x, y in [(1, 0), (0, 1), (-1, 0), (0, -1)]]

    assert not any(inked_sides())
    assert inked_sides("--zoom", 1.5, "--centre", 0, 0, size=8) == [False, True, False, False]


@pytest.mark.parametrize("formulas, sides", [
    ("[attributes]\nvelocity = vec(-0.1, 0)\n", [False, False, True, False]),
    ("[attributes]\nvelocity = vec(-0.1, 0)\n[rule]\nvelocity = heading\n", [False, True, False, False]),
    ("[rule]\nmove = direction()\n", [False] * 4)], ids=["velocity", "both", "neither"])
def test_a_heading_that_the_model_ignores_is_not_drawn(draw, tmp_path, formulas, sides):
    (tmp_path / "a.csv").write_text("x,y,hx,hy\n6,2,0,1\n")
    snapshot = first_snapshot(tmp_path, "12 8", f"[population.a]\nfile = a.csv\n{formulas}")
    plot = Plot(draw(snapshot, "--zoom", 1.5, "--centre", 0, 0), (8, 0))
    assert sides == [plot.is_inked(6 + 10 * x / plot.scale, 2 + 10 * y / plot.scale)
                     for x, y in [(1, 0), (0, 1), (-1, 0), (0, -1)]]


def test_a_signed_field_of_the_users_is_drawn_unasked(draw, tmp_path):
    snapshot = first_snapshot(tmp_path, "4 2", "[population.a]\ncount = 1\nmax = 0.1 0.1\n"
                              "[field.windfall]\nstart = position.x - 1.5\n")
    plot = Plot(draw(snapshot), (4, 2))
    assert np.allclose([plot.fraction(x + 0.5, 1) for x in range(4)], [0.25, 0.5, 0.75, 1], atol=0.01)


def test_walls_are_smooth_in_a_cut_and_shaded_through_a_depth(draw, tmp_path):
    def cover(*flags):
        return 255.0 - Plot(draw(snapshot, "--no-afflates", "--field", "none", *flags)).pixels[..., 2]

    snapshot = first_snapshot(tmp_path, "12 12 12", "[population.a]\ncount = 1\n[walls]\n"
                              "clearance = length(position - vec(5, 7, 4.5)) - 4\n")
    cut = cover("--slice", 4)
    y, x = (np.indices(cut.shape) + 0.5) * 12 / len(cut)
    radius = np.hypot(x - 5, 12 - y - 7)
    assert cut[radius < 3.93].min() == cut.max() > 50 and not cut[radius > 4.02].any()
    chords = 2 * np.sqrt(np.maximum(16 - radius ** 2, 0))
    assert np.abs(cover() / cut.max() - 0.75 * chords / 12)[np.abs(radius - 4) > 0.6].max() < 0.04
    assert not cover("--no-walls").any()


def turned(plot, position, turn, tilt, regions):
    """Where a position is seen, in a plot that is one wide."""
    a, b = np.radians([turn, tilt])
    about_y = np.array([[np.cos(a), 0, np.sin(a)], [0, 1, 0], [-np.sin(a), 0, np.cos(a)]])
    about_x = np.array([[1, 0, 0], [0, np.cos(b), -np.sin(b)], [0, np.sin(b), np.cos(b)]])
    return plot.pixel(*0.5 + (about_x @ about_y @ (position - np.divide(regions, 2)))[:2]
                      / (1.06 * np.linalg.norm(regions)))


@pytest.mark.parametrize("each", [2000, 30000], ids=["sorted", "halved"])
def test_turning_moves_afflates_and_near_ones_hide_far_ones(draw, tmp_path, each):
    """Two balls lie on a line through the middle of space, which is looked along from either end."""
    way = np.array([-3, 2, np.sqrt(3)]) / 4  # toward the eye, at a turn of 60 and a tilt of 30
    red, blue = 8 + 4 * way, 8 - 4 * way
    snapshot = first_snapshot(tmp_path, "16 16 16", "".join(
        f"[population.p{pta + 1}]\ncount = {each}\npta = {pta}\nshape = gaussian\nsize = 0.3\n"
        f"centre = {' '.join(map(str, centre))}\n" for pta, centre in [(1, red), (-1, blue)]))
    for turn, tilt, place, is_red in (60, 30, red, True), (-120, -30, red, False), (10, -50, blue, False):
        plot = Plot(draw(snapshot, "--turn", turn, "--tilt", tilt), (1, 1))
        column, row = turned(plot, place, turn, tilt, (16, 16, 16))
        patch = plot.picture[row - 2:row + 3, column - 2:column + 3].astype(int)
        assert ((patch[..., 0] - patch[..., 2]) * (1 if is_red else -1) > 80).all()


def test_a_quarter_turn_shows_a_field_and_wind_as_an_axis_does(draw, tmp_path):
    snapshot = first_snapshot(tmp_path, "6 4 8", "[population.a]\ncount = 900\nheading = 0 0 1\n"
                              "[field.f]\nstart = position.z + position.x\n")
    plot = Plot(draw(snapshot, "--turn", 90, "--field", "f", "--range", 0, 12), (1, 1))
    for z in 0.5, 4.5, 7.5:
        column, row = turned(plot, (3, 2.5, z), 90, 0, (6, 4, 8))
        assert plot.fraction((column - plot.left) / plot.scale, (plot.bottom - row) / plot.scale) == (
            pytest.approx((z + 3) / 12, abs=0.01))
    ink = Plot(draw(snapshot, "--turn", 90, "--wind", "--field", "none", "--no-afflates")).pixels[..., 0] < 50
    assert (ink[:, 8:] & ink[:, :-8]).sum() > 5 * (ink[8:] & ink[:-8]).sum() > 0  # the arrows lie across


def test_a_flat_space_is_not_turned(four, tmp_path):
    assert "is flat" in view(four, "--turn", 10, "--png", tmp_path / "a.png", status=2).stderr


def test_a_folder_gives_its_newest_sound_snapshot_or_all(run, draw, tmp_path):
    notes = view(run, "--png", tmp_path / "all.png", *"--tick all --field density --afflates".split()).stderr
    assert [line.count("skipped") for line in notes.splitlines()] == [1, 1]
    frames = sorted(tmp_path.iterdir())
    assert [path.name for path in frames] == ["all_0000.png", "all_0001.png", "all_0002.png"]
    assert np.array_equal(draw(run / "snapshots", "--field", "density", "--afflates"), load(frames[2]))
    assert Plot(load(frames[2])).has_blobs(BLUE, [(1, 9), (18, 13)])
    assert Plot(draw(run, "--tick", 0)).has_blobs(BLUE, [(18, 13), (22, 9)])
    for words, status, cause in [((run, "--tick", 9), 2, "of tick 9"), ((run, "--tick", 1), 1, "damaged"),
                                 ((run, "--field", "heat"), 2, "no field"), ((tmp_path,), 2, "no snapshot")]:
        assert cause in view(*words, "--png", tmp_path / "a.png", status=status).stderr


def test_a_film_is_piped_to_ffmpeg(run, tmp_path):
    words = run, "--movie", "-a film.mp4", "--fps", 5, "--size", 401, 300
    assert "needs ffmpeg" in view(*words, status=1, PATH=tmp_path).stderr
    (tmp_path / "ffmpeg").write_text(ENCODER)
    (tmp_path / "ffmpeg").chmod(0o755)
    view(*words, "--png", tmp_path / "frame.png", PATH=tmp_path)
    given = (tmp_path / "ffmpeg.words").read_text().splitlines()
    assert given[-1] == "file:-a film.mp4"
    assert [given[given.index(flag) + 1] for flag in ("-video_size", "-framerate")] == ["401x300", "5"]
    frames = np.fromfile(tmp_path / "ffmpeg.input", np.uint8).reshape(4, 300, 401, 4)[..., 2::-1]
    assert np.array_equal(frames, [load(path) for path in sorted(tmp_path.glob("frame*"))])
    assert "could not write" in view(*words, status=1, PATH=tmp_path, FAILS=1).stderr


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg")
def test_ffmpeg_takes_the_film(run, tmp_path):
    view(run, "--movie", tmp_path / "film.mp4", "--size", 401, 300)
    assert afflate(*"-show_entries stream=width,nb_frames -of csv".split(), tmp_path / "film.mp4",
                   program="ffprobe").stdout == "stream,402,4\n"


def test_a_model_alone_shows_what_check_finds(tmp_path):
    model = tmp_path / "model.json"
    sound = json.dumps(MODEL).replace('"3 3 0.5"', '"-3 3 0.5"')
    unplaced = sound.replace("afflate.position", "place").replace("afflate.via", "via")
    trap = json.dumps([{**MODEL[0], "A": node("THRU"), "B": node("THRU")},
                       {**MODEL[1], "AB": section(("A", 1), ("B", 0)), "BA": section(("B", 1), ("A", 0))}])
    texts = sound, sound.replace('"END"', '"THRU"', 1), unplaced.replace("BIDIR", "UNIDIR"), trap
    for case, text in enumerate(texts):
        model.write_text(text)
        report = view(model, "--png", tmp_path / "model.png").stdout
        assert report == afflate("graph", "check", model, status=None).stdout
        faults = report.count("\n") - 2
        assert (faults > 0) == (case > 0)
        plot = Plot(load(tmp_path / "model.png"), (27, 0), (-5, 1))
        footnotes = plot.picture[plot.bottom:].astype(int)
        assert ndimage.label((footnotes[..., 0] > footnotes[..., 2] + 50).any(axis=1))[1] == faults
        assert bool(plot.blobs((204, 0, 0))) == bool(faults)
        if case < 2:
            assert plot.is_inked(0, 3) and not plot.is_inked(0, 4)
            assert plot.colour(-3 - 12 / plot.scale, 3) == ((204, 0, 0) if faults else WHITE)
    for name, text, cause in ("model.json", "[{}", "model.json:1"), ("a.ini", "[space]", "a configuration"):
        (tmp_path / name).write_text(text)
        assert cause in view(tmp_path / name, "--png", tmp_path / "a.png", status=2).stderr
