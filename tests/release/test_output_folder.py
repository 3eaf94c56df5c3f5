"""`concord run` adds to a folder that a release wrote, and loses nothing that it holds."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from concord._publish import sources
from tests.release.releases import LATEST, RELEASES, unpacked


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Today's book without its manual, which is slow to compile and quotes no notebook."""
    folder = tmp_path_factory.mktemp("clone")
    for name in sources.FOLDERS:
        shutil.copytree(sources.ROOT / name, folder / name)
    shutil.copy(sources.ROOT / "_config.yml", folder)
    contents, _ = sources.contents()
    for part in contents["parts"]:
        part["chapters"] = [entry for entry in part["chapters"] if "manual/" not in entry["file"]]
    (folder / "_toc.yml").write_text(yaml.safe_dump(contents))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "stored"), [*((release, "book") for release in RELEASES), (LATEST, "run")]
)
def test_running_into_a_stored_folder_keeps_it_whole(release, stored, clone, tmp_path):
    files = unpacked(release, stored)
    files["results/my_notes.txt"] = b"A reader's own file."
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)

    run = ["run", "auroc", "-p", "marker", "protime", "--out", tmp_path]
    subprocess.run([sys.executable, "-m", "concord", *run], check=True, cwd=clone)

    before = json.loads(files["manifest.json"])
    after = json.loads((tmp_path / "manifest.json").read_bytes())
    assert after["command"] == before["command"]
    assert after["notebooks"]["auroc"]["parameters"]["marker"] == "protime"
    assert all((tmp_path / name).is_file() for name in after["files"])
    assert (tmp_path / "results/my_notes.txt").read_bytes() == files["results/my_notes.txt"]
    assert "protime" in (tmp_path / "html/auroc.html").read_text("utf-8")
    for notebook in set(before["notebooks"]) - {"auroc"}:
        record = before["notebooks"][notebook]
        assert {key: after["notebooks"][notebook][key] for key in record} == record
        for name in record["files"]:
            assert name in after["files"]
            assert (tmp_path / name).read_bytes() == files[name], name
        page = (tmp_path / f"html/{notebook}.html").read_text("utf-8")
        assert "concord-table" in page or "concord-figure" in page, notebook
    if stored == "book":
        assert (tmp_path / "html/guidance.html").stat().st_size
    if (release, stored) == ("1.0.0", "book"):
        front = (tmp_path / "html/index.html").read_text("utf-8")
        assert "coverage_overview" not in front  # a figure that the stored book never drew
