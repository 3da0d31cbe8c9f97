"""The scripts that learn the model's parameters find those that were planted."""

import importlib.util
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from scoiget.reference import learned
from scoiget.simulate.expression import list_genes


def load_script(name):
    spec = importlib.util.spec_from_file_location(name, Path(__file__).parents[1] / "scripts" / f"{name}.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """The scripts write here, and the loaders read here, so the shipped files are never touched."""
    monkeypatch.setattr(learned, "DATA", tmp_path)
    return tmp_path


def test_genes_responses_variances_and_programs_are_recovered(data, monkeypatch):
    rng, genes, n_cases = np.random.default_rng(0), list_genes(), 60
    arm = genes.groupby(["chromosome", "arm"], observed=True).ngroup().to_numpy()
    dna = rng.choice([-1, 0, 0, 0.58], (arm.max() + 1, n_cases))[arm]
    response, sd = rng.choice([0.6, 1.4], len(genes)), rng.choice([0.1, 0.3], len(genes))
    programs = rng.normal(0, 0.3, (len(genes), 2))
    logs = response[:, None] * dna * np.log(2) + programs @ rng.normal(size=(2, n_cases))
    counts = rng.poisson(2000 * np.exp(logs + sd[:, None] * rng.normal(size=dna.shape)))
    cases = [f"case{number}" for number in range(n_cases)]
    cohort = AnnData(counts.T, pd.DataFrame({"case": cases}, cases), genes[[]].assign(gene_ids=genes.index))
    cohort.varm["dna_log2"] = pd.DataFrame(dna, cohort.var_names, cases)
    cohort.write_h5ad(data / "cohort.h5ad")

    script = load_script("fit_genes")
    monkeypatch.setattr(script, "N_PROGRAMS", 2)
    monkeypatch.setattr(sys, "argv", ["fit_genes.py", str(data / "cohort.h5ad")])
    script.main()
    found, row = (
        learned.load_gene_parameters.__wrapped__(),
        pd.Index(script.load_atlas().gene_ids).get_indexer(genes.index),
    )
    by_gene = pd.DataFrame({"response": found.response[row], "variance": found.variance[row]})
    # Responses and variances are shrunk toward the usual ones, and the programs add alike to all variances.
    np.testing.assert_allclose(by_gene["response"].groupby(response).mean(), [0.6, 1.4], atol=0.2)
    assert np.diff(by_gene["variance"].groupby(sd).mean())[0] == pytest.approx(0.3**2 - 0.1**2, rel=0.2)
    left = np.linalg.lstsq(found.programs[row], programs)[1]
    assert (left < 0.05 * (programs**2).sum(0)).all()


def test_karyotypes_shares_and_lengths_are_recovered(data):
    rng, genes = np.random.default_rng(0), list_genes().query("chromosome not in ['chrX', 'chrY', 'chrM']")[::10]
    medians, redraws = np.repeat([2, 3, 4, 2, 2], [90, 30, 60, 10, 10]), 100
    segment = np.cumsum(rng.random((len(medians), len(genes))) < redraws / len(genes), axis=1)
    changes = np.take_along_axis(rng.choice([-1, 0, 1], segment.shape, p=[0.1, 0.7, 0.2]), segment, 1)
    changes[180:190], changes[190:, :300] = 0, 6  # flat genomes and those that fit no whole copies are left out
    obs = pd.DataFrame({"misfit": 0.3 * (np.arange(200) >= 190)}).rename(index=str)
    tumors = AnnData(obs=obs, var=genes[[]].assign(gene_ids=genes.index), layers={"copies": medians[:, None] + changes})
    tumors.write_h5ad(data / "tumors.h5ad")

    load_script("fit_karyotypes").main(data / "tumors.h5ad")
    found = learned.load_karyotypes.__wrapped__()
    for median, frequency in {2: 1 / 2, 3: 1 / 6, 4: 1 / 3}.items():
        kinds = found.median_copies == median
        assert found.frequency[kinds].sum() == pytest.approx(frequency)
        np.testing.assert_allclose(found.shares[kinds].mean(0)[median - 1 : median + 2], [0.1, 0.7, 0.2], atol=0.03)
        leaving = found.rates[kinds].mean(0)[median, [median - 1, median + 1]]
        np.testing.assert_allclose(leaving, [0.1 * redraws, 0.2 * redraws], rtol=0.2)
    assert found.shares[found.median_copies == 2, 8].max() < 0.001
    np.testing.assert_allclose(found.centromere.sum(2), 1)
    np.testing.assert_array_equal(learned.COPIES[found.shares.argmax(1)], found.median_copies)
