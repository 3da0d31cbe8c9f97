"""The prepare stage: read one input, place its genes on the genome, and keep the spots that pass QC."""

import logging
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from scoiget import options
from scoiget.errors import InputError
from scoiget.genome.match import annotate_genes
from scoiget.io.barcodes import name_platform
from scoiget.io.gtf import read_gtf
from scoiget.io.inputs import read_section
from scoiget.io.labels import read_labels
from scoiget.io.locate import name_section
from scoiget.io.section import Section
from scoiget.memory import release_memory
from scoiget.preprocess.alleles import place_alleles, store_alleles
from scoiget.preprocess.annotate import annotate_features, check_gene_list, move_columns
from scoiget.preprocess.pseudocells import sum_outlines
from scoiget.preprocess.qc import detect_probe_panels, find_panels, sort_spots, sum_rows, sum_sections, take_rows
from scoiget.preprocess.samples import MAX_SECTIONS, check_apart, find_sample_column
from scoiget.result import Result, add_warning, get_record, record_stage
from scoiget.stages.labels import convert_columns, list_annotations, to_text

logger = logging.getLogger(__name__)

HD_PLATFORMS = ("hd_bins", "hd_cells")
AS_CELLS = (
    "has no positions, so it is treated as single cells, with neighbors by expression. "
    "If it is a tissue section, give them with --positions."
)

type Source = str | os.PathLike[str] | AnnData


def prepare(
    path: Source,
    *,
    sample: str | None = None,
    sample_key: str | None = None,
    annotations: str | os.PathLike[str] | None = None,
    genome: str | None = None,
    gtf: str | os.PathLike[str] | None = None,
    hd_bin: str | int | None = None,
    positions: str | os.PathLike[str] | None = None,
    outlines: str | os.PathLike[str] | None = None,
    alleles: str | os.PathLike[str] | None = None,
    min_counts: int = options.MIN_COUNTS.default,
) -> AnnData:
    """Read a Space Ranger folder, matrix, table, archive, AnnData or SpatialData store as raw counts in genome order.

    Rows are the spots that pass QC, sorted by section and barcode. docs/inputs.md describes the formats and options.
    """
    started = time.perf_counter()
    options.check_options(hd_bin=hd_bin, min_counts=min_counts)
    hd_bin = None if hd_bin is None else str(hd_bin)
    if sample is not None and not sample.strip():
        raise InputError("--sample is empty. Give the section a name, or leave the option out.")
    custom = annotate_genes(read_gtf(Path(gtf)), genome=genome) if gtf else None
    size = hd_bin or ("2" if outlines else None)
    source = path if isinstance(path, AnnData) else Path(path)
    section = read_section(source, hd_bin=size, positions=Path(positions) if positions else None)
    if outlines:
        section = sum_outlines(section, Path(outlines), annotations=Path(annotations) if annotations else None)
    samples = _name_sections(section, sample, sample_key, default=_name_source(source))
    order = sort_spots(section, samples.codes)
    labels = convert_columns(section.labels)
    if annotations and not outlines:
        labels |= convert_columns(read_labels(Path(annotations), section, samples))

    annotation, rows, gene_match = annotate_features(section, genome=genome, custom=custom)
    used = np.unique(rows[rows >= 0])
    section.counts = move_columns(section.counts, np.where(rows >= 0, np.searchsorted(used, rows), -1), len(used))
    check_gene_list(section, annotation.genes.iloc[used])
    sections = _list_sections(section, samples, order)
    _note_doubts(section, sections, hd_bin=None if outlines else hd_bin)
    sections["off_tissue_counts"] = _measure_off_tissue(section, samples, rows >= 0)
    order = _pass_spots(section, samples, sections, order, min_counts)
    adata = _assemble(section, samples, order, annotation.genes.iloc[used], labels)
    origin = str(section.path if isinstance(path, AnnData) else path)
    _describe_sections(adata, section, sections.assign(source=origin, gene_match=gene_match))
    if alleles:
        store_alleles(adata, place_alleles(Path(alleles), adata, "" if gtf else annotation.genome))

    get_record(adata).update(genome=annotation.genome, species=annotation.species)
    get_record(adata)["annotations"] = list_annotations(adata.obs)
    for row in Result(adata).sections.itertuples():
        text = f"{row.n_spots:,} of {row.n_input:,} spots, median {row.median_counts:,.0f} counts"
        logger.info("%s: %s; %s genes of %s", row.sample, text, f"{adata.n_vars:,}", annotation.genome)
    for text in section.warnings:
        add_warning(adata, text)
    del section
    release_memory(adata.n_obs)
    given = {"sample_key": sample_key, "genome": genome, "gtf": gtf and Path(gtf), "hd_bin": hd_bin}
    record_stage(adata, "prepare", started, min_counts=min_counts, **given)
    return adata


def _name_source(source: Source) -> str:
    return "section" if isinstance(source, AnnData) else name_section(Path(source))


def _name_sections(section: Section, sample: str | None, key: str | None, *, default: str) -> pd.Categorical:
    """Name each spot's section, from the file's own column if it has one; `sample` renames a lone section."""
    if key is not None and key not in section.labels:
        if columns := ", ".join(map(str, section.labels.columns)):
            raise InputError(f"{section.path} has no column {key!r} for --sample-key. It has: {columns}.")
        section.warnings.append(f"{section.path.name} has no columns for --sample-key, so it is one section.")
    column = section.labels[key] if key in section.labels else find_sample_column(section)
    if column is not None:
        samples = to_text(section.labels.pop("sample") if column.name == "sample" else column)
        if samples.isna().any() or "" in samples.categories:
            raise InputError(f"Some spots of {section.path} have no {column.name!r}. Name every spot's section.")
        if len(samples.categories) > MAX_SECTIONS:
            raise InputError(
                f"Column {column.name!r} of {section.path} names {len(samples.categories):,} sections, and the limit "
                f"is {MAX_SECTIONS}. Give one patient at a time, or name another column with --sample-key."
            )
        if len(samples.categories) > 1:
            return samples
        default = samples.categories[0]
    return pd.Categorical.from_codes(np.zeros(len(section.barcodes), np.int8), [sample or default])


def _list_sections(section: Section, samples: pd.Categorical, order: np.ndarray) -> pd.DataFrame:
    sizes = np.bincount(samples.codes)
    firsts = section.barcodes.take(order[np.cumsum(sizes) - sizes]).to_pylist()
    platforms = [name_platform(barcode, positioned=section.xy is not None) for barcode in firsts]
    table = pd.DataFrame(platforms, columns=["platform", "bin_um"])
    return table.assign(sample=samples.categories, n_input=sizes)


def _note_doubts(section: Section, sections: pd.DataFrame, *, hd_bin: str | None) -> None:
    hd = sections[sections["platform"].isin(HD_PLATFORMS)]
    held = {"cells" if np.isnan(um) else f"{um:.0f}" for um in hd["bin_um"]} - {hd_bin}
    if hd_bin and held:
        section.warnings.append(f"--hd-bin is {hd_bin}, but {section.path.name} holds those of --hd-bin {min(held)}.")


def _measure_off_tissue(section: Section, samples: pd.Categorical, known: np.ndarray) -> np.ndarray:
    """Each section's mean counts of known genes in a spot off the tissue, which RNA spilled onto; NaN if unknown."""
    means = np.full(len(samples.categories), np.nan)
    if section.off_tissue_means is not None:
        means[:] = section.off_tissue_means[known].sum() if len(means) == 1 else np.nan
    elif section.in_tissue is not None and not section.in_tissue.all():
        off = ~section.in_tissue
        found = pd.Series(sum_rows(section.counts)[off]).groupby(samples.codes[off]).mean()
        means[found.index] = found
    return means


def _pass_spots(
    section: Section, samples: pd.Categorical, sections: pd.DataFrame, order: np.ndarray, min_counts: int
) -> np.ndarray:
    """Keep the rows of `order` that lie on tissue and reach the count floor."""
    totals = sum_rows(section.counts)
    if section.in_tissue is not None:
        totals[~section.in_tissue] = 0
    deepest = totals.max()
    if not deepest:
        raise InputError(f"{section.path} has no counts of known genes on the tissue. Check the matrix and in_tissue.")
    floors = np.where(sections["platform"].isin(HD_PLATFORMS), 1, min_counts)  # their tiles get the real floor
    passed = totals >= floors[samples.codes]
    if not passed.any():
        if deepest >= options.MIN_COUNTS.default:
            raise InputError(
                f"No spot of {section.path} has {min_counts:,} counts; the most is {deepest:,}. Lower --min-counts."
            )
        # Too little data is a verdict, not an error.
        section.warnings.append(f"No spot of {section.path.name} has {min_counts} counts; all with any were kept.")
        passed = totals > 0
    if section.xy is None:
        section.warnings.append(f"{section.path.name} {AS_CELLS}")
    elif (unplaced := passed & ~np.isfinite(section.xy).all(axis=1)).any():
        raise InputError(
            f"{section.path} has no coordinates for {unplaced.sum():,} spots, such as "
            f"{section.barcodes[int(unplaced.argmax())].as_py()!r}. Give every spot a position, or remove those."
        )
    return order[passed[order]]


def _assemble(
    section: Section, samples: pd.Categorical, order: np.ndarray, genes: pd.DataFrame, labels: dict
) -> AnnData:
    section.counts = take_rows(section.counts, order)
    var = genes.drop(columns="biotype").reset_index().set_index("symbol").rename_axis(None)
    var["chromosome"] = var["chromosome"].cat.remove_unused_categories()
    samples = samples[order].remove_unused_categories()
    barcodes = section.barcodes.take(order).to_numpy(zero_copy_only=False)
    totals = sum_rows(section.counts)
    columns = {
        "sample": samples,
        "barcode": barcodes,
        "total_counts": totals,
        "n_genes": np.diff(section.counts.indptr),
        "mito_share": (sum_rows(section.counts, (var["chromosome"] == "chrM").to_numpy()) / totals).astype(np.float32),
    }
    columns |= {name: column[order] for name, column in labels.items()}
    obs = pd.DataFrame(columns, index=name_spots(barcodes, samples))
    return AnnData(section.counts, obs=obs, var=var, obsm={} if section.xy is None else {"spatial": section.xy[order]})


def name_spots(barcodes: np.ndarray, samples: pd.Categorical) -> pd.Index:
    """Unique row names: sections share barcodes, so with several each gets its section's number."""
    if len(samples.categories) > 1:
        barcodes = barcodes + np.array([f"_{n + 1}" for n in range(len(samples.categories))], object)[samples.codes]
    return pd.Index(barcodes, dtype=object)


def _describe_sections(adata: AnnData, section: Section, sections: pd.DataFrame) -> None:
    """Add the table of sections, each one's gene panel, and the images."""
    names, codes = adata.obs["sample"].cat.categories, adata.obs["sample"].cat.codes.to_numpy()
    for name in sections["sample"][~sections["sample"].isin(names)]:
        section.warnings.append(f"No spot of section {name} passed QC, so it was left out.")
    sections = sections[sections["sample"].isin(names)].reset_index(drop=True)
    totals = sum_sections(adata.X, codes)
    probes = detect_probe_panels(totals, adata.var_names.to_series()) | section.probe_panel
    adata.varm["on_panel"] = find_panels(totals, probes)
    sections["probe_panel"] = probes
    sections["n_spots"] = np.bincount(codes)
    sections["median_counts"] = adata.obs["total_counts"].groupby(codes).median().to_numpy(float)
    columns = "sample source platform bin_um probe_panel n_input n_spots median_counts off_tissue_counts gene_match"
    Result(adata).sections = sections[columns.split()]

    images = section.images
    if len(images) == len(names) == 1:
        images = dict(zip(names, images.values(), strict=True))
    Result(adata).images = {str(n): images[name]._asdict() for n, name in enumerate(names) if name in images}
    if "spatial" in adata.obsm and not sections["platform"].isin(HD_PLATFORMS).any():
        check_apart(section, adata.obsm["spatial"], codes)
        if len(images) > len(names) == 1:
            section.warnings.append(
                f"{section.path.name} has several images, but was read as one section. If it holds several, name "
                "their column with --sample-key."
            )
