"""Store a small result in the current format, for later releases to prove that they still open it."""

import tempfile
from pathlib import Path

import numpy as np

from scoiget.io.result import write_result
from scoiget.result import FORMAT_VERSION
from scoiget.simulate.design import Design
from scoiget.simulate.folders import write_patient
from scoiget.simulate.patient import simulate_patient
from scoiget.stages.run import run

with tempfile.TemporaryDirectory() as folder:
    adata = run(write_patient(simulate_patient(Design(spots=800, clones=2, seed=1)), folder), folder, report=False)

# A few spots of each clone and a few genes, without the bulky image and embedding.
small = adata[adata.obs.groupby("clone", observed=True).head(2).index, np.arange(0, adata.n_vars, 200)].copy()
small.uns["images"] = {}
del small.uns["tiles"], small.uns["spatial"]
small.uns["sections"]["source"] = "simulated"
write_result(small, Path(__file__).parents[1] / f"tests/data/format_{FORMAT_VERSION}.h5ad")
