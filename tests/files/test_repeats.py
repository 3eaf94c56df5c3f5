"""Repeated subjects are known by their rows, and strangers who are alike are let through."""

import numpy as np
import pandas as pd
import pytest

from concord import load_pbc, read_table
from concord.report import Report
from tests.files import studies
from tests.files.test_stops import FILES, libraries_data, why_stopped

UNITS = {"days": 1, "months": 30, "years": 365}


def why(study, n, unit, *, is_shuffled=False, **columns):
    """The messages with every predictor, and with only the last."""
    data = study(np.random.default_rng(n), n, UNITS[unit]).reset_index(drop=True)
    if is_shuffled:
        data = data.sample(frac=1, random_state=1)
    terms = [name for name in ("age", "sex", "stage", "lab", "hba1c") if name in data]
    return [why_stopped(data, t, time="time", **columns) for t in (terms, terms[-1])]


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("n", [60, 800])
@pytest.mark.parametrize("study", studies.REPEATED)
def test_an_identifier_under_any_name(study, n, unit):
    is_shuffled = study is not studies.numbered_on_first_rows
    for message in why(study, n, unit, is_shuffled=is_shuffled):
        assert f"'Fallnummer' names {n} subjects" in message
        assert ("--cluster Fallnummer" in message) == (study is studies.paired_eyes)
        assert "--id" in message and "--as-is" not in message


@pytest.mark.parametrize("n, unit", [(60, "days"), (800, "days"), (200, "months")])
@pytest.mark.parametrize("study", studies.UNNUMBERED)
def test_no_identifier_at_all(study, n, unit):
    for message in why(study, n, unit, is_shuffled=True):
        assert "several rows" in message


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("n", [60, 400, 3000])
@pytest.mark.parametrize("study", studies.STRANGERS)
def test_strangers_who_are_alike(study, n, unit):
    assert [message for message in why(study, n, unit) if "Keep one row" in message] == []


def test_a_large_registry_of_a_few_categories_in_whole_years():
    assert why(studies.registry, 100_000, "years") == ["", ""]


@pytest.mark.parametrize("ids", [[], ["Fallnummer"]])
@pytest.mark.parametrize("cluster", ["Fallnummer", "centre"])
@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("study", [studies.long_file, studies.intervals, studies.recurrent_events])
def test_a_cluster_makes_eyes_valid_but_never_visits_or_intervals(study, unit, cluster, ids):
    def in_centres(study):
        return lambda *design: study(*design).eval("centre = Fallnummer % 7")

    for message in why(in_centres(study), 60, unit, cluster=cluster, ids=ids):
        assert "Keep one row" in message and "--cluster" not in message
    assert why(in_centres(studies.paired_eyes), 60, unit, cluster=cluster, ids=ids) == ["", ""]


def test_visits_that_each_count_the_time_that_is_left():
    def from_each_visit(rng, n, unit):
        data = studies.long_file(rng, n, unit).rename(columns={"Fallnummer": "patient"})
        return data.assign(time=data["time"] * rng.random(len(data)))

    assert "like visits" in why(from_each_visit, 60, "days", cluster="patient")[0]


def test_intervals_whose_start_is_a_predictor():
    data = studies.recurrent_events(np.random.default_rng(1), 60, 1).reset_index(drop=True)
    assert "intervals or copies" in why_stopped(data, "von", time="time", cluster="Fallnummer")


def test_intervals_whose_time_is_their_length():
    data = read_table(FILES / "start_stop.csv").eval("length = tstop - tstart")
    message = why_stopped(data, time="length", event="dead", cluster="patient_id")
    assert "intervals or copies" in message


def test_a_cluster_must_hold_both_eyes():
    def by_side(*design):
        return studies.paired_eyes(*design).assign(side=[0] * 60 + [1] * 60)

    assert "--cluster Fallnummer" in why(by_side, 60, "days", cluster="side")[0]


def test_visits_with_no_identifier_stop_in_centres_too():
    def in_centres(*design):
        return studies.without_identifier(*design).eval("centre = age % 7")

    for message in why(in_centres, 200, "days", cluster="centre"):
        assert "several rows" in message


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(
    ("study", "cluster"),
    [
        (studies.matched_sets, "Paar"),
        (studies.nested_case_control, "Gruppe"),
        (studies.hospitals, "hospital"),
        (studies.pooled_trials, "trial"),
        (studies.rare_outcome, "family"),
    ],
)
def test_clusters_of_strangers(study, cluster, unit):
    assert [m for m in why(study, 400, unit, cluster=cluster) if "Keep one row" in m] == []


@pytest.mark.parametrize("study", [studies.intervals, studies.recurrent_events])
def test_intervals_between_dates(study):
    data = study(np.random.default_rng(1), 60, 1).reset_index(drop=True)
    entry = pd.Timestamp("2010") + pd.to_timedelta(data["Fallnummer"] % 300, "D")
    stop = entry + pd.to_timedelta(np.ceil(data["time"]), "D")
    start = stop.groupby(data["Fallnummer"]).shift().fillna(entry)
    dated = data[["age", "died"]].assign(patient=data["Fallnummer"], start=start, stop=stop)
    message = why_stopped(dated, start="start", time="stop", cluster="patient")
    assert "intervals or copies" in message


LONG = {"event": "dead", "predicted": "risk5", "horizon": 1826}
DAYS = {"time": "days", "event": "dead", "resamples": 0}


@pytest.mark.parametrize("ids", [None, "patient_id"])
@pytest.mark.parametrize(
    ("file", "time", "cluster"),
    [
        ("start_stop.csv", "tstop", None),
        ("start_stop.csv", "tstop", "patient_id"),
        ("visits_in_centres.csv", "days", "centre"),
        ("visits_in_centres.csv", "days", "patient_id"),
    ],
)
def test_a_long_file_stops_the_report(file, time, cluster, ids):
    with pytest.raises(ValueError, match="200 subjects in 968 rows. Keep one row") as stop:
        Report(FILES / file, time=time, cluster=cluster, id=ids, **LONG)
    assert "`cluster" not in str(stop.value) and "`as_is" not in str(stop.value)
    assert ("`id=`" in str(stop.value)) == (ids is None)


def test_the_last_interval_of_each_subject_gives_the_right_answer():
    last = read_table(FILES / "start_stop.csv").groupby("patient_id").tail(1)
    tables = Report(last, time="tstop", id="patient_id", **LONG).tables
    found = tables["estimates"].iloc[0][["n", "events", "estimate"]].tolist()
    assert found == pytest.approx((200, 118, 0.6807), abs=1e-4)
    assert tables["horizon"]["observed"].item() == pytest.approx(0.498, abs=5e-4)


@pytest.mark.parametrize(
    ("file", "options", "ids", "expected"),
    [
        ("lookup_weight.csv", {"base": "age + drg_weight"}, "patient_id", (200, 123, 0.6248)),
        ("ids_restart.csv", {"risk": "marker"}, ["site_name", "patient_id"], (150, 86, 0.6583)),
    ],
)
def test_the_id_settles_a_wrong_guess(file, options, ids, expected):
    with pytest.raises(ValueError, match="wrong guess.*`id=`"):
        Report(FILES / file, **options, **DAYS)
    for data in (FILES / file, read_table(FILES / file).set_index(ids)):
        table = Report(data, id=ids, **options, **DAYS).tables["estimates"]
        row = table.query("estimator == 'harrell'").iloc[-1]
        assert row[["n", "events", "estimate"]].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("as_is", [False, True])
def test_the_id_finds_what_no_guess_does(as_is):
    spanish = {"time": "dias", "event": "evento", "base": "edad", "as_is": as_is}
    with pytest.raises(ValueError, match="'id_paciente' names 200 subjects in 400 rows"):
        Report(FILES / "two_endpoints_spanish.csv", id="id_paciente", **spanish)


@pytest.mark.parametrize("cluster", [None, "stage"])
def test_the_id_finds_a_single_copy_in_either_cohort(cluster):
    pbc = load_pbc().rename(columns={"id": "Nummer"})
    options = {"time": "time", "event": "death", "risk": "age", "id": "Nummer", "cluster": cluster}
    with pytest.raises(ValueError, match="validation data: .* 312 subjects in 313 rows"):
        Report(pbc, validation=pd.concat([pbc, pbc[1:2]]), **options)


def test_an_id_is_text_and_every_row_needs_one(tmp_path):
    pbc = load_pbc().drop(columns="id").assign(Nummer=["007", *map(str, range(311))])
    pbc.to_csv(tmp_path / "pbc.csv", index=False)
    options = {"time": "time", "event": "death", "risk": "age", "id": "nummer"}
    assert Report(tmp_path / "pbc.csv", **options).tables["subjects"]["n"].item() == 312
    with pytest.raises(ValueError, match="'Nummer' is missing in 1 of the 312 rows"):
        Report(pbc.replace({"Nummer": {"007": None}}), **options)


def test_events_with_no_time_and_no_score_either_are_only_left_out():
    table = Report(FILES / "not_examined.csv", risk="marker", **DAYS).tables["estimates"]
    found = table.iloc[0][["n", "events", "estimate"]].tolist()
    assert found == pytest.approx((278, 161, 0.6770), abs=1e-4)


@pytest.mark.parametrize("file", ["id_on_first_row_only.csv", "repeats_under_other_id_name.csv"])
def test_a_hospitals_file(file):
    outcome = {"time": "days", "event": "died", "base": "age", "resamples": 0}
    with pytest.raises(ValueError, match="names 60 subjects in 273 rows"):
        Report(FILES / file, **outcome)
    assert not why_stopped(read_table(FILES / file).query("draw == 1"), time="days")


@pytest.mark.parametrize("name", ["hadm_id", "pidnum", "Patienten-Nr", "患者番号"])
@pytest.mark.parametrize(
    "file, columns",
    [
        ("subjects_twice.csv", {}),
        ("ten_rows_each.csv", {}),
        ("time_varying.csv", {"time": "stop"}),
    ],
)
def test_renaming_the_identifier_changes_nothing(file, columns, name):
    data = read_table(FILES / file).rename(columns={"id": name, "USUBJID": name})
    assert f"Column '{name}' names" in why_stopped(data, "marker", **columns)
    assert f"Column '{name}' names" in why_stopped(data.set_index(name), "marker", **columns)


def test_columns_of_any_type():
    data = load_pbc().assign(time=lambda rows: rows["time"] // 30 + 1)
    number = np.arange(len(data)) % 150
    odd = {
        "lists": [[i] for i in number],
        "dates": pd.to_datetime(number, unit="D", utc=True),
        "waits": pd.to_timedelta(number, unit="D"),
        "gaps": pd.Series(number, dtype="Int64").where(number < 20),
        "truths": pd.Series(number > 9, dtype="boolean").where(number < 99),
        "texts": pd.Series(number).astype("string").where(number < 99),
        "levels": pd.Categorical(number),
        "bands": pd.cut(number, 30),
        "infinite": np.where(number, number, np.inf),
        "empty": np.nan,
        "nothing": None,
    }
    assert not why_stopped(data.assign(**odd), time="time", event="death")


OUTCOMES = [
    *(("time", event) for event in ("status", "death", "cens", "censor", "event")),
    *(("T", event) for event in ("E", "C", "D")),
    *(("diff_days", "observed"), ("duration", "observed"), ("week", "arrest"), ("t", "status")),
    *(("rectime", "censrec"), ("survtime", "censdead"), ("Time", "Censor"), ("ftime", "status")),
    *(("futime", "death"), ("lenfol", "fstat"), ("t.tdm", "e.tdm"), ("Survival_in_days", "Status")),
    *(("stop", "event"), ("TIME1", "CENSOR")),
]


@pytest.mark.parametrize(
    "library, with_repeats",
    [("sksurv", set()), ("lifelines", {"recur", "stanford_heart_transplants"})],
)
def test_published_data_with_their_names_hidden(library, with_repeats):
    stopped, tried = set(), set()
    for name, data in libraries_data(library):
        for time, event in (pair for pair in OUTCOMES if set(pair) <= set(data)):
            others = data.drop(columns=[time, event])
            others.columns = [f"x{position}" for position in range(others.shape[1])]
            terms = [*others.select_dtypes("number").columns[1:3]] or "x0"
            hidden = others.assign(months=data[time], died=data[event].astype(float) == 1)
            message = why_stopped(hidden, terms)
            tried.add(name)
            if message:
                stopped.add(name)
    assert stopped == with_repeats
    assert len(tried) >= 8
