"""A simulated patient: sections that share one clone tree."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from scoiget.simulate.alleles import Genotype, draw_alleles, draw_genotype, share_haplotypes
from scoiget.simulate.design import Design
from scoiget.simulate.evolution import UNRELATED, Tree, grow_tree
from scoiget.simulate.expression import draw_counts, draw_profiles, list_genes
from scoiget.simulate.tissue import Tissue, lay_out_tissue


@dataclass(frozen=True)
class Section:
    name: str
    tissue: Tissue
    counts: sparse.csr_matrix  # spots x genes
    glass_counts: sparse.csr_matrix  # the same for `tissue.glass`
    alleles: tuple[sparse.csr_matrix, sparse.csr_matrix] | None = None  # spots x sites: one allele, and both


@dataclass(frozen=True)
class Patient:
    design: Design
    genes: pd.DataFrame
    tree: Tree
    sections: list[Section]
    genotype: Genotype | None = None

    def tabulate_spots(self) -> pd.DataFrame:
        """The truth about every spot of every section."""
        spots = pd.concat([section.tissue.spots.assign(sample=section.name) for section in self.sections])
        return spots[["sample", "barcode", "region", "clone", "tumor_fraction"]].reset_index(drop=True)


def simulate_patient(design: Design) -> Patient:
    """Draw a patient. The same design gives the same patient."""
    rng = np.random.default_rng(design.seed)
    genes = list_genes()
    tree = grow_tree(genes, design, rng)
    profiles = draw_profiles(genes, tree, rng)
    sections = []
    for number in range(1, design.sections + 1):
        tissue = lay_out_tissue(design, _list_tumors(design, tree, last=number == design.sections), rng)
        batch = rng.lognormal(0, design.batch_effect if design.sections > 1 else 0, len(genes))
        seen = {population: profile * batch for population, profile in profiles.items()}
        counts = draw_counts(tissue, seen, depth=design.counts, spill=design.spill, rng=rng)
        sections.append(Section(f"section{number}", tissue, counts[: design.spots], counts[design.spots :]))
    if not design.alleles:
        return Patient(design, genes, tree, sections)
    # Drawn last, so that the gene counts are those of the same design without alleles.
    genotype, first = draw_genotype(genes, rng), share_haplotypes(tree, genes)
    sections = [
        replace(
            one, alleles=draw_alleles(one.counts, one.tissue, profiles, first, genotype, spill=design.spill, rng=rng)
        )
        for one in sections
    ]
    return Patient(design, genes, tree, sections, genotype)


def _list_tumors(design: Design, tree: Tree, *, last: bool) -> list[list[str]]:
    """The clones of each tumor in a section. A second tumor shares the only section, or has the last to itself."""
    first = tree.clones[: design.clones]
    if design.second_tumor and last:
        return [first, [UNRELATED]] if design.sections == 1 else [[UNRELATED]]
    return [first[:-1] if design.private_clone and not last else first]
