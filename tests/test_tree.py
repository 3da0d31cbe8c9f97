"""The clone tree, PAGA and the embedding."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoiget.downstream.neighborhood import connect_groups, embed_graph, link_neighbors, sample_points, span_groups
from scoiget.downstream.parsimony import Parsimony, _graft
from scoiget.downstream.tree import Profiles, build_tree, list_ancestors
from scoiget.io.newick import format_newick


def make_calls(rows, *, chromosomes=None, copies=None):
    state = np.array(rows, dtype=np.int8)
    count = state.shape[1]
    segments = pd.DataFrame(
        {
            "chromosome": chromosomes or [f"chr{index + 1}" for index in range(count)],
            "start": 1 + 100 * np.arange(count),
            "end": 100 + 100 * np.arange(count),
            "n_genes": 10,
        }
    )
    log2 = np.array([0, 0.58, 2, -1])[state] if copies is None else np.log2(np.array(copies) / 2)
    medians = np.full(len(state), np.nan if copies is None else 2)
    copies = np.full(state.shape, -1) if copies is None else np.array(copies)
    return Profiles(segments, state, copies, log2, np.full(state.shape, 0.03), np.full(state.shape, 0.999), medians)


def grow(calls, bootstraps=0, tumors=None):
    names = list("ABCDEFGHIJKL"[: len(calls.state)])
    return build_tree(calls, names, tumors=tumors or [1] * len(names), bootstraps=bootstraps, seed=0)


@pytest.mark.parametrize(
    ("rows", "newick"),
    [
        ([[1, -1, 0]], "(A:2)normal;"),
        ([[1, -1, 1], [1, -1, 0]], "((A:1)B:2)normal;"),
        ([[1, -1, 0], [1, 0, 1]], "((A:1,B:1)ancestor1:1)normal;"),
        ([[1, 0], [0, -1]], "(A:1,B:1)normal;"),
        ([[1, 2], [1, 1]], "((A:1)B:2)normal;"),
        ([[1, -1], [1, -1]], "((A:0,B:0)ancestor1:2)normal;"),
        ([[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 1]], "((A:1,B:1,C:1)ancestor1:1)normal;"),
    ],
)
def test_small_trees_worked_by_hand(rows, newick):
    assert format_newick(grow(make_calls(rows))[0], root="normal") == newick + "\n"


def test_an_event_cut_by_another_clones_breakpoint_counts_once():
    _, events = grow(make_calls([[-1, -1, 0], [0, 1, 1]], chromosomes=["chr1"] * 3))
    assert events[["node", "start", "end", "type"]].to_numpy().tolist() == [
        ["A", 1, 200, "loss"],
        ["B", 101, 300, "gain"],
    ]


def test_a_further_copy_is_an_event():
    nodes, events = grow(make_calls([[1, -1], [1, -1]], copies=[[4, 1], [3, 1]]))
    assert format_newick(nodes, root="normal") == "((A:1)B:2)normal;\n"
    steps = events[["node", "type", "from_copies", "to_copies"]].to_numpy().tolist()
    assert steps == [["B", "gain", 2, 3], ["B", "loss", 2, 1], ["A", "gain", 3, 4]]


def test_copies_too_close_to_tell_apart_make_no_event():
    nodes, _ = grow(make_calls([[2, -1], [2, 0]], copies=[[20, 1], [21, 2]]))
    assert format_newick(nodes, root="normal") == "((A:1)B:1)normal;\n"


def test_unrelated_tumors_share_no_branch_even_with_the_same_changes():
    rows = [[1, 1, 1, 0], [1, 1, 1, 0], [1, 1, 0, 1], [1, 1, 0, -1]]
    nodes, _ = grow(make_calls(rows), tumors=[1, 2, 1, 2])
    assert format_newick(nodes, root="normal") == "((A:1,C:1)ancestor1:2,(B:1,D:1)ancestor2:2)normal;\n"


def test_a_gain_that_is_undone_is_not_called_a_loss():
    rows = [[1, *[-1] * 3 * depth, *[0] * (9 - 3 * depth)] for depth in range(4)]
    rows[3][0] = 0
    _, events = grow(make_calls(rows))
    assert events.loc[events["chromosome"] == "chr1", ["node", "type"]].to_numpy().tolist() == [
        ["A", "gain"],
        ["D", "reversal"],
    ]


def test_a_borderline_call_does_not_unseat_an_ancestor():
    calls = make_calls([[1, -1, 0, 1], [1, -1, -1, 0]])
    assert set(grow(calls)[0]["parent"]) == {"normal", "ancestor1"}
    calls.log2_raw[:, 3], calls.se[:, 3] = [0.45, 0.25], 0.1  # B only just missed the call
    assert format_newick(grow(calls)[0], root="normal") == "((B:1)A:3)normal;\n"
    calls = make_calls([[1, -1, 0, 1], [1, -1, -1, 0]])
    calls.confidence[0, 3] = 0.7
    assert format_newick(grow(calls)[0], root="normal") == "((B:1)A:2)normal;\n"


def test_support_grows_with_the_events_behind_a_branch():
    def support(shared):
        rows = [[1] * 4 + [-1] * shared + own for own in ([1, 0], [0, 1])] + [[1] * 4 + [0] * (shared + 2)]
        return grow(make_calls(rows), bootstraps=300)[0].set_index("clones")["support"]["A,B"]

    assert support(1) == pytest.approx(1 - (6 / 7) ** 7, abs=0.08)  # the chance that its one event is drawn
    assert support(5) > 0.97


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.integers(2, 10))
def test_any_tree_with_events_of_their_own_is_recovered(seed, n_clones):
    rng = np.random.default_rng(seed)
    names = rng.permutation(list("ABCDEFGHIJ"[:n_clones])).tolist()
    parents = {name: names[rng.integers(index)] if index else "normal" for index, name in enumerate(names)}
    signs = rng.choice([-1, 1], n_clones)
    rows = [signs * np.isin(names, [name, *list_ancestors(parents, name)]) for name in sorted(names)]
    nodes, events = grow(make_calls(rows))
    assert dict(zip(nodes["node"], nodes["parent"], strict=True)) == parents
    assert len(events) == n_clones


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_the_search_finds_the_best_of_all_trees(seed):
    states = np.random.default_rng(seed).choice(4, (5, 12), p=[0.2, 0.5, 0.25, 0.05])
    parsimony, trees = Parsimony(9.0 * (states[..., None] != np.arange(4)), neutral=1), [0]
    for clone in range(1, 5):
        trees = [new for tree in trees for new in _graft(tree, clone)]
    assert len(set(trees)) == 105
    assert parsimony.score(parsimony.search()).sum() == pytest.approx(min(parsimony.score(t).sum() for t in trees))


def test_newick_quotes_names_that_are_not_plain():
    branches = pd.DataFrame({"node": ["it's (1)"], "parent": "normal", "n_events": 2})
    assert format_newick(branches, root="normal") == "('it''s (1)':2)normal;\n"


def test_paga_follows_a_continuum_and_leaves_an_island_apart():
    rng = np.random.default_rng(0)
    line = np.r_[np.linspace(0, 3, 300), rng.uniform(50, 51, 100)]
    graph = link_neighbors(np.column_stack([line, rng.normal(0, 0.1, 400)]))
    connectivity = connect_groups(graph, pd.Categorical(np.repeat(list("abcd"), 100)))
    assert span_groups(connectivity, root=0).tolist() == [-1, 0, 1, -1]
    assert not connect_groups(graph, pd.Categorical(line > 10)).any()


def test_the_embedding_is_repeatable_and_keeps_clusters_apart():
    features = np.repeat(np.random.default_rng(0).normal(size=(60, 5)), 2, axis=0)  # every point twice
    features[60:] += 20
    first, second = (embed_graph(link_neighbors(features), features, seed=3) for _ in range(2))
    assert np.array_equal(first, second)
    assert (link_neighbors(first).tocoo().col < 60).reshape(120, -1)[:60].all()


def test_sampling_keeps_a_small_group():
    groups = np.r_[np.zeros(50_000), np.ones(40)]
    assert np.bincount(groups[sample_points(groups, seed=0)].astype(int)).tolist() == [3996, 40]
