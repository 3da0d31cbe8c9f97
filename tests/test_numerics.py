"""Properties of the small numeric parts: bins, neighbors, tiles, pieces, gene families and domains."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from scoiget.calling.domains import find_domains, score_silhouette
from scoiget.genome.genes import order_chromosomes
from scoiget.preprocess.bins import PARTS, make_bins, running_mean
from scoiget.preprocess.neighbors import find_nearest
from scoiget.preprocess.pieces import find_pieces
from scoiget.preprocess.tiles import TILE_COUNTS, make_tiles
from scoiget.reference.covariates import count_relatives, fit_within_arms

generators = st.integers(0, 10**6).map(np.random.default_rng)
quick = settings(max_examples=25)


@quick
@given(
    sizes=st.lists(st.tuples(st.integers(0, 200), st.integers(25, 300)), min_size=1, max_size=5),
    genes_per_bin=st.integers(5, 100),
    rng=generators,
)
def test_bins_hold_every_gene_once_and_span_no_chromosomes_or_long_arms(sizes, genes_per_bin, rng):
    arm = np.repeat(np.arange(2 * len(sizes)), np.ravel(sizes))
    chromosome, names = arm // 2, [f"chr{number + 1}" for number in range(len(sizes))]
    genes = {"chromosome": pd.Categorical.from_codes(chromosome, dtype=order_chromosomes(names))}
    relatives = rng.choice([1, 1, 2, 19], len(arm))
    bins = make_bins(pd.DataFrame(genes | {"arm": np.where(arm % 2, "q", "p")}), genes_per_bin, relatives)
    is_long = (np.min(sizes, axis=1) >= genes_per_bin)[chromosome]
    np.testing.assert_array_equal(bins.arm[bins.of_genes(len(arm))][is_long], arm[is_long])
    assert (np.diff(bins.first_gene) > 0).all()
    np.testing.assert_array_equal(bins.chromosome[bins.of_genes(len(chromosome))], chromosome)
    assert not np.ptp(bins.chromosome.reshape(-1, PARTS), axis=1).any()
    assert bins.add_genes(np.ones(len(chromosome))).sum() == len(chromosome)


@quick
@given(rng=generators, width=st.sampled_from([1, 3, 9, 101]))
def test_running_mean_matches_its_definition(rng, width):
    chromosome, values, weights = np.sort(rng.integers(0, 3, 30)), rng.normal(size=30), rng.uniform(0.1, 2, 30)
    near = (np.abs(np.arange(30)[:, None] - np.arange(30)) <= width // 2) & (chromosome[:, None] == chromosome)
    expected = near @ (values * weights) / (near @ weights)
    np.testing.assert_allclose(running_mean(values, weights, chromosome, width), expected, atol=1e-9)


@quick
@given(rng=generators, dimensions=st.sampled_from([2, 8]))
def test_nearest_neighbors_are_exact_and_stay_in_their_section(rng, dimensions):
    points, section = rng.normal(size=(60, dimensions)), np.arange(60) % 2
    distance = np.where(section[:, None] == section, cdist(points, points), np.inf)
    np.fill_diagonal(distance, np.inf)
    found = np.take_along_axis(distance, find_nearest(points, 5, section), 1)
    np.testing.assert_allclose(found, np.sort(distance)[:, :5], rtol=1e-4)


@quick
@given(rng=generators, depth=st.integers(20, 300))
def test_shallow_bins_are_pooled_and_deep_spots_are_not(rng, depth):
    xy, section = rng.uniform(0, 100, (4000, 2)), np.repeat([0, 1], [3700, 300])
    counts = np.where(section == 0, depth, 5000)
    tile = make_tiles(xy, counts, section)
    assert np.bincount(tile).min() > 0
    assert (np.bincount(tile)[tile[section == 1]] == 1).all()
    assert TILE_COUNTS / 2 < np.median(np.bincount(tile[section == 0])) * depth < 2 * TILE_COUNTS


@quick
@given(rng=generators, pitch=st.floats(0.01, 1000))
def test_pieces_are_numbered_by_section_and_size_and_crumbs_join_the_nearest(rng, pitch):
    def square(side, left):
        return np.mgrid[left : left + side, :side].reshape(2, -1).T

    parts = [square(7, 0), square(10, 10), square(2, 24), square(8, 0), square(8, 9)]  # the last two a row apart
    sizes, order = list(map(len, parts)), rng.permutation(sum(map(len, parts)))
    piece = find_pieces(pitch * np.vstack(parts)[order], np.repeat([0, 0, 0, 1, 1], sizes)[order])
    np.testing.assert_array_equal(piece, np.repeat([1, 0, 0, 2, 2], sizes)[order])


@pytest.mark.parametrize("xy", [None, np.full((200, 2), np.nan)])
def test_single_cells_are_one_piece_in_each_section(xy):
    section = np.arange(200) // 100
    np.testing.assert_array_equal(find_pieces(xy, section), section)


@pytest.mark.parametrize(
    ("symbols", "relatives"),
    [
        ("KRT5 KRT6A ERBB2 KRT71 GRB7", [3, 3, 1, 3, 1]),
        ("Krt5 Krt6a Erbb2 4930402H24Rik 4930403D09Rik", [2, 2, 1, 1, 1]),
        ("S100A8 S100A9 SPRR2A SPRR3", [2, 2, 2, 2]),
        ("H2AC6 H2BC4 HFE", [2, 2, 1]),
    ],
)
def test_neighbors_of_one_gene_family_count_as_one_and_an_amplicons_genes_do_not(symbols, relatives):
    assert count_relatives(pd.Index(symbols.split()), np.zeros(len(relatives))).tolist() == relatives


def test_a_family_ends_at_its_chromosome_and_at_a_distance():
    assert count_relatives(pd.Index(["KRT5", "KRT14"]), np.arange(2)).tolist() == [1, 1]
    assert count_relatives(pd.Index(["KRT5", *"ABCDEFGIJLMNOPQRSTUV", "KRT14"]), np.zeros(22)).max() == 1


@quick
@given(rng=generators)
def test_the_gain_of_a_gene_dense_arm_is_not_taken_for_an_effect_of_density(rng):
    arm = np.repeat(np.arange(4), 50)
    density = (3 * (arm == 2) + rng.normal(size=200))[:, None]
    fit = fit_within_arms(density, rng.uniform(0.5, 2, 200), arm)
    assert (0.2 * density[:, 0] + 0.4 * (arm == 2)) @ fit == pytest.approx(0.2, abs=1e-3)


@quick
@given(rng=generators)
def test_domains_never_mix_distant_groups_and_the_silhouette_is_scikit_learns(rng):
    group = np.repeat([0, 1, 2], [80, 40, 15])
    features = rng.normal(size=(len(group), 4)) + 20 * group[:, None]
    domains = find_domains(features, resolution=1, seed=0)
    assert len(set(zip(domains, group, strict=True))) == domains.max() + 1
    assert score_silhouette(features, domains) == pytest.approx(silhouette_score(features, domains))
