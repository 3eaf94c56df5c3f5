import ast
from pathlib import Path

import numpy as np
import papermill
import pytest

from concord._publish import parameters, sources
from concord._publish.parameter_file import read_parameter_file

ALIASES = [f"&a{i + 1} [*a{i}, *a{i}]" for i in range(60)]  # 2**60 values, once spelt out


@pytest.fixture
def study(tiny_root, monkeypatch):
    monkeypatch.setattr(sources, "ROOT", tiny_root)
    return sources.read_notebook("study")


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        *[("sizes", t, [50, 100]) for t in ("[50,100]", "50,100", "50 100", "(50, 1e2,)")],
        ("sizes", "50", [50]),
        ("rates", "0, .5", [0.0, 0.5]),
        ("tau", "1e-3", 0.001),
        *[("tau", typed, None) for typed in ("none", "None", "null")],
        ("scheduler", "none", None),
        ("replicates", "1e3", 1000),
        ("seed", "123456789012345678901", 123456789012345678901),
        ("label", "none", "none"),
        ("label", "007", "007"),
        ("strict", "True", True),
        ("terms", "age, log(x + 1), f(a, b)", ["age", "log(x + 1)", "f(a, b)"]),
        ("terms", "[no, 'a, b', log(bili)]", ["no", "a, b", "log(bili)"]),
        ("terms", "[]", []),
        ("behaviour", "[death, last visit]", ["death", "last visit"]),
        ("behaviour", ["death"], ["death"]),
        ("behaviour", "days, rounded", "days, rounded"),
        ("behaviour", "[days]", "[days]"),
    ],
)
def test_values_as_people_type_them(study, name, typed, meant):
    assert repr(parameters.parse("study", study, {name: typed})[name]) == repr(meant)


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("rates", "80", "from 0 to 0.95, not 80. For 80%, give 0.8."),
        ("rates", "0,5", "from 0 to 0.95"),
        ("rates", "[]", "one or more"),
        ("sizes", "1,000", "comma"),
        ("sizes", "50,many", "a whole number, not 'many'"),
        ("replicates", "2.5", "a whole number"),
        ("replicates", "none", "a whole number"),
        ("seed", "-1", "at least 0"),
        ("tau", "nan", "a number"),
        ("strict", "perhaps", "true or false"),
        ("strict", "", "true or false"),
        ("terms", "[a, b", "a list"),
        ("data_file", "absent.csv", "there is none at"),
    ],
)
def test_wrong_values_are_named(study, name, typed, message):
    with pytest.raises(ValueError, match=f"study, {name}.*{message}"):
        parameters.parse("study", study, {name: typed})


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("rates", [0.1, 80], "from 0 to 0.95, not 80. For 80%, give 0.8."),
        ("rates", 0.5, "must be a list"),
        ("rates", "0.1,0.5", "must be a list"),
        ("sizes", "[50, 100]", r'use -y "sizes: \[50, 100\]"'),
        ("terms", "log(bili)", r'use -y "terms: \[log\(bili\)\]"'),
        ("behaviour", "[death, last]", r'use -y "behaviour: \[death, last\]"'),
        ("strict", "false", "Write it as False"),
        ("rates", [0.1, "1e-3"], "Write it as 0.001"),
        ("rates", [], "one or more"),
        ("terms", "age", "must be a list"),
        ("replicates", 2.5, "a whole number"),
        ("replicates", None, "a whole number"),
        ("tau", float("nan"), "a number"),
    ],
)
def test_a_value_typed_into_a_notebook_is_checked_too(study, name, value, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        parameters.declared(study)[name].check(value)


def test_only_a_new_value_is_a_change(study):
    typed = {"sizes": range(50, 101, 50), "rates": np.array([0.2]), "tau": None, "seed": 2}
    for name, value in typed.items():
        parameters.declared(study)[name].check(value)
    changes = parameters.changed(study, typed | {"n_jobs": 2}, parameters.defaults(study))
    assert changes == {"seed": 2, "tau": None}


@pytest.mark.usefixtures("study")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_stored_parameter_file_as_editors_save_it(tmp_path, encoding):
    stored = Path(__file__).with_name("parameters_v1.yml").read_text("utf-8")
    (tmp_path / "saved.yml").write_text(stored, encoding, newline="\r\n")
    (tmp_path / "trial.csv").touch()
    assert read_parameter_file(tmp_path / "saved.yml") == {
        "study": {"seed": 8, "tau": 0.001, "sizes": [20, 40], "terms": ["âge", "no"]},
        "report": {"seed": 7, "tau": None, "data_file": str(tmp_path / "trial.csv")},
    }


@pytest.mark.usefixtures("study")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sed: 1", "Did you mean 'seed'"),
        ("stdy: {seed: 1}", "Did you mean 'study'"),
        ("report: {sizes: 1}", "report has no parameter 'sizes'"),
        ("study:\nseed: 1\nstudy: {seed: 2}", "'study' is given twice"),
        ("study: 3", "indented lines"),
        ("seed: [1, 2]", "a whole number"),
        ("seed = 1", "must hold lines"),
        ("study:\n\tseed: 1", "not valid YAML"),
        (r'data_file: "C:\Users\me\new.csv"', "single quotes, or with forward slashes"),
        (r'data_file: "D:\data\trial.csv"', "single quotes, or with forward slashes"),
        (r'data_file: "C:\temp\new.csv"', "single quotes, or with forward slashes"),
        pytest.param("seed: " + "[" * 5000 + "]" * 5000, "nested too deeply", id="deep"),
        pytest.param(f"terms: '{'[' * 5000}'", "must be a list", id="deep text"),
        pytest.param(f"tau: [&a0 [1], {', '.join(ALIASES)}]", "a number", id="aliases"),
    ],
)
def test_wrong_parameter_files(tmp_path, content, message):
    (tmp_path / "wrong.yml").write_text(content)
    with pytest.raises(ValueError, match=message):
        read_parameter_file(tmp_path / "wrong.yml")


@pytest.mark.parametrize("name", sources.notebook_names())
def test_the_books_notebooks_declare_sound_parameters(name):
    notebook = sources.read_notebook(name)
    assert len(sources.tagged(notebook, "parameters")) == 1
    declared = parameters.declared(notebook)
    settings = notebook.metadata.get("concord", {})
    assert set(settings.get("limits", {})) <= set(declared)
    defaults = {key: parameter.default for key, parameter in declared.items()}
    for values in (defaults, settings.get("quick", {})):
        typed = {key: str(value) for key, value in values.items()}
        assert parameters.parse(name, notebook, typed) == values


@pytest.mark.parametrize("name", sources.notebook_names())
def test_papermill_sees_every_parameter_with_its_type_default_and_help(name):
    seen = papermill.inspect_notebook(sources.ROOT / "notebooks" / f"{name}.ipynb")
    assert {
        key: (found["inferred_type_name"], ast.literal_eval(found["default"]), found["help"])
        for key, found in seen.items()
    } == {
        key: (parameter.annotation, parameter.default, parameter.help)
        for key, parameter in parameters.declared(sources.read_notebook(name)).items()
        # papermill can set such a parameter, but cannot list it: it allows one "=" to a line.
        if "=" not in repr(parameter.default)
    }


def test_a_value_at_the_top_of_a_file_need_suit_only_the_notebooks_that_run(tmp_path):
    path = tmp_path / "years.yml"
    path.write_text("tau: 5\ncensoring_by: 1\n")
    assert read_parameter_file(path, ["report"])["report"] == {"tau": 5, "censoring_by": ["1"]}
    with pytest.raises(ValueError, match="case_study"):
        read_parameter_file(path, ["report", "case_study"])
