"""A reference of normal samples: built, checked against the section, and used beside the atlas."""

from dataclasses import replace

import numpy as np
import pytest
from analyses import known_fault, score_copies, simulate, thin, to_anndata
from anndata import concat
from click.testing import CliRunner

from scoiget.cli import main
from scoiget.errors import InputError
from scoiget.io.normals import read_normals, write_normals
from scoiget.result import Result
from scoiget.stages.call import call_clones
from scoiget.stages.infer import infer
from scoiget.stages.reference import build_reference
from scoiget.stages.run import read_inputs

PATIENT = simulate(spots=700, depth=12_000)


def read_with_probes(adata):
    prepared = read_inputs(adata)
    Result(prepared).sections["probe_panel"] = True
    return prepared


def analyze(adata, reference):
    return Result(call_clones(infer(read_with_probes(adata), reference=reference, smoother="neighbors")))


def split_section(patient):
    """The pure tumor and two halves of the normal spots, read by a panel that favors some genes and chromosomes."""
    rng = np.random.default_rng(patient.design.seed - 1)
    waves = rng.uniform(0.6, 1, 30)[patient.genes["chromosome"].cat.codes]
    adata = thin(to_anndata(patient), waves * rng.uniform(0.1, 1, len(waves)))
    normal = adata[adata.obs["planted_fraction"] == 0]
    return adata[adata.obs["planted_fraction"] > 0.7].copy(), normal[::2].copy(), normal[1::2].copy()


@pytest.fixture(scope="module")
def parts():
    return split_section(PATIENT)


@pytest.fixture(scope="module")
def reference(parts, tmp_path_factory):
    path = tmp_path_factory.mktemp("reference") / "normals.h5ad"
    write_normals(build_reference(read_with_probes(parts[1])), path)
    return path


def test_a_probe_section_that_is_all_tumor_gets_its_copies_only_with_a_reference(parts, reference):
    assert analyze(parts[0], None).verdict == "inconclusive"
    result = analyze(parts[0], reference)
    assert result.verdict == "tumor"
    assert result.adata.obs["is_tumor"].mean() > 0.9
    assert score_copies(PATIENT, result).unstack()[[1, 2, 3]].min(axis=None) > 0.8


@pytest.mark.parametrize("seed", [46, 57, 70])
def test_a_pure_tumor_that_a_panels_bias_nearly_hides_is_not_denied(seed):
    assert analyze(split_section(simulate(spots=700, depth=12_000, seed=seed))[0], None).verdict != "no_cnv"


@known_fault("in about one draw of twenty, the contrast of glands and stroma passes for copy number")
def test_normal_tissue_is_no_tumor_under_a_strong_bias_of_the_panel():
    _, *halves = split_section(simulate(spots=700, depth=12_000, seed=70))
    assert analyze(concat(halves), None).verdict != "tumor"


def test_normal_tissue_is_quiet_against_a_reference(parts, reference):
    assert analyze(parts[2], reference).verdict == "no_cnv"


def test_a_reference_that_does_not_suit_is_refused_or_left_out(parts, reference, tmp_path):
    normals, path = read_normals(reference), tmp_path / "other.h5ad"
    for changes, cause in [({"species": "mouse"}, "of mouse samples"), ({"genes": normals.genes[:900]}, "has only")]:
        write_normals(replace(normals, **changes), path)
        with pytest.raises(InputError, match=cause):
            analyze(parts[0], path)
    write_normals(replace(normals, genes=normals.genes[::-1].set_axis(normals.genes.index)), path)
    result = analyze(parts[0], path)
    assert result.verdict == "inconclusive"
    assert any("was not used" in text for text in result.record["warnings"])


def test_the_command_takes_labeled_spots_and_refuses_tumor(tmp_path):
    to_anndata(PATIENT).write_h5ad(section := tmp_path / "section.h5ad")
    arguments = ["reference", str(section), "--output", str(path := tmp_path / "normals.h5ad")]
    refused = CliRunner().invoke(main, arguments)
    assert (refused.exit_code, path.exists()) == (1, False)
    assert "have copy-number changes" in refused.output
    built = CliRunner().invoke(main, [*arguments, "--reference-key", "region", "--reference-cat", "stroma"])
    assert built.exit_code == 0, built.output
    assert read_normals(path).n_spots == np.count_nonzero(to_anndata(PATIENT).obs["region"] == "stroma")
    with pytest.raises(InputError, match="was not written by `scoiget reference`"):
        read_normals(section)
