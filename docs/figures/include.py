"""Copies the tables of measured.toml into the pages that include them.

python docs/figures/include.py

A page includes the table NAME between `<!-- measured: NAME -->` and `<!-- end -->`. The copy is
kept in the page, so that the page reads whole without the site's builder.
"""

import re
import tomllib
from pathlib import Path

DOCS = Path(__file__).parent.parent
DATA = "experiments/otonakodomo_experiments/measured.toml"  # there, `bench` can compare with it
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
TABLES = tomllib.loads((DOCS.parent / DATA).read_text("utf-8"))
INCLUDE = re.compile(r"(<!-- measured: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def markdown(table):
    header, *rows = ("| " + " | ".join(row) + " |" for row in table["rows"])
    rule = "|---" * len(table["rows"][0]) + "|"
    return "\n".join([header, rule, *rows, "", f"From `{table['command']}`.", ""])


def included(text):
    return INCLUDE.sub(lambda found: found[1] + markdown(TABLES[found[2]]) + found[3], text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(included(page.read_text("utf-8")), "utf-8")
