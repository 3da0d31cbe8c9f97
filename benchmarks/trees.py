"""How often the clone tree is right, on simulated patients taken through the whole method.

A relation is an unordered pair of true clones: one descends from the other, or neither does. A true clone stands for
the found clone that holds most of its spots, and a pair counts as wrong if either was missed or both were merged.
"""

import itertools
import tempfile
from collections import Counter
from pathlib import Path

import click
import pandas as pd
from anndata import AnnData

from scoiget.downstream.tree import list_ancestors
from scoiget.result import Result
from scoiget.simulate.design import Design
from scoiget.simulate.folders import write_patient
from scoiget.simulate.patient import Patient, simulate_patient
from scoiget.stages.call import call_clones
from scoiget.stages.evolve import evolve
from scoiget.stages.infer import infer
from scoiget.stages.run import read_inputs

CLONES = (3, 4, 5, 2)  # taken in turn; every third patient has a hidden founder


def analyze(patient: Patient) -> AnnData:
    with tempfile.TemporaryDirectory() as folder:
        return evolve(call_clones(infer(read_inputs(write_patient(patient, Path(folder))))), bootstraps=0)


def match_clones(patient: Patient, adata: AnnData) -> dict[str, str]:
    """The found label of most of each true clone's spots."""
    found = adata.obs[["sample", "barcode", "clone"]].astype(str)
    spots = patient.tabulate_spots().merge(found, on=["sample", "barcode"], suffixes=("", "_found"))
    return pd.crosstab(spots["clone"], spots["clone_found"]).idxmax(axis=1).to_dict()


def relate(parents: dict[str, str], first: str, second: str) -> tuple[bool, bool]:
    """Whether the first is an ancestor of the second, and the reverse."""
    return first in list_ancestors(parents, second), second in list_ancestors(parents, first)


def score(patient: Patient, adata: AnnData) -> Counter:
    """Count the pairs, those whose clones were both found, and those that each method relates rightly."""
    result = Result(adata)
    nodes, matched = result.tree["nodes"], match_clones(patient, adata)
    trees = {"tree": dict(zip(nodes["node"], nodes["parent"], strict=True)), "paga": {}}
    if result.paga is not None:
        trees["paga"] = dict(zip(adata.obs["clone"].cat.categories, result.paga["parents"], strict=True))
    counts = Counter()
    for pair in itertools.combinations(patient.tree.clones, 2):
        counts["pairs"] += 1
        found = [matched.get(clone) for clone in pair]
        if len(set(found) & set(result.clones)) == 2:
            counts["found"] += 1
            truth = relate(patient.tree.parents, *pair)
            counts.update(name for name, parents in trees.items() if relate(parents, *found) == truth)
    return counts


@click.command(help=__doc__)
@click.option("--patients", type=click.IntRange(1), default=24, show_default=True)
@click.option("--spots", default=Design.spots, show_default=True)
@click.option("--depth", default=Design().counts, show_default=True)
@click.option("--seed", default=0, show_default=True, help="Of the first patient.")
def main(patients: int, spots: int, depth: int, seed: int) -> None:
    click.echo("| Seed | Hidden founder | Clones | Found | Pairs | Both found | Tree right | PAGA right |")
    click.echo("|---" * 8 + "|")
    total = Counter()
    for number in range(seed, seed + patients):
        design = Design(
            spots=spots, depth=depth, clones=CLONES[number % len(CLONES)], hidden_founder=number % 3 == 1, seed=number
        )
        patient = simulate_patient(design)
        adata = analyze(patient)
        total += (counts := score(patient, adata))
        cells = [number, "yes" if design.hidden_founder else "no", design.clones, len(Result(adata).clones)]
        cells += [counts[key] for key in ("pairs", "found", "tree", "paga")]
        click.echo(f"| {' | '.join(map(str, cells))} |")
    for key, title in (("pairs", "All pairs"), ("found", "Pairs whose clones were both found")):
        tree, paga = (total[name] / max(total[key], 1) for name in ("tree", "paga"))
        click.echo(f"\n{title} ({total[key]}): tree {tree:.1%} right, PAGA {paga:.1%}")


if __name__ == "__main__":
    main()
