"""The page in a real browser, for every kind of result."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import plant_result
from playwright.sync_api import expect, sync_playwright
from scipy import sparse

from scoiget.io.result import read_result, write_result
from scoiget.model.copies import RESPONSE
from scoiget.result import Result
from scoiget.stages.compare import compare
from scoiget.stages.evolve import evolve
from scoiget.stages.export import export
from scoiget.stages.lookup import build_index, look_up
from scoiget.stages.markers import find_markers
from scoiget.stages.survival import plan_survival

NAMES = ["<script>alert(1)</script>", "=1+1 --> $a^$", "a/b it's Größe 肿瘤"]
READ_CANVASES = "canvases => canvases.map(canvas => canvas.toDataURL())"
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
A4_TEXT_PX = 703  # less the margins


def finish(adata, folder, *extras, groups=None):
    """Run the last stages, through a file as a pipeline does."""
    write_result(find_markers(evolve(adata, bootstraps=20)), folder / "marked.h5ad")
    export(read_result(folder / "marked.h5ad"), folder, groups=groups, extras=extras)
    return folder


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Open a folder's report with no network. Any message, dialog or request for another file fails the test."""
    contexts, problems = [], []

    def open_report(folder, **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(str(problem)))
        page.on("request", lambda request: request.url.endswith("report.html") or problems.append(request.url))
        page.goto((folder / "report.html").as_uri())
        if options.get("java_script_enabled", True):
            page.wait_for_selector("body.ready")
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three sections with awkward names, three clones, an image, DNA and a cohort."""
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    adata, _ = plant_result(clones=3, sections=3, spots=300, hidden_founder=True, private_clone=True, names=NAMES)
    adata.obs["region"] = adata.obs["region"].cat.rename_categories(NAMES).where(adata.obs["sample"] != NAMES[1])
    adata.obs["tumor_probability"] = np.where(adata.obs["tile"] % 10, adata.obs["tumor_probability"], 0.6)
    adata.uns["images"] = {"0": {"image": rng.integers(256, size=(200, 200, 3), dtype=np.uint8), "scale": 0.01}}
    adata.uns["scoiget"]["warnings"] = [f"About {NAMES[0]}."]
    (folder / "dna.csv").write_text("chrom,start,end,cn\n1,1,2e8,3\n2,1,2e8,2\n")
    compare(adata, dna=folder / "dna.csv", dna_genome="GRCh38")
    patients = pd.Index([f"p{index}" for index in range(20)], name="patient")
    pd.DataFrame({"time": rng.exponential(size=20), "event": 1}, patients).to_csv(folder / "outcomes.csv")
    measured = adata.var_names[np.argsort(np.ravel(adata.X.sum(axis=0)))[-60:]]
    pd.DataFrame(rng.normal(size=(60, 20)), measured, patients).to_csv(folder / "cohort.csv")
    cohort = plan_survival(survival_expression=folder / "cohort.csv", survival_outcomes=folder / "outcomes.csv")
    return finish(adata, folder, cohort, groups="region")


def settle(page):
    """Wait for the maps to be drawn again."""
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def wait_for_zoom(page, pane, *, above):
    page.wait_for_function(f"panes[{pane}].view.scale > {1.2 * above}")
    return page.evaluate(f"panes[{pane}].view.scale")


def locate_spot(page, pane, spot):
    """Where a spot of a pane is in the window."""
    page.locator(".frame").nth(pane).evaluate("frame => frame.scrollIntoView({ block: 'center' })")
    settle(page)
    script = """([pane, spot]) => {
        const [{ panel, view }, box] = [panes[pane], panes[pane].canvas.getBoundingClientRect()];
        return [box.left + view.left + view.scale * panel.x[spot], box.top + view.top + view.scale * panel.y[spot]];
    }"""
    return page.evaluate(script, [pane, spot])


def search(page, query):
    page.fill("#query", query)
    page.press("#query", "Enter")


def read_rows(page, table):
    return [row.split("\t") for row in page.locator("#found tbody").nth(table).inner_text().splitlines()]


def test_the_tree_and_figures_are_written(folder):
    branches = pd.read_csv(folder / "branches.tsv", sep="\t")
    assert branches.groupby("node").size().to_dict() == {"A": 2, "B": 2, "C": 2, "ancestor1": 6}
    assert (folder / "tree.nwk").read_text().endswith("ancestor1:6)normal;\n")
    pictures, documents = ({path.stem for path in folder.glob(f"figures/*.{kind}")} for kind in ("png", "pdf"))
    maps = {"clone_map", "probability_map", "labels_region_map", "event_maps", "arm_maps"}
    assert pictures == documents >= {*maps, "heatmap", "profiles", "groups", "tree", "shares", "markers", "survival"}


def test_choosing_a_clone_changes_every_view_and_can_be_undone(folder, open_page):
    page = open_page(folder)
    views = page.locator("#viewer canvas:visible, #figure-tree canvas, #figure-heatmap canvas")
    settle(page)
    before = views.evaluate_all(READ_CANVASES)
    page.click("[data-choose=B]")
    settle(page)
    assert len(before) == 5
    assert all(old != new for old, new in zip(before, views.evaluate_all(READ_CANVASES), strict=True))
    assert page.locator("#answer tr.dim").count() == 2
    page.click("[data-choose='']")
    settle(page)
    assert views.evaluate_all(READ_CANVASES) == before


def test_tab_between_the_clones_leaves_the_page_where_it_is(folder, open_page):
    page = open_page(folder)
    page.click("[data-choose=A]")
    page.evaluate("scrollTo(0, 2000)")
    page.keyboard.press("Tab")
    assert page.evaluate("[document.activeElement.dataset.choose, scrollY]") == ["B", 2000]


def test_pointing_gives_the_values_of_the_table(folder, open_page):
    page = open_page(folder)
    spots = pd.read_csv(folder / "spots.tsv", sep="\t", dtype=str).iloc[600:]
    titles = {"Tumor fraction": "tumor_fraction", "CNV score": "cnv_score", "Counts": "total_counts"}
    for number in (140, 151, 162):
        spot = spots.iloc[number]
        page.mouse.move(*locate_spot(page, 4, number))
        expect(page.locator("#tip")).to_contain_text(spot["barcode"])
        call, *lines, _ = page.inner_text("#tip").splitlines()
        values = dict(line.split(": ", 1) for line in lines)
        assert {title: values[title] for title in titles} == {title: spot[key] for title, key in titles.items()}
        assert call.lower().removeprefix("clone ") == spot["clone"].lower() + ", uncertain" * (number == 140)
    assert "Uncertain" in page.inner_text(".legend")


def test_the_map_zooms_and_pans_by_mouse_and_keys_and_its_twin_follows(folder, open_page):
    page = open_page(folder)
    page.select_option("#section", index=1)
    page.select_option("#layer-1", "Stain")
    x, y = locate_spot(page, 0, 150)
    whole = page.evaluate("panes[0].view")
    bar = page.locator("#viewer canvas").first.get_attribute("aria-label")
    page.mouse.click(x, y)
    page.mouse.wheel(0, -200)
    scale = wait_for_zoom(page, 0, above=whole["scale"])
    page.keyboard.press("+")
    wait_for_zoom(page, 0, above=scale)
    left = page.evaluate("panes[0].view.left")
    page.mouse.down()
    page.mouse.move(x + 60, y, steps=3)
    page.wait_for_function(f"panes[0].view.left > {left + 30}")
    assert page.evaluate("panes[1].view") == pytest.approx(page.evaluate("panes[0].view"), abs=1.5)
    page.mouse.up()
    assert re.search(r"Scale bar: \d+ µm", page.locator("#viewer canvas").first.get_attribute("aria-label"))
    assert page.locator("#viewer canvas").first.get_attribute("aria-label") != bar
    # Neighbors on Visium are 100 um apart.
    assert page.evaluate("DATA.panels[0].pitch * DATA.panels[0].unit.length") == pytest.approx(100)

    page.click("text=Reset")
    assert page.evaluate("panes[0].view.scale") == pytest.approx(whole["scale"])
    page.click("text=Full window")
    assert page.locator("#viewer").bounding_box() == {"x": 0, "y": 0, **page.viewport_size}
    page.keyboard.press("Escape")
    expect(page.locator("#viewer.full")).to_have_count(0)


def test_a_look_up_gives_the_calls_by_clone_and_section_and_a_map(folder, open_page):
    page, adata = open_page(folder), read_result(folder)
    event = pd.read_csv(folder / "events.tsv", sep="\t").query("clone == 'C'").nlargest(1, "n_genes").iloc[0]
    gene = event["genes"].split(",")[40]
    search(page, gene.lower())
    expect(page.locator(".legend").first).to_contain_text(f"{gene}: log2 ratio")
    levels = look_up(adata, gene)
    assert [row[2] for row in read_rows(page, 0)] == list(levels["copies"].astype(str))
    assert read_rows(page, 0)[2][:3] == ["Clone C", event["type"].capitalize(), str(event["copies"])]
    sizes = pd.crosstab(adata.obs["sample"], adata.obs["clone"])[["A", "B", "C"]]
    means = sizes @ levels["copies"].to_numpy() / sizes.sum(axis=1)
    assert [float(row[2]) for row in read_rows(page, 1)] == pytest.approx(list(means), abs=0.051)

    for query, text in {"AR": "its chromosome was not assessed", "nonsense": "No such gene"}.items():
        search(page, query)
        expect(page.locator("#found")).to_contain_text(text)
        expect(page.locator(".legend").first).not_to_contain_text("log2")


def test_choosing_an_event_shows_its_genes_and_its_evidence(folder, open_page):
    page, adata = open_page(folder), read_result(folder)
    link = page.locator("#answer [data-clones=A] td.main [data-place]").first
    link.press("Enter")
    expect(page.locator(".legend").first).to_contain_text(link.get_attribute("data-title"))
    events = pd.read_csv(folder / "events.tsv", sep="\t").query("clone == 'A'")
    (event,) = events[events["start"] == int(re.split("[:-]", link.get_attribute("data-place"))[1])].itertuples()
    assert page.text_content("#found details p").split(", ") == event.genes.split(",")
    shown = np.array(page.evaluate("[...state.layers[0].values]"))
    here = (adata.obs["clone"] == "A").to_numpy()
    diluted = np.log2(1 + adata.obs["tumor_fraction"][here].mean() * (2 ** (RESPONSE * event.log2) - 1))
    assert shown[here].mean() == pytest.approx(diluted, rel=0.2)  # the border is pooled with normal spots


def test_the_page_and_python_read_queries_alike(folder, open_page):
    page, index = open_page(folder), build_index(read_result(folder))
    queries = "MYC her2 MLL ENSG00000141510 17q12 8Q chr8 x 8q22-q24 8q24.1-22 1p12-q21 8q99 chr99 constructor 8p-"
    for query in [*queries.split(), "chr8:120-130Mb", "8: 1,000,000 - 2,500,000", "8:1.5Mb-900kb", "chr8:127735434"]:
        ours, theirs = index.find(query), page.evaluate("findPlace", query)
        assert (ours and (ours.name, *ours.region)) == (theirs and tuple(theirs.values())[:4]), query


def test_print_has_every_table_map_and_color_within_the_sheet(folder, open_page):
    page = open_page(folder, viewport={"width": A4_TEXT_PX, "height": 1000})
    page.evaluate("addEventListener('beforeprint', () => (folded = !!document.querySelector('details:not([open])')))")
    assert page.pdf(format="A4").startswith(b"%PDF")
    assert page.evaluate("folded") is False
    assert page.locator("details[open]").count() == 0
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("figure img:visible").count() == len(list(folder.glob("figures/*.png")))
    edges = page.locator("table, figure img").evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")
    assert max(edges) <= A4_TEXT_PX
    assert page.eval_on_selector(".legend i", "dot => getComputedStyle(dot).printColorAdjust") == "exact"


def test_a_phone_shows_it_whole_and_answers_to_touch(folder, open_page):
    page = open_page(folder, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert max(page.locator("td:visible").evaluate_all("all => all.map(td => td.getBoundingClientRect().right)")) <= 390
    assert page.locator(".frame").first.bounding_box()["width"] > 340
    assert page.locator("#figure-profiles img").bounding_box()["width"] >= 900  # its smallest text is then 10 px
    x, y = locate_spot(page, 0, 150)
    page.touchscreen.tap(x, y)
    expect(page.locator("#tip")).to_contain_text(read_result(folder).obs["barcode"].iloc[150])
    whole, session = page.evaluate("panes[0].view.scale"), page.context.new_cdp_session(page)
    for kind, gap in (("touchStart", 20), ("touchMove", 40), ("touchMove", 70)):
        fingers = [{"x": 195 + side * gap, "y": 422} for side in (-1, 1)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    wait_for_zoom(page, 0, above=whole)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.locator("#figure-profiles canvas").tap(position={"x": 250, "y": 60})
    expect(page.locator("#tip")).to_contain_text("Clone A")


def test_names_stay_text_and_a_section_without_labels_says_so(folder, open_page):
    page = open_page(folder)
    page.select_option("#layer-0", "region")
    page.wait_for_selector("#viewer .legend >> text=alert")
    assert page.locator("#viewer .panel p:visible").all_inner_texts() == NAMES
    assert page.locator("#viewer .legend span").all_inner_texts() == NAMES
    assert all(name in page.inner_text("header") and name in page.title() for name in NAMES)
    assert all(name in page.inner_text("#labels") for name in NAMES)
    assert page.locator("script").count() == 1
    expect(page.locator("#viewer canvas:visible").nth(1)).to_have_attribute("aria-label", re.compile("No labels"))


def test_without_scripts_every_figure_and_table_shows(folder, open_page):
    page = open_page(folder, java_script_enabled=False)
    assert page.locator("figure img:visible").count() == len(list(folder.glob("figures/*.png")))
    assert page.locator("table:visible").count() == page.locator("table").count()
    assert page.locator("button:visible, input").count() == 0


def test_with_every_tag_stripped_the_answer_is_left_and_no_code(folder):
    text = " ".join(re.sub(r"<!--.*?-->|<[^>]*>", " ", (folder / "report.html").read_text("ascii"), flags=re.S).split())
    assert "Tumor, with 3 clones" in text[:300]
    assert all(phrase in text for phrase in ("All clones share", "gain of", "What to doubt", "Methods"))
    assert "{" not in text
    assert len(text) < 20_000


def make_healthy():
    return plant_result(clones=0)[0]


def make_cells():
    adata = plant_result(clones=1)[0]
    del adata.obsm["spatial"]
    adata.uns["sections"]["platform"] = "cells"
    return adata


def make_hd():
    adata = plant_result(clones=2, hd=True, spots=3000, depth=100)[0]
    adata.obsm["X_cnv"] = sparse.csr_matrix(adata.obsm["X_cnv"])
    result = Result(adata)
    adata.obs["tile"] //= 20
    result.ratio, result.latent = (rows.reshape(150, 20, -1).mean(axis=1) for rows in (result.ratio, result.latent))
    return adata


def make_format_1():
    return read_result(Path(__file__).parent / "data" / "format_1.h5ad")


def make_inconclusive():
    adata = make_healthy()[:1].copy()
    del adata.obsm["X_cnv"], adata.uns["tiles"], adata.var["segment"]
    adata.obs = adata.obs.assign(clone=pd.Categorical(["unassigned"]), tumor_fraction=np.nan, cnv_score=np.nan)
    adata.uns["cnv"]["bins"] = adata.uns["cnv"]["bins"].iloc[:0]
    adata.uns["scoiget"]["result"] |= {"verdict": "inconclusive", "section_verdicts": ["inconclusive"]}
    return adata


@pytest.mark.parametrize(
    ("make", "phrases", "newick"),
    [
        (make_healthy, ["No copy-number change detected", "does not exclude cancer", "14% of the cells"], "normal;"),
        (make_cells, ["Tumor, with 1 clone\n", "400 cells"], "(A:6)normal;"),
        (make_hd, ["Both clones share", "3,000 bins"], "((B:2)A:6)normal;"),
        (make_format_1, ["Tumor, with"], None),
        (make_inconclusive, ["Inconclusive", "nothing for or against"], "normal;"),
    ],
)
def test_every_kind_of_result_has_a_page(tmp_path, open_page, make, phrases, newick):
    page = open_page(finish(make(), tmp_path))
    assert all(phrase in page.inner_text("header") for phrase in phrases)
    page.mouse.move(*locate_spot(page, 0, 0))
    expect(page.locator("#tip")).to_contain_text("Counts: ")
    search(page, "8q")
    expect(page.locator("#found")).to_contain_text(re.compile("Clone A|No copy-number change|nothing was assessed"))
    assert ("can't be used to check them" in page.inner_text("body")) == (make is make_format_1)
    assert not re.search(r"\b(nan|undefined)\b", page.inner_text("body"), re.IGNORECASE)
    assert newick is None or (tmp_path / "tree.nwk").read_text() == newick + "\n"
