"""How the clones relate: their tree, their shares of each section, and PAGA."""

import re
import textwrap
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from scipy.spatial.distance import cdist

from scoiget.downstream.tree import ROOT, list_ancestors
from scoiget.report.story import Story
from scoiget.report.style import (
    EVENT_COLORS,
    INK,
    MUTED,
    OTHER_COLORS,
    WIDTH,
    Plate,
    choose_ink,
    name_group,
    shorten_all,
    styled,
)
from scoiget.report.words import Branch, describe_branch, name_node

MAX_LISTED = 6  # events on a branch; the rest are counted
LINE = 0.16  # inches, of a line of text
CHARACTER = 0.064  # inches, likewise
NODE = 0.2  # inches, the radius of a clone's disk
MIN_CONNECTIVITY = 0.01
BLANK = {"facecolor": "white", "edgecolor": "none", "pad": 1}  # behind text that a line may cross


@styled
def plot_tree(story: Story) -> Plate:
    """The tree from left to right, with each branch's strongest events above it."""
    nodes = story.nodes.set_index("node")
    parents = nodes["parent"].to_dict()
    depths = {node: len(list_ancestors(parents, node)) for node in [ROOT, *parents]}
    step = min(3.2, (WIDTH - 1.5) / max(depths.values()))
    room = int((step - 2 * NODE - 0.2) / CHARACTER)
    branches = {node: describe_branch(story, node) for node in parents}
    texts = {node: _list_lines(branch, room) for node, branch in branches.items()}

    # A first child continues its parent's row, and each row is as high as its longest list of events.
    rows = {ROOT: 0}
    for node, parent in parents.items():
        is_first = node == next(child for child, above in parents.items() if above == parent)
        rows[node] = rows[parent] if is_first else max(rows.values()) + 1
    lines = np.zeros(max(rows.values()) + 1)
    np.maximum.at(lines, [rows[node] for node in parents], [len(texts[node]) for node in parents])
    levels = np.cumsum(LINE * np.maximum(lines, 1) + 0.55) - 0.35
    margin = 0.75
    width = 2 * margin + step * max(depths.values())
    plate = Plate(levels[-1] + 0.55, width)
    axes = plate.place(0, 0, width, levels[-1] + 0.55, bare=True)
    axes.set(xlim=(0, width), ylim=(levels[-1] + 0.55, 0))
    places = {node: (margin + step * depths[node], levels[rows[node]]) for node in depths}

    _draw_node(axes, *places[ROOT], ROOT, OTHER_COLORS[ROOT])
    for node, parent in parents.items():
        (x0, y0), (x, y) = places[parent], places[node]
        axes.plot([x0, x0, x], [y0, y, y], color="#8b95a3", linewidth=1.5, zorder=1)
        for line, (text, color) in enumerate(reversed(texts[node])):
            axes.text(x0 + NODE + 0.12, y - 0.08 - line * LINE, text, size=8, color=color)
        support = nodes["support"][node]
        if np.isfinite(support):
            axes.text(x0 + NODE + 0.12, y + 0.07, f"support {support:.0%}", size=8, color=MUTED, va="top")
        _draw_node(axes, x, y, node, story.colors.get(node))
        tip = "\n".join([name_node(node), *map(str, branches[node].events[:25]), *branches[node].notes])
        box = (
            (x0 + NODE + 0.02, x + NODE + 0.02),
            (y - max(LINE * len(texts[node]) + 0.06, NODE + 0.02), y + NODE + 0.02),
        )
        plate.mark(axes, *box, tip=tip, clones=nodes["clones"][node].split(","))
    return plate


@styled
def plot_shares(story: Story) -> Plate:
    """Each section's spots, by clone."""
    counts = story.counts
    names = shorten_all(counts.index)
    left, height = 0.3 + 0.08 * max(map(len, names)), 0.36 * len(counts)
    plate = Plate(height + 0.75 + 0.18 * (len(story.colors) // 9))
    axes = plate.place(left, 0.1, WIDTH - left - 0.3, height)
    for row, (section, sizes) in enumerate(counts.iterrows()):
        shares = 100 * sizes[sizes > 0] / sizes.sum()
        for (group, share), end in zip(shares.items(), shares.cumsum(), strict=True):
            axes.barh(row, share, 0.78, end - share, color=story.colors[group], edgecolor="white", linewidth=0.8)
            if share >= 6:
                text = f"{share:.0f}%" if group in OTHER_COLORS else f"{group} {share:.0f}%"
                axes.text(end - share / 2, row, text, ha="center", va="center", color=choose_ink(story.colors[group]))
            tip = f"{name_group(group)} in {section}\n{sizes[group]:,} {story.unit}, {share:.1f}%"
            plate.mark(axes, (end - share, end), (row - 0.4, row + 0.4), tip=tip, clones=[group])
    axes.set(xlim=(0, 100), ylim=(len(counts) - 0.5, -0.5))
    axes.set_xticks(range(0, 101, 25), [f"{share}%" for share in range(0, 101, 25)])
    axes.set_yticks(range(len(counts)), names, color=INK)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    plate.add_key(
        left - 0.15, height + 0.38, {name_group(key): color for key, color in story.colors.items()}, columns=8
    )
    return plate


@styled
def plot_paga(story: Story) -> Plate:
    """The groups on a circle, joined by lines as thick as their PAGA connectivity."""
    groups = [group for group in story.colors if group in story.paga.index]
    plate = Plate(4.2, 4.2)
    axes = plate.place(0, 0, 4.2, 4.2, bare=True)
    axes.set(xlim=(-2.1, 2.1), ylim=(2.1, -2.1))
    angles = np.pi + 2 * np.pi * (np.arange(len(groups)) + 1) / len(groups)
    places = dict(zip(groups, 1.5 * np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
    taken = list(places.values())
    for first, second in combinations(groups, 2):
        strength = story.paga.loc[first, second]
        if strength >= MIN_CONNECTIVITY:
            ends = np.array([places[first], places[second]])
            axes.plot(*ends.T, color="#8b95a3", linewidth=0.6 + 7 * strength, alpha=0.4 + 0.5 * strength, zorder=1)
            if len(groups) <= 5:
                points = np.linspace(ends[0], ends[1], 11)[2:-2]  # a label goes where it is furthest from all else
                taken.append(points[cdist(points, taken).min(axis=1).argmax()])
                axes.text(taken[-1][0], taken[-1][1], f"{strength:.2f}", ha="center", va="center", size=8, bbox=BLANK)
    for group, (x, y) in places.items():
        _draw_node(axes, x, y, group, story.colors[group])
        links = story.paga.loc[group, groups].drop(group).sort_values(ascending=False)
        tip = "\n".join([name_group(group), *(f"to {other}: {strength:.2f}" for other, strength in links.items())])
        plate.mark(axes, (x - NODE, x + NODE), (y - NODE, y + NODE), tip=tip, clones=[group])
    return plate


def _list_lines(branch: Branch, room: int) -> list[tuple[str, str]]:
    """The text and color of each line above a branch, in `room` characters."""
    lines = [(event.abbreviate(room), EVENT_COLORS[event.type]) for event in branch.events]
    # Where the tree is deep, a note keeps its first words: `6p back`, `3 less sure`.
    lines += [(textwrap.shorten(note, max(room, 14), placeholder=""), MUTED) for note in branch.notes]
    if len(lines) > MAX_LISTED + 1:
        rest = len(branch.events) + len(branch.reversals) + branch.n_others - MAX_LISTED
        lines[MAX_LISTED:] = [(f"and {rest} more", MUTED)]
    return [(re.sub(r" to( \d+)?$", "", text), color) for text, color in lines]


def _draw_node(axes: Axes, x: float, y: float, name: str, color: str | None) -> None:
    """A group's disk, on axes in inches; an unobserved ancestor, without a color, is a small ring."""
    if color is None:
        axes.plot(x, y, "o", markersize=72 * NODE, mfc="white", mec=MUTED, markeredgewidth=1.2)
        axes.text(x, y, name.removeprefix("ancestor"), ha="center", va="center_baseline", size=7, color=MUTED)
        return
    axes.plot(x, y, "o", markersize=144 * NODE, mfc=color, markeredgewidth=0)
    if name in OTHER_COLORS:
        axes.text(x, y + NODE + 0.04, name_group(name), ha="center", va="top", color=MUTED, bbox=BLANK)
    else:
        axes.text(x, y, name, ha="center", va="center_baseline", size=11, weight="bold", color=choose_ink(color))
