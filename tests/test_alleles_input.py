"""Reading allele counts, and refusing those that don't belong to the section."""

import gzip
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from scoiget.errors import InputError
from scoiget.genome.genes import load_genes
from scoiget.io.alleles import read_alleles
from scoiget.preprocess.alleles import load_alleles
from scoiget.simulate.alleles import write_cellsnp
from scoiget.simulate.design import Design
from scoiget.simulate.folders import write_patient
from scoiget.simulate.patient import simulate_patient
from scoiget.stages.prepare import prepare
from scoiget.stages.run import read_inputs

DESIGN = Design(spots=200, depth=15_000, clones=0, sections=2, alleles=True, seed=1)
NUMBAT = [
    "cell\tsnp_id\tCHROM\tPOS\tcM\tREF\tALT\tAD\tDP\tGT\tgene",
    "AAAC-1\t5_100_A_G\t5\t100\t0.1\tA\tG\t1\t3\t1|0\tX",
    "AAAG-1\t5_100_A_G\t5\t100\t0.1\tA\tG\t0\t2\t1|0\tX",
    "AAAG-1\t7_20_C_T\t7\t20\t0.2\tC\tT\t4\t4\t0|1\t",
    "AAAC-1\t7_90_G_T\t7\t90\t0.3\tG\tT\t1\t1\t\t",
]


@pytest.fixture(scope="module")
def patient():
    return simulate_patient(DESIGN)


@pytest.fixture(scope="module")
def outs(patient, tmp_path_factory):
    return write_patient(patient, tmp_path_factory.mktemp("alleles") / "patient")


def rewrite(patient, folder, *, counts=None, barcodes=None, genes=None):
    """The first section's alleles, with one part replaced."""
    section = patient.sections[0]
    barcodes = section.tissue.spots["barcode"] if barcodes is None else barcodes
    write_cellsnp(
        counts or section.alleles, barcodes, patient.genes if genes is None else genes, patient.genotype, folder
    )
    return folder


def check_numbat(counts):
    assert counts.barcodes.to_pylist() == ["AAAC-1", "AAAG-1"]
    assert counts.sites.to_numpy().tolist() == [
        ["chr5", 100, "A>G", 1],
        ["chr7", 20, "C>T", -1],
        ["chr7", 90, "G>T", 0],
    ]
    assert counts.alternative.toarray().tolist() == [[1, 0, 1], [0, 4, 0]]
    assert counts.reference.toarray().tolist() == [[2, 0, 0], [2, 0, 0]]


def quote(line):
    return ",".join(f'"{cell}"' for cell in line.split("\t"))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(NUMBAT),
        "\ufeff" + "\r\n".join(NUMBAT) + "\r\n\r\n",
        "\n".join(map(quote, NUMBAT)),
        "\n".join(line.replace("\t", ";").replace("0.", "0,") for line in [*NUMBAT, "\t" * 10]),
        "\n".join([NUMBAT[0], *(f"{number}\t{line}" for number, line in enumerate(NUMBAT[1:]))]),
        "\n".join(["Patient 1", NUMBAT[0].lower(), *NUMBAT[1:], NUMBAT[1]]),
        "\n".join(line.replace("\t", " \t ") for line in NUMBAT),
        "\n".join(NUMBAT).replace("\t100\t", "\t1e+02\t"),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_numbats_table_reads_alike_however_it_was_saved(tmp_path, text, pack):
    (tmp_path / "table.dat").write_bytes(pack(text.encode()))
    check_numbat(read_alleles(tmp_path / "table.dat"))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([NUMBAT[0].replace("DP", "depth"), *NUMBAT[1:]], "no column DP"),
        (NUMBAT[:1], "no counts"),
        ([*NUMBAT, "C\tid\t1\t5\t0\tA\tG\t3\t2\t\t"], "AD exceeds DP"),
        ([*NUMBAT, "C\tid\t1\t5\t0\tA\tG\tNA\t2\t\t"], "'NA' in column AD"),
        ([*NUMBAT, "C\tid\t1\t5"], "in column AD"),
        ([*NUMBAT, NUMBAT[1].replace("\t3\t", "\t9\t")], "AAAC-1.*twice"),
    ],
)
def test_a_bad_table_is_named(tmp_path, lines, message):
    (tmp_path / "table.tsv").write_text("\n".join(lines))
    with pytest.raises(InputError, match=message):
        read_alleles(tmp_path / "table.tsv")


def test_cellsnps_folder_its_archive_and_its_files_give_the_counts_that_were_drawn(patient, outs, tmp_path):
    folder, (alternative, depth) = outs[0].with_name("alleles"), patient.sections[0].alleles
    archive = shutil.make_archive(tmp_path / "packed", "zip", folder.parent, folder.name)
    seen = np.flatnonzero(depth.getnnz(0))
    for path in (folder, folder / "cellSNP.base.vcf.gz", tmp_path / archive):
        counts = read_alleles(path)
        assert (counts.alternative != alternative[:, seen]).nnz == 0
        assert (counts.reference != (depth - alternative)[:, seen]).nnz == 0


def test_an_incomplete_folder_is_named(outs, tmp_path):
    folder = shutil.copytree(outs[0].with_name("alleles"), tmp_path / "alleles")
    (folder / "cellSNP.samples.tsv").write_text("AAAC-1\n")
    with pytest.raises(InputError, match="1 barcodes are listed"):
        read_alleles(folder)
    (folder / "cellSNP.tag.DP.mtx").unlink()
    with pytest.raises(InputError, match=r"no cellSNP\.tag\.DP\.mtx"):
        read_alleles(folder)


def test_counts_follow_their_barcodes_and_skip_the_mhc_and_imprinted_genes(patient, outs, tmp_path):
    order = np.random.default_rng(0).permutation(DESIGN.spots)
    section = patient.sections[0]
    barcodes = section.tissue.spots["barcode"].iloc[order].str.removesuffix("-1")
    shuffled = rewrite(
        patient, tmp_path / "a", counts=tuple(part[order] for part in section.alleles), barcodes=barcodes
    )
    adata = prepare(outs[0], alleles=shuffled)
    plain, counts = load_alleles(prepare(outs[0], alleles=outs[0].with_name("alleles"))), load_alleles(adata)
    assert (plain.reference != counts.reference).nnz == 0
    symbols = load_genes("GRCh38")["symbol"][counts.sites["gene_id"]]
    assert len(symbols) > 2000
    assert not symbols.str.match("HLA-|SNRPN$|GNAS$|PEG10$|MEST$").any()


def test_other_barcodes_another_section_another_build_and_too_few_sites_are_named(patient, outs, tmp_path):
    section, rng = patient.sections[0], np.random.default_rng(0)
    order, few = rng.permutation(DESIGN.spots), sp.diags(np.arange(len(patient.genotype.gene)) < 60, dtype=int)
    old = load_genes("GRCh37").reindex(patient.genes.index)[["chromosome", "end"]].ffill().bfill().astype({"end": int})
    cases = {
        "None of the barcodes": {"barcodes": pd.Series([f"cell{number}" for number in order])},
        "another section or patient": {"counts": tuple(part[order] for part in section.alleles)},
        "fit the genes of GRCh37": {"genes": old},
        "another genome": {"genes": patient.genes.assign(end=rng.integers(1, 3 * 10**8, len(patient.genes)))},
        "too few sites": {"counts": tuple((part @ few).tocsr() for part in section.alleles)},
    }
    for number, (message, change) in enumerate(cases.items()):
        with pytest.raises(InputError, match=message):
            prepare(outs[0], alleles=rewrite(patient, tmp_path / str(number), **change))


def test_sections_are_joined_on_their_sites_unless_their_genotypes_differ(patient, outs, tmp_path):
    first, second = (folder.with_name("alleles") for folder in outs)
    both, one = (load_alleles(read_inputs(outs, alleles=[first, other])) for other in (second, None))
    assert both.totals.sum() > 1.5 * one.totals.sum()
    assert one.reference[DESIGN.spots :].nnz == 0
    assert both.reference[: DESIGN.spots].sum() == one.reference.sum()

    alternative, depth = patient.sections[0].alleles
    swapped = sp.diags(np.arange(depth.shape[1]) % 4 == 0, dtype=int)
    stranger = rewrite(
        patient, tmp_path / "a", counts=((alternative + (depth - 2 * alternative) @ swapped).tocsr(), depth)
    )
    with pytest.raises(InputError, match="different patients"):
        read_inputs(outs, alleles=[stranger, second])


def test_alleles_change_no_simulated_gene_count():
    design = Design(spots=60, depth=500, clones=2, alleles=True)
    ours, plain = (simulate_patient(one).sections[0] for one in (design, replace(design, alleles=False)))
    assert (ours.counts != plain.counts).nnz == 0
    assert ours.alleles[1].sum() > 0
