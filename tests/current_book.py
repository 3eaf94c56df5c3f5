"""Whether the tests can use a book that is already built."""

from concord._publish import output, parameters, sources


def is_current(out):
    """Whether `out` holds the whole book, at its defaults, from these sources and packages."""
    try:
        manifest = output.read_manifest(out)
    except ValueError:  # the folder is not concord's
        return False
    if manifest["command"] != "build" or manifest["versions"] != output.versions():
        return False
    sources.look_again()
    fingerprint = sources.fingerprint()
    for name in sources.notebook_names():
        record = manifest["notebooks"].get(name, {})
        if record.get("sources") != fingerprint:
            return False
        for key, default in parameters.defaults(sources.read_notebook(name)).items():
            if key not in parameters.EXECUTION and record["parameters"][key] != default:
                return False
    return all((out / name).is_file() for name in manifest["files"])
