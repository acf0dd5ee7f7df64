import igraph
import numpy as np
import pytest

from delicious_assets.errors import InputError
from delicious_assets.semantics.simulation import substrates
from delicious_assets.semantics.simulation.edge_list import read_edge_list


def as_igraph(substrate):
    a, b = np.repeat(np.arange(len(substrate.degrees)), substrate.degrees), substrate.neighbours
    return igraph.Graph(n=len(substrate.degrees), edges=np.column_stack([a, b])[a <= b])


@pytest.mark.parametrize(
    "build",
    [
        substrates.watts_strogatz,
        substrates.erdos_renyi,
        substrates.configuration_model,
        substrates.dorogovtsev_mendes_samukhin,
    ],
)
def test_substrates_are_simple_and_seeded_and_their_rings_agree_with_igraph(build):
    substrate = build(500, seed=1)
    graph = as_igraph(substrate)
    assert graph.is_simple() and graph.degree() == substrate.degrees.tolist()
    distances = np.array(graph.distances(7)[0])
    assert (
        substrate.ring_sizes(7).tolist()
        == np.bincount(distances[np.isfinite(distances)].astype(int)).tolist()
    )
    assert np.array_equal(build(500, seed=1).neighbours, substrate.neighbours)
    assert not np.array_equal(build(500, seed=2).neighbours, substrate.neighbours)


def test_watts_strogatz_rewires_the_stated_share():
    graph = as_igraph(substrates.watts_strogatz(20_000, degree=8, rewiring=0.1))
    reach = np.abs(np.diff(graph.get_edgelist())).ravel()
    assert np.mean(np.minimum(reach, 20_000 - reach) > 4) == pytest.approx(0.1, abs=0.005)
    # A ring's clustering is 3 (k - 2) / 4 (k - 1), and a triangle survives if its three edges do.
    assert graph.transitivity_undirected() == pytest.approx(18 / 28 * 0.9**3, abs=0.01)


def test_erdos_renyi_degrees_are_poisson_and_every_pair_can_occur():
    degrees = substrates.erdos_renyi(50_000, degree=5).degrees
    assert (degrees.mean(), degrees.var()) == pytest.approx((5, 5), rel=0.02)
    for nodes in (6, 7):
        assert substrates.erdos_renyi(nodes, degree=nodes - 1).degrees.tolist() == [nodes - 1] * nodes


def test_the_configuration_model_has_its_exponent_and_limits_and_no_correlation():
    substrate = substrates.configuration_model(50_000, gamma=2.3)
    degrees = substrate.degrees
    assert igraph.power_law_fit(degrees.tolist(), xmin=2, p_precision=0.5).alpha == pytest.approx(
        2.3, abs=0.05
    )
    # An odd number of ends leaves one unused.
    assert np.count_nonzero(degrees < 2) <= 1 and 150 < degrees.max() <= np.sqrt(50_000)
    assert abs(as_igraph(substrate).assortativity_degree()) < 0.02


def test_dms_has_the_published_degrees_and_clustering():
    substrate = substrates.dorogovtsev_mendes_samukhin(20_000)
    k = np.arange(2, 7)
    assert np.bincount(substrate.degrees)[k] / 20_000 == pytest.approx(12 / (k * (k + 1) * (k + 2)), abs=0.01)
    assert as_igraph(substrate).transitivity_local_undirected() == pytest.approx(2 / substrate.degrees)


@pytest.mark.parametrize(
    "text",
    [
        "007 7\n7 c#\n",
        "# a comment\n007\t7\t3\n\n7\tc#\t1\nc#\t7\t1\n",
        "\ufeffSource,Target\r\n007,7\r\n7, c#\r\n",
        "weight;tag_a;tag_b\n1;007;7\n1;7;c#\n1;7;7\n",
    ],
)
def test_an_edge_list_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "g[1].txt").write_bytes(text.encode())
    substrate = read_edge_list(tmp_path / "g[1].txt")
    assert substrate.names.to_list() == ["007", "7", "c#"]
    assert substrate.neighbours.tolist() == [1, 0, 2, 1]


@pytest.mark.parametrize("content", [None, b"", b"a\nb\n", b"a,b\nc\n", b"source,target\n", b"\xff\xfe\x00a"])
def test_a_bad_edge_list_is_refused_by_name(tmp_path, content):
    if content is not None:
        (tmp_path / "edges.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"edges\.csv"):
        read_edge_list(tmp_path / "edges.csv")
