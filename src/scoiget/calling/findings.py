"""What the fits of a patient's tumors come to, as the plain arrays that pass from `infer` to `call`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from scoiget.calling.alleles import describe_alleles
from scoiget.calling.extent import Calls, find_extent
from scoiget.calling.profiles import Profiles, call_profiles
from scoiget.calling.verdict import MINOR_SHARE, Verdict, combine_verdicts, judge
from scoiget.evidence.tissue import Tissue
from scoiget.model.graph import Graph
from scoiget.model.mixture import Mixture
from scoiget.model.readings import Estimate, Readings
from scoiget.model.scan import MIN_CLONE_SPOTS
from scoiget.model.stability import measure_stability, read_halves
from scoiget.model.tumors import Fit
from scoiget.preprocess.bins import PARTS, coarsen, running_mean
from scoiget.preprocess.neighbors import averaging_matrix, principal_axes
from scoiget.result import SURE

FEATURES = 15
NOT_TUMOR = -8.0  # the log odds of a spot where no tumor was found, or that is declared normal
BY_CLONE = ("copies", "state", "confidence", "levels", "by_bin", "variance", "drift")

# From two halves of the readings, the best way to pool neighbors in this section.
Adapter = Callable[[list[Readings], Graph], Callable[[Readings, Graph], Estimate]]


@dataclass(frozen=True)
class Findings:
    """`clones` has the `Profiles` fields `BY_CLONE` of all tumors, and each clone's `tumor`, `median`, `stability`.

    By spot: the `Calls` fields; `is_decided`, false where the spot's piece is inconclusive; `ratio`, the counts over
    the baseline by bin; and `features`, the components of that. `outcome` is a `Verdict` with the ploidies' source.
    """

    fraction: np.ndarray
    odds: np.ndarray
    membership: np.ndarray
    is_decided: np.ndarray
    ratio: np.ndarray
    features: np.ndarray
    bin_weights: np.ndarray
    gene_worth: np.ndarray
    first_gene: np.ndarray
    n_assessed_bins: int
    clones: dict[str, np.ndarray]
    outcome: dict[str, Any]
    warnings: list[str]

    @property
    def calls(self) -> Calls:
        return Calls(self.fraction, self.odds, self.membership)


def sum_up(tissue: Tissue, fits: list[Fit], genes_in_bin: np.ndarray, adapt: Adapter) -> Findings:
    """Call each fit's spots and clones, and join them."""
    n_spots, bins = len(tissue.section), tissue.bins
    fraction, odds, is_decided = np.zeros(n_spots), np.full(n_spots, NOT_TUMOR), np.ones(n_spots, bool)
    ratio, nearest = (
        np.empty((n_spots, len(bins)), np.float32),
        np.empty((n_spots, fits[0].problem.graph.nearest.shape[1]), int),
    )
    memberships, tables, verdicts, tumors, warnings = [np.zeros((n_spots, 0))], [], [], [], []
    fits = sorted(fits, key=lambda fit: (not fit.is_tumor, -len(fit.rows)))
    for fit in fits:
        rows, profiles, n_tumor, has_stroma = fit.rows, None, 0, False
        ratio[rows], nearest[rows] = fit.evidence.ratios, rows[fit.problem.graph.nearest]
        if fit.mixture and fit.is_tumor:
            calls, has_stroma, stability = _call_spots(tissue, fit, fit.mixture, adapt)
            profiles, declared = call_profiles(fit, fit.mixture, genes_in_bin), tissue.declared[rows]
            n_tumor = int(np.count_nonzero(calls.odds[~declared] > 0))
        verdicts.append(judge(fit, profiles, n_tumor, has_stroma=has_stroma))
        is_decided[rows] = verdicts[-1].verdict != "inconclusive"
        if profiles and verdicts[-1].verdict == "tumor":
            tumors.append(profiles)
            ratio[rows] *= profiles.section_ratio.astype(np.float32)[fit.evidence.section]
            fraction[rows], odds[rows] = calls.fraction * ~declared, np.where(declared, NOT_TUMOR, calls.odds)
            memberships.append(np.zeros((n_spots, len(stability))))
            memberships[-1][rows] = calls.membership
            each = {"tumor": np.full(len(stability), len(tumors)), "median": np.full(len(stability), profiles.median)}
            tables.append({name: getattr(profiles, name) for name in BY_CLONE} | each | {"stability": stability})
            if tissue.alleles:
                tables[-1] |= profiles.alleles
            if declared.any() and (suspect := np.mean(calls.probability[declared] > SURE)) > MINOR_SHARE:
                warnings.append(
                    f"{suspect:.0%} of the declared normal spots look aneuploid. They stay normal: check them."
                )

    # A section of a few spots can't be cleared of tumor.
    is_decided &= (np.bincount(tissue.section) >= MIN_CLONE_SPOTS)[tissue.section]
    weights = np.mean([fit.evidence.weights for fit in fits], axis=0)
    has_x = all(profiles.has_x for profiles in tumors)
    return Findings(
        fraction=fraction,
        odds=odds,
        membership=np.hstack(memberships),
        is_decided=is_decided | tissue.declared,
        ratio=ratio.astype(np.float16),
        features=_find_features(ratio, weights, nearest, bins.chromosome),
        bin_weights=weights,
        gene_worth=fits[0].evidence.gene_worth,
        first_gene=bins.first_gene,
        n_assessed_bins=len(bins) if has_x else int(np.count_nonzero(bins.is_autosome)),
        clones={name: np.concatenate([table[name] for table in tables]) for name in (tables[0] if tables else ())},
        outcome=_describe_outcome(combine_verdicts(verdicts), tumors) | describe_alleles(tissue.alleles),
        warnings=warnings,
    )


def _call_spots(tissue: Tissue, fit: Fit, mixture: Mixture, adapt: Adapter) -> tuple[Calls, bool, np.ndarray]:
    """The calls of one tumor's spots, whether stroma lies among them, and its clones' stability."""
    rows, graph = fit.rows, fit.problem.graph
    smooth = adapt(read_halves(fit.problem, mixture), graph)
    spots = replace(mixture.spots, estimate=smooth(mixture.spots.readings, graph))
    kinds = np.column_stack([tissue.covariates.is_stromal, np.ones(tissue.counts.shape[1])])
    counts = (tissue.counts @ kinds.astype(tissue.counts.dtype))[rows]
    is_placed = np.zeros(len(rows), bool) if tissue.xy is None else np.isfinite(tissue.xy[rows, 0])
    calls, has_stroma = find_extent(
        spots, graph, counts, tissue.section[rows], tissue.ambient[rows] * counts[:, 1], is_placed
    )
    # A clone that is left with hardly any tumor spots gives them to the others.
    sizes = np.bincount(calls.membership[calls.odds > 0].argmax(1), minlength=len(mixture.levels))
    membership = (calls.membership + 1e-9) * (sizes >= min(MIN_CLONE_SPOTS, int(sizes.max())))
    calls = replace(calls, membership=membership / membership.sum(1, keepdims=True))
    return calls, has_stroma, measure_stability(fit.problem, mixture)


def _find_features(ratio: np.ndarray, weights: np.ndarray, nearest: np.ndarray, chromosome: np.ndarray) -> np.ndarray:
    """Principal components of the ratios, averaged along the genome and with the closest neighbors."""
    coarse, n_coarse = coarsen(ratio, weights.astype(np.float32)), len(weights) // PARTS
    window = running_mean(np.eye(n_coarse), np.ones(n_coarse), chromosome[::PARTS], 5).astype(np.float32)
    own = np.column_stack([np.arange(len(ratio)), nearest[:, :6]])
    smooth = averaging_matrix(own, np.ones(len(ratio))) @ np.log(coarse.clip(0.2, 5)) @ window
    smooth -= smooth.mean(0)
    return smooth @ principal_axes(smooth, FEATURES)


def _describe_outcome(verdict: Verdict, tumors: list[Profiles]) -> dict[str, Any]:
    return asdict(verdict) | {"other_ploidies": sorted(set(tumors[0].other_ploidies)) if tumors else []}
