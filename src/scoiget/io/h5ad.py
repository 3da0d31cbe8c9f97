"""A user's AnnData: an h5ad file, a zarr store or an object. Only what a section needs is read."""

import json
import logging
import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData

from scoiget.errors import InputError
from scoiget.io.barcodes import to_barcodes
from scoiget.io.counts import NotCountsError, refuse_corrected, to_counts, undo_log_normalize
from scoiget.io.elements import get_shape, list_elements, read_element, read_matrix
from scoiget.io.image import RESOLUTIONS, make_picture, to_image
from scoiget.io.places import GRID_COLUMNS, find_coordinates, spread_grid
from scoiget.io.section import DAMAGE, UNEXPECTED, Section, reading, tabulate_features
from scoiget.io.shapes import read_shape_centers
from scoiget.io.tables import find_column, fold_name
from scoiget.result import VERSION_PATH

logger = logging.getLogger(__name__)

IN_MEMORY = Path("AnnData")  # what messages call an object
# Other layers that may hold raw counts. SeuratDisk names a layer after its assay.
LAYERS = r"(raw_?)?(umi_?)?counts?(_raw|_rna|_spatial)?|raw|umis?|rna|spatial"
ID_COLUMNS = ("gene_ids", "gene_id", "ensembl_id", "ensembl_gene_id", "ensembl", "feature_id", "id")
SYMBOL_COLUMNS = ("feature_name", "gene_symbols", "gene_symbol", "symbol", "gene_name", "gene_names")
VARIABLE_COLUMNS = ("highly_variable", "vst.variable", "sct.variable")
POSITION_KEYS = r"(x_)?(spatial(_?coord\w*)?|coord(s|inates)?|xy(_loc)?)"
RAW_MARGIN = 2


def read_h5ad(path: Path) -> Section:
    with reading(path, "an h5ad file"), h5py.File(path) as file:
        return _read_store(file, path)


def read_zarr(path: Path) -> Section:
    """Read one AnnData store, such as a table of a SpatialData folder."""
    import zarr

    with reading(path, "an AnnData store"):
        # A store may name Python's pickle as the codec of an array, and zarr would run it.
        for metadata in (*path.rglob(".zarray"), *path.rglob("zarr.json")):
            if re.search(r'"(?:id|name)": "(?:numcodecs\.)?pickle"', json.dumps(json.loads(metadata.read_bytes()))):
                raise InputError(f"{metadata.parent} is pickled, which is unsafe to read. Save the table as h5ad.")
        return _read_store(zarr.open_group(path, mode="r", use_consolidated=False), path)


def read_anndata(adata: AnnData) -> Section:
    """Read an object, which is left as it was."""
    return _read_store(list_elements(adata.to_memory() if adata.isbacked else adata), IN_MEMORY)


def _read_store(store: Any, path: Path) -> Section:
    if VERSION_PATH in store:
        raise InputError(
            f"{path} was written by SCOIGET, so it is a result or a stage's output, not a section. "
            "Give the section that it was made from."
        )
    obs = read_element(store["obs"])
    if not isinstance(obs, pd.DataFrame):
        raise InputError(f"{path} is in the format of anndata before 0.7. Open it with anndata and save it again.")
    obs, notes = obs.rename(columns=str), list[str]()
    key, counts = _find_counts(store, obs, path, notes)
    var = read_element(store["raw/var" if key == "raw/X" else "var"]).rename(columns=str)
    if counts.shape != (len(obs), len(var)):
        raise ValueError("its matrix and its names differ in size")
    barcodes = to_barcodes(obs.index.astype(str).to_numpy(object))
    section = Section(path, counts, barcodes, _name_features(var), labels=obs.reset_index(drop=True), warnings=notes)
    variable = find_column(var, *VARIABLE_COLUMNS)
    section.variable_only = variable is not None and not _find_false(var[variable]).any()
    section.from_tissue = any(re.match(r"in_tissue$|nCount_Spatial", name) for name in obs)
    # Seurat's name may as well be that of a column of organs.
    if "in_tissue" in obs or ("tissue" in obs and "imagerow" in obs and set(obs["tissue"]) <= {0, 1}):
        section.in_tissue = ~_find_false(section.labels.pop("in_tissue" if "in_tissue" in obs else "tissue"))
    try:
        _add_images(section, store)
    except (*DAMAGE, *UNEXPECTED) as error:
        section.warnings.append(f"The image in {path.name} cannot be read ({error}); maps are drawn without it.")
    _add_positions(section, store)
    return section


def _find_false(flags: pd.Series) -> np.ndarray:
    flags = flags.astype("category")
    off = [value for value in flags.cat.categories if str(value).lower() in ("0", "0.0", "false")]
    return flags.isin(off).to_numpy()


def _find_counts(store: Any, obs: pd.DataFrame, path: Path, notes: list[str]) -> tuple[str, sp.csr_matrix]:
    """The first matrix of raw counts; failing that, the first from which they can be had."""
    layers = list(store.get("layers", ()))
    # Most explicit first: X may hold whole numbers that were corrected, as after SCTransform.
    keys = ["layers/counts", "X", "raw/X", *(f"layers/{n}" for n in layers if re.fullmatch(LAYERS, fold_name(n)))]
    keys = [key for key in dict.fromkeys([*keys, "layers/data"]) if key in store and len(get_shape(store[key])) == 2]
    # X and its layers are often cut down to the variable genes, while raw keeps them all.
    wider = "raw/X" in keys and get_shape(store["raw/X"])[1] > RAW_MARGIN * get_shape(store[keys[0]])[1]
    refusals: list[Exception] = []
    found: list[tuple[str, sp.csr_matrix, list[str]]] = []
    for key in sorted(keys, key=lambda key: not (wider and key == "raw/X")):
        try:
            values, remarks = read_matrix(store[key], path), list[str]()
            counts = _restore_counts(values, obs, path, remarks)
        except NotCountsError as error:
            refusals.append(error.with_traceback(None))
            continue
        if not remarks or (wider and key == "raw/X"):
            found = [(key, counts, remarks)]
            break
        found = found or [(key, counts, remarks)]
    if not found:
        others = [name for name in layers if f"layers/{name}" not in keys]
        hint = f" Its layers {', '.join(others[:8])} were not tried: rename the right one to counts." if others else ""
        refusals.sort(key=lambda error: "SCTransform" not in str(error))
        missing = f'{path} has no matrix. Put the raw counts in X or in layers["counts"].'
        raise InputError(f"{refusals[0] if refusals else missing}{hint}")
    key, counts, remarks = found[0]
    if key != "X":
        logger.info("Took the counts of %s from %s", path.name, key)
    notes += remarks
    return key, counts


def _restore_counts(values: sp.csr_matrix, obs: pd.DataFrame, path: Path, notes: list[str]) -> sp.csr_matrix:
    """Judge a matrix with the help of Seurat's totals, which it keeps for each assay."""
    if values.shape[0] != len(obs):
        raise ValueError("its matrix and its names differ in size")
    totals = {name: obs[name].to_numpy(float) for name in obs.select_dtypes("number") if name.startswith("nCount_")}
    corrected = totals.pop("nCount_SCT", None)
    if values.dtype.kind == "f":
        # SeuratDisk and sceasy export only the normalized data unless they are told otherwise.
        restored = (undo_log_normalize(values, total) for total in totals.values())
        counts = next((counts for counts in restored if counts is not None), None)
        if counts is not None:
            logger.info("Restored the counts of %s from Seurat's normalized data", path.name)
            return counts
    if corrected is not None and not any(np.array_equal(corrected, total) for total in totals.values()):
        logged = values.dtype.kind == "f" and values.data.max() < np.log(corrected.max() + 2)
        sums = np.ravel((values.expm1() if logged else values).sum(axis=1))
        if np.isclose(sums, corrected, rtol=1e-4).mean() > 0.9:
            raise refuse_corrected(path, "their totals are those of nCount_SCT")
    return to_counts(values, path, notes)


def _name_features(var: pd.DataFrame) -> pd.DataFrame:
    """Take IDs and symbols from the usual columns; the index, which may be either, fills the gaps."""
    index = var.index.astype(str).to_numpy(object)

    def read_text(names: tuple[str, ...], default: Any) -> Any:
        column = find_column(var, *names)
        return default if column is None else np.where(var[column].isna(), default, var[column].astype(str))

    ids, symbols = read_text(ID_COLUMNS, index), read_text(SYMBOL_COLUMNS, index)
    ids = np.where([name.startswith("ENS") for name in index], index, ids)
    kinds = read_text(("feature_types",), "Gene Expression")
    return tabulate_features(ids, symbols, genomes=read_text(("genome",), ""), kinds=kinds)


def _add_positions(section: Section, store: Any) -> None:
    """Look in obsm, then in a SpatialData store's shapes, then in the columns of obs."""
    labels, described = section.labels, "uns/spatialdata_attrs"
    keys = [name for name in store.get("obsm", ()) if re.fullmatch(POSITION_KEYS, fold_name(name))]
    if keys:
        key = min(keys, key=lambda name: (name != "spatial", "spatial" not in name.lower(), name))
        section.xy = _to_positions(read_element(store[f"obsm/{key}"]), key, section)
    if f"{described}/region_key" in store:
        region, instance = (str(read_element(store[f"{described}/{name}_key"])) for name in ("region", "instance"))
        if "sample" not in labels and region in labels and labels[region].nunique() > 1:
            section.sample_key = region
        if section.xy is None and region in labels and instance in labels:
            section.xy = read_shape_centers(section.path.resolve().parent.parent, labels[region], labels[instance])
    columns = find_coordinates(labels)
    if section.xy is None and columns:
        section.xy = labels[columns].apply(pd.to_numeric, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        logger.info("Took the positions of %s from its columns %s", section.path.name, " and ".join(columns))
        if tuple(map(fold_name, columns)) in GRID_COLUMNS:
            section.xy = spread_grid(section.xy)
            section.images.clear()
    grid = [name for pair in GRID_COLUMNS if set(pair) <= set(labels) for name in pair]
    section.labels = labels.drop(columns=[*(columns or ()), *grid])


def _to_positions(element: Any, key: str, section: Section) -> np.ndarray:
    """Seurat's table of coordinates has the barcodes too, which as a matrix turns all of it into text."""
    table = pd.DataFrame(element.toarray() if sp.issparse(element) else element).rename(columns=str)
    table = table.apply(pd.to_numeric, errors="coerce").dropna(axis=1, how="all")
    xy = table[find_coordinates(table) or table.columns[:2]].to_numpy(np.float64, na_value=np.nan, copy=True)
    if xy.shape != (len(section.barcodes), 2):
        raise InputError(f"{section.path} has numbers of shape {xy.shape} in obsm/{key}. Give each spot an x and a y.")
    return xy


def _add_images(section: Section, store: Any) -> None:
    for library in store["uns/spatial"] if "uns/spatial" in store and hasattr(store["uns/spatial"], "keys") else ():
        base = f"uns/spatial/{library}"
        for resolution in RESOLUTIONS:
            if f"{base}/images/{resolution}" in store and f"{base}/scalefactors/tissue_{resolution}_scalef" in store:
                image = to_image(np.asarray(store[f"{base}/images/{resolution}"][...]))
                section.images[library] = make_picture(image, read_element(store[f"{base}/scalefactors"]), resolution)
                section.from_tissue = True
                break
