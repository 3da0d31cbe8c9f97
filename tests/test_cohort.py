"""`scoiget cohort`: its folders, tables and statistics, on results that are small enough to check by hand."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from small_results import write_result

from scoiget.cli import main
from scoiget.cohort.folders import name_patients
from scoiget.cohort.profile import locate
from scoiget.cohort.quality import find_odd
from scoiget.cohort.recurrence import compute_p_values, find_peak, split_regions
from scoiget.errors import InputError
from scoiget.io.samplesheet import read_samplesheet
from scoiget.io.traits import read_traits
from scoiget.stages.cohort import list_outcomes, write_cohort

OTHER_ARMS = ["1q", "2p", "3q", "4q", "5q", "6p", "7p", "9q", "10q", "11q", "12q", "14q"]


def invoke(*arguments, status=0):
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def read(path, index=0):
    return pd.read_csv(path, sep="\t", index_col=index)


@pytest.fixture
def no_page(monkeypatch):
    """Drawing takes most of the time, and test_cohort_page.py covers it."""
    monkeypatch.setattr("scoiget.stages.cohort.write_page", lambda _, folder: (folder / "cohort.html").touch())


def join(folders, outdir, **options):
    return write_cohort(list_outcomes(folders, outdir), outdir, **options)


def test_clones_are_mixed_by_their_spots_and_a_minoritys_change_is_subclonal(tmp_path, no_page):
    clones = {"A": (75, {"8q": 1, "3p": 0.58}), "B": (25, {"8q": 1, "13q": -1, "3p": -1})}
    join([write_result(tmp_path / "P", clones)], tmp_path)
    arms, genes = read(tmp_path / "cohort_arms.tsv")["P"], read(tmp_path / "cohort_genes.tsv")["P"]
    assert list(arms[["8q", "13q", "2p"]]) == pytest.approx([1, np.log2(0.75 + 0.25 / 2), 0], abs=1e-5)
    assert (genes["MYC"], genes["RB1"]) == (arms["8q"], arms["13q"])
    counts = read(tmp_path / "cohort_frequencies.tsv", ["name", "type"]).query("n_patients > 0")["n_subclonal"]
    assert counts[[("8q", "gain"), ("MYC", "gain"), ("RB1", "loss"), ("3p", "gain")]].tolist() == [0, 0, 1, 1]
    assert ("3p", "loss") not in counts


def test_what_was_not_assessed_is_not_neutral(tmp_path, no_page):
    write_result(tmp_path / "has", {"A": (9, {"8q": 1})})
    write_result(tmp_path / "blind", {"A": (9, {"1q": 1})}, unassessed=["8q"])
    write_result(tmp_path / "quiet", {}, verdict="no_cnv", unassessed=["1q"])
    write_result(tmp_path / "poor", {}, verdict="inconclusive")
    join([tmp_path / name for name in ("has", "blind", "quiet", "poor")], tmp_path)
    for name, row in (("cohort_arms.tsv", "8q"), ("cohort_genes.tsv", "MYC")):
        np.testing.assert_equal(read(tmp_path / name).loc[row].to_numpy(), [1, np.nan, 0, np.nan])
    counts = read(tmp_path / "cohort_frequencies.tsv", ["name", "type"])[["n_assessed", "frequency"]]
    assert counts.loc[[("8q", "gain"), ("MYC", "gain"), ("1q", "gain")]].to_numpy().tolist() == [[2, 0.5]] * 3
    segments = read(tmp_path / "cohort.seg", None)
    assert segments.groupby("ID", sort=False).size().to_dict() == {"has": 39, "blind": 38, "quiet": 38}
    assert pd.isna(read(tmp_path / "cohort.tsv").loc["poor", "n_clones"])  # not 0, which would read as an answer


def test_segments_have_ids_and_chromosomes_that_cbioportal_takes(tmp_path, no_page):
    clones = {"A": (5, {"8q": 1}), "B": (5, {})}
    join([write_result(tmp_path / name, clones) for name in ("P 1", "P#1")], tmp_path)
    segments = pd.read_csv(tmp_path / "cohort.seg", sep="\t", dtype={"chrom": str})
    assert list(segments.columns) == ["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"]
    assert list(segments["ID"].unique()) == list(read(tmp_path / "cohort.tsv")["seg_id"]) == ["P_1", "P_1_2"]
    assert list(segments["chrom"].unique()) == [str(number) for number in range(1, 23)]
    assert list(read(tmp_path / "cohort_clones.seg").index.unique()) == ["P_1.A", "P_1.B", "P_1_2.A", "P_1_2.B"]


def test_a_shared_change_recurs_with_its_driver_and_private_ones_dont(tmp_path, no_page):
    folders = [
        write_result(tmp_path / f"P{n}", {"A": (9, {arm: 0.58} | ({"17p": -1} if n < 9 else {}))})
        for n, arm in enumerate(OTHER_ARMS)
    ]
    study = join(folders, tmp_path)
    (row,) = read(tmp_path / "recurrent.tsv", None).itertuples()
    assert (row.type, row.arm, row.n_patients, row.frequency, row.mean_log2) == ("loss", "17p", 9, 0.75, -1)
    assert "TP53" in row.peak_drivers.split(",")
    assert row.patients.split(",") == [f"P{n}" for n in range(9)]
    assert row.p_value < row.fdr < 1e-6
    assert list(study.leading.places.query("arm == '17p'")["name"]) == ["TP53", "17p"]


def test_patients_who_lose_half_their_genomes_share_losses_by_chance(tmp_path, no_page):
    rng, arms = np.random.default_rng(0), [f"{n}{arm}" for n in range(1, 13) for arm in "pq"]
    losses = [dict.fromkeys(["17p", *rng.choice(arms, 18, replace=False)], -1) for _ in range(4)]
    study = join([write_result(tmp_path / f"P{n}", {"A": (9, own)}) for n, own in enumerate(losses)], tmp_path)
    assert study.recurrent.empty


@given(arrays(np.int8, (3, 5), elements=st.integers(0, 3)))
def test_p_values_are_those_of_every_shift_around_the_genome(steps):
    shifted = [sum(map(np.roll, steps, shifts, strict=True))[0] for shifts in itertools.product(range(5), repeat=3)]
    expected = [np.mean(np.array(shifted) >= total) for total in steps.sum(axis=0)]
    assert compute_p_values(steps, np.ones(steps.shape, bool), np.zeros(5)) == pytest.approx(expected)


def test_a_patient_whose_arm_was_not_assessed_is_not_in_its_null():
    steps, assessed = np.array([[1, 0, 0, 0], [0, 0, 1, 1]]), np.array([[1, 1, 1, 1], [0, 0, 1, 1]], bool)
    assert compute_p_values(steps, assessed, np.array([0, 0, 1, 1]))[0] == 0.25


def test_the_peak_does_not_hang_on_one_patient():
    summit, peak = find_peak(np.array([[0, 2, 2, 2, 0], [0, 2, 2, 2, 2], [0, 0, 1, 0, 0]]))
    assert (summit, list(peak)) == (2, [1, 2, 3])


def test_regions_are_parted_by_arm_without_what_spills_over_a_centromere():
    chromosomes, arms = np.repeat([0, 1], 400), np.repeat([0, 1, 2, 3], 200)
    regions = split_regions(np.r_[0:100, 120:210, 300:310, 400:800], chromosomes, arms)
    assert [(region[0], region[-1]) for region in regions] == [(0, 199), (300, 309), (400, 599), (600, 799)]


@given(st.lists(st.tuples(st.sampled_from(["chr1", "chr2", "chr3"]), st.integers(0, 40)), min_size=1))
def test_a_place_is_found_in_the_region_that_holds_it(places):
    regions = pd.DataFrame({"chromosome": ["chr2", "chr1", "chr1"], "start": [5, 21, 1], "end": [30, 25, 20]})
    expected = [
        next((row.Index for row in regions.itertuples() if row.chromosome == name and row.start <= at <= row.end), -1)
        for name, at in places
    ]
    assert list(locate(regions, pd.DataFrame(places, columns=["chromosome", "start"]))) == expected


def test_a_section_is_odd_only_if_far_from_the_others_in_both_senses():
    assert list(find_odd(np.array([5000, 5200, 4700, 6000, 300, np.nan]), 2)) == [False] * 4 + [True, False]
    assert not find_odd(np.array([5000, 5000, 5000, 5000, 4000]), 2).any()
    assert not find_odd(np.array([5000, 5000, 300]), 2).any()


def test_two_groups_are_compared_by_fishers_test(tmp_path, no_page):
    folders = [write_result(tmp_path / f"P{n}", {"A": (9, {"1q": 1, "8q": int(n < 4)})}) for n in range(9)]
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("Patient;Response\n" + "".join(f"P{n};{'yyyYnnNn?'[n]}\n" for n in range(9)))
    options = ["--samplesheet", sheet, "--compare-key", "response", "-o", tmp_path / "out"]
    assert "Name two of them with --compare-cat" in invoke("cohort", *folders, *options, status=1)
    invoke("cohort", *folders, *options, "--compare-cat", "y", "--compare-cat", "n")
    tests = read(tmp_path / "out/cohort_comparison.tsv")
    assert list(tests.loc["8q", ["group_1", "frequency_1", "frequency_2", "n_assessed_2"]]) == ["y", 1, 0, 4]
    assert list(tests.loc[["8q", "1q"], "p_value"]) == pytest.approx([2 / 70, 1], rel=1e-4)
    assert read(tmp_path / "out/cohort.tsv").loc["P8", "Response"] == "?"


def test_a_sheets_own_columns_and_ploidy_belong_to_the_patient(tmp_path):
    sheet = tmp_path / "sheet.csv"
    header = "sample;patient;input;ploidy;site;drug\n"
    sheet.write_text(header + "a;P1;a;3,0;liver;none\nb;P1;b;3;colon;\n007;;c;NA;NA;x\n")
    first, second = read_samplesheet(sheet, check_paths=False)
    assert (first.ploidy, first.traits) == (3, {"site": "colon / liver", "drug": "none"})
    assert (second.ploidy, second.traits) == (None, {"site": "", "drug": "x"})
    assert list(read_traits(sheet, ["007", "absent", "P1"])["drug"]) == ["x", "", "none"]
    with pytest.raises(InputError, match="has the name of a result"):
        read_traits(sheet, ["P2"])
    sheet.write_text(header + "a;P1;a;30;;\nb;P1;b;diploid;;\n")
    with pytest.raises(InputError, match=r"(?s)line 2, ploidy.*line 3, ploidy"):
        read_samplesheet(sheet, check_paths=False)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("P1/results P2/results P3", "P1 P2 P3"),
        ("P1/cnv/v2 P2/cnv/v2 P3", "P1 P2 P3"),
        ("lab1/P1 lab2/P1 lab2/P2 lab2/P3", "lab1_P1 lab2_P1 P2 P3"),
        ("P1/results P1/out P1", "results out P1"),
    ],
)
def test_patients_get_distinct_names(paths, names):
    assert name_patients([Path("/study", path) for path in paths.split()]) == names.split()


def test_a_second_run_on_everything_in_the_folder_gives_the_same(tmp_path):
    for name in ("P1", "P2"):
        write_result(tmp_path / name, {"A": (9, {"8q": 1})})
    written = []
    for _ in range(2):
        invoke("cohort", *sorted(tmp_path.glob("[!.]*")), tmp_path / "P2/../P1", "--outdir", tmp_path)
        written.append({path: path.read_bytes() for path in tmp_path.rglob("*.*")})
    assert written[0] == written[1]
    assert list(read(tmp_path / "cohort.tsv").index) == ["P1", "P2"]


def test_links_hold_through_a_symbolic_link(tmp_path, no_page):
    folder = write_result(tmp_path / "P1", {"A": (9, {"8q": 1})})
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far/away")
    for outdir, expected in (("out", "../P1/report.html"), ("link", str(folder / "report.html"))):
        assert join([folder], tmp_path / outdir).rows["P1"]["link"] == expected


def test_results_that_cannot_be_joined_are_refused_with_nothing_written(tmp_path):
    good, out = write_result(tmp_path / "good", {"A": (9, {"8q": 1})}), ["--outdir", tmp_path / "out"]
    assert "summary.json is missing" in invoke("cohort", tmp_path, *out, status=1)
    older = write_result(tmp_path / "older", {"A": (9, {"8q": 1})}, genome="GRCh37")
    assert "older is on GRCh37" in invoke("cohort", good, older, *out, status=1)
    newer = write_result(tmp_path / "newer", {}, format_version=99)
    assert "newer scoiget" in invoke("cohort", newer, *out, status=1)
    cut = shutil.copytree(good, tmp_path / "cut")
    (cut / "genes.tsv").write_text("gene\n")
    assert "cut holds a damaged" in invoke("cohort", good, cut, *out, status=1)
    (tmp_path / "list.json").write_text('{"patient": "P1"}')
    assert "JSON list" in invoke("cohort", "--patients", tmp_path / "list.json", *out, status=1)
    assert not (tmp_path / "out").exists()


def test_a_real_result_and_one_of_format_1_keep_their_values(result_dir, tmp_path, no_page):
    invoke("export", Path(__file__).parent / "data/format_1.h5ad", "--outdir", tmp_path / "old", "--no-report")
    study = join([result_dir, tmp_path / "old"], tmp_path / "out")
    arms = read(tmp_path / "out/cohort_arms.tsv")
    for (name, row), folder in zip(study.rows.items(), (result_dir, tmp_path / "old"), strict=True):
        clones = json.loads((folder / "summary.json").read_bytes())["clones"]
        assert all(event in row["main_events"] for clone in clones for event in clone["main_events"])
        own = read(folder / "arms.tsv")[[clone["name"] for clone in clones]]
        expected = np.log2(np.average(2**own, axis=1, weights=[clone["n_spots"] for clone in clones]))
        np.testing.assert_allclose(arms[name][own.index], expected, atol=1e-4)


def test_export_writes_the_comparison_that_a_result_holds(result_dir, section_dir, tmp_path):
    dna = ["--dna", section_dir.parents[1] / "truth/dna.seg", "--dna-genome", "GRCh38"]
    invoke("compare", result_dir, *dna, "--outdir", tmp_path / "alone", "--output", tmp_path / "compared.h5ad")
    invoke("export", tmp_path / "compared.h5ad", "--outdir", tmp_path / "out", "--no-report")
    assert (tmp_path / "out/compare.tsv").read_text() == (tmp_path / "alone/compare.tsv").read_text()
