"""Runs the `python` blocks of each page on the package, in order, as one script."""

import re
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/python-studies.md"])
def test_the_examples_run(script, tmp_path, page):
    blocks = re.findall(r"```python\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL)
    assert blocks
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    script("\n".join(blocks)).output()
