"""Whole copies, levels and confidences, as absolute values."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from analyses import (
    agree_on_clones,
    analyze,
    get_arm,
    known_fault,
    score_copies,
    set_beside_truth,
    simulate,
    to_anndata,
)
from scipy import sparse

from scoiget.genome.genes import load_genes
from scoiget.result import SURE, Result
from scoiget.simulate.expression import list_genes
from scoiget.stages.tables import tabulate_events, tabulate_genes

TRUNK = [("clone1", get_arm(arm), copies) for arm, copies in {"1q": 3, "7p": 3, "3p": 1, "13q": 1, "16q": 1}.items()]


def get_neighbors(symbol, n_genes):
    genes = list_genes()
    return genes.iloc[np.argmax(genes["symbol"] == symbol) - n_genes // 2 :].head(n_genes)


@pytest.fixture
def genes(patient, result):
    """The shared result beside its truth."""
    result.obs["planted"] = result.obs["barcode"].map(patient.tabulate_spots().set_index("barcode")["clone"])
    return set_beside_truth(patient, Result(result))


def test_one_copy_events_have_their_copies_and_their_log2(genes):
    by_copies = genes.query("chromosome != 'chrX' and planted < 4").groupby(["clone", "planted"])
    for (_, planted), own in by_copies:
        assert np.mean(own["copies"] == planted) > 0.95
        assert own["log2"].median() == pytest.approx(np.log2(planted / 2), abs=0.15)
    assert by_copies.ngroups == 6
    assert genes.query("planted == 8")["log2"].median() == pytest.approx(2, abs=0.4)


def test_neutral_is_exactly_zero_and_a_plain_tumor_gets_no_warning(result):
    found = Result(result)
    assert not found.log2[found.state == 0].any()
    assert np.median(result.obsm["X_cnv_spot"][result.obs["is_tumor"]]) == pytest.approx(0, abs=0.01)
    assert (found.outcome["ploidy"], found.outcome["ploidy_source"]) == (pytest.approx(2, abs=0.06), "assumed")
    assert found.clone_table["stability"].min() > 0.9
    assert not found.record["warnings"]


def assert_copies_of_four(patient, result):
    """Exact up to four. Above, neighboring copy numbers are closer than an arm's drift, so a gain may be one off."""
    genes = set_beside_truth(patient, result).query("chromosome != 'chrX' and planted < 8")
    leeway = (genes["planted"] > 4) & (genes["copies"] > 4)
    assert ((genes["copies"] - genes["planted"]).abs() <= leeway).groupby(genes["planted"]).mean().min() > 0.8


def test_odd_copies_show_that_a_genome_doubled():
    arms = {"1q": 6, "7p": 5, "8q": 5, "20q": 6, "3p": 2, "4q": 3, "11q": 3, "13q": 2, "16q": 3, "19q": 3}
    patient = simulate(doubled=True, events=[("clone1", get_arm(arm), copies) for arm, copies in arms.items()])
    result = analyze(to_anndata(patient))
    assert result.clone_table["median_copies"].tolist() == [4]
    assert_copies_of_four(patient, result)


def test_three_copies_against_four_make_a_clone():
    patient = simulate(doubled=True, clones=2, spots=600, depth=10_000)
    result = analyze(to_anndata(patient), ploidy=4)
    assert agree_on_clones(result.adata.obs) > 0.9
    assert result.clone_table["median_copies"].tolist() == [4, 4]
    assert result.outcome["ploidy"] == pytest.approx(4, abs=0.12)
    assert_copies_of_four(patient, result)


def test_a_given_ploidy_doubles_the_copies_that_expression_cant_tell_from_half():
    patient = simulate(doubled=True)
    given = analyze(to_anndata(patient), ploidy=4)
    assert (given.outcome["ploidy"], given.outcome["ploidy_source"]) == (pytest.approx(4, abs=0.12), "given")
    assert_copies_of_four(patient, given)
    log2 = set_beside_truth(patient, given).groupby("planted")["log2"].median()
    np.testing.assert_allclose(log2[[2, 4, 6]], [-1, 0, 0.58], atol=0.15)


def test_without_a_given_ploidy_the_doubled_one_is_named_as_fitting():
    outcome = analyze(to_anndata(simulate(doubled=True))).outcome
    assert pytest.approx(4, abs=0.2) in [outcome["ploidy"], *outcome["other_ploidies"]]


def test_a_ploidy_that_is_said_to_be_given_is_the_given_one():
    result = analyze(to_anndata(simulate()), ploidy=3)
    obeyed = result.outcome["ploidy"] == pytest.approx(3, abs=0.3)
    assert obeyed or result.outcome["ploidy_source"] != "given" or result.record["warnings"]


def test_amplification_means_at_least_two_and_a_half_times_the_median():
    patient = simulate(events=[*TRUNK, ("clone1", get_arm("8q"), 4), ("clone1", get_arm("20q"), 6)])
    result = analyze(to_anndata(patient))
    genes = set_beside_truth(patient, result).groupby("planted")
    assert genes["state"].median().to_dict() == {1: -1, 2: 0, 3: 1, 4: 1, 6: 2}
    assert genes["copies"].median().to_dict() == {1: 1, 2: 2, 3: 3, 4: 4, 6: 6}
    events = tabulate_events(result.adata)
    assert ((events["type"] == "amplification") == (events["copies"] >= 5)).all()
    assert events.query("type == 'amplification'")["log2"].min() > np.log2(2.5) - 0.15


def test_a_subclone_that_only_grew_an_amplicon_is_a_clone():
    amplicon = get_neighbors("CCND1", 40)
    patient = simulate(clones=2, spots=600, events=[*TRUNK, ("clone1", amplicon, 3), ("clone2", amplicon, 20)])
    result = analyze(to_anndata(patient))
    assert agree_on_clones(result.adata.obs) > 0.9
    genes = set_beside_truth(patient, result).loc[list_genes().query("symbol == 'CCND1'").index].set_index("clone")
    assert genes.loc["clone1", "copies"] <= 4
    assert genes.loc["clone2", "log2"] == pytest.approx(np.log2(10), abs=0.5)
    assert genes.loc["clone2", "confidence"] > SURE


@known_fault("events end at bins")
def test_an_amplicon_ends_at_its_last_gene_not_at_a_bin(patient, result):
    adata = to_anndata(patient)
    neutral = tabulate_genes(result).query("A == 0 and B == 0")
    roomiest = neutral[neutral["chromosome"] == neutral["chromosome"].mode()[0]]
    amplicon = roomiest["gene_id"].iloc[103:132]
    gain = 8 * np.outer(adata.obs["planted_fraction"], adata.var_names.isin(amplicon))
    adata.X = adata.X + sparse.csr_matrix(adata.X.multiply(gain)).rint().astype(np.int32)
    genes = tabulate_genes(analyze(adata).adata).set_index("gene_id").loc[roomiest["gene_id"]]
    assert len(set(genes.index[genes["A"] > 1]) ^ set(amplicon)) <= 1


def test_changes_of_x_are_called_against_normal_spots_but_given_no_copies(genes):
    assert set(genes.query("chromosome == 'chrX'")["state"]) == {0}
    patient = simulate(x_changes=True)
    on_x = set_beside_truth(patient, analyze(to_anndata(patient))).query("chromosome == 'chrX'")
    np.testing.assert_allclose(on_x.groupby("arm", observed=True)["log2"].median()[["p", "q"]], [0.58, -1], atol=0.15)
    assert np.mean(on_x["state"] == on_x["planted"] - 2) > 0.95
    assert set(on_x["copies"]) == {-1}


def test_a_mouse_tumor_is_called_along_the_mouse_genome():
    mouse = load_genes("GRCm39").reset_index().drop_duplicates("human_id").set_index("human_id")
    with patch("scoiget.simulate.patient.list_genes", return_value=mouse[mouse.index.isin(list_genes().index)]):
        patient = simulate()
    adata = to_anndata(patient)
    adata.var_names = list(patient.genes["gene_id"])
    result = analyze(adata)
    assert (result.record["species"], result.clones) == ("mouse", ["A"])
    assert score_copies(patient, result)["clone1"][[1, 2, 3]].min() > 0.9
    assert agree_on_clones(result.adata.obs) > 0.9


def test_the_confidences_of_events_are_as_often_right_as_they_say():
    """Short events in shallow sections, so that many are in doubt."""
    tables, autosomal = [], list_genes().query("chromosome not in ['chrX', 'chrY', 'chrM']")
    for seed in range(3):
        rng = np.random.default_rng(seed)
        spans = [autosomal.iloc[first : first + rng.integers(30, 150)] for first in rng.choice(len(autosomal), 25)]
        short = [("clone1", span, rng.choice([1, 3])) for span in spans if span["chromosome"].nunique() == 1]
        patient = simulate(events=TRUNK + short, spots=200, depth=2500, seed=seed)
        result = analyze(to_anndata(patient))
        assert result.events["confidence"].min() >= 0.5
        tables.append(set_beside_truth(patient, result))
    genes = pd.concat(tables).query("state != 0").eval("right = state * (planted - 2) > 0")
    bands = genes.groupby(pd.cut(genes["confidence"], [0, SURE, 1]), observed=False)
    assert bands.size().min() > 200
    assert (bands["right"].mean() - bands["confidence"].mean()).abs().le([0.15, 0.04]).all()
