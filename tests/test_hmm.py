"""The HMM along the genome, against the sum over all paths and against hmmlearn."""

import itertools

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from scoiget.model import hmm
from scoiget.model.copies import DIPLOID, get_chains, to_level, to_log2, weigh_changes
from scoiget.preprocess.bins import Bins, find_runs
from scoiget.reference.learned import COPIES, load_karyotypes

N_DRIFTS, GENOME_BINS = len(hmm.DRIFT_SHARES), 200
RENEWAL = hmm.DRIFTS_PER_GENOME / GENOME_BINS
DRIFT = (1 - RENEWAL) * np.eye(N_DRIFTS) + RENEWAL * hmm.DRIFT_SHARES.astype(float)
generators = st.integers(0, 10**6).map(np.random.default_rng)


def lay_out(arm):
    """Bins from their arms, of which each two make a chromosome."""
    arm = np.array(arm)
    return Bins(np.arange(len(arm)), arm // 2, arm, np.ones(len(arm), bool))


def draw_chain(rng, n_hypotheses, n_states):
    shapes = (n_hypotheses,), (n_hypotheses, n_states), (n_hypotheses, n_states)
    return hmm.Chain(*(rng.dirichlet(np.ones(n_states), shape).astype(np.float32) for shape in shapes))


def add_all_paths(density, start, step, centromere, arm):
    """One chromosome's likelihood, and its bins x states of probabilities."""
    n_bins, _, n_states = density.shape
    drift, state = np.divmod(list(itertools.product(range(N_DRIFTS * n_states), repeat=n_bins)), n_states)
    chance = start[state[:, 0]] * hmm.DRIFT_SHARES[drift[:, 0]] * density[range(n_bins), drift, state].prod(1)
    for at in range(1, n_bins):
        moves = step if arm[at] == arm[at - 1] else centromere
        chance = chance * moves[state[:, at - 1], state[:, at]] * DRIFT[drift[:, at - 1], drift[:, at]]
    return chance.sum(), np.tensordot(chance, np.eye(n_states)[state], 1) / chance.sum()


@settings(max_examples=20)
@given(rng=generators, arms=st.lists(st.tuples(st.integers(0, 2), st.integers(1, 2)), min_size=1, max_size=3))
def test_every_path_is_counted_within_arms_and_across_centromeres(rng, arms):
    bins = lay_out(np.repeat(np.arange(2 * len(arms)), np.ravel(arms)))
    chain, density = draw_chain(rng, 2, 2), rng.uniform(0.01, 2, (2, len(bins), N_DRIFTS, 2)).astype(np.float32)
    total, probability = hmm.forward_backward(density, chain, bins, genome_bins=GENOME_BINS)
    for row, parts in enumerate(zip(chain.start, chain.step, chain.centromere, strict=True)):
        exact = [add_all_paths(density[row, run], *parts, bins.arm[run]) for run in find_runs(bins.chromosome)]
        assert total[row] == pytest.approx(sum(np.log(likelihood) for likelihood, _ in exact), abs=1e-4)
        np.testing.assert_allclose(probability[row], np.vstack([posterior for _, posterior in exact]), atol=1e-5)
    alone = hmm.forward_backward(density, chain, bins, posterior=False, genome_bins=GENOME_BINS)[0]
    np.testing.assert_array_equal(alone, total)


@settings(max_examples=10)
@given(rng=generators, lengths=st.lists(st.integers(1, 150), min_size=1, max_size=5))
def test_long_chromosomes_decode_as_in_hmmlearn(rng, lengths):
    chain, values = draw_chain(rng, 1, 3), rng.normal(0, 0.5, sum(lengths))
    means = 0.1 * hmm.DRIFT_LEVELS[:, None] + [-0.5, 0, 0.4]
    oracle = GaussianHMM(means.size)
    oracle.startprob_, oracle.transmat_ = np.kron(hmm.DRIFT_SHARES, chain.start[0]), np.kron(DRIFT, chain.step[0])
    oracle.means_, oracle.n_features = means.reshape(-1, 1), 1
    oracle.covars_ = np.full((means.size, 1), 0.3**2)
    expected_total, expected = oracle.score_samples(values[:, None], lengths)

    density = stats.norm.pdf(values[None, :, None, None], means, 0.3).astype(np.float32)
    bins = lay_out(2 * np.repeat(np.arange(len(lengths)), lengths))
    total, probability = hmm.forward_backward(density, chain, bins, genome_bins=GENOME_BINS)
    assert total[0] == pytest.approx(expected_total, abs=1e-3)
    np.testing.assert_allclose(probability[0], expected.reshape(-1, *means.shape).sum(1), atol=1e-4)


@settings(max_examples=10)
@given(rng=generators)
def test_emissions_are_students_t_up_to_one_constant(rng):
    residual, variance = rng.normal(0, 0.3, (2, 6, 3)), rng.uniform(0.02, 0.2, (2, 6, 3))
    drift_sd = np.array([0.0, 0.1])
    drift = drift_sd[:, None, None, None] * hmm.DRIFT_LEVELS[:, None]
    exact = stats.t.pdf(residual[:, :, None], hmm.DEGREES_OF_FREEDOM, drift, np.sqrt(variance)[:, :, None])
    ratio = hmm.emit(residual, variance, drift_sd) / exact
    np.testing.assert_allclose(ratio, ratio.mean(), rtol=1e-4)


@pytest.mark.parametrize("n_bins", [40, 1500])
def test_the_priors_are_probabilities_and_forbid_nothing(n_bins):
    for chain in get_chains(n_bins):
        for part in (chain.start, chain.step, chain.centromere):
            np.testing.assert_allclose(part.sum(-1), 1, atol=1e-5)
            assert part.min() > 0
    karyotypes = load_karyotypes()
    np.testing.assert_array_equal(COPIES[karyotypes.shares.argmax(1)], karyotypes.median_copies)


def test_levels_and_log2_are_on_one_scale():
    np.testing.assert_allclose(to_log2(to_level(np.array([1, 2, 3, 8]), 2)), [-1, 0, np.log2(1.5), 2], atol=1e-12)
    assert to_log2(to_level(3, 4)) == pytest.approx(np.log2(0.75))


def weigh(copies, noise):
    residual = np.log1p(to_level(copies, DIPLOID))[:, None] + noise[:, None] - np.log1p(to_level(COPIES, DIPLOID))
    density = hmm.emit(residual[None], np.full(residual.shape, 0.1**2), 0.02)
    support, probability = weigh_changes(density, lay_out(np.arange(len(copies)) // 30))
    return support[0], COPIES[probability[0].argmax(1)]


def test_changed_arms_are_evidence_and_noise_or_a_wild_bin_is_none():
    copies, noise = np.full(1200, 2), np.random.default_rng(0).normal(0, 0.1, 1200)
    assert weigh(copies, noise)[0] < 1
    assert weigh(copies, noise + 1e6 * (np.arange(1200) == 500))[0] < 1
    copies[30:60], copies[300:360], copies[700:706] = 3, 1, 8
    support, called = weigh(copies, noise)
    assert support > 30
    assert np.mean(called == copies) > 0.99
