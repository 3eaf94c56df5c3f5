"""How long a reader waits for each command, by the clock, with every core."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import concord

CHECKOUT = Path(__file__).parents[2]
SOURCES = ["concord", "book", "notebooks", "_config.yml", "_toc.yml"]


def waits():
    with tempfile.TemporaryDirectory() as temporary:
        clone = Path(temporary)
        for name in SOURCES:  # without the compiled code, as in a fresh clone
            if (CHECKOUT / name).is_dir():
                shutil.copytree(CHECKOUT / name, clone / name, ignore=lambda *_: ["__pycache__"])
            else:
                shutil.copy(CHECKOUT / name, clone)
        environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}

        def seconds(*arguments):
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "concord", *arguments],
                cwd=clone,
                env=environment | {"PYTHONPATH": str(clone)},
                check=True,
                capture_output=True,
            )
            return time.perf_counter() - start

        def edit(old, new):
            path = clone / "notebooks" / "auroc.ipynb"
            text = path.read_text("utf-8")
            assert old in text
            path.write_text(text.replace(old, new), "utf-8")

        found = {"first_build": seconds("build")}
        edit("Pick one patient", "Take one patient")
        found["prose"] = seconds("build")
        edit("import numpy as np", "import numpy as np  # for the grid")
        found["code"] = seconds("build")
        found["chapter"] = seconds("run", "auroc")
        found["chapter_in_book"] = seconds("run", "auroc", "--out", "_build")
        concord.load_pbc().to_csv(clone / "pbc.csv", index=False)
        options = ["--time", "time", "--event", "death", "--base", "age", "--add", "log(bili)"]
        found["report"] = seconds("report", "pbc.csv", *options)
    return {f"wait_{name}_seconds": value for name, value in found.items()}
