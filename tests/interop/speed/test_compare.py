"""The timing program checks every reply itself, so here it only has to reach its table."""

import re
import sys

from harness.programs import output


def test_a_tiny_run_gives_each_row_three_figures_and_a_ratio():
    table = output(sys.executable, "-m", "speed.compare", "--tiny")
    row = r"^\| (\w+)[^|]*(?:\| [\d,.]+(?:/s| ms) ){3}\| [\d.]+x \|$"
    assert re.findall(row, table, re.MULTILINE) == ["ZAdd", "ZAdd", "ZRange"]
