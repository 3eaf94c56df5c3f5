"""Running notebooks side by side through papermill, and stopping them."""

import builtins
import logging
import os
import re
import subprocess
import sys
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from joblib import cpu_count
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.engines import NBClientEngine
from tqdm import tqdm

from concord._progress import RELAYED, is_watched
from concord._publish import sources
from concord._publish.runs import NotebookError

_MOST_KERNELS = 4  # each takes a few hundred MB
_WARNING = re.compile(r":\d+: (\w*Warning: .*)")
_KERNEL_BAR = re.compile(r"([^\r\n]*\d%)\|[^|]*\|( \S+)")  # the words on each side of a bar
_BAR = "{desc} {percentage:3.0f}%|{bar:20}| {n}/{total} cells [{elapsed}{postfix}]"


class Job(NamedTuple):
    name: str
    notebook: NotebookNode
    folder: Path  # to run in
    when_done: Callable[[NotebookNode, list[str]], None]  # gets the run and its warnings


class _ThisPython(AsyncKernelManager):
    """This environment's Python, whatever kernels and IPython profiles the user has installed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        environment = os.environ | {
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "OMP_NUM_THREADS": "1",  # the kernels already share the cores between them
            RELAYED: "yes" if is_watched() else "",
            sources.BEING_BUILT: str(sources.ROOT),
        }
        quiet = subprocess.DEVNULL  # what cells print still arrives, as their output
        await super().start_kernel(env=environment, stdout=quiet, stderr=quiet, **options)


class _Progress(tqdm):
    """A bar of cells. As the kernels' stderr, it shows their own bars beside it."""

    def write(self, text: str) -> None:
        bars = _KERNEL_BAR.findall(text)
        if bars:
            label, count = bars[-1]
            self.set_postfix_str(" ".join(f"{label} {count}".split()))

    def flush(self) -> None:
        pass

    def count_cell(self, **_: object) -> None:
        with self.get_lock():
            self.set_postfix_str("", refresh=False)
            self.update()


def execute(jobs: Sequence[Job], scratch: Path) -> None:
    """Run the notebooks, starting in the order given. The first failure stops them all."""
    logging.getLogger("papermill").disabled = True
    cells = sum(len(job.notebook.cells) for job in jobs)
    label = f"Running {jobs[0].name}" if len(jobs) == 1 else f"Running {len(jobs)} notebooks"
    if not is_watched():
        print(label, file=sys.stderr)
    with (
        _Progress(
            desc=label, total=cells, bar_format=_BAR, miniters=1, disable=not is_watched()
        ) as progress,
        ThreadPoolExecutor(min(cpu_count(), _MOST_KERNELS)) as pool,
    ):
        runs: list[Future[None]] = []
        try:
            for job in jobs:
                runs.append(pool.submit(_execute_one, job, scratch / job.name, progress))
            for run in as_completed(runs):
                run.result()
        except NotebookError:
            progress.leave = False  # so that the error stands alone
            raise
        finally:
            _stop(runs)


def _stop(runs: Collection[Future[None]]) -> None:
    """Cancel the runs that are waiting, and end the kernels of those that have begun."""
    for run in runs:
        run.cancel()
    running = {run for run in runs if not run.done()}
    while running:  # again and again, since a kernel may be just starting
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        running = wait(running, timeout=0.1).not_done


def _execute_one(job: Job, profile: Path, bar: _Progress) -> None:
    profile.mkdir(parents=True)
    failed = f"The notebook {job.name} failed"
    try:
        notebook = NBClientEngine.execute_notebook(
            job.notebook,
            kernel_name="python3",
            kernel_manager_class=_ThisPython,
            extra_arguments=[f"--ipython-dir={profile}"],
            resources={"metadata": {"path": str(job.folder)}},
            progress_bar=False,
            stderr_file=bar,
            on_cell_start=bar.count_cell,
            record_timing=False,
        )
    except DeadKernelError:
        reason = "Python stopped suddenly, perhaps for lack of memory."
        raise NotebookError(job.name, failed, reason) from None
    except RuntimeError:
        reason = "Python's kernel did not start. To see why, run `python -m ipykernel`."
        raise NotebookError(job.name, failed, reason) from None
    for number, cell in enumerate(notebook.cells, start=1):
        if cell.metadata.papermill.exception:
            first_line = cell.source.partition("\n")[0]
            place = f"{failed} in cell {number} (`{first_line}`)"
            raise NotebookError(job.name, place, _reason(cell))
    job.when_done(notebook, _take_warnings(notebook))


def _take_warnings(notebook: NotebookNode) -> list[str]:
    """Remove stderr, which is mostly progress bars, and return the Python warnings in it."""
    stderr = ""
    for cell in sources.code_cells(notebook):
        stderr += "".join(out.text for out in cell.outputs if out.get("name") == "stderr")
        cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]
    return list(dict.fromkeys(_WARNING.findall(stderr)))


def _reason(cell: NotebookNode) -> str:
    """The error's message, with its type unless the message was written to stand alone."""
    error = next((out for out in cell.outputs if out.output_type == "error"), None)
    if error is None:
        return "It stopped with no message."
    kind = getattr(builtins, error.ename, ValueError)  # concord's errors are all ValueErrors
    if error.evalue and issubclass(kind, ValueError | OSError | ImportError):
        return error.evalue
    return f"{error.ename}: {error.evalue}"
