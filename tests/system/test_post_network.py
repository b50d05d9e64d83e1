"""afflate-post network: routes against SciPy, tables as people save them, and refusals."""

import csv
import io
import json
import math
import random
from xml.etree import ElementTree

import numpy as np
import pytest
from constructed import call
from launch import ROOT, afflate, execute, simulate
from scipy.sparse import csgraph

from afflate_post.routes import fastest_routes
from afflate_post.run import Run

NODES = 'node_id,x_coord,y_coord,name\n007,0,0,"Mill, old"\n7,3.5,0,Quay\nb,3.5,4,\n'
LINKS = "from_node_id,to_node_id,length,directed,lanes\n007,7,4.5,false,1.5\n7,b,4,,2\nb,007,6,TRUE,\n"
BY_SEMICOLONS = "from_node_id;to_node_id;length;capacity\n"


def build(folder, nodes, links, *flags, status=0):
    for name, text in ("nodes.csv", nodes), ("links.csv", links):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return call("network", folder / "nodes.csv", folder / "links.csv", "-o", folder / "model.json", *flags,
                status=status)


def graph(action, folder, *words, status=0):
    return afflate("graph", action, folder / "model.json", *words, status=status).stdout


def length(folder, origin, goal, status=0):
    return json.loads(graph("route", folder, origin, goal, "--json", status=status))["length"]


def rewritten(text, change=lambda cell: cell, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([map(change, row) for row in csv.reader(io.StringIO(text))])
    return out.getvalue()


def random_links(chance, count):
    """Node 0 has 12 arms, the last node only a way in, and the one before only a way out."""
    inner = range(count - 2)
    ends = [*((0, i) if i % 2 else (i, 0) for i in range(1, 13)), *((i, i + 1) for i in inner[1:-1]),
            *(chance.sample(inner[1:], 2) for _ in range(8))]
    links = [(a, b, chance.random() < 0.6) for a, b in ends + chance.sample(ends[12:], 4)]
    return [(*link, round(chance.uniform(1, 40), 2))
            for link in [*links, (3, count - 1, True), (5, count - 1, True), (count - 2, 4, True)]]


@pytest.mark.parametrize("seed", range(4))
def test_every_route_is_the_shortest_path_in_the_tables(tmp_path, seed):
    chance, count, unit = random.Random(seed), 18, 1 + seed
    links = random_links(chance, count)
    nodes = "".join(f"{i:02},{chance.uniform(-9, 9)},{chance.uniform(0, 9)}\n" for i in range(count))
    space, _ = build(tmp_path, "node_id,x_coord,y_coord\n" + nodes,
                     "from_node_id,to_node_id,directed,length\n" +
                     "".join(f"{a:02},{b:02},{one_way},{far}\n" for a, b, one_way, far in links),
                     "--unit", unit)
    matrix = np.full((count, count), np.inf)
    for a, b, one_way, far in links:
        for pair in [(a, b), (b, a)][:2 - one_way]:
            matrix[pair] = min(matrix[pair], far)
    expected = csgraph.shortest_path(matrix) / unit
    assert json.loads(graph("check", tmp_path, "--riders", "--json"))["ridable"]

    # The table gives all routes at once: each starts at the switch after its origin's section.
    kinds, sections = json.loads((tmp_path / "model.json").read_text())
    after = {each["link"]["endNode"]: int(each["dest"]["address"]) for each in sections.values()
             if "dest" in each and kinds[each["link"]["endNode"]]["type"] == "MOTORIZED"}
    rows = [row for row in csv.DictReader(io.StringIO(graph("table", tmp_path))) if row["node"] in after]
    assert len(rows) == len(after) * count
    for row in rows:
        if (origin := after[row["node"]]) != (goal := int(row["destination"])):
            assert float(row["distance"] or "inf") == pytest.approx(expected[origin, goal], abs=1e-6)
    for origin in set(range(count)) - set(after.values()):
        for goal in (chance.randrange(count), count - 1):
            far = expected[origin, goal]
            assert length(tmp_path, f"{origin:02}", f"{goal:02}", int(far == np.inf)) == (
                None if far == np.inf else pytest.approx(far, rel=1e-12))

    out = simulate(tmp_path, space + "[model]\nfile = model.json\n[run]\nticks = 1\n"
                   "[population.all]\ncount = 9\nfrom = any\nto = any\n")
    origins, goals = np.divmod(np.arange(count**2), count)
    assert fastest_routes(Run(out).graph, origins, goals)[0] == pytest.approx(expected.ravel())


@pytest.mark.parametrize("save", [
    lambda text: "\ufeff" + rewritten(text, delimiter=";"),
    lambda text: rewritten(text, lambda cell: cell.replace(".", ","), delimiter=";"),
    lambda text: rewritten(text, delimiter="\t", quoting=csv.QUOTE_ALL, lineterminator="\r"),
    lambda text: "A town, 2020\n\n" + text.replace("\n", "\n\n,,\n"),
    lambda text: text[:text.index("\n")].upper().replace(",", " , ") + text[text.index("\n"):].rstrip(),
    lambda text: rewritten(text, quoting=csv.QUOTE_ALL).replace('","', '" , "').replace('"\r', '"\t \r'),
    lambda text: rewritten(text, quoting=csv.QUOTE_ALL, delimiter="\t").replace('"\t"', '" \t "'),
    lambda text: '"A town\n' + rewritten(text, lambda cell: cell.replace("_", "\r\n"), delimiter=";"),
])
def test_tables_as_people_save_them_give_the_same_model(tmp_path, save):
    printed = build(tmp_path, NODES, LINKS)
    clean = (tmp_path / "model.json").read_text()
    assert build(tmp_path, save(NODES), save(LINKS)) == printed
    assert (tmp_path / "model.json").read_text() == clean


def test_ids_are_text_and_other_columns_are_metadata(tmp_path):
    build(tmp_path, NODES, LINKS)
    sections = json.loads((tmp_path / "model.json").read_text())[1]
    names = {each["dest"]["address"]: each["dest"]["name"] for each in sections.values() if "dest" in each}
    assert names == {"007": "Mill, old", "7": "Quay", "b": "b"}
    assert {key: each["metadata"] for key, each in sections.items() if "afflate.inner" not in each["metadata"]
            } == {"L1:007>7": {"afflate.length": "4.5", "lanes": "1.5"},
                  "L1:7>007": {"afflate.length": "4.5", "lanes": "1.5"},
                  "L2:7>b": {"afflate.length": "4.0", "lanes": "2"}, "L3:b>007": {"afflate.length": "6.0"}}
    assert length(tmp_path, "b", "Quay") == 10.5
    build(tmp_path, NODES, LINKS, "--two-way")
    assert length(tmp_path, "b", "Quay") == 4


@pytest.mark.parametrize("nodes, links, message", [
    (NODES + "\n7,1,1,\n", LINKS, "nodes.csv:6: duplicate id '7': line 3"),
    (NODES + 'c,1,,"two\nlines"\n', LINKS, "nodes.csv:5: y_coord is missing"),
    (NODES + "c,nan,1,\n", LINKS, "nodes.csv:5: x_coord is missing"),
    (NODES + 'c,"1,234",1,\n', LINKS, "nodes.csv:5: column x_coord: '1,234' is ambiguous"),
    (NODES + "c,1,5,1,5\n", LINKS, "nodes.csv:5: the row has 5 cells"),
    (NODES + 'c,1,5,"open\n', LINKS, "nodes.csv:5: a quote is not closed"),
    (NODES.encode() + b"\xe9,1,1,\n", LINKS, "nodes.csv:5: this is not UTF-8"),
    ("node_id;x_coord;y_coord\na;1,5;0\nb;1.234;0\n", LINKS, "nodes.csv:3: column x_coord: '1.234' is"),
    (NODES, BY_SEMICOLONS + "7;b;10,5;1.800\n", "links.csv:2: column capacity: '1.800' is ambiguous"),
    (NODES, BY_SEMICOLONS + "7;b;10,5;900\nb;7;1;1.800\n", "links.csv:3: column capacity: '1.800' is"),
    (NODES, BY_SEMICOLONS + "7;b;1.250;900\nb;7;1;0,5\n", "links.csv:2: column length: '1.250' is"),
    (NODES, "Link ID,from_node_id,to_node_id\n,7,b\n,7,b\n1,7,b\n01,7,b\n1,b,7\n",
     "links.csv:6: duplicate link_id '1': line 4"),
    (NODES.replace("name", '"long\nname"') + "c,1,,\n", LINKS, "nodes.csv:6: y_coord is missing"),
    (NODES.replace("x_coord", "east"), LINKS, "--column x=NAME"),
    ("", LINKS, "nodes.csv:1: there is no column 'node_id'"),
    (NODES, LINKS + "7,b,-1,,\n", "links.csv:5: the length -1 is negative"),
    (NODES, LINKS + "07,b,1,,\n", "links.csv:5: unknown node '07'"),
    (NODES, LINKS + "7,b,1,both,\n", "links.csv:5: directed is 'both'"),
    (NODES, LINKS.replace("lanes", "Length"), "links.csv:1: there are two columns 'length'"),
    (NODES, "from_node_id,to_node_id\n7,7\n", "no link between two different nodes"),
])
def test_a_bad_table_gets_one_message_and_no_output(tmp_path, nodes, links, message):
    out, err = build(tmp_path, nodes, links, status=2)
    assert message in err and err.count("\n") == 1 and not out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["links.csv", "nodes.csv"]


def test_what_is_left_out_or_cramps_the_drawing_is_named(tmp_path):
    _, notes = build(tmp_path, NODES + "alone,900,900,\n", LINKS + "b,b,1,,\n7,b,0.01,,\n")
    assert "left out: 'alone'" in notes and "left out: 'b' to 'b' (line 5)" in notes
    assert "apart: '7' to 'b' (line 6)\n" in notes
    assert "ridable: yes" in graph("check", tmp_path, "--riders")
    corners = sorted({tuple(map(float, node["metadata"]["afflate.position"].split()))
                      for node in json.loads((tmp_path / "model.json").read_text())[0].values()})
    assert np.array(corners)[:, :2] == pytest.approx(np.array([[2, 2], [2.00875, 2], [2.00875, 2.01]]))


def test_labels_and_quoted_text_are_kept_as_they_are(tmp_path):
    links = 'link_id;from_node_id;to_node_id;length;ref;remark\n1.100;7;b;4,5;1.2;"a; ""b"" ;c" \n'
    assert "thousands" not in build(tmp_path, rewritten(NODES, delimiter=";"), links)[1]
    assert json.loads((tmp_path / "model.json").read_text())[1]["L1:7>b"]["metadata"] == {
        "afflate.length": "4.5", "link_id": "1.100", "ref": "1.2", "remark": 'a; "b" ;c'}


def test_links_of_length_zero_can_be_ridden(tmp_path):
    build(tmp_path, NODES, LINKS + "7,b,0,false,\n")
    assert "ridable: yes" in graph("check", tmp_path, "--riders")
    assert length(tmp_path, "007", "b") == pytest.approx(4.5)


def test_degrees_give_metres_across_the_date_line(tmp_path):
    space, _ = build(tmp_path, "stop,lon,lat\na,179.9,60\nb,-179.9,60\nc,-179.9,60.05\n", "u,v\na,b\nb,c\n",
                     "--degrees", "--size", 100,
                     *(f"--column={pair}" for pair in ("id=stop", "x=lon", "y=LAT", "from=u", "to=v")))
    assert length(tmp_path, "a", "c") == pytest.approx(math.radians(0.15) * 6_371_009, rel=1e-5)
    assert "regions = 105 55\n" in space


def test_names_stay_text(tmp_path):
    names = ['#"\\', "=1+1", "a", "a>a", "é\n<b>&", "a/0"]
    nodes, links = io.StringIO(), io.StringIO()
    csv.writer(nodes).writerows([("node_id", "x_coord", "y_coord"), *zip(names, range(6), range(6))])
    csv.writer(links).writerows([("from_node_id", "to_node_id"), *zip(names, names[1:])])
    build(tmp_path, nodes.getvalue(), links.getvalue(), "--two-way")
    assert json.loads(graph("check", tmp_path, "--json"))["addresses"] == sorted(names)
    assert {row["destination"] for row in csv.DictReader(io.StringIO(graph("table", tmp_path)))} == (
        set(names) ^ {"=1+1", "'=1+1"})
    (tmp_path / "model.dot").write_text(graph("dot", tmp_path))
    drawn = ElementTree.fromstring(execute(["neato", "-n", "-Tsvg", tmp_path / "model.dot"]).stdout)
    assert {'#"\\: #"\\', "<b>&", "=1+1: =1+1"} <= set(drawn.itertext())


def test_the_shipped_town_is_what_its_tables_give(tmp_path):
    town = ROOT / "configs/town"
    space, notes = call("network", town / "nodes.csv", town / "links.csv", "-o", tmp_path / "model.json",
                        "--unit", 50)
    assert not notes and space in (town / "rush.ini").read_text()
    assert (tmp_path / "model.json").read_text() == (town / "town.json").read_text()
    assert length(tmp_path, "Northfield", "Works") == (1500 + 1400 + 600 + 1450) / 50
