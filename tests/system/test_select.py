"""`afflate select` against NumPy's search of every afflate, and its file against careless hands."""

import csv
import io
import resource
import shutil
import signal
import subprocess

import h5py
import numpy as np
import pytest

from launch import AFFLATE, DATA, afflate, environment, simulate

SIZE = np.array([21, 18, 13])
CONFIG = """
[space]
regions = 21 18 13
boundary = periodic reflect periodic
[run]
ticks = 1
[population.sea]
count = 30000
pta = -1 1
[population.=a,"b"]
count = 900
shape = gaussian
centre = 0 5 0
size = 1
weight = 0.5 2
"""


def last_snapshot(out):
    return max((out / "snapshots").iterdir())


def read(snapshot):
    with h5py.File(snapshot) as file:
        rows = next(iter(file["data"].values()))["particles/afflates"]
        columns = {name: rows[name][:] for name in ("id", "speed", "weighting", "pta", "population")}
        for name in ("position", "heading"):
            columns[name] = np.stack([rows[name][axis][:] for axis in "xyz"], axis=1)
    return columns


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    return last_snapshot(simulate(tmp_path_factory.mktemp("select"), CONFIG))


@pytest.fixture
def sel(tmp_path):
    return tmp_path / "chosen.sel"


def select(snapshot, sel, *action):
    return [int(word) for word in afflate("select", snapshot, "--file", sel, *action).stdout.split()]


def refusal(snapshot, sel, *action):
    result = afflate("select", snapshot, "--file", sel, *action, status=2)
    assert result.stderr.count("\n") == 1 and not result.stdout
    return result.stderr


def images(positions):
    return np.array([positions + SIZE * (x, 0, z) for x in (-1, 0, 1) for z in (-1, 0, 1)])


def in_sphere(rows, centre, radius):
    return (((images(rows["position"]) - centre) ** 2).sum(axis=2) <= radius ** 2).any(axis=0)


def in_box(rows, low, high):
    places = images(rows["position"])
    return ((places >= low) & (places < high)).all(axis=2).any(axis=0)


def ids_of(rows, mask):
    return sorted(rows["id"][mask].tolist())


def test_shapes_match_a_search_of_all_afflates(snapshot, sel):
    rows = read(snapshot)
    random = np.random.default_rng(5)
    spheres = [((0, 0, 0), 2.5), ((21, 18, 13), 1), ((3, 4, 5), 6.4), ((3, 4, 5), 100), ((5, -9, 5), 2),
               (rows["position"][7], 0),
               *((random.uniform(-2, SIZE + 2), random.uniform(1, 9)) for _ in range(6))]
    for centre, radius in spheres:
        found = select(snapshot, sel, "--clear", "--sphere", *centre, radius)
        assert found == ids_of(rows, in_sphere(rows, centre, radius))
    corners = [np.array([-2, -2, -2]), *(random.uniform(-4, SIZE - 2) for _ in range(6))]
    for low in corners:
        high = low + random.uniform(4, 16, 3)
        found = select(snapshot, sel, "--clear", "--box", *low, *high)
        assert found == ids_of(rows, in_box(rows, low, high)) != []


def test_filters_combine_and_add(snapshot, sel):
    rows = read(snapshot)
    wanted = in_sphere(rows, (0, 5, 0), 2) & in_box(rows, (-1, 0, -9), (9, 9, 1)) & (rows["population"] == 1)
    action = ["--sphere", 0, 5, 0, 2, "--box", -1, 0, -9, 9, 9, 1, "--population", '=a,"b"']
    assert select(snapshot, sel, *action) == ids_of(rows, wanted) != []
    found = select(snapshot, sel, "--sphere", 9, 9, 9, 1)
    assert found == ids_of(rows, wanted | in_sphere(rows, (9, 9, 9), 1))
    bits = rows["id"][wanted]
    for shift, factor in (30, 0xbf58476d1ce4e5b9), (27, 0x94d049bb133111eb), (31, 1):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    lowest = sorted(rows["id"][wanted][np.argsort(bits)[:25]].tolist())
    assert select(snapshot, sel, "--clear", *action, "--sample", 25) == lowest


def test_picks_cycle_across_a_periodic_edge(snapshot, sel):
    rows = read(snapshot)
    near = ids_of(rows, in_sphere(rows, (0, 12, 0), 0.7))[::-1]
    assert 2 < len(near) < 20
    picks = [select(snapshot, sel, "--pick", 0, 12, 0, "--radius", 0.7) for _ in range(len(near) + 2)]
    assert picks == [[id] for id in near + near[:2]]
    assert select(snapshot, sel, "--pick", 0, -5, 0, "--radius", 0.7) == []
    assert select(snapshot, sel, "--pick", 0, 12, 0, "--radius", 0.7) == near[:1]


def test_a_pick_reads_only_nearby_rows(snapshot, sel, tmp_path):
    spoiled = shutil.copy(snapshot, tmp_path)
    rows = read(snapshot)
    with h5py.File(spoiled, "r+") as file:
        file["data/1/particles/afflates/position/x"][15000:] = np.nan
    assert select(spoiled, sel, "--sphere", 3, 3, 3, 2) == ids_of(rows, in_sphere(rows, (3, 3, 3), 2))
    result = afflate("select", spoiled, "--file", sel, "--population", "sea", status=1)
    assert str(spoiled) in result.stderr


def test_a_snapshot_without_an_index_is_searched_whole(sel, tmp_path):
    out = simulate(tmp_path, CONFIG + "[trace]\nsample = 500\n[output]\nafflates = selected\n")
    rows = read(last_snapshot(out))
    assert len(rows["id"]) == 500
    found = select(last_snapshot(out), sel, "--sphere", 0, 5, 0, 5)
    assert found == ids_of(rows, in_sphere(rows, (0, 5, 0), 5)) != []


def test_two_dimensions_and_afflates_that_have_left(sel, tmp_path):
    (tmp_path / "three.csv").write_text("x,y,vx,vy\n1,1,0,0\n2,1,0,0\n3.5,3,1,0\n")
    config = "[space]\nregions = 4 4\nboundary = open\n[run]\nticks = 1\n[population.a]\nfile = three.csv\n"
    flat = last_snapshot(simulate(tmp_path, config))
    assert select(flat, sel, "--box", 1, 1, 2, 2) == [1]
    assert select(flat, sel, "--clear", "--sphere", 1, 1, 1) == [1, 2]
    assert select(flat, sel, "--pick", 2, 1, 0, "--radius", 0.1) == [2]
    sel.write_text("2\n3\n")
    shown = afflate("select", flat, "--file", sel, "--show")
    assert len(shown.stdout.splitlines()) == 2 and "such as 3" in shown.stderr
    assert select(flat, sel, "--toggle", 3) == [2]
    assert "unknown id 3" in refusal(flat, sel, "--toggle", 3)


def test_show_gives_exact_attributes_and_is_a_selection_itself(snapshot, sel):
    assert select(snapshot, sel, "--toggle", 30500, 8, 7, 9) == [7, 8, 9, 30500]
    assert select(snapshot, sel, "--toggle", 8, 1) == [1, 7, 9, 30500]
    text = afflate("select", snapshot, "--file", sel, "--show").stdout
    table = list(csv.DictReader(io.StringIO(text)))
    assert [line["population"] for line in table] == ["sea"] * 3 + ["'=a,\"b\""]
    rows = read(snapshot)
    for line in table:
        row = np.flatnonzero(rows["id"] == int(line["id"]))[0]
        assert [float(line[axis]) for axis in "xyz"] == rows["position"][row].tolist()
        names = ["heading_x", "heading_y", "heading_z", "speed", "weight", "pta"]
        stored = [*rows["heading"][row], rows["speed"][row], rows["weighting"][row], rows["pta"][row]]
        assert [np.float32(line[name]) for name in names] == stored
    sel.write_text(text)
    assert afflate("select", snapshot, "--file", sel, "--show").stdout == text


@pytest.mark.parametrize("text", [
    "12\n3\n1500\n3", "\ufeff3\r\n12\r\n\r\n1500\r\n", "3\r12\r1500\r", "3 12\t1500", "[3, 12, 1500]",
    "3,12,1500", "\u00a03\n12\u00a0\n1500\n", "My clump\n3\n12\n1500\n", "Clump 7\nid\n3\n12\n1500\n",
    "# my clump\n3 12 1500\n", "3 12\n1500\n", "[3 12\n 1500 3]\n",
    'My clump;;\n;;\n"ID";;\n"3";;\n"12";;\n1500;;\n',
    "3.0\n1.200000000000000000e+01\n1500 # the last\n"])
def test_lists_as_people_save_them(snapshot, sel, text):
    sel.write_bytes(text.encode())
    assert select(snapshot, sel, "--toggle", 5) == [3, 5, 12, 1500]
    assert select(snapshot, sel, "--toggle", 5) == [3, 12, 1500]


@pytest.mark.parametrize("content, line, cause", [
    (b"3\n12x\n", 2, "'12x'"), (b"3\nabc\n", 2, "'abc'"), (b"-3\n", 1, "'-3'"), (b"1.5\n", 1, "'1.5'"),
    (b"3\r\n1,500\r\n", 2, "one id or several"), (b"1.000\n", 1, "'1.000'"), (b"1.23E+11\n", 1, "digits"),
    (b"18446744073709551616\n", 1, "not an id"), (b"[space]\nregions = 4 4\n", 1, "no ids"),
    (b"afflate_id,cluster\n17,1\n40,2\n", 2, "with 'id'"), (b",0\n0,17\n1,40\n", 1, "with 'id'"),
    (b'"","x"\n"1",17\n', 2, "with 'id'"), (b"# id x y\n17 3 4\n", 2, "with 'id'"),
    (b"17,1\n40,2\n", 1, "with 'id'"), (b"id x y\n17 3 4\n", 2, "with 'id'"), (b"x12\n3\n", 1, "damaged id"),
    ("1\u00a0500\n".encode(), 1, "not an id"),
    (b"3\n\0\0\0", 2, "plain text"), ("3\n".encode("utf-16"), 1, "plain text"),
    (b"# afflate selection, version 2\n3\n", 1, "version '2'"), (b"# history: 4 x\n4\n", 1, "'x'")])
def test_a_damaged_file_is_named_and_kept(snapshot, sel, content, line, cause):
    sel.write_bytes(content)
    message = refusal(snapshot, sel, "--clear")
    assert f"{sel}:{line}: " in message and cause in message
    assert sel.read_bytes() == content


@pytest.mark.parametrize("action, cause", [
    ("--toggle 4 99999", "unknown id 99999"), ("--toggle 0", "unknown id 0"), ("--toggle x", "'x'"),
    ("--sphere \u22121 1 1 1", "Unicode minus sign"),
    ("--show", "unknown id 40000"), ("--population land", "it has sea"), ("--pick 1 2 3", "--radius"),
    ("--sphere 1 2 3", "three dimensions"), ("--sphere 1 2 nan 1", "'nan'"),
    ("--sphere 1 2 3 -1", "negative"),
    ("--box 5 0 0 1 1 1", "low corner"), ("--sample 0", "--sample"), ("--toggle 1 --sample 1", "only one"),
    ("--sample 1 --sample 2", "twice"), ("--spere", "'--spere'"), ("", "action")])
def test_bad_requests_change_nothing(snapshot, sel, action, cause):
    sel.write_text("7\n40000\n")
    assert cause in refusal(snapshot, sel, *action.split())
    assert sel.read_text() == "7\n40000\n"


def test_saving_keeps_comments_links_and_permissions(snapshot, sel, tmp_path):
    real = tmp_path / "real.sel"
    real.write_text((DATA / "version1.sel").read_text())
    real.chmod(0o640)
    sel.symlink_to(real)
    assert select(snapshot, sel, "--toggle", 4) == [4, 9]
    assert real.read_text() == "# afflate selection, version 1\n# the clump at the centre\n4\n9\n"
    assert sel.is_symlink() and real.stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_old_file(snapshot, sel):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    sel.write_text("7\n")
    result = subprocess.run([AFFLATE, "select", snapshot, "--file", sel, "--population", "sea"], text=True,
                            env=environment(), preexec_fn=limit_file_size, capture_output=True, timeout=60)
    assert result.returncode == 1 and "cannot save" in result.stderr
    assert sel.read_text() == "7\n" and list(sel.parent.iterdir()) == [sel]
