"""What the alleles add to the calls: minor copies, LOH, mirrored events, and a ploidy that is measured."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget.calling.tables import LOH_STATE, average_runs, list_events
from scoiget.evidence.alleles import Alleles
from scoiget.model.copies import DIPLOID, Copies, to_level
from scoiget.model.haplotypes import Haplotypes, dilute, to_tilt
from scoiget.preprocess.alleles import SiteCounts, load_alleles, show_both
from scoiget.preprocess.bins import pooling_matrix
from scoiget.result import SURE, Result, find_mirrored

LIKELY_LOH = 0.7  # above what the prior alone can give
CONFIRMING = 3.0  # a log likelihood ratio: odds of 20 to 1
MEASURED_SHARE = 0.5  # of the genome must have known minor copies for the ploidy to count as measured
EVEN_DOUBLING = 0.02  # the prior odds of a doubling so recent that all copies are still even
BY_BIN = {"minor": -1, "side": 0, "loh": 0.0, "against_usual": 0.0}  # as `Haplotypes` has them, and their blanks
BY_TUMOR = ("ploidy_probability", "doubled", "doubling_probability", "allele_coverage")
SHOWN_COUNTS, SHOWN_SITES = 6, 2000  # the least counts of a site in a clone's plot, and the most sites


def call_alleles(
    readings: Sequence[Copies], odds: np.ndarray, copies: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Clones x bins of `BY_BIN`, and each clone's `BY_TUMOR`, all unknown for readings made without alleles.

    `copies` are those that were called, and `weights` the autosomal genes in each bin.
    A genome counts as doubled if its major haplotype has two copies or more on over half of the autosomes.
    """
    if not (rivals := [reading for reading in readings if isinstance(reading, Haplotypes)]):
        return {name: np.full(copies.shape, blank) for name, blank in BY_BIN.items()} | {
            name: np.full(len(copies), np.nan) for name in BY_TUMOR
        }
    best, same = rivals[0], copies == rivals[0].called
    loh = np.tensordot(odds, [rival.loh for rival in rivals], 1)
    is_known = np.where(best.minor == 0, loh > LIKELY_LOH, same & (best.certainty > SURE)) & (weights > 0)
    doubled = [np.average(rival.called[0] - rival.minor[0] >= 2, weights=weights) > 0.5 for rival in rivals]
    known = np.average(is_known[0], weights=weights * (copies[0] > 1) + 1e-9)
    by_clone = {
        "minor": np.where(is_known, best.minor, -1),
        "side": best.side * is_known,
        "loh": loh,
        "against_usual": best.against_usual,
    }
    twin = odds[0] * _weigh_even_doubling(rivals)
    values = odds[0] / (1 + twin), doubled[0], min((odds @ doubled + twin * (not doubled[0])) / (1 + twin), 1), known
    return by_clone | {name: np.full(len(copies), value, float) for name, value in zip(BY_TUMOR, values, strict=True)}


def _weigh_even_doubling(rivals: list[Haplotypes]) -> float:
    """The odds that the truth is twice the best reading, or half. No ratio shows a doubling that no change followed.

    Subclones that differ by half a copy hint at one, but so do mixed clones, so they bring the odds to even at most.
    """
    if rivals[0].median != DIPLOID:
        return float(rivals[0].is_even)
    later = {rival.median: np.logaddexp(0, rival.support[1:]).sum() for rival in rivals}
    return float(np.exp(min(np.log(EVEN_DOUBLING) + max(later.get(2 * DIPLOID, 0) - later[DIPLOID], 0), 0)))


def describe_alleles(alleles: Alleles | None) -> dict[str, Any]:
    """What the outcome says of the data that were used."""
    return {"allele_genes": len(alleles.bin), "allele_overdispersion": alleles.correlation} if alleles else {}


def describe_doubling(clones: dict[str, np.ndarray], row: int, outcome: dict[str, Any]) -> dict[str, Any]:
    """What the alleles of one clone's tumor add to the outcome, or change in it."""
    if "doubled" not in clones or np.isnan(clones["doubled"][row]):
        return {}
    found: dict[str, Any] = {name: float(clones[name][row]) for name in BY_TUMOR}
    found["doubled"] = bool(found["doubled"])
    is_sure = found["allele_coverage"] > MEASURED_SHARE and found["ploidy_probability"] > SURE
    is_measured = is_sure and outcome["ploidy_source"] == "assumed"
    return found | ({"ploidy_source": "measured", "other_ploidies": []} if is_measured else {})


def record_alleles(
    result: Result,
    starts: np.ndarray,
    *,
    minor: np.ndarray,
    side: np.ndarray,
    loh: np.ndarray,
    against_usual: np.ndarray,
) -> None:
    """Add to the called segments, which begin at `starts` of the bins, and list the events anew."""
    result.minor_copies, result.haplotype = minor[:, starts].astype(np.int16), side[:, starts].astype(np.int8)
    is_neutral_loh = (result.state == 0) & (result.minor_copies == 0)
    result.confidence = np.where(is_neutral_loh, average_runs(loh, np.ones(loh.shape[1]), starts), result.confidence)
    state = np.where(is_neutral_loh, LOH_STATE, result.state)
    arrays = {name: getattr(result, name) for name in ("log2", "copies", "confidence")}
    result.events = list_events(result.segments, result.clones, state=state, **arrays)
    result.events = _describe_events(result, np.add.reduceat(against_usual, starts, axis=1))
    if counts := load_alleles(result.adata):
        result.allele_fractions, result.major_share = _measure_fractions(result.adata, counts)


def _describe_events(result: Result, evidence: np.ndarray) -> pd.DataFrame:
    """The events with `minor_copies`, `alleles` and `mirrored_in`. `evidence` is `against_usual` by segment."""
    segments, clones = result.segments, np.array(result.clones)
    mirrored, rows = find_mirrored(result), []
    for event in result.events.itertuples():
        row = result.clones.index(event.clone)
        here = (segments["chromosome"] == event.chromosome) & segments["start"].between(event.start, event.end)
        size = segments["n_genes"].to_numpy() * here.to_numpy()
        minor = np.bincount(result.minor_copies[row] + 1, size * (result.copies[row] == event.copies)).argmax() - 1
        odds = evidence[row] @ here.to_numpy()
        if minor and abs(event.copies - result.clone_table["median_copies"].iloc[row]) > 1:
            odds = max(odds, 0)  # Both haplotypes may have changed alike, so even alleles don't speak against it.
        verdict = "confirmed" if odds > CONFIRMING else "contradicted" if odds < -CONFIRMING else "undecided"
        rows.append((minor, verdict, ",".join(clones[mirrored[row] @ size > size.sum() / 2])))
    columns = {"minor_copies": int, "alleles": str, "mirrored_in": str}
    return result.events.join(pd.DataFrame(rows, columns=list(columns)).astype(columns))


def _measure_fractions(adata: AnnData, counts: SiteCounts) -> tuple[pd.DataFrame, np.ndarray]:
    """For the plots: the alternative allele's `fraction` at the deepest sites, in each clone's purer half of the spots.

    Nothing is phased, so no call is in it. Also returns clones x segments of the major allele's share that the calls
    predict there.
    """
    result, obs, tables, shares = Result(adata), adata.obs, [], []
    gene = pd.Index(adata.var["gene_id"]).get_indexer(counts.sites["gene_id"])
    usable = show_both(counts.totals) & (adata.var["segment"].to_numpy()[gene] >= 0)
    for row, clone in enumerate(result.clone_table.itertuples()):
        purity = obs["tumor_fraction"].where(obs["clone"] == clone.clone)
        purer = (purity >= purity.median()).to_numpy()
        pool = pooling_matrix(purer.astype(int), 2)[1]
        reference, alternative = ((pool @ part).toarray()[0] for part in (counts.reference, counts.alternative))
        depth, copies, minor = (reference + alternative) * usable, result.copies[row], result.minor_copies[row]
        shown = np.sort(np.argsort(-depth, kind="stable")[: min(SHOWN_SITES, np.count_nonzero(depth >= SHOWN_COUNTS))])
        lean = to_tilt(copies - minor, copies) * dilute(purity[purer].mean(), to_level(copies, clone.median_copies))
        table = adata.var.iloc[gene[shown]][["chromosome", "start", "end"]].astype({"chromosome": str})
        values = {"counts": depth[shown].astype(int), "fraction": alternative[shown] / depth[shown]}
        tables.append(table.assign(clone=clone.clone, **values))
        shares.append(np.where(minor < 0, np.nan, 0.5 + lean))
    return pd.concat(tables, ignore_index=True), np.array(shares)
