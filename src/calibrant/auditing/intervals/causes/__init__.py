"""Why intervals fail. A cause is a module with `find(case)`, and a line in `FINDERS`."""

from calibrant.auditing.intervals.causes import (
    bias,
    changing_noise,
    determined_target,
    drift,
    extrapolation,
    narrow,
    overfitting,
    process,
    repeated_rows,
    runs,
    tails,
)

# Each takes its pattern out of the errors, so that a later one cannot name it again. Hence the order:
# the more specific first, and the centre of the errors before their spread, and that before their shape.
FINDERS = (
    determined_target.find,
    extrapolation.find,
    drift.find,
    bias.find,
    process.find,
    overfitting.find,
    changing_noise.find,
    tails.find,
    narrow.find,
    repeated_rows.find,
    runs.find,
)
