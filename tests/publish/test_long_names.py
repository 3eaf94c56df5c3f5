"""A report on columns whose names have 64 characters, on a phone and on paper."""

import subprocess
import sys

import pytest

from concord import load_pbc

NAMES = {
    "age": "AgeAtRandomisationInCompletedYearsAsRecordedOnTheScreeningForm01",
    "bili": "serum_concentration_measured_by_the_central_laboratory_in_week01",
    "protime": "serum_concentration_measured_by_the_central_laboratory_in_week12",
    "sex": "sex_of_the_participant_as_recorded_at_the_screening_visit_form01",
}
CELLS_OUTSIDE = """[...document.querySelectorAll("td, th")]
    .filter((cell) => cell.getBoundingClientRect().right
            > cell.closest(".concord-table").getBoundingClientRect().right + 1
        || cell.scrollWidth > cell.clientWidth + 1)
    .map((cell) => cell.textContent)"""


@pytest.mark.parametrize("options", [("--base", "--add", "--add"), ("--risk",) * 3])
def test_every_figure_of_every_table_is_in_view(tab, tmp_path, options):
    load_pbc().rename(columns=NAMES).to_csv(tmp_path / "trial.csv", index=False)
    columns = [
        word for pair in zip([*options, "--by"], NAMES.values(), strict=True) for word in pair
    ]
    report = ["report", "trial.csv", "--time", "time", "--event", "death", "--resamples", "20"]
    subprocess.run([sys.executable, "-m", "concord", *report, *columns], cwd=tmp_path, check=True)
    for media, width in {"screen": 390, "print": 680}.items():  # A4, less margins of 15 mm
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media=media)
        tab.goto((tmp_path / "_build/report/html/index.html").as_uri())
        assert tab.locator("td", has_text=NAMES["protime"]).count()
        assert tab.evaluate(CELLS_OUTSIDE) == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
