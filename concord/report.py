"""The analysis behind `concord report`."""

from dataclasses import dataclass

import pandas as pd

from concord._report import sections
from concord._report.analysis import analyse
from concord._report.options import Options
from concord._report.page_tables import performance
from concord._report.result_files import result_tables
from concord._report.study import prepare
from concord._report.verdict import judge
from concord._report.wording import Wording
from concord.page import Page

__all__ = ["Report"]


@dataclass(eq=False, repr=False)
class Report(Options):
    """Everything that `concord report` works out, for data frames or files.

    The arguments are the command's options, and `time` may be a list of columns. So may `id`, which
    names the subjects, so that the check for repeated rows is exact.

    `tables` holds the results by name. "answer" is what the top of the page quotes. "estimates"
    goes into `results/report.csv`, and each other NAME into `results/report_NAME.csv`.

    >>> from concord import load_pbc
    >>> from concord.report import Report
    >>> report = Report(load_pbc(), time="time", event="death", risk=["age", "bili"])
    >>> report.tables["estimates"][["added", "estimator", "estimate"]].round(3)
      added estimator  estimate
    0   age   harrell     0.625
    1   age       uno     0.598
    2  bili   harrell     0.794
    3  bili       uno     0.768
    """

    def __post_init__(self) -> None:
        self._results = analyse(prepare(self))
        self._verdict = judge(self._results)
        self._words = Wording(self._results, self._verdict)
        self.tables = result_tables(self._results, self._verdict)
        table = performance(self._results, self._words)
        self.tables["performance"] = table.reset_index(allow_duplicates=True)
        self.tables["cautions"] = pd.DataFrame({"text": self._words.paragraphs("data")})

    def show(self, page: Page, section: str) -> None:
        """Show one of answer, subjects, concordance, validation, horizon, advice and methods.

        Or show only a part: "cautions", which is what the answer says about the data and not
        about C, or "splines", the curves in the advice.
        """
        if section not in sections.NAMES:
            choices = ", ".join(sections.NAMES)
            raise ValueError(f"There is no section {section!r}. Choose from {choices}.")
        getattr(sections.Sections(self._results, self.tables, self._words, page), section)()

    def save(self, page: Page) -> None:
        """Write every table to `results/`."""
        for name, table in self.tables.items():
            page.save(table, None if name == "estimates" else name)
