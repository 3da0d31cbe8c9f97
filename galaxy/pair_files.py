"""Give each section its own files, then run a command on them: pair_files.py FILES.json COMMAND [ARGUMENT ...].

Slides share their barcodes, so another section's file would fit and be wrong. Files therefore go by name. FILES.json
holds [name, path] pairs for `sections` and for each of FIELDS, and `all_sections`: whether this job sees every section.
"""

import json
import os
import re
import sys
from pathlib import Path

from PIL import Image

FIELDS = {
    "positions": "Spot positions",
    "images": "Image and scale factors",
    "annotations": "Labels from Loupe Browser",
    "outlines": "Your own cell outlines",
    "alleles": "Allele counts",
}
EXTENSIONS = r"(?<=.)(\.(h5ad|h5|zarr|tar|tgz|gz|bz2|zip|csv|tsv|txt|parquet|geojson|json|png|jpe?g))+$"
# What Space Ranger and users add to a section's name to say what a file holds.
KINDS = (
    r"(^|[ _.-])((filtered|raw)_feature_(bc|cell)_matrix|outs|counts|spatial|(tissue_)?positions(_list)?|selection"
    r"|scalefactors(_json)?|(tissue_)?((hi|low)res_)?image|labels|labeled_coordinates|annotations|regions|outlines"
    r"|alleles|allele_counts|cellsnp)$"
)
LOWRES_SIDE_PX = 600
RENAME = "Rename datasets with the pencil icon."

Dataset = list[str]  # its name in the history, and its file


def clean(name: str) -> str:
    return re.sub(EXTENSIONS, "", re.sub(r"[\x00-\x1f\x7f]", " ", name).strip(), flags=re.IGNORECASE)


def name_owner(name: str) -> str:
    """The section that a dataset is named for; empty if its name could be any section's."""
    return re.sub(KINDS, "", clean(name), flags=re.IGNORECASE)


def link(dataset: Dataset, folder: Path, name: str = "") -> str:
    """Galaxy's own file names mean nothing to users, so messages get a link that is named after the dataset."""
    path = folder / (name or re.sub(r"[^\w .-]|^\.|\.(?=mtx)", "_", dataset[0])[:60] or "_")
    if os.path.lexists(path):
        sys.exit(f'Error: "{FIELDS["images"]}" has two files of one kind for a section. Choose one of each.')
    folder.mkdir(exist_ok=True)
    path.symlink_to(dataset[1])
    return str(path)


def pair(field: str, datasets: list[Dataset], sections: list[str], *, all_sections: bool) -> list[list[Dataset]]:
    """Each section's datasets of one field."""
    owners = [name_owner(section).casefold() for section in sections]
    paired: list[list[Dataset]] = [[] for _ in sections]
    for dataset in datasets:
        owner = name_owner(dataset[0]).casefold()
        if all_sections and len(sections) == 1:
            paired[0].append(dataset)
        elif owner and owner in owners:
            paired[owners.index(owner)].append(dataset)
        elif all_sections:
            sys.exit(
                f'Error: {dataset[0]}, under "{FIELDS[field]}", is named for none of the sections. Name it like the '
                f"one that it belongs to, with the pencil icon: {', '.join(sections)}."
            )
    for section, found in zip(sections, paired, strict=True):
        if len(found) > 1 and field != "images":
            sys.exit(f'Error: "{FIELDS[field]}" has {len(found)} files for {section}. Choose one.')
        if datasets and not found:
            note = f'No file under "{FIELDS[field]}" is named like {section}, so it got none. {RENAME}'
            print(note if not all_sections else note.removesuffix(f" {RENAME}"), flush=True)
    return paired


def link_spatial(positions: list[Dataset], images: list[Dataset], folder: Path, section: str) -> str:
    """Lay loose files out as Space Ranger's `spatial` folder, where the image is found beside the positions."""
    for dataset in images:
        if Path(dataset[1]).read_bytes().lstrip().startswith(b"{"):
            link(dataset, folder, "scalefactors_json.json")
        else:
            with Image.open(dataset[1]) as image:
                small = "lowres" in dataset[0] or ("hires" not in dataset[0] and max(image.size) <= LOWRES_SIDE_PX)
            link(dataset, folder, f"tissue_{'lowres' if small else 'hires'}_image.png")
    if not (positions and len(images) > 1 and (folder / "scalefactors_json.json").exists()):
        sys.exit(
            f"Error: The image of {section} needs both tissue_hires_image.png and scalefactors_json.json under "
            f'"{FIELDS["images"]}", and its file under "{FIELDS["positions"]}".'
        )
    is_outlines = positions[0][0].endswith("json")
    return link(positions[0], folder, "cell_segmentations.geojson" if is_outlines else "tissue_positions.csv")


def list_arguments(files: dict) -> list[str]:
    """The inputs of `scoiget run` or `prepare`, each with its name and its files."""
    if not files["sections"]:
        sys.exit('Error: No section was chosen. Choose one or more under "Sections of one patient".')
    names = [name_owner(name) or clean(name) for name, _ in files["sections"]]
    folded = [name.casefold() for name in names]
    if repeated := [name for name in names if folded.count(name.casefold()) > 1]:
        sys.exit(f"Error: Two sections are named {repeated[0]}. Give each its own name. {RENAME}")
    shown = [name for name, _ in files["sections"]]
    paired = {field: pair(field, files[field], shown, all_sections=files["all_sections"]) for field in FIELDS}
    arguments = []
    for number, (name, section) in enumerate(zip(names, files["sections"], strict=True)):
        arguments += [link(section, Path(f"input_section{number}")), f"--sample={name}"]
        for field in ("positions", "annotations", "outlines", "alleles"):
            found, folder = paired[field][number], Path(f"input_{field}{number}")
            if field == "positions" and paired["images"][number]:
                arguments.append(f"--positions={link_spatial(found, paired['images'][number], folder, name)}")
            elif any(paired[field]):
                arguments.append(f"--{field}={link(found[0], folder) if found else '-'}")
    return arguments


if __name__ == "__main__":
    os.execvp(sys.argv[2], [*sys.argv[2:], *list_arguments(json.loads(Path(sys.argv[1]).read_bytes()))])
