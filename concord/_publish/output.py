"""The output folder. Its manifest lists concord's files, and no other file is ever touched."""

import json
import os
import platform
import shutil
import signal
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout

from concord import __version__
from concord._writing import writing

MANIFEST = "manifest.json"
Manifest = dict[str, Any]
_LOCK = ".concord.lock"
_FORMAT = 1
_PACKAGES = "numpy scipy pandas numba lifelines scikit-learn matplotlib papermill jupyter-book"


def versions() -> dict[str, str]:
    packages = {name: version(name) for name in _PACKAGES.split()}
    return {"concord": __version__, "python": platform.python_version(), **packages}


@contextmanager
def reserved(out: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The system frees the lock if this process dies."""
    with ExitStack() as undo:
        for folder in (*reversed(out.parents), out):
            if not folder.exists():
                with writing(folder):
                    folder.mkdir(exist_ok=True)
                undo.callback(_remove, folder)  # so that a run that fails leaves nothing
        try:
            with writing(out / _LOCK):
                undo.enter_context(FileLock(out / _LOCK, blocking=False))
        except Timeout:
            raise ValueError(
                f"Another concord is writing to {out}. Wait for it, or choose another --out."
            ) from None
        undo.callback(_remove, out / _LOCK)
        yield


def _remove(path: Path) -> None:
    with suppress(OSError):  # a folder that now holds something stays
        if path.is_dir():
            path.rmdir()
        else:
            path.unlink()


def read_manifest(out: Path) -> Manifest:
    """The record of what concord wrote in `out`. It is empty if concord wrote nothing."""
    path = out / MANIFEST
    if not os.path.lexists(path):
        return {"command": None, "notebooks": {}, "files": []}
    try:
        manifest = json.loads(path.read_bytes())
        is_newer = manifest["concord_manifest"] > _FORMAT
        names = [] if is_newer else [PurePath(name) for name in manifest["files"]]
    except (ValueError, KeyError, TypeError):
        raise _in_the_way(path) from None
    if is_newer:
        raise ValueError(f"A newer concord wrote {out}. Upgrade, or choose another --out.")
    if any(name.anchor or ".." in name.parts for name in names):
        raise _in_the_way(path)
    return manifest


def check_free(out: Path, files: Iterable[str]) -> None:
    """Refuse if writing these files would replace anything that concord did not write."""
    ours = set(read_manifest(out)["files"])
    for name in files:
        path = out / name
        if path.is_dir() or (name not in ours and os.path.lexists(path)):
            raise _in_the_way(path)
        nearest = next(folder for folder in path.parents if os.path.lexists(folder))
        if not nearest.is_dir():
            raise _in_the_way(nearest)
        if not os.access(nearest, os.W_OK):
            raise ValueError(f"You may not write in {nearest}. Choose another --out.")


def install(finished: Path, out: Path, record: dict[str, Any]) -> None:
    """Put the finished files in place of concord's earlier ones."""
    files = sorted(p.relative_to(finished).as_posix() for p in finished.rglob("*") if p.is_file())
    check_free(out, files)
    earlier = read_manifest(out)["files"]
    out.mkdir(parents=True, exist_ok=True)
    # Copying can fail or be interrupted, so it comes first. Only renaming changes the output.
    with writing(out), TemporaryDirectory(prefix=".concord-", dir=out) as temporary:
        arrived = Path(temporary)
        changed = [name for name in files if not _is_same(finished / name, out / name)]
        for name in changed:
            (arrived / name).parent.mkdir(parents=True, exist_ok=True)
            with writing(out / name):
                (arrived / name).write_bytes((finished / name).read_bytes())
        with _uninterrupted():
            # Until the end the manifest owns both sets, so even a crash leaves no file unclaimed.
            _write_manifest(arrived, out, record, sorted({*earlier, *files}))
            for name in changed:
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(arrived / name, out / name)
            for name in set(earlier) - set(files):
                with suppress(OSError):  # gone already, or its folder still holds something
                    (out / name).unlink()
                    os.removedirs((out / name).parent)
            _write_manifest(arrived, out, record, files)


def _is_same(new: Path, old: Path) -> bool:
    return old.is_file() and old.read_bytes() == new.read_bytes()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    usual = {stop: signal.signal(stop, signal.SIG_IGN) for stop in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for stop, handler in usual.items():
            signal.signal(stop, handler)


def _write_manifest(scratch: Path, out: Path, record: dict[str, Any], files: list[str]) -> None:
    manifest = {"concord_manifest": _FORMAT, **record, "files": files}
    (scratch / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    (scratch / MANIFEST).replace(out / MANIFEST)


def _in_the_way(path: Path) -> ValueError:
    return ValueError(
        f"{path} is in the way, and is not concord's. Move it or choose another --out."
    )
