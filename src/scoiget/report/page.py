"""report.html: one file that needs no network, and the figures that it shows.

Styles, scripts and data travel in attributes. An HTML sanitizer drops tags but keeps the text inside them,
so it would print the body of a <style> or <script> into the page.
"""

import base64
import gc
from pathlib import Path
from typing import Any

import jinja2

from scoiget.downstream import account, events
from scoiget.downstream.markers import MAX_FDR
from scoiget.progress import track
from scoiget.report import words
from scoiget.report.figures import list_figures, name_label_maps
from scoiget.report.genome import MAX_PROFILES
from scoiget.report.layers import list_layers
from scoiget.report.story import Story
from scoiget.report.style import EVENT_COLORS, name_group, save_figure
from scoiget.report.viewer import pack_viewer, to_jpeg
from scoiget.result import SURE

TEMPLATES = Path(__file__).parent / "templates"
SCRIPTS = ("common", "figures", "painting", "maps", "lookup", "main")  # in the order in which they need each other
PIXELS_PER_INCH = 104
MAP_WIDTH_PX = 1200  # still maps would otherwise be half of the page; their files are sharper


def write_page(story: Story, folder: Path) -> None:
    """Write `figures/` and `report.html` into a folder."""
    layers = list_layers(story)
    figures, boxes = {}, {}
    if not gc.get_freeze_count():  # Ages all objects unsearched, so that only the figures are searched below.
        gc.freeze()
        gc.unfreeze()
    for name, draw in track(list_figures(story, layers).items(), "Figures"):
        plate = draw()
        picture = save_figure(plate, folder, name)
        if name.endswith(("_map", "_maps")):
            picture.thumbnail((MAP_WIDTH_PX, picture.height))
            source = _pack("image/jpeg", to_jpeg(picture, quality=70))
        else:
            source = _pack("image/png", (folder / f"figures/{name}.png").read_bytes())
        figures[name] = {"source": source, "width": round(PIXELS_PER_INCH * plate.get_figwidth())}
        boxes[name] = [[*box, mark.place] for box, mark in zip(plate.list_boxes(), plate.marks, strict=True)]
        del plate
        gc.collect(1)  # a figure is a cycle of references
    page = render_page(story, figures, pack_viewer(story, layers, boxes))
    # As ASCII, since the sanitizer also drops the line that names the encoding.
    (folder / "report.html").write_bytes(page.encode("ascii", "xmlcharrefreplace"))


def render_page(story: Story, figures: dict[str, dict[str, Any]], parcels: dict[str, str]) -> str:
    """The page around figures that are already drawn, each with its `source` and `width`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = lambda value, spec: "\N{EN DASH}" if value != value else format(value, spec)
    environment.globals.update(
        story=story,
        words=words,
        figures=figures,
        label_maps=name_label_maps(story),
        count=account.count,
        join_words=account.join_words,
        spell_findings=account.spell_findings,
        spell_copies=events.spell_copies,
        name_group=name_group,
        verdicts=account.VERDICTS,
        event_colors=EVENT_COLORS,
        n_main=account.N_MAIN_EVENTS,
        max_profiles=MAX_PROFILES,
        max_fdr=MAX_FDR,
        sure=SURE,
    )
    notice = b"/* Leaflet: " + (TEMPLATES / "leaflet/LICENSE").read_bytes() + b"*/\n"
    styles = _join("leaflet/leaflet.css", "report.css", "viewer.css")
    scripts = [notice + _join("leaflet/leaflet.js"), _join(*(f"scripts/{name}.js" for name in SCRIPTS))]
    return environment.get_template("report.html").render(
        style=_pack("text/css;charset=utf-8", styles),
        script=_pack("text/javascript;charset=utf-8", b"\n".join(scripts)),
        parcels=parcels,
    )


def _join(*names: str) -> bytes:
    return b"\n".join((TEMPLATES / name).read_bytes() for name in names)


def _pack(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
