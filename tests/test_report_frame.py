import numpy as np
import pandas as pd
import pytest

from calibrant.report.page import Bullets, Chart, Page, Section, Table, Text
from calibrant.report.study.figures import range_lines
from calibrant.report.style import SMALL, USUAL, drawing
from calibrant.report.tables import frame_table


def chart(size):
    with drawing(size=size) as (figure, _):
        return Chart(figure)


def test_a_page_leaves_out_what_is_empty_and_puts_what_is_folded_last():
    empty = Section("Empty", None, Text(""), Bullets(()), Table(["a"], []), Section("Inner"))
    sections = [Section("Folded", Text("a"), folded=True), empty, Section("Open", Text("b"))]
    page = Page("Title", "Headline", sections=sections, notes=["c"])
    assert [section.title for section in page.contents] == ["Open", "Notes", "Folded"]


def test_a_fuller_page_continues_the_sections_of_its_summary():
    summary = Page("Title", "Headline", sections=[Section("One", Text("a")), Section("Two", Text("b"))])
    page = summary.extended(Section("One", Text("c")), first=Section("Zero", Text("d")))
    assert [[block.text for block in own.blocks] for own in page.contents] == [["d"], ["a", "c"], ["b"]]


def test_neighbouring_charts_of_one_size_share_a_row():
    section = Section("Charts", chart(SMALL), chart(SMALL), chart(USUAL), Text("a"))
    assert [(size, len(run)) for size, run in section.runs()] == [("small", 2), ("normal", 1), ("", 1)]


def test_a_table_writes_each_figure_in_its_form_and_says_when_it_is_cut():
    frame = pd.DataFrame({"year": [2024, 2025], "n": 1200, "coverage": 0.775, "low": 0.7, "high": 0.8})
    table = frame_table(frame, {name: name for name in ("year", "n", "coverage", "limits")}, most=1)
    assert table.rows == [("2024", "1,200", "77.5%", "70.0% to 80.0%")]
    assert table.caption == "The first 1 of 2."


def test_classes_that_are_booleans_keep_their_names():
    assert frame_table(pd.DataFrame({"class": [False, True]}), {"class": ""}).rows == [("False",), ("True",)]


def test_the_ticks_of_a_study_are_labelled_with_their_exact_values():
    axes = range_lines(np.linspace(0.77, 0.99, 40).reshape(4, 10), 0.95).axes[0]
    axes.set_yticks([0.775, 0.9])
    labelled = [float(label.get_text().removesuffix("%")) for label in axes.get_yticklabels()]
    assert labelled == pytest.approx([77.5, 90])
