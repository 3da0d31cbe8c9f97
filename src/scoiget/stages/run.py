"""All stages in one go, in memory."""

import os
from collections.abc import Sequence
from typing import Any

from anndata import AnnData

from scoiget.errors import InputError
from scoiget.io.gmt import read_gene_sets
from scoiget.io.output import PathLike
from scoiget.options import OPTIONS, check_options, list_options
from scoiget.stages.export import Writer, check_outdir, export
from scoiget.stages.groups import check_groups
from scoiget.stages.integrate import integrate
from scoiget.stages.prepare import Source, prepare
from scoiget.threads import limit_threads, load_ahead

NONE = "-"  # the value of an option for an input that has none
# Options that mean nothing without another.
NEEDS = {
    "reference_key": ["reference_cat"],
    "reference_cat": ["reference_key"],
    "dna": ["dna_genome"],
    "dna_genome": ["dna"],
    "dna_sample": ["dna"],
    "survival_expression": ["survival_outcomes"],
    **{f"survival_{name}": ["survival_expression"] for name in ("outcomes", "time", "event", "gene")},
}


def run(inputs: Source | Sequence[Source], outdir: PathLike, **options: Any) -> AnnData:
    """Analyze the sections of one patient, write the result into `outdir` and return it.

    The options are those of `scoiget run`, with underscores: `run(["a/outs", "b/outs"], "results", seed=1)`.
    Those that describe an input, such as `sample` and `annotations`, are lists with an item for each input, which
    may be None. An input is a path or an AnnData, which is left as it was.
    """
    sources = _to_list(inputs)
    values = _complete_options(options, n_inputs=len(sources))
    files = [path for name, value in values.items() if OPTIONS[name].kind == "file" for path in _to_list(value)]
    protected = [path for path in (*sources, *files) if isinstance(path, str | os.PathLike)]
    check_outdir(outdir, report=values["report"], inputs=protected)

    with limit_threads(values["threads"]):
        if values["device"] == "cuda":
            from scoiget.model.denoise import choose_device

            choose_device("cuda")  # refuses now if there is none
        if values["smoother"] == "network":
            load_ahead("torch")
        extras = _read_side_inputs(values)
        adata = read_inputs(sources, **values)
        check_groups(adata, values["groups"])
        written: dict[str, Any] = _select(values, "export") | {"inputs": protected}
        check_outdir(outdir, samples=adata.obs["sample"].cat.categories, **written)

        # Imported late, so that bad input is refused without the wait for them.
        from scoiget.stages.call import call_clones
        from scoiget.stages.infer import infer

        adata = infer(adata, **_select(values, "infer"))
        adata = call_clones(adata, **_select(values, "call"))
        if values["report"]:
            from scoiget.stages.evolve import evolve
            from scoiget.stages.markers import find_markers

            adata = evolve(adata, **_select(values, "evolve"))
            adata = find_markers(adata, **_select(values, "markers"))
        export(adata, outdir, extras=extras, **written)
    return adata


def read_inputs(inputs: Source | Sequence[Source], **options: Any) -> AnnData:
    """Prepare each input and integrate them, with the options of `run`."""
    sources = _to_list(inputs)
    values = _complete_options(options, n_inputs=len(sources))
    sections = []
    for index, source in enumerate(sources):
        selected = _select(values, "prepare", index)
        if isinstance(source, AnnData) and len(sources) > 1 and "sample" not in source.obs:
            selected["sample"] = selected["sample"] or f"section{index + 1}"
        sections.append(prepare(source, **selected))
    return integrate(sections, **_select(values, "integrate"))


def _complete_options(given: dict[str, Any], *, n_inputs: int) -> dict[str, Any]:
    """Check the options against one another, and add the defaults."""
    check_options(**given)
    if n_inputs == 0:
        raise InputError("No input was given. Name a Space Ranger folder or an h5ad file.")
    values = {name: given.get(name, option.default) for name, option in OPTIONS.items()}
    for name, option in OPTIONS.items():
        if option.per_input or option.repeated:
            values[name] = _to_list(values[name])
        if option.per_input:
            values[name] = [None if str(value) == NONE else value for value in values[name]]
        if option.per_input and len(values[name]) not in (0, n_inputs):
            raise InputError(
                f"{option.flag} is given {len(values[name])} time(s) for {n_inputs} input(s). "
                f"Give it once for each input, in the same order, with {NONE} for one that has none."
            )
    for name, option in OPTIONS.items():
        for needed in NEEDS.get(name, ()):
            if values[name] and not values[needed]:
                raise InputError(f"{option.flag} needs {OPTIONS[needed].flag} too. {OPTIONS[needed].help}")
    return values


def _select(values: dict[str, Any], stage: str, index: int = 0) -> dict[str, Any]:
    """The keywords of one stage, for input number `index`."""
    selected = {}
    for option in list_options(stage):
        value = values[option.name]
        selected[option.name] = (value[index] if value else None) if option.per_input else value
    selected.pop("threads", None)
    return selected


def _read_side_inputs(values: dict[str, Any]) -> list[Writer]:
    """Read the gene sets, the DNA and the cohort now, so that a fault in one doesn't cost a whole run."""
    writers: list[Writer] = []
    if values["gene_sets"]:
        read_gene_sets(values["gene_sets"])
    if values["dna"]:
        from scoiget.stages.compare import plan_comparison

        writers.append(plan_comparison(**_select(values, "compare")))
    if values["survival_expression"]:
        from scoiget.stages.survival import plan_survival

        if not (values["report"] or values["survival_gene"]):
            raise InputError("--no-report finds no markers to test for survival. Name genes with --survival-gene.")
        writers.append(plan_survival(**_select(values, "survival")))
    return writers


def _to_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str | os.PathLike | AnnData) else list(value)
