"""Pools of spots as measurements: their generalized least squares gives absolute levels, and knows its own error."""

import numpy as np
import pytest

from scoiget.evidence.expression import Evidence
from scoiget.model.copies import fit_copies, to_level
from scoiget.model.pools import pool_spots
from scoiget.preprocess.bins import Bins

N_BINS, N_SPOTS, SPOT_SD = 1200, 200, 0.5
ARM = np.arange(N_BINS) // 30
BINS = Bins(np.arange(N_BINS), ARM // 2, ARM, np.ones(N_BINS, bool))
TRUNK = np.select([np.isin(ARM, [1, 14, 15, 22]), np.isin(ARM, [4, 9, 30, 31]), ARM == 36], [3, 1, 4], 2)
COPIES = np.stack([TRUNK, TRUNK + (ARM == 6) - (ARM == 19)])
LEVELS = to_level(COPIES, 2)


def measure(fractions, *, atlas_sd=0.1, seed=0):
    """The pools of one section: a quarter is each clone, and half is the contrast, with these tumor fractions."""
    rng, kind = np.random.default_rng(seed), np.repeat([0, 1, 2, 2], N_SPOTS // 4)
    shares = np.take(fractions, kind)[:, None] * np.eye(2)[kind % 2]
    dosage = 1 + shares @ LEVELS
    ratios = dosage / dosage.mean(0) + rng.normal(0, SPOT_SD, dosage.shape)
    atlas = np.log(dosage.mean(0)) + rng.normal(0, atlas_sd or 0, (int(bool(atlas_sd)), N_BINS))
    even = np.ones(N_BINS)
    evidence = Evidence(
        bins=BINS,
        section=np.zeros(N_SPOTS, int),
        ratios=ratios.astype(np.float32),
        weights=even,
        depth=np.ones(N_SPOTS),
        counting_noise=SPOT_SD**2,
        atlas=atlas,
        atlas_weights=even,
        probe_panel=False,
        gene_worth=even,
    )
    return pool_spots(evidence, np.eye(3)[kind], shares, LEVELS, n_diluted=1)


SECTIONS = {
    "stroma": {"fractions": [0.8, 0.6, 0]},
    "soaked stroma": {"fractions": [0.8, 0.6, 0.3]},
    "no stroma": {"fractions": [0.8, 0.8, 0.8]},
    "no atlas": {"fractions": [0.8, 0.6, 0], "atlas_sd": None},
}


@pytest.mark.parametrize("name", SECTIONS)
def test_least_squares_recovers_each_clones_absolute_levels(name):
    pools, levels = measure(**SECTIONS[name]), np.zeros((2, N_BINS))
    for _ in range(12):  # The log makes the system nonlinear, so it is solved in steps, from no change at all.
        levels += 0.7 * pools.solve(pools.shares) @ (pools.values - pools.predict(levels))
    for copies, found, planted in zip(COPIES, levels, LEVELS, strict=True):
        for count in (1, 2, 3):
            assert found[copies == count].mean() == pytest.approx(planted[copies == count].mean(), abs=0.04)


@pytest.mark.parametrize("name", SECTIONS)
def test_the_stated_noise_is_the_noise_that_is_there(name):
    pools = measure(**SECTIONS[name])
    for blend in pools.solve(pools.shares):
        actual = np.std(blend @ (pools.values - pools.predict(LEVELS)))
        assert np.sqrt(pools.noise_of(blend)[0].mean()) == pytest.approx(actual, rel=0.15)


def test_the_atlas_counts_only_where_it_fits_or_nothing_else_can():
    def weigh_atlas(fractions, atlas_sd):
        pools = measure(fractions, atlas_sd=atlas_sd)
        total = pools.shares.sum(1, keepdims=True)
        return pools.solve(total)[0] @ (pools.contrast @ total[:, 0] * pools.is_atlas)

    assert weigh_atlas([0.8, 0.8, 0], 0.5) < 0.05 < 0.5 < weigh_atlas([0.8, 0.8, 0], 0.02)
    assert weigh_atlas([0.8, 0.8, 0.8], 0.2) > 0.95


@pytest.mark.parametrize(("ploidy", "factor"), [(None, 1), (4.0, 2)])
def test_whole_copies_follow_from_the_pools_and_the_ploidy(ploidy, factor):
    best = fit_copies(measure([0.8, 0.6, 0]), BINS, LEVELS, purest=0.8, ploidy=ploidy, near=[])[0]
    assert best.median == 2 * factor
    assert np.mean(best.called == factor * COPIES) > 0.99
    assert best.scale == pytest.approx(1, abs=0.1)
