"""The cohort's page and figures, in a real browser."""

import shutil
from urllib.parse import unquote, urlsplit

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from small_results import write_result

from scoiget.report.cohort_parts import abbreviate, list_tracks
from scoiget.report.style import GAIN, LOSS
from scoiget.stages.cohort import Outcome, write_cohort

ODD = '<script>alert(1)</script> "$a^$" 肿瘤'


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Six patients gain 8q and the odd one loses it. P3 is shallow, and one more has failed."""
    folder, outcomes = tmp_path_factory.mktemp("cohort"), [Outcome("lost", error=ODD)]
    for n, name in enumerate([*(f"P{n}" for n in range(6)), ODD]):
        clones = {"A": (50, {"8q": -1 if name == ODD else 1})}
        result = write_result(folder / f"P #{n}", clones, median_counts=300 if n == 3 else 5000 + n)
        outcomes.append(Outcome(name, result, traits={"arm": ODD if n % 2 else "placebo", "age": str(40 + n)}))
    return folder / "out", write_cohort(outcomes, folder / "out", compare_key="arm")


@pytest.fixture
def page(written):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page, problems = playwright.chromium.launch(executable_path=program).new_page(offline=True), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(str(problem)))
        page.goto((written[0] / "cohort.html").as_uri())
        yield page
    assert problems == []


def test_the_page_tells_the_findings_and_keeps_names_as_text(page):
    assert [section.get_attribute("id") for section in page.locator("section").all()[:2]] == [
        "frequencies",
        "oncoprint",
    ]
    assert "6 of 7" in page.inner_text("header")
    assert "MYC" in page.inner_text("#region-0")
    assert "Median counts: 300" in page.inner_text("#quality tbody")
    assert page.inner_text("#patients").count(ODD) == 2
    assert ODD in page.inner_text("#groups h2")
    assert page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0)") == [True] * 5


def test_each_oncoprint_column_shows_and_opens_its_own_patient(written, page):
    picture = np.asarray(Image.open(written[0] / "cohort_figures/oncoprint.png").convert("RGB"))
    frame = page.locator("#figure-oncoprint").bounding_box()
    for name, shown, absent in (("P2", GAIN, LOSS), ("<script>", LOSS, GAIN)):
        box = page.locator(f'#figure-oncoprint a[title^="{name}"]').bounding_box()
        column = picture[:-200, int((box["x"] + box["width"] / 2 - frame["x"]) / frame["width"] * picture.shape[1])]
        colors = {mpl.colors.to_hex(pixel / 255) for pixel in np.unique(column, axis=0)}
        assert shown in colors
        assert absent not in colors
    page.click('#figure-oncoprint a[title^="P2"]')
    assert page.title() == "1 clones"
    assert unquote(urlsplit(page.url).path).endswith("/P #2/report.html")


def test_nothing_is_wider_than_a_phone_or_a_printed_page(page):
    for media, width in (("screen", 390), ("print", 700)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_labels_get_colors_and_numbers_a_scale(written):
    groups, age = list_tracks(written[1])
    assert (list(groups.key), list(age.key)) == ([ODD, "placebo"], ["40", "46"])
    assert len(np.unique(groups.colors[:3], axis=0)) == len(np.unique(groups.colors[3:], axis=0)) == 1


def test_long_names_stay_distinct():
    cut = abbreviate(["study-2024-001", "study-2024-002", "P3"], 6)
    assert (len(set(cut)), [len(name) for name in cut]) == (3, [6, 6, 2])


@pytest.mark.parametrize(("verdict", "figures"), [(None, 0), ("inconclusive", 1), ("no_cnv", 3)])
def test_a_cohort_without_a_tumor_has_every_table_and_no_empty_figure(tmp_path, verdict, figures):
    result = verdict and write_result(tmp_path / "P", {}, verdict=verdict)
    outcomes = [Outcome("P", result, traits={"arm": "a"}), Outcome("Q", error="No counts.", traits={"arm": "b"})]
    write_cohort(outcomes, tmp_path, compare_key="arm")
    assert len(list(tmp_path.glob("cohort_figures/*.pdf"))) == figures
    assert (tmp_path / "cohort_arms.tsv").read_text().startswith("arm\tP\tQ\n")
    assert len((tmp_path / "recurrent.tsv").read_text().splitlines()) == 1
    assert "can't be compared" in (tmp_path / "cohort.html").read_text()
