"""The linear program against brute force, and screened extraction against solving the whole graph each time."""

import numpy as np
import pytest
from cvxopt import glpk
from scipy.optimize import minimize
from skimage import data, filters

from benchmarks.figures import broken_circle, honeycomb
from napari_sketchedges import SketchEdgesError, group_contours, thin_edges
from napari_sketchedges.core.settings.grouping import GroupSettings
from napari_sketchedges.core.thinning.chains import link_chains
from napari_sketchedges.grouping import extraction
from napari_sketchedges.grouping.extraction import extract_cycles, link_to_cut
from napari_sketchedges.grouping.graph import Graph, build_graph, elastica, highest_cost
from napari_sketchedges.grouping.program import cheapest_cycle
from napari_sketchedges.grouping.screening import Cluster, Screen
from napari_sketchedges.grouping.segments import fit_segments

HIGHEST = highest_cost(GroupSettings())


def random_graph(seed, segments=5, links=7):
    rng = np.random.default_rng(seed)
    pairs = np.array([(a, b) for b in range(2 * segments) for a in range(b) if a >> 1 != b >> 1], np.int32)
    length, gap = rng.uniform(3, 30, segments), rng.uniform(0, 5, links)
    weight, link_weight = length * rng.uniform(0.1, 2, segments), 2.3 * gap + rng.uniform(0, 12, links)
    return Graph(weight, length, rng.choice(pairs, links, replace=False), link_weight, gap, 30.0)


def graph_of(edges):
    return build_graph(fit_segments(link_chains(edges, 0.1), 2.0), GroupSettings())


def every_walk(graph):
    """(cost, closed) of every open and closed walk that visits no node twice."""

    def extend(nodes, weight, length):
        weight += graph.segment_weight[nodes[-1] >> 1]
        length += graph.segment_length[nodes[-1] >> 1]
        yield (weight + graph.open_cost) / length, False
        for (a, b), extra, gap in zip(graph.links, graph.link_weight, graph.link_length, strict=True):
            for tail, head in ((a, b ^ 1), (b, a ^ 1)):
                if tail == nodes[-1] and head == nodes[0]:
                    yield (weight + extra) / (length + gap), True
                elif tail == nodes[-1] and head not in nodes:
                    yield from extend([*nodes, head], weight + extra, length + gap)

    for node in range(2 * len(graph.segment_length)):
        yield from extend([node], 0.0, 0.0)


def unscreened(graph):
    segments, links, cycles = np.arange(len(graph.segment_length)), np.arange(len(graph.links)), []
    while cycle := cheapest_cycle(graph, Cluster(segments, links, np.ones((len(segments), 2), bool))):
        if cycle.cost > HIGHEST:
            break
        if (link := link_to_cut(cycle, graph)) is not None:
            links = links[links != link]
            continue
        cycles.append(cycle)
        segments = np.setdiff1d(segments, cycle.nodes >> 1)
        links = links[np.isin(graph.links[links] >> 1, segments).all(axis=1)]
    return cycles


def summary(cycles):
    return sorted((round(cycle.cost, 9), cycle.closed, sorted(cycle.nodes >> 1)) for cycle in cycles)


def test_the_program_finds_what_brute_force_finds():
    kinds = set()
    for seed in range(60):
        graph = random_graph(seed)
        cost, closed = min(every_walk(graph))
        cycle = cheapest_cycle(graph, Screen(graph).everything())
        assert (cycle.cost, cycle.closed) == (pytest.approx(cost), closed)
        kinds.add(closed)
    assert kinds == {True, False}, "both kinds of contour must win somewhere"


def test_screening_changes_nothing_on_random_graphs():
    cuts = 0
    for seed in range(40):
        graph = random_graph(seed, segments=14, links=24)
        cuts += link_to_cut(cheapest_cycle(graph, Screen(graph).everything()), graph) is not None
        found = list(extract_cycles(graph, HIGHEST))
        assert summary(found) == summary(unscreened(graph))
        used = np.concatenate([cycle.nodes >> 1 for cycle in found])
        assert len(set(used)) == len(used)
    assert cuts, "some first solutions must double back"


@pytest.mark.parametrize("corner", [(60, 150), (130, 230), (300, 200)])
def test_screening_changes_nothing_on_a_photograph(corner, monkeypatch):
    monkeypatch.setattr(extraction, "SMALL", 30)
    crop = data.camera()[corner[0] :, corner[1] :][:100, :100]
    graph = graph_of(thin_edges(np.minimum(10 * filters.sobel(filters.gaussian(crop)), 0.95)))
    expected = unscreened(graph)
    assert len(graph.links) > 30 and len(expected) > 3
    assert summary(extract_cycles(graph, HIGHEST)) == summary(expected)


def test_a_mesh_of_ties_is_solved_in_small_programs_and_starts_near_the_optimum(monkeypatch):
    graph = graph_of(honeycomb(320, variation=0))
    best = cheapest_cycle(graph, Screen(graph).everything()).cost
    sizes = []
    monkeypatch.setattr(
        extraction, "cheapest_cycle", lambda graph, part: sizes.append(len(part.links)) or cheapest_cycle(graph, part)
    )
    cycles = list(extract_cycles(graph, HIGHEST))
    assert max(sizes) < len(graph.links) / 2
    assert best - 1e-9 <= min(cycle.cost for cycle in cycles) <= best + extraction.TIE


def test_every_contour_comes_from_glpk(monkeypatch):
    solve, costs = glpk.lp, []

    def recording(weight, inequalities, zeros, equalities, totals, **options):
        result = solve(weight, inequalities, zeros, equalities, totals, **options)
        costs.append((weight.T * result[1])[0] / totals[-1])
        return result

    monkeypatch.setattr(glpk, "lp", recording)
    contours = group_contours(broken_circle(0))
    assert contours
    assert all(np.isclose(costs, contour.cost).any() for contour in contours)


def test_a_solver_that_gives_up_is_reported(monkeypatch):
    monkeypatch.setattr(glpk, "lp", lambda *program, **options: ("unknown", None, None, None))
    with pytest.raises(SketchEdgesError, match="Raise the threshold"):
        group_contours(broken_circle(0))


@pytest.mark.parametrize("degrees", [(-30, 30), (30, 30), (0, 45)])
def test_elastica_is_near_the_numerical_minimum(degrees):
    alpha, beta = np.radians(degrees)

    def angles(inner):
        return np.concatenate([[alpha], inner, [beta]])

    best = minimize(
        lambda inner: 40 * (np.diff(angles(inner)) ** 2).sum(),
        np.zeros(39),
        constraints={"type": "eq", "fun": lambda inner: np.trapezoid(np.sin(angles(inner)))},
    )
    assert elastica(alpha, beta) == pytest.approx(best.fun, rel=0.03)
