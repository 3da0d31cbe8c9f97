"""The call stage: from the fitted model to each spot's call, the clones' tables, events and the verdict."""

import logging
import string
import time
from dataclasses import asdict
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget import options
from scoiget.calling import tables
from scoiget.calling.alleles import BY_BIN, describe_doubling, record_alleles
from scoiget.calling.domains import find_domains, score_silhouette
from scoiget.calling.extent import Calls
from scoiget.calling.findings import NOT_TUMOR, Findings
from scoiget.calling.matrices import choose_grid, paint_spots, score_spots, widen_calls
from scoiget.calling.refine import refine_calls
from scoiget.calling.verdict import Verdict
from scoiget.errors import InputError
from scoiget.memory import release_memory
from scoiget.model.copies import RESPONSE, to_log2
from scoiget.preprocess.bins import PARTS, find_runs, spread_runs
from scoiget.result import Result, add_warning, record_stage, require_stage, to_plain

logger = logging.getLogger(__name__)

SEX_CHROMOSOMES = ["chrX", "chrZ", "chrW"]


def call_clones(
    adata: AnnData, *, resolution: float = options.RESOLUTION.default, seed: int = options.SEED.default
) -> AnnData:
    """Name the clones, and give each spot its call. This uses up what `infer` left, which is large."""
    started = time.perf_counter()
    options.check_options(resolution=resolution, seed=seed)
    require_stage(adata, "infer")
    result = Result(adata)
    fitted, result.fitted = result.fitted, None
    if fitted is None:
        raise InputError(
            "The clones of this data are already called. Call them on the file that `scoiget infer` wrote."
        )
    release_memory(adata.n_obs)
    if "shortage" in fitted:
        _record_inconclusive(result, asdict(Verdict("inconclusive", fitted["shortage"])), np.zeros(adata.n_obs, int))
    elif "findings" in fitted:
        _call(result, Findings(**fitted["findings"]), fitted["genes"], resolution, seed)
    else:
        raise InputError("An earlier release ran `scoiget infer` on this file. Run `scoiget infer` on it again.")
    logger.info("%s: %s", result.verdict, result.outcome["reason"])
    record_stage(adata, "call", started, resolution=resolution, seed=seed)
    return adata


def _call(result: Result, found: Findings, genes: np.ndarray, resolution: float, seed: int) -> None:
    adata, outcome = result.adata, to_plain(found.outcome)
    tile, section = adata.obs["tile"].to_numpy(), adata.obs["sample"].cat.codes.to_numpy()
    domains, result.latent = find_domains(found.features, resolution=resolution, seed=seed), found.features
    if outcome["verdict"] == "inconclusive":
        _record_inconclusive(result, outcome, domains[tile])
        return
    for text in found.warnings:
        add_warning(adata, text)
    calls = found.calls
    if len(domains) < adata.n_obs:
        calls = refine_calls(adata.X, genes, adata.obsm["spatial"], tile, section, found)
        declared = adata.obs["is_reference"].to_numpy()
        calls.fraction[declared], calls.odds[declared] = 0, NOT_TUMOR
    order = _record_spots(adata, calls, found.is_decided[tile], domains[tile])
    release_memory(adata.n_obs)
    _record_genome(result, found, genes, calls, order)

    has_tumor, is_open = (np.bincount(section, flag) > 0 for flag in (calls.odds > 0, ~found.is_decided[tile]))
    labels = np.zeros(len(domains), int)
    labels[tile] = adata.obs["clone"].cat.codes
    given = "ploidy" in result.record["parameters"]
    result.outcome = outcome | {
        "section_verdicts": np.select([has_tumor, is_open], ["tumor", "inconclusive"], "no_cnv").tolist(),
        "ploidy": result.clone_table["ploidy"].iloc[0] if len(order) else np.nan,
        "ploidy_source": "unknown" if not len(order) else "given" if given else "assumed",
        "fraction_scale": "absolute",
        "silhouette": score_silhouette(found.features, labels),
    }
    if len(order):
        result.outcome |= describe_doubling(found.clones, order[0], result.outcome)


def name_clones(count: int) -> list[str]:
    """A to Z, then AA, AB and so on."""
    names = ("".join(letters) for size in (1, 2, 3) for letters in product(string.ascii_uppercase, repeat=size))
    return list(islice(names, count))


def _record_spots(adata: AnnData, calls: Calls, is_decided: np.ndarray, domains: np.ndarray) -> np.ndarray:
    """Fill `obs`, and return the clones that hold spots, by falling size."""
    is_tumor, n_clones = calls.odds > 0, calls.membership.shape[1]
    clone = calls.membership.argmax(1)[is_tumor] if n_clones else np.zeros(0, int)
    sizes = np.bincount(clone, minlength=n_clones)
    order = np.argsort(-sizes, kind="stable")
    codes = np.zeros(adata.n_obs, int)
    codes[is_tumor] = 1 + np.argsort(order)[clone]
    order = order[: np.count_nonzero(sizes)]
    names = ["normal"] * int(is_decided.any()) + name_clones(len(order)) + ["unassigned"] * int(not is_decided.all())
    adata.obs["is_tumor"] = is_tumor
    adata.obs["tumor_probability"] = np.where(is_decided, calls.probability, np.nan).astype(np.float32)
    adata.obs["tumor_fraction"] = calls.fraction.astype(np.float32)
    adata.obs["clone"] = pd.Categorical.from_codes(np.where(is_decided | is_tumor, codes, len(names) - 1), names)
    adata.obs["domain"] = pd.Categorical.from_codes(domains, [str(number + 1) for number in range(domains.max() + 1)])
    return order


def _record_genome(result: Result, found: Findings, columns: np.ndarray, calls: Calls, order: np.ndarray) -> None:
    adata, n_bins = result.adata, found.n_assessed_bins
    columns = columns[spread_runs(found.first_gene, len(columns)) < n_bins]
    genes, first_gene, weights = adata.var.iloc[columns], found.first_gene[:n_bins], found.bin_weights[:n_bins]

    def take(name: str, rows: np.ndarray | slice = order) -> np.ndarray:
        return found.clones[name][rows][..., :n_bins] if found.clones else np.zeros((0, n_bins), int)

    chromosome = genes["chromosome"].cat.codes.to_numpy()[first_gene]
    calls_by_bin = [take("copies"), take("state"), *(take(name) for name in ("minor", "side") if name in found.clones)]
    changes = np.diff(np.vstack([chromosome, *calls_by_bin]), prepend=-9).any(0)
    starts, pooled = np.flatnonzero(changes), len(found.odds) < adata.n_obs
    grid = np.union1d(starts, np.arange(0, n_bins, PARTS))
    result.tile_bins = tables.locate_runs(genes, first_gene[grid])
    result.clones, result.segments = name_clones(len(order)), tables.locate_runs(genes, first_gene[starts])
    result.ratio = tables.average_runs(found.ratio[:, :n_bins], weights.astype(np.float32), grid).astype(np.float16)
    result.bin_weights = np.add.reduceat(weights, grid) * len(grid) / weights.sum()
    segment = np.full(adata.n_vars, -1, np.int32)
    segment[columns] = spread_runs(first_gene[starts], len(columns))
    adata.var["segment"] = segment

    is_autosome, size = ~result.segments["chromosome"].isin(SEX_CHROMOSOMES).to_numpy(), result.segments["n_genes"]
    by_clone = {
        name: found.clones[name][order] if found.clones else np.zeros(0, int)
        for name in ("tumor", "median", "stability", "drift")
    }
    precision = 1 / take("variance")
    result.state = take("state")[:, starts].astype(np.int8)
    # Half of X is silent in women, so its expression gives no count of copies.
    result.copies = np.where(is_autosome, take("copies")[:, starts], -1).astype(np.int16)
    result.log2 = to_log2(take("levels")[:, starts]) * (result.state != 0)
    result.log2_raw = to_log2(tables.average_runs(take("by_bin"), precision, starts))
    error = np.sqrt(1 / np.add.reduceat(precision, starts, axis=1) + by_clone["drift"][:, None])
    result.se = error / (1 + take("levels")[:, starts]).clip(0.2) / np.log(2) / RESPONSE
    result.confidence = tables.average_runs(take("confidence"), np.ones(n_bins), starts)
    result.measured_log2 = to_log2(tables.average_runs(take("by_bin"), precision, grid))
    _record_clones(result, by_clone, ploidy=result.copies @ (size * is_autosome) / (size @ is_autosome))
    if "minor" in found.clones and len(order):
        record_alleles(result, starts, **{name: take(name) for name in BY_BIN})

    levels, state = np.zeros((2, max(1, calls.membership.shape[1]), n_bins))
    state[order] = take("state")
    levels[order] = take("levels") * (state[order] != 0)
    membership = calls.membership if len(order) else np.ones((adata.n_obs, 1), np.float32)
    clone, n_genes = membership.argmax(1), np.diff(first_gene, append=len(genes))
    if pooled:
        arms = np.flatnonzero(np.diff(2 * chromosome + (genes["arm"] == "q").to_numpy()[first_gene], prepend=-1))
        grid = choose_grid(starts, arms, state != 0, clone, calls.fraction)
    _record_grid(result, tables.locate_runs(genes, first_gene[grid]))
    result.bin_log2 = to_log2(tables.average_runs(take("by_bin"), precision, grid))
    levels, state = widen_calls(levels, state, n_genes, grid)
    log2, states = paint_spots(levels, state, clone, calls.fraction, calls.odds > 0)
    adata.obs["cnv_score"] = score_spots(log2, result.bins["n_genes"].to_numpy())
    adata.obsm["X_cnv"], adata.obsm["cnv_state"] = (one if pooled else one.toarray() for one in (log2, states))
    if not pooled:
        adata.obsm["X_cnv_spot"] = to_log2(calls.fraction[:, None] * membership @ levels).astype(np.float32)


def _record_grid(result: Result, bins: pd.DataFrame) -> None:
    chromosome = bins["chromosome"].to_numpy()
    result.bins, result.chr_pos = bins, {chromosome[run.start]: run.start for run in find_runs(chromosome)}


def _record_clones(result: Result, by_clone: dict[str, np.ndarray], *, ploidy: np.ndarray) -> None:
    arrays = {name: getattr(result, name) for name in ("state", "log2", "copies", "confidence")}
    result.events = tables.list_events(result.segments, result.clones, **arrays)
    result.clone_table = pd.DataFrame(
        {
            "clone": pd.Series(result.clones, dtype=str),
            "tumor": 1 + pd.factorize(by_clone["tumor"])[0],
            "ploidy": np.round(ploidy, 2),
            "median_copies": by_clone["median"].astype(float),
            "stability": by_clone["stability"].astype(float),
        }
    )


def _record_inconclusive(result: Result, outcome: dict[str, Any], domains: np.ndarray) -> None:
    adata, nothing = result.adata, np.zeros((0, 0))
    calls = Calls(np.zeros(adata.n_obs), np.full(adata.n_obs, NOT_TUMOR), np.zeros((adata.n_obs, 0)))
    _record_spots(adata, calls, np.zeros(adata.n_obs, bool), domains)
    adata.obs["cnv_score"], adata.var["segment"] = np.float32(np.nan), np.int32(-1)
    adata.obsm["X_cnv"], adata.obsm["cnv_state"] = (np.zeros((adata.n_obs, 0), kind) for kind in (np.float32, np.int8))
    _record_grid(result, tables.locate_runs(adata.var, np.zeros(1, int)).iloc[:0])
    result.clones, result.segments, result.tile_bins, result.measured_log2 = [], result.bins, result.bins, nothing
    result.log2 = result.log2_raw = result.se = result.confidence = result.bin_log2 = nothing
    result.state, result.copies = nothing.astype(np.int8), nothing.astype(np.int16)
    _record_clones(result, dict.fromkeys(("tumor", "median", "stability"), np.zeros(0, int)), ploidy=np.zeros(0))
    result.outcome = outcome | {
        "section_verdicts": ["inconclusive"] * len(result.sections),
        "ploidy": np.nan,
        "ploidy_source": "unknown",
        "other_ploidies": [],
        "fraction_scale": "absolute",
        "silhouette": np.nan,
    }
