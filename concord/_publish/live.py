"""Inside a running notebook: its parameters, prose that follows its results, folded solutions."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any, NamedTuple
from uuid import uuid4

from IPython import get_ipython
from IPython.display import HTML, DisplayHandle, display
from IPython.utils.capture import capture_output

from concord._publish import claims, parameters, sources
from concord._publish.prose import FOLD

values: dict[str, str] = {}  # what the notebook has glued so far
_shown: dict[str, DisplayHandle] = {}  # by the Markdown that each one renders


class Changes(NamedTuple):
    """The parameters that are not the defaults, and not what the text was written for."""

    from_defaults: dict[str, Any]
    from_text: dict[str, Any]


def changed_parameters(name: str) -> Changes:
    """Check the running notebook's parameters, and return those that are not the book's.

    They are read from the kernel's variables, which is where the parameters cell, papermill and
    a reader's edits all leave them.
    """
    shell = get_ipython()
    if shell is None or name not in sources.notebooks():
        return Changes({}, {})
    notebook = sources.read_notebook(name)
    for parameter in parameters.declared(notebook).values():
        if parameter.name in shell.user_ns:
            parameter.check(shell.user_ns[parameter.name])
    defaults = parameters.defaults(notebook)
    written_for = defaults | sources.settings(notebook).get("written_for", {})
    if not _is_being_built():  # JupyterLab saves a reader's trial over the cell's defaults
        defaults = written_for
    return Changes(
        *(
            parameters.shareable(parameters.changed(notebook, shell.user_ns, against))
            for against in (defaults, written_for)
        )
    )


def needs_records() -> bool:
    """Whether anything but this kernel will fill in the prose, from records among the outputs."""
    return _is_being_built() or not _shown


def _is_being_built() -> bool:
    return sources.BEING_BUILT in os.environ


def restart() -> None:
    """Forget an earlier run's results, so that none is shown beside the new ones."""
    values.clear()
    for markdown, handle in _shown.items():
        handle.update(_render(markdown), raw=True)


def show(markdown: str) -> None:
    """Prose can precede the cells that compute it, so its place must allow redrawing."""
    _shown[markdown] = DisplayHandle(uuid4().hex)
    _shown[markdown].display(_render(markdown), raw=True)


def update(glued: dict[str, str]) -> None:
    """Redraw the prose that names any of these values."""
    values.update(glued)
    for markdown, handle in _shown.items():
        if claims.names(markdown) & set(glued):
            handle.update(_render(markdown), raw=True)


def _render(markdown: str) -> dict[str, str]:
    return {"text/markdown": claims.fill(markdown, values, unknown="…")}


@contextmanager
def folded() -> Iterator[None]:
    """JupyterLab unfolds a cell's output when it runs, so the output must fold itself."""
    with capture_output(stderr=False) as captured:
        yield
    parts = [f"<pre>{escape(captured.stdout)}</pre>"] if captured.stdout else []
    for output in captured.outputs:
        if "text/html" in output.data:
            parts.append(output.data["text/html"])
        else:
            output.display()  # glued values, and the prose that they update
    display(HTML(f"{FOLD}{''.join(parts)}</details>"))
