"""The most parsimonious tree of a few clones, rooted at the unchanged state (Sankoff 1975).

A character is a stretch of genome, and its states are its levels of copy number, in order. A clone's call is a cost on
each state, not a certainty, so a borderline call is overruled where that saves an event. Costs are in nats.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

EVENT_COST = 3.0  # a call needs odds of 20 to 1 to stand for an event of its own
BEAM = 105  # every tree of five clones, so the search is exact up to six
TOLERANCE = 1e-9

Tree = int | tuple["Tree", "Tree"]  # a clone's number, or two subtrees in the order of their lowest clones
Clade = frozenset[int]


class Parsimony:
    """Scores trees against `costs`, clones x characters x states. The state `neutral` is the unchanged one."""

    def __init__(self, costs: np.ndarray, *, neutral: int) -> None:
        self.costs, self.neutral = costs, neutral
        steps = range(-neutral, costs.shape[2] - neutral)
        self._step_costs = EVENT_COST * np.array([[_price_step(first, last) for last in steps] for first in steps])
        self._stems: dict[Tree, np.ndarray] = {}

    def search(self) -> Tree:
        """Add the clones one by one, keeping the best trees so far; then prune and regraft while that helps."""
        trees: list[Tree] = [0]
        for clone in range(1, len(self.costs)):
            grown = (new for tree in trees for new in _graft(tree, clone))
            trees = sorted(grown, key=lambda tree: self.score(tree).sum())[:BEAM]
        return self._climb(trees[0], np.ones(self.costs.shape[1]), far=True)

    def bootstrap(self, tree: Tree, *, replicates: int, seed: int) -> Counter[Clade]:
        """Count the resamplings of the characters whose best tree has each clade, with an event on its branch."""
        rng = np.random.default_rng(seed)
        n_characters = self.costs.shape[1]
        counts: Counter[Clade] = Counter()
        changes: dict[Tree, dict[Clade, np.ndarray]] = {}
        for _ in range(replicates if n_characters else 0):
            drawn = rng.multinomial(n_characters, np.full(n_characters, 1 / n_characters))
            # The jitter breaks ties at random, not in favor of the tree that the search starts from.
            best = self._climb(tree, drawn * rng.uniform(0.99, 1.01, n_characters), far=False)
            if best not in changes:
                changes[best] = {list_clones(node): above != own for node, above, own in self.reconstruct(best)}
            counts.update(clade for clade, changed in changes[best].items() if drawn @ changed)
        return counts

    def score(self, tree: Tree) -> np.ndarray:
        """Each character's least cost on a tree that descends from an unchanged cell."""
        return self._stem(tree)[:, self.neutral]

    def reconstruct(self, tree: Tree, above: np.ndarray | None = None) -> Iterator[tuple[Tree, np.ndarray, np.ndarray]]:
        """Yield each node from the top down, with its parent's states and its own."""
        above = np.full(self.costs.shape[1], self.neutral) if above is None else above
        own = (self._step_costs[above] + self._below(tree)).argmin(axis=1)
        yield tree, above, own
        for child in tree if isinstance(tree, tuple) else ():
            yield from self.reconstruct(child, own)

    def _below(self, tree: Tree) -> np.ndarray:
        """Characters x states: the cost of a subtree, given the state of its top."""
        return self.costs[tree] if isinstance(tree, int) else self._stem(tree[0]) + self._stem(tree[1])

    def _stem(self, tree: Tree) -> np.ndarray:
        """The same with the branch above it, given the state of its parent."""
        if tree not in self._stems:
            self._stems[tree] = (self._step_costs + self._below(tree)[:, None, :]).min(axis=2)
        return self._stems[tree]

    def _climb(self, tree: Tree, weights: np.ndarray, *, far: bool) -> Tree:
        while True:
            moves = (new for rest, cut in _prune(tree) for new in _graft(rest, cut)) if far else _swap(tree)
            best = min(moves, key=lambda candidate: self.score(candidate) @ weights, default=tree)
            if (self.score(tree) - self.score(best)) @ weights < TOLERANCE:
                return tree
            tree = best


def list_clones(tree: Tree) -> Clade:
    """The clones at the tips of a subtree."""
    return frozenset([tree]) if isinstance(tree, int) else list_clones(tree[0]) | list_clones(tree[1])


def _price_step(first: int, last: int) -> float:
    """In events, between two levels counted from neutral.

    A change rarely reverts, least of all a loss: one reversal costs more than the same event arising twice, so a clone
    that lacks an event is placed before it.
    """
    if first * last < 0:
        return min(_price_step(first, 0) + _price_step(0, last), 3.0)
    if abs(last) >= abs(first):
        return 0.0 if first == last else 0.9 + 0.1 * abs(last - first)
    return 1.5 if first > 0 and first - last == 1 else 2.5


def _join(first: Tree, second: Tree) -> Tree:
    return (first, second) if _lowest(first) < _lowest(second) else (second, first)


def _lowest(tree: Tree) -> int:
    return tree if isinstance(tree, int) else _lowest(tree[0])


def _sides(tree: Tree) -> list[tuple[Tree, Tree]]:
    return [] if isinstance(tree, int) else [tree, (tree[1], tree[0])]


def _graft(tree: Tree, scion: Tree) -> Iterator[Tree]:
    """Every tree made by attaching `scion` to one branch."""
    yield _join(tree, scion)
    for child, other in _sides(tree):
        yield from (_join(new, other) for new in _graft(child, scion))


def _prune(tree: Tree) -> Iterator[tuple[Tree, Tree]]:
    """Every way to cut off a subtree: what is left, and the cutting."""
    for child, other in _sides(tree):
        yield other, child
        yield from ((_join(rest, other), cut) for rest, cut in _prune(child))


def _swap(tree: Tree) -> Iterator[Tree]:
    """Every tree one nearest-neighbor interchange away."""
    for child, other in _sides(tree):
        yield from (_join(_join(stays, other), rises) for stays, rises in _sides(child))
        yield from (_join(new, other) for new in _swap(child))
