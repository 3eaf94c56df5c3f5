"""What the evidence shows, as data. `templates/answer.jinja` puts it into words."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, NamedTuple, TypeAlias

from concord._estimators.calibration import CLOSE_TO_ONE
from concord._estimators.censoring_weights import with_usual_weights
from concord._estimators.results import logit_interval
from concord._models.step_tests import Evidence
from concord._report.digits import ROUNDING_ERROR
from concord._report.results import Results
from concord._report.study import Sample

Direction: TypeAlias = Literal["higher", "lower", "unclear"]
_LEVEL = 0.05
# Calibration is at fault only if the whole interval of observed/expected, or of the slope, is
# outside `CLOSE_TO_ONE`. The slope's estimate must be outside these as well.
_USUAL_SLOPES = 0.8, 1.25


class Addition(NamedTuple):
    """All the evidence on one step that is added to a model."""

    finding: str  # of the test: see `Evidence`
    bent: str | None  # the earlier predictor whose spline may explain the step
    lacks: tuple[str, ...]  # the lower terms of its interactions that the model does not have
    dissent: Literal["falls", "flat", "rises"] | None  # what C does, if that is against the test
    elsewhere: Direction | None  # C in the validation cohort
    improves: bool


class Ranking(NamedTuple):
    """How existing scores compare on one measure, in one cohort.

    "none" means that none beats guessing. The best is "alone" if it has no rival, and "best" if
    it clearly beats them all. Otherwise it is "tied" with, or "identical" to, the other `leaders`,
    and any that one of them clearly beats are `behind`.
    """

    finding: Literal["none", "alone", "best", "tied", "identical"]
    best: int
    leaders: tuple[int, ...]
    behind: tuple[int, ...] = ()


class Fault(NamedTuple):
    """Predicted risks that are clearly wrong, by enough to matter."""

    sample: Sample
    step: int
    kind: Literal["overestimated", "underestimated", "slope below 1", "slope above 1"]


@dataclass(frozen=True)
class Verdict:
    """The dictionaries of rankings are by a sample's name."""

    judged: list[Sample]  # the cohorts with enough events; none if the first has too few
    beats_guessing: dict[str, bool]  # the last model does, in each of those
    additions: dict[Addition, list[int]]  # the steps that share each verdict, improving ones first
    by_order: dict[str, Ranking]  # by C or, with predicted risks, by the AUC
    by_brier: dict[str, Ranking]  # where there are several predicted risks
    like_survival: list[int]  # predicted risks that look like chances of survival
    faults: list[Fault]
    improving_steps: list[int]


def judge(results: Results) -> Verdict:
    judged = _judged(results)
    if results.study.models:
        return _judge_models(results, judged)
    return _judge_scores(results, judged)


def direction(difference: Any, level: float = _LEVEL) -> Direction:
    """Of a paired difference between predictions that were not fitted to these outcomes."""
    if is_nil(difference) or not difference.p_value < level:
        return "unclear"
    return "higher" if difference.estimate > 0 else "lower"


def is_nil(difference: Any) -> bool:
    return bool(max(abs(difference.estimate), difference.se) < ROUNDING_ERROR)


def is_reversed(c: Any) -> bool:
    return _is_below_half(c.upper)


def _is_below_half(c: float) -> bool:
    """A constant's AUC is a half, give or take the rounding of its weights."""
    return bool(c < 0.5 - ROUNDING_ERROR)


def _is_above_half(c: float) -> bool:
    return _is_below_half(1 - c)


def _judged(results: Results) -> list[Sample]:
    samples = []
    for sample in (results.study.samples[0], results.study.validation):
        if sample is None or not results.has_verdict(sample):
            break
        samples.append(sample)
    return samples


def _judge_models(results: Results, judged: list[Sample]) -> Verdict:
    last = results.study.last_step
    beats_guessing = {s.name: _is_above_half(results.c(s, last).lower) for s in judged}
    travels = beats_guessing.get("Validation", True)
    additions: dict[Addition, list[int]] = {}
    if judged:
        for evidence in results.evidence:
            addition = _addition(results, judged, evidence, travels=travels)
            additions.setdefault(addition, []).append(evidence.step)
    return Verdict(
        judged=judged,
        beats_guessing=beats_guessing,
        additions=dict(sorted(additions.items(), key=lambda item: not item[0].improves)),
        by_order={},
        by_brier={},
        like_survival=[],
        faults=[fault for sample in judged[1:] for fault in _faults(results, sample, last)],
        improving_steps=sorted(
            step for addition, steps in additions.items() if addition.improves for step in steps
        ),
    )


def _addition(
    results: Results, judged: list[Sample], evidence: Evidence, *, travels: bool
) -> Addition:
    step = evidence.step
    changes = [results.change(sample, step - 1, step, results.study.estimator) for sample in judged]
    change = changes[0]
    dissent: Literal["falls", "flat", "rises"] | None = None
    if evidence.improves and change.estimate < ROUNDING_ERROR:
        dissent = "falls" if change.estimate < -ROUNDING_ERROR else "flat"
    elif evidence.finding == "unclear" and change.lower > 0:
        dissent = "rises"
    elsewhere = direction(changes[1]) if len(changes) > 1 else None
    is_confirmed = travels and elsewhere in (None, "higher")
    return Addition(
        finding=evidence.finding,
        bent=evidence.bent if evidence.finding == "not_beyond_splines" else None,
        lacks=evidence.lacks if evidence.finding == "lacks_terms" else (),
        dissent=dissent,
        elsewhere=elsewhere,
        improves=evidence.improves and dissent is None and is_confirmed,
    )


def _judge_scores(results: Results, judged: list[Sample]) -> Verdict:
    study = results.study
    like_survival = [
        step
        for step in study.risk_steps
        if any(_looks_like_survival(results, sample, step) for sample in judged)
    ]
    risks = [step for step in study.risk_steps if step not in like_survival]
    scores = [step for step in study.main_steps if step not in like_survival]
    by_order = {}
    by_brier = {}
    for sample in judged:
        if scores:
            by_order[sample.name] = _ranking_by_order(results, sample, scores)
        if len(risks) > 1:
            best = min(risks, key=lambda step: results.value(sample, step, "brier").estimate)
            by_brier[sample.name] = _ranking(results, sample, "brier", best, risks)
    return Verdict(
        judged=judged,
        beats_guessing={},
        additions={},
        by_order=by_order,
        by_brier=by_brier,
        like_survival=like_survival,
        faults=[
            fault for sample in judged for step in risks for fault in _faults(results, sample, step)
        ],
        improving_steps=[
            step
            for step in scores
            if judged and all(_improves(results, sample, step, scores) for sample in judged)
        ],
    )


def _looks_like_survival(results: Results, sample: Sample, step: int) -> bool:
    """They rank the wrong way round: clearly, or with a mean that fits the survival probability."""
    c = results.ranks(sample, step)
    observed = results.value(sample, step, "observed")
    mean = results.value(sample, step, "predicted").estimate
    fits_survival = observed.lower <= 1 - mean <= observed.upper
    fits_risk = observed.lower <= mean <= observed.upper
    return is_reversed(c) or bool(_is_below_half(c.estimate) and fits_survival and not fits_risk)


def _score_beats_guessing(results: Results, sample: Sample, step: int) -> bool:
    """With Bonferroni's allowance for the pick of several scores."""
    c = results.ranks(sample, step)
    lower, _ = logit_interval(c.estimate, c.se, 1 - _LEVEL / len(results.study.names))
    return _is_above_half(float(lower))


def _ranking_by_order(results: Results, sample: Sample, steps: list[int]) -> Ranking:
    best = max(steps, key=lambda step: results.ranks(sample, step).estimate)
    if not any(_score_beats_guessing(results, sample, step) for step in steps):
        return Ranking("none", best, ())
    # To beat a score that points the wrong way would say nothing.
    rivals = [step for step in steps if not is_reversed(results.ranks(sample, step))]
    return _ranking(results, sample, results.discrimination, best, rivals)


def _ranking(
    results: Results, sample: Sample, measure: str, best: int, steps: list[int]
) -> Ranking:
    if len(steps) == 1:
        return Ranking("alone", best, (best,))
    gaps = {pair: results.change(sample, *pair, measure) for pair in combinations(steps, 2)}
    if all(direction(gap) != "unclear" for pair, gap in gaps.items() if best in pair):
        return Ranking("best", best, (best,))

    # To lose any one pair puts a score behind, so Bonferroni's method allows for their number.
    beaten = set()
    for (first, second), gap in gaps.items():
        change = direction(gap, _LEVEL / len(gaps))
        if change != "unclear":
            second_wins = change == ("lower" if measure == "brier" else "higher")
            beaten.add(first if second_wins else second)
    leaders = tuple(step for step in steps if step not in beaten)
    if len(leaders) == 1:
        return Ranking("best", best, leaders)
    are_identical = all(is_nil(gaps[pair]) for pair in combinations(leaders, 2))
    return Ranking("identical" if are_identical else "tied", best, leaders, tuple(sorted(beaten)))


def _improves(results: Results, sample: Sample, step: int, steps: list[int]) -> bool:
    """Whether a score is clearly better than the one before, with no other clearly better still."""
    if step - 1 not in steps or not _is_better(results, sample, step, than=step - 1):
        return False
    return not any(
        _is_better(results, sample, other, than=step) for other in steps if other != step
    )


def _is_better(results: Results, sample: Sample, step: int, *, than: int) -> bool:
    """Risks go by the Brier score. If that is unclear, by the AUC, unless calibration objects."""
    if not _score_beats_guessing(results, sample, step):
        return False
    if is_reversed(results.ranks(sample, than)):
        return False
    pair = min(step, than), max(step, than)
    gain, loss = ("higher", "lower") if step > than else ("lower", "higher")
    brier = results.change(sample, *pair, "brier")
    if brier is not None:
        if direction(brier) != "unclear":
            return direction(brier) == loss
        if _faults(results, sample, step):
            return False
    return direction(results.change(sample, *pair, results.discrimination)) == gain


def rests_on_groups(results: Results, fault: Fault) -> bool:
    """Whether the weights within groups of risk find this fault, and the usual ones do not."""
    if not results.dropout[fault.sample.name].is_switched:
        return False
    return fault not in _faults(results, fault.sample, fault.step, with_usual_weights)


def _faults(
    results: Results, sample: Sample, step: int, named: Callable[[str], str] = str
) -> list[Fault]:
    ratio = results.value(sample, step, named("observed_expected"))
    if ratio is None or sample.outcome.cluster_caution:  # few clusters make intervals too narrow
        return []
    slope = results.value(sample, step, named("calibration_slope"))
    low, high = CLOSE_TO_ONE
    flat, steep = _USUAL_SLOPES
    faults = []
    if ratio.upper < low:
        faults.append(Fault(sample, step, "overestimated"))
    if ratio.lower > high:
        faults.append(Fault(sample, step, "underestimated"))
    if slope.upper < low and 0 < slope.estimate < flat:
        faults.append(Fault(sample, step, "slope below 1"))
    if slope.lower > high and slope.estimate > steep:
        faults.append(Fault(sample, step, "slope above 1"))
    return faults
