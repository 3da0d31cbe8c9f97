"""The verdict, in the situations that mislead copy-number tools."""

import numpy as np
import pandas as pd
import pytest
from analyses import agree_on_clones, analyze, known_fault, score_copies, set_beside_truth, simulate, thin, to_anndata
from scipy import sparse

TUMOR = simulate()
STROMA = {"reference_key": "region", "reference_cat": ["stroma"]}


def declare(adata, rows):
    """The result with these spots declared normal."""
    adata.obs["declared"] = np.where(np.isin(np.arange(adata.n_obs), rows), "yes", "no")
    return analyze(adata, reference_key="declared", reference_cat=["yes"])


def score_extent(obs):
    return np.mean(obs["is_tumor"] == (obs["region"] == "tumor"))


def keep_pure(patient):
    adata = to_anndata(patient)
    return adata[adata.obs["planted_fraction"] > 0.75].copy()


def test_a_pure_tumor_is_called_against_the_atlas(patient):
    result = analyze(keep_pure(patient))
    assert (result.verdict, result.outcome["baseline"]) == ("tumor", "atlas")
    assert result.adata.obs["is_tumor"].mean() > 0.98
    genes = set_beside_truth(patient, result)
    assert np.corrcoef(genes["log2"], np.log2(genes["planted"]))[0, 1] > 0.8
    assert "chrX" not in set(genes["chromosome"])  # the atlas blends both sexes, so only normal spots can judge X


def test_a_pure_tumor_on_a_probe_panel_is_inconclusive():
    assert analyze(keep_pure(TUMOR), probes=True).verdict == "inconclusive"


def test_a_pure_tumor_of_two_clones_on_a_probe_panel_is_inconclusive(patient):
    assert analyze(keep_pure(patient), probes=True).verdict == "inconclusive"


def test_a_panels_bias_in_healthy_tissue_is_no_tumor():
    healthy = simulate(clones=0)
    bias = np.random.default_rng(0).choice([0.55, 0.8, 0.8, 0.8, 1], 30)[healthy.genes["chromosome"].cat.codes]
    assert analyze(thin(to_anndata(healthy), bias), probes=True).verdict != "tumor"


def test_a_panels_bias_along_a_chromosome_is_not_an_event():
    quiet = min(set(TUMOR.genes["chromosome"]) - set(TUMOR.tree.events["chromosome"]))
    result = analyze(thin(to_anndata(TUMOR), np.where(TUMOR.genes["chromosome"] == quiet, 0.6, 1)), probes=True)
    assert result.verdict == "tumor"
    assert quiet not in set(result.events["chromosome"])


def test_declared_spots_are_the_baseline_and_raise_no_warning():
    result = analyze(to_anndata(TUMOR), **STROMA)
    assert "reference" in result.outcome["baseline"]
    assert score_extent(result.adata.obs) > 0.97
    assert not result.record["warnings"]


@pytest.mark.parametrize(("region", "count"), [("stroma", 3), ("tumor", 3), ("tumor", 60)])
def test_a_few_declared_spots_or_wrong_ones_stay_normal_and_leave_the_tumor_as_it_is(region, count):
    adata = to_anndata(TUMOR)
    result = declare(adata, np.flatnonzero(adata.obs["region"] == region)[:count])
    obs = result.adata.obs
    assert not obs["is_tumor"][obs["is_reference"]].any()
    assert score_extent(obs[~obs["is_reference"]]) > 0.97
    assert score_copies(TUMOR, result)["clone1"][[1, 2, 3]].min() > 0.9
    assert any("look aneuploid" in warning for warning in result.record["warnings"]) == (region == "tumor")


def test_a_tumor_that_is_all_declared_normal_is_not_reported_as_quiet():
    assert analyze(to_anndata(TUMOR), reference_key="sample", reference_cat=["section1"]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("keep", "least_fraction"),
    [(0.1, 0), (0.05, 0), (0.03, 0), (0.1, 0.6), (0.05, 0.6), (0.01, 0.6)],
)
def test_a_thinned_tumor_is_never_reported_as_quiet(keep, least_fraction):
    adata = to_anndata(TUMOR)
    assert analyze(thin(adata[adata.obs["planted_fraction"] >= least_fraction].copy(), keep)).verdict != "no_cnv"


@known_fault("it is read as doubled, with losses of one copy in four")
def test_a_thinned_tumor_keeps_the_depth_of_its_losses():
    genes = set_beside_truth(TUMOR, analyze(thin(to_anndata(TUMOR), 0.1)))
    assert genes.query("planted == 1")["log2"].median() == pytest.approx(-1, abs=0.3)


def test_a_tumor_of_a_few_spots_is_never_reported_as_quiet():
    assert analyze(to_anndata(simulate(spots=20))).verdict != "no_cnv"


def test_a_few_spots_on_a_few_chromosomes_are_inconclusive():
    adata = to_anndata(TUMOR)[:25, TUMOR.genes["chromosome"].isin(["chr1", "chr2", "chr3"]).to_numpy()].copy()
    assert analyze(adata).verdict == "inconclusive"


def test_data_without_positions_runs_on_expression_neighbors(patient):
    adata = to_anndata(patient)
    del adata.obsm["spatial"]
    assert agree_on_clones(analyze(adata).adata.obs) > 0.85


def test_a_batch_effect_makes_no_clone():
    design = {"spots": 300, "sections": 3, "batch_effect": 0.4, "seed": 3}
    assert analyze(to_anndata(simulate(clones=0, **design))).verdict == "no_cnv"
    assert analyze(to_anndata(simulate(clones=1, **design))).clones == ["A"]


def test_gene_families_that_rise_together_are_no_tumor():
    healthy = simulate(clones=0)
    adata, families = to_anndata(healthy), healthy.genes["symbol"].str.match(r"S100A|KRT|MT[12]|IFIT|CXCL|SERPIN")
    raised = sparse.csr_matrix(adata.X.multiply(np.outer(adata.obs["region"] == "benign", families)))
    adata.X = adata.X + 5 * raised
    assert analyze(adata).verdict == "no_cnv"


@pytest.fixture
def analyze_without_atlas(tmp_path):
    """Analyze the genes with a GTF, under names that no table knows: all letters, or a prefix and a number."""

    def run(adata, *, prefix=None, **options):
        numbers = pd.RangeIndex(adata.n_vars).astype(str)
        names = prefix + numbers if prefix else "QQ" + numbers.str.translate(str.maketrans("0123456789", "ABCDEFGHIJ"))
        genes = zip(names, *TUMOR.genes[["chromosome", "start", "end"]].T.to_numpy(), strict=True)
        lines = (f'{at}\tx\tgene\t{start}\t{end}\t.\t+\t.\tgene_id "{name}";\n' for name, at, start, end in genes)
        (tmp_path / "genes.gtf").write_text("".join(lines))
        adata.var_names = names
        result = analyze(adata, gtf=tmp_path / "genes.gtf", **options)
        var = result.adata.var
        var["human_id"] = pd.Series(TUMOR.genes.index, names)[var["gene_id"]].to_numpy()  # to look up the truth
        return result

    return run


def test_genes_that_have_only_serial_numbers_are_no_family(analyze_without_atlas):
    assert analyze_without_atlas(to_anndata(TUMOR), prefix="LOC", **STROMA).verdict == "tumor"


def test_without_an_atlas_only_a_reference_can_tell_tumor_from_normal(patient, analyze_without_atlas):
    result = analyze_without_atlas(to_anndata(TUMOR))
    assert (result.verdict, set(result.adata.obs["clone"])) == ("inconclusive", {"unassigned"})
    result = analyze_without_atlas(to_anndata(patient), **STROMA)
    assert result.outcome["baseline"] == "reference"
    assert agree_on_clones(result.adata.obs) > 0.85
    assert score_copies(patient, result).unstack()[[1, 2, 3]].min(axis=None) > 0.8


def test_without_an_atlas_a_uniform_tumor_is_seen_against_a_normal_section(analyze_without_atlas):
    patient = simulate(sections=2)
    adata = to_anndata(patient)
    first, fraction = adata.obs["sample"] == "section1", adata.obs["planted_fraction"]
    adata = adata[np.where(first, fraction > 0.7, fraction == 0)].copy()
    result = analyze_without_atlas(adata, reference_key="sample", reference_cat=["section2"])
    assert result.outcome["section_verdicts"] == ["tumor", "no_cnv"]
    assert score_extent(result.adata.obs) > 0.97
    genes = set_beside_truth(patient, result)
    np.testing.assert_allclose(genes.groupby("planted")["log2"].median()[[1, 2, 3]], [-1, 0, 0.58], atol=0.25)
