"""From the plan of a run to its finished folder."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_notebook

from concord._publish import parameters, prose, runs, sources, stored
from concord._publish.runs import Finished, Plan

Keep = Callable[[Plan, Finished], None]


def run_all(plans: Sequence[Plan], work: Path, keep: Keep) -> None:
    """Run the notebooks in `work`, and `keep` each as soon as it finishes."""
    if not plans:
        return
    from concord._publish.execution import Job, execute  # papermill takes a second to load

    jobs = []
    # The simulations are the slowest, so they start first and the cores finish together.
    for plan in sorted(plans, key=lambda plan: "replicates" not in plan.values):
        folder = _prepare(plan, work / "runs" / plan.name)
        home = sources.notebooks()[plan.name].parent
        place = home if runs.is_ordinary(plan.source) else folder
        jobs.append(Job(plan.name, _code_alone(plan), place, partial(_finish, plan, folder, keep)))
    execute(jobs, work / "profiles")


def _prepare(plan: Plan, root: Path) -> Path:
    """An empty copy of the notebook's folder, but for the files that its code names."""
    folder = root / sources.notebooks()[plan.name].parent.relative_to(sources.ROOT)
    folder.mkdir(parents=True)
    if runs.is_ordinary(plan.source):
        return folder
    for path in plan.inputs:
        if path.is_relative_to(sources.ROOT):
            copy = root / path.relative_to(sources.ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    return folder


def _code_alone(plan: Plan) -> NotebookNode:
    """The notebook for papermill. Its prose stays, as Markdown, to keep the cells' numbers."""
    notebook = new_notebook(metadata={"papermill": {}})
    notebook.cells = prose.as_markdown(plan.source).cells
    for cell in notebook.cells:
        cell.metadata.setdefault("tags", [])
    parameters.assign(notebook, plan.values)
    return stored.numbered(notebook)


def _finish(
    plan: Plan, folder: Path, keep: Keep, executed: NotebookNode, warnings: list[str]
) -> None:
    notebook = f"notebooks/{plan.name}.ipynb"
    outputs = [path for kind in runs.OUTPUTS for path in sorted(folder.glob(f"{kind}/**/*"))]
    files = [notebook, *(path.relative_to(folder).as_posix() for path in outputs if path.is_file())]
    # Some of the files that its code names may be ones that it has just written.
    sources.look_again()
    plan.record["inputs"] = sources.digest(runs.inputs_of(plan.name, plan.source))
    run = Finished(folder, plan.record | {"warnings": warnings, "files": files})
    # The prose waits for the pages, so that a slip in it does not cost the run.
    code = new_notebook(metadata=executed.metadata)
    code.cells = sources.code_cells(executed)
    for cell in code.cells:
        cell.source = ""  # the parameters name the folders of a reader's files
    stored.write(code, folder / notebook)
    run.record["outputs"] = runs.outputs_digest(run)
    keep(plan, run)


def as_executed(plan: Plan, run: NotebookNode) -> NotebookNode:
    """Today's source, with the plan's parameters and the outputs of a run of the same code."""
    source = stored.copy(plan.source)
    parameters.assign(source, plan.record["parameters"])
    source.metadata.papermill = {"parameters": plan.record["parameters"]}
    with prose.errors_in(f"the notebook {plan.name}"):
        return prose.with_outputs(source, run)
