"""Print a job's two logs for the history, in the words of the forms: explain.py STDOUT_LOG STDERR_LOG.

The history shows only the start of a job's output: on failure that must be the error, and else the verdict.
"""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree

# What the forms do otherwise than the command.
PHRASES = {
    r"\binput\w*\d/": "",
    r"(?:with )?--sample(?![\w-])": "by renaming its dataset",
    r"(?:with )?--no-report": 'without "Make the report"',
    r"Give each label on its own": "Put each label on a line of its own",
    r"its file tissue_positions, or its spatial folder,": "its tissue_positions file, or its spatial folder as a zip,",
    r"`scoiget check` says how much an input needs": "Ask the administrator for more, or use larger bins",
    r"`scoiget run`": "SCOIGET",
    r"`scoiget (\w+)`": r"SCOIGET \1",
}


def list_fields() -> dict[str, str]:
    """The label of each flag in the forms."""
    elements = (e for path in Path(__file__).parent.glob("*.xml") for e in ElementTree.parse(path).iter())
    return {element.attrib["argument"]: element.attrib["label"] for element in elements if element.get("argument")}


def reword(text: str) -> str:
    fields = list_fields()
    for pattern, words in PHRASES.items():
        text = re.sub(pattern, words, text)

    def name_field(match: re.Match) -> str:
        return f'{"under " * bool(match[1])}"{fields[match[2]]}"' if match[2] in fields else match[0]

    return re.sub(r"(with |as )?(--[a-z][a-z-]*)", name_field, text)


if __name__ == "__main__":
    summary, log = (Path(name).read_text(errors="replace") for name in sys.argv[1:])
    start = error.start() if (error := re.search(r"^Error: ", log, re.MULTILINE)) else 0
    summary = re.sub(r"(?m)^Open .*\n", "", summary)
    if error:
        print(reword(log[start:] + summary + log[:start]), end="", file=sys.stderr)
    else:
        print(reword(summary), end="")
        print(reword(log), end="", file=sys.stderr)
