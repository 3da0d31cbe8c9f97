"""What the page's scripts work from: every spot's values, the evidence by region, and the index of genes."""

import base64
import io
import json
import zlib
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from PIL import Image

from scoiget.downstream.lookup import REASONS
from scoiget.report.evidence import Evidence
from scoiget.report.layers import STEPS, Layer, list_annotations, list_arms
from scoiget.report.maps import NORMAL_OPACITY, count_columns
from scoiget.report.story import Story
from scoiget.report.style import EVENT_COLORS, RATIO_COLORS, name_group
from scoiget.report.tissue import Panel, lay_out_embedding
from scoiget.report.words import describe_neutral, describe_spill, name_baseline
from scoiget.result import SURE, to_plain

FRAME = 2**16 - 1  # a spot's place is sent as a 16-bit share of its panel
MAX_RATIOS = 3_500_000  # of a byte each; beyond this, bins are joined, and then tiles share a neighbor's values
LOG2_STEP = 0.04


class Parcels:
    """Named pieces of data in base64, which the page unpacks only when it needs them."""

    def __init__(self) -> None:
        self.contents: dict[str, str] = {}

    def add_bytes(self, content: bytes, name: str = "") -> str:
        name = name or str(len(self.contents))
        self.contents[name] = base64.b64encode(content).decode()
        return name

    def add_json(self, value: Any, name: str = "") -> str:
        text = json.dumps(to_plain(value), separators=(",", ":"), allow_nan=False)
        return self.add_bytes(zlib.compress(text.encode(), 4), name)

    def add_array(self, values: np.ndarray, kind: str) -> dict[str, str]:
        """`kind` is a typed array's, such as Float32. All first bytes come first, and so on, which packs far better."""
        typed = np.ascontiguousarray(values, np.dtype(kind.lower()).newbyteorder("<")).ravel()
        planes = typed.view(np.uint8).reshape(len(typed), typed.itemsize).T
        return {"parcel": self.add_bytes(zlib.compress(planes.tobytes(), 4)), "kind": kind}


def pack_viewer(story: Story, layers: dict[str, Layer], boxes: dict[str, list]) -> dict[str, str]:
    """The page's parcels; that named `main` leads to the others. Spots run through one panel after another."""
    parcels = Parcels()
    panels = story.panels or ([lay_out_embedding(story.embedding)] if len(story.embedding) else [])
    rows = np.concatenate([np.zeros(0, int), *(panel.rows for panel in panels)])
    main = {
        "boxes": boxes,
        "unit": story.unit,
        "verdict": story.verdict,
        "sure": SURE,
        "neutral": describe_neutral(story),
        "groups": [
            {"key": group, "name": name_group(group), "color": color, "spots": story.counts[group].to_numpy()}
            for group, color in story.colors.items()
        ],
        "clones": story.clones,
        "sections": list(story.counts.index),
        "calls": parcels.add_array(pd.Categorical(story.spots["clone"], list(story.colors)).codes[rows], "Int8"),
        "layers": [_describe_layer(layer, rows, parcels) for layer in layers.values()],
        "annotations": list_annotations(story),
        "panels": [_describe_panel(story, panel, parcels) for panel in panels],
        "isThinned": bool(story.panels) and len(rows) < np.isfinite(story.xy).all(axis=1).sum(),  # type: ignore[arg-type]
        "barcodes": parcels.add_json(story.spots["barcode"].to_numpy()[rows]),
        "columns": count_columns(max(len(panels), 1)),
        "normalOpacity": NORMAL_OPACITY,
        "eventColors": EVENT_COLORS,
        "arms": list(list_arms(story)),
        "evidence": story.evidence and len(rows) and _describe_evidence(story, story.evidence, rows, parcels),
        "index": parcels.add_json(_describe_index(story)),
    }
    parcels.add_json(main, "main")
    return parcels.contents


def to_jpeg(picture: Image.Image, *, quality: int = 85) -> bytes:
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=quality)
    return stream.getvalue()


def _describe_layer(layer: Layer, rows: np.ndarray, parcels: Parcels) -> dict[str, Any]:
    return {
        "key": layer.key,
        "name": layer.name,
        "array": parcels.add_array(layer.values[rows], "Int16" if layer.labels else "Float32"),
        "colors": [to_hex(color) for color in layer.palette],
        "labels": list(layer.labels),
        "limits": layer.limits,
    }


def _describe_panel(story: Story, panel: Panel, parcels: Parcels) -> dict[str, Any]:
    scale = FRAME / max(panel.size)
    outlines = story.outlines.get(panel.name, {})
    return {
        "name": panel.name,
        "size": np.array(panel.size) * scale,
        "pitch": panel.pitch * scale,
        "radius": panel.radius * scale,
        "reach": panel.reach,
        "isDense": panel.is_dense,
        "unit": panel.unit_um
        and {"isMetric": bool(panel.unit_um > 0), "length": np.nan_to_num(panel.unit_um, nan=1) / scale},
        "array": parcels.add_array(np.round(panel.xy.T * scale), "Uint16"),
        "stain": panel.image and parcels.add_bytes(to_jpeg(panel.image)),
        "outlines": {
            clone: [np.round(line * scale).astype(int).ravel() for line in lines] for clone, lines in outlines.items()
        },
    }


def _describe_evidence(story: Story, evidence: Evidence, rows: np.ndarray, parcels: Parcels) -> dict[str, Any]:
    """The log2 ratios of the tiles in columns of one or more bins. No column crosses a segment's end."""
    bins, n_tiles = evidence.bins, len(evidence.ratio)
    starts = pd.MultiIndex.from_frame(bins[["chromosome", "start"]])
    segment = np.cumsum(starts.isin(pd.MultiIndex.from_frame(story.segments[["chromosome", "start"]])))
    segment += pd.factorize(bins["chromosome"])[0]
    place = bins.groupby(segment).cumcount().to_numpy()
    column = np.cumsum(place % min(-(-len(bins) * n_tiles // MAX_RATIOS), 4) == 0) - 1
    columns = bins.groupby(column).agg({"chromosome": "first", "start": "min", "end": "max", "n_genes": "sum"})
    source = np.arange(n_tiles)
    if n_tiles * len(columns) > MAX_RATIOS and evidence.nearest.shape[1] > 1:
        source = _share_tiles(evidence.nearest[:, : 2 * -(-n_tiles * len(columns) // MAX_RATIOS)])
    kept, row = np.unique(source[evidence.tile[rows]], return_inverse=True)
    log2 = evidence.map_regions(column[:, None] == np.arange(len(columns)))[kept]
    return {
        "columns": _to_rows(columns.assign(weight=np.bincount(column, evidence.weights))),
        "log2": parcels.add_array(np.clip(np.round(log2.T / LOG2_STEP), -127, 127), "Int8"),
        "step": LOG2_STEP,
        "rows": parcels.add_array(row, "Uint32"),
        "colors": [to_hex(color) for color in RATIO_COLORS(np.linspace(0, 1, STEPS + 1))],
        "baseline": name_baseline(story),
        "spill": describe_spill(story),
        "isCalled": evidence.is_called,
    }


def _share_tiles(nearest: np.ndarray) -> np.ndarray:
    """For each tile, itself or an adjacent one. Values are already pooled over neighbors, so little is lost."""
    source = np.full(len(nearest), -1)
    for tile, near in enumerate(nearest):
        if source[tile] < 0:
            source[near[source[near] < 0]] = tile
    return source


def _describe_index(story: Story) -> dict[str, Any]:
    genes = story.index.genes.rename_axis("symbol").reset_index()
    return {
        "genes": {name: column.to_numpy() for name, column in genes.items()},
        "drivers": story.account.drivers,
        "aliases": story.index.aliases,
        "bands": _to_rows(story.index.bands[["chromosome", "start", "end", "band"]]),
        "reasons": REASONS,
        "levels": _to_rows(story.levels),
    }


def _to_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records"))
