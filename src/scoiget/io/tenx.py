"""The count matrices of Space Ranger and Cell Ranger: HDF5, and Matrix Market with its two lists."""

import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.sparse as sp

from scoiget.errors import InputError
from scoiget.io.barcodes import to_barcodes
from scoiget.io.counts import read_compressed, read_values, to_counts
from scoiget.io.section import FORMS, Section, check_size, reading, tabulate_features
from scoiget.io.tables import open_bytes, open_text


def read_tenx_h5(path: Path) -> Section:
    """Read a feature-barcode matrix, or the older layout with a group for each genome."""
    with reading(path, "a Space Ranger matrix"), h5py.File(path) as file:
        names = ["matrix"] if "matrix" in file else list(file)
        groups = [file[name] for name in names if f"{name}/indptr" in file and f"{name}/barcodes" in file]
        if not groups:
            raise InputError(
                f"{path} is HDF5, but holds no count matrix; it has {', '.join(list(file)[:8])}. Give {FORMS}."
            )
        parts = [_read_group(group, path) for group in groups]
        section = parts[0]
        if any(part.barcodes != section.barcodes for part in parts[1:]):
            raise ValueError("its genomes list different barcodes")
        if len(parts) > 1:
            section.counts = sp.hstack([part.counts for part in parts], format="csr")
            section.features = pd.concat([part.features for part in parts], ignore_index=True)
        section.counts = to_counts(section.counts, path, section.warnings)
        section.from_tissue = bool(re.search("Spatial|Visium", str(file.attrs.get("chemistry_description"))))
        return section


def _read_group(group: h5py.Group, path: Path) -> Section:
    n_features, n_spots = (int(size) for size in group["shape"][:2])
    check_size(path, spots=n_spots, features=n_features)

    def read_text(name: str, length: int = n_features) -> np.ndarray:
        if group[name].shape != (length,):
            raise ValueError(f"it has {length:,} {'spots' if name == 'barcodes' else 'features'} but not as many names")
        return group[name][:] if name == "barcodes" else group[name].asstr("utf-8")[:]

    if "features" in group:
        optional = {"genomes": "features/genome", "kinds": "features/feature_type"}
        columns = {key: read_text(name) for key, name in optional.items() if name in group}
        features = tabulate_features(read_text("features/id"), read_text("features/name"), **columns)
    else:
        features = tabulate_features(read_text("genes"), read_text("gene_names"), genomes=group.name.lstrip("/"))
    # A raw matrix lists every gene of the reference; the target sets say which of them had probes.
    targets = [rows[:n_features].astype(np.int64) for rows in group.get("features/target_sets", {}).values()]
    if targets:
        features["usable"] &= features.index.isin(np.concatenate(targets))
    barcodes = to_barcodes(read_text("barcodes", n_spots))
    counts = read_compressed(group, (n_spots, n_features), path)
    return Section(path, counts, barcodes, features, probe_panel=bool(targets), whole=True)


def read_tenx_mtx(path: Path) -> Section:
    """Read `matrix.mtx` with the barcodes and features that lie beside it under the same prefix."""
    from scipy.io import mminfo, mmread

    with reading(path, "a Matrix Market file"):
        with open_bytes(path) as stream:
            if stream.read(14).lower() != b"%%matrixmarket":
                raise InputError(f"{path} does not start as a Matrix Market file does. Give {FORMS}.")
        n_features, n_spots, n_values, _, kind, _ = mminfo(path)
        check_size(path, spots=n_spots, features=n_features, nonzeros=n_values)
        if kind not in ("integer", "real"):
            raise InputError(f"{path} holds values of the kind {kind!r}, not counts. Give the raw counts.")
        barcodes = [row[0] for row in _read_list(path, ["barcodes"], n_spots)]
        rows = _read_list(path, ["features", "genes"], n_features)
        matrix = sp.coo_matrix(mmread(path, spmatrix=False))
        values = sp.csr_matrix((read_values(matrix.data, path), (matrix.col, matrix.row)), (n_spots, n_features))
    ids, names = [row[0] for row in rows], [row[:2][-1] for row in rows]
    kinds = [row[2] if len(row) > 2 else "Gene Expression" for row in rows]
    section = Section(path, values, to_barcodes(barcodes), tabulate_features(ids, names, kinds=kinds), whole=True)
    section.counts = to_counts(values, path, section.warnings)
    return section


def _read_list(matrix: Path, names: list[str], length: int) -> list[list[str]]:
    prefix = matrix.name.rpartition("matrix")[0]
    paths = [matrix.with_name(f"{prefix}{name}.tsv{suffix}") for name in names for suffix in (".gz", "")]
    path = next((path for path in paths if path.is_file()), None)
    if path is None:
        raise InputError(f"{matrix} has no {paths[0].name} beside it. Give the whole folder, or the .h5 matrix.")
    with open_text(path) as stream:
        rows = [line.strip().replace('"', "").split("\t") for line in stream if line.strip()]  # R quotes them
    if len(rows) != length:
        raise InputError(
            f"{path} lists {len(rows):,} {names[0]}, but {matrix.name} has {length:,}. Give the whole files, without "
            "headers, and a matrix with a row for each gene and a column for each spot."
        )
    return rows
