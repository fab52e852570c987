"""Cells that are easy to misread, or to change on the way out."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from xlsxwriter import Workbook

from calibrant.core.errors import InputError, LimitError
from calibrant.tables import TableEncoder, delimited, read_table, select_columns, write_table


@pytest.fixture
def read_column(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 300)
    monkeypatch.setattr(delimited, "_BYTES_PER_COLUMN", 1)

    def read(cells, **options):
        (tmp_path / "t.csv").write_text("c,y\n" + "".join(f"{cell},1.5\n" for cell in cells))
        frame = read_table(tmp_path / "t.csv", **options)
        frame["c"].attrs = frame.attrs
        return frame["c"]

    return read


@pytest.mark.parametrize(
    "cells",
    [
        [f"{code:02}" for code in range(1, 57)] * 3 + ["US"] * 3,
        [*map(str, range(90_000, 90_400)), "00501"],
        ["EU", "NA", "APAC"],
        ["Europe", "NA", "Asia"] * 20,
        ["+", "-", "?"] * 2,
        ["1234567890123456789", "1234567890123456788", "5"],
    ],
    ids=lambda cells: cells[-1],
)
def test_codes_and_labels_stay_as_written(read_column, cells):
    column = read_column(cells)
    assert column.tolist() == cells
    assert TableEncoder().fit(column[:-1].to_frame()).kinds_ == {"c": "text"}


@pytest.mark.parametrize("n_pairs", [1, 30])
@pytest.mark.parametrize("classes", [["0", "1"], ["-1.0", "1.0"]])
def test_sets_of_numbered_classes_stay_whole(classes, n_pairs, tmp_path):
    cells = classes * 30 + ["|".join(classes)] * n_pairs
    pd.DataFrame({"y": 1, "set": cells}).to_csv(tmp_path / "sets.csv", index=False)
    frame = read_table(tmp_path / "sets.csv")
    assert frame["set"].tolist() == cells
    assert frame.attrs["notes"] == []


@pytest.mark.parametrize("cells", [["yes", "no", "NA"] * 20, ["red", "blue"] * 20 + ["NA"], ["M", "F", "NA"]])
def test_na_beside_unlike_labels_is_a_gap(read_column, cells):
    assert read_column(cells).isna().tolist() == [cell == "NA" for cell in cells]


def test_a_column_can_be_kept_as_text(read_column):
    cells = [*map(str, range(100)), "1.10", "1.1", "other"]
    column = read_column(cells, text=["C"])
    assert column.tolist() == cells
    assert select_columns(column.to_frame().assign(y=1.0), "y", features=["c"]).X["c"].tolist() == cells


@pytest.mark.parametrize(
    ("first", "last", "value"), [("0", "0.25", 0.25), ("1.5", "NA", np.nan), ("1.5", '"1,234"', 1234)]
)
def test_a_late_cell_of_another_form(read_column, first, last, value):
    np.testing.assert_array_equal(read_column([first] * 200 + [last]), [float(first)] * 200 + [value])


def test_an_early_stray_word_before_blocks_of_plain_numbers(read_column):
    column = read_column(["1.5"] * 31 + ["late"] + ["1.5"] * 200)
    assert column.isna().tolist() == [False] * 31 + [True] + [False] * 200


def test_many_more_rows_than_the_first_lines_suggest(read_column, monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 300)
    values = [10**14] * 20 + [1, 2] * 500 + [0.5]
    assert read_column(values).tolist() == values


@pytest.mark.parametrize("sep", [",", ";", "\t", " "])
@pytest.mark.parametrize("code", ["007", '"007"', "9007199254740993"])
@pytest.mark.parametrize("first", [True, False])
def test_a_late_code_among_whole_numbers_stays_as_written(tmp_path, sep, code, first):
    rows = [["c", "y"], *[["10", "0"]] * 50, [code, "0"]]
    (tmp_path / "t.csv").write_text("".join(sep.join(row if first else row[::-1]) + "\n" for row in rows))
    frame = read_table(tmp_path / "t.csv")
    assert frame["c"].tolist() == ["10"] * 50 + [code.strip('"')]
    assert frame["y"].tolist() == [0] * 51


def test_quoted_line_breaks_may_cross_blocks(read_column):
    cells = [f"line {number}\nand\n\nmore, or less" for number in range(60)]
    assert read_column(f'"{cell}"' for cell in cells).tolist() == cells


def test_years_of_two_digits_do_not_lie_far_ahead(read_column):
    column = read_column(["13/01/65", "14/02/03"])
    assert column.dt.year.tolist() == [1965, 2003]
    assert "two digits" in column.attrs["notes"][0]


def test_durations_are_seconds(read_column, tmp_path):
    assert read_column(["12:34", "0:07.5", "1:00:00"]).tolist() == [754, 7.5, 3600]
    with Workbook(tmp_path / "t.xlsx") as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": "mm:ss"})
        sheet.write(0, 0, "lap")
        sheet.write_column(1, 0, [datetime.time(0, 12, 34), datetime.time(0, 1, 5)], style)
    assert read_table(tmp_path / "t.xlsx")["lap"].tolist() == [754, 65]


@pytest.mark.parametrize("ending", ["xlsx", "csv", "parquet"])
def test_long_identifiers_early_dates_and_all_digits_come_back(ending, tmp_path):
    frame = pd.DataFrame(
        {
            "id": pd.array([1234567890123456789, 1234567890123456788, None], "Int64"),
            "born": pd.to_datetime(["1850-06-01", "1900-01-01", "1900-03-01"]),
            "at": pd.to_datetime(["2020-01-01 02:00:00.000001+02:00"] * 3),
            "x": [0.1 + 0.2, 1 / 3, 1e22],
            "=t": ["=1+1", "'=1+1", "-a"],
        }
    )
    write_table(frame, tmp_path / f"t.{ending}")
    back = read_table(tmp_path / f"t.{ending}")
    assert back["id"][:2].tolist() == ["1234567890123456789", "1234567890123456788"]
    assert (pd.to_datetime(back["at"], utc=True) == frame["at"]).all()
    assert back[["born", "x", "=t"]].to_dict("list") == frame[["born", "x", "=t"]].to_dict("list")


def test_parquet_with_a_repeated_name(tmp_path):
    parquet.write_table(pa.table([[1], [2]], names=["x", "x"]), tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").to_dict("list") == {"x": [1], "x_2": [2]}


def test_notes_and_hidden_sheets_are_passed_over(tmp_path):
    with Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["A line about this file."] * 30)
        book.add_worksheet("Old").hide()
        book.add_worksheet("Data").write_column(0, 0, ["x", 1, 2])
    for sheet in (None, 2):
        assert read_table(tmp_path / "t.xlsx", sheet=sheet).to_dict("list") == {"x": [1, 2]}


def test_the_bank_of_englands_workbook(data_folder):
    for sheet in (None, 2):
        frame = read_table(data_folder / "tables" / "bank-of-england.xls", sheet=sheet)
        assert frame["2004Q1"][0] == 1.34


def test_masked_values_are_missing():
    X = np.ma.masked_equal([[1.0], [-999.0], [3.0]], -999)
    assert TableEncoder().fit_transform(X).tolist() == [[1, 0], [2, 1], [3, 0]]


def test_a_repeated_input_name_is_refused():
    encoder = TableEncoder().fit(pd.DataFrame({"x": [1.0, 2.0]}))
    with pytest.raises(InputError, match="more than one column named 'x'"):
        encoder.transform(pd.DataFrame([[1.0, 2.0]], columns=["x", "x"]))


@pytest.mark.parametrize("target", ["small", "huge"])
def test_huge_values_are_refused(target):
    with pytest.raises(LimitError, match=r"'huge'.*1e\+200"):
        select_columns(pd.DataFrame({"small": [1.5, 2], "huge": [-1e200, np.inf]}), target)


def test_weights_are_no_input_and_rows_without_one_are_dropped():
    frame = pd.DataFrame({"x": [1.5, 2, 3, 4], "w": [2, 0, np.nan, 0.5], "y": 1.0})
    chosen = select_columns(frame, "y", weight="W")
    assert (list(chosen.X), chosen.weights.tolist(), chosen.rows.tolist()) == (["x"], [2, 0.5], [0, 3])
    with pytest.raises(InputError, match="negative"):
        select_columns(frame.assign(w=-1), "y", weight="w")


def test_parquet_text_is_tidied_like_any_other(tmp_path):
    pd.DataFrame({"c": ["Oslo", " Oslo", "OSLO", "Oslo", "Oslo"]}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet")["c"].tolist() == ["Oslo"] * 5
