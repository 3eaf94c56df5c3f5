"""A class's sheets and key cannot be made again, so they are kept where no command deletes."""

import shutil
from pathlib import Path

from concord._publish.output import Manifest

FOLDER = "quizzes"  # the notebook writes them here, under names that are their class's own


def keep(run: Path, out: Path) -> None:
    """Copy what a notebook wrote, and say where it is."""
    for file in sorted(run.glob(f"{FOLDER}/*")):
        _copy(file, _home(out) / file.name)


def keep_unmarked(earlier: Manifest, out: Path) -> None:
    """Release 3.0.0 had a class's only key among the results, which the next run replaces."""
    record = earlier["notebooks"].get("quiz", {})
    if "release" not in record and "students" in record.get("changed", ()):
        written = int((out / "manifest.json").stat().st_mtime)
        for file in sorted(out.glob("results/quiz*")):
            _copy(file, _home(out) / f"earlier_{written}_{file.name}")


def _home(out: Path) -> Path:
    """In the output folder, or beside any `_build` that holds it, which Jupyter Book cleans."""
    parts = out.resolve().parts
    if "_build" in parts:
        return Path(*parts[: parts.index("_build")], FOLDER)
    return out / FOLDER


def _copy(file: Path, copy: Path) -> None:
    copy.parent.mkdir(exist_ok=True)
    shutil.copyfile(file, copy)
    print(f"Wrote {copy}")
