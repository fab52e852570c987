import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from calibrant import GPRegressor, audit_predictions
from calibrant.core.errors import InputError
from calibrant.report import figures

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"<script>": rng.random(3000), "$a_b$": rng.choice([MARKUP, "plain"], 3000)})
    y = pd.Series(rng.normal(size=3000) * np.where(X["<script>"] > 0.7, 2, 1), name="</title><b>")
    return audit_predictions(y, mean=0, std=1, X=X)


@pytest.fixture(scope="module")
def document(result):
    return result.to_html()


def test_the_report_leads_with_the_verdict_and_is_self_contained(result, document):
    assert f"<h1>{result.headline}</h1>" in document
    assert "<script" not in document and "</title><b>" not in document
    assert 'src="http' not in document and 'href="http' not in document
    assert len(document) < 300_000


def test_the_first_screen_says_where_why_and_what_to_run(result):
    document = replace(result, command="calibrant audit t.csv --target y").to_html()
    first_screen = document[document.index("<header") : document.index("</header>")]
    assert "&lt;script&gt; 0." in first_screen and "Noise changes with" in first_screen
    assert "<code>calibrant audit t.csv --target y --save repair.calibrant</code>" in first_screen


def test_the_sentences_load_no_drawing_library():
    program = (
        "import sys; from calibrant import audit_predictions; result = audit_predictions([1, 2], 0, 3); "
        "result.headline, result.to_dict(), repr(result); "
        "sys.exit(bool({'matplotlib', 'jinja2', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_the_report_opens_in_a_browser(document, tmp_path):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        pytest.skip("needs Chromium on PATH")
    page = tmp_path / "report.html"
    page.write_text(document, encoding="utf-8")
    offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    command = [browser, "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", *offline]
    command += [
        f"--user-data-dir={tmp_path / 'profile'}",
        "--enable-logging=stderr",
        "--dump-dom",
        page.as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert "CONSOLE" not in shown.stderr
    assert "<h3>&lt;script&gt; 0." in shown.stdout and "<script" not in shown.stdout


def test_the_band_marks_exactly_the_misses(result):
    _, _, missed = figures.plot_band(result).axes[0].lines
    sample = result.drawn
    outside = (sample.y < sample.lower) | (sample.y > sample.upper)
    assert sorted(missed.get_xdata()) == sorted(sample.inputs["<script>"][outside])


def test_figures_draw_the_results_numbers(result):
    _, fine, _, short, _ = figures.plot_coverage_by_range(result, "<script>").axes[0].lines
    assert sorted([*fine.get_xdata(), *short.get_xdata()]) == sorted(result.ranges["<script>"]["coverage"])
    curve = figures.plot_calibration_curve(result).axes[0].lines[-1]
    assert list(curve.get_ydata()) == list(result.distribution.coverage)
    with pytest.raises(InputError, match="mean and std"):
        figures.plot_pit(audit_predictions([1.0], 0, 2))


def test_posterior_samples_follow_the_data_and_prior_samples_do_not():
    X = pd.DataFrame({"idle": np.random.default_rng(0).random(60), "t": np.linspace(0, 6, 60)})
    prior, posterior = figures.plot_samples(GPRegressor().fit(X, np.sin(X["t"])), X).axes

    def distance(axes):
        return max(np.abs(line.get_ydata() - np.sin(line.get_xdata())).max() for line in axes.lines)

    assert posterior.get_xlabel() == "t" and distance(posterior) < 0.1 < distance(prior)


@pytest.mark.parametrize("reach", [(-5.5, 4.4), (-1, 8.5)])
def test_the_band_has_at_least_three_ticks_on_its_vertical_axis(reach):
    y = 1000 * np.linspace(*reach, 200)
    axes = figures.plot_band(audit_predictions(y, y.min(), y.max())).axes[0]
    low, high = axes.get_ylim()
    assert sum(low <= tick <= high for tick in axes.get_yticks()) >= 3
