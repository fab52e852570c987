"""The command line: the only place that prints or exits. Commands import their work when they run."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from calibrant import __version__
from calibrant.cli import audit, bayesnet, evaluate, output, predict, study, update
from calibrant.cli.options import ARGUMENTS
from calibrant.core.errors import CalibrantError, CalibrantWarning

# More than the imports make. A collection among them frees nothing, and takes a tenth of a short command.
_OBJECTS_BETWEEN_COLLECTIONS = 500_000
# Idle BLAS threads spin for two to this power cycles. The default of a tenth of a second starves our own.
_BLAS_SPIN = "20"

app = App(
    name="calibrant",
    help="Find out whether a model's stated confidence holds, where and why it fails, and repair it.",
    version=__version__,
    result_action="return_value",
)
app.command(audit.audit)
app.command(predict.predict)
app.command(update.update)
app.command(evaluate.evaluate)
app.command(study.app)
app.command(bayesnet.app)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and give its status.

    0 is done, 1 a failed gate, 2 bad input or a failed write, 130 an interruption and 141 a closed pipe.
    """
    ARGUMENTS.set(sys.argv[1:] if arguments is None else arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return app(arguments, exit_on_error=False) or 0
    except CycloptsError:  # already printed
        return 2
    except output.ClosedPipeError:
        output.note("Stopped: the program that was reading the output has closed it.")
        return 141
    except CalibrantError as error:
        output.note(f"Error: {error}")
        return 2
    except MemoryError:
        output.note("Error: not enough memory. Use fewer rows or columns, or a larger machine.")
        return 2
    except KeyboardInterrupt:
        output.note("Interrupted. Earlier output is unchanged.")
        return 130


def run() -> int:
    """The program: `main`, with status 3 for a fault of our own, since Python's 1 would read as a verdict."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", _BLAS_SPIN)
    output.prepare_streams()
    try:
        return main()
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        output.note(
            f"Error: Calibrant failed unexpectedly ({type(error).__name__}: {error}). "
            "Please report it, with the details that appear when PYTHONDEVMODE=1 is set."
        )
        return 3
    finally:
        gc.freeze()  # spares the last collection, on exit


def _show_warning(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
    # Other libraries' warnings speak of code that the user of a command never sees.
    if issubclass(category, CalibrantWarning):
        output.note(f"Note: {message}")
