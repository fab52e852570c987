"""`calibrant audit` on classes: each way in, and what it saves used on rows that were held back."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from calibrant import audit_table, load_model


@pytest.fixture
def audited(run):
    def audit(*arguments):
        done = run("audit", *arguments, "--json")
        assert done.status == 0, done.err
        return json.loads(done.out)

    return audit


@pytest.fixture
def loans(risks, tmp_path):
    """A file of 4,000 loans whose risk is understated in the west, and 12,000 later ones."""
    rows = risks(16_000, centre=-2)
    y = rows.outcomes(1.2 * (rows.X["region"] == "west"))
    table = rows.X.assign(risk=(100 * rows.p).round(2), status=np.where(y, "bad", "good"))
    table[:4000].to_csv(tmp_path / "loans.csv", index=False)
    table[4000:].to_csv(tmp_path / "later.csv", index=False)
    return table


@pytest.mark.parametrize("way", [["--probability", "risk", "--event", "bad"], ["--exclude", "risk"]])
def test_what_is_stated_is_what_predict_gives(loans, tmp_path, run, audited, way):
    saved, out = tmp_path / "model.calibrant", tmp_path / "out.csv"
    stated = audited(tmp_path / "loans.csv", "--target", "status", *way, "--save", saved)["repaired"]
    assert run("predict", saved, tmp_path / "later.csv", "--out", out, "--level", "0.9").status == 0
    delivered = audited(out, "--target", "status", "--no-repair")
    assert delivered["log_loss"] == pytest.approx(stated["log_loss"], rel=0.04)
    assert (delivered["n"], delivered["verdict"]) == (12_000, "holds")
    sets = audited(out, "--target", "status", "--sets", "set", "--level", "0.9")
    assert sets["coverage"] == pytest.approx(0.9, abs=0.015)


def test_the_place_the_cost_and_the_gate(loans, tmp_path, run, audited):
    (tmp_path / "costs.csv").write_text("truth,bad,good\nbad,0,5\ngood,1,0\n")
    options = [tmp_path / "loans.csv", "--target", "status", "--probability", "risk", "--event", "bad"]
    result = audited(*options, "--costs", tmp_path / "costs.csv", "--by", "region")
    assert result["findings"][0]["where"] == "region = west"
    assert result["costs"]["repaired"] < result["costs"]["stated"]
    assert [row["value"] for row in result["by"]["region"]] == ["north", "south", "west"]
    assert run("audit", *options, "--no-repair", "--no-report", "--strict").status == 1


def test_a_target_of_0_and_1_is_no_regression(risks):
    rows = risks(1500)
    result = audit_table(rows.X.assign(y=rows.outcomes()), "y")
    assert (result.event, result.effects[0].column) == ("1", "a")
    assert "Which inputs matter" in result.to_html()


def test_numbers_are_classes_on_request_and_a_named_model_takes_them(risks):
    rows = risks(600)
    table = rows.X.assign(y=rows.outcomes() + rows.outcomes())
    assert list(audit_table(table, "y", classes=True, model="forest").classes) == [0, 1, 2]


def test_columns_that_give_the_outcome_away_are_no_inputs(risks):
    rows = risks(3000)
    y = rows.outcomes(1.0 * (rows.X["age"] > 60))
    extras = {
        "was_right": (rows.p > 0.5) == y,
        "loss": -np.log(np.where(y, rows.p, 1 - rows.p)),
        "status": np.where(y, "ill", "well"),
        "p_other": rows.rng.random(3000),
    }
    result = audit_table(rows.X.assign(p=rows.p, y=y, **extras), "y", probability="p", keep_model=True)
    assert set(result.model.predictor_.inputs) == {*rows.X, "p"}


def test_in_time_the_figure_is_of_later_rows_and_later_dates_do_no_harm(risks):
    rows = risks(8000)
    y = rows.outcomes(np.minimum(np.arange(8000) / 3000, 1) + 1.0 * (rows.X["age"] > 60))
    table = rows.X.assign(day=pd.date_range("2020", periods=8000, freq="6h"), p=rows.p, y=y)
    result = audit_table(table[:4500], "y", probability="p", time="day", keep_model=True)
    delivered = log_loss(y[4500:], result.model.predict_proba(table[4500:]))
    assert delivered == pytest.approx(result.repaired.log_loss, rel=0.04)
    assert result.repair.log_loss_with_updates < result.repair.before.log_loss
    assert "drift" in [cause.kind for cause in result.causes]


@pytest.mark.parametrize("given", [[], ["--probability", "p"]])
def test_a_calm_last_season_does_not_hide_what_other_seasons_get(risks, audited, run, tmp_path, given):
    rows, days = risks(3400), np.arange(3400) // 10
    calm = days % 180 < 120  # the table holds one return of the rough season, and ends just before the next
    y = rows.outcomes(np.where(calm, -4, 0))
    table = rows.X.assign(day=pd.Timestamp("2020") + pd.to_timedelta(days, "D"), y=y)
    table = table.assign(p=np.where(calm, 0.01, rows.p)) if given else table
    past, later, model, out = (
        tmp_path / name for name in ("past.csv", "later.csv", "m.calibrant", "out.csv")
    )
    table[:3000].to_csv(past, index=False)
    table[3000:].drop(columns="y").to_csv(later, index=False)

    result = audited(past, "--target", "y", "--time", "day", *given, "--save", model)
    assert run("predict", model, later, "--out", out).status == 0
    delivered = log_loss(y[3000:], pd.read_csv(out)["probability_1"])
    assert delivered > 2 * result["repaired"]["log_loss"]
    (worst,) = re.findall(r"log loss ran from \S+ to ([\d.]+)", " ".join(result["notes"]))
    assert delivered < 1.25 * float(worst)


def test_periods_that_are_alike_get_no_warning(risks):
    rows = risks(2500)
    result = audit_table(rows.X.assign(t=np.arange(2500), y=rows.outcomes()), "y", time="t")
    assert not any("depend on the period" in note for note in result.notes)


def test_a_class_that_comes_late_and_rows_without_a_forecast(risks):
    rows = risks(900)
    y = np.where(
        np.arange(900) % 50 + np.arange(900) // 800 * 50 == 99, "new", np.where(rows.outcomes(), "b", "c")
    )
    assert list(audit_table(rows.X.assign(t=np.arange(900), y=y), "y", time="t").classes) == ["b", "c", "new"]
    table = rows.X.assign(p=np.where(np.arange(900) < 9, np.nan, rows.p**2), y=y)
    result = audit_table(table, "y", probability="p", event="b", keep_model=True)
    assert result.n_dropped == 9
    assert np.isnan(result.model.predict_proba(table)).any(axis=1).sum() == 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--probability", "risk"], "--event"),
        (["--probability", "a", "--event", "bad"], "between 0 and 1"),
        (["--model", "gp"], "forest"),
        (["--probability", "risk", "--event", "bad", "--model", "forest"], "one or the other"),
    ],
)
def test_a_wrong_request_gets_one_message(loans, tmp_path, run, options, message):
    done = run("audit", tmp_path / "loans.csv", "--target", "status", *options, "--no-report")
    assert done.status == 2
    assert message in done.err


def test_the_demo_finds_what_was_planted(audited, tmp_path):
    result = audited("--demo", "probabilities", "--save", tmp_path / "demo.calibrant")
    assert (result["verdict"], result["causes"][0]["columns"]) == ("biased", ["employment"])
    assert result["repaired"]["verdict"] == "holds"
    assert load_model(tmp_path / "demo.calibrant").predictor_.outcome == "defaulted"


@pytest.mark.parametrize(
    ("name", "options", "n"),
    [
        ("hpc.csv.gz", "obs --probability VF F M L", 3467),
        ("niamey-rain.csv", "obs --probability Logistic EMOS ENS EPC", 92),
        ("solar-flares.csv", "rlz.C1 --probability NOAA ASAP MCEVOL NICT", 731),
        ("nba.csv.gz", "prob1_outcome --probability prob1 --by season", 8886),
        ("spam-table.csv.gz", "yesno", 4601),
    ],
)
def test_public_files_as_they_stand(data_folder, audited, name, options, n):
    result = audited(data_folder / "probabilities" / name, "--target", *options.split())
    assert result["n"] == n
    assert result["repaired"]["log_loss"] <= result["repair"]["before"]["log_loss"]
