"""The page and its figures, for every kind of result, in a real browser."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from planted import plant_result
from playwright.sync_api import sync_playwright
from scipy import sparse

from scoiget.errors import InputError
from scoiget.io.result import read_result, write_result
from scoiget.report.tissue import MAX_PIXELS, lay_out_sections
from scoiget.stages.compare import compare
from scoiget.stages.evolve import evolve
from scoiget.stages.markers import find_markers
from scoiget.stages.report import plot, write_report
from scoiget.stages.survival import plan_survival

NAMES = ["<script>alert(1)</script>", "=1+1 --> $a^$", "a/b it's Größe 肿瘤"]
READ_CANVASES = "canvases => canvases.map(canvas => canvas.toDataURL())"


def finish(adata, folder, *extras):
    """Run the last stages, through a file as a pipeline does."""
    find_markers(evolve(adata, bootstraps=20))
    for write in extras:
        write(adata, folder)
    write_result(adata, folder / "scoiget.h5ad")
    write_report(read_result(folder), folder)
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
    context, problems = browser.new_context(offline=True), []

    def open_report(folder):
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(str(problem)))
        page.on("request", lambda request: request.url.endswith("report.html") or problems.append(request.url))
        page.goto((folder / "report.html").as_uri())
        page.wait_for_selector("body.ready")
        return page

    yield open_report
    context.close()
    assert not problems


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three sections with awkward names, three clones, an image, DNA and a cohort."""
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    adata, _ = plant_result(clones=3, sections=3, spots=300, hidden_founder=True, private_clone=True, names=NAMES)
    adata.obs["region"] = adata.obs["region"].cat.rename_categories(NAMES).where(adata.obs["tile"] > 9)
    adata.uns["images"] = {"0": {"image": np.full((50, 50, 3), 200, np.uint8), "scale": 0.01}}
    adata.uns["scoiget"]["warnings"] = [f"About {NAMES[0]}."]
    (folder / "dna.csv").write_text("chrom,start,end,cn\n1,1,2e8,3\n2,1,2e8,2\n")
    compare(adata, dna=folder / "dna.csv", dna_genome="GRCh38")
    patients = pd.Index([f"p{index}" for index in range(20)], name="patient")
    pd.DataFrame({"time": rng.exponential(size=20), "event": 1}, patients).to_csv(folder / "outcomes.csv")
    measured = adata.var_names[np.argsort(np.ravel(adata.X.sum(axis=0)))[-60:]]
    pd.DataFrame(rng.normal(size=(60, 20)), measured, patients).to_csv(folder / "cohort.csv")
    cohort = plan_survival(survival_expression=folder / "cohort.csv", survival_outcomes=folder / "outcomes.csv")
    return finish(adata, folder, cohort)


def test_the_tree_and_figures_are_written(folder):
    assert (folder / "tree.nwk").read_text() in {
        "(((C:2)A:2,B:2)ancestor1:6)normal;\n",
        "((A:2,(C:2)B:2)ancestor1:6)normal;\n",
        "((A:2,B:2,C:2)ancestor1:6)normal;\n",
    }
    branches = pd.read_csv(folder / "branches.tsv", sep="\t")
    assert branches.groupby("node").size().to_dict() == {"A": 2, "B": 2, "C": 2, "ancestor1": 6}
    pictures, documents = ({path.stem for path in folder.glob(f"figures/*.{kind}")} for kind in ("png", "pdf"))
    assert (
        pictures == documents >= {"clone_map", "heatmap", "profiles", "tree", "shares", "paga", "markers", "survival"}
    )


def test_choosing_a_clone_changes_every_view_and_can_be_undone(folder, open_page):
    page = open_page(folder)
    views = page.locator("#viewer canvas, " + ", ".join(f"#figure-{name} canvas" for name in ("tree", "heatmap")))
    before = views.evaluate_all(READ_CANVASES)
    page.click("[data-choose=B]")
    assert len(before) == 5
    assert all(old != new for old, new in zip(before, views.evaluate_all(READ_CANVASES), strict=True))
    assert page.locator("#answer tr.dim").count() == 2
    page.click("[data-choose='']")
    assert views.evaluate_all(READ_CANVASES) == before


def test_pointing_at_a_spot_gives_its_values(folder, open_page):
    page, adata = open_page(folder), read_result(folder)
    page.select_option("#viewer select", "8q")
    page.wait_for_selector(".legend >> text=8q, log2 ratio")
    page.locator("#viewer canvas").nth(2).hover()
    clone, fraction, _, domain, arm, barcode = page.inner_text("#tip").splitlines()
    spot = adata.obs[(adata.obs["barcode"] == barcode) & (adata.obs["sample"] == NAMES[2])].iloc[0]
    assert clone.lower().removeprefix("clone ") == spot["clone"].lower()
    assert float(fraction.split(": ")[1]) == pytest.approx(spot["tumor_fraction"], abs=0.01)
    assert (domain, arm[:3]) == (f"Domain: {spot['domain']}", "8q,")
    page.locator("#figure-heatmap canvas").hover(position={"x": 500, "y": 40})
    assert page.inner_text("#tip").startswith("Clone A\n")


def test_names_stay_text(folder, open_page):
    page = open_page(folder)
    page.click("#viewer button >> text=region")
    page.wait_for_selector("#viewer .legend >> text=alert")
    assert page.locator("#viewer .panel p").all_inner_texts() == NAMES
    assert page.locator("#viewer .legend span").all_inner_texts() == NAMES
    assert all(name in page.inner_text("header") for name in NAMES)
    assert page.locator("script").count() == 1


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
    adata.obs["tile"] //= 20
    return adata


def make_inconclusive():
    adata = make_healthy()[:1].copy()
    del adata.obsm["X_cnv"], adata.uns["tiles"], adata.var["segment"]
    adata.obs = adata.obs.assign(clone=pd.Categorical(["unassigned"]), tumor_fraction=np.nan, cnv_score=np.nan)
    adata.uns["cnv"]["bins"] = adata.uns["cnv"]["bins"].iloc[:0]
    adata.uns["scoiget"]["result"] |= {"verdict": "inconclusive", "section_verdicts": ["inconclusive"]}
    return adata


@pytest.mark.parametrize(
    ("make", "phrases", "n_maps", "newick"),
    [
        (make_healthy, ["No copy-number change detected", "does not exclude cancer", "14% of the cells"], 1, "normal;"),
        (make_cells, ["Tumor, with 1 clone\n", "400 cells"], 0, "(A:6)normal;"),
        (make_hd, ["Both clones share", "3,000 bins"], 1, "((B:2)A:6)normal;"),
        (make_inconclusive, ["Inconclusive", "nothing for or against"], 1, "normal;"),
    ],
)
def test_every_kind_of_result_has_a_page(tmp_path, open_page, make, phrases, n_maps, newick):
    page = open_page(finish(make(), tmp_path))
    assert all(phrase in page.inner_text("header") for phrase in phrases)
    assert page.locator("#viewer canvas").count() == n_maps
    assert not re.search(r"\bnan\b", page.inner_text("body"), re.IGNORECASE)
    assert (tmp_path / "tree.nwk").read_text() == newick + "\n"


def test_a_large_slide_becomes_a_grid_without_holes():
    turn = np.array([[0.96, 0.28], [-0.28, 0.96]])
    xy = np.indices((600, 600)).reshape(2, -1).T @ turn
    (panel,) = lay_out_sections(xy, pd.Categorical.from_codes(np.zeros(len(xy), int), ["slide"]), ["hd_bins"], {})
    assert panel.radius is None
    assert len(panel.rows) <= MAX_PIXELS
    middle = (np.abs(panel.xy - np.array(panel.size) // 2) <= 100).all(axis=1)
    assert middle.sum() == 201**2


def test_figures_can_be_drawn_from_python(folder):
    adata = read_result(folder)
    assert plot(adata, "8q").axes[-1].get_title("left") == "8q, log2 ratio"
    assert {"A", "B", "C"} <= {text.get_text() for text in plot(adata, "tree").axes[0].texts}
    with pytest.raises(InputError, match="Choose one of: clone_map"):
        plot(adata, "volcano")
