"""What each population of cells expresses, and counts drawn from mixtures of them."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from scoiget.genome.atlas import PSEUDOCOUNT_NTPM, load_atlas
from scoiget.genome.genes import load_genes
from scoiget.simulate.draws import keep_stable
from scoiget.simulate.evolution import UNRELATED, Tree
from scoiget.simulate.spill import spill_rna
from scoiget.simulate.tissue import Tissue, draw_field

GENOME = "GRCh38"
CELL_TYPES = {
    "epithelium": "Breast glandular cells",
    "fibroblasts": "Fibroblasts",
    "macrophages": "Macrophages",
    "lymphocytes": "T-cells",
    "endothelium": "Endothelial cells",
}
AMBIENT_NTPM = 0.3  # stray RNA, so that no gene is quite silent

# Standard deviations of a gene's natural log. None of these follows the genome, so none is copy number.
PLATFORM_SD = 0.6  # between the atlas and the slide
CELL_TYPE_SD = 0.15  # between the atlas's cells and this patient's
TUMOR_SD = 0.3  # between benign epithelium and all clones
CLONE_SD = 0.1  # between clones
PROGRAM_SD = 0.25  # between the expression programs that ebb and flow over the section
N_PROGRAMS = 4

DOSAGE_MEAN, DOSAGE_SD = 0.85, 0.25  # expression goes as copies ** response, with a response for each gene
DEPTH_SD = 0.3
LOWEST_CAPTURE = 0.25  # uniform from here to 1 gives the overdispersion of a negative binomial of size 8
DRAWS_PER_BLOCK = 4_000_000


def list_genes() -> pd.DataFrame:
    """The atlas's genes, in genome order."""
    genes = load_genes(GENOME)
    return genes[genes.index.isin(load_atlas().gene_ids)]


def draw_profiles(genes: pd.DataFrame, tree: Tree, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each population's expression under each program, as programs x genes on an arbitrary scale."""

    def vary(sd: float, *shape: int) -> np.ndarray:
        return rng.lognormal(0, sd, (*shape, len(genes)))

    atlas = load_atlas()
    logs = pd.DataFrame(atlas.profiles, atlas.gene_ids, atlas.names).loc[genes.index]
    shared = vary(PLATFORM_SD) * vary(PROGRAM_SD, N_PROGRAMS)
    profiles = {}
    for population, name in CELL_TYPES.items():
        ntpm = (np.exp(logs[name].to_numpy()) - PSEUDOCOUNT_NTPM).clip(0) + AMBIENT_NTPM
        profiles[population] = ntpm * vary(CELL_TYPE_SD) * shared
    tumor = profiles["epithelium"] * vary(TUMOR_SD)
    response = rng.normal(DOSAGE_MEAN, DOSAGE_SD, len(genes)).clip(0, 1.3)
    for clone in tree.clones:
        origin = profiles["epithelium"] * vary(TUMOR_SD) if clone == UNRELATED else tumor
        dosage = tree.count_copies(clone, genes) / tree.count_usual_copies(clone)
        profiles[clone] = origin * vary(CLONE_SD) * dosage**response
    return profiles


def draw_counts(
    tissue: Tissue, profiles: dict[str, np.ndarray], *, depth: int, spill: float, rng: np.random.Generator
) -> sparse.csr_matrix:
    """Spots, and then those of `tissue.glass`, x genes. Epithelium holds more RNA than stroma, and depth drifts."""
    n_spots = len(tissue.xy)
    components = np.concatenate([profiles[population] for population in tissue.shares])
    components /= components.sum(axis=1, keepdims=True)
    programs = softmax([1.5 * draw_field(tissue.xy, rng) for _ in range(N_PROGRAMS)], axis=0).T
    shares = tissue.shares.to_numpy()
    stroma = tissue.spots["region"].isin(["stroma", "invasion"]).to_numpy()
    size = np.exp(0.15 * draw_field(tissue.xy, rng) + rng.normal(0, DEPTH_SD, n_spots)) * np.where(stroma, 0.6, 1)
    molecules = depth * size / np.median(size) / np.mean([LOWEST_CAPTURE, 1])
    expected = (molecules[:, None, None] * shares[:, :, None] * programs[:, None, :]).reshape(n_spots, -1)
    if spill:
        expected = spill_rna(expected, tissue, spill)

    blocks = []
    step = max(DRAWS_PER_BLOCK // max(depth, 50), 1)
    for start in range(0, len(expected), step):
        blocks.append(_draw_block(rng.poisson(expected[start : start + step]), components, rng))
    return sparse.vstack(blocks, format="csr")


def _draw_block(totals: np.ndarray, components: np.ndarray, rng: np.random.Generator) -> sparse.csr_matrix:
    """Deal each component's molecules to the spots, so that the work goes with the counts, not with spots x genes."""
    n_spots, n_genes = len(totals), components.shape[1]
    starts = np.arange(n_spots + 1, dtype=np.int32) * n_genes
    dealt = []
    for total, chances in zip(totals.T, components, strict=True):
        genes = np.repeat(np.arange(n_genes), keep_stable(rng).multinomial(total.sum(), chances))
        dealt.append(np.repeat(starts[:-1], total) + rng.permutation(genes).astype(np.int32))
    cells, counts = np.unique(np.concatenate(dealt), return_counts=True)
    counts = keep_stable(rng).binomial(counts, rng.uniform(LOWEST_CAPTURE, 1, len(counts))).astype(np.int32)
    cells, counts = cells[counts > 0], counts[counts > 0]
    return sparse.csr_matrix((counts, cells % n_genes, np.searchsorted(cells, starts)), shape=(n_spots, n_genes))
