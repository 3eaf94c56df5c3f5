"""One setting of a simulation study."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from concord._estimators.harrell import harrell
from concord._estimators.inputs import horizon, number, one_of
from concord._simulation import own_times
from concord._simulation.censoring import CensoringModel, Dropout, SharedDraw, StudyEnd
from concord._simulation.distributions import as_predictor
from concord._simulation.imitation import Imitation, imitation_of
from concord._simulation.population import population_of
from concord._simulation.predictors import Bernoulli, Normal
from concord._simulation.process import Process
from concord._simulation.sampling import Copula
from concord._simulation.settings import checked_correlation, require, store
from concord._simulation.streams import Streams, checked_seed
from concord._simulation.times import BUILT_IN, Steps, TimeModel, Weibull

_MECHANISMS: dict[str, CensoringModel] = {
    "independent": Dropout(),
    "shared": SharedDraw(),
    "administrative": StudyEnd(),
    "covariate": Dropout(0.5),
}
_MOST_SUBJECTS = 10_000_000
_CLOSE_ENOUGH = 0.02  # in C; a large cohort would show up a misfit too small to matter


@dataclass(frozen=True, repr=False, kw_only=True)
class Scenario:
    """How to draw a sample and fit a Cox model to it. The defaults are the paper's Table 3.

    Parameters
    ----------
    n
        The number of subjects.
    censoring
        The share of subjects to censor, on average.
    mechanism
        "independent" (drop-out at random), "shared" (one draw for the event and censoring times),
        "administrative" (the study ends), "covariate" (high-risk subjects drop out sooner), or a
        `Dropout` from `concord.scenarios`.
    predictors, coefficients
        The predictors, and the true coefficient of each. A predictor comes from
        `concord.scenarios`, or is a frozen SciPy distribution such as `scipy.stats.gamma(2)`.
        A design is refused if it puts the linear predictor past ±100 for more than 1 subject in
        10,000, as a Cauchy predictor can, because such event times overflow.
    correlation
        One number for every pair of predictors, or a correlation matrix. It applies to the latent
        normal values from which the predictors are made (a Gaussian copula), so predictors that
        are not normal correlate somewhat less.
    times
        A time model from `concord.scenarios`, or one of your own: see `TimeModel` there.
    fitted
        How many of the predictors, from the first, the Cox model includes. By default, all.
    tau
        Harrell's and Uno's C count only the events before this time.

    Examples
    --------
    >>> from concord import Scenario
    >>> round(Scenario().true_concordance(), 4)
    0.7914
    >>> round(Scenario(censoring=0.8).harrell_limit(), 3)
    0.831

    Three predictors of your own:

    >>> from scipy import stats
    >>> from concord import Scenario
    >>> scenario = Scenario(
    ...     predictors=[stats.uniform(), stats.gamma(2), stats.binom(2, 0.3)],
    ...     coefficients=[2, 0.5, -0.5],
    ...     correlation=[[1, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 1]],
    ... )
    >>> round(scenario.true_concordance(), 2)
    0.75
    """

    n: int = 200
    censoring: float = 0.5
    mechanism: str | Dropout = "independent"
    predictors: Sequence[Any] = (Normal(), Bernoulli())
    coefficients: Sequence[float] = (1.5, 0.75)
    correlation: Any = 0.0
    times: TimeModel = Weibull()
    fitted: int | None = None
    tau: float | None = None

    def __post_init__(self) -> None:
        require(self, "n", 2, _MOST_SUBJECTS, whole=True)
        require(self, "censoring", 0, 0.99)
        if not isinstance(self.mechanism, Dropout):
            one_of(self.mechanism, "mechanism", tuple(_MECHANISMS))
        if not isinstance(self.times, TimeModel):
            raise ValueError(
                "`times` must come from concord.scenarios, such as Weibull(1.2), or be an instance "
                "of your own subclass of its TimeModel."
            )
        predictors = tuple(as_predictor(given) for given in _listed(self.predictors))
        coefficients = tuple(
            number(given, "coefficients", -10, 10) for given in _listed(self.coefficients)
        )
        if not predictors:
            raise ValueError("`predictors` needs at least one, such as concord.scenarios.Normal().")
        if len(coefficients) != len(predictors):
            raise ValueError(
                f"{len(predictors)} predictor(s) need as many `coefficients`, "
                f"not {len(coefficients)}."
            )
        store(self, "predictors", predictors)
        store(self, "coefficients", coefficients)
        store(self, "correlation", checked_correlation(self.correlation, len(predictors)))
        if self.fitted is not None:
            require(self, "fitted", 1, len(predictors), whole=True)
        if self.tau is not None:
            store(self, "tau", horizon(self.tau))
        if type(self.times) not in BUILT_IN:
            store(self, "times", deepcopy(self.times))  # so that its true values cannot go stale
            population = process_of(self).population
            own_times.check(population, self.times, shared_draw=self.mechanism == "shared")

    def __repr__(self) -> str:
        shown = []
        for setting in fields(self):
            value = getattr(self, setting.name)
            if setting.name in ("n", "censoring", "mechanism") or value != setting.default:
                shown.append(f"{setting.name}={value!r}")
        return f"Scenario({', '.join(shown)})"

    @staticmethod
    def like(model: Any, *, n: int | None = None, tau: float | None = None) -> "Scenario":
        """Studies like the one that `model`, from `fit_cox`, was fitted to, taking it as true.

        Subjects are drawn from the cohort's predictors, event times from the model and its baseline
        hazard, and censoring from the cohort's follow-up, by risk score. `n` is the cohort's
        size by default, and `tau` the book's horizon, or else the end of follow-up. The data say
        nothing past their end, so the true C is always up to a horizon.

        `dataclasses.replace` can change `n`, `tau` and `fitted`. A model with competing events,
        strata or clusters is refused, and one whose simulated C is far from its real C gets a
        warning. What `simulate` returns holds no subject's data. The scenario itself, and so its
        `sample`, holds their predictors, apart from their outcomes.

        >>> from concord import Scenario, fit_cox, load_pbc
        >>> model = fit_cox(load_pbc(), time="time", event="death", predictors=["age", "log(bili)"])
        >>> round(Scenario.like(model).true_concordance(), 2)
        0.77
        """
        imitation = imitation_of(model)
        if tau is None:
            tau = model.outcome.horizon_by_rule or model.time.max()
        if n is None:
            n = len(model.time)
        scenario = CohortScenario(n=n, tau=tau, imitation=imitation, **imitation.settings)
        real = harrell(model.time, model.event, model.linear_predictor, tau=scenario.tau)
        if abs(real.estimate - scenario.harrell_limit()) > max(2 * real.se, _CLOSE_ENOUGH):
            warnings.warn(
                f"Harrell's C is {real:.3f} in the cohort, but {scenario.harrell_limit():.3f} if "
                "the model is true, so these studies will be unlike it. A predictor may need a "
                "logarithm or a spline, or its effect may change with time.",
                stacklevel=2,
            )
        return scenario

    def sample(self, seed: int) -> pd.DataFrame:
        """The data of the first replicate that `simulate` draws with this seed.

        The columns are `time`, `event`, the predictors `x1`, `x2`, ..., and two that a real study
        would not see: the uncensored `true_time` and the true `linear_predictor`.
        """
        drawn = process_of(self).draw(Streams(checked_seed(seed), chunk=0), 1, self.n)
        columns = {
            "time": drawn.time,
            "event": drawn.event.astype(int),
            **{f"x{i}": values for i, values in enumerate(drawn.predictors, start=1)},
            "true_time": drawn.true_time,
            "linear_predictor": drawn.risk,
        }
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})

    def true_concordance(self, tau: float | None = None) -> float:
        """The population C of the true linear predictor, over all time or up to `tau`."""
        return process_of(self).true_concordance(horizon(tau))

    def harrell_limit(self) -> float:
        """What Harrell's C for the true linear predictor tends to, under this censoring and tau."""
        return process_of(self).harrell_limit(horizon(self.tau))

    def time_by(self, share: float) -> float:
        """The time by which this share of the population has had the event."""
        return process_of(self).population.time_by(number(share, "share", 0.001, 0.999))


@dataclass(frozen=True, repr=False, kw_only=True)
class CohortScenario(Scenario):
    """What `Scenario.like` returns."""

    times: Steps = field(compare=False)
    imitation: Imitation

    def __post_init__(self) -> None:
        for name, value in self.imitation.settings.items():
            if not np.array_equal(getattr(self, name), value):
                raise ValueError(
                    f"This scenario takes `{name}` from its cohort. Only `n`, `tau` and `fitted` "
                    "can be changed."
                )
        require(self, "n", 2, _MOST_SUBJECTS, whole=True)
        if self.fitted is not None:
            require(self, "fitted", 1, len(self.predictors), whole=True)
        store(self, "tau", self._within_follow_up(self.tau))

    def __repr__(self) -> str:
        terms = " + ".join(dict.fromkeys(self.imitation.terms))
        cohort = f"<cohort {self.imitation.checksum:08x}: {terms}>"
        fitted = f", fitted={self.fitted}" if self.fitted else ""
        return f"Scenario.like({cohort}, n={self.n}, tau={self.tau!r}{fitted})"

    def true_concordance(self, tau: float | None = None) -> float:
        """The population C of the true linear predictor, up to `tau` or the scenario's own."""
        return super().true_concordance(self._within_follow_up(self.tau if tau is None else tau))

    def _within_follow_up(self, tau: float | None) -> float:
        first_event = self.times.time[0]
        end = self.imitation.follow_up.last_time
        if not first_event < horizon(tau) <= end:
            raise ValueError(
                f"`tau` must come after the cohort's first event ({first_event:,.10g}) and within "
                f"its follow-up ({end:,.10g}), not be {tau}: the data say nothing of other times."
            )
        return horizon(tau)


def process_of(scenario: Scenario) -> Process:
    """The data-generating process that a scenario describes."""
    if isinstance(scenario, CohortScenario):
        return scenario.imitation.process(scenario.fitted)
    copula = Copula(scenario.predictors, scenario.coefficients, scenario.correlation)
    mechanism = scenario.mechanism
    times = scenario.times
    if type(times) not in BUILT_IN:
        times = own_times.OwnTimes(times)
    return Process(
        copula,
        population_of(copula, times),
        _MECHANISMS[mechanism] if isinstance(mechanism, str) else mechanism,
        wanted_rate=scenario.censoring,
        term_columns=[[column] for column in range(scenario.fitted or copula.columns)],
    )


def _listed(given: Any) -> list[Any]:
    """Several things, or one alone, as a list."""
    return np.atleast_1d(np.array(given, dtype=object)).tolist()
