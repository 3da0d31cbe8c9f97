"""A cohort's tables, by file name."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from scoiget.cohort.folders import name_segment_ids
from scoiget.cohort.profile import SEG_COLUMNS
from scoiget.cohort.study import Study

COLUMNS = [
    *("patient", "verdict", "reason", "sections", "n_spots", "n_clones", "tumor_share", "baseline", "main_events"),
    *("warnings", "link", "ploidy", "ploidy_source", "changed_share", "seg_id"),
]


def tabulate_study(study: Study) -> Iterator[tuple[str, pd.DataFrame]]:
    """One at a time, since the genes' table is large."""
    cohort, names = study.cohort, list(study.rows)
    ids = dict(zip(names, name_segment_ids(names), strict=True))
    patients = pd.DataFrame(list(study.rows.values()), names, COLUMNS).assign(seg_id=pd.Series(ids))
    traits = study.traits.rename(columns=lambda name: f"sheet_{name}" if name in COLUMNS else name)
    yield "cohort.tsv", pd.concat([patients.astype({"n_spots": "Int64", "n_clones": "Int64"}), traits], axis=1)

    counted = [ids[name] for name in cohort.patients]
    yield (
        "cohort.seg",
        _join_segments([own.assign(ID=name) for name, own in zip(counted, cohort.segments, strict=True)]),
    )
    clones = zip(counted, cohort.clone_segments, strict=True)
    yield "cohort_clones.seg", _join_segments([own.assign(ID=f"{name}." + own["ID"]) for name, own in clones])
    yield "cohort_arms.tsv", _tabulate_log2(study, "arm", cohort.arms.places["name"], cohort.arms.log2)
    yield "cohort_genes.tsv", _tabulate_log2(study, "gene", cohort.genes["name"], cohort.gene_log2)
    yield "cohort_frequencies.tsv", study.changes.drop(columns=["column", "classic"])
    yield "cohort_quality.tsv", study.quality.assign(odd=study.quality["odd"].map(",".join))
    yield "recurrent.tsv", study.recurrent.assign(patients=study.recurrent["patients"].map(",".join))
    if study.comparison:
        yield "cohort_comparison.tsv", study.comparison.tests


def _join_segments(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """cBioPortal refuses chromosomes that begin with `chr`, and IGV and GISTIC don't need it."""
    columns = ["ID", *SEG_COLUMNS.values()]
    filled = [table[columns] for table in tables if len(table)]
    joined = pd.concat(filled) if filled else pd.DataFrame(columns=columns)
    joined["chromosome"] = joined["chromosome"].str.removeprefix("chr")
    return joined.set_axis(["ID", *SEG_COLUMNS], axis=1)


def _tabulate_log2(study: Study, heading: str, names: pd.Series, log2: np.ndarray) -> pd.DataFrame:
    """A column for every patient; that of one who is not counted is empty."""
    table = pd.DataFrame(log2.T, columns=study.cohort.patients).reindex(columns=list(study.rows))
    table.insert(0, heading, names.to_numpy(), allow_duplicates=True)
    return table
