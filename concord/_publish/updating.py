"""What `concord run` does with the other notebooks in its folder."""

import sys
from collections.abc import Collection
from pathlib import Path

from concord import __version__
from concord._publish import parameters, runs, sources
from concord._publish.output import Manifest
from concord._publish.runs import Finished, Plan, Record


def the_others(
    named: Collection[str], earlier: Manifest, out: Path
) -> tuple[dict[str, Plan], dict[str, Record]]:
    """Plans for the notebooks that can be brought up to date, and the records of the rest."""
    records = earlier["notebooks"]
    listed = [name for name in records if name in sources.notebooks()]
    if earlier["command"] == "build":
        listed = sources.notebook_names()
    # What an earlier release stored stays as it is, until the whole book is built again.
    ours = {name for name, record in records.items() if record.get("release") == __version__}
    is_all_ours = ours == set(records)

    plans = {}
    for name in listed:
        if name in named:
            continue
        if name not in records and is_all_ours:
            plans[name] = runs.plan(name, sources.read_notebook(name), {})
        elif name in ours and (plan := _plan_again(name, earlier, out)):
            plans[name] = plan

    kept = {}
    for name, record in records.items():
        if name not in named and name not in plans:
            kept[name] = {key: value for key, value in record.items() if key != "recipe"}
    stale = [name for name in listed if name in kept]
    if stale:
        print(
            f"Keeping the stored text and results of {', '.join(stale)}. "
            "To bring them up to date, run each again, or run `concord build`.",
            file=sys.stderr,
        )
    return plans, kept


def _plan_again(name: str, earlier: Manifest, out: Path) -> Plan | None:
    """A notebook with the parameters that it had, or None if it is stale and cannot be rerun."""
    record = earlier["notebooks"][name]
    source = sources.read_notebook(name)
    secret = parameters.secret(source)
    chosen = {*record["changed"], *secret, "n_jobs"} & set(parameters.declared(source))
    plan = runs.plan(name, source, {k: v for k, v in record["parameters"].items() if k in chosen})
    # A record has neither the folder of a reader's file nor a seed that was drawn in secret.
    if any(secret or key.endswith("_file") for key in record["changed"]):
        plan.record |= {key: record[key] for key in ("given_files", "changed")}
        return plan if runs.from_output(out, earlier, plan) else None
    return plan


def carry_over(record: Record, earlier: Manifest, out: Path, finished: Path) -> None:
    for file in record["files"]:
        if file not in earlier["files"] or not (out / file).is_file():
            raise ValueError(f"{out / file} is missing. Build again, or choose another --out.")
    runs.copy(Finished(out, record), finished)
