"""Why intervals fail. A cause is a module with `find(case)`, and a line in `CAUSES`."""

from importlib import import_module

# Each may take its pattern out of the errors, so that a later one cannot name it again. Hence the order:
# the more specific first, and the centre of the errors before their spread, and that before their shape.
CAUSES = (
    "determined_target",
    "extrapolation",
    "drift",
    "bias",
    "process",
    "overfitting",
    "changing_noise",
    "tails",
    "narrow",
    "repeated_rows",
    "runs",
)
FINDERS = [import_module(f"{__name__}.{name}").find for name in CAUSES]
