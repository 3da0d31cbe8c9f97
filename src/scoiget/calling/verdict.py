"""The answer in words: the verdict, the baseline that it rests on, and what could have been seen."""

from dataclasses import dataclass, replace

import numpy as np

from scoiget.calling.profiles import Profiles
from scoiget.model.copies import DIPLOID, to_level, to_log2
from scoiget.model.hmm import DRIFTS_PER_GENOME
from scoiget.model.pools import pool_spots
from scoiget.model.scan import MIN_CLONE_SPOTS
from scoiget.model.support import TUMOR_EVIDENCE, weigh_unexplained
from scoiget.model.tumors import Fit
from scoiget.preprocess.neighbors import cluster

# A change in all spots must stand out by the first. One in a fifth of them must be found before it can be tested.
ATLAS_Z, REGION_Z, REGIONS = 3.0, 6.0, 5
WEAK_EVIDENCE = TUMOR_EVIDENCE * 2 / 3  # From here to a tumor, there is neither a yes nor a no.
# A whole section against the atlas is one test and no search, so a Bayes factor of 10 is enough to withhold a no.
PANEL_EVIDENCE = np.log(10)
MINOR_SHARE = 0.1
ALL_ALIKE = (
    "All spots depart from the atlas alike, which a bias of the assay or its probe panel could cause, and there are no "
    "normal spots to check against. Add a normal section of the same assay as the reference."
)
NO_ATLAS = "The atlas covers too few of these genes: mark normal spots with --reference-key and --reference-cat."


@dataclass(frozen=True)
class Verdict:
    """`verdict` is `tumor`, `no_cnv` or `inconclusive`; the reasons are sentences for users.

    `detection_limit` is the smallest log2 ratio of one arm that would have been seen.
    """

    verdict: str
    reason: str
    baseline: str = "none"
    baseline_reason: str = "No baseline could be set."
    detection_limit: float = np.nan


def find_detection_limit(fit: Fit) -> float:
    """The smallest change of an arm that would show both in a fifth of the spots and, by the atlas, in all of them."""
    if len(fit.rows) < REGIONS * MIN_CLONE_SPOTS:  # A fifth of them could not be called a tumor.
        return np.inf
    evidence = replace(fit.problem.evidence, probe_panel=False)
    members = np.eye(REGIONS)[cluster(fit.problem.graph.expression, REGIONS)]
    pools = pool_spots(evidence, members, np.zeros((len(members), 1)), np.zeros((1, len(evidence.bins))))
    variance = np.diag(pools.white) * DRIFTS_PER_GENOME / len(evidence.bins) + np.diag(pools.drift)
    shifts = np.where(pools.is_atlas, ATLAS_Z, REGION_Z) * np.sqrt(variance)
    worst = max((np.median(shifts[rows]) for rows in (pools.is_atlas, ~pools.is_atlas) if rows.any()), default=9.0)
    return float(to_log2(np.expm1(worst)))


def judge(fit: Fit, profiles: Profiles | None, n_tumor_spots: int, *, has_stroma: bool) -> Verdict:
    """Decide for one fit. `profiles` is None where no clone beat a genome without change.

    `has_stroma` says that the spots with the least tumor RNA are richer in stromal genes, as normal tissue is.
    """
    evidence, declared, limit = fit.evidence, fit.problem.declared.any(), find_detection_limit(fit)
    shown_limit = limit if np.isfinite(limit) else np.nan
    has_atlas, own = len(evidence.atlas) > 0, "reference" if declared else "normal spots"
    support = fit.mixture.copies.evidence if fit.mixture else 0.0

    def doubt(reason: str) -> Verdict:
        return Verdict("inconclusive", reason)

    if fit.mixture is None or profiles is None:
        if support > WEAK_EVIDENCE:
            return doubt("There are signs of a copy-number change, but too weak to rule out chance.")
        if evidence.probe_panel and not declared and weigh_unexplained(fit.problem, None) > PANEL_EVIDENCE:
            return doubt(ALL_ALIKE)
        if limit > to_log2(to_level(DIPLOID + 1, DIPLOID)):
            return doubt("The spots or counts are too few, or too far from the atlas, to show the gain of an arm.")
        if not has_atlas and not declared:
            return doubt(f"No region differs from the rest, but all may be tumor. {NO_ATLAS}")
        return Verdict(
            "no_cnv",
            f"No region differs in copy number from the rest of the tissue{' or from the atlas' * has_atlas}.",
            f"atlas + {own}" if has_atlas else own,
            f"Each region was tested against the others{', and each section against the atlas' * has_atlas}.",
            limit,
        )
    if n_tumor_spots < MIN_CLONE_SPOTS:
        where = "the spots declared normal" if declared else "too few spots to call a tumor"
        return doubt(f"Copy number seems changed, but only in {where}.")
    if not has_atlas and not declared:
        return doubt(f"Regions differ in copy number, but either side may be the tumor. {NO_ATLAS}")
    floor, share = fit.mixture.spots.floor.min(), profiles.atlas_share
    # What was taken for normal tissue may be a subclone, and only the atlas could tell.
    is_unchecked = evidence.probe_panel and not declared and not has_stroma
    if is_unchecked and (floor > 0 or weigh_unexplained(fit.problem, fit.mixture) > WEAK_EVIDENCE):
        return doubt(ALL_ALIKE)
    reason = (
        "Copy-number changes explain the counts better than a genome without them "
        f"(log10 Bayes factor {support / np.log(10):.0f})."
    )
    if share > 1 - MINOR_SHARE or floor > 0.6 * fit.mixture.spots.purest:
        why = "No spots were free of tumor RNA, so the atlas of normal tissue was used."
        return Verdict("tumor", reason, "atlas", why, shown_limit)
    spots = "the declared normal spots" if declared else "the normal spots that were found"
    why = (
        f"By the noise measured in this sample, {spots} carry {1 - share:.0%} of the weight and the atlas {share:.0%}."
    )
    if floor > 0:
        why += f" Even the cleanest spots hold about {floor:.0%} tumor RNA, which was corrected for."
    return Verdict("tumor", reason, "atlas + " * (share >= MINOR_SHARE) + own, why, shown_limit)


def combine_verdicts(verdicts: list[Verdict]) -> Verdict:
    """Of several pieces: a tumor in any; else no change only if that is sure of all."""
    rank = {"tumor": 0, "inconclusive": 1, "no_cnv": 2}
    return min(verdicts, key=lambda one: (rank[one.verdict], -one.detection_limit * (one.verdict == "no_cnv")))
