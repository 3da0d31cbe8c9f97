"""Markers, gene sets and their enrichment."""

import numpy as np
import pandas as pd
import pytest
from planted import plant_result
from scipy import sparse, stats

from scoiget.downstream.markers import assign_blocks, find_differences, pool_patches
from scoiget.downstream.pathways import find_enrichment
from scoiget.errors import InputError
from scoiget.genome.genes import load_genes
from scoiget.io.gmt import read_gene_sets
from scoiget.stages.markers import _match_sets, find_markers

SIDE, GENES = 40, 300
XY = np.indices((SIDE, SIDE)).reshape(2, -1).T
GROUPS = (XY[:, 0] >= SIDE // 2).astype(int)


def compare_halves(rates, *, fractions=None, sections=None, like_fraction=True):
    fractions = np.ones(len(XY)) if fractions is None else fractions
    sections = np.zeros(len(XY), int) if sections is None else sections
    counts = sparse.csr_matrix(np.random.default_rng(0).poisson(rates).astype(np.int32))
    patches = pool_patches(
        counts,
        GROUPS,
        genes=np.arange(GENES),
        blocks=assign_blocks(sections, XY),
        sections=sections,
        fractions=fractions,
        totals=np.ravel(counts.sum(1)),
    )
    return find_differences(patches, 1, [0], like_fraction=like_fraction, in_tumor_cells=like_fraction)


def test_purity_alone_makes_no_marker():
    fractions = 0.3 + 0.6 * XY[:, 0] / SIDE
    rates = np.full((len(XY), GENES), 5.0)
    rates[:, :20], rates[:, 20:40] = 10 * fractions[:, None], 10 * (1 - fractions[:, None])
    rates[:, 50] *= 1 + 2 * GROUPS * fractions
    assert len(compare_halves(rates, fractions=fractions, like_fraction=False)) == 41
    markers = compare_halves(rates, fractions=fractions)
    assert list(markers.index) == [50]
    assert markers["log2_fold_change"][50] == pytest.approx(np.log2(1 + 2 * 0.75), abs=0.3)
    assert 0 < markers["log2_at_least"][50] < markers["log2_fold_change"][50]


def test_a_batch_effect_makes_no_marker():
    sections = (XY[:, 1] < np.where(GROUPS, 32, 8)).astype(int)  # most of each group is in a different section
    rates = np.full((len(XY), GENES), 5.0)
    rates[:, :20] *= 1 + 2 * sections[:, None]
    rates[:, 50] *= 1 + GROUPS
    markers = compare_halves(rates, sections=sections)
    assert list(markers.index) == [50]
    assert markers["adjusted_for"][50] == "tumor fraction, section"


def test_patchy_genes_are_not_markers_as_they_would_be_spot_by_spot():
    patch = XY[:, 0] // 4 * 10 + XY[:, 1] // 4
    rates = 5 * np.random.default_rng(1).lognormal(0, 0.8, (100, GENES))[patch]
    assert (stats.ttest_ind(rates[GROUPS == 1], rates[GROUPS == 0]).pvalue < 0.001).mean() > 0.2
    assert len(compare_halves(rates)) == 0


def enrich(genes, sets, tested):
    return find_enrichment(pd.DataFrame({"gene": genes, "by_dosage": False}), sets, tested=tested)


def test_enrichment_is_fishers_test_where_genes_are_equally_abundant():
    tested = pd.Series(1, [f"g{index}" for index in range(200)])
    row = enrich(tested.index[:20], {"set": set(tested.index[12:28])}, tested).iloc[0]
    assert row["p_value"] == pytest.approx(stats.fisher_exact([[8, 12], [8, 172]], "greater").pvalue)
    assert (row["n_overlap"], row["fold_enrichment"]) == (8, pytest.approx(5))


def test_abundance_alone_enriches_no_set():
    tested = pd.Series(np.arange(4000, 0, -1), [f"g{index}" for index in range(4000)])
    rng = np.random.default_rng(0)
    markers, housekeeping = (rng.choice(tested.index[:250], 100, replace=False) for _ in range(2))
    assert not (enrich(markers, {"housekeeping": set(housekeeping)}, tested)["p_value"] < 0.05).any()


@pytest.mark.parametrize(
    "text", ["s\t\tTP53\tMYC\n", "\ufeffMy sets\r\n\r\ns;a, b;TP53;MYC;;\r\n", 's,"a, b",TP53,MYC']
)
def test_gene_sets_as_people_save_them(tmp_path, text):
    (tmp_path / "sets.gmt").write_text(text, encoding="utf-8")
    assert read_gene_sets(tmp_path / "sets.gmt") == {"s": ["TP53", "MYC"]}


@pytest.mark.parametrize(("text", "cause"), [("TP53\nMYC\n", "no gene set"), ("s\t\tA\ns\t\tB\n", "line 2")])
def test_bad_gene_sets_are_refused(tmp_path, text, cause):
    (tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_gene_sets(tmp_path / "sets.gmt")


def test_sets_reach_mouse_genes_by_their_own_names_or_through_orthologs():
    tested = load_genes("GRCm38").reset_index().set_index("symbol").loc[["Trp53", "Myc", "Erbb2", "Actb"]]
    sets = {"human": ["TP53", "ENSG00000141736", "nonsense"], "mouse": ["trp53", "ENSMUSG00000022346"]}
    assert _match_sets(sets, tested, "GRCm38") == {"human": {"Trp53", "Erbb2"}, "mouse": {"Trp53", "Myc"}}


def test_markers_in_events_are_flagged_and_genes_off_a_panel_are_left_out(tmp_path):
    adata, patient = plant_result(clones=2, sections=2, depth=8000)
    lost = patient.tree.events.query("branch == 'clone2' and copies == 1").iloc[0]
    inside = (adata.var["chromosome"] == lost.chromosome) & adata.var["start"].between(lost.start, lost.end)
    (tmp_path / "sets.gmt").write_text("lost\t\t" + "\t".join(adata.var_names[inside]))
    find_markers(adata, gene_sets=tmp_path / "sets.gmt")
    markers = adata.uns["markers"].query("grouping == 'clone'")
    dosed = markers[markers["gene"].isin(adata.var_names[inside])]
    assert set(zip(dosed["group"], dosed["in_event"], strict=True)) == {("A", ""), ("B", "loss")}
    assert dosed["by_dosage"].mean() > 0.9
    assert adata.uns["pathways"].query("fdr < 1e-6")[["group", "direction"]].sum(axis=1).tolist() == ["Aup", "Bdown"]

    adata.varm["on_panel"][inside, 1] = False
    assert not find_markers(adata).uns["markers"]["gene"].isin(adata.var_names[inside]).any()
