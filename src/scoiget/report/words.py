"""The result in plain words: events, the answer, and what to doubt."""

from typing import Any

import numpy as np
import pandas as pd

from scoiget.downstream.tree import ROOT
from scoiget.report.story import Story
from scoiget.report.style import name_group

# Of the bundled drivers, those best known for acting through copy number; they are named first, in this order.
GAINED = (
    "ERBB2 MYC EGFR CCND1 MDM2 CDK4 CCNE1 FGFR1 MYCN AR MET KRAS PIK3CA MDM4 MCL1 TERT AURKA PDGFRA FGFR2 SOX2 CDK6"
)
LOST = "TP53 CDKN2A PTEN RB1 SMAD4 APC BRCA1 BRCA2 VHL CDH1 ATM NF1 STK11 ARID1A BAP1 NF2"
SIGNS = {"gain": "+", "loss": "\N{MINUS SIGN}", "amplification": "++", "reversal": "undo "}
KNOWN_AMPLICON_GENES = 1000  # it ranks like a change of this many more genes
FURTHER_LOG2 = 0.4  # the height of a change on top of an inherited one
SURE_EVENT = 0.9  # confidence
SURE_BRANCH = 0.7  # bootstrap support
SMALL_CLONE = 30  # spots
MANY_UNASSIGNED = 0.1
PRESENT_SHARE = 0.01  # of a section's spots, for a clone to count as found there


def rank_events(events: pd.DataFrame) -> pd.DataFrame:
    """Strongest first, by height times the root of length. A well-known amplification leads, however short."""
    weights = []
    for event in events.itertuples():
        height = FURTHER_LOG2 if getattr(event, "from_state", 0) else abs(event.log2) * getattr(event, "confidence", 1)
        known = event.type == "amplification" and list_cancer_genes(event, classic=True)
        weights.append(height * (event.n_genes + KNOWN_AMPLICON_GENES * bool(known)) ** 0.5)
    return events.iloc[np.argsort(-np.array(weights), kind="stable")]


def list_cancer_genes(event: Any, *, classic: bool = False) -> list[str]:
    """An event's cancer genes, the best known first; with `classic`, only those."""
    genes = {gene.upper().replace("TRP53", "TP53"): gene for gene in event.cancer_genes.split(",") if gene}
    first = [genes.pop(name) for name in (LOST if event.type == "loss" else GAINED).split() if name in genes]
    return first if classic else [*first, *genes.values()]


def describe_event(event: Any, *, genes: int = 2, brief: bool = False) -> str:
    """`gain of 8q (MYC)`, or briefly `+8q (MYC)`."""
    named = list_cancer_genes(event, classic=genes <= 2)[:genes]
    text = f"{SIGNS[event.type]}{event.place}" if brief else f"{event.type} of {event.place}"
    return f"{text} ({', '.join(named)})" if named else text


def name_node(node: str) -> str:
    """`Clone A`, `Normal` or `Unobserved ancestor 1`."""
    return node.replace("ancestor", "Unobserved ancestor ") if node.startswith("ancestor") else name_group(node)


def name_gene_set(name: str) -> str:
    """Hallmark's names without their prefix and underscores; the user's as they are."""
    return name.removeprefix("HALLMARK_").replace("_", " ") if name.startswith("HALLMARK_") else name


def join_words(words: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def count(number: int, noun: str) -> str:
    """`1 clone`, `2 clones`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def write_headline(story: Story) -> str:
    if story.verdict == "tumor":
        return f"Tumor, with {count(len(story.clones), 'clone')}"
    return "No copy-number change detected" if story.verdict == "no_cnv" else "Inconclusive"


def write_answer(story: Story) -> list[str]:
    """The paragraphs under the headline."""
    reason = story.record["result"]["reason"]
    if story.verdict == "inconclusive":
        return [reason, "This says nothing for or against a tumor: the data could not answer the question."]
    if story.verdict == "no_cnv":
        quiet = "MSI tumors, low-grade prostate cancer and adenomas often have few copy-number changes."
        return [reason, f"This does not exclude cancer: {quiet} {describe_limit(story)}"]
    across = f" across {len(story.sections)} sections" * (len(story.sections) > 1)
    part = f"{story.spots['is_tumor'].mean():.0%} of the"
    part = {"100% of the": "Nearly all", "0% of the": "Under 1% of the"}.get(part, part)
    share = f"{'All' if story.spots['is_tumor'].all() else part} {len(story.spots):,} {story.unit}{across} are tumor."
    quiet_sections = story.sections.loc[story.sections["verdict"] == "no_cnv", "sample"].tolist()
    if quiet_sections:
        share += f" No change was detected in {join_words(quiet_sections)}."
    return [f"{share} {_describe_trunk(story)}"]


def describe_limit(story: Story) -> str:
    """The detection limit as a share of cells, or nothing where it is not known."""
    limit = story.record["result"].get("detection_limit", np.nan)
    if not np.isfinite(limit):
        return ""
    cells = 2 * (2**limit - 1)
    meaning = f"one extra copy in {cells:.0%} of the cells" if cells <= 1 else "more than one extra copy in every cell"
    return f"The smallest change of a whole arm that could have been seen is a log2 ratio of {limit:.2f}: {meaning}."


def describe_clones(story: Story) -> list[dict[str, Any]]:
    """A row for each clone: its size, its place in the tree, and the events that set it apart."""
    parents = dict(zip(story.nodes["node"], story.nodes["parent"], strict=True))
    shares = story.counts.div(story.counts.sum(axis=1), axis=0)
    fractions = story.spots.groupby("clone", observed=False)["tumor_fraction"].median()
    rows = []
    for clone in story.clones:
        own = rank_events(story.branch_events[story.branch_events["node"] == clone])
        rows.append(
            {
                "name": clone,
                "n_spots": story.counts[clone].sum(),
                "fraction": fractions[clone],
                "sections": list(shares.index[shares[clone] >= min(PRESENT_SHARE, shares[clone].max())]),
                "parent": name_node(parents[clone]),
                "events": list(own.itertuples()),
            }
        )
    return rows


def list_doubts(story: Story) -> list[str]:
    """The run's warnings, then whatever else in this result deserves caution."""
    result, sizes = story.record["result"], story.counts.sum()
    doubts = list(story.record["warnings"])
    if result["baseline"] == "atlas":
        doubts.append(
            f"No normal {story.unit} served as the baseline, only an atlas of normal tissues. Weak or short events may "
            "be differences between this tissue and the atlas."
        )
    unclear = story.sections.loc[story.sections["verdict"] == "inconclusive", "sample"].tolist()
    if unclear and story.verdict != "inconclusive":
        doubts.append(f"Nothing could be concluded for {join_words(unclear)}.")
    if story.verdict == "tumor":
        weak = int((story.events["confidence"] < SURE_EVENT).sum())
        small = [clone for clone in story.clones if sizes[clone] < SMALL_CLONE]
        shaky = [name_node(node) for node in story.nodes.loc[story.nodes["support"] < SURE_BRANCH, "node"]]
        unassigned = sizes.get("unassigned", 0) / sizes.sum()
        candidates = {
            f"Confidence is below {SURE_EVENT} for {weak} of the {count(len(story.events), 'event')}.": weak,
            f"Under {SMALL_CLONE} {story.unit} stand behind clone {join_words(small)}: events may be missed.": small,
            f"The tree is uncertain: support is below {SURE_BRANCH:.0%} at {join_words(shaky)}.": shaky,
            f"{unassigned:.0%} of the {story.unit} could not be assigned.": unassigned > MANY_UNASSIGNED,
            f"Tumor fractions are relative to the purest {story.unit}, so true fractions may be lower and events "
            "stronger than shown.": result.get("fraction_scale") == "relative",
        }
        doubts += [text for text, applies in candidates.items() if applies]
    if story.unassessed and story.verdict != "inconclusive":
        doubts.append(f"Not assessed, which is not the same as unchanged: {join_words(story.unassessed)}.")
    return doubts


def _describe_trunk(story: Story) -> str:
    founders = story.nodes.loc[story.nodes["parent"] == ROOT, "node"]
    if len(founders) > 1:
        return "No sure change is common to all the clones, so they may have arisen apart."
    events = rank_events(story.branch_events[story.branch_events["node"].isin(founders)])
    named = [describe_event(event) for event in events.head(4).itertuples()]
    rest = [count(len(events) - len(named), "more change")] * (len(events) > len(named))
    subject = {1: "The tumor has", 2: "Both clones share"}.get(len(story.clones), "All clones share")
    return f"{subject} {join_words(named + rest)}." if named else ""
