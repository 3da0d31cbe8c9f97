"""The call stage: domains, clones, the tumor's border, events and the verdict."""

import logging
import string
import time
from dataclasses import asdict, fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget import options
from scoiget.baseline.evidence import Evidence
from scoiget.baseline.mixture import Mixture
from scoiget.baseline.profiles import Profiles, make_diploid
from scoiget.baseline.segments import average_segments
from scoiget.clones import tables
from scoiget.clones.border import Calls, draw_border
from scoiget.clones.breakpoints import move_breakpoints
from scoiget.clones.domains import find_domains, score_silhouette
from scoiget.clones.refine import refine_calls
from scoiget.clones.search import find_clones
from scoiget.clones.verdict import Verdict, find_detection_limits, has_normal_spots, is_sensitive, judge, list_doubts
from scoiget.errors import InputError
from scoiget.preprocess.bins import PARTS, find_runs, pooling_matrix, spread_runs
from scoiget.result import add_warning, get_record, record_stage, require_stage

logger = logging.getLogger(__name__)

MAX_CELLS = 60_000_000  # Spots x bins; a whole HD slide gets wider bins, down to the segments themselves.


def call_clones(
    adata: AnnData, *, resolution: float = options.RESOLUTION.default, seed: int = options.SEED.default
) -> AnnData:
    """Find the clones and each spot's share of one. This uses up `uns["inferred"]`, which is large."""
    started = time.perf_counter()
    options.check_options(resolution=resolution, seed=seed)
    require_stage(adata, "infer")
    if "inferred" not in adata.uns:
        raise InputError(
            "The clones of this data are already called. Call them on the file that `scoiget infer` wrote."
        )
    inferred = adata.uns.pop("inferred")
    if "shortage" in inferred:
        _record_inconclusive(adata, Verdict("inconclusive", inferred["shortage"]), np.zeros(adata.n_obs, int))
    else:
        _call(adata, inferred, resolution, seed)
    result = get_record(adata)["result"]
    logger.info("%s: %s", result["verdict"], result["reason"])
    record_stage(adata, "call", started, resolution=resolution, seed=seed)
    return adata


def _call(adata: AnnData, inferred: dict[str, Any], resolution: float, seed: int) -> None:
    evidence, trunk = _restore(Evidence, inferred["evidence"]), _restore(Mixture, inferred["trunk"])
    tile, latent = adata.obs["tile"].to_numpy(), adata.uns["tiles"]["latent"]
    domains = find_domains(latent, resolution=resolution, seed=seed)
    mixture = find_clones(evidence, trunk, domains)
    calls = draw_border(evidence, mixture.spots) if mixture else Calls.diploid(len(domains))
    limits, in_tumor = find_detection_limits(evidence), calls.margin > 0
    limit = float(np.median(limits))
    verdict = judge(evidence, trunk, mixture, in_tumor, limit)
    if verdict.verdict == "inconclusive":
        _record_inconclusive(adata, verdict, domains[tile])
        return
    labels = np.where(in_tumor, 1 + calls.membership.argmax(1), 0)
    with_x = has_normal_spots(evidence, in_tumor)
    has_tumor = np.bincount(evidence.section, in_tumor) > 0
    quiet = ["no_cnv" if is_sensitive(own) else "inconclusive" for own in limits]
    get_record(adata)["result"] = asdict(verdict) | {
        "section_verdicts": np.where(has_tumor, "tumor", quiet).tolist(),
        "detection_limit": limit if np.isfinite(limit) else np.nan,
        "fraction_scale": "absolute" if mixture is None or mixture.is_absolute else "relative",
        "silhouette": score_silhouette(latent, labels),
    }

    if mixture is None or verdict.verdict == "no_cnv":
        bins, profiles, calls = evidence.bins, make_diploid(evidence.bins), Calls.diploid(adata.n_obs)
    else:
        groups = np.unique(evidence.section * (labels.max() + 1) + labels, return_inverse=True)[1]
        pooled = (pooling_matrix(groups[tile], dtype=adata.X.dtype) @ adata.X).toarray()[:, inferred["genes"]]
        bins, profiles = move_breakpoints(evidence, mixture, groups, pooled), mixture.profiles
        for doubt in list_doubts(evidence, mixture, in_tumor):
            add_warning(adata, doubt)
        if len(domains) < adata.n_obs:
            calls = refine_calls(adata.X, inferred["genes"], adata.obsm["spatial"], tile, evidence, mixture, calls)
    section = adata.obs["sample"].cat.codes.to_numpy()
    calls = calls.clear(adata.obs["is_reference"].to_numpy() | ~has_tumor[section])
    order = _record_spots(adata, calls, domains[tile])
    unknown = (np.array(get_record(adata)["result"]["section_verdicts"]) == "inconclusive")[section]
    if unknown.any():
        adata.obs["clone"] = adata.obs["clone"].cat.add_categories("unassigned").mask(unknown, "unassigned")
    _record_genome(adata, inferred, replace(evidence, bins=bins), profiles, calls, order, with_x=with_x)


def _restore(kind: Any, stored: dict[str, Any]) -> Any:
    """Undo `dataclasses.asdict`."""
    parts = {field.name: (field.type, stored[field.name]) for field in fields(kind)}
    return kind(
        **{name: _restore(part, value) if is_dataclass(part) else value for name, (part, value) in parts.items()}
    )


def _record_spots(adata: AnnData, calls: Calls, domains: np.ndarray) -> np.ndarray:
    """Fill `obs`, and return the clones that hold spots, by falling size."""
    is_tumor, clone = calls.margin > 0, calls.membership.argmax(1)
    sizes = np.bincount(clone[is_tumor], minlength=calls.membership.shape[1])
    order = np.argsort(-sizes, kind="stable")
    codes = np.where(is_tumor, 1 + np.argsort(order)[clone], 0)
    order = order[: np.count_nonzero(sizes)]
    adata.obs["is_tumor"] = is_tumor
    adata.obs["tumor_probability"] = calls.probability.astype(np.float32)
    adata.obs["tumor_fraction"] = calls.fraction.astype(np.float32)
    adata.obs["clone"] = pd.Categorical.from_codes(codes, ["normal", *string.ascii_uppercase[: len(order)]])
    adata.obs["domain"] = pd.Categorical.from_codes(domains, [str(number + 1) for number in range(domains.max() + 1)])
    return order


def _record_genome(
    adata: AnnData,
    inferred: dict[str, Any],
    evidence: Evidence,
    profiles: Profiles,
    calls: Calls,
    order: np.ndarray,
    *,
    with_x: bool,
) -> None:
    bins = evidence.bins
    n_bins = len(bins) if with_x else np.count_nonzero(bins.is_autosome)  # Sex chromosomes come last.
    columns = inferred["genes"][bins.of_genes(len(inferred["genes"])) < n_bins]
    genes, kept = adata.var.iloc[columns], np.flatnonzero(profiles.starts < n_bins)
    starts = profiles.starts[kept]
    pooled = len(evidence.section) < adata.n_obs
    step = PARTS * (-(-adata.n_obs * n_bins // (PARTS * MAX_CELLS)) if pooled else 1)
    grid = np.union1d(starts, np.arange(0, n_bins, step))

    called, raw, variance, confidence = (
        values[np.ix_(order, kept)]
        for values in (profiles.called, profiles.raw, profiles.variance, profiles.confidence)
    )
    names, segments = list(string.ascii_uppercase[: len(order)]), tables.locate_runs(genes, bins.first_gene[starts])
    by_bin, _ = average_segments(profiles.by_bin[order, :n_bins], evidence.pooled.weights[:n_bins], grid)
    grid_table = tables.locate_runs(genes, bins.first_gene[grid])
    chromosome = grid_table["chromosome"].to_numpy()
    adata.uns["cnv"] = {
        "bins": grid_table,
        "chr_pos": {chromosome[run.start]: run.start for run in find_runs(chromosome)},
        "clones": names,
        "segments": segments,
        "log2": tables.to_log2(called),
        "log2_raw": tables.to_log2(raw),
        "se": np.sqrt(variance) / np.log(2) / 2 ** tables.to_log2(called),
        "state": tables.to_states(called),
        "confidence": confidence,
        "bin_log2": tables.to_log2(by_bin),
        "events": tables.list_events(segments, names, called, confidence),
    }
    segment = np.full(adata.n_vars, -1, np.int32)
    segment[columns] = spread_runs(bins.first_gene[starts], len(columns))
    adata.var["segment"] = segment

    levels = np.zeros((calls.membership.shape[1], len(grid)))
    levels[order] = profiles.spread(profiles.called[order])[:, grid]
    clone, is_tumor = calls.membership.argmax(1), calls.margin > 0
    log2, states = tables.paint_spots(levels, clone, calls.fraction, is_tumor, sparse=pooled)
    adata.obsm["X_cnv"], adata.obsm["cnv_state"] = log2, states
    adata.obs["cnv_score"] = (abs(log2) @ (grid_table["n_genes"].to_numpy() / len(columns))).astype(np.float32)
    if not pooled:
        adata.obsm["X_cnv_spot"] = tables.to_log2(inferred["levels"])[:, grid // PARTS]


def _record_inconclusive(adata: AnnData, verdict: Verdict, domains: np.ndarray) -> None:
    _record_spots(adata, Calls.diploid(adata.n_obs), domains)
    adata.obs["clone"] = pd.Categorical.from_codes(np.zeros(adata.n_obs, int), ["unassigned"])
    adata.obs[["tumor_probability", "cnv_score"]] = np.float32(np.nan)
    adata.var["segment"] = np.int32(-1)
    adata.obsm["X_cnv"], adata.obsm["cnv_state"] = (np.zeros((adata.n_obs, 0), kind) for kind in (np.float32, np.int8))
    nowhere, nothing = tables.locate_runs(adata.var, np.zeros(1, int)).iloc[:0], np.zeros((0, 0))
    adata.uns["cnv"] = {
        **dict.fromkeys(("log2", "log2_raw", "se", "confidence", "bin_log2"), nothing),
        "state": nothing.astype(np.int8),
        "bins": nowhere,
        "chr_pos": {},
        "clones": [],
        "segments": nowhere,
        "events": tables.list_events(nowhere, [], nothing, nothing),
    }
    get_record(adata)["result"] = asdict(verdict) | {
        "section_verdicts": ["inconclusive"] * len(adata.uns["sections"]),
        "detection_limit": np.nan,
        "fraction_scale": "absolute",
        "silhouette": np.nan,
    }
