"""The sections of a report: which tables, figures and notes each one shows."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from concord import plots
from concord._models.terms import as_list
from concord._report import model_table, page_tables
from concord._report.results import Results
from concord._report.study import Sample
from concord._report.wording import Wording
from concord.page import Page
from concord.plots._risks import calibration_curves, decision_curves, over_time, splines

NAMES = (
    "answer",
    "cautions",
    "subjects",
    "concordance",
    "validation",
    "horizon",
    "advice",
    "splines",
    "methods",
)


class Sections:
    """Each of the `NAMES` is a method that shows that section on the page."""

    def __init__(
        self, results: Results, tables: dict[str, pd.DataFrame], words: Wording, page: Page
    ) -> None:
        self.results = results
        self.study = results.study
        self.tables = tables
        self.words = words
        self.page = page

    def answer(self) -> None:
        self.page.text(*self.words.paragraphs("answer"))

    def cautions(self) -> None:
        self.page.text(*self.words.paragraphs("data"))

    def subjects(self) -> None:
        samples = self.study.samples
        self.page.text(*(self.words("follow_up", sample) for sample in samples))
        self.page.table(page_tables.subjects(self.results), self.words("subjects"))
        self.page.table(page_tables.used_columns(self.study), self.words("columns"))

        outcomes = {s.name if len(samples) > 1 else "All subjects": s.outcome for s in samples}
        label = self.words("time_label")
        band = self.results.has_survival_band
        if samples[0].outcome.competing is None:
            figure = plots.kaplan_meier(
                {name: (outcome.time, outcome.event) for name, outcome in outcomes.items()},
                time_label=label,
                band=band,
            )
        else:
            causes: Any = {name: (o.time, o.event, o.competing) for name, o in outcomes.items()}
            figure = plots.cumulative_incidence(causes, time_label=label, band=band)
        self._figure(figure, "survival")

    def concordance(self) -> None:
        first = self.study.samples[0]
        if len(self.study.models) > 1:
            self._steps(first)
            self.page.text(self.words("reading_steps"))
        table = page_tables.estimators(self.results, self.words, first)
        self.page.table(table, self.words("each_estimator"))

        if self.results.has_verdict(first):
            self._forest(first)
        self._subgroups(first)

    def validation(self) -> None:
        study = self.study
        self.page.text(self.words("optimism"))
        self.page.table(
            page_tables.performance(self.results, self.words), self.words("performance")
        )
        self.page.text(*self.words.paragraphs("measures"))
        for sample in study.samples:
            if not study.models and study.last_step > 1:  # two have their column of differences
                table = page_tables.differences(self.results, self.words, sample)
                self.page.table(table, self.words("differences", sample))
            elif study.last_step > 1 and not sample.is_fitted:
                self._steps(sample)
        for sample in study.samples[1:]:
            self._subgroups(sample)

    def horizon(self) -> None:
        self.page.text(self.words("beyond_c"))
        if self.study.horizon is None:
            return
        risk = f"risk by {self.words('horizon_label')}"
        thresholds = as_list(self.study.options.thresholds)
        # A model's own data flatter it, so they are drawn only when there are no others.
        for sample in self.study.samples[-1:] if self.study.models else self.study.samples:
            if not self.results.draws_horizon(sample):
                self.page.text(self.words("no_curves", sample))
                continue
            curves = self._drawn("calibration_curve", sample)
            if len(curves) and self.study.shows_calibration:
                self._figure(calibration_curves(curves, risk_label=risk), "calibration", sample)
            curves = self._drawn("decision_curve", sample)
            if len(curves) and self.study.shows_net_benefit:
                figure = decision_curves(curves, marked=thresholds, risk_label=risk)
                self._figure(figure, "decision_curve", sample)
            curves = self._drawn("over_time", sample)
            if len(curves):
                figure = over_time(curves, time_label=self.words("time_label"))
                self._figure(figure, "over_time", sample)

    def advice(self) -> None:
        self.page.text(*self.words.paragraphs("advice"))
        if not self.study.models:
            return
        table = model_table.coefficient_table(self.study.models[-1], self.tables["coefficients"])
        if not self.results.has_verdict(self.study.samples[0]):
            table = table[["Term", "Coefficient"]]
        self.page.table(table, self.words("coefficients"))
        self.page.text(*self.words.paragraphs("formula"))
        if "baseline" in self.tables and self.study.options.strata:
            table = model_table.baseline_table(self.tables["baseline"])
            self.page.table(table, self.words("baseline"))
        self.splines()

    def splines(self) -> None:
        if "splines" in self.tables:
            self._figure(splines(self.tables["splines"]), "splines")

    def methods(self) -> None:
        self.page.text(*self.words.paragraphs("methods"))

    def _forest(self, sample: Sample) -> None:
        rows = self.results.quoted.query("cohort == @sample.name")
        rows = rows[rows["group"].isna() & rows["from_step"].isna()]
        rows = rows[rows["measure"].isin(self.results.quotable_estimators(sample))]
        labels = dict(enumerate(page_tables.step_labels(self.study)))
        rows = rows.sort_values("step", kind="stable")
        rows = rows.assign(estimator=rows["measure"], label=rows["step"].map(labels))
        self._figure(plots.forest(rows, label="label"), "forest")

    def _steps(self, sample: Sample) -> None:
        table = page_tables.steps(self.results, self.words, sample)
        self.page.table(table, self.words("steps", sample))

    def _subgroups(self, sample: Sample) -> None:
        if self.study.options.by is None:
            return
        table = page_tables.subgroups(self.results, self.words, sample)
        if len(table):
            self.page.table(table, self.words("subgroups", sample))
        self.page.text(self.words("small_subgroups", sample))

    def _drawn(self, name: str, sample: Sample) -> pd.DataFrame:
        """One cohort's rows of a saved table, with the label of each `model`."""
        if name not in self.tables:
            return pd.DataFrame()
        rows = self.tables[name].query("cohort == @sample.name")
        return rows.assign(model=rows["step"].map(page_tables.main_labels(self.study)))

    def _figure(self, figure: Figure, name: str, sample: Sample | None = None) -> None:
        """With the notes of that name for its caption and its alt text."""
        part = name if sample is None else f"{name}_{sample.name.lower()}"
        caption = self.words(name) if sample is None else self.words(name, sample)
        self.page.figure(figure, part, caption=caption, alt=self.words(f"{name}_alt"))
