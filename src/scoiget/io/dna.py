"""Copy-number segments measured on DNA: CNVkit, IGV, GATK, DRAGEN, ASCAT, FACETS, PURPLE or a plain table."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from scoiget.errors import InputError
from scoiget.genome.genes import name_chromosome
from scoiget.io.tables import find_column, parse_numbers, read_table

logger = logging.getLogger(__name__)

CHROMOSOME = ("chromosome", "chrom", "chr", "contig", "seqnames")
START = ("start", "loc.start", "startpos", "start.pos", "chromStart", "start_position", "Start_Position(bp)")
END = ("end", "loc.end", "endpos", "end.pos", "chromEnd", "stop", "end_position", "End_Position(bp)")
SAMPLE = (
    "sample",
    "ID",
    "sample_id",
    "sampleID",
    "sampleName",
    "GDC_Aliquot",
    "GDC_Aliquot_ID",
    "Tumor_Sample_Barcode",
)
COPIES = ("copy_number", "copynumber", "cn", "tcn.em", "tcn", "total_cn", "modal_total_cn", "CNt", "ntot", "copies")
ALLELES = (("nMajor", "nMinor"), ("major_cn", "minor_cn"))
LOG2 = ("log2", "mean_log2_copy_ratio", "log2_copy_ratio_posterior_50", "cnlr.median", "log2_ratio", "logR")
MEANS = ("seg.mean", "segment_mean", "mean")  # log2 ratios, but DRAGEN's are plain ratios and GATK has fractions too
CNVKIT = ("gene", "probes", "depth", "weight")
MIN_GENOME_BP = 10**9  # a file that covers less may list only the changes, so its usual value need not be neutral
NEUTRAL_RATIO = (0.75, 1.35)
MAX_NEUTRAL_LOG2 = 0.15
MAX_OVERLAP_SHARE = 0.05  # of the bases; callers let neighbors overlap by a probe
MAX_REVERSED_SHARE = 0.2  # of the segments


def read_segments(path: str | Path, *, sample: str | None = None) -> pd.DataFrame:
    """Return `chromosome`, `start`, `end` (1-based, closed), and either `copies` or `log2`, sorted by position.

    Absolute copies are preferred where a file has both, since its caller has corrected them for purity. CNVkit is the
    exception: its `cn` is its `log2` cut at thresholds, and a purity, if it was given one, is in both.
    """
    table = read_table(path, names=CHROMOSOME, comment="@")
    chromosome, start, end = (_require(table, names) for names in (CHROMOSOME, START, END))
    table = _choose_sample(table, sample)
    is_cnvkit = bool(find_column(table, "log2") and find_column(table, *CNVKIT))
    kind, columns = ("log2", [_require(table, LOG2)]) if is_cnvkit else _find_values(table)
    segments = pd.DataFrame(
        {
            "chromosome": table[chromosome].map(name_chromosome),
            "start": parse_numbers(table, start) + is_cnvkit,  # it counts from 0
            "end": parse_numbers(table, end),
            kind: sum(parse_numbers(table, column, allow_missing=True) for column in columns),
        }
    ).dropna()
    if segments.empty:
        raise InputError(f"{path} has no segment with a value on a main chromosome, such as 1 or chr1.")
    segments = _check_places(segments.sort_values(["chromosome", "start"]), path)
    segments[kind] = _check_copies(segments, path) if kind == "copies" else _to_log2(segments, columns[0], path)
    return segments.astype({"start": np.int64, "end": np.int64}).reset_index(drop=True)


def _require(table: pd.DataFrame, names: tuple[str, ...]) -> str:
    column = find_column(table, *names)
    if column is None:
        raise InputError(
            f"{table.attrs['path']} has no column named {' or '.join(names[:3])}; it has {list(table.columns[:12])}. "
            "DNA segments need a chromosome, a start, an end, and either copy_number or log2."
        )
    return column


def _choose_sample(table: pd.DataFrame, sample: str | None) -> pd.DataFrame:
    column = find_column(table, *SAMPLE)
    present = list(table[column].unique()) if column else []
    if sample is None and len(present) <= 1:
        return table
    if sample not in present:
        wanted = "Choose one with --dna-sample" if sample is None else f"--dna-sample {sample!r} is not among them"
        raise InputError(f"{table.attrs['path']} names {len(present)} samples: {present[:8]}. {wanted}.")
    return table[table[column] == sample]


def _find_values(table: pd.DataFrame) -> tuple[str, list[str]]:
    """Whether the file has copies or ratios, and the columns whose sum they are."""
    for names in (*((name,) for name in COPIES), *ALLELES):
        if len(columns := [column for name in names if (column := find_column(table, name))]) == len(names):
            return "copies", columns
    return "log2", [_require(table, (*LOG2, *MEANS))]


def _check_places(segments: pd.DataFrame, path: str | Path) -> pd.DataFrame:
    reversed_ = segments["end"] < segments["start"] - 1
    if reversed_.mean() > MAX_REVERSED_SHARE:
        raise InputError(f"{path}, line {reversed_.idxmax()}: the segment ends before it starts. Correct it.")
    if reversed_.any():
        logger.warning("%d segments of %s end before they start, and were left out.", reversed_.sum(), path)
    segments = segments[~reversed_].copy()
    reach = segments.groupby("chromosome")["end"].cummax().groupby(segments["chromosome"]).shift()
    shared = (np.minimum(reach, segments["end"]) - segments["start"]).clip(lower=0).fillna(0)
    if shared.sum() > MAX_OVERLAP_SHARE * _measure(segments).sum():
        raise InputError(f"{path}, line {shared.idxmax()}: the segment overlaps another. Give those of one sample.")
    return segments


def _measure(segments: pd.DataFrame) -> pd.Series:
    return (segments["end"] - segments["start"] + 1).clip(lower=1)


def _find_usual(segments: pd.DataFrame, column: str) -> float:
    """The median over the bases."""
    return float(np.quantile(segments[column], 0.5, weights=_measure(segments), method="inverted_cdf"))


def _check_copies(segments: pd.DataFrame, path: str | Path) -> pd.Series:
    if (segments["copies"] < 0).any() and _find_usual(segments, "copies") < 1:
        raise InputError(f"{path} has negative copy numbers. If they are ratios, name the column log2.")
    return segments["copies"].clip(lower=0)  # PURPLE's estimates of 0 fall on both sides of it


def _to_log2(segments: pd.DataFrame, column: str, path: str | Path) -> pd.Series:
    """Most of a genome is neutral, so its usual value tells the scale: 0 for log2, 1 for ratios, 2 for copies."""
    values, usual = segments["log2"], _find_usual(segments, "log2")
    whole = _measure(segments).sum() >= MIN_GENOME_BP
    if (values < 0).any() or usual <= MAX_NEUTRAL_LOG2 or not (whole or len(values) > 10):
        return values
    if whole and NEUTRAL_RATIO[0] <= usual <= NEUTRAL_RATIO[1] and find_column(pd.DataFrame(columns=[column]), *MEANS):
        logger.info("Took %s in %s for plain ratios, as DRAGEN writes them", column, path)
        return np.log2(values.clip(lower=1e-3))
    if usual >= NEUTRAL_RATIO[0]:
        remedy = "If they are copies, name the column copy_number; if they are plain ratios, take their log2."
    elif whole:
        remedy = "They seem to be allele fractions, as in GATK's af.igv.seg. Give the copy ratios, cr.igv.seg."
    else:
        return values
    raise InputError(
        f"{path}: column {column!r} should hold log2 ratios, but none is negative and most are near {usual:.2g}. "
        + remedy
    )
