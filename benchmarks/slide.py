"""Add bins of 2 um to a Visium HD folder, by dealing each molecule of an 8 um bin to one of its 16 parts.

The barcodes are in the order of their text, and the matrix is stored as Space Ranger stores it.
"""

import json
import shutil
from pathlib import Path

import click
import h5py
import numpy as np
import pandas as pd
import scipy.sparse as sp

SIDE = 4  # bins of 2 um along one of 8 um
MATRIX = "filtered_feature_bc_matrix.h5"
PACKED = {"compression": "gzip", "compression_opts": 1, "shuffle": True}


def split_strip(counts: sp.csr_matrix, rng: np.random.Generator) -> sp.csr_matrix:
    """Split the bins of one row of the slide into SIDE rows."""
    cells = counts.tocoo()
    parent, gene = np.repeat(cells.row, cells.data), np.repeat(cells.col, cells.data)
    down, across = rng.integers(SIDE, size=(2, len(gene)))
    part = (down * counts.shape[0] + parent) * SIDE + across
    return sp.csr_matrix((np.ones(len(gene), np.int32), (part, gene)), (counts.shape[0] * SIDE**2, counts.shape[1]))


def split_positions(strip: pd.DataFrame, pixels: float) -> pd.DataFrame:
    """The positions in the order of `split_strip`. `pixels` is the side of a small bin."""
    down, parent, across = np.indices((SIDE, len(strip), SIDE)).reshape(3, -1)
    parts = strip.iloc[parent].reset_index(drop=True)
    for axis, step in (("row", down), ("col", across)):
        parts[f"array_{axis}"] = (parts[f"array_{axis}"] * SIDE + step).astype(np.uint32)
        parts[f"pxl_{axis}_in_fullres"] += (step - (SIDE - 1) / 2) * pixels
    parts["barcode"] = [f"s_002um_{r:05}_{c:05}-1" for r, c in zip(parts["array_row"], parts["array_col"], strict=True)]
    return parts


@click.command(help=__doc__)
@click.argument("outs", type=click.Path(exists=True, path_type=Path))
def main(outs):
    source, target = (outs / "binned_outputs" / f"square_00{um}um" for um in (8, 2))
    shutil.copytree(source / "spatial", target / "spatial")
    factors = json.loads((source / "spatial/scalefactors_json.json").read_text())
    factors |= {name: factors[name] / SIDE for name in ("spot_diameter_fullres", "bin_size_um")}
    (target / "spatial/scalefactors_json.json").write_text(json.dumps(factors))

    with h5py.File(source / MATRIX) as old, h5py.File(target / MATRIX, "w") as new:
        counts = sp.csr_matrix(
            tuple(old[f"matrix/{name}"][:] for name in ("data", "indices", "indptr")), old["matrix/shape"][:][::-1]
        )
        positions = pd.read_parquet(source / "spatial/tissue_positions.parquet").set_index("barcode")
        positions = positions.loc[old["matrix/barcodes"].asstr()[:]].reset_index()
        strips = [strip for _, strip in positions.sort_values("array_col").groupby("array_row")]
        rng = np.random.default_rng(0)
        counts = sp.vstack([split_strip(counts[strip.index], rng) for strip in strips], format="csr")
        positions = pd.concat([split_positions(strip, factors["spot_diameter_fullres"]) for strip in strips])
        positions.to_parquet(target / "spatial/tissue_positions.parquet", index=False)

        new.attrs.update(old.attrs)
        old.copy("matrix/features", new, "matrix/features")
        new["matrix/shape"] = np.int32(counts.shape[::-1])
        new.create_dataset("matrix/barcodes", data=positions["barcode"].to_numpy("S"), **PACKED)
        for name, kind in (("data", np.int32), ("indices", np.int64), ("indptr", np.int64)):
            new.create_dataset(f"matrix/{name}", data=getattr(counts, name), dtype=kind, chunks=(80_000,), **PACKED)


if __name__ == "__main__":
    main()
