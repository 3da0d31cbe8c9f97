"""Whatever a text names is in events.tsv, and is sure."""

import html
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import plant_calls, plant_result

from scoiget.downstream.events import spell_copies
from scoiget.downstream.lookup import overlap
from scoiget.report.page import render_page
from scoiget.result import SURE, Result
from scoiget.stages.evolve import evolve
from scoiget.stages.markers import find_markers
from scoiget.stages.report import tell_story
from scoiget.stages.summary import describe_result, summarize
from scoiget.stages.tables import give_account, tabulate_events

EVENT = re.compile(r"(gain|loss|amplification) of (\w[\w-]*)(?: \(([^)]*)\))?")


@pytest.fixture(scope="module")
def planted():
    """Its 40 or so segments are given new calls."""
    adata = find_markers(plant_result(clones=4, spots=100, depth=500)[0])
    Result(adata).latent = None
    return adata


def call(adata, changes, **options):
    """Four clones, with `changes`: copies by chromosome, for each."""
    chromosomes = Result(adata).segments["chromosome"]
    plant_calls(adata, np.array([chromosomes.map(own).fillna(2) for own in changes], np.int16), **options)
    return adata


def list_claims(adata, story):
    """Each text that names events, with the clones that it is said of and whether it says that no other has them."""
    summary, page = summarize(adata), html.unescape(render_page(story, {}, {}))
    for clone in summary["clones"]:
        name = clone["name"]
        (row,) = re.findall(rf'<tr data-clones="{name}">.*?</tr>', page.split("</aside>")[0], re.S)
        main, own = (re.search(f'<td class="{kind}">(.*?)</td>', row, re.S)[1] for kind in ("main", "own"))
        (line,) = re.findall(f"Clone {name}.*", describe_result(adata, "results", report=True))
        assert [[match[0] for match in EVENT.finditer(text)] for text in (main, line)] == [clone["main_events"]] * 2
        yield main, [name], False
        yield own + " ".join(clone["own_events"]), [name], True
    header = re.search("<header.*</header>", page, re.S)[0]
    sentences = re.split("In tumor", header)[-len(summary["tumors"]) :]
    for tumor, sentence in zip(summary["tumors"], sentences, strict=True):
        yield sentence + " ".join(tumor["shared_events"]), tumor["clones"], False
    for clones, row in re.findall(r'<tr data-clones="(.*?)">(.*?)</tr>', page.split("Every branch")[1], re.S):
        yield row, clones.split(","), False


@settings(max_examples=12)
@given(st.integers(0, 10_000))
def test_every_named_event_is_a_sure_row_of_that_clone(planted, seed):
    rng, shape = np.random.default_rng(seed), (4, len(Result(planted).segments))
    draws = rng.choice([0, 1, 2, 3, 4, 7], (5, shape[1]), p=[0.02, 0.18, 0.5, 0.15, 0.1, 0.05])
    copies = np.where(rng.random(shape) < 0.25, draws[1:], draws[0]).astype(np.int16)
    confidence = rng.choice([0.55, 0.899, 0.9, 0.999], shape, p=[0.1, 0.1, 0.1, 0.7])
    markers = Result(planted).markers, Result(planted).pathways
    plant_calls(planted, copies, confidence=confidence, tumors=[1, 1, *rng.integers(1, 3, 2)])
    Result(planted).markers, Result(planted).pathways = markers
    story, events = tell_story(evolve(planted, bootstraps=0)), tabulate_events(planted)

    n_named = 0
    for text, clones, is_own in list_claims(planted, story):
        for kind, place, notes in EVENT.findall(text):
            n_named += 1
            rows = events[overlap(events, story.index.find(place).region)]
            rows = rows[(rows["type"] == "loss") == (kind == "loss")]
            genes = set(re.findall(r"[A-Z][\w-]+", notes))
            for clone in clones:
                sure = rows[(rows["clone"] == clone) & (rows["confidence"] >= SURE)]
                assert any(genes <= set(named.split(",")) for named in sure["cancer_genes"]), (clone, kind, place)
            for gene in genes:  # the copies beside a gene are its own
                fewest, most = re.search(rf"{gene}\b.*?\b(\d+)(?:-(\d+))? cop", notes).groups()
                levels = story.levels[overlap(story.levels, story.index.find(gene).region)]
                assert levels["copies"][levels["clone"].isin(clones)].between(int(fewest), int(most or fewest)).all()
            for mine, theirs in re.findall(r"(\d+) cop\w+ versus (\d+)", notes):
                assert (int(mine) < int(theirs)) == (kind == "loss")
                assert (rows["clone"] != clones[0]).any()
            if is_own and genes and "versus" not in notes:
                assert not any(
                    genes & set(named.split(",")) for named in rows["cancer_genes"][rows["clone"] != clones[0]]
                )
    assert n_named > 20


def test_shared_and_own_follow_the_calls(planted):
    trunk = {"chr1": 3, "chr13": 1}
    changes = [trunk | {"chr1": 4}, trunk | {"chr6": 1}, trunk | {"chr6": 1, "chr18": 1}, {"chr1": 3, "chr21": 3}]
    account = give_account(call(planted, changes))
    assert account.describe_trunks() == ["All clones share gain of chr1 (MDM4, MCL1; 3-4 copies)."]
    assert [list(map(str, account.list_own(clone))) for clone in "ABCD"] == [
        ["gain of chr1 (MDM4, MCL1; 4 copies versus 3)"],
        [],
        ["loss of chr18 (SMAD4; 1 copy)"],
        ["gain of chr21 (3 copies)"],
    ]


def test_copies_too_close_to_tell_apart_are_no_clones_own(planted):
    account = give_account(call(planted, [{"chr13": 13, "chr18": 0}, *[{"chr13": 12, "chr18": 1}] * 3]))
    assert list(map(str, account.list_own("A"))) == ["loss of chr18 (SMAD4; 0 copies versus 1)"]


def test_unrelated_tumors_are_told_apart(planted):
    call(planted, [{"chr13": 1}, {"chr13": 1, "chr21": 3}, {"chr18": 1}, {"chr13": 1}], tumors=[1, 1, 2, 3])
    assert give_account(planted).describe_trunks() == [
        "In tumor 1, clones A and B share loss of chr13 (RB1, BRCA2; 1 copy).",
        "In tumor 2, clone C has loss of chr18 (SMAD4; 1 copy).",
        "In tumor 3, clone D has loss of chr13 (RB1, BRCA2; 1 copy).",
    ]
    assert [clone["tumor"] for clone in summarize(planted)["clones"]] == [1, 1, 2, 3]


def test_a_weak_call_in_another_clone_keeps_an_event_from_being_shared_or_own(planted):
    account = give_account(call(planted, [{"chr13": 1}] * 4, confidence=np.array([[0.99], [0.6], [0.6], [0.6]])))
    assert account.describe_trunks() == ["All clones share no sure event."]
    assert (len(account.list_sure("A")), account.list_own("A"), account.list_sure("B")) == (1, [], [])


def test_a_drivers_amplicon_leads_and_a_gain_names_no_suppressor(planted):
    call(planted, [{"chr1": 0, "chr17": 3}] * 4)
    result = Result(planted)
    amplicon = {"clone": "A", "chromosome": "chr12", "start": 68_000_000, "end": 70_000_000, "type": "amplification"}
    result.events.loc[len(result.events)] = amplicon | {"copies": 6, "log2": 1.5, "confidence": 0.95, "n_genes": 12}
    assert list(map(str, give_account(planted).list_sure("A"))) == [
        "amplification of 12q15 (MDM2; 6 copies)",
        "loss of chr1 (ARID1A; 0 copies)",
        "gain of chr17 (ERBB2; 3 copies)",
    ]
    assert "TP53" not in tabulate_events(planted).query("chromosome == 'chr17'")["cancer_genes"].iloc[0]


def test_the_highest_copy_number_is_a_lower_bound():
    texts = [spell_copies(*pair) for pair in ((24, 24), (40, 40), (12, 40))]
    assert texts == ["24 copies", "40 or more copies", "12 or more copies"]
