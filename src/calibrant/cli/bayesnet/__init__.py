"""`calibrant bayesnet`: question, tune, teach and convert Bayesian networks."""

from collections.abc import Callable

from cyclopts import App

from calibrant.cli.bayesnet import changes, files, questions

app = App(
    name="bayesnet", help="Query a Bayesian network, tune it to its experts, and let it learn from cases."
)
_COMMANDS: tuple[Callable[..., int | None], ...] = (
    questions.query,
    questions.explain,
    questions.findings,
    questions.next_,
    questions.sensitivity,
    changes.tune,
    changes.learn,
    files.table,
    files.diff,
    files.sample,
    files.convert,
)
for place, command in enumerate(_COMMANDS):
    app.command(command, sort_key=place)
