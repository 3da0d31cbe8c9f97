"""Copy number by the user's own labels: `--groups`."""

import logging
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scoiget.errors import InputError
from scoiget.genome.cytobands import find_arms
from scoiget.io.tsv import write_table
from scoiget.model.copies import to_log2
from scoiget.result import Result, record_stage, require_stage
from scoiget.stages.labels import find_labels, name_column, to_text
from scoiget.stages.tables import SEG_COLUMNS, annotate_events

logger = logging.getLogger(__name__)

FILES = ("groups.seg", "group_differences.tsv", "group_clones.tsv")
MAX_GROUPS = 30  # every pair is compared
OWN_COLUMNS = ("sample", "piece", "clone", "domain")  # the last three exist once the clones are called
SEGMENT_COLUMNS = ["group", "chromosome", "start", "end", "n_genes", "log2"]
DIFFERENCE_COLUMNS = [
    *("group", "versus", "chromosome", "start", "end", "cytoband", "type", "log2", "log2_versus", "confidence"),
    *("n_genes", "cancer_genes"),
]


def check_groups(adata: AnnData, column: str | None) -> None:
    """Refuse a column that can't serve as `--groups`. It can be asked as soon as the inputs are read."""
    if column is not None and (column not in OWN_COLUMNS or column in adata.obs):
        _read_labels(adata, column)


def compare_groups(adata: AnnData, column: str) -> AnnData:
    """Add `uns["groups"]`: the `column`, the tables `clones`, `segments` and `differences`, and `bin_log2`."""
    # Imported late, since scipy.stats is slow to load.
    from scoiget.downstream.groups import Grid, Tiles, compare_profiles, measure_profiles, segment_profile

    started = time.perf_counter()
    require_stage(adata, "call")
    result, labels = Result(adata), _read_labels(adata, column)
    logger.info("Comparing the labels of %s", column)
    names = list(labels.cat.categories)
    segments, differences, bin_log2, profiled = [], [], [], []
    if result.ratio is not None and len(result.clones):
        grid = Grid(result.tile_bins, np.maximum(result.bin_weights, 1e-3).astype(float), _find_breaks(result))
        by_tile, depth = _pool_tiles(adata.obs, labels)
        profiles = measure_profiles(Tiles(result.ratio, **by_tile), depth, grid.weights)
        for row, profile in profiles.items():
            profiled.append(names[row])
            bin_log2.append(to_log2(profile.levels))
            segments.append(segment_profile(profile, grid).assign(group=names[row]))
        for first, second in combinations(profiles, 2):
            table = compare_profiles(profiles[first], profiles[second], grid)
            differences.append(table.assign(group=names[first], versus=names[second]))
    found = pd.concat(differences or [pd.DataFrame(columns=DIFFERENCE_COLUMNS)], ignore_index=True)
    found = annotate_events(adata, found.assign(type=np.where(found["log2"] > found["log2_versus"], "higher", "lower")))
    clones = _count_clones(adata.obs, labels)
    clones.insert(3, "profiled", clones["group"].isin(profiled))
    record_stage(adata, "groups", started, groups=column)
    result.groups = {
        "column": labels.name,
        "clones": clones,
        "segments": pd.concat(segments or [pd.DataFrame()], ignore_index=True).reindex(columns=SEGMENT_COLUMNS),
        "differences": found[DIFFERENCE_COLUMNS],
        "bin_log2": np.array(bin_log2, np.float32),
    }
    if len(result.clones) and result.ratio is None:
        logger.warning("This result is from a release that kept no ratios, so labels get no profile. Run it again.")
    return adata


def write_groups(adata: AnnData, folder: Path) -> None:
    """Write groups.seg, group_differences.tsv and group_clones.tsv."""
    groups = Result(adata).groups
    tables = groups["segments"].set_axis(SEG_COLUMNS, axis=1), groups["differences"], groups["clones"]
    for name, table in zip(FILES, tables, strict=True):
        write_table(table, folder / name)


def _read_labels(adata: AnnData, column: str) -> pd.Series:
    """The column as text. Where the user's own column was renamed to make way for one of ours, theirs is meant."""
    is_ours = column in OWN_COLUMNS and column in adata.obs and name_column(column) not in adata.obs
    name = column if is_ours else find_labels(adata.obs, column, "--groups")
    if not 0 < (found := adata.obs[name].nunique()) <= MAX_GROUPS:
        raise InputError(f"--groups needs 1 to {MAX_GROUPS} labels, and the column {column!r} has {found:,}.")
    labels = to_text(adata.obs[name])
    labels = labels.remove_categories([label for label in labels.categories if not label.strip()])
    return pd.Series(labels, adata.obs.index, name=name)


def _find_breaks(result: Result) -> np.ndarray:
    """The bins at which a segment or an arm begins."""
    bins, keys = result.tile_bins, ["chromosome", "start"]
    arms = find_arms(bins["chromosome"].to_numpy(str), bins["start"].to_numpy(), genome=result.genome)
    begins = pd.MultiIndex.from_frame(bins[keys]).isin(pd.MultiIndex.from_frame(result.segments[keys]))
    return begins | (arms != np.roll(arms, 1))


def _pool_tiles(obs: pd.DataFrame, labels: pd.Series) -> tuple[dict[str, np.ndarray], sparse.csr_matrix]:
    """The values of `Tiles`, and labels x tiles: the counts that the label has there.

    A tile that straddles two labels would blend them, so it goes to the one with most of its counts, or to none.
    """
    tile, counts, codes = obs["tile"].to_numpy(), obs["total_counts"].to_numpy(float), labels.cat.codes.to_numpy()
    totals = np.maximum(np.bincount(tile, counts), 1)
    tiles = {"counts": totals, "section": obs["sample"].cat.codes.groupby(tile).first().to_numpy()}
    for name in ("fraction", "probability"):
        tiles[name] = np.bincount(tile, counts * np.nan_to_num(obs[f"tumor_{name}"].to_numpy(float))) / totals
    has = codes >= 0
    depth = sparse.csr_matrix((counts[has], (codes[has], tile[has])), (len(labels.cat.categories), len(totals)))
    depth.data *= depth.data > totals[depth.indices] / 2
    return tiles, depth


def _count_clones(obs: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    by_label = obs.groupby(labels.array, observed=False)
    table = by_label["tumor_fraction"].agg(n_spots="size", mean_tumor_fraction="mean")
    counts = obs.groupby([labels.array, obs["clone"].array], observed=False).size().unstack()
    table = table.join(counts.set_axis(counts.columns.astype(str), axis=1))
    return table.set_axis(table.index.astype(str)).rename_axis("group").reset_index()
