"""Every option of the analysis, defined once.

The commands are built from this table, the stages take their defaults from it (`seed: int = options.SEED.default`),
and tests hold the Nextflow schema and the Galaxy forms to it. It imports nothing heavy, so `--help` is quick.
"""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

from scoiget.errors import InputError


@dataclass(frozen=True)
class Option:
    """One option: `name` is the Python keyword, and `flag` its spelling on the command line."""

    name: str
    kind: Literal["text", "file", "integer", "number", "choice", "switch"]
    default: Any
    help: str
    stages: tuple[str, ...]  # the subcommands that take it; `run` takes every option
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    repeated: bool = False  # may be given several times
    per_input: bool = False  # `run` takes it once for each input, `prepare` once

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> None:
        """Refuse a value that is not among the choices, or not a number within the bounds."""
        if value is None and self.default is None:
            return
        if self.kind == "choice" and str(value) not in self.choices:
            raise InputError(f"{self.flag} is {value!r}. Choose one of: {', '.join(self.choices)}.")
        if self.kind in ("integer", "number"):
            wanted, noun = (Integral, "whole number") if self.kind == "integer" else (Real, "number")
            low = -math.inf if self.minimum is None else self.minimum
            high = math.inf if self.maximum is None else self.maximum
            if not (isinstance(value, wanted) and low <= float(value) <= high):
                bounds = f"of at least {low}" if self.maximum is None else f"from {low} to {high}"
                raise InputError(f"{self.flag} is {value!r}. Give a {noun} {bounds}.")


# fmt: off
SAMPLE = Option(
    "sample", "text", None, "Name of the section. By default the file's stem, or the folder above outs.",
    ("prepare",), per_input=True,
)
SAMPLE_KEY = Option(
    "sample_key", "text", None, "Column of obs that names the sections in one h5ad. By default 'sample', if present.",
    ("prepare",),
)
ANNOTATIONS = Option(
    "annotations", "file", None, "Labels of spots as a Loupe CSV, joined by barcode.",
    ("prepare",), per_input=True,
)
POSITIONS = Option(
    "positions", "file", None, "Positions of the spots, where they are not beside the matrix.",
    ("prepare",), per_input=True,
)
OUTLINES = Option(
    "outlines", "file", None, "Nucleus or cell outlines as GeoJSON. The Visium HD bins that each covers are summed.",
    ("prepare",), per_input=True,
)
ALLELES = Option(
    "alleles", "file", None, "Allele counts: cellsnp-lite's output folder, or Numbat's allele table.",
    ("prepare",), per_input=True,
)
GENOME = Option(
    "genome", "text", None, "GRCh38, GRCh37, GRCm38 or GRCm39; or hg38, hg19, mm10, mm39. By default it is detected.",
    ("prepare",),
)
GTF = Option(
    "gtf", "file", None, "Gene positions as a GTF, for any other genome or release.",
    ("prepare",),
)
HD_BIN = Option(
    "hd_bin", "choice", None, "Visium HD bin size in um, or segmented cells. By default 8, else the nearest present.",
    ("prepare",), choices=("2", "8", "16", "cells"),
)
MIN_COUNTS = Option(
    "min_counts", "integer", 10, "Drop spots with fewer counts. Visium HD bins and cells need only one.",
    ("prepare",), minimum=1, maximum=1_000_000,
)
REFERENCE_KEY = Option(
    "reference_key", "text", None, "Column of labels that marks known normal spots; 'sample' marks whole sections.",
    ("integrate",),
)
REFERENCE_CAT = Option(
    "reference_cat", "text", (), "Label of the normal spots in that column. Repeat it for several labels.",
    ("integrate",), repeated=True,
)
REFERENCE = Option(
    "reference", "file", None, "A reference of normal samples that `scoiget reference` wrote.",
    ("infer",),
)
PLOIDY = Option(
    "ploidy", "number", None, "The tumor's mean copy number over the autosomes, if known. By default it is assumed.",
    ("infer",), minimum=1, maximum=8,
)
GENES_PER_BIN = Option(
    "genes_per_bin", "integer", 25, "Genes in each bin of the result. The model works on thirds of those.",
    ("infer",), minimum=5, maximum=200,
)
EPOCHS = Option(
    "epochs", "integer", 20, "Most epochs for which the network is trained on the sections.",
    ("infer",), minimum=1, maximum=10_000,
)
SMOOTHER = Option(
    "smoother", "choice", "network", "Pool neighboring spots with the graph network, or by plain averaging.",
    ("infer",), choices=("network", "neighbors"),
)
DEVICE = Option(
    "device", "choice", "auto", "Where the network runs; auto takes CUDA if there is one.",
    ("infer",), choices=("auto", "cpu", "cuda"),
)
RESOLUTION = Option(
    "resolution", "number", 1.0, "Leiden resolution. Higher values give more domains; the clones don't change.",
    ("call",), minimum=0.05, maximum=20,
)
BOOTSTRAPS = Option(
    "bootstraps", "integer", 200, "Resamplings that give the support of the tree's branches.",
    ("evolve",), minimum=0, maximum=10_000,
)
GENE_SETS = Option(
    "gene_sets", "file", None, "Gene sets as a GMT file. By default the MSigDB Hallmark sets.",
    ("markers",),
)
GROUPS = Option(
    "groups", "text", None, "Column of labels. Each label gets a profile of its own, and the labels are compared.",
    ("export",),
)
REPORT = Option(
    "report", "switch", True, "Write the tree, markers, pathways, figures and page, or end at the clone tables.",
    ("export",),
)
DNA = Option(
    "dna", "file", None, "DNA segments to compare with: CNVkit, IGV, GATK, ASCAT, FACETS or a plain table.",
    ("compare",),
)
DNA_GENOME = Option(
    "dna_genome", "text", None, "Genome build of the DNA segments: GRCh38, GRCh37, GRCm38 or GRCm39.",
    ("compare",),
)
DNA_SAMPLE = Option(
    "dna_sample", "text", None, "Sample to take, where the DNA segments hold several.",
    ("compare",),
)
SURVIVAL_EXPRESSION = Option(
    "survival_expression", "file", None, "A cohort's expression: a table of genes by patients.",
    ("survival",),
)
SURVIVAL_OUTCOMES = Option(
    "survival_outcomes", "file", None, "That cohort's outcomes: a table with a row for each patient.",
    ("survival",),
)
SURVIVAL_TIME = Option(
    "survival_time", "text", None, "Column of the outcomes with the time of follow-up.",
    ("survival",),
)
SURVIVAL_EVENT = Option(
    "survival_event", "text", None, "Column of the outcomes that says whether the event happened.",
    ("survival",),
)
SURVIVAL_GENE = Option(
    "survival_gene", "text", (), "Gene to test; repeat it for several. By default the clones' markers.",
    ("survival",), repeated=True,
)
SEED = Option(
    "seed", "integer", 0, "Seed of every random choice.",
    ("integrate", "infer", "call", "evolve"), minimum=0, maximum=2**31 - 1,
)
THREADS = Option(
    "threads", "integer", None, "Threads for every library. By default OMP_NUM_THREADS, else the cores, up to 8.",
    ("prepare", "integrate", "infer", "call", "evolve", "markers", "export"), minimum=1, maximum=1024,
)
# fmt: on

OPTIONS: dict[str, Option] = {value.name: value for value in list(globals().values()) if isinstance(value, Option)}


def list_options(stage: str) -> list[Option]:
    """The options of one subcommand, in the order of its help."""
    return [option for option in OPTIONS.values() if stage == "run" or stage in option.stages]


def check_options(**values: Any) -> None:
    """Refuse unknown options, and values out of bounds."""
    for name, value in values.items():
        if name not in OPTIONS:
            raise InputError(f"There is no option {name!r}. The options are: {', '.join(OPTIONS)}.")
        OPTIONS[name].check(value)
