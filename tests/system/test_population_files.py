"""Populations from CSV tables, HDF5 tables and snapshots."""

import h5py
import numpy as np
import pytest

from launch import simulate
from starts import config, last_snapshot, read_afflates, refusal, start

NAMES = ["x", "y", "z", "vx", "vy", "vz", "weight", "pta"]
ROWS = np.random.default_rng(3).uniform([0, 0, 0, -0.5, -0.5, -0.5, 0, -1],
                                        [12, 10, 8, 0.5, 0.5, 0.5, 4, 1], (40, 8)).round(4)
CELLS = [NAMES] + [[str(value) for value in row] for row in ROWS]


def lines(cells=CELLS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in cells)


def each_cell(change):
    return [[change(cell) for cell in row] for row in CELLS]


def with_notes(note):
    return [[row[0], "Note" if row is CELLS[0] else note, *row[1:]] for row in CELLS]


CSV_VARIANTS = {  # long enough for ranks to share; test_table_dialects.py has the other forms
    "clean": lines(),
    "windows": "\ufeff" + lines(end="\r\n"),
    "old_mac": lines(end="\r"),
    "tabs": lines(each_cell(lambda cell: cell.replace(".", ",")), "\t"),
    "reversed": lines([row[::-1] for row in CELLS]),
    "notes": lines(with_notes('"a, ""b""\n1,2,3,0,0,0,1,0\n"')),
    "inches": lines(with_notes('5" disc')),
    "long_line": lines(with_notes("")[:9] + with_notes("n" * 200_000)[9:10] + with_notes("")[10:]),
}


def write_h5(path, columns, **options):
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            file.create_dataset(name, data=values, **options)


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_way_of_saving_a_table_gives_its_rows(tmp_path, ranks):
    for name, text in CSV_VARIANTS.items():
        (tmp_path / name).write_bytes(text.encode())
    write_h5(tmp_path / "plain", {**dict(zip(NAMES, ROWS.T)), "other": [1]})
    write_h5(tmp_path / "packed", {name.upper(): column[None, :].astype(">f8")
                                   for name, column in zip(NAMES, ROWS.T)}, compression="gzip", chunks=(1, 7))
    files = [*CSV_VARIANTS, "plain", "packed"]
    found = start(tmp_path, {name: {"file": name} for name in files}, ranks=ranks)
    clean = found["clean"]
    assert np.allclose(clean.position, ROWS[:, :3], rtol=0, atol=2.0 ** -24)
    assert np.allclose(clean.heading * clean.speed[:, None], ROWS[:, 3:6], rtol=0, atol=1e-7)
    assert np.array_equal(np.column_stack([clean.weighting, clean.pta]), np.float32(ROWS[:, 6:]))
    for name, table in found.items():
        for column in ("position", "heading", "speed", "weighting", "pta"):
            assert np.array_equal(getattr(table, column), getattr(clean, column)), (name, column)


def test_edges_unit_speeds_and_absent_columns(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,vx,vy\n0,-0,0.7072,0.7072\n"
                                    "11.9999999999,3,-1,-0.0\n2.99999999999,9,0,0\n")
    (tmp_path / "empty.csv").write_text("x,y,vx,vy\n")
    found = start(tmp_path, {"empty": {"file": "empty.csv"}, "a": {"file": "a.csv", "weight": 2, "pta": -1}},
                  regions="12 10", ranks=7)
    table, step = found["a"], 2.0 ** -24
    assert len(found["empty"].id) == 0 and table.id.tolist() == [1, 2, 3]
    assert table.position.tolist() == [[0, 0, 0.5], [12 - step, 3, 0.5], [3 - step, 9, 0.5]]
    assert table.speed.tolist() == [1, 1, 0] and np.allclose(np.linalg.norm(table.heading, axis=1), 1)
    assert table.heading[1].tobytes() == np.float32([-1, 0, 0]).tobytes()
    assert (table.weighting == 2).all() and (table.pta == -1).all()


def spoiled(row, column, cell):
    cells = [list(each) for each in CELLS]
    cells[row][NAMES.index(column)] = cell
    return lines(cells)


@pytest.mark.parametrize("text, message", [
    (spoiled(7, "z", "17"), "t.csv:8: column z: 17 is outside the space"),
    (spoiled(7, "vy", "NaN"), "t.csv:8: column vy: nan is not a finite number"),
    (spoiled(7, "vx", "1.01"), "t.csv:8: columns vx, vy, vz: the speed is 1."),
    (spoiled(7, "pta", "50%"), "t.csv:8: column pta: '50%' is not a number"),
    (spoiled(7, "weight", "-1"), "t.csv:8: column weight: -1 is out of range"),
    (spoiled(7, "weight", '"1,250"'), "t.csv:8: column weight: '1,250' is ambiguous"),
    (spoiled(7, "y", ""), "t.csv:8: column y has no value"),
    (spoiled(7, "pta", "0,5"), "t.csv:8: the row has 9 cells, but the header has 8"),
    (spoiled(7, "x", '"1'), "t.csv:8: a quote is not closed"),
    (spoiled(0, "vz", "v z"), "t.csv:1: the header has no column vz"),
    (spoiled(0, "pta", "X"), "t.csv:1: the header has the column x twice"),
    (lines(CELLS[1:]), "t.csv: no header names the columns"),
    (lines().encode("utf-16").decode("latin-1"), "t.csv: holds NUL bytes"),
], ids=lambda value: value if value.startswith("t.csv") else "")
def test_bad_table_is_refused_by_line_and_column(tmp_path, text, message):
    (tmp_path / "t.csv").write_bytes(text.encode("latin-1"))
    assert message in refusal(tmp_path, config({"a": {"file": "t.csv"}}))


@pytest.mark.parametrize("ranks", [1, 3])
def test_first_bad_row_is_named_even_if_a_later_rank_meets_its_own_sooner(tmp_path, ranks):
    rows = ["1,1,0,0"] * 300_000
    rows[99_000], rows[100_500] = "1,-5,0,0", "1,1,0,x"
    (tmp_path / "t.csv").write_bytes("\r\n".join(["title", "x,y,vx,vy", "", *rows]).encode())
    message = refusal(tmp_path, config({"a": {"file": "t.csv"}}, regions="4 4"), ranks=ranks)
    assert "t.csv:99004: column y: -5 is outside" in message and "population.a, bad.ini:6" in message


@pytest.mark.parametrize("change, message", [
    ({"y": ROWS[1:, 1]}, "t.h5: /y has 39 rows, but column x has 40"),
    ({"y": ROWS[:, :2]}, "t.h5: /y is not a one-dimensional dataset of numbers"),
    ({"y": np.arange(40)}, "t.h5: row 21 (counting from 0): column y: 21 is outside the space"),
])
def test_bad_hdf5_table_is_refused(tmp_path, change, message):
    write_h5(tmp_path / "t.h5", {**dict(zip(NAMES, ROWS.T)), **change})
    assert message in refusal(tmp_path, config({"a": {"file": "t.h5"}}))


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """A snapshot with a ball across the periodic corner, in a sea, and a selection of the ball."""
    folder = tmp_path_factory.mktemp("grown")
    out = simulate(folder, config({
        "sea": {"count": 500, "speed": "0 1", "weight": "0 2", "pta": "-1 1"},
        "ball": {"count": 300, "shape": "sphere", "centre": "11.5 0.5 0", "size": 2, "speed": 0.1},
    }, ticks=2) + "[rules]\nscatter = 0.1\n")
    (folder / "ball.sel").write_text("".join(f"{id}\n" for id in range(501, 801)))
    with h5py.File(last_snapshot(out)) as file:
        row_order = file["data/2/particles/afflates/id"][:].astype(int) - 1
    sea, ball = read_afflates(out)
    columns = {name: np.concatenate([values, vars(ball)[name]])[row_order]
               for name, values in vars(sea).items()}
    return last_snapshot(out), folder / "ball.sel", columns


@pytest.mark.parametrize("ranks", [1, 3])
def test_snapshot_keeps_its_bits_and_a_selection_moves_whole(tmp_path, grown, ranks):
    snapshot, selection, old = grown
    picked = {"file": snapshot, "selection": selection}
    found = start(tmp_path, {"all": {"file": snapshot}, "here": picked,
                             "moved": {**picked, "centre": "20 5 6"},
                             "wrapped": {**picked, "centre": "0 5 6"}}, regions="30 10 12", ranks=ranks)
    assert np.array_equal(found["all"].id, np.arange(1, 801))
    for column in ("position", "heading", "speed", "weighting", "pta"):
        assert np.array_equal(getattr(found["all"], column), old[column])
        assert np.array_equal(getattr(found["here"], column), old[column][old["id"] > 500])
    ball = (found["here"].position + [6, 5, 4]) % [12, 10, 8]
    assert np.allclose(found["moved"].position, ball - ball.mean(axis=0) + [20, 5, 6], rtol=0, atol=2e-7)
    assert np.array_equal(found["wrapped"].position, (found["moved"].position - [20, 0, 0]) % [30, 10, 12])
    assert np.array_equal(found["moved"].heading, found["here"].heading)


def test_snapshot_that_does_not_fit_is_refused(tmp_path, grown):
    snapshot, selection, _ = grown
    (tmp_path / "other.sel").write_text("5\n900\n901\n")
    for keys, space, message in [
        ({}, {"regions": "4 4 4"}, "outside the space"),
        ({}, {"regions": "12 10"}, "its space is 3-D, and this one is 2-D"),
        ({"origin": "1 1 1"}, {}, "is a snapshot, and 'origin' is for tables"),
        ({"pta": 1}, {}, "the key 'pta' would have no effect"),
        ({"selection": "other.sel"}, {}, "other.sel: id 900 (unknown ids: 2 of 3) is not in"),
        ({"selection": selection, "centre": "1 5 4"}, {"boundary": "reflect"}, "moved to 'centre', x is -"),
    ]:
        assert message in refusal(tmp_path, config({"a": {"file": snapshot, **keys}}, **space))


def test_damaged_snapshot_is_refused(tmp_path, grown):
    copy = tmp_path / "copy.h5"
    copy.write_bytes(grown[0].read_bytes())
    with h5py.File(copy, "r+") as file:
        file["data/2/particles/afflates/speed"][799] = 0.123
    message = refusal(tmp_path, config({"a": {"file": "copy.h5", "selection": grown[1]}}), ranks=2)
    assert "copy.h5" in message and "checksum" in message
