"""The last release's names, commands and parameters. Each may gain, and none may lose."""

from functools import cache

import pytest

from concord._publish import sources
from concord._publish.parameter_file import read_parameter_file
from tests.release import interface
from tests.release.releases import FROZEN, RELEASES, every_entry, frozen

# The defaults that have changed on purpose, as {(release, public name or notebook): [parameter]}.
CORRECTED_DEFAULTS = {}
names = cache(interface.names)


def public(arguments):
    return [name for name in arguments if not name.startswith("_")]


def in_order(old, new):
    return [item for item in new if item in old] == list(old)


@pytest.mark.parametrize(("release", "path"), every_entry("names.json"))
def test_a_public_name_takes_every_call_that_it_took(release, path):
    old = frozen(release, "names.json")[path]
    assert path in names()
    new = names()[path]
    for part in {"bases", "keys", "fields"} & set(old):
        assert in_order(old[part], new.get(part, []))
    if "defaults" in old:
        positional = public(old["positional"])
        assert new["positional"][: len(positional)] == positional
        assert in_order(public(old["defaults"]), new["defaults"])
        for name, default in new["defaults"].items():
            if name not in old["defaults"]:
                assert default != "required", name
            elif name not in CORRECTED_DEFAULTS.get((release, path), ()):
                assert old["defaults"][name] in (default, "required"), name


@pytest.mark.parametrize(("release", "command"), every_entry("commands.json"))
def test_a_command_takes_every_flag_that_it_took(release, command):
    old, new = frozen(release, "commands.json")[command], interface.commands()[command]
    for flag, was in old.items():
        assert new[flag]["values"] == was["values"], flag
        assert new[flag]["repeats"] >= was["repeats"], flag
        assert set(new[flag]["choices"]) >= set(was["choices"]) or not new[flag]["choices"], flag
    required = [{flag for flag in flags if flags[flag]["required"]} for flags in (new, old)]
    assert required[0] <= required[1]


@pytest.mark.parametrize(("release", "notebook"), every_entry("defaults.json"))
def test_a_notebook_keeps_its_parameters_and_their_defaults(release, notebook):
    values = {}
    for cell in sources.read_notebook(notebook).cells:
        if "parameters" in cell.metadata.get("tags", ()):
            exec(cell.source, values)
    for name, default in frozen(release, "defaults.json")[notebook].items():
        assert name in values
        if name not in CORRECTED_DEFAULTS.get((release, notebook), ()):
            assert values[name] == default, name


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("file", ["defaults", "lowest", "highest", "unset", "shared"])
def test_a_stored_parameter_file_means_what_it_meant(release, file):
    read = read_parameter_file(FROZEN / release / "parameters" / f"{file}.yml")
    for notebook, values in frozen(release, f"parameters/{file}.json").items():
        if (file, notebook) == ("shared", "quiz"):  # corrected: a shared seed is no secret
            assert read["quiz"] == {}
            continue
        # As text, because 200.0 would equal 200 and then fail as a count.
        assert repr({name: read[notebook].get(name, "unread") for name in values}) == repr(values)
