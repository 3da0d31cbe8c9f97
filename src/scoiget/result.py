"""The one owner of what the stages store in an AnnData: its keys, its format version, and the upgrades of old ones."""

import logging
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget import __version__
from scoiget.errors import InputError

logger = logging.getLogger(__name__)

FORMAT_VERSION = 2  # raised when a release writes something that older ones would misread
VERSION_PATH = "uns/scoiget/format_version"
SURE = 0.9  # the probability from which an event or a spot's call is presented as a finding
LOH = "copy-neutral LOH"  # a type of event, besides loss, gain and amplification
CALL_COLUMNS = ["is_tumor", "tumor_probability", "tumor_fraction", "clone", "domain", "cnv_score"]
ALLELE_COUNTS = ("reference_allele", "alternative_allele")
# Each stage, and those whose output it reads.
SOURCES = {
    "integrate": {"prepare"},
    "infer": {"integrate"},
    "call": {"infer"},
    "evolve": {"call"},
    "markers": {"call"},
    "compare": {"call"},
    "survival": {"call", "markers"},
    "groups": {"call"},
    "export": {"call", "evolve", "markers"},
}
# What a stage leaves in `uns`, and is dropped when an earlier stage is run again.
PRODUCTS = {
    "evolve": ["tree", "paga", "embedding"],
    "markers": ["markers", "pathways"],
    "compare": ["compare"],
    "survival": ["survival"],
    "groups": ["groups"],
}


class Stored[T]:
    """One place in `uns`. Reading gives None where nothing is stored, and assigning None removes it."""

    def __init__(self, *path: str) -> None:
        *self.folders, self.key = path

    def __get__(self, result: Result, owner: type) -> T:
        place = result.adata.uns
        for folder in self.folders:
            place = place.get(folder, {})
        return place.get(self.key)

    def __set__(self, result: Result, value: T | None) -> None:
        place = result.adata.uns
        for folder in self.folders:
            place = place.setdefault(folder, {})
        if value is None:
            place.pop(self.key, None)
        else:
            place[self.key] = value


class Result:
    """Named access to an AnnData's `uns`, as in `Result(adata).events`. docs/output.md defines every field."""

    sections = Stored[pd.DataFrame]("sections")
    images = Stored[dict[str, dict]]("images")
    scanpy_images = Stored[dict[str, dict]]("spatial")
    fitted = Stored[dict[str, Any]]("inferred")  # from `infer` to `call`
    outcome = Stored[dict[str, Any]]("scoiget", "result")  # the verdict and its reasons

    bins = Stored[pd.DataFrame]("cnv", "bins")
    chr_pos = Stored[dict[str, int]]("cnv", "chr_pos")
    clones = Stored[list[str]]("cnv", "clones")
    # A row for each clone: `clone`, `tumor`, `ploidy`, `median_copies`, `stability`.
    clone_table = Stored[pd.DataFrame]("cnv", "clone_table")
    segments = Stored[pd.DataFrame]("cnv", "segments")
    events = Stored[pd.DataFrame]("cnv", "events")
    # Clones x segments.
    log2 = Stored[np.ndarray]("cnv", "log2")
    log2_raw = Stored[np.ndarray]("cnv", "log2_raw")
    se = Stored[np.ndarray]("cnv", "se")
    state = Stored[np.ndarray]("cnv", "state")
    copies = Stored[np.ndarray]("cnv", "copies")
    confidence = Stored[np.ndarray]("cnv", "confidence")
    bin_log2 = Stored[np.ndarray]("cnv", "bin_log2")  # clones x bins

    # Only with allele counts. `sites` names the columns of the `obsm` matrices `ALLELE_COUNTS`.
    sites = Stored[pd.DataFrame]("allele_sites")
    minor_copies = Stored[np.ndarray]("cnv", "minor_copies")  # clones x segments; -1 where unknown
    haplotype = Stored[np.ndarray]("cnv", "haplotype")  # the same: 1 or -1 for the one in excess, else 0
    allele_fractions = Stored[pd.DataFrame]("cnv", "allele_fractions")
    major_share = Stored[np.ndarray]("cnv", "major_share")  # clones x segments: what the calls predict of those

    # A row for each value of `obs["tile"]`.
    latent = Stored[np.ndarray]("tiles", "latent")
    tile_bins = Stored[pd.DataFrame]("tiles", "bins")  # `bins`, but never widened for a large slide
    ratio = Stored[np.ndarray]("tiles", "ratio")  # tiles x those: counts over the baseline, with no call in them
    bin_weights = Stored[np.ndarray]("tiles", "bin_weights")  # the precision of those bins, 1 on average
    measured_log2 = Stored[np.ndarray]("tiles", "clone_log2")  # `bin_log2` on those bins

    tree = Stored[dict[str, pd.DataFrame]]("tree")
    paga = Stored[dict[str, Any]]("paga")
    embedding = Stored[dict[str, np.ndarray]]("embedding")
    markers = Stored[pd.DataFrame]("markers")
    pathways = Stored[pd.DataFrame]("pathways")
    comparison = Stored[dict[str, pd.DataFrame]]("compare")
    survival = Stored[dict[str, Any]]("survival")
    groups = Stored[dict[str, Any]]("groups")

    def __init__(self, adata: AnnData) -> None:
        self.adata = adata

    @property
    def record(self) -> dict[str, Any]:
        """Versions, genome, parameters, finished stages, timings and warnings, with any missing part added."""
        record = self.adata.uns.setdefault("scoiget", {})
        empty: dict[str, Any] = {"parameters": {}, "stages": [], "timings": {}, "warnings": [], "annotations": []}
        for key, value in {"format_version": FORMAT_VERSION, "version": __version__, **empty}.items():
            record.setdefault(key, value)
        return record

    @record.setter
    def record(self, value: dict[str, Any]) -> None:
        self.adata.uns["scoiget"] = value

    @property
    def genome(self) -> str:
        return self.record["genome"]

    @property
    def verdict(self) -> str:
        return self.outcome["verdict"]


def find_mirrored(result: Result) -> np.ndarray:
    """Clones x clones x segments: where two clones of a tumor changed in one direction, but on opposite haplotypes."""
    if result.haplotype is None:
        return np.zeros((len(result.clones), len(result.clones), len(result.segments)), bool)
    sign, tumor = np.sign(result.state), result.clone_table["tumor"].to_numpy()[:, None]
    side = result.haplotype * ((sign != 0) | (result.minor_copies == 0))
    return (side[:, None] * side < 0) & (sign[:, None] == sign) & (tumor[:, None] == tumor)


def get_record(adata: AnnData) -> dict[str, Any]:
    return Result(adata).record


def add_warning(adata: AnnData, text: str) -> None:
    """Log a warning, and keep it for the summary and the report."""
    record = get_record(adata)
    if text not in record["warnings"]:
        logger.warning(text)
        record["warnings"] = [*record["warnings"], text]


def record_stage(adata: AnnData, stage: str, started: float, /, **parameters: Any) -> None:
    """Note a finished stage: its seconds since `started`, a `time.perf_counter()`, and the options that were set.

    Whatever was built on an earlier run of this stage is dropped.
    """
    record, outdated = get_record(adata), {stage}
    for later, sources in SOURCES.items():
        if sources & outdated:
            outdated.add(later)
            record["timings"].pop(later, None)
            for key in PRODUCTS.get(later, ()):
                adata.uns.pop(key, None)
    record["stages"] = [*(done for done in record["stages"] if done not in outdated), stage]
    record["timings"][stage] = round(time.perf_counter() - started, 3)
    for name, value in parameters.items():
        if value is None:
            record["parameters"].pop(name, None)
        else:
            record["parameters"][name] = to_plain(value)


def clear_calls(adata: AnnData) -> None:
    """Drop the calls of an earlier fit, which a new one need not overwrite whole."""
    for key in ("cnv", "tiles"):
        adata.uns.pop(key, None)
    adata.obsm.pop("X_cnv_spot", None)


def require_stage(adata: AnnData, stage: str) -> None:
    """Refuse data that an earlier stage has not been run on."""
    if stage not in list(adata.uns.get("scoiget", {}).get("stages", ())):
        raise InputError(f"This data has not been through the {stage} stage. Run `scoiget {stage}` first.")


def restore(adata: AnnData) -> None:
    """Undo what HDF5 does to lists and to the order of keys, and bring an older format up to date."""
    result = Result(adata)
    result.record = to_plain(result.record)
    if result.clones is not None:
        result.clones = to_plain(result.clones)
    if result.chr_pos is not None:
        result.chr_pos = dict(sorted(to_plain(result.chr_pos).items(), key=lambda item: item[1]))
    if result.record["format_version"] == 1:
        _upgrade_from_1(result)
    if result.tile_bins is None and result.bins is not None:  # stored when one grid served both
        result.tile_bins, result.measured_log2 = result.bins, result.bin_log2


def _upgrade_from_1(result: Result) -> None:
    """Format 1 had no whole copies, ploidy or stability, so they are unknown. All that it had is kept."""
    record = result.record
    record["stages"], record["format_version"] = list(record["timings"]), 2
    if result.clones is None:
        return
    result.copies = np.full(np.shape(result.state), -1, np.int16)
    result.events = result.events.assign(copies=-1)
    unknown = dict.fromkeys(("ploidy", "median_copies", "stability"), np.nan)
    result.clone_table = pd.DataFrame({"clone": pd.Series(result.clones, dtype=str), "tumor": 1, **unknown})
    result.outcome = result.outcome | {"ploidy": np.nan, "ploidy_source": "unknown", "other_ploidies": []}


def to_plain(value: Any) -> Any:
    """Nested arrays, tuples, paths and numpy scalars as the lists, text and numbers of Python."""
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value
