"""Centroids, zones, uses, speeds and units, from GMNS tables to the trips that riders make."""

import json
import math
import random
from collections import Counter

import numpy as np
import pytest
from constructed import call, post
from jobs import rows, run, settings, the_error
from launch import afflate, simulate, summary
from scipy.sparse import csgraph

ZONED, PLAIN = "node_id,zone_id,x_coord,y_coord\n", "node_id,x_coord,y_coord\n"
LINKS = "from_node_id,to_node_id,directed,length\n"
DEMAND = "o_zone_id,d_zone_id,volume\n"

SHORT_CUT = ZONED + "1,1,0,0\n2,2,3,1\n3,3,6,0\n11,,1,0\n12,,5,0\n"
SHORT_CUT_LINKS = LINKS + "1,11,false,1\n11,12,false,20\n12,3,false,1\n2,11,false,3\n2,12,false,3\n"
TRIANGLE = PLAIN + "1,0,0\n2,1000,0\n3,500,400\n"


def build(folder, nodes, links, *flags, status=0):
    (folder / "node.csv").write_text(nodes)
    (folder / "link.csv").write_text(links)
    return call("network", folder / "node.csv", folder / "link.csv", "-o", folder / "model.json", *flags,
                status=status)


def config(folder, demand, count=10, ticks=40):
    (folder / "demand.csv").write_text(demand)
    return (f"[space]\nregions = 64 64\n[model]\nfile = model.json\n[run]\nticks = {ticks}\n[output]\n"
            f"trips = yes\n[population.cars]\ndemand = demand.csv\ncount = {count}\n")


def journeys(out):
    return Counter((trip["from"], trip["to"], int(trip["arrival"]) - int(trip["departure"]))
                   for trip in rows(out, "trips.csv"))


def length(folder, origin, goal):
    route = afflate("graph", "route", folder / "model.json", origin, goal, "--json")
    return json.loads(route.stdout)["length"]


@pytest.mark.parametrize("nodes, flags, ticks", [
    (SHORT_CUT, [], 22),
    (SHORT_CUT.replace("2,2,", "2,2.0,").replace("3,3,", "3,3.0,"), [], 22),
    ("node_id,x_coord,y_coord,node_type\n1,0,0,\n2,3,1,Centroid\n3,6,0,\n11,1,0,\n12,5,0,\n", [], 22),
    (SHORT_CUT, ["--through-centroids"], 8),
    (SHORT_CUT.replace("11,,", "11,11,").replace("12,,", "12,12,"), [], 8),
], ids=["own zone", "from pandas", "node_type", "flag", "every node a zone"])
def test_no_route_passes_through_a_centroid(tmp_path, nodes, flags, ticks):
    build(tmp_path, nodes, SHORT_CUT_LINKS.replace("\n2,11,", "\n2.0,11.0,"), *flags)
    out = simulate(tmp_path, config(tmp_path, DEMAND + "1.0,3.0,10\n"))
    assert journeys(out) == {("1", "3", ticks): 10}
    assert length(tmp_path, "2", "3") == length(tmp_path, "1", "2.0") == 4
    verdict = json.loads(afflate("graph", "check", tmp_path / "model.json", "--json").stdout)
    assert verdict["routable"] and verdict["navigable"] and not verdict["faults"]


def test_a_node_behind_a_centroid_is_not_navigable(tmp_path):
    build(tmp_path, SHORT_CUT + "13,,5,1\n", SHORT_CUT_LINKS + "2,13,false,3\n")
    assert "routable: no, navigable: no" in afflate("graph", "check", tmp_path / "model.json").stdout


def test_a_node_that_no_link_leaves_is_the_only_trap_among_centroids(tmp_path):
    build(tmp_path, SHORT_CUT + "13,,5,1\n", SHORT_CUT_LINKS + "12,13,true,1\n")
    [trap] = [line for line in afflate("graph", "check", tmp_path / "model.json").stdout.splitlines()
              if line.startswith("trap:")]
    assert '"J13/' in trap


def test_a_zone_is_not_the_node_with_its_number(tmp_path):
    build(tmp_path, ZONED + "1,,0,0\n2,,2,0\n3,1,4,0\n4,2,14,0\n",
          LINKS + "1,2,false,2\n2,3,false,2\n3,4,false,10\n")
    assert journeys(simulate(tmp_path, config(tmp_path, DEMAND + "1,2,10\n"))) == {("3", "4", 10): 10}
    by_nodes = config(tmp_path, "from,to,trips\n1,2,10\n")
    assert journeys(simulate(tmp_path, by_nodes, name="nodes")) == {("1", "2", 2): 10}
    said = run(tmp_path, config=config(tmp_path, "orig_taz,dest_taz,total\n3,2,1\n"), name="edge").stderr
    assert 'zones that no node is in, such as "3", are taken as nodes\' ids' in said
    said = run(tmp_path, config=config(tmp_path, DEMAND + "1,9,1\n"), name="unknown", status=2).stderr
    assert 'demand.csv:2: not found: no node is in the zone "9"' in the_error(said)


def test_a_zone_without_a_centroid_picks_evenly_among_the_pairs_with_a_route(tmp_path):
    """Nothing leaves c or reaches f. Zone N has a centroid, and zone X no link."""
    build(tmp_path, "node_id,zone_id,node_type,x_coord,y_coord\na,W,,0,0\nb,W,,1,0\nc,W,,1,1\nd,E,,2,0\n"
          "e,E,,3,0\nf,E,,3,1\ng,N,,4,0\nh,N,centroid,5,0\ni,X,,5,1\n",
          LINKS + "a,b,0,1\nb,c,1,1\nb,d,0,1\nd,e,0,1\nf,e,1,1\ne,g,0,1\ng,h,0,1\n")
    text = config(tmp_path, DEMAND + "W,E,4\nW,W,4\nE,N,3\nW,X,11\n", 0).replace("count = 0", "rate = 110")
    text += "last_tick = 30\n"
    assert "leaves out 50% of the trips" in run(tmp_path, config=text).stderr
    found = journeys(tmp_path / "out")
    assert {a + b for a, b, _ in found} == set("ad ae bd be ab ac ba bc dh eh fh".split())
    assert all(abs(count - 300) < 4 * math.sqrt(300) for count in found.values())

    other = simulate(tmp_path, text, *settings(run__ticks=10), name="other", ranks=2)
    (tmp_path / "demand.csv").unlink()
    simulate(tmp_path, text, "--resume", name="other", threads=2)
    assert summary(other)["digest"] == summary(tmp_path / "out")["digest"]


def test_a_zone_in_which_few_pairs_have_a_route(tmp_path):
    nodes = "".join(f"{side}{i},{side},{x},{i}\n" for x, side in enumerate("we") for i in range(30))
    build(tmp_path, ZONED + nodes, LINKS + "".join(f"e{i},w{i},{int(i > 1)},1\n" for i in range(30)))
    found = journeys(simulate(tmp_path, config(tmp_path, DEMAND + "w,e,1\n", 400, 2)))
    assert set(found) == {("w0", "e0", 1), ("w1", "e1", 1)} and abs(found["w0", "e0", 1] - 200) < 40


@pytest.mark.parametrize("path, flags, far", [
    ("walk", [], 1400), ("bus", [], 1400), ('"WALK, Bike"', ["--use=bike"], 1000),
    ("walk", ["--use=all"], 1000), ("walk;auto", [], 1000), ("ALL", [], 1000), ("", [], 1000),
    ("sov", [], 1000), ("tram", ["--use=bus"], 1400), ("local", [], 1000),
    ("walk", ["--use=walk,auto"], 1000),
])
def test_travellers_keep_to_the_links_that_allow_them(tmp_path, path, flags, far):
    (tmp_path / "use_group.csv").write_text('use_group,uses\nlocal,"car, walk"\nall,"auto, walk, bike"\n')
    build(tmp_path, TRIANGLE, f"from_node_id,to_node_id,length,allowed_uses\n1,2,1000,{path}\n1,3,700,auto\n"
          "3,2,700,auto\n", *flags)
    assert length(tmp_path, "1", "2") == far


@pytest.mark.parametrize("speeds, flags, far", [
    ("5 100 100", [], 1400), ("5 100 100", ["--ignore-speeds"], 1000), ("5 100 100", ["--use=walk"], 1000),
    ("0 1 1", [], 1400), ("50mph 100km/h 100km/h", [], 1000), ("50 100 NaN", [], 1400),
])
def test_which_speeds_count(tmp_path, speeds, flags, far):
    links = "from_node_id,to_node_id,length,free_speed\n1,2,1000,{}\n1,3,700,{}\n3,2,700,{}\n"
    build(tmp_path, TRIANGLE, links.format(*speeds.split()), *flags)
    assert length(tmp_path, "1", "2") == far


@pytest.mark.parametrize("links, flags, words", [
    ("length,allowed_uses\n1,2,5,walk", [], "no link allows the use 'auto', but 'walk'"),
    ("length,free_speed\n1,2,5,-1", [], "link.csv:2: the speed -1 is negative"),
    ("length,free_speed\n1,2,5,9 mph\n2,3,5,9", [], "link.csv:3: the speed has no unit"),
    ("minutes,free_speed\n1,2,5,9\n2,3,5,8", ["--column=length=minutes"], "may be a time or a distance"),
])
def test_refusals(tmp_path, links, flags, words):
    said = build(tmp_path, TRIANGLE, "from_node_id,to_node_id," + links, *flags, status=2)[1]
    assert words in said and said.count("\n") == 1


def test_every_trip_is_the_fastest_that_passes_no_centroid(tmp_path):
    chance, zones, count = random.Random(1), 6, 30
    ends = [(i, zones + (i + 1 - zones) % (count - zones)) for i in range(zones, count)]
    ends += [chance.sample(range(zones, count), 2) for _ in range(20)]
    ends += [(zone, node) for zone in range(zones) for node in chance.sample(range(zones, count), 3)]
    links = [(a, b, chance.uniform(10, 90) / (4 if a < zones else 1), chance.choice([20, 35, 50, 80]))
             for a, b in ends]
    build(tmp_path, ZONED + "".join(f"{i},{i if i < zones else ''},{i % 5},{i // 5}\n" for i in range(count)),
          "link_id,from_node_id,to_node_id,length,free_speed\n" + "".join(
              f"k{i},{a},{b},{far},{speed}\n" for i, (a, b, far, speed) in enumerate(links)), "--two-way",
          "--unit=10")
    times, lengths = np.full((2, count, count), np.inf)
    for a, b, far, speed in sorted(links, key=lambda link: -link[2] / link[3]):
        times[[a, b], [b, a]], lengths[[a, b], [b, a]] = far / 10 * 80 / speed, far / 10
    expected = {}
    for origin in range(zones):
        ticks, before = csgraph.dijkstra(np.where([[i >= zones or i == origin] for i in range(count)], times,
                                                  np.inf), indices=origin, return_predecessors=True)
        for goal in set(range(zones)) - {origin}:
            far, at = 0, goal
            while at != origin:
                far, at = far + lengths[before[at], at], before[at]
            expected[origin, goal] = math.ceil(ticks[goal]), far
    free = csgraph.dijkstra(times)
    assert sum(math.ceil(free[pair]) < ticks for pair, (ticks, _) in expected.items()) >= 4

    out = simulate(tmp_path, config(tmp_path, DEMAND + "".join(f"{a},{b},1\n" for a, b in expected), 600, 90))
    assert set(journeys(out)) == {(str(a), str(b), ticks) for (a, b), (ticks, _) in expected.items()}
    found = post("traffic", out, "--by", "trip")
    pairs = [expected[int(a), int(b)] for a, b in zip(found["from"], found["to"])]
    assert np.column_stack([found["free_ticks"], found["length"]]) == pytest.approx(np.array(pairs))
    found = post("traffic", out, "--by", "section")
    assert Counter(found["link_id"]) == {f"k{i}": 2 for i in range(len(links))}


@pytest.mark.parametrize("stats", ["10", "never"])
def test_traffic_says_how_many_riders_are_under_way(tmp_path, stats):
    build(tmp_path, SHORT_CUT, SHORT_CUT_LINKS)
    text = config(tmp_path, DEMAND + "1,3,1\n", ticks=30) + "rate = 1\n[population.gas]\ncount = 7\n"
    out = simulate(tmp_path, text, *settings(output__stats_every=stats))
    assert "18 journeys have ended, and 22 are under way at tick 30" in call(
        "traffic", out, "--by", "trip")[1]


DEGREE = math.radians(1) * 6_371_008.8


@pytest.mark.parametrize("units, given, blank, words", [
    ("foot,mph,4326", 0.011 * DEGREE / 0.3048, 0.01 * DEGREE / 0.3048, "so a tick is 0.0227 s"),
    ("Miles,mph,EPSG:4326", "", 0.01 * DEGREE / 1609.344, "so a tick is 120 s"),
    ("mile,mph,4326", 0.011 * DEGREE / 0.3048, 0.011 * DEGREE / 0.3048, "their unit is taken as unknown"),
    ("km,kph,32619", "", 0.01 / 1000, "in the unit 'km'"),
    ("chains,mph,4326", "", 0.01 * DEGREE, "'chains', which is no known unit"),
    (",,", 0.011 * DEGREE / 0.3048, 0.011 * DEGREE / 0.3048, "as the other lengths are"),
], ids=["feet", "no lengths", "miles that are feet", "UTM", "unknown unit", "no units"])
def test_a_blank_length_has_the_unit_of_the_others(tmp_path, units, given, blank, words):
    (tmp_path / "config.csv").write_text(f"dataset_name,long_length,speed,crs\nTown,{units}\n")
    said = build(tmp_path, PLAIN + "1,-71,42\n2,-71,42.01\n3,-71,42.02\n",
                 f"from_node_id,to_node_id,free_speed,length\n1,2,30,{given}\n2,3,30,NaN\n")[1]
    assert length(tmp_path, "2", "3") == pytest.approx(blank) and words in said


def test_a_blank_volume_is_0_and_an_unused_column_gets_a_note(tmp_path):
    build(tmp_path, SHORT_CUT, SHORT_CUT_LINKS)
    text = config(tmp_path, "o_zone_id,d_zone_id,volume,departure\n1,3,10,5\n3,1,,5\n2,1,NaN,5\n")
    assert "departure" in run(tmp_path, config=text).stderr
    assert journeys(tmp_path / "out") == {("1", "3", 22): 10}


@pytest.mark.parametrize("text", ["", "key,value\nseed,1\n", "seed = 1\n"])
def test_another_programs_config_is_passed_over(tmp_path, text):
    (tmp_path / "config.csv").write_text(text)
    build(tmp_path, TRIANGLE, LINKS + "1,2,,NaN\n1,3,,700\n")
    assert length(tmp_path, "1", "2") == 1000
