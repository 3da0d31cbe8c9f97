"""Learn the HMM's prior, how common and how long each copy number is, from the DNA of real tumors.

    fit_karyotypes.py KARYOTYPES.h5ad

The file has a row for each tumor and a column for each of some evenly spaced autosomal genes: whole copies in
layers["copies"], obs["misfit"] (their mean distance from whole numbers before rounding), and var["gene_ids"]. Where an
event lies is not learned, so no event is called because it is common.
"""

import sys

import anndata
import numpy as np

from scoiget.genome.genes import load_genes
from scoiget.reference.learned import COPIES, DATA

MAX_MISFIT = 0.15
KINDS = {2: 3, 3: 1, 4: 2}  # median copies, and into how many equal groups those tumors are cut by their breakpoints
# Too few tumors have these medians to learn from, so each borrows the pattern of another.
BORROWED, RARE = {1: 2, 5: 3, 6: 4, 7: 3, 8: 4}, 0.002
MIN_CHANGED = 0.02  # Flatter genomes are the null hypothesis, not a kind of tumor.


def count_moves(states: np.ndarray, where: np.ndarray) -> np.ndarray:
    """From x to. Chromosomes are read both ways, so that the prior has no direction."""
    pairs = (states[:, :-1] * len(COPIES) + states[:, 1:])[:, where]
    moves = np.bincount(pairs.ravel(), minlength=len(COPIES) ** 2).reshape(len(COPIES), -1)
    return moves + moves.T


def describe_kind(states: np.ndarray, in_arm: np.ndarray, at_centromere: np.ndarray) -> dict[str, np.ndarray]:
    shares = np.bincount(states.ravel(), minlength=len(COPIES)) + 5.0
    shares /= shares.sum()
    unseen = np.sqrt(np.outer(shares, shares)) * 20 + 0.2  # so that no move is impossible
    within, across = (count_moves(states, where) + unseen for where in (in_arm, at_centromere))
    rates = within / within.sum(1, keepdims=True) * states.shape[1] * (1 - np.eye(len(COPIES)))
    return {"shares": shares, "rates": rates, "centromere": across / across.sum(1, keepdims=True)}


def shift_kind(kind: dict[str, np.ndarray], median: int) -> dict[str, np.ndarray]:
    """The same pattern of changes about another median."""
    source = (np.arange(len(COPIES)) - (median - kind["median_copies"])).clip(0, len(COPIES) - 1)
    shares, rates, across = (
        kind["shares"][source],
        *(kind[key][np.ix_(source, source)] for key in ("rates", "centromere")),
    )
    across = across / across.sum(1, keepdims=True)
    parts = {"shares": shares / shares.sum(), "rates": rates, "centromere": across}
    return parts | {"median_copies": np.array(median), "frequency": np.array(RARE)}


def main(path: str) -> None:
    tumors = anndata.read_h5ad(path)
    genes = load_genes("GRCh38").reindex(tumors.var["gene_ids"]).ffill()
    same_chromosome, same_arm = (
        genes[name].to_numpy()[1:] == genes[name].to_numpy()[:-1] for name in ("chromosome", "arm")
    )
    copies = tumors.layers["copies"][tumors.obs["misfit"].to_numpy() < MAX_MISFIT].astype(int)
    copies = copies[(copies != np.median(copies, axis=1, keepdims=True)).mean(1) > MIN_CHANGED]
    states = np.searchsorted((COPIES[1:] + COPIES[:-1]) / 2, copies)
    kinds = []
    for median, n_groups in KINDS.items():
        own = states[np.median(copies, axis=1) == median]
        order = np.argsort((np.diff(own) != 0).sum(1), kind="stable")
        for rows in np.array_split(order, n_groups):
            kind = describe_kind(own[rows], same_chromosome & same_arm, same_chromosome & ~same_arm)
            kinds.append(kind | {"median_copies": np.array(median), "frequency": np.array(len(rows) / len(states))})
            print(f"{median} copies: {len(rows)} tumors, {kind['shares'][median]:.0%} of the genome at the median")
    for median, model in BORROWED.items():
        kinds.append(shift_kind([kind for kind in kinds if kind["median_copies"] == model][-1], median))
    np.savez_compressed(DATA / "karyotypes.npz", **{key: np.stack([kind[key] for kind in kinds]) for key in kinds[0]})


if __name__ == "__main__":
    main(*sys.argv[1:])
