"""From the clones' jointly segmented calls to a tree with events on its branches."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from scoiget.downstream.parsimony import Parsimony, Tree, list_clones

ROOT = "normal"
MODEL_ERROR_LOG2 = 0.1  # expression programs shift a segment by about this, however deep the counts
MIN_COST, MAX_COST = 0.2, 9.0  # of denying a call, in nats: no call outweighs three events
# Calling is cautious, so a clone called neutral may lean toward another clone's event. That counts for the event, as
# does a small prior that events are shared, but for less than an event costs: it never makes one by itself.
SHARING_PRIOR, MAX_MISSED = 0.5, 2.5

NODE_COLUMNS = ["node", "parent", "observed", "clones", "n_events", "support"]
STEP_COLUMNS = ["from_state", "to_state", "from_copies", "to_copies"]
EVENT_COLUMNS = ["node", "chromosome", "start", "end", "type", *STEP_COLUMNS, "log2", "n_genes"]


@dataclass(frozen=True)
class Profiles:
    """The segments (`chromosome`, `start`, `end`, `n_genes`), and arrays with a row for each clone.

    `copies` is -1 where unknown, and then `state` alone counts.
    """

    segments: pd.DataFrame
    state: np.ndarray
    copies: np.ndarray
    log2_raw: np.ndarray
    se: np.ndarray
    confidence: np.ndarray
    median_copies: np.ndarray

    def select(self, rows: np.ndarray) -> Profiles:
        return replace(self, **{field.name: getattr(self, field.name)[rows] for field in fields(self)[1:]})


def build_tree(
    profiles: Profiles, names: Sequence[str], *, tumors: Sequence[int], bootstraps: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the nodes below the root, parents first, and the events on the branch above each.

    Each tumor has a tree of its own, so unrelated tumors share no branch even where they have the same change.
    """
    nodes: list[tuple] = []
    events: list[pd.DataFrame] = []
    for tumor in np.unique(tumors):
        rows = np.flatnonzero(np.asarray(tumors) == tumor)
        _add_tumor(profiles.select(rows), [names[row] for row in rows.tolist()], nodes, events, bootstraps, seed)
    return pd.DataFrame(nodes, columns=NODE_COLUMNS), pd.concat(events, ignore_index=True)[EVENT_COLUMNS]


def list_ancestors(parents: dict[str, str], node: str) -> list[str]:
    """A node's ancestors, from its parent up to the root."""
    return [parents[node], *list_ancestors(parents, parents[node])] if node in parents else []


def number_runs(chromosomes: pd.Series, values: np.ndarray) -> np.ndarray:
    """Number the runs of adjacent segments on one chromosome whose columns of `values` are equal."""
    keys = np.vstack([pd.factorize(chromosomes)[0], values])
    return np.concatenate([[0], np.cumsum(np.diff(keys).any(axis=0))])


def name_steps(steps: pd.DataFrame) -> np.ndarray:
    """The `type` of each row of STEP_COLUMNS. A step back toward neutral is a reversal, not a gain or a loss."""
    before, after = steps["from_state"], steps["to_state"]
    rise = np.sign(np.where(before != after, after - before, steps["to_copies"] - steps["from_copies"]))
    kinds = {"reversal": rise != np.sign(after), "loss": after < 0, "amplification": after == 2}
    return np.select(list(kinds.values()), list(kinds), "gain")


def _add_tumor(
    profiles: Profiles, names: list[str], nodes: list[tuple], events: list[pd.DataFrame], bootstraps: int, seed: int
) -> None:
    """Branches without events are closed up, so a clone with no sure event of its own becomes its sisters' ancestor."""
    levels = _rank_levels(profiles)
    neutral = -int(levels.min(initial=0))
    character, called, costs = _make_characters(profiles, levels, neutral)
    parsimony = Parsimony(costs, neutral=neutral)
    tree = parsimony.search()
    support = parsimony.bootstrap(tree, replicates=bootstraps, seed=seed)
    states = {node: own for node, _, own in parsimony.reconstruct(tree)}
    dropped = np.all([own == neutral for own in states.values()], axis=0)

    def list_children(node: Tree) -> list[Tree]:
        """The subtrees below a node, looking through branches without events."""
        if isinstance(node, int):
            return []
        same = [isinstance(child, tuple) and np.array_equal(states[child], states[node]) for child in node]
        return [
            each for child, skip in zip(node, same, strict=True) for each in (list_children(child) if skip else [child])
        ]

    def add(node: Tree, parent: str, above: np.ndarray) -> None:
        children, own = list_children(node), states[node]
        alike = [child for child in children if isinstance(child, int) and np.array_equal(states[child], own)]
        if isinstance(node, int):
            name = names[node]
        elif (own == neutral).all() and parent == ROOT:  # the clones share no sure event
            for child in children:
                add(child, parent, above)
            return
        elif len(alike) == 1:  # of two such clones, nothing says which came first
            name = names[alike[0]]
            children.remove(alike[0])
        else:
            name = f"ancestor{1 + sum(not row[2] for row in nodes)}"
        clade = list_clones(node)
        # An event too weak to shape the tree still goes on the branch whose clones are exactly its carriers.
        below = np.isin(np.arange(len(names)), list(clade))
        fits = ((called != neutral) == below[:, None]).all(axis=0)
        own = np.where(dropped, np.where(fits, called[below].min(axis=0), above), own)
        before, after = (np.append(each - neutral, 0)[character] for each in (above, own))
        events.append(_list_changes(profiles, levels, below, before, after).assign(node=name))
        share = support[clade] / bootstraps if bootstraps and children else np.nan
        nodes.append((name, parent, name in names, ",".join(names[i] for i in sorted(clade)), len(events[-1]), share))
        for child in children:
            add(child, name, own)

    add(tree, ROOT, np.full(costs.shape[1], neutral))


def _rank_levels(profiles: Profiles) -> np.ndarray:
    """Clones x segments: 0 where neutral; 1, 2, ... for the segment's distinct gains; -1, -2, ... for its losses."""
    sign = np.sign(profiles.state).astype(int)
    size = sign * np.where((profiles.copies >= 0).all(axis=0), profiles.copies, profiles.state)
    levels = np.zeros(sign.shape, int)
    for column in range(sign.shape[1]):
        for side in (-1, 1):
            rows = sign[:, column] == side
            levels[rows, column] = side * (1 + np.unique(size[rows, column], return_inverse=True)[1])
    return levels


def _make_characters(profiles: Profiles, levels: np.ndarray, neutral: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Join segments in which the clones stand in the same order, so that an event counts once.

    Returns each segment's character (-1 if neutral in all), and each clone's call and costs for each character.
    """
    runs = number_runs(profiles.segments["chromosome"], levels)
    changed = np.unique(runs[levels.any(axis=0)])
    called = np.zeros((len(levels), len(changed)), dtype=int)
    costs = np.full((*called.shape, neutral + 1 + levels.max(initial=0)), np.inf)
    for index, run in enumerate(changed):
        here = runs == run
        called[:, index] = neutral + levels[:, here.argmax()]
        precision = 1 / np.clip(np.nan_to_num(profiles.se[:, here], nan=np.inf), 1e-3, 1e3) ** 2
        log2 = np.average(np.nan_to_num(profiles.log2_raw[:, here]), weights=precision, axis=1)
        variance = 1 / precision.sum(axis=1) + MODEL_ERROR_LOG2**2
        seen, prices = _price_levels(levels[:, here.argmax()], log2, variance, profiles.confidence[:, here].max(axis=1))
        costs[:, index, neutral + seen] = prices
    return pd.Index(changed).get_indexer(runs), called, costs


def _price_levels(
    called: np.ndarray, log2: np.ndarray, variance: np.ndarray, confidence: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One character's levels, and clones x levels: the log odds of each clone's call against each other level."""
    seen = np.union1d(called, 0)
    is_call = seen == called[:, None]
    means = np.where(seen == 0, 0, (log2 / variance) @ is_call / np.maximum((1 / variance) @ is_call, 1e-12))
    misfit = (log2[:, None] - means) ** 2 / (2 * variance[:, None])
    odds = misfit - misfit[is_call][:, None]
    sure = np.clip(confidence, 0.5, 1 - 1e-6)
    odds[:, seen == 0] = np.fmin(odds[:, seen == 0], np.log(sure / (1 - sure))[:, None])
    costs = np.where((called == 0)[:, None], np.maximum(odds - SHARING_PRIOR, -MAX_MISSED), np.maximum(odds, MIN_COST))
    return seen, np.where(is_call, 0, np.minimum(costs, MAX_COST))


def _list_changes(
    profiles: Profiles, levels: np.ndarray, below: np.ndarray, before: np.ndarray, after: np.ndarray
) -> pd.DataFrame:
    """The runs of segments that change in one way along a branch, with the copies of each run's longest segment."""
    table = profiles.segments.assign(log2=profiles.log2_raw[below].mean(axis=0)).astype({"chromosome": str})
    median = np.where((profiles.copies >= 0).all(axis=0), np.nan_to_num(profiles.median_copies[0]), -1).astype(int)
    for end, level in {"from": before, "to": after}.items():
        bearer = (levels == level).argmax(axis=0), np.arange(len(level))  # a clone that is at this level
        table[f"{end}_state"] = np.where(level == 0, 0, profiles.state[bearer])
        table[f"{end}_copies"] = np.where(level == 0, median, profiles.copies[bearer])
    table["type"] = name_steps(table)
    table["run"] = number_runs(
        table["chromosome"], np.vstack([before != after, table["from_state"], table["to_state"]])
    )
    table["run"] += number_runs(table["chromosome"], pd.factorize(table["type"])[0])
    table = table[before != after].sort_values("n_genes", ascending=False, kind="stable")
    table["log2"] *= table["n_genes"] / table.groupby("run")["n_genes"].transform("sum")
    firsts = dict.fromkeys(("chromosome", "type", *STEP_COLUMNS), "first")
    return table.groupby("run").agg({**firsts, "start": "min", "end": "max", "log2": "sum", "n_genes": "sum"})
