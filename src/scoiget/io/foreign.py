"""Sound files that are no section, named by their first bytes so that the message can say what to give instead."""

import zipfile
from pathlib import Path

import h5py

from scoiget.errors import InputError
from scoiget.io.section import FORMS
from scoiget.io.tables import open_bytes

FROM_R = "In R, save its raw counts and positions as an h5ad file, with anndataR or zellkonverter."
WORKBOOK = "an Excel workbook. Save its sheet of counts as 'CSV UTF-8'."
STARTS = {
    (b"X\n\0\0\0", b"RDX2", b"RDX3"): f"an R object. {FROM_R}",
    (b"%%MatrixMarket",): "a Matrix Market file. Give the folder that holds matrix.mtx, barcodes.tsv and features.tsv.",
    (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0"): f"an image, not counts. Give {FORMS}.",
    (b"PAR1",): f"a Parquet file, such as the positions, not counts. Give {FORMS}.",
    (b"{",): f"JSON or a Loupe file, not counts. Give {FORMS}.",
    (b"BAM\1", b"CRAM"): "a file of reads. Count them with Space Ranger, and give its outs folder.",
    (b"\xd0\xcf\x11\xe0",): WORKBOOK,
    (b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a Python pickle, which is unsafe to read. Save it as an h5ad file.",
}
HDF5_GROUPS = {
    "assays": f"an h5Seurat file. {FROM_R}",
    "col_attrs": "a loom file. Open it with anndata's read_loom, and save it as an h5ad file.",
    "mod": "a MuData file. Save its RNA as an h5ad file.",
    "umi": "Space Ranger's list of molecules. Give filtered_feature_bc_matrix.h5, or the whole outs folder.",
}


def refuse_foreign(path: Path) -> None:
    """Raise if a file, gzipped or not, is of a known kind that cannot be read."""
    with open_bytes(path) as stream:
        start = stream.read(16)
    found = next((text for starts, text in STARTS.items() if start.startswith(starts)), None)
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            found = next((text for name, text in HDF5_GROUPS.items() if name in list(file)), None)
    elif start.startswith(b"\x89HDF"):
        found = "a gzipped HDF5 file. Unpack it with gunzip first."
    elif start.startswith(b"PK\x03\x04") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            found = WORKBOOK if "xl/workbook.xml" in archive.namelist() else None
    if found:
        raise InputError(f"{path} is {found}")
