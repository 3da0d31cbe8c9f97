"""A random clone tree, and the copy-number events on its branches."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scoiget.simulate.design import Design

ROOT, FOUNDER, UNRELATED = "normal", "founder", "unrelated"  # The last is the one clone of a second tumor.
MIN_ARM_GENES = 250  # smaller arms get no event, so that every event can be seen
TRUNK_COPIES = (1, 1, 1, 3, 3)  # single-copy losses and gains that all clones share
X_COPIES = {"p": 3, "q": 1}  # of the active X, so expression follows them
AMPLICON_COPIES, AMPLICON_GENES = 8, 40
PARTIAL_CHANCE, PARTIAL_SHARE = 0.3, 0.7  # some events cover only the outer part of their arm


@dataclass(frozen=True)
class Tree:
    """`events` has a row per event: the `branch` (node) where it arose, its position and its `copies`.

    With alleles it also has `first`, the copies of the first haplotype.
    """

    parents: dict[str, str]  # every node but the root; a parent comes before its children
    clones: list[str]  # the nodes that have cells
    events: pd.DataFrame
    doubled: bool  # the first tumor's genome

    def list_lineage(self, node: str) -> list[str]:
        """The node and its ancestors, without the root."""
        return [] if node == ROOT else [*self.list_lineage(self.parents[node]), node]

    def list_events(self, node: str) -> pd.DataFrame:
        """The events that a node carries, inherited ones too."""
        return self.events[self.events["branch"].isin(self.list_lineage(node))]

    def count_usual_copies(self, node: str) -> int:
        """The copy number outside a node's events, which is also its median."""
        return 4 if self.doubled and node not in (ROOT, UNRELATED) else 2

    def count_copies(self, node: str, genes: pd.DataFrame) -> np.ndarray:
        """Each gene's copy number in a node."""
        return self._paint(node, genes, "copies", self.count_usual_copies(node))

    def count_first(self, node: str, genes: pd.DataFrame) -> np.ndarray:
        """Each gene's copies of the first haplotype in a node."""
        return self._paint(node, genes, "first", self.count_usual_copies(node) // 2)

    def _paint(self, node: str, genes: pd.DataFrame, column: str, usual: int) -> np.ndarray:
        copies = np.full(len(genes), usual)
        for event in self.list_events(node).itertuples():
            inside = (genes["chromosome"] == event.chromosome) & genes["start"].between(event.start, event.end)
            copies[inside.to_numpy()] = getattr(event, column)
        return copies

    def to_newick(self, node: str = ROOT) -> str:
        """The tree, with the number of events as branch lengths."""
        children = ",".join(self.to_newick(child) for child, parent in self.parents.items() if parent == node)
        ending = ";" if node == ROOT else f":{(self.events['branch'] == node).sum()}"
        return (f"({children})" if children else "") + node + ending


def grow_tree(genes: pd.DataFrame, design: Design, rng: np.random.Generator) -> Tree:
    """Draw a tree in which each tumor's events lie on distinct arms. The first tumor's last clone is always a leaf."""
    clones = [f"clone{number + 1}" for number in range(design.clones)]
    nodes = [FOUNDER] * design.hidden_founder + clones
    # A hidden founder can only be inferred if it has two children.
    parents = {
        node: ROOT if index == 0 else nodes[0 if design.hidden_founder and index <= 2 else rng.integers(index)]
        for index, node in enumerate(nodes)
    }
    rows = _draw_events(genes, parents, doubled=design.doubled, rng=rng)
    if design.x_changes:
        on_x = genes[genes["chromosome"] == "chrX"]
        for arm, copies in X_COPIES.items():
            rows.append(_describe_event(nodes[0], on_x[on_x["arm"] == arm], copies * (1 + design.doubled)))
    if design.second_tumor:
        rows += _draw_events(genes, {UNRELATED: ROOT}, doubled=False, rng=rng)
        parents, clones = parents | {UNRELATED: ROOT}, [*clones, UNRELATED]
    events = pd.DataFrame(rows, columns=["branch", "chromosome", "start", "end", "copies"])
    tree = Tree(parents, clones, events, design.doubled)
    return _add_haplotypes(tree, genes, neutral=design.copy_neutral) if design.alleles else tree


def _add_haplotypes(tree: Tree, genes: pd.DataFrame, *, neutral: bool) -> Tree:
    """Each event changes the first haplotype. The trunk also has copy-neutral LOH of the longest arm that is free."""
    events = tree.events
    free = [arm for arm in _list_arms(genes) if not _overlaps(events, arm)]
    if tree.clones and free:
        trunk = next(iter(tree.parents))
        row = _describe_event(trunk, max(free, key=len), tree.count_usual_copies(trunk))
        events = pd.concat([events, pd.DataFrame([row], columns=events.columns)], ignore_index=True)
    usual = events["branch"].map(tree.count_usual_copies)
    copies = usual if neutral else events["copies"]
    return replace(tree, events=events.assign(copies=copies, first=(copies - usual // 2).where(copies != usual, usual)))


def _overlaps(events: pd.DataFrame, arm: pd.DataFrame) -> bool:
    return bool(((events["chromosome"] == arm["chromosome"].iloc[0]) & events["start"].isin(arm["start"])).any())


def _list_arms(genes: pd.DataFrame) -> list[pd.DataFrame]:
    autosomal = genes[~genes["chromosome"].isin(["chrX", "chrY", "chrM"])]
    return [arm for _, arm in autosomal.groupby(["chromosome", "arm"], observed=True) if len(arm) >= MIN_ARM_GENES]


def _draw_events(genes: pd.DataFrame, parents: dict[str, str], *, doubled: bool, rng: np.random.Generator) -> list:
    """One tumor's events. A genome doubles after the trunk's events, so later ones are one copy in four."""
    arms = _list_arms(genes)
    unused = iter(rng.permutation(len(arms)))
    rows = []
    for node, parent in parents.items():
        for copies in (*TRUNK_COPIES, AMPLICON_COPIES) if parent == ROOT else (1, 3):
            span = _choose_span(arms[next(unused)], focal=copies == AMPLICON_COPIES, rng=rng)
            rows.append(_describe_event(node, span, copies + doubled * (copies if parent == ROOT else 2)))
    return rows


def _describe_event(node: str, span: pd.DataFrame, copies: int) -> tuple:
    return node, span["chromosome"].iloc[0], span["start"].iloc[0], span["start"].iloc[-1], copies


def _choose_span(arm: pd.DataFrame, *, focal: bool, rng: np.random.Generator) -> pd.DataFrame:
    if focal:
        first = rng.integers(len(arm) - AMPLICON_GENES)
        return arm.iloc[first : first + AMPLICON_GENES]
    size = round(len(arm) * PARTIAL_SHARE) if rng.random() < PARTIAL_CHANCE else len(arm)
    return arm.head(size) if arm["arm"].iloc[0] == "p" else arm.tail(size)
