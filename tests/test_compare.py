"""`scoiget compare`."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from planted import plant_result

from scoiget.cli import main
from scoiget.downstream.dna import look_up_dna, score_profile
from scoiget.errors import InputError
from scoiget.genome.genes import load_genes
from scoiget.io.dna import read_segments
from scoiget.io.result import write_result
from scoiget.result import Result
from scoiget.stages.compare import compare

FORMATS = {
    "cnvkit": "chromosome\tstart\tend\tgene\tlog2\tdepth\nchr1\t0\t100\tA,B\t-1\t9\nchr1\t100\t200\t-\t1\t9\n",
    "igv": "#track x\nID\tchrom\tloc.start\tloc.end\tnum.mark\tseg.mean\nT\t1\t1\t100\t5\t-1\nT\t1\t101\t2e2\t5\t1\n",
    "gatk": "@HD\tVN:1.6\n@SQ\tSN:1\nCONTIG\tSTART\tEND\tMEAN_LOG2_COPY_RATIO\n1\t1\t100\t-1\n1\t101\t200\t1\n",
    "ascat": "sample\tchr\tstartpos\tendpos\tnMajor\tnMinor\nT\t1\t1\t100\t1\t0\nT\t1\t101\t200\t3\t1\n",
    "facets": "chrom\tseg\tcnlr.median\tstart\tend\ttcn.em\n1\t1\t-.2\t1\t100\t1\n1\t2\t.2\t101\t200\t4\n",
    "spreadsheet": "\ufeffWES\n\nChrom;Start;End;Copy number\nchr1;101;200;4,0\nchr1;1;100;1\nchrUn_1;1;9;2\n",
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_profile(tmp_path, name):
    (tmp_path / "dna.dat").write_text(FORMATS[name], encoding="utf-8")
    segments = read_segments(tmp_path / "dna.dat")
    assert segments[["start", "end"]].to_numpy().tolist() == [[1, 100], [101, 200]]
    places = [100, 101, 201, 300, 400]
    genes = pd.DataFrame({"chromosome": "chr1", "start": places, "end": places})
    assert look_up_dna(genes, segments)[:3] == pytest.approx([-1, 1, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("chrom\tstart\tend\tscore\n1\t1\t9\t2\n", "copy_number or log2"),
        ("chrom\tstart\tend\tcn\n1\t1\t9\t2\n1\t5\t20\t2\n", "line 3.*overlaps"),
        ("chrom\tstart\tend\tcn\n1\t9\t1\t2\n", "ends before"),
        ("chrom\tstart\tend\tcn\n1\t1\t9\t-0.5\n", "negative"),
        ("chrom\tstart\tend\tcn\n", "no segment"),
        ("ID\tchrom\tstart\tend\tcn\nT\t1\t1\t9\t2\nU\t1\t1\t9\t2\n", "--dna-sample"),
        ("chrom\tstart\tend\tlog2\n" + "".join(f"{i}\t1\t9\t2\n" for i in range(1, 20)), "If they are copies"),
    ],
)
def test_bad_segments_are_refused(tmp_path, text, cause):
    (tmp_path / "dna.tsv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_segments(tmp_path / "dna.tsv")


def test_scores_worked_by_hand():
    scores = score_profile(np.log2([1, 1, 2]), np.log2([0.5, 1, 3]))  # copies 2, 2, 4 against 1, 2, 6
    assert (scores["mse"], scores["euclidean"], scores["manhattan"]) == pytest.approx((5 / 3, np.sqrt(5), 3))
    assert scores["cosine"] == pytest.approx(30 / np.sqrt(24 * 41))
    assert scores["pearson_r"] == pytest.approx(np.corrcoef([0, 0, 1], np.log2([0.5, 1, 3]))[0, 1])


def test_a_doubled_genome_on_grch37_matches_its_own_clone(tmp_path):
    adata, patient = plant_result(clones=2, spots=100)
    copies = pd.Series(2 * patient.tree.count_copies("clone2", patient.genes), patient.genes.index, name="cn")
    genes = load_genes("GRCh37").join(copies, how="inner")
    genes = genes.assign(start=genes["start"] // 2 + genes["end"] // 2).sort_values(["chromosome", "start"])
    runs = (genes[["chromosome", "cn"]] != genes[["chromosome", "cn"]].shift()).any(axis=1).cumsum()
    columns = {
        "chrom": ("chromosome", "first"),
        "start": ("start", "min"),
        "end": ("start", "max"),
        "cn": ("cn", "max"),
    }
    genes.groupby(runs).agg(**columns).to_csv(tmp_path / "dna.csv", index=False)
    write_result(adata, tmp_path / "scoiget.h5ad")

    arguments = ["compare", str(tmp_path), "--dna", str(tmp_path / "dna.csv"), "--outdir", str(tmp_path)]
    assert "--dna-genome" in CliRunner().invoke(main, arguments).output
    assert CliRunner().invoke(main, [*arguments, "--dna-genome", "hg19"]).exit_code == 0
    scores = pd.read_csv(tmp_path / "compare.tsv", sep="\t", index_col="profile")
    assert scores["pearson_r"]["B"] > 0.995 > scores["pearson_r"]["tumor"] > scores["pearson_r"]["A"]
    assert scores["arm_agreement"]["B"] == 1 > scores["arm_agreement"]["A"]
    assert (tmp_path / "figures/compare.png").is_file()

    assert not Result(adata).record["warnings"]
    compare(adata, dna=tmp_path / "dna.csv", dna_genome="GRCh38")
    assert "--dna-genome" in Result(adata).record["warnings"][0]
    with pytest.raises(InputError, match="cover 0 assessed genes"):
        compare(adata, dna=tmp_path / "dna.csv", dna_genome="mm10")


GENES = load_genes("GRCh38").query("chromosome != 'chrM' and chromosome != 'chrY'")
WHOLE = GENES.groupby("chromosome", observed=True).agg(start=("start", "min"), end=("end", "max")).reset_index()
COPIES = np.array([3, 2, 1, 2, 2, 0, 4] + [2] * 16)
RATIOS = COPIES / 2


@pytest.mark.parametrize(
    ("columns", "purity"),
    [
        ({"Segment_Mean": RATIOS}, 1),  # DRAGEN
        ({"copyNumber": np.where(COPIES, COPIES, -0.03)}, 1),  # PURPLE
        ({"GDC_Aliquot": "a", "Segment_Mean": np.log2(RATIOS + 1e-9) - 0.2}, 1),
        ({"gene": "-", "log2": np.log2(0.7 + 0.3 * RATIOS), "cn": 2}, 0.3),  # `cnvkit batch`
    ],
)
def test_each_callers_scale(tmp_path, columns, purity):
    WHOLE.assign(**columns).to_csv(tmp_path / "dna.csv", index=False)
    segments = read_segments(tmp_path / "dna.csv", sample="a" if "GDC_Aliquot" in columns else None)
    assert np.exp2(look_up_dna(WHOLE, segments)) == pytest.approx(np.maximum(1 + purity * (RATIOS - 1), 1 / 8))


def test_allele_fractions_are_no_copy_number(tmp_path):
    WHOLE.assign(Segment_Mean=np.where(COPIES == 2, 0.49, 0.33)).to_csv(tmp_path / "af.igv.seg", index=False)
    with pytest.raises(InputError, match="allele fractions"):
        read_segments(tmp_path / "af.igv.seg")


def test_a_reversed_segment_is_left_out_and_a_short_one_wins_an_overlap(tmp_path):
    more = pd.DataFrame({"chromosome": "chr2", "start": [9_000_000, 5_000_000], "end": [1000, 5_000_049], "cn": 8})
    pd.concat([WHOLE.assign(cn=2), more]).to_csv(tmp_path / "dna.csv", index=False)
    places = pd.DataFrame({"chromosome": "chr2", "start": [4e6, 5e6, 6e6], "end": [4e6, 5e6, 6e6]})
    assert list(look_up_dna(places, read_segments(tmp_path / "dna.csv"))) == [0, 2, 0]


def test_sex_moves_no_score_and_dilution_is_named(tmp_path):
    adata, _ = plant_result(clones=1, spots=100)
    profile = Result(adata).segments[["chromosome", "start", "end"]].assign(cn=2 * np.exp2(Result(adata).log2[0]))
    profile.assign(cn=profile["cn"].mask(profile["chromosome"] == "chrX", 1)).to_csv(tmp_path / "man.csv", index=False)
    scores = Result(compare(adata, dna=tmp_path / "man.csv", dna_genome="GRCh38")).comparison["scores"]
    assert scores["pearson_r"][0] > 0.99 and scores["arm_agreement"][0] == 1
    assert not Result(adata).record["warnings"]
    profile.assign(log2=np.log2(0.7 + 0.15 * profile.pop("cn"))).to_csv(tmp_path / "impure.csv", index=False)
    compare(adata, dna=tmp_path / "impure.csv", dna_genome="GRCh38")
    assert "30% of the size" in Result(adata).record["warnings"][0]
