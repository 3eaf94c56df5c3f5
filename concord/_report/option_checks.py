"""The checks of a report's options that need no data."""

from dataclasses import fields
from os import PathLike

import numpy as np

from concord._columns.frames import is_frame
from concord._columns.option_spelling import option
from concord._estimators import inputs
from concord._estimators.net_benefit import checked_thresholds
from concord._models.terms import as_list
from concord._report.options import Options
from concord._validation.optimism import FEWEST_RESAMPLES

_LISTS = "time", "id", "base", "add", "risk", "predicted", "strata", "censoring_by", "thresholds"


def checked(given: Options) -> Options:
    """A copy with each option in one form, such as a list, or else an error that names it."""
    options = Options(**{field.name: getattr(given, field.name) for field in fields(Options)})
    for name in _LISTS:
        setattr(options, name, as_list(getattr(given, name)))
    _check_sources(options)
    _check_numbers(options)
    _check_what_is_judged(options)
    _check_fold(options)
    return options


def _check_sources(options: Options) -> None:
    if not options.time:
        raise ValueError(f"{option('time')} must name the column of follow-up times.")
    sources = {"data": options.data}
    if options.validation is not None:
        sources["validation"] = options.validation
    elif options.validation_sheet is not None:
        raise ValueError(
            f"{option('validation_sheet')} needs {option('validation')}, which can name the same "
            "file."
        )
    for name, source in sources.items():
        if not (is_frame(source) or isinstance(source, str | PathLike)):
            kind = type(source).__name__
            raise ValueError(f"`{name}` must be a data frame or a file's path, not {kind}.")
    if not isinstance(options.as_is, bool | np.bool_):
        raise ValueError(f"`as_is` must be True or False, not {options.as_is!r}.")


def _check_numbers(options: Options) -> None:
    if options.tau is not None:
        options.tau = inputs.horizon(options.tau, "tau")
    if options.horizon is not None:
        options.horizon = inputs.horizon(options.horizon, "horizon")
    if options.thresholds:
        options.thresholds = np.unique(checked_thresholds(options.thresholds)).tolist()
    options.resamples = int(inputs.number(options.resamples, "resamples", 0, 100_000, whole=True))
    if 0 < options.resamples < FEWEST_RESAMPLES:
        raise ValueError(
            f"{option('resamples')} must be from {FEWEST_RESAMPLES} to 100,000, or 0 for none."
        )
    is_plain_seed = type(options.seed) is int and options.seed >= 0  # of any size, as NumPy allows
    if options.seed is not None and not is_plain_seed:
        options.seed = int(inputs.number(options.seed, "seed", 0, 2**64 - 1, whole=True))


def _check_what_is_judged(options: Options) -> None:
    base, risk, predicted = map(option, ("base", "risk", "predicted"))
    if (options.risk or options.predicted) and (options.base or options.add):
        raise ValueError(
            f"Use {risk} or {predicted} for existing scores, or {base} and {option('add')} to fit "
            "models, but not both: a model would be judged on its own data, and the score on new "
            f"data. To ask what a marker adds to a score, give the score as {base}."
        )
    if not (options.base or options.risk or options.predicted):
        raise ValueError(f"Name the base model's predictors with {base}, or a score with {risk}.")
    if options.predicted and options.horizon is None:
        raise ValueError(
            f"{predicted} needs {option('horizon')}: the time by which the risks are predicted."
        )
    if options.thresholds and not (options.base or options.predicted):
        raise ValueError(
            f"A threshold needs predicted risks, from {predicted} or a model. A score "
            f"given as {risk} only ranks the subjects, so no threshold of risk applies to it."
        )


def _check_fold(options: Options) -> None:
    if options.fold is None:
        return
    if options.base:
        raise ValueError(
            f"{option('fold')} is for out-of-fold scores or risks, given as {option('risk')} or "
            f"{option('predicted')}. The models of {option('base')} are fitted to all the rows, "
            "and the bootstrap corrects them for optimism."
        )
    if options.validation is not None:
        raise ValueError(
            f"{option('fold')} does not go with {option('validation')}: one final model scores a "
            "second cohort, so that has no folds. Make a report for each file."
        )
