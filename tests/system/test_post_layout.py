"""afflate-post layout: what it adds suits riders, and all else in the model is kept."""

import copy
import json
import math

import networkx
import numpy as np
import pytest
from constructed import call, refusal

POSITION, VIA, LENGTH = "afflate.position", "afflate.via", "afflate.length"


def model_of(links, positions=None, lengths=None):
    nodes = {str(node): {"type": "THRU"} for link in links for node in link}
    for node, position in (positions or {}).items():
        nodes[str(node)]["metadata"] = {POSITION: position}
    sections = {f"S{i}": {"link": {"startNode": str(a), "startSlot": 1, "endNode": str(b), "endSlot": 0}}
                for i, (a, b) in enumerate(links)}
    for i, length in (lengths or {}).items():
        sections[f"S{i}"]["metadata"] = {LENGTH: str(length)}
    return [nodes, sections]


def saved(folder, model):
    path = folder / "model.json"
    path.write_text(json.dumps(model))
    return path


def points(text):
    return [tuple(map(float, point.split())) for point in text.split(";") if point]


def lay_out(folder, model, *flags):
    """Checks all that layout promises, and returns the sections' points and the regions."""
    printed, _ = call("layout", saved(folder, model), "-o", folder / "out.json", *flags)
    regions = [int(word) for word in printed.splitlines()[1].removeprefix("regions =").split()]
    result = json.loads((folder / "out.json").read_text())
    at = {name: points(node["metadata"][POSITION])[0] for name, node in result[0].items()}
    lines = {}
    for name, section in result[1].items():
        if link := section.get("link"):
            metadata = section.get("metadata", {})
            lines[name] = [at[link["startNode"]], *points(metadata.get(VIA, "")), at[link["endNode"]]]
            drawn = sum(map(math.dist, lines[name], lines[name][1:]))
            assert 0 < drawn <= float(metadata.get(LENGTH, "inf"))
    assert len({frozenset(line) for line in lines.values()}) == len(lines)
    for point in [*at.values(), *(point for line in lines.values() for point in line)]:
        assert all(0 <= value < size for value, size in zip(point, regions))
        assert len(regions) == 3 or point[2] == 0.5

    expected = copy.deepcopy(model)
    for before, after, key in zip(expected, result, (POSITION, VIA)):
        assert list(before) == list(after)
        for name, entity in after.items():
            if key in entity.get("metadata", {}):
                before[name].setdefault("metadata", {}).setdefault(key, entity["metadata"][key])
    assert result == expected
    return lines, regions


def ring(count):
    return [(i, (i + 1) % count) for i in range(count)]


def test_a_ring_becomes_a_circle_of_even_sections(tmp_path):
    lines, regions = lay_out(tmp_path, model_of(ring(20)), "--spacing", 5, "--plot", tmp_path / "ring.png")
    assert [math.dist(*line) for line in lines.values()] == pytest.approx([5] * 20, rel=0.05)
    assert regions == pytest.approx([100 / math.pi + 4.5] * 2, abs=2)
    first = (tmp_path / "out.json").read_bytes()
    call("layout", tmp_path / "out.json", "-o", tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == first


def test_awkward_ids_parallel_sections_and_loose_parts(tmp_path):
    a, b = '"; } \\ <b>\n', "東 $\\x$"
    model = model_of([(a, b), (b, a), (a, b), ("c", "d"), ("d", "c")], lengths={1: 3})
    model[0]["alone"] = {"metadata": {"": "\U0001F682\x1f"}, "type": "END"}
    model[1]["loose"] = {"dir": "NONE", "dest": {"address": "1", "name": "n", "metadata": {"k": "v"}}}
    model[1]["S0"]["dest"] = {"address": "2", "name": b}
    lay_out(tmp_path, model, "--plot", tmp_path / "awkward.svg")


@pytest.mark.parametrize("model", [[{}, {}], [{"E": {"type": "END"}}, {}], model_of([(0, 1)], {0: "0 0 0"})])
def test_the_smallest_models(tmp_path, model):
    lay_out(tmp_path, model)


@pytest.mark.parametrize("seed", range(12))
def test_random_networks_that_can_be_drawn_within_their_lengths(tmp_path, seed):
    random = np.random.default_rng(seed)
    truth = random.uniform(0, 10.0 ** (seed % 4), (30, 3))
    if seed % 2:
        truth[:, 2] = 0.5
    links = [*ring(30), *networkx.gnm_random_graph(30, 15, seed=seed).edges]
    lengths = {i: 1.05 * math.dist(truth[a], truth[b]) for i, (a, b) in enumerate(links) if i % 5}
    placed = random.choice(30, (0, 1, 6)[seed % 3], replace=False)
    model = model_of(links, {i: " ".join(map(str, truth[i])) for i in placed}, lengths)
    if seed > 8:
        model[1]["S1"]["metadata"][VIA] = " ".join(map(str, truth[1:3].mean(axis=0)))
    lay_out(tmp_path, model)


def test_a_nearly_taut_line_between_placed_nodes(tmp_path):
    model = model_of([(i, i + 1) for i in range(10)], {0: "1 1 0.5", 10: "56 1 0.5"},
                     {i: 1.01 * (i + 1) for i in range(10)})
    lay_out(tmp_path, model)


@pytest.mark.parametrize("positions", [{}, {0: "0.2 0.2 0.5"}])
def test_many_parallel_sections_stay_apart_and_inside(tmp_path, positions):
    lay_out(tmp_path, model_of([(0, 1)] * 9, positions), "--margin", 0.5)


def test_a_large_network(tmp_path):
    grid = networkx.convert_node_labels_to_integers(networkx.hexagonal_lattice_graph(23, 23))
    lines, _ = lay_out(tmp_path, model_of(list(grid.edges), lengths={7: 1}))
    assert np.median([math.dist(*line) for line in lines.values()]) > 1


@pytest.mark.parametrize("model, cause", [
    (model_of(ring(3), {0: "1 1 1", 1: "9 1 1"}, {1: 2, 2: 2}), "positions stretch it"),
    (model_of(ring(3), {0: "1 1 1", 1: "1 1 1"}), "'S0' has no length"),
    (model_of(ring(3), {0: "-1 1 1"}), "node '0' is outside"),
    (model_of(ring(3), {0: "1,5 1 1"}), "node '0': afflate.position"),
    (model_of(ring(3), lengths={1: 0}), "'S1': afflate.length"),
    (model_of(ring(3), lengths={1: "nan"}), "'S1': afflate.length"),
    ([{}, model_of(ring(3))[1]], "'S0' must link"),
    ([{"A": 3}, {}], "node 'A'"),
    ({}, "two objects"),
])
def test_a_model_that_cannot_be_laid_out_gives_no_file(tmp_path, model, cause):
    path = saved(tmp_path, model)
    assert cause in refusal("layout", path, "-o", tmp_path / "out.json")
    assert not (tmp_path / "out.json").exists()


def test_a_byte_order_mark_is_taken_and_a_repeated_key_is_not(tmp_path):
    path = tmp_path / "model.json"
    path.write_text('\ufeff[{"A": {"type": "END"}},\r\n{}]')
    call("layout", path, "-o", tmp_path / "out.json")
    path.write_text('[{"A": {}, "A": {}}, {}]')
    assert "'A' is repeated" in refusal("layout", path, "-o", tmp_path / "out.json")


def test_replacing_an_output_keeps_permissions_and_spares_a_read_only_file(tmp_path):
    model, path = saved(tmp_path, model_of([(1, 2)])), tmp_path / "out.json"
    path.write_text("before")
    path.chmod(0o444)
    assert "read-only" in refusal("layout", model, "-o", path) and path.read_text() == "before"
    path.chmod(0o640)
    call("layout", model, "-o", path)
    assert POSITION in path.read_text() and path.stat().st_mode & 0o777 == 0o640
