"""A simulated patient on disk: a Space Ranger folder for each section, and the truth."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import sparse

from scoiget.io.hdf5 import create_hdf5
from scoiget.io.output import PathLike, write_folder
from scoiget.io.tsv import write_table
from scoiget.simulate.alleles import write_cellsnp
from scoiget.simulate.expression import GENOME
from scoiget.simulate.patient import Patient, Section
from scoiget.simulate.stain import stain_tissue
from scoiget.simulate.tissue import HD_BIN_UM, PIXELS_PER_UM
from scoiget.simulate.truth import write_truth

SPOT_DIAMETER_UM = 55


def write_patient(patient: Patient, outdir: PathLike) -> list[Path]:
    """Write each section's `outs`, `regions.csv` and any `alleles`, and `truth/`. Return the `outs` folders."""
    with write_folder(outdir, command="simulate") as folder:
        for section in patient.sections:
            _write_section(section, patient, folder / section.name)
        write_truth(patient, folder / "truth")
    return [Path(outdir) / section.name / "outs" for section in patient.sections]


def _write_section(section: Section, patient: Patient, folder: Path) -> None:
    hd, spots, glass = patient.design.hd, section.tissue.spots, section.tissue.glass
    outs = folder / "outs" / (f"binned_outputs/square_{HD_BIN_UM:03}um" if hd else "")
    spatial = outs / "spatial"
    spatial.mkdir(parents=True)
    _write_matrix(section.counts, spots, patient.genes, outs / "filtered_feature_bc_matrix.h5")
    positions = pd.concat([spots[glass.columns], glass], ignore_index=True)
    if len(glass):
        raw = sparse.vstack([section.counts, section.glass_counts], format="csr")
        _write_matrix(raw, positions, patient.genes, outs / "raw_feature_bc_matrix.h5")
    if hd:
        unsigned = {"in_tissue": "uint8", "array_row": "uint32", "array_col": "uint32"}
        positions.astype(unsigned).to_parquet(spatial / "tissue_positions.parquet")
    else:
        write_table(positions, spatial / "tissue_positions.csv", separator=",")

    image, scale = stain_tissue(section.tissue, np.random.default_rng(patient.design.seed))
    Image.fromarray(image).save(spatial / "tissue_hires_image.png", compress_level=1)
    diameter_um = HD_BIN_UM if hd else SPOT_DIAMETER_UM
    factors = {"tissue_hires_scalef": scale, "spot_diameter_fullres": diameter_um * PIXELS_PER_UM}
    factors |= {"bin_size_um": HD_BIN_UM, "microns_per_pixel": 1 / PIXELS_PER_UM} if hd else {}
    (spatial / "scalefactors_json.json").write_text(json.dumps(factors))
    regions = spots[["barcode", "region"]].rename(columns={"barcode": "Barcode"})
    write_table(regions, folder / "regions.csv", separator=",")
    if section.alleles and patient.genotype:
        write_cellsnp(section.alleles, spots["barcode"], patient.genes, patient.genotype, folder / "alleles")


def _write_matrix(counts: sparse.csr_matrix, spots: pd.DataFrame, genes: pd.DataFrame, path: Path) -> None:
    """10x stores genes x barcodes by column, which is the same three arrays as spots x genes by row."""
    datasets = {
        "barcodes": spots["barcode"].to_numpy("S"),
        "data": counts.data,
        "indices": counts.indices,
        "indptr": counts.indptr,
        "shape": np.int32(counts.shape[::-1]),
        "features/id": genes.index.to_numpy("S"),
        "features/name": genes["symbol"].to_numpy("S"),
        "features/feature_type": np.full(len(genes), b"Gene Expression"),
        "features/genome": np.full(len(genes), GENOME.encode()),
        "features/_all_tag_keys": np.array([b"genome"]),
    }
    with create_hdf5(path) as file:
        file.attrs.update(filetype="matrix", version=2, chemistry_description="Spatial 3' v1")
        for name, values in datasets.items():
            file.create_dataset(f"matrix/{name}", data=values, compression="gzip", compression_opts=1, shuffle=True)
