"""The map of the code lists the files that run for a cell of Table 1, and of Table 3."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

from concord import Scenario, added_value, load_pbc, simulate, summarize
from concord._kernels import counting

ROOT = Path(__file__).parents[1]


def table_1():
    pbc = load_pbc()
    steps = {"base": ["age"], "add": ["log(bili)"], "complete_cases": "each"}
    added_value(pbc, time="time", event="death", **steps)


def table_3():
    scenario = Scenario(n=50, censoring=0.5, mechanism="shared")
    summarize(simulate(scenario, replicates=2))


def traced(cell):
    """The files in which a function runs. Numba must be off, or its loops would not be seen."""
    files = set()

    def note(frame, event, _):
        if event == "call":
            files.add(frame.f_code.co_filename)

    # These two exist only as machine code, so Python stands in for them.
    def prefetch(*_):
        files.add(str(ROOT / "concord" / "_kernels" / "vector.py"))

    def add_to_the_right(array, node, slot, weight):
        array[int(node + slot) + 1 : int(node) + 16] += weight

    counting.prefetch, counting.add_to_the_right = prefetch, add_to_the_right
    threading.setprofile(note)
    sys.setprofile(note)
    cell()
    sys.setprofile(None)
    ours = [Path(file) for file in files if Path(file).is_relative_to(ROOT / "concord")]
    return [file.relative_to(ROOT / "concord").as_posix() for file in ours]


def listed(number):
    page = (ROOT / "book" / "manual" / "code.md").read_text("utf-8")
    section = page.partition("## The files behind Tables 1 to 3")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^- (.*?): .*\((Table.*)\)\.$", section)
    cells = [files for files, tables in rows if str(number) in tables]
    return set(re.findall("`(.*?)`", " ".join(cells)))


def test_the_map_lists_the_files_that_run():
    lines = subprocess.check_output(
        [sys.executable, "-m", "tests.test_code_map"],
        cwd=ROOT,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        text=True,
    ).splitlines()
    for number, line in zip((1, 3), lines, strict=True):
        assert set(line.split()) == listed(number), f"Table {number}"


if __name__ == "__main__":
    print(*traced(table_1))
    print(*traced(table_3))
