"""What a user does in one history, through Galaxy's API."""

import csv
import io
import time
from pathlib import Path
from typing import Any

from bioblend.galaxy import GalaxyInstance

TEST_DATA = Path(__file__).parents[1] / "test-data"
WAIT_SECONDS = 3600
ENDED = {"ok", "error", "paused", "failed_metadata"}

Reference = dict[str, str]  # how the API names a dataset or a collection: `src` and `id`


def parse_table(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


class History:
    def __init__(self, galaxy: GalaxyInstance) -> None:
        self.galaxy = galaxy
        self.id = galaxy.histories.create_history()["id"]

    def upload(self, file: str | Path, name: str | None = None) -> Reference:
        """Upload a file, by default of the test data. Galaxy guesses its type, as it does unless a user sets one."""
        path = TEST_DATA / file
        (dataset,) = self.galaxy.tools.upload_file(str(path), self.id, file_name=name or path.name)["outputs"]
        return {"src": "hda", "id": dataset["id"]}

    def collect(self, files: dict[str, str]) -> Reference:
        """Upload files as a list, under the given element identifiers."""
        elements = [self.upload(file) | {"name": name} for name, file in files.items()]
        self.wait(*elements)
        description = {"name": "list", "collection_type": "list", "element_identifiers": elements}
        return {"src": "hdca", "id": self.galaxy.histories.create_dataset_collection(self.id, description)["id"]}

    def run(self, tool: str, **inputs: Any) -> dict[str, Reference]:
        """Start a tool, and return its outputs by name."""
        self.wait(*(given for given in inputs.values() if isinstance(given, dict) and given.get("src") == "hda"))
        started = self.galaxy.tools.run_tool(self.id, tool, inputs)
        kinds = {"hda": started["outputs"], "hdca": started["output_collections"]}
        return {each["output_name"]: {"src": kind, "id": each["id"]} for kind in kinds for each in kinds[kind]}

    def run_workflow(self, path: Path, inputs: dict[str, Any]) -> dict[str, Reference]:
        """Import and start a workflow, and return its outputs by label."""
        workflows, invocations = self.galaxy.workflows, self.galaxy.invocations
        workflow = workflows.import_workflow_from_local_path(str(path))["id"]
        started = workflows.invoke_workflow(workflow, inputs, history_id=self.id, inputs_by="name")
        invocation = invocations.wait_for_invocation(started["id"], maxwait=WAIT_SECONDS)
        return invocation["outputs"] | invocation["output_collections"]

    def wait(self, *datasets: Reference) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while any(self.galaxy.datasets.show_dataset(each["id"])["state"] not in ENDED for each in datasets):
            assert time.monotonic() < deadline, "Galaxy's jobs did not end"
            time.sleep(2)

    def show(self, dataset: Reference) -> dict[str, Any]:
        """A dataset once its job has ended. The history shows its `state` as a color, and its `misc_info` as text."""
        self.wait(dataset)
        return self.galaxy.datasets.show_dataset(dataset["id"])

    def read(self, dataset: Reference) -> str:
        shown = self.show(dataset)
        assert shown["state"] == "ok", shown["misc_info"]
        return self.galaxy.datasets.download_dataset(dataset["id"]).decode()
