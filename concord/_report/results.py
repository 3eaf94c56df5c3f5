"""What a report has worked out: one long table of estimates, and the facts that go with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from concord._advice.choice import Advice
from concord._estimators.censoring_weights import with_usual_weights
from concord._estimators.measure import Z
from concord._estimators.registry import ESTIMATORS, for_cox
from concord._models.step_tests import Evidence
from concord._report.study import Sample, Study
from concord._validation.dropout import Weighting

FEWEST_FOR_AN_INTERVAL = 10  # events, and a subgroup's clusters

# These columns say what a row is about. One that does not apply is empty.
KEYS = [
    "cohort",
    "group",  # a subgroup
    "from_step",  # the row is `step` minus this step
    "step",
    "measure",  # an estimator of C, a measure at a horizon, "net_benefit" or "step_test"
    "tau",  # C counts the events before this time, and the other measures are taken at it
    "threshold",
]
SPREAD = ["estimate", "se", "lower", "upper"]
CORRECTION = ["optimism", "corrected", "corrected_lower", "corrected_upper", "usable_resamples"]
COLUMNS = [*KEYS, "n", "events", "events_counted", *SPREAD, "df", "p_value", *CORRECTION]


@dataclass(frozen=True, eq=False)
class Results:
    """Every table holds aggregates, never subjects. The dictionaries are by a sample's name."""

    study: Study
    table: pd.DataFrame  # has the `COLUMNS`
    details: dict[str, pd.DataFrame]  # whatever else is saved: curves, coefficients, the cohorts
    dropout: dict[str, Weighting]
    unstable_weights: dict[str, bool]  # whether a few late events dominate the quoted C
    left_out: Sequence[str]  # why any estimator of C does not apply
    tied_steps: Sequence[int]  # those that give many pairs of subjects the same score
    evidence: Sequence[Evidence]  # on each addition to the base model
    advice: Advice | None  # on the last model

    @cached_property
    def usable_resamples(self) -> int:
        return int(self.table["usable_resamples"].fillna(0).max())

    @cached_property
    def is_corrected(self) -> bool:
        return bool(self.table["corrected"].notna().any())

    @property
    def modelled_dropout(self) -> list[Sample]:
        """The cohorts whose censoring weights depend on risk, the stratum or chosen terms."""
        return [s for s in self.study.samples if not self.dropout[s.name].outcome.has_usual_weights]

    @property
    def has_survival_band(self) -> bool:
        """The band needs independent subjects, whose drop-out is unrelated to their risk."""
        if self.study.options.cluster is not None or self.modelled_dropout:
            return False
        return not any(each.is_uncorrected or each.strata_differ for each in self.dropout.values())

    @property
    def quotes_gonen_heller(self) -> bool:
        """It is only as good as the model, so it is for a paper only if that passes its checks."""
        return self.advice is not None and self.advice.with_gonen_heller

    def quotable_estimators(self, sample: Sample) -> list[str]:
        """The estimators of C that go into the tables and figures for a paper."""
        names = self.estimators(sample)
        return [name for name in names if name != "gonen_heller" or self.quotes_gonen_heller]

    def estimators(self, sample: Sample) -> list[str]:
        """Every estimator of C that applies."""
        return [name for name in for_cox() if self.value(sample, 0, name)]

    def tau_of(self, measure: str) -> float | None:
        """The time up to which, or at which, the page quotes a measure."""
        study = self.study
        if measure in (study.estimator, with_usual_weights("uno")):
            return study.tau
        if measure in ESTIMATORS:
            return study.options.tau if ESTIMATORS[measure].has_horizon else None
        return None if measure in ("step_test", "cox_slope", "case_mix_c") else study.horizon

    def has_verdict(self, sample: Sample) -> bool:
        """Whether a cohort has enough events for one. If not, it gets no interval or p-value."""
        if self.study.options.predicted and not self.has_events_by_horizon(sample):
            return False
        return sample.outcome.events_before(self.study.tau) >= FEWEST_FOR_AN_INTERVAL

    def has_events_by_horizon(self, sample: Sample) -> bool:
        """Whether there are enough for the intervals of the measures at the horizon."""
        return self.events_by_horizon(sample) >= FEWEST_FOR_AN_INTERVAL

    def events_by_horizon(self, sample: Sample) -> int:
        return sample.outcome.events_before(np.nextafter(self.study.horizon or 0, np.inf))

    def draws_horizon(self, sample: Sample) -> bool:
        return self.has_verdict(sample) and self.has_events_by_horizon(sample)

    @cached_property
    def quoted(self) -> pd.DataFrame:
        """The rows as the page quotes them: at one time for each measure, and corrected.

        Wherever there is a corrected value it takes the place of the apparent one, so that no part
        of the page can quote the wrong one. Nor can any quote an interval from too few events.
        """
        taus = {name: self.tau_of(name) or np.inf for name in self.table["measure"].unique()}
        rows = self.table[self.table["tau"].fillna(np.inf) == self.table["measure"].map(taus)]
        # If the bootstrap could not correct one of its measures, the page has no value for it.
        is_corrected = rows["usable_resamples"].notna() & self.is_corrected
        rows = rows.assign(
            apparent=rows["estimate"],
            estimate=rows["estimate"].mask(is_corrected, rows["corrected"]),
            lower=rows["lower"].mask(is_corrected, rows["corrected_lower"]),
            upper=rows["upper"].mask(is_corrected, rows["corrected_upper"]),
        )
        at_horizon = rows["tau"].notna() & ~rows["measure"].isin(list(ESTIMATORS))
        for sample in self.study.samples:
            too_few = at_horizon & (not self.has_events_by_horizon(sample))
            too_few |= not self.has_verdict(sample)
            withheld = too_few & (rows["cohort"] == sample.name)
            rows.loc[withheld, ["lower", "upper", "p_value"]] = np.nan
        return rows

    def value(self, sample: Sample, step: int, measure: str, threshold: float | None = None) -> Any:
        """The quoted row for one step in a whole cohort, or None if it has no such measure."""
        return self._by_key.get((sample.name, None, step, measure, threshold))

    def change(
        self, sample: Sample, first: int, second: int, measure: str, threshold: float | None = None
    ) -> Any:
        """The quoted row for the `second` step minus the `first`, which comes before it."""
        return self._by_key.get((sample.name, first, second, measure, threshold))

    def c(self, sample: Sample, step: int) -> Any:
        """The row for the C that the answer quotes."""
        return self.value(sample, step, self.study.estimator)

    @property
    def discrimination(self) -> str:
        """The measure by which a verdict says that scores rank well.

        For risks at one time it is the AUC. C also rewards ranking the times of the events, and so
        can prefer a wrong model to the true risks (Blanche, Kattan and Gerds, 2019).
        """
        return "auc" if self.study.options.predicted else self.study.estimator

    def ranks(self, sample: Sample, step: int) -> Any:
        """The row for that measure."""
        return self.value(sample, step, self.discrimination)

    def ici_by_chance(self, sample: Sample, step: int) -> float:
        """About the ICI of exact risks: the curve's mean absolute error, from its band, or NaN."""
        curve = self.details["calibration_curve"]
        curve = curve[(curve["cohort"] == sample.name) & (curve["step"] == step)].dropna()
        if curve.empty or not self.draws_horizon(sample):
            return np.nan
        se = (curve["upper"] - curve["lower"]) / (2 * Z)
        return float(np.sqrt(2 / np.pi) * np.average(se, weights=curve["share"]))

    @cached_property
    def _by_key(self) -> dict[tuple[Any, ...], Any]:
        rows = {}
        for row in self.quoted[self.quoted["group"].isna()].itertuples():
            from_step = None if pd.isna(row.from_step) else row.from_step
            threshold = None if pd.isna(row.threshold) else row.threshold
            rows[row.cohort, from_step, row.step, row.measure, threshold] = row
        return rows
