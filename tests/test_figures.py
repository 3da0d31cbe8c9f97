"""Figures and look-ups from Python, and the result in scanpy."""

import numpy as np
import pandas as pd
import pytest
from planted import plant_calls, plant_result

from scoiget.errors import InputError
from scoiget.report import tissue, viewer
from scoiget.report.layers import list_layers
from scoiget.report.style import color_labels, shorten_all
from scoiget.report.words import describe_spill
from scoiget.result import Result
from scoiget.stages.evolve import evolve
from scoiget.stages.export import export
from scoiget.stages.lookup import look_up
from scoiget.stages.report import plot, tell_story


@pytest.fixture(scope="module")
def planted():
    return evolve(plant_result(clones=2, sections=2, spots=200, names=["one", "two"])[0], bootstraps=0)


def read_heatmap(adata, region):
    """The first clone's mean of red less blue in a region, from -255 to 255."""
    pixels = plot(adata, "heatmap").axes[0].images[0].get_array().astype(int)
    axis = tell_story(adata).axis
    left, right = np.ravel(axis.locate(region)) * pixels.shape[1] // axis.size
    return (pixels[:, left:right, 0] - pixels[:, left:right, 2]).mean()


def test_the_heatmap_shows_a_real_event_but_not_a_false_one(planted):
    adata = planted.copy()
    result = Result(adata)
    quiet = result.segments[~result.segments["chromosome"].isin(result.events["chromosome"])].nlargest(1, "n_genes")
    real = result.events.query("clone == 'A' and type == 'gain'").nlargest(1, "n_genes")
    before, copies = read_heatmap(adata, quiet), result.copies.copy()
    copies[:, quiet.index] = 4
    plant_calls(adata, copies)
    adata.obsm["X_cnv"][:, result.bins["chromosome"] == quiet["chromosome"].iloc[0]] = 1
    assert set(look_up(adata, quiet["chromosome"].iloc[0])["type"]) == {"gain"}
    assert read_heatmap(adata, quiet) == before == pytest.approx(0, abs=10)
    assert read_heatmap(adata, real) > 80


@pytest.mark.parametrize(
    ("query", "title"),
    [("8q", "8q"), ("her2", "ERBB2"), ("17q12", "17q12"), ("chr8:120-130Mb", "chr8:120-130Mb")],
)
def test_any_gene_or_region_can_be_mapped(planted, query, title):
    figure = plot(planted, query)
    assert figure.axes[-1].get_title("left").startswith(f"{title}: log2 ratio")
    assert "200 µm" in [text.get_text() for text in figure.axes[0].texts]


def test_what_cannot_be_drawn_is_refused_with_the_reason(planted):
    with pytest.raises(InputError, match="Choose one of: clone_map"):
        plot(planted, "volcano")
    with pytest.raises(InputError, match="chromosome was not assessed"):
        plot(planted, "AR")


def test_a_look_up_says_why_a_gene_was_not_assessed(planted):
    adata = planted[:, planted.var_names != "GAPDH"].copy()
    adata.var.loc[["HLA-A", "ACTB", "EEF1A1"], "segment"] = -1
    adata.varm["on_panel"][adata.var_names == "ACTB", 0] = False
    reasons = {"GAPDH": "not in the data", "HLA-A": "swings", "ACTB": "every section", "EEF1A1": "barely"}
    for gene, reason in reasons.items():
        assert reason in look_up(adata, gene).attrs["reason"]
    assert look_up(adata, "TP53").attrs["reason"] == ""


@pytest.mark.parametrize(("scale", "contrast", "blank"), [(0.02, 200, []), (0.02, 2, ["one"]), (50, 200, ["one"])])
def test_an_image_that_is_blank_or_misses_the_spots_is_named_and_not_shown(planted, scale, contrast, blank):
    adata = planted.copy()
    image = np.random.default_rng(0).integers(contrast, size=(300, 300, 3), dtype=np.uint8)
    Result(adata).images = {"0": {"image": image, "scale": scale}}
    assert tell_story(adata).blank_stains == blank


def test_the_page_says_how_strongly_normal_spots_show_the_tumors_pattern(planted):
    adata, is_tumor = planted.copy(), planted.obs["is_tumor"].to_numpy()
    assert describe_spill(tell_story(adata)) == ""
    ratio = Result(adata).ratio
    ratio[~is_tumor] = 1 + 0.4 * (np.average(ratio[is_tumor], axis=0, weights=adata.obs["total_counts"][is_tumor]) - 1)
    assert "at 40% of its strength" in describe_spill(tell_story(adata))


def test_names_and_colors_stay_distinct():
    names = [f"{'tumor ' * 5}{number}{' region' * 5}" for number in range(3)] + [f"{'x' * 40}{end}" for end in "ab"]
    assert len(set(shorten_all(names))) == len(names)
    assert len(set(color_labels([str(number) for number in range(200)]).values())) == 200


def test_a_huge_slide_is_thinned_without_holes(monkeypatch):
    monkeypatch.setattr(tissue, "MAX_SPOTS", 20_000)
    xy = np.indices((300, 300)).reshape(2, -1).T @ np.array([[0.96, 0.28], [-0.28, 0.96]])
    sections = pd.DataFrame({"sample": ["slide"], "platform": "hd_bins", "bin_um": 8.0})
    (panel,) = tissue.lay_out_sections(xy, np.zeros(len(xy), int), sections, {})
    assert len(panel.rows) <= 20_000
    assert panel.unit_um == pytest.approx(8)
    assert (panel.raster[200:400, 200:400] >= 0).all()


def test_the_page_holds_fewer_ratios_where_there_are_too_many(planted, monkeypatch):
    story = tell_story(planted)
    whole = sum(map(len, viewer.pack_viewer(story, list_layers(story), {}).values()))
    monkeypatch.setattr(viewer, "MAX_RATIOS", 10_000)
    saved = whole - sum(map(len, viewer.pack_viewer(story, list_layers(story), {}).values()))
    assert saved > 0.4 * story.evidence.ratio.size


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::PendingDeprecationWarning")  # scanpy's own
def test_scanpy_plots_the_result_as_it_is(planted, tmp_path):
    import matplotlib.pyplot as plt
    import scanpy as sc

    adata = planted.copy()
    Result(adata).images = {"0": {"image": np.zeros((300, 300, 3), np.uint8), "scale": 0.02}}
    Result(adata).embedding = {key: values[::2] for key, values in Result(adata).embedding.items()}
    export(adata, tmp_path, report=False)
    adata = sc.read_h5ad(tmp_path / "scoiget.h5ad")
    assert np.isfinite(sc.pl.umap(adata, color="clone", show=False).collections[0].get_offsets()).sum() == 800
    for name in ("one", "two"):  # with an image, and without
        section = adata[adata.obs["sample"] == name].copy()
        (axes,) = sc.pl.spatial(section, library_id=name, color="clone", show=False)
        assert len(axes.collections[0].get_paths()) == 200
    plt.close("all")
