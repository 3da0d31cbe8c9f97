"""Allele counts by spot: cellsnp-lite's output folder, or Numbat's allele table."""

import csv
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from scoiget.errors import InputError
from scoiget.genome.genes import name_chromosome
from scoiget.io.archive import is_archive, unpack
from scoiget.io.barcodes import to_barcodes
from scoiget.io.section import check_size, reading
from scoiget.io.tables import fold_name, open_bytes, open_text

FORMS = "cellsnp-lite's output folder, a tar or zip of it, or Numbat's table of allele counts"
SITES, BARCODES, ALTERNATIVE, DEPTH = "base.vcf", "samples.tsv", "tag.AD.mtx", "tag.DP.mtx"
NUMBAT_COLUMNS = ("cell", "CHROM", "POS", "REF", "ALT", "AD", "DP")
PHASES = {"1|0": 1, "0|1": -1}  # whether the first haplotype has the alternative allele
HEADER_LINES = 20


@dataclass(frozen=True)
class AlleleCounts:
    """`reference` and `alternative` are barcodes x sites.

    `sites` has `chromosome`, `position`, `change` (as A>G), and `phase`: 1 or -1 as `PHASES` has it, 0 if unknown.
    """

    barcodes: pa.Array
    sites: pd.DataFrame
    reference: sp.csr_matrix
    alternative: sp.csr_matrix


def read_alleles(path: Path) -> AlleleCounts:
    """Read either format, told by its content. A file of cellsnp-lite's stands for its folder."""
    if not path.exists():
        raise InputError(f"--alleles {path} does not exist. Give {FORMS}.")
    if path.is_dir() or ("cellSNP." in path.name and any(part in path.name for part in (SITES, BARCODES, ".mtx"))):
        return _read_cellsnp(path if path.is_dir() else path.parent, path)
    with reading(path, "allele counts"):
        packed = is_archive(path)
    if not packed:
        return _read_numbat(path)
    with tempfile.TemporaryDirectory() as scratch:
        return _read_cellsnp(unpack(path, Path(scratch)), path)


def _read_cellsnp(folder: Path, origin: Path) -> AlleleCounts:
    """The matrices are sites x barcodes. AD counts the alternative allele, and DP that and the reference allele."""
    from scipy.io import mminfo, mmread

    def find(name: str) -> Path:
        found = [path for end in ("", ".gz") for path in sorted(folder.rglob(f"*cellSNP.{name}{end}"))]
        found = [path for path in found if not path.name.startswith("._")]
        found = [path for path in found if path.parent == folder] or found
        if not found:
            raise InputError(f"{origin} holds no cellSNP.{name}. Give {FORMS}.")
        if len({path.with_name(path.name.removesuffix(".gz")) for path in found}) > 1:
            raise InputError(f"{origin} holds several cellSNP.{name}. Give the folder of this section alone.")
        return found[0]

    paths = {name: find(name) for name in (SITES, BARCODES, ALTERNATIVE, DEPTH)}
    with open_text(paths[BARCODES]) as stream:
        barcodes = [line.strip() for line in stream if line.strip()]
    with open_text(paths[SITES]) as stream:
        rows = [line.split("\t", 5)[:5] for line in stream if line.strip() and not line.startswith("#")]
    table = pd.DataFrame([row for row in rows if len(row) == 5], columns=["CHROM", "POS", "ID", "REF", "ALT"])
    if table.empty:
        raise InputError(f"{origin} lists no sites. Check that the BAM and the list of sites are of one genome.")
    matrices = []
    for path in (paths[ALTERNATIVE], paths[DEPTH]):
        with reading(origin / path.name, "a Matrix Market file"):
            n_sites, n_barcodes, n_values, *_ = mminfo(path)
            if (n_sites, n_barcodes) != (len(table), len(barcodes)):
                raise InputError(
                    f"{path.name} of {origin} is {n_sites:,} x {n_barcodes:,}, but {len(table):,} sites and "
                    f"{len(barcodes):,} barcodes are listed beside it. Give the whole files of one cellsnp-lite run."
                )
            check_size(path, nonzeros=n_values)
            matrices.append(sp.csr_matrix(mmread(path, spmatrix=False).T))
    return _assemble(origin, barcodes, table.assign(GT=""), *matrices)


def _read_numbat(path: Path) -> AlleleCounts:
    """A row for each cell and site. It has millions, so only its header is read as `read_table` would."""
    wanted = {fold_name(name): name for name in (*NUMBAT_COLUMNS, "GT")}
    with open_text(path) as stream:
        lines = [stream.readline() for _ in range(HEADER_LINES)]
        layouts = [
            (at, mark, next(csv.reader([line], delimiter=mark), []))
            for at, line in enumerate(lines)
            for mark in "\t,; "
        ]
    at, mark, header = max(layouts, key=lambda layout: len(wanted.keys() & map(fold_name, layout[2])))
    names = {column: wanted[fold_name(column)] for column in header if fold_name(column) in wanted}
    if missing := [name for name in NUMBAT_COLUMNS if name not in names.values()]:
        raise InputError(f"{path} has no column {', '.join(missing)}. Give {FORMS}.")
    with reading(path, "Numbat's table of allele counts"), open_bytes(path) as stream:
        table = pd.read_csv(
            stream, sep=mark, skiprows=at, dtype="category", keep_default_na=False, encoding="utf-8-sig"
        )
    table = pd.DataFrame(
        {name: table[column].map(str.strip).astype("category").array for column, name in names.items()}
    )
    table = table[table["cell"] != ""]
    if table.empty:
        raise InputError(f"{path} has a header but no counts.")
    keys = ["CHROM", "POS", "REF", "ALT"]
    table = table.drop_duplicates([*NUMBAT_COLUMNS])  # Numbat repeats some rows.
    if (twice := table.duplicated(["cell", *keys])).any():
        cell, chromosome, position = table[twice].iloc[0][["cell", "CHROM", "POS"]]
        raise InputError(f"{path} counts {cell!r} at {chromosome}:{position} twice. Give one section's table.")
    site = table.groupby(keys, observed=True, sort=False).ngroup().to_numpy()
    cell, barcodes = pd.factorize(table["cell"])
    matrices = [sp.csr_matrix((_parse(path, table[name]), (cell, site))) for name in ("AD", "DP")]
    sites = table.iloc[np.unique(site, return_index=True)[1]].astype(str)
    return _assemble(path, list(barcodes), sites if "GT" in sites else sites.assign(GT=""), *matrices)


def _parse(path: Path, column: pd.Series) -> np.ndarray:
    codes, texts = pd.factorize(column)
    numbers = pd.to_numeric(pd.Series(np.asarray(texts)), errors="coerce").to_numpy(float)
    if (bad := ~((numbers >= 0) & (numbers < 2**31)) | (numbers != numbers.round())).any():
        raise InputError(f"{path}: {texts[bad.argmax()]!r} in column {column.name} is not a whole number. Correct it.")
    return numbers.astype(np.int32)[codes]


def _assemble(
    path: Path, barcodes: list[str], table: pd.DataFrame, alternative: sp.csr_matrix, depth: sp.csr_matrix
) -> AlleleCounts:
    reference = depth - alternative
    if not all(((part.data >= 0) & (part.data == part.data.round())).all() for part in (reference, alternative)):
        raise InputError(
            f"In {path}, AD exceeds DP or is not a count. AD must count the alternative allele, and DP both alleles."
        )
    chromosomes = {name: name_chromosome(name) or "" for name in table["CHROM"].unique()}
    sites = pd.DataFrame(
        {
            "chromosome": table["CHROM"].map(chromosomes).to_numpy(),
            "position": _parse(path, table["POS"]),
            "change": (table["REF"] + ">" + table["ALT"]).str.upper().to_numpy(),
            "phase": table["GT"].map(PHASES).fillna(0).to_numpy(np.int8),
        }
    )
    return AlleleCounts(to_barcodes(barcodes), sites, reference.astype(np.int32), alternative.astype(np.int32))
