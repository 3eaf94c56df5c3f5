"""Compiling staged files with Jupyter Book, in a folder that lasts, so that it redoes little."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from errno import EDQUOT, EFBIG, ENOSPC
from pathlib import Path

import click

from concord._publish import runs, sources

STAGE = ".concord"  # in the output folder
_STATE = "state.json"  # written last, so a compilation that was cut short is never built upon


def compile_site(files: Mapping[str, bytes], folder: Path) -> tuple[Path, list[str]]:
    """The folder of the compiled pages, and Sphinx's warnings."""
    setting = _setting(files, folder)
    state = {}
    with suppress(OSError, ValueError):
        state = json.loads((folder / _STATE).read_bytes())
        (folder / _STATE).unlink()
    if state.get("setting") != setting:
        shutil.rmtree(folder, ignore_errors=True)

    warned = {_page_of(warning) for warning in state.get("warnings", [])}
    for name, content in files.items():
        path = folder / name
        # Sphinx reads only the files that were written since, and warns only of those.
        if name in warned or not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    html = folder / "_build" / "html"
    for style in html.glob("_static/mystnb.*.css"):
        style.unlink()  # it is copied last, so a first build links to it with no checksum
    warnings = _jupyter_book(folder)
    if all(_page_of(warning) in files for warning in warnings):
        (folder / _STATE).write_text(json.dumps({"setting": setting, "warnings": warnings}))
    return html, warnings


def _setting(files: Mapping[str, bytes], folder: Path) -> str:
    """A hash of all but the pages' text and figures, which are what Sphinx follows reliably."""
    setting = hashlib.sha256(repr([folder, sorted(files), runs.module(), runs.packages()]).encode())
    for name, content in sorted(files.items()):
        if not name.endswith(sources.SUFFIXES) and not name.startswith("figures/"):
            setting.update(content)
    return setting.hexdigest()


def _page_of(warning: str) -> str:
    return warning.partition(":")[0].replace(os.sep, "/")


def _jupyter_book(folder: Path) -> list[str]:
    program = (
        f"from concord._processes import end_with_parent; end_with_parent({os.getpid()}); "
        "from jupyter_book.cli.main import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-P", "-c", program, "build", str(folder), "-q", "-n"],
        cwd=folder,
        env=os.environ | {"NO_COLOR": "1", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    log = click.unstyle(done.stderr).replace(f"{folder}{os.sep}", "")
    warnings = re.findall(r".*(?:WARNING|ERROR|CRITICAL):.*", log)
    # Sphinx only warns of a page that it could not write.
    disk_full = re.search(rf"\[Errno ({ENOSPC}|{EDQUOT}|{EFBIG})\] ([\w ]+)", log)
    if disk_full:
        number, reason = disk_full.groups()
        raise OSError(int(number), reason, str(folder))
    if done.returncode:
        print(log, file=sys.stderr)
        raise ValueError("Jupyter Book could not compile the pages, for the reason above.")
    return warnings
