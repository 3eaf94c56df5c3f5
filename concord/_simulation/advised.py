"""The book's advice, followed in every sample of a stack, beside its target."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from concord._advice.choice import choose, choose_with_weights
from concord._estimators import cox_tests
from concord._estimators.cox_fit import CoxFit
from concord._estimators.outcome import Outcome
from concord._estimators.registry import ESTIMATORS
from concord._estimators.results import logit_interval
from concord._estimators.risk_groups import groups_of, in_groups
from concord._estimators.scoring import Prediction, Scoring
from concord._kernels.arrays import Flags, Floats, Integers
from concord._models.checks import LEVEL, adjusted_p_values, bonferroni, tests_of_fit
from concord._simulation.sampling import by_time
from concord._simulation.scenario import Scenario, process_of
from concord._simulation.streams import Purpose, Streams
from concord._validation.bootstrap import Plan, bootstrap_fits
from concord._validation.dropout import dropout_p_values
from concord._validation.horizons import NotFollowedError

RESAMPLES = 50
BySample = dict[str, np.ndarray]  # by name: a value for each sample, or a row of them


class TrueValues(NamedTuple):
    """Each fitted score's C in uncensored subjects."""

    overall: Floats
    up_to_tau: Floats


class Decisions(NamedTuple):
    """What the drop-out procedure decides in each sample."""

    tau: Floats  # the horizon, or infinity
    warns: Flags
    stops: Flags  # because a sizeable group of risk is not followed to the horizon
    risk_groups: Integers  # by sample and subject; all 0 where the usual weights stay


class Advised:
    """What `recommend` and `Report` would give in each sample."""

    def __init__(self, scenario: Scenario, streams: Streams, fit: CoxFit) -> None:
        self.scenario = scenario
        self.streams = streams
        self.fit = fit
        self.time = fit.outcome.time.reshape(-1, scenario.n)
        self.event = fit.outcome.event.reshape(-1, scenario.n)

    @property
    def tau(self) -> Floats:
        return self._decisions.tau

    def checks(self) -> BySample:
        """The p-values of two tests by themselves, and which of `recommend`'s checks warn."""
        term_columns = process_of(self.scenario).term_columns
        columns = {str(term): positions for term, positions in enumerate(term_columns)}
        straight = {
            term: self.fit.design[:, positions[0]]
            for term, positions in columns.items()
            if len(positions) == 1
        }
        tests = tests_of_fit(self.fit, columns, straight)
        adjusted = adjusted_p_values(tests)
        warnings = {
            "hazards_warning": adjusted.proportional_hazards < LEVEL,
            "shape_warning": adjusted.shape < LEVEL,
            "dropout_warning": self._decisions.warns,
        }
        return {
            "ph_p_value": bonferroni(test.p_value for test in tests.proportional_hazards.values()),
            "shape_p_value": (tests.shape or cox_tests.shape(self.fit)).p_value,
            **warnings,
            "any_warning": np.any(list(warnings.values()), axis=0),
        }

    def interval(self) -> BySample:
        """The apparent C that `recommend` advises, its true values, and Harrell's C beside it."""
        truth = self._true_values()
        return {
            "advised_tau": self.tau,
            "advised_events": (self.event & (self.time < self.tau[:, None])).sum(axis=1),
            **self._with_advised_weights(partial(_apparent, "uno", "advised")),
            "advised_truth": truth.up_to_tau,
            "overall_truth": truth.overall,
            **_apparent("harrell", "harrell_to_tau", self.fit, self.fit.outcome, self.tau),
        }

    def optimism(self) -> BySample:
        """That C corrected by the report's bootstrap, with its interval and with Noma's."""
        rng = self.streams.with_purpose(Purpose.BOOTSTRAP).of(self.scenario.n, 0)
        return self._with_advised_weights(partial(_corrected, rng=rng))

    @cached_property
    def _decisions(self) -> Decisions:
        given = self.scenario.tau
        samples = (Outcome(time, event) for time, event in zip(self.time, self.event, strict=True))
        tau = np.array([given or choose(outcome).tau or np.inf for outcome in samples], float)
        last_event = self.time.max(axis=1, where=self.event, initial=0)
        until = np.where(np.isfinite(tau), tau, last_event)

        # One test of the whole stack spares most samples the procedure, which takes one at a time.
        warns = dropout_p_values(self.fit.outcome, self.fit.linear_predictor, until) < LEVEL
        warns &= (self.event & (self.time < tau[:, None])).any(axis=1)
        stops = np.zeros(len(tau), bool)
        risk_groups = np.zeros(self.time.shape, int)
        for k in np.flatnonzero(warns):
            fit = take_samples(self.fit, np.arange(len(tau)) == k)
            try:
                choice, weighting = choose_with_weights((fit,), given)
            except NotFollowedError:
                stops[k] = True
                continue
            tau[k] = choice.tau or np.inf
            warns[k] = weighting.check.status == "failed"
            risk_groups[k] = groups_of(weighting.outcome)
        return Decisions(tau, warns, stops, risk_groups)

    def _with_advised_weights(
        self, measure: Callable[[CoxFit, Outcome, Floats], BySample]
    ) -> BySample:
        """`measure` with the usual weights, and again where they are within groups of risk."""
        columns = measure(self.fit, self.fit.outcome, self.tau)
        groups = self._decisions.risk_groups
        switched = groups.max(axis=1) > 0
        if switched.any():
            fit = take_samples(self.fit, switched)
            outcome = in_groups(fit.outcome, groups[switched].ravel())
            for name, values in measure(fit, outcome, self.tau[switched]).items():
                columns[name][switched] = values
        for values in columns.values():
            values[self._decisions.stops] = np.nan
        return columns

    def _true_values(self) -> TrueValues:
        size = 2 ** int(np.ceil(np.log2(max(3 * self.scenario.n, 1024))))
        streams = self.streams.with_purpose(Purpose.TRUTH)
        drawn = process_of(self.scenario).draw_evenly(streams, size)
        seen = np.isfinite(drawn.true_time)  # a cohort says nothing past its follow-up
        subjects = by_time(drawn.true_time, seen, drawn.predictors[: self.scenario.fitted])
        ranking = np.einsum("ip,sp->si", subjects.design[0], self.fit.coefficients)
        samples = len(ranking)
        outcome = Outcome.stack(subjects.time.repeat(samples, 0), subjects.event.repeat(samples, 0))
        scoring = Scoring(outcome, Prediction(ranking.ravel()))
        harrell = ESTIMATORS["harrell"]  # with nobody censored, it needs no weights
        return TrueValues(
            overall=scoring.estimates(harrell, np.inf, with_se=False).estimate,
            up_to_tau=scoring.estimates(harrell, self.tau, with_se=False).estimate,
        )


def take_samples(fit: CoxFit, chosen: Flags) -> CoxFit:
    """The fits of some of the samples in a stack."""
    rows = chosen.repeat(len(fit.design) // len(chosen))
    return CoxFit(
        outcome=replace(fit.outcome.take(rows), samples=int(chosen.sum())),
        design=fit.design[rows],
        coefficients=fit.coefficients[chosen],
        covariance=fit.covariance[chosen],
        likelihood=fit.likelihood[chosen],
        converged=fit.converged[chosen],
    )


def _apparent(estimator: str, column: str, fit: CoxFit, outcome: Outcome, tau: Floats) -> BySample:
    c = Scoring(outcome, Prediction(fit.linear_predictor)).estimates(ESTIMATORS[estimator], tau)
    lower, upper = logit_interval(c.estimate, np.asarray(c.se), 0.95)
    return {column: c.estimate, f"{column}_lower": lower, f"{column}_upper": upper}


def _corrected(fit: CoxFit, outcome: Outcome, tau: Floats, rng: np.random.Generator) -> BySample:
    (uno,) = bootstrap_fits([(fit,)], outcome, Plan(["uno"], [tau]), RESAMPLES, rng).measures
    corrected = uno.value()
    optimism = corrected.optimism[0]
    resampled = np.where(np.isnan(optimism), 0, uno.in_resample[:, 0])
    # Unlike NumPy's default, these quantiles are not too close together in few resamples.
    lower, upper = np.nanquantile(resampled, [0.025, 0.975], axis=0, method="weibull")
    return {
        "corrected": corrected.estimate[0],
        "corrected_lower": corrected.lower[0],
        "corrected_upper": corrected.upper[0],
        "shifted_lower": lower - optimism,
        "shifted_upper": upper - optimism,
    }
