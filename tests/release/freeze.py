"""Write `frozen/VERSION/`, which holds what one release offered and stored.

    git worktree add ../release 50298dd
    python tests/release/freeze.py ../release [THE_OUTPUT_OF_ITS_DEFAULT_BUILD]

Run it once for each release, after its tests have passed: 50298dd is 3.0.0. Then cut the release
before it down to `parameters/` and `book.tar.xz`, and empty `corrected.py`. Never run it on a later
commit to make a test pass.
"""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from PIL import Image


def freeze(checkout, book=None):
    os.environ |= {"PYTHONPATH": str(checkout), "CONCORD_PROSTATE_FILE": ""}
    sys.path.insert(0, str(checkout))
    import concord

    if Path(concord.__file__).parents[1] != checkout:
        sys.exit(f"{checkout} is not a checkout of concord.")
    frozen = Path(__file__).with_name("frozen") / concord.__version__
    shutil.rmtree(frozen, ignore_errors=True)
    for folder in ("parameters", "results"):
        (frozen / folder).mkdir(parents=True)
    freeze_programs(frozen)
    freeze_parameters(frozen)
    with TemporaryDirectory() as temporary:
        command = [sys.executable, "-m", "concord"]
        if book is None:
            subprocess.run([*command, "build", "--out", "book"], cwd=temporary, check=True)
            book = Path(temporary, "book")
        freeze_book(frozen, book)
        run = ["run", "packages", "-p", "tau", "4", "--out", "run"]
        subprocess.run([*command, *run], cwd=temporary, check=True)
        freeze_folder(Path(temporary, "run"), frozen / "run.tar.xz")


def freeze_programs(frozen):
    import interface
    from programs import PROGRAMS

    write_json(frozen / "names.json", interface.names())
    write_json(frozen / "commands.json", interface.commands())
    for program in PROGRAMS[frozen.name]:
        for name, table in program().items():
            path = frozen / "results" / f"{program.__name__}-{name}.csv"
            table.to_csv(path, index=False, float_format="%.10g")


def freeze_parameters(frozen):
    """Parameter files that between them try each type and limit, and how the release read them."""
    from concord._publish import parameters, sources
    from concord._publish.parameter_file import read_parameter_file

    files = {name: {} for name in ("defaults", "lowest", "highest", "unset")}
    defaults = {}
    for name in sources.notebook_names():
        declared = parameters.declared(sources.read_notebook(name))
        defaults[name] = {key: p.default for key, p in declared.items()}
        for key, p in declared.items():
            for file, value in examples(p).items():
                files[file].setdefault(name, {})[key] = value
    files["shared"] = {"seed": 7, "replicates": 200, "censoring": {"sample_sizes": "100,500"}}
    write_json(frozen / "defaults.json", defaults)
    for file, content in files.items():
        path = frozen / "parameters" / f"{file}.yml"
        path.write_text(yaml.safe_dump(content, default_flow_style=None))
        write_json(path.with_suffix(".json"), read_parameter_file(path))


def examples(parameter):
    values = {} if parameter.default is None else {"defaults": parameter.default}
    for file, limit in (("lowest", parameter.lowest), ("highest", parameter.highest)):
        if limit is not None:
            values[file] = limit  # for a list, this is a list of one
    if parameter.is_optional:
        values["unset"] = "none"
    if "highest" not in values and not parameter.name.endswith("_file"):
        kind = parameter.annotation.removesuffix(" | None")
        unlimited = {"int": 64, "float": 1826.5, "bool": False, "list[str]": "age, log(x + 1)"}
        unlimited["list[float]"] = "0.1, 0.25"
        text = {"decimal": ",", "date_order": "dmy", "encoding": "cp1252"}
        values["highest"] = unlimited.get(kind, text.get(parameter.name, "some text"))
    return values


def freeze_book(frozen, book):
    downloads = {}
    for download in sorted(book.glob("html/_sources/*.ipynb")):
        cells = json.loads(download.read_bytes())["cells"]
        code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        text = "\n".join(f"# %%\n{source}\n" for source in code)
        downloads[f"{download.stem}.py"] = text.encode()
    write_archive(frozen / "downloads.tar.xz", downloads)
    columns = {}
    for name, record in json.loads((book / "manifest.json").read_bytes())["notebooks"].items():
        results = [file for file in record["files"] if file.endswith(".csv")]
        columns[name] = {f: (book / f).read_text("utf-8").partition("\n")[0] for f in results}
    write_json(frozen / "columns.json", dict(sorted(columns.items())))
    freeze_folder(book, frozen / "book.tar.xz")


def freeze_folder(out, archive):
    """Archive an output folder. To keep it small, its pages are emptied and its images shrunk."""
    pixel = BytesIO()
    Image.new("1", (1, 1)).save(pixel, "png")
    embedded = b"data:image/png;base64," + base64.b64encode(pixel.getvalue())
    files = {}
    for path in sorted(path for path in out.rglob("*") if path.is_file()):
        name = path.relative_to(out).as_posix()
        content = b"" if name.startswith("html/") else path.read_bytes()
        if name.startswith("figures/"):
            content = pixel.getvalue()
        content = re.sub(rb"data:image/png;base64,[\w+/=]+", embedded, content)
        files[name] = re.sub(rb"data:image/svg\+xml;base64,[\w+/=]+", embedded, content)
    write_archive(archive, files)


def write_archive(path, files):
    with tarfile.open(path, "w:xz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, BytesIO(content))


def write_json(path, content):
    """One entry on each line, so that a search shows it whole."""
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    freeze(*(Path(argument).resolve() for argument in sys.argv[1:]))
