"""Any number of unrelated tumors. Each is fitted on its own spots, so a companion changes none of its calls."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from scoiget.evidence.alleles import Alleles
from scoiget.evidence.expression import Evidence
from scoiget.evidence.tissue import Tissue
from scoiget.model.allele_search import add_alleles
from scoiget.model.graph import Graph, link_spots
from scoiget.model.haplotypes import Haplotypes
from scoiget.model.mixture import Mixture, Problem, project_spots
from scoiget.model.readings import Estimate, Readings
from scoiget.model.scan import Scanner
from scoiget.model.search import find_clones
from scoiget.model.support import TUMOR_EVIDENCE, weigh_fit
from scoiget.model.trunks import find_trunks, grow_trunks
from scoiget.preprocess.neighbors import averaging_matrix

# Correlations of two profiles. Pieces are taken as one tumor above the first, and clones that touch above the second.
RELATED_PIECES, RELATED_CLONES = 0.5, 0.25


@dataclass(frozen=True)
class Fit:
    """Some spots (`rows`) and their best fit, which is None or weak where they hold no tumor.

    `evidence` has every chromosome, and `problem` the autosomes.
    """

    rows: np.ndarray
    evidence: Evidence
    problem: Problem
    mixture: Mixture | None
    alleles: Alleles | None = None

    @property
    def is_tumor(self) -> bool:
        return weigh_fit(self.problem, self.mixture) > 0


@dataclass(frozen=True)
class _Start:
    fit: Fit
    scanner: Scanner
    trunks: list[Mixture]


def fit_tumors(tissue: Tissue, *, ploidy: float | None, smooth: Callable[[Readings, Graph], Estimate]) -> list[Fit]:
    """A fit for each tumor, and for each piece that holds none. Only wholly declared pieces are in several fits."""
    is_reference = (np.bincount(tissue.piece, ~tissue.declared) == 0)[tissue.piece]

    def start(members: np.ndarray) -> _Start:
        rows = np.flatnonzero(members | is_reference)
        evidence = tissue.gather(rows)
        xy = None if tissue.xy is None else tissue.xy[rows]
        graph = link_spots(xy, tissue.expression[rows], evidence.depth, tissue.section[rows])
        autosomes = slice(np.count_nonzero(evidence.bins.is_autosome))  # Sex chromosomes come last.
        problem = Problem(evidence.select(autosomes), graph, tissue.declared[rows], ploidy, smooth)
        scanner = Scanner(problem)
        trunks = find_trunks(problem, scanner)
        return _Start(Fit(rows, evidence, problem, trunks[0] if trunks else None), scanner, trunks)

    def finish(begun: _Start) -> Fit:
        fit = begun.fit
        mixture = find_clones(fit.problem, begun.scanner, begun.trunks) if fit.is_tumor else fit.mixture
        return Fit(fit.rows, fit.evidence, fit.problem, mixture)

    # Without a trusted atlas, a piece can be judged only against the others.
    piece = tissue.piece if tissue.has_atlas and not tissue.probe_panel else 0 * tissue.piece
    codes = np.unique(piece[~is_reference]) if not is_reference.all() else [0]
    starts = [start(piece == code) for code in codes]
    family, fits = _relate_pieces(starts), []
    for members in (np.flatnonzero(family == code) for code in np.unique(family)):
        fit = finish(starts[members[0]] if len(members) == 1 else start(np.isin(piece, np.take(codes, members))))
        territories = _split_unrelated(tissue, fit)
        apart = [finish(start(territory)) for territory in territories]
        fits += apart if sum(one.is_tumor for one in apart) > 1 else [fit]
    if tissue.alleles is None:
        return fits
    return _add_alleles(tissue.alleles, fits, lambda rows: finish(start(np.isin(np.arange(len(piece)), rows))))


def _add_alleles(alleles: Alleles, fits: list[Fit], fit_rows: Callable[[np.ndarray], Fit]) -> list[Fit]:
    """Refine each fit. Pieces whose tumors only the alleles show are then fitted as one where their LOH agrees."""

    def refine(fit: Fit) -> Fit:
        own = alleles.take(fit.rows)
        return replace(fit, mixture=add_alleles(fit.problem, own, fit.mixture), alleles=own)

    refined, hidden, loh = [], [], []
    for before in fits:
        fit = refine(before)
        if fit.mixture and isinstance(fit.mixture.copies, Haplotypes) and not before.is_tumor:
            hidden.append(fit)
            loh.append(fit.mixture.copies.loh[:1])
        else:
            refined.append(fit)
    family = connected_components(_correlate(*loh) > RELATED_PIECES, directed=False)[1] if hidden else []
    for code in np.unique(family):
        members = [fit for fit, own in zip(hidden, family, strict=True) if own == code]
        refined += members if len(members) == 1 else [refine(fit_rows(np.hstack([fit.rows for fit in members])))]
    return refined


def _relate_pieces(starts: list[_Start]) -> np.ndarray:
    """Number the pieces so that those of one tumor share a number."""
    tumors = [(index, one.trunks[0].levels) for index, one in enumerate(starts) if one.fit.is_tumor]
    related = np.eye(len(starts), dtype=bool)
    for index, start in enumerate(starts):
        if start.fit.is_tumor:
            for other, levels in tumors:
                related[index, other] = _correlate(start.trunks[0].levels, levels)[0, 1] > RELATED_PIECES
        elif tumors:  # Too little tumor to be found unaided may still be recognized.
            support = [_recognize(start.fit.problem, levels) for _, levels in tumors]
            related[index, tumors[int(np.argmax(support))][0]] = max(support) > TUMOR_EVIDENCE / 3
    return connected_components(related, directed=False)[1]


def _recognize(problem: Problem, levels: np.ndarray) -> float:
    """The evidence for a tumor like a known one, in the spots that look most like it."""
    sections = np.zeros((problem.evidence.section.max() + 1, 1))
    likeness = problem.graph.ring @ project_spots(problem.evidence, sections, levels)[0][:, 0]
    trunks = grow_trunks(problem, [(likeness - np.median(likeness)).clip(0), np.ones(len(likeness))])
    alike = [trunk for trunk in trunks if _correlate(trunk.levels, levels)[0, 1] > RELATED_PIECES]
    return max((trunk.copies.evidence for trunk in alike), default=0.0)


def _correlate(*levels: np.ndarray) -> np.ndarray:
    """Correlations between profiles about their medians. Amplicons are cut off, so that one can't decide."""
    stacked = np.vstack(levels).clip(max=0.75)
    stacked -= np.median(stacked, axis=1, keepdims=True)
    stacked /= np.linalg.norm(stacked, axis=1, keepdims=True) + 1e-9
    return stacked @ stacked.T


def _split_unrelated(tissue: Tissue, fit: Fit) -> list[np.ndarray]:
    """Where some clones share nothing with the others: the spots nearest to each set of related ones."""
    if fit.mixture is None or len(fit.mixture.levels) == 1:
        return []
    measured = fit.mixture.pools.measure_clones(fit.problem.evidence.bins)
    count, family = connected_components(_correlate(measured) > RELATED_CLONES, directed=False)
    if count == 1:
        return []
    spots, graph = fit.mixture.spots, fit.problem.graph
    home = family[spots.estimate.membership.argmax(1)]
    rich = spots.is_rich & (averaging_matrix(graph.nearest, graph.depth) @ spots.is_rich > 0.3)
    xy = None if tissue.xy is None else tissue.xy[fit.rows]
    place = graph.expression if xy is None or np.isnan(xy).any() else xy
    for code in np.unique(tissue.section[fit.rows]):
        inside = tissue.section[fit.rows] == code
        if (inside & rich).any():
            home[inside] = home[inside & rich][KDTree(place[inside & rich]).query(place[inside])[1]]
    return [np.isin(np.arange(len(tissue.section)), fit.rows[home == code]) for code in np.unique(home)]
