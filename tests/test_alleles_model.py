"""The alleles' likelihood, and what it finds in simulated sections."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.special import expit, logit
from scipy.stats import norm

from scoiget.evidence.alleles import Alleles, measure_correlation
from scoiget.io.result import read_result, write_result
from scoiget.model.haplotypes import split_states
from scoiget.model.hmm import Chain
from scoiget.model.imbalance import POOL_CORRELATION, Noise, Tally
from scoiget.result import LOH, Result
from scoiget.simulate import patient as simulation
from scoiget.simulate.design import Design
from scoiget.simulate.folders import write_patient
from scoiget.stages.call import call_clones
from scoiget.stages.evolve import evolve
from scoiget.stages.export import export
from scoiget.stages.infer import infer
from scoiget.stages.markers import find_markers
from scoiget.stages.run import read_inputs
from scoiget.stages.tables import give_account

DEEP = {"spots": 500, "depth": 20_000, "alleles": True}
ONLY_HETEROZYGOUS = Noise(kinds=(np.r_[1, np.full(4, 1e-300)],) * 2)


def make_tally(first, second, bins, *, phased=False):
    flags = np.full(len(bins), phased)
    return Tally(Alleles(None, None, np.asarray(bins), flags, flags & False, 0.0), first, second, max(bins) + 1)


def analyze(design, folder, edit=None):
    """`edit` changes the tree's events before any count is drawn."""
    grow = simulation.grow_tree
    with pytest.MonkeyPatch.context() as patch:
        if edit:
            patch.setattr(
                simulation, "grow_tree", lambda *given: replace(tree := grow(*given), events=edit(tree.events))
            )
        patient = simulation.simulate_patient(design)
    outs = write_patient(patient, folder / "patient")
    adata = read_inputs(outs, alleles=[one.with_name("alleles") for one in outs])
    write_result(infer(adata, smoother="neighbors"), folder / "inferred.h5ad")
    adata = call_clones(read_result(folder / "inferred.h5ad"))
    truth = patient.tabulate_spots().set_index(["sample", "barcode"])
    return patient, adata, truth.loc[list(zip(adata.obs["sample"], adata.obs["barcode"], strict=True))]


def compare_copies(patient, adata, truth, clone):
    """By assessed gene: the called total and minor copies of a clone, and the true ones."""
    result, genes = Result(adata), adata.var[(adata.var["segment"] >= 0) & (adata.var["chromosome"] != "chrX")]
    name, row = truth["clone"][(adata.obs["clone"] == clone).to_numpy()].mode()[0], result.clones.index(clone)
    total, first = patient.tree.count_copies(name, genes), patient.tree.count_first(name, genes)
    return (
        result.copies[row, genes["segment"]],
        result.minor_copies[row, genes["segment"]],
        total,
        np.minimum(first, total - first),
    )


def test_the_likelihood_is_the_integral_over_bias_and_phase():
    rng = np.random.default_rng(0)
    lean, depth = np.array([0.0, 0.15, 0.35]), rng.poisson(rng.choice([1, 10, 100], 60), (3, 60))
    first = rng.binomial(depth, expit(rng.choice([-1, 1], 60) * logit(0.5 + lean)[:, None] + rng.normal(0, 0.3, 60)))
    found = make_tally(first, depth - first, np.arange(60)).weigh(
        np.tile(lean[:, None, None], (1, 60, 1)), ONLY_HETEROZYGOUS
    )
    bias, worth = np.linspace(-2, 2, 801), 1 / (1 + POOL_CORRELATION * depth)
    exact = 0
    for phase in (-1, 1):
        share = expit(phase * logit(0.5 + lean)[:, None] + bias)
        fit = (first * worth).T @ np.log(share) + ((depth - first) * worth).T @ np.log(1 - share)
        exact += np.trapezoid(np.exp(fit) * norm.pdf(bias, 0, 0.3), bias) / 2
    assert np.abs(found[:, 0] - np.log(exact)).max() < 0.1


def test_a_given_phase_counts_and_its_orientation_does_not():
    first, lean = np.full((1, 8), 2.0), np.array([[[0, 0.3]]])
    agreeing, flipped, unphased = (
        np.diff(make_tally(a, b, [0] * 8, phased=phased).weigh(lean, Noise()))[0, 0]
        for a, b, phased in [(first, 0 * first, True), (0 * first, first, True), (first, 0 * first, False)]
    )
    assert agreeing == pytest.approx(flipped)
    assert agreeing > unphased + 0.5


@pytest.mark.parametrize("correlation", [0.001, 0.1, 0.5])
def test_overdispersion_is_measured_among_homozygous_and_biased_sites(correlation):
    rng, size = np.random.default_rng(1), 1 / correlation - 1
    usual, depth = rng.choice([0.001, 0.3, 0.5, 0.6], 300), rng.poisson(1.5, (200, 300))
    first = rng.binomial(depth, rng.beta(size * usual, size * (1 - usual), depth.shape))
    assert measure_correlation(sp.csr_matrix(first), sp.csr_matrix(depth - first)) == pytest.approx(
        correlation, abs=0.02
    )


def test_split_states_keep_the_chain_of_totals():
    rng, state = np.random.default_rng(2), np.array([0, 1, 1, 2, 2, 2])
    chain = Chain(*(rng.dirichlet(np.ones(3), shape) for shape in ((2,), (2, 3), (2, 3))))
    split, merge = split_states(chain, state, rng.random((2, 6)), 100), np.eye(3)[state]
    np.testing.assert_allclose(split.start @ merge, chain.start, atol=1e-6)
    np.testing.assert_allclose(split.step @ merge, chain.step[:, state], atol=1e-6)
    np.testing.assert_allclose(split.centromere @ merge, chain.centromere[:, state], atol=1e-6)


def test_healthy_tissue_has_no_loh_even_where_genes_favor_an_allele(tmp_path, monkeypatch):
    monkeypatch.setattr("scoiget.simulate.alleles.BIAS_SD", 0.6)
    result = Result(analyze(Design(**DEEP, clones=0, seed=3), tmp_path)[1])
    assert result.verdict == "no_cnv"
    assert result.events.empty


def test_a_tumor_with_only_copy_neutral_changes_is_found_as_one_in_two_sections(tmp_path):
    patient, adata, truth = analyze(Design(**DEEP, clones=1, sections=2, copy_neutral=True, seed=1), tmp_path)
    result, fraction = Result(adata), truth["tumor_fraction"].to_numpy()
    assert (result.verdict, result.clones) == ("tumor", ["A"])
    assert set(result.events["type"]) == {LOH}
    copies, minor, _, true_minor = compare_copies(patient, adata, truth, "A")
    assert (copies == 2).all()
    assert np.mean(minor == true_minor) > 0.95
    assert np.abs(adata.obs["tumor_fraction"] - fraction).mean() < 0.1
    assert adata.obs["is_tumor"][fraction > 0.5].mean() > 0.95


def test_a_doubled_genome_is_measured(tmp_path):
    def change_after_doubling(events):
        events.loc[[1, 2, 3], ["copies", "first"]] = [[3, 1], [3, 1], [5, 3]]
        return events

    patient, adata, truth = analyze(Design(**DEEP, clones=1, doubled=True, seed=2), tmp_path, change_after_doubling)
    outcome = Result(adata).outcome
    assert (outcome["ploidy_source"], outcome["doubled"]) == ("measured", True)
    copies, minor, true_copies, true_minor = compare_copies(patient, adata, truth, "A")
    assert np.mean((copies == true_copies) & (minor == true_minor)) > 0.9
    assert outcome["ploidy"] == pytest.approx(true_copies.mean(), abs=0.1)


def test_losses_of_opposite_haplotypes_are_two_events(tmp_path):
    def mirror(events):
        """The longest arm, which had the trunk's LOH, goes to both subclones as a loss. The trunk gets another."""
        arm = events.iloc[-1:].assign(copies=1)
        events.loc[0, ["copies", "first"]] = 2
        both = [arm.assign(branch="clone1", first=1), arm.assign(branch="clone2", first=0)]
        return pd.concat([events.iloc[:-1], *both], ignore_index=True)

    design = Design(**DEEP | {"depth": 24_000}, clones=2, hidden_founder=True, seed=4)
    patient, adata, _ = analyze(design, tmp_path, mirror)
    lost, neutral = patient.tree.events.iloc[-1], patient.tree.events.iloc[0]

    def find(table, event):
        middle = (event["start"] + event["end"]) // 2
        return table[(table["chromosome"] == event["chromosome"]) & (table["start"] < middle) & (table["end"] > middle)]

    export(find_markers(evolve(adata, bootstraps=0)), tmp_path / "out")
    events, branches = (pd.read_csv(tmp_path / "out" / name, sep="\t") for name in ("events.tsv", "branches.tsv"))
    columns = ["clone", "type", "minor_copies", "alleles", "mirrored_in"]
    assert find(events, lost)[columns].to_numpy().tolist() == [
        ["A", "loss", 0, "confirmed", "B"],
        ["B", "loss", 0, "confirmed", "A"],
    ]
    assert sorted(find(branches, lost)["node"]) == ["A", "B"]
    assert find(branches, neutral)[["clones", "type"]].to_numpy().tolist() == [["A,B", LOH]]
    shared = give_account(adata).list_shared(["A", "B"])
    assert LOH in [finding.type for finding in shared]
    assert find(pd.DataFrame([one.region for one in shared], columns=["chromosome", "start", "end"]), lost).empty
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (summary["ploidy_source"], summary["doubled"]) == ("measured", False)
    assert "confirmed; 1 + 0 copies; the other haplotype in B" in (tmp_path / "out" / "report.html").read_text()
