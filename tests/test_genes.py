"""The bundled tables, and matching features to them."""

import numpy as np
import pytest
from small_inputs import assert_same, get_warnings, make_small, write_h5, write_outs

from scoiget.errors import InputError
from scoiget.genome.cytobands import find_arms, name_region
from scoiget.genome.genes import HALLMARK_GMT, SPECIES, load_drivers, load_genes, order_chromosomes
from scoiget.genome.match import find_genes
from scoiget.stages.prepare import prepare

SMALL = make_small()
MOUSE = make_small(genome="GRCm38")


def by_symbol(genome):
    return load_genes(genome).reset_index().set_index("symbol")


def write_gtf(path, genes, *, feature="gene", chromosome=str, version=""):
    lines = [
        f"{chromosome(gene.chromosome)}\tx\t{feature}\t{start}\t{end}\t.\t+\t.\t"
        f'gene_id "{gene.Index}{version}"; gene_name "{gene.symbol}"; gene_type "{gene.biotype}";\n'
        for gene in genes.itertuples()
        for start, end in ([(gene.start, gene.end)] if feature == "gene" else [(gene.end,) * 2, (gene.start,) * 2])
    ]
    scaffold = 'KI270728.1\tx\tgene\t1\t9\t.\t+\t.\tgene_id "unplaced";\n'
    path.write_text("#!genome-build x\n" + scaffold + "".join(lines[::-1]))
    return path


@pytest.mark.parametrize("genome", SPECIES)
def test_tables_are_unique_and_in_genome_order(genome):
    genes = load_genes(genome)
    assert genes.index.is_unique and genes["symbol"].is_unique
    assert list(genes["chromosome"].cat.categories[8:11]) == ["chr9", "chr10", "chr11"]
    assert (np.diff(genes["chromosome"].cat.codes.to_numpy(int) * 10**9 + genes["start"]) >= 0).all()


def test_known_genes():
    assert by_symbol("GRCh38").loc["TP53", ["chromosome", "start", "arm"]].tolist() == ["chr17", 7661779, "p"]
    assert by_symbol("GRCh37").loc["TP53", "start"] == 7565097
    assert by_symbol("GRCm38").loc["Trp53", ["human_id", "arm"]].tolist() == ["ENSG00000141510", "q"]
    assert by_symbol("GRCh38").loc[["MKI67", "MT-CO1", "HLA-B", "TAP1", "IGKC", "TRBC1", "DDX3Y"], "masked"].all()
    assert not by_symbol("GRCh38").loc[["ERBB2", "IGHMBP2", "TRADD", "TRAF2", "H2AX", "AR"], "masked"].any()
    assert by_symbol("GRCm38").loc[["Mki67", "H2-K1", "Igkc"], "masked"].all()
    assert load_drivers().set_index("symbol").loc[["MYC", "PTEN"], "role"].tolist() == ["oncogene", "suppressor"]
    sets = [line.split("\t") for line in HALLMARK_GMT.read_text().splitlines()]
    assert len(sets) == 50
    assert {gene for line in sets for gene in line[2:]} <= set(load_genes("GRCh38")["symbol"])


def test_bands_and_chromosome_order():
    assert name_region("chr17", 39_687_914, 39_730_426, genome="GRCh38") == "17q12"
    assert name_region("chr8", 1, 10**9, genome="GRCh37") == "8p23.3-q24.3"
    assert name_region("chr8", 1, 2, genome="GRCm38") == ""
    assert list(find_arms(np.array(["chr1", "chr1", "chrM"]), np.array([1, 2e8, 1]), genome="GRCh38")) == ["p", "q", ""]
    assert list(order_chromosomes(["chrM", "chr10", "chrX", "chr2"]).categories) == ["chr2", "chr10", "chrX", "chrM"]


def test_spellings_of_a_gene():
    spellings = {"ENSG00000141510.18": "TP53", "tp53": "TP53", "ACPP": "ACP3", "HLA.A": "HLA-A", "H2AFX": "H2AX"}
    assert list(load_genes("GRCh38")["symbol"].iloc[find_genes(list(spellings), "GRCh38")]) == list(spellings.values())
    first, second, bare = find_genes(["AL627309.1", "AL627309.5", "AL627309"], "GRCh38")
    assert min(first, second) >= 0 and first != second and bare == -1


@pytest.mark.parametrize("small", [SMALL, MOUSE], ids=["human", "mouse"])
@pytest.mark.parametrize("form", ["symbols", "lower case", "versioned IDs", "misleading symbols"])
def test_any_naming_gives_the_same_genes(tmp_path, small, form):
    names = {"lower case": [n.lower() for n in small.names], "versioned IDs": [f"{i}.7" for i in small.ids]}
    renamed = small.with_(ids=names.get(form, small.names), names=names.get(form, small.names))
    adata = prepare(write_outs(small.with_(names=["TP53"] * 60) if form == "misleading symbols" else renamed, tmp_path))
    assert_same(adata, small)
    assert adata.uns["scoiget"]["genome"] == ("GRCh38" if small is SMALL else "GRCm38")


def test_features_of_one_gene_are_summed(tmp_path):
    names = ["ACP3", "ACPP", "TP53", "TP53", "no such gene"]
    adata = prepare(write_outs(SMALL.with_(counts=SMALL.counts[:, :5] + 5, ids=names, names=names), tmp_path))
    assert list(adata.var_names) == ["ACP3", "TP53"]
    np.testing.assert_array_equal(adata.X.toarray(), SMALL.counts[:, :4].reshape(-1, 2, 2).sum(axis=2) + 10)
    assert adata.uns["sections"]["gene_match"][0] == 0.8


def test_grch37_is_detected_and_can_be_overruled(tmp_path):
    genes = load_genes("GRCh37").iloc[::500]
    outs = write_outs(make_small(genes=len(genes)).with_(ids=list(genes.index), names=list(genes["symbol"])), tmp_path)
    assert list(prepare(outs).var["start"]) == list(genes["start"])
    assert prepare(outs, genome="hg38").uns["scoiget"]["genome"] == "GRCh38"
    with pytest.raises(InputError, match=r"Unknown genome 'rn6'.*--gtf"):
        prepare(outs, genome="rn6")


def test_only_assayed_genes_are_kept(tmp_path):
    ids = ["DEPRECATED_" + SMALL.ids[0], *SMALL.ids[1:]]
    features = {
        "feature_type": ["Gene Expression"] * 59 + ["Antibody Capture"],
        "target_sets/Probes": [0, *range(2, 60)],
    }
    adata = prepare(write_h5(SMALL.with_(ids=ids), tmp_path / "m.h5", **features))
    assert list(adata.var["gene_id"]) == SMALL.ids[2:59]
    assert adata.uns["sections"].loc[0, ["probe_panel", "gene_match"]].tolist() == [True, 1]


@pytest.mark.parametrize("with_ids", [True, False])
def test_reference_of_two_genomes(tmp_path, with_ids):
    names = [f"GRCh38_{n}" for n in SMALL.names] + [f"mm10___{n}" for n in MOUSE.names]
    ids = [f"GRCh38_{i}" for i in SMALL.ids] + [f"mm10___{i}" for i in MOUSE.ids] if with_ids else names
    outs = write_outs(SMALL.with_(counts=np.hstack([SMALL.counts, MOUSE.counts * 3]), ids=ids, names=names), tmp_path)
    human = prepare(outs)
    assert_same(human, SMALL)
    assert "only the human ones" in get_warnings(human)
    assert_same(prepare(outs, genome="mm10"), MOUSE.with_(counts=MOUSE.counts * 3))


def test_unmatched_genes_are_refused_with_rate_and_examples(tmp_path):
    names = [*SMALL.names[:3], *(f"probe{n}" for n in range(57))]
    with pytest.raises(InputError, match=r"3 of 60 genes \(5%\) in .*matrix.h5.*probe0, probe1.*--gtf"):
        prepare(write_outs(SMALL.with_(ids=names, names=names), tmp_path))


def test_another_species_never_passes_by_its_symbols(tmp_path):
    rat = MOUSE.with_(ids=[f"ENSRNOG{n:011d}" for n in range(60)])
    with pytest.raises(InputError, match="0 of 60 genes"):
        prepare(write_outs(rat, tmp_path))
    genes = load_genes("GRCm38").loc[MOUSE.ids].assign(chromosome="chr20", start=range(1, 61)).set_axis(rat.ids)
    adata = prepare(tmp_path, gtf=write_gtf(tmp_path / "rat.gtf", genes))
    assert_same(adata, rat)
    assert (adata.uns["scoiget"]["species"], set(adata.var["arm"]), set(adata.var["human_id"])) == ("other", {""}, {""})
    with pytest.raises(InputError, match=r"0 of 60 genes.*GRCh38"):
        prepare(write_outs(MOUSE, tmp_path), genome="GRCh38")


@pytest.mark.parametrize("form", [{}, {"chromosome": lambda name: name[3:]}, {"feature": "exon"}, {"version": ".3"}])
@pytest.mark.parametrize("genome", ["GRCh38", "GRCh37"])
def test_gtf_gives_what_the_bundled_table_gives(tmp_path, form, genome):
    small = make_small(genome=genome)
    gtf = write_gtf(tmp_path / "genes.gtf", load_genes(genome).loc[small.ids], **form)
    outs = write_outs(small, tmp_path)
    ours, theirs = prepare(outs, genome=genome), prepare(outs, gtf=gtf)
    assert theirs.var.equals(ours.var)
    assert theirs.uns["scoiget"]["genome"] == genome


@pytest.mark.parametrize(
    ("text", "message"),
    [("chr1 x gene 1 9\n", "line 1 is not GTF"), ("chr1\tx\tgene\t1\t9\t.\t+\t.\tID=a\n", "not a GFF3")],
)
def test_bad_gtf(tmp_path, text, message):
    (tmp_path / "genes.gtf").write_text(text)
    with pytest.raises(InputError, match=message):
        prepare(write_outs(SMALL, tmp_path), gtf=tmp_path / "genes.gtf")


def test_grcm39_is_told_by_its_name_or_by_its_new_genes(tmp_path):
    names = ["Xkr4", "Trp53", "Gm56000"]
    ids = ["ENSMUSG00000051951", "ENSMUSG00000059552", "ENSMUSG00000120500"]
    small = make_small(genes=3).with_(ids=ids, names=names, counts=SMALL.counts[:, :3] + 5)
    older = small.with_(ids=[*ids[:2], "Gm56000"])
    for adata in (
        prepare(write_h5(small, tmp_path / "new.h5")),
        prepare(write_h5(older, tmp_path / "named.h5", genome=["GRCm39"] * 3)),
        prepare(write_h5(older, tmp_path / "plain.h5"), genome="mm39"),
    ):
        assert list(adata.var["start"]) == [3_276_124, 69_471_185]
    assert prepare(tmp_path / "plain.h5").var["start"].iloc[0] == 3_205_901
