"""The simulator plants what its truth files say."""

import h5py
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from scoiget.cli.simulate import simulate
from scoiget.errors import InputError
from scoiget.simulate.design import MAX_CLONES, Design
from scoiget.simulate.evolution import grow_tree
from scoiget.simulate.expression import list_genes
from scoiget.simulate.folders import write_patient
from scoiget.simulate.patient import simulate_patient
from scoiget.simulate.spill import AMBIENT_SHARE, REACH_UM, spill_rna
from scoiget.simulate.tissue import PIXELS_PER_UM, lay_out_tissue


def test_counts_follow_the_copies(patient):
    section = patient.sections[0]
    spots = section.tissue.spots
    tumor, benign = (
        np.ravel(section.counts[rows.to_numpy()].sum(axis=0))
        for rows in (spots["clone"] == "clone1", spots["region"] == "benign")
    )
    seen = benign >= 10
    log2 = pd.Series(np.log2((tumor[seen] + 0.5) / benign[seen]))
    by_copies = log2.groupby(patient.tree.count_copies("clone1", patient.genes)[seen]).median()
    np.testing.assert_allclose((by_copies - by_copies[2])[[1, 3]], [-0.6, 0.4], atol=0.15)
    assert by_copies[8] - by_copies[2] > 1


def test_depth_is_as_asked(patient):
    assert np.median(patient.sections[0].counts.sum(axis=1).A1) == pytest.approx(5000, rel=0.05)


def test_the_seed_fixes_the_counts():
    first, again, other = (simulate_patient(Design(spots=30, seed=seed)).sections[0].counts for seed in (3, 3, 4))
    assert (first != again).nnz == 0
    assert (first != other).nnz > 0


@settings(max_examples=15)
@given(n_clones=st.integers(2, MAX_CLONES), hidden=st.booleans(), seed=st.integers(0, 1000))
def test_every_clone_differs_from_its_parent_and_keeps_its_events(n_clones, hidden, seed):
    genes = list_genes()
    tree = grow_tree(genes, Design(clones=n_clones, hidden_founder=hidden), np.random.default_rng(seed))
    for node, parent in tree.parents.items():
        child, before = tree.count_copies(node, genes), tree.count_copies(parent, genes)
        assert (child != before).any()
        assert (child == before)[before != 2].all()
    assert (list(tree.parents.values()).count("founder") >= 2) == hidden


def test_a_private_clone_lives_in_the_last_section():
    spots = simulate_patient(Design(spots=100, depth=50, sections=3, private_clone=True)).tabulate_spots()
    assert set(spots["sample"][spots["clone"] == "clone3"]) == {"section3"}
    assert spots["sample"][spots["clone"] == "clone1"].nunique() == 3


def test_the_truth_of_a_doubled_genome_and_a_second_tumor_is_in_whole_copies(tmp_path):
    options = "--spots 200 --depth 50 --clones 2 --doubled --x-changes --second-tumor --invasion 0.2 --spill 0.2"
    assert CliRunner().invoke(simulate, ["--outdir", str(tmp_path), *options.split()]).exit_code == 0
    copies, clones, spots = (pd.read_table(tmp_path / f"truth/{name}.tsv") for name in ("copies", "clones", "spots"))
    assert set(copies["clone1"]) == {2, 4, 6, 16}
    assert set(copies.query("clone1 != clone2")[["clone1", "clone2"]].itertuples(index=False)) == {(4, 3), (4, 5)}
    assert set(copies["unrelated"]) == {1, 2, 3, 8}
    assert copies.query("chromosome == 'chrX'")[["clone1", "unrelated"]].to_numpy().tolist() == [[6, 2], [2, 2]]
    assert clones[["tumor", "median_copies"]].to_numpy().tolist() == [[1, 4], [1, 4], [2, 2]]
    assert clones["fraction"].sum() == pytest.approx(spots["tumor_fraction"].mean(), abs=0.001)
    assert set(spots.query("region == 'invasion'")["tumor_fraction"]) == {0.2}
    assert set(spots.query("region == 'invasion'")["clone"]) <= {"clone1", "clone2"}
    assert {-1, 0, 2} <= set(pd.read_table(tmp_path / "truth/dna.seg")["seg.mean"])

    positions = pd.read_csv(tmp_path / "section1/outs/spatial/tissue_positions.csv")
    with h5py.File(tmp_path / "section1/outs/raw_feature_bc_matrix.h5") as file:
        assert list(file["matrix/barcodes"].asstr()) == list(positions["barcode"])
        assert np.diff(file["matrix/indptr"])[positions["in_tissue"] == 0].mean() > 1
    assert list(positions.query("in_tissue == 1")["barcode"]) == list(spots["barcode"])


def test_a_second_tumor_has_the_last_of_several_sections_to_itself():
    spots = simulate_patient(Design(spots=100, depth=50, clones=2, sections=2, second_tumor=True)).tabulate_spots()
    assert spots.groupby("sample")["clone"].agg(set).tolist() == [
        {"normal", "clone1", "clone2"},
        {"normal", "unrelated"},
    ]


@pytest.mark.parametrize(("hd", "spots"), [(False, 300), (True, 8000)])
def test_spill_loses_no_rna_and_goes_as_far_on_either_grid(hd, spots):
    tissue = lay_out_tissue(Design(spots=spots, hd=hd, spill=0.2), [[]], np.random.default_rng(0))
    source = np.hypot(*tissue.xy.T).argmin()
    landed = spill_rna(1.0 * (np.arange(spots) == source)[:, None], tissue, 0.2)[:, 0]
    assert landed.sum() == pytest.approx(1)
    um = pd.concat([tissue.spots, tissue.glass]).filter(like="pxl").to_numpy() / PIXELS_PER_UM
    local = (landed - 0.2 * AMBIENT_SHARE / len(landed)) / (0.2 * (1 - AMBIENT_SHARE))
    np.testing.assert_allclose(np.sqrt(local @ (um - um[source]) ** 2), REACH_UM, rtol=0.02)


def test_healthy_hd_tissue_is_written_as_space_ranger_does(tmp_path):
    (outs,) = write_patient(simulate_patient(Design(spots=400, clones=0, hd=True)), tmp_path)
    binned = outs / "binned_outputs/square_008um"
    positions = pd.read_parquet(binned / "spatial/tissue_positions.parquet")
    with h5py.File(binned / "filtered_feature_bc_matrix.h5") as file:
        assert list(file["matrix/barcodes"].asstr()) == list(positions["barcode"])
    first = positions.iloc[0]
    assert first["barcode"] == f"s_008um_{first['array_row']:05}_{first['array_col']:05}-1"
    assert (pd.read_csv(tmp_path / "truth/spots.tsv", sep="\t")["tumor_fraction"] == 0).all()
    assert (tmp_path / "truth/tree.nwk").read_text() == "normal;\n"


@pytest.mark.parametrize(
    "fields",
    [
        *[{"spots": 0}, {"depth": 0}, {"clones": 9}, {"private_clone": True}, {"clones": 1, "hidden_founder": True}],
        *[{"spill": 0.6}, {"spill": float("nan")}, {"invasion": -0.1}, {"clones": 0, "doubled": True}],
        {"sections": 2, "private_clone": True, "second_tumor": True},
    ],
)
def test_impossible_designs_are_refused(fields):
    with pytest.raises(InputError, match="--"):
        Design(**fields)
