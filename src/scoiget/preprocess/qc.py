"""Which spots are kept, in what order, and which genes each section could have seen."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from scoiget.errors import InputError
from scoiget.io.barcodes import find_rises
from scoiget.io.section import Section

RIBOSOMAL = r"M?RP[LS](?:\d+[AXL]?|P[012]|A)$"  # about 160 genes, in every cell and left out of 10x's probe sets
MAX_PANEL_RIBOSOMAL = 10
MIN_SEEN_GENES = 5000  # a shorter list may lack them by chance
PANEL_GENES = range(15_000, 22_000)  # the probe sets have 18,000 to 19,500
# These histones have no poly(A) tail. Probes find 350 or more per million counts, and oligo(dT) about 10 in adults.
UNTAILED = r"H1[-F][1345]$"
MIN_UNTAILED_SHARE = 50e-6
# Sections joined on the union of their genes have zeros where a gene was not assayed. A gene expected this often is
# never zero by chance, and tissues differ in far fewer such genes than panels do.
SURELY_SEEN_COUNTS = 50
MIN_UNSEEN_SHARE = 0.02


def sort_spots(section: Section, codes: np.ndarray) -> np.ndarray:
    """Return the rows by section and barcode, so that the input's order never matters; refuse repeated barcodes."""

    def find_ties(barcodes: pa.Array, codes: np.ndarray) -> np.ndarray:
        return (codes[:-1] > codes[1:]) | ((codes[:-1] == codes[1:]) & ~find_rises(barcodes))

    if not find_ties(section.barcodes, codes).any():
        return np.arange(len(codes))
    keys = pa.table({"section": codes, "barcode": section.barcodes})
    order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy().astype(np.int64)
    repeated = order[1:][find_ties(section.barcodes.take(order), codes[order])]
    if len(repeated):
        raise InputError(
            f"{section.path} repeats {len(repeated):,} barcodes, such as {section.barcodes[repeated[0]].as_py()!r}. "
            "List each spot once; if it holds several sections, name their column with --sample-key."
        )
    return order


def take_rows(counts: sp.csr_matrix, rows: np.ndarray) -> sp.csr_matrix:
    """Return these rows. If they are in order, the arrays of `counts` are reused, which saves a copy."""
    if (np.diff(rows) <= 0).any():
        return counts[rows]
    if len(rows) < counts.shape[0]:
        dropped = np.ones(counts.shape[0], bool)
        dropped[rows] = False
        counts.data[np.repeat(dropped, np.diff(counts.indptr))] = 0
        counts.eliminate_zeros()
    pointers = np.append(counts.indptr[rows], counts.indptr[-1])
    return sp.csr_matrix((counts.data, counts.indices, pointers), shape=(len(rows), counts.shape[1]))


def sum_rows(counts: sp.spmatrix, columns: np.ndarray | None = None) -> np.ndarray:
    """Row sums, over the flagged columns or all; in 32 bits where they fit, which saves a copy of the matrix."""
    bound = counts.data.sum(dtype=np.int64)
    weights = np.ones(counts.shape[1], bool) if columns is None else columns
    return (counts @ weights.astype(np.int32 if bound < 2**31 else np.int64)).astype(np.int64)


def sum_sections(counts: sp.csr_matrix, codes: np.ndarray) -> np.ndarray:
    """Counts of each gene (rows) in each section (columns), for spots that are sorted by section."""
    edges = np.searchsorted(codes, np.arange(codes.max() + 2))
    blocks = [counts] if len(edges) == 2 else (counts[a:b] for a, b in pairwise(edges))
    return np.column_stack([sum_rows(block.T) for block in blocks])


def detect_probe_panels(totals: np.ndarray, symbols: pd.Series) -> np.ndarray:
    """Flag the sections that were read with probes, where the file doesn't say.

    They lack the ribosomal protein genes. So do lists that users have filtered, hence a second sign: the length of
    a probe set, or RNA that only probes can see.
    """
    ribosomal, untailed = (symbols.str.match(genes, case=False).to_numpy() for genes in (RIBOSOMAL, UNTAILED))
    seen = totals > 0
    lacking = (seen.sum(axis=0) >= MIN_SEEN_GENES) & (seen[ribosomal].sum(axis=0) <= MAX_PANEL_RIBOSOMAL)
    sees_untailed = totals[untailed].sum(axis=0) > MIN_UNTAILED_SHARE * totals.sum(axis=0)
    return lacking & (sees_untailed | (len(symbols) in PANEL_GENES))


def find_panels(totals: np.ndarray, probe_panels: np.ndarray) -> np.ndarray:
    """Flag the genes that each section of one matrix assayed: all, unless its zeros show that it has a panel."""
    on_panel = np.ones(totals.shape, bool)
    if totals.shape[1] > 1:
        depths = totals.sum(axis=0)
        sure = np.outer((totals / depths).max(axis=1), depths) >= SURELY_SEEN_COUNTS
        unseen = (sure & (totals == 0)).sum(axis=0) > MIN_UNSEEN_SHARE * sure.sum(axis=0)
        on_panel[:, unseen | probe_panels] = totals[:, unseen | probe_panels] > 0
    elif probe_panels[0] and len(totals) >= PANEL_GENES.stop:
        # A raw matrix lists the whole reference, about twice the genes that have probes.
        on_panel = totals > 0
    return on_panel
