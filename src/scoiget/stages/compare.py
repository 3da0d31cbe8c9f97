"""The compare stage: a result against DNA segments."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget.downstream.dna import SCORES, compare_arms, look_up_dna, score_profile
from scoiget.errors import InputError
from scoiget.genome.cytobands import load_cytobands
from scoiget.genome.genes import load_genes, resolve_genome
from scoiget.io.dna import read_segments
from scoiget.io.tsv import write_table
from scoiget.report.style import save_figure
from scoiget.report.validation import WHOLE, plot_comparison
from scoiget.result import Result, add_warning, require_stage
from scoiget.stages.tables import name_arms, tabulate_genes

logger = logging.getLogger(__name__)

MIN_GENES = 50
OVERHANG_BP = 1_000_000  # callers round a chromosome's last segment up to a whole bin
MIN_ALIKE_R, MAX_DILUTED = 0.5, 0.6  # profiles of one shape, of which the DNA's is this much flatter
ARM_COLUMNS = ["profile", "arm", "n_genes", "dna_log2", "log2", "dna_call", "call", "agrees"]


def compare(adata: AnnData, *, dna: str | Path, dna_genome: str, dna_sample: str | None = None) -> AnnData:
    """Score the whole tumor and each clone against DNA segments, into `uns["compare"]`: `scores`, `arms`, `genes`."""
    return _score_dna(adata, _read_dna(dna, dna_genome=dna_genome, dna_sample=dna_sample))


def plan_comparison(**options: Any) -> Callable[[AnnData, Path], None]:
    """Read the DNA now, and return a function that compares a result with it and writes into a folder."""
    segments = _read_dna(**options)
    return lambda adata, folder: write_comparison(_score_dna(adata, segments), folder)


def write_comparison(adata: AnnData, folder: Path) -> None:
    """Write compare.tsv, compare_arms.tsv and the overlay, figures/compare.png and .pdf."""
    comparison = Result(adata).comparison
    write_table(comparison["scores"], folder / "compare.tsv")
    write_table(comparison["arms"], folder / "compare_arms.tsv")
    save_figure(plot_comparison(comparison["genes"], comparison["scores"]), folder, "compare")


def _read_dna(dna: str | Path, *, dna_genome: str, dna_sample: str | None = None) -> pd.DataFrame:
    """Read segments for `_score_dna`, with their genome build in `attrs`."""
    genome = resolve_genome(dna_genome)
    segments = read_segments(dna, sample=dna_sample)
    segments.attrs = {"path": str(dna), "genome": genome}
    return segments


def _score_dna(adata: AnnData, segments: pd.DataFrame) -> AnnData:
    """`compare`, on segments already read. Genes carry the result over to the DNA's build."""
    require_stage(adata, "call")
    path, genome = segments.attrs["path"], segments.attrs["genome"]
    lengths = load_cytobands(genome).groupby("chromosome")["end"].max()
    if (segments["end"] > segments["chromosome"].map(lengths) + OVERHANG_BP).any():
        add_warning(adata, f"Some DNA segments run past their chromosome's end in {genome}. Check --dna-genome.")
    clones = list(Result(adata).clones)
    genes = tabulate_genes(adata).assign(arm=name_arms(adata))
    if Result(adata).verdict == "inconclusive":
        add_warning(adata, "The result is inconclusive, so there is nothing to compare with the DNA.")
        genes, profiles = genes.iloc[:0].assign(dna=0.0), []
    else:
        genes = genes[genes["assessed"]] if clones or genes["assessed"].any() else genes
        # One X is normal in a man, no file says whose it is, and losing a woman's silent X changes no expression.
        genes = genes[~genes["chromosome"].isin(["chrX", "chrY"])]
        genes = genes.assign(dna=look_up_dna(load_genes(genome).reindex(genes["gene_id"]), segments)).dropna()
        if len(genes) < MIN_GENES:
            raise InputError(
                f"The segments of {path} cover {len(genes)} assessed genes, and {MIN_GENES} are needed. Check that "
                f"they are in base pairs, and that {genome} is their build and of the result's species."
            )
        genes[WHOLE] = np.log2(np.exp2(genes[clones]) @ _weigh_clones(adata, clones)) if clones else 0.0
        profiles = [WHOLE, *clones]
        if "log2" in segments:
            _note_dilution(adata, genes[WHOLE].to_numpy(float), genes["dna"].to_numpy())
    Result(adata).comparison = _tabulate(genes, profiles)
    for score in Result(adata).comparison["scores"].itertuples():
        logger.info(
            "%s against DNA: r %.3f, MSE %.3f, %.0f%% of %d arms agree",
            *(score.profile, score.pearson_r, score.mse, 100 * score.arm_agreement, score.n_arms),
        )
    return adata


def _note_dilution(adata: AnnData, inferred: np.ndarray, dna: np.ndarray) -> None:
    """Ratios are those of the DNA sample as it was, and its normal cells shrink every change alike."""
    ours, theirs = np.exp2(inferred) - 1, np.exp2(dna) - 1
    if (
        score_profile(inferred, dna)["pearson_r"] > MIN_ALIKE_R
        and (size := np.sqrt(theirs @ theirs / (ours @ ours))) < MAX_DILUTED
    ):
        add_warning(
            adata,
            f"The DNA's changes are {size:.0%} of the size of these, as in a sample with many normal cells. That "
            "hardly moves pearson_r, but inflates the distances and hides changed arms. Copies corrected for purity, "
            "as from ASCAT, FACETS or `cnvkit call --purity`, compare better.",
        )


def _weigh_clones(adata: AnnData, clones: list[str]) -> np.ndarray:
    """Each clone's share of the tumor cells, as bulk DNA would sample them."""
    cells = adata.obs["tumor_fraction"].groupby(adata.obs["clone"], observed=False).sum()[clones].to_numpy() + 1e-9
    return cells / cells.sum()


def _tabulate(genes: pd.DataFrame, profiles: list[str]) -> dict[str, pd.DataFrame]:
    scores, arms = [], []
    for profile in profiles:
        inferred, dna = genes[profile].to_numpy(float), genes["dna"].to_numpy()
        arms.append(compare_arms(inferred, dna, genes["arm"].to_numpy()).assign(profile=profile))
        agreement = {"n_arms": len(arms[-1]), "arm_agreement": arms[-1]["agrees"].mean()}
        scores.append({"profile": profile, "n_genes": len(genes), **score_profile(inferred, dna), **agreement})
    return {
        "scores": pd.DataFrame(scores, columns=["profile", "n_genes", *SCORES, "n_arms", "arm_agreement"]),
        "arms": (pd.concat(arms, ignore_index=True) if arms else pd.DataFrame()).reindex(columns=ARM_COLUMNS),
        "genes": genes[["chromosome", "start", "end", "dna", *profiles]].reset_index(drop=True),
    }
