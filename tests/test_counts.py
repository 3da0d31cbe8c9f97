"""Counts that were changed since they were counted, and genes of two species."""

import numpy as np
import pytest
import scipy.sparse as sp
from small_inputs import assert_same, get_warnings, make_small, to_anndata, write_outs

from scoiget.errors import InputError
from scoiget.genome.genes import load_genes
from scoiget.stages.prepare import prepare


def sample_counts(seed):
    """Spots that differ in depth, and genes in level, as real ones do."""
    rng = np.random.default_rng(seed)
    means = np.outer(rng.lognormal(0, 0.7, 150), rng.lognormal(-2.5, 1.7, 4000))
    return make_small(spots=150, genes=4000).with_(counts=rng.poisson(means))


def expect(counts):
    return np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum()) + 1e-9


def correct_depth(counts):
    """SCTransform's corrected counts: each Pearson residual, put back at the median depth."""
    mean, target = expect(counts), np.median(counts.sum(axis=1)) * counts.sum(axis=0) / counts.sum()
    return np.rint(target + (counts - mean) / np.sqrt(mean) * np.sqrt(target)).clip(0)


def scale(counts, total):
    return counts / counts.sum(axis=1, keepdims=True) * total


def decontaminate(counts):
    return (counts - 0.15 * expect(counts)).clip(0)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (correct_depth, "SCTransform"),
        (lambda counts: np.rint(scale(counts, 3000)), "corrected to one depth"),
        (lambda counts: np.rint(scale(counts, 1e6)), "corrected to one depth"),
        (lambda counts: scale(counts, np.median(counts.sum(axis=1))), "normalized"),
        (lambda counts: scale(decontaminate(counts), 1400), "normalized"),
        (lambda counts: np.log1p(decontaminate(counts)), "logged"),
        (np.log1p, "logged"),
        (lambda counts: np.where(counts == counts.max(), 1.234, counts), "values such as"),
    ],
)
def test_changed_counts_are_refused_unless_a_layer_has_the_raw_ones(seed, change, cause):
    small = sample_counts(seed)
    adata = to_anndata(small.with_(counts=change(small.counts)))
    with pytest.raises(InputError, match=cause):
        prepare(adata)
    adata.layers["RNA"] = sp.csr_matrix(small.counts)
    assert_same(prepare(adata), small)


@pytest.mark.parametrize("logged", [False, True])
def test_seurats_totals_show_even_a_slight_correction(logged):
    small = make_small()
    totals = small.counts.sum(axis=1)
    adata = to_anndata(small, nCount_SCT=totals, nCount_Spatial=totals + 9)
    adata.X = adata.X.log1p() if logged else adata.X
    with pytest.raises(InputError, match=r"SCTransform.*nCount_SCT"):
        prepare(adata)


@pytest.mark.parametrize("write", [lambda small, _: to_anndata(small), write_outs])
def test_decontaminated_counts_are_rounded(tmp_path, write):
    small = sample_counts(0)
    fractions = decontaminate(small.counts).astype(np.float32)
    adata = prepare(write(small.with_(counts=fractions), tmp_path))
    assert_same(adata, small.with_(counts=np.rint(fractions)))
    assert "rounded" in get_warnings(adata)


def test_counts_thinned_to_one_depth_are_still_counts():
    small = sample_counts(0)
    totals = small.counts.sum(axis=1, keepdims=True)
    thinned = small.with_(counts=np.random.default_rng(0).binomial(small.counts, np.minimum(1, 900 / totals)))
    assert_same(prepare(to_anndata(thinned)), thinned)


def test_variable_genes_are_named_as_the_cause():
    adata = to_anndata(make_small(genes=2000))
    assert "highly variable genes" in get_warnings(prepare(adata))
    adata.var["highly_variable"] = True
    with pytest.raises(InputError, match="cut to its 2,000 highly variable genes"):
        prepare(adata)
    assert not get_warnings(prepare(to_anndata(make_small(genes=12_000))))


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
@pytest.mark.parametrize("prefixes", [("", ""), ("GRCh38-", "mm10---"), ("GRCh38.", "mm10..."), ("hg19_", "mm10_")])
def test_mouse_counts_are_never_added_to_human_genes(prefixes):
    human = ["TP53", "C3", "C1orf43", "MYC", "EGFR", "KRAS", "ACTB", "PTEN"]
    mouse = ["Trp53", "Myc", "C3", "Egfr", "Kras", "Actb", "Pten", "Xkr4"]
    names = [prefix + name for prefix, part in zip(prefixes, (human, mouse), strict=True) for name in part]
    small = make_small(genes=16).with_(ids=names, names=names)
    given = to_anndata(small)
    for genome, part, columns in [(None, human, slice(8)), ("mm10", mouse, slice(8, 16))]:
        adata = prepare(given, genome=genome, min_counts=1)
        np.testing.assert_array_equal(adata[:, part].X.toarray(), small.counts[:, columns])
        assert "human and mouse" in get_warnings(adata)


def test_a_human_transgene_leaves_a_mouse_a_mouse():
    names = ["MYC", "Myc", *load_genes("GRCm38").query("biotype == 'protein_coding'")["symbol"][:58]]
    small = make_small().with_(ids=names, names=names)
    np.testing.assert_array_equal(prepare(to_anndata(small))[:, "Myc"].X.toarray(), small.counts[:, [1]])
