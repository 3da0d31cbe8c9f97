"""The file that `scoiget reference` writes: an h5ad with no spots, whose `var` has a row for each gene."""

from dataclasses import dataclass
from pathlib import Path

import anndata
import h5py
import pandas as pd
from anndata import AnnData

from scoiget.errors import InputError
from scoiget.io.output import PathLike
from scoiget.io.result import write_result

KEY, VERSION = "scoiget_reference", 1


@dataclass(frozen=True)
class Normals:
    """`genes` is indexed by gene ID. `n_spots` and `probe_panel` say what it was built from."""

    genes: pd.DataFrame
    species: str
    probe_panel: bool
    n_spots: int


def write_normals(normals: Normals, path: PathLike) -> None:
    facts = {"version": VERSION, "species": normals.species, "probe_panel": normals.probe_panel}
    write_result(AnnData(var=normals.genes, uns={KEY: facts | {"n_spots": normals.n_spots}}), path)


def read_normals(path: PathLike) -> Normals:
    if not Path(path).is_file():
        raise InputError(f"--reference {path} is not a file. Give one that `scoiget reference` wrote.")
    try:
        with h5py.File(path) as file:
            facts, genes = (anndata.io.read_elem(file[name]) for name in (f"uns/{KEY}", "var"))
    except (OSError, KeyError) as error:
        raise InputError(
            f"--reference {path} was not written by `scoiget reference`, or is damaged. Build it from normal samples "
            "with that command. To use normal spots of this run, give --reference-key and --reference-cat."
        ) from error
    if facts["version"] > VERSION:
        raise InputError(f"--reference {path} was written by a later release. Upgrade scoiget.")
    return Normals(genes, str(facts["species"]), bool(facts["probe_panel"]), int(facts["n_spots"]))
