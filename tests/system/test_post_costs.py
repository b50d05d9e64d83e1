"""Crowds and large sweeps give the answers of a plain search, for work that follows their size."""

import numpy as np
import pytest
from constructed import post, write_run
from pytest import approx
from scipy.sparse import csgraph
from test_post_observables import every_space, separations

from afflate_post import Space, linkage, pairs
from afflate_post.commands import series
from afflate_post.pair_counts import neighbour_counts, shell_sums


def space_of(regions, boundary):
    return Space((*regions, 1)[:3], (*(word == "periodic" for word in boundary.split()), False)[:3])


def crowds(regions, seed):
    """Knots of many widths, one of them over a corner and one a single place, in a thin gas."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, regions, (14, len(regions)))
    centres[0] = 0
    widths = [0.1, 0, *rng.uniform(0.02, 0.3, 12)]
    knots = [rng.normal(centre, width, (50, len(regions))) for centre, width in zip(centres, widths)]
    return rng.permutation(np.vstack([*knots, rng.uniform(0, regions, (40, len(regions)))]) % regions)


@every_space
def test_clusters_of_crowds_are_those_of_a_plain_search(regions, boundary):
    points = crowds(regions, 1)
    apart = separations(points, regions, boundary)
    for reach in 1e-300, 0.05, 0.2, 0.5, 0.9, 1.4, 2.2, 3.4:
        labels = linkage.clusters(space_of(regions, boundary), reach, points)
        count, expected = csgraph.connected_components(apart < reach, directed=False)
        assert len(set(zip(labels, expected))) == len(set(labels)) == labels.max() + 1 == count, reach


@pytest.mark.parametrize("gap, count", [(0.999, 1), (1, 2)])
def test_one_pair_of_followers_joins_two_crowds_across_an_edge(gap, count):
    points = np.array(20 * [[7.25, 1]] + [[7.5, 1]] + 20 * [[0.625, 1]] + [[gap - 0.5, 1]])
    assert linkage.clusters(Space((8, 8, 1), (True,) * 3), 1, points).max() + 1 == count


@every_space
def test_counts_in_crowds_are_those_of_a_plain_search(monkeypatch, regions, boundary):
    monkeypatch.setattr(pairs, "BLOCK", 40)
    points, space = crowds(regions, 2), space_of(regions, boundary)
    apart = separations(points, regions, boundary)
    for reach in 0.2, 3:
        assert list(neighbour_counts(space, reach, points)) == list((apart < reach).sum(axis=1))
    edges, values = np.array([0, 0.3, 0.6, 0.9, 1]), np.random.default_rng(3).normal(size=(2, len(points)))
    weights = [np.ones_like(apart), values.T @ values]
    expected = [np.histogram(apart, edges, weights=each)[0] / 2 for each in weights]
    assert shell_sums(space, edges, points, None, (values, values)) == approx(np.array(expected))
    expected = [np.histogram(apart[:300, 300:], edges, weights=each[:300, 300:])[0] for each in weights]
    found = shell_sums(space, edges, points[:300], points[300:], (values[:, :300], values[:, 300:]))
    assert found == approx(np.array(expected))


@pytest.mark.parametrize("width", [0, 0.1])
def test_a_crowds_pairs_are_never_listed(monkeypatch, width):
    search, listed = pairs.search, []

    def counted(*meeting):
        found = search(*meeting)
        listed.append(len(found[0]))
        return found

    monkeypatch.setattr(pairs, "search", counted)
    space, count = Space((16, 16, 1), (True,) * 3), 10_000
    points = np.random.default_rng(4).normal(8, width, (count, 2))
    assert not linkage.clusters(space, 1, points).any()
    assert np.bincount(linkage.clusters(space, 0.03, points)).max() > 0.99 * count
    assert (neighbour_counts(space, 1, points) == count - 1).all()
    assert shell_sums(space, np.linspace(0, 5, 51), points)[0].sum() == count * (count - 1) / 2
    assert 0 < len(listed) and sum(listed) < 10 * count


@pytest.mark.parametrize("command", ["sweep", "stats"])
def test_ten_times_the_runs_take_ten_times_the_work(tmp_path, monkeypatch, command):
    shown, calls = series.shown, []
    monkeypatch.setattr(series, "shown", lambda value: calls.append(value) or shown(value))
    work = []
    for count in 10, 100:
        for seed in range(count):
            write_run(tmp_path / f"{count}/{seed}", {"run": {"seed": seed}}, tick=[1], order=[seed])
        calls.clear()
        found = post(command, tmp_path / str(count))
        assert list(found["run.seed"]) == list(found["order"]) == list(range(count))
        work.append(len(calls))
    assert work[1] <= 11 * work[0]
