"""Which figures a result has, by name."""

import re
from collections.abc import Callable
from functools import partial

from scoiget.downstream.events import Finding, rank_findings
from scoiget.downstream.markers import MAX_FDR
from scoiget.io.output import name_files
from scoiget.report.expression import plot_markers, plot_pathways, plot_quality
from scoiget.report.genome import plot_groups, plot_heatmap, plot_profiles
from scoiget.report.layers import Layer, list_annotations, list_arms, show_regions
from scoiget.report.lineage import plot_paga, plot_shares, plot_tree
from scoiget.report.maps import plot_embedding, plot_map, plot_mosaic
from scoiget.report.story import Story
from scoiget.report.style import Plate
from scoiget.report.validation import plot_comparison, plot_survival

MAPS = {
    "clone": "clone_map",
    "tumor_fraction": "fraction_map",
    "tumor_probability": "probability_map",
    "cnv_score": "score_map",
    "domain": "domain_map",
    "total_counts": "counts_map",
    "piece": "piece_map",
}
MAX_EVENT_MAPS = 6


def list_figures(story: Story, layers: dict[str, Layer]) -> dict[str, Callable[[], Plate]]:
    """A function that draws each figure for which there is something to show."""
    figures: dict[str, Callable[[], Plate]] = {}
    if story.panels:
        names = MAPS | name_label_maps(story)
        figures |= {names[key]: partial(plot_map, story, layer) for key, layer in layers.items()}
    evidence = story.evidence
    if evidence and evidence.is_called and not story.clones:  # every figure of it would be white
        evidence = None
    if evidence is not None:
        along = {
            "heatmap": (plot_heatmap, True),
            "profiles": (plot_profiles, story.clones),
            "groups": (plot_groups, len(story.groups.get("segments", ()))),
        }
        figures |= {name: partial(plot, story, evidence) for name, (plot, possible) in along.items() if possible}
    can_map = story.panels and evidence is not None
    plots = {
        "event_maps": (_plot_events, can_map and _choose_events(story)),
        "arm_maps": (_plot_arms, can_map and list_arms(story)),
        "tree": (plot_tree, len(story.nodes)),
        "shares": (plot_shares, story.clones),
        "paga": (plot_paga, story.clones and len(story.paga) and len(story.colors) > 1),
        "markers": (plot_markers, len(story.dots)),
        "pathways": (plot_pathways, (story.pathways["fdr"] <= MAX_FDR).any()),
        "quality": (plot_quality, True),
    }
    figures |= {name: partial(plot, story) for name, (plot, possible) in plots.items() if possible}
    if len(story.embedding):
        layer = layers["clone"] if story.clones else layers.get("domain", layers["clone"])
        figures["embedding"] = partial(plot_embedding, story, layer)
    if story.comparison and len(story.comparison["scores"]):
        figures["compare"] = partial(plot_comparison, story.comparison["genes"], story.comparison["scores"])
    if story.survival and len(story.survival["curves"]):
        tests, curves, label = (story.survival[key] for key in ("tests", "curves", "time"))
        figures["survival"] = partial(plot_survival, tests, curves, time_label=label)
    return figures


def name_label_maps(story: Story) -> dict[str, str]:
    """The figure of each of the user's columns. Its name is also part of an address, so it is plain."""
    columns = list_annotations(story)
    stems = name_files(re.sub(r"[^A-Za-z0-9]+", "_", column) for column in columns)
    return {column: f"labels_{stem}_map" for column, stem in zip(columns, stems, strict=True)}


def _choose_events(story: Story) -> list[Finding]:
    """The leading events of the trunks, then the first that sets each clone apart; one for each place."""
    account = story.account
    shared = rank_findings(event for clones in account.tumors.values() for event in account.list_shared(clones))
    own = [event for clone in story.clones for event in account.list_own(clone)[:1]] if len(story.clones) > 1 else []
    chosen: dict[str, Finding] = {}
    for event in [*shared[: max(2, MAX_EVENT_MAPS - len(own))], *own, *shared]:
        chosen.setdefault(event.place, event)
    return list(chosen.values())[:MAX_EVENT_MAPS]


def _plot_events(story: Story) -> Plate:
    regions = {}
    for event in _choose_events(story):
        whose = f", as in {', '.join(event.clones)}" * (len(event.clones) < len(story.clones))
        regions[f"{event.type} of {event.place}{whose}"] = event.region
    return plot_mosaic(story, show_regions(story, regions), cells=3 if len(story.panels) == 1 else 2)


def _plot_arms(story: Story) -> Plate:
    return plot_mosaic(story, show_regions(story, list_arms(story)), cells={1: 7, 2: 5}.get(len(story.panels), 4))
