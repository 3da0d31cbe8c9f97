"""The page's own sentences: the answer, the tree's branches, the labels, and what to doubt."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from scoiget.downstream.account import VERDICTS, count, describe_ploidy, join_words
from scoiget.downstream.events import Finding
from scoiget.report.story import Story
from scoiget.report.style import name_group
from scoiget.result import SURE

SURE_BRANCH = 0.7  # bootstrap support
STABLE_CLONE = 0.7
SMALL_CLONE = 30  # spots
MANY_UNCLEAR = 0.1  # of the spots
PRESENT_SHARE = 0.01  # of a section's spots, for a clone to count as found there
VISIBLE_SPILL = 0.2
MAX_DIFFERENCES_NAMED = 6


@dataclass(frozen=True)
class Branch:
    """What may be said of a branch: sure events, steps back toward neutral, and how many other steps it has."""

    events: list[Finding]
    reversals: list[str]
    n_others: int

    @property
    def notes(self) -> list[str]:
        """The lines that follow its events."""
        others = [f"{count(self.n_others, 'less sure step')}"] * bool(self.n_others)
        return [*self.reversals, *others] or ["no sure event"] * (not self.events)


def name_node(node: str) -> str:
    """`Clone A`, `Normal` or `Unobserved ancestor 1`."""
    return node.replace("ancestor", "Unobserved ancestor ") if node.startswith("ancestor") else name_group(node)


def name_gene_set(name: str) -> str:
    """Hallmark's names without their prefix and underscores; the user's as they are."""
    return name.removeprefix("HALLMARK_").replace("_", " ") if name.startswith("HALLMARK_") else name


def write_headline(story: Story) -> str:
    if story.verdict != "tumor":
        return VERDICTS[story.verdict]
    tumors = len(story.account.tumors)
    return f"{'Tumor' if tumors == 1 else f'{tumors} unrelated tumors'}, with {count(len(story.clones), 'clone')}"


def write_answer(story: Story) -> list[str]:
    """The paragraphs under the headline."""
    reason = story.outcome["reason"]
    if story.verdict == "inconclusive":
        return [reason, "This says nothing for or against a tumor: the data could not answer the question."]
    if story.verdict == "no_cnv":
        quiet = "MSI tumors, low-grade prostate cancer and adenomas often have few copy-number changes."
        return [reason, f"This does not exclude cancer: {quiet} {describe_limit(story)}"]
    across = f" across {len(story.sections)} sections" * (len(story.sections) > 1)
    part = f"{story.spots['is_tumor'].mean():.0%} of the"
    part = {"100% of the": "Nearly all", "0% of the": "Under 1% of the"}.get(part, part)
    share = f"{'All' if story.spots['is_tumor'].all() else part} {len(story.spots):,} {story.unit}{across} hold tumor"
    unsure = story.is_uncertain.mean()
    share += f"; the call is uncertain in {unsure:.0%} of all {story.unit}." if unsure >= 0.01 else "."
    quiet_sections = story.sections.loc[story.sections["verdict"] == "no_cnv", "sample"].tolist()
    if quiet_sections:
        share += f" No change was detected in {join_words(quiet_sections)}."
    return [share, " ".join(story.account.describe_trunks())]


def describe_limit(story: Story) -> str:
    """The detection limit as a share of cells, or nothing where it is not known."""
    limit = story.outcome.get("detection_limit", np.nan)
    if not np.isfinite(limit):
        return ""
    cells = 2 * (2**limit - 1)
    meaning = f"one extra copy in {cells:.0%} of the cells" if cells <= 1 else "more than one extra copy in every cell"
    return f"The smallest change of a whole arm that could have been seen is a log2 ratio of {limit:.2f}: {meaning}."


def name_baseline(story: Story) -> str:
    """What the evidence is a ratio to. Without a tumor, no section is corrected for one."""
    return "the baseline" if story.clones else "their section's mean"


def describe_neutral(story: Story) -> str:
    """The copies from which gains and losses are counted, where they are known."""
    table = story.clone_table.dropna(subset="median_copies")
    levels = [
        f"{copies:.0f} copies" + f" in clone {join_words(clones)}" * (len(clones) < len(table))
        for copies, clones in table.groupby("median_copies")["clone"]
    ]
    return f"Neutral is {'; '.join(levels)}." if levels else ""


def describe_spill(story: Story) -> str:
    """Why normal spots have the tumor's colors in the heatmap and the maps, if they do."""
    normal, tumor = (story.spots["clone"] == "normal").to_numpy(), story.spots["is_tumor"].to_numpy()
    if story.evidence is None or story.evidence.is_called or not (normal.any() and tumor.any()):
        return ""
    if (strength := story.evidence.compare_strength(normal, tumor)) < VISIBLE_SPILL:
        return ""
    return (
        f"The {story.unit} called normal show the tumor's pattern at {strength:.0%} of its strength. That was taken "
        "for RNA that spread from the tumor; sparse tumor cells, or a bias of the baseline, would look the same."
    )


def describe_clones(story: Story) -> list[dict[str, Any]]:
    """Each row of the clone table, with the clone's size, its sections and its parent."""
    parents = dict(zip(story.nodes["node"], story.nodes["parent"], strict=True))
    shares = story.counts.div(story.counts.sum(axis=1), axis=0)
    fractions = story.spots.groupby("clone", observed=False)["tumor_fraction"].median()
    return [
        row
        | {
            "n_spots": story.counts[clone].sum(),
            "fraction": fractions[clone],
            "sections": list(shares.index[shares[clone] >= min(PRESENT_SHARE, shares[clone].max())]),
            "parent": name_node(parents[clone]),
        }
        for clone, row in zip(story.clones, story.clone_table.to_dict("records"), strict=True)
    ]


def describe_branch(story: Story, node: str) -> Branch:
    """Only what holds for every clone below the node is named."""
    clones = story.nodes.set_index("node").loc[node, "clones"].split(",")
    steps = story.branch_events[story.branch_events["node"] == node]
    events, reversals = story.account.list_acquired(clones, steps), story.account.list_undone(clones, steps)
    named = sum(
        any(
            event.region[0] == step.chromosome and event.region[1] <= step.end and event.region[2] >= step.start
            for event in events
        )
        for step in steps[steps["type"] != "reversal"].itertuples()
    )
    return Branch(events, reversals, len(steps) - named - len(reversals))


def describe_pairs(story: Story) -> list[tuple[str, str, str]]:
    """Each pair of labels that have a profile, those with most spots first, and how the first differs."""
    labels, table = story.groups["clones"].query("profiled"), story.groups["differences"]
    sizes = dict(zip(labels["group"], labels["n_spots"], strict=True))
    rows = []
    for first, second in sorted(combinations(sizes, 2), key=lambda pair: -min(map(sizes.__getitem__, pair))):
        found = table[(table["group"] == first) & (table["versus"] == second)]
        sure = found[found["confidence"] >= SURE].sort_values("n_genes", ascending=False)
        parts = []
        for side, own in sure.groupby("type"):
            places = [story.account.name_place(row) for row in own.head(MAX_DIFFERENCES_NAMED).itertuples()]
            rest = [f"{len(own) - len(places)} more"] * (len(own) > len(places))
            parts.append(f"{str(side).capitalize()} at {join_words([*places, *rest])}.")
        weak = [f"Less sure: {len(found) - len(sure)}."] * (len(found) > len(sure))
        rows.append((first, second, " ".join([*(parts or ["No sure difference."]), *weak])))
    return rows


def list_doubts(story: Story) -> list[str]:
    """The run's warnings, then whatever else in this result deserves caution."""
    outcome, sizes = story.outcome, story.counts.sum()
    doubts = list(story.record["warnings"])
    if story.clones:
        doubts.append(describe_ploidy(outcome))
    if outcome["baseline"] == "atlas":
        doubts.append(
            f"No normal {story.unit} served as the baseline, only an atlas of normal tissues. Weak or short events may "
            "be differences between this tissue and the atlas."
        )
    unclear = story.sections.loc[story.sections["verdict"] == "inconclusive", "sample"].tolist()
    if unclear and story.verdict != "inconclusive":
        doubts.append(f"Nothing could be concluded for {join_words(unclear)}.")
    if story.verdict == "tumor":
        events = story.account.events
        weak = sum(event.confidence < SURE for event in events)
        small = [clone for clone in story.clones if sizes[clone] < SMALL_CLONE]
        unstable = list(story.clone_table.loc[story.clone_table["stability"] < STABLE_CLONE, "clone"])
        shaky = [name_node(node) for node in story.nodes.loc[story.nodes["support"] < SURE_BRANCH, "node"]]
        unassigned = sizes.get("unassigned", 0) / sizes.sum()
        candidates = {
            f"Confidence is below {SURE} for {weak} of the {count(len(events), 'event')}. The tables mark them as "
            "unsure, and no summary names them.": weak,
            f"Under {SMALL_CLONE} {story.unit} stand behind clone {join_words(small)}: events may be missed.": small,
            f"Stability is below {STABLE_CLONE:.0%} for clone {join_words(unstable)}: other genes would draw its "
            "border elsewhere.": unstable,
            f"The tree is uncertain: support is below {SURE_BRANCH:.0%} at {join_words(shaky)}.": shaky,
            f"{unassigned:.0%} of the {story.unit} could not be assigned.": unassigned > MANY_UNCLEAR,
            f"Tumor fractions are relative to the purest {story.unit}, so true fractions may be lower and events "
            "stronger than shown.": outcome.get("fraction_scale") == "relative",
        }
        doubts += [text for text, applies in candidates.items() if applies]
    if story.unassessed and story.verdict != "inconclusive":
        doubts.append(f"Not assessed, which is not the same as unchanged: {join_words(story.unassessed)}.")
    return doubts
