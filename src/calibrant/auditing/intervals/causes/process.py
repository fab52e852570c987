"""What a Gaussian process's own settings say about its intervals."""

from collections.abc import Iterator

from calibrant.auditing.cause import Cause
from calibrant.auditing.intervals.causes.case import Case
from calibrant.auditing.intervals.causes.errors import Errors
from calibrant.auditing.intervals.causes.overfitting import width_pattern
from calibrant.auditing.intervals.training import GPFacts
from calibrant.core.arrays import Floats
from calibrant.core.wording import amount

_USELESS = 0.95  # the error over that of always predicting the mean
_MANY_REPEATED = 0.03
_TOO_LOW = 0.7  # the fitted noise over the error on new rows
_COLLAPSED = 0.1


def find(case: Case) -> None:
    """A stuck length scale, and noise that is missing from the intervals."""
    facts = case.training.process
    if facts is None:
        return
    rmse, failed = case.claim.rmse, case.failed or case.verdict == "underconfident"
    if stuck := _stuck_scale(facts, rmse, float(case.claim.sample.y.std()), failed):
        case.add(stuck)
    if case.verdict == "overconfident" and (causes := list(_missing_noise(facts, rmse, case))):
        mended = _add_noise(case.errors) if case.explainable else None
        for cause in causes:
            case.add(cause, mended)


def _add_noise(errors: Errors) -> Floats:
    """Missing noise makes all intervals too narrow, and the narrowest most of all."""
    if pattern := width_pattern(errors):
        errors.take_out(scale=pattern.by_row)
    errors.take_out(scale=max(errors.widening(errors.residual), 1.0))
    return errors.residual + (errors.shift + errors.oddity) / errors.scale


def _stuck_scale(facts: GPFacts, rmse: float, target_std: float, failed: bool) -> Cause | None:
    useless = rmse > _USELESS * target_std > 0
    for name, column, side in facts.at_bound:
        # A long scale is how a model ignores an input or draws a straight line, so it takes more to blame it.
        harmful = (failed or useless) if side == "lower" else (failed and useless and column is None)
        if harmful and "length" in name:
            effect = "no row informs its neighbours" if side == "lower" else "the fit is flat"
            worth = (
                f" Its error ({amount(rmse)}) is no better than that of always predicting the mean "
                f"({amount(target_std)}), whatever the coverage."
            )
            return Cause(
                "length_scale_at_bound",
                f"{'A useless fit: the' if useless else 'The'} length scale is stuck at its {side} bound",
                f"At that bound{f' for {column}' if column else ''}, {effect}.{worth if useless else ''}",
                "Standardise the inputs and the target, and give the kernel an amplitude and a noise term. "
                "GPRegressor() does all of this by default.",
                (column,) if column else (),
                misleading=useless,
            )
    return None


def _missing_noise(facts: GPFacts, rmse: float, case: Case) -> Iterator[Cause]:
    if not facts.noise_in_interval:
        yield Cause(
            "noise_left_out",
            "The intervals leave out the noise",
            "This Gaussian process keeps its noise in alpha, which return_std does not include, so its "
            f"intervals are for the mean and not for a new observation. Errors are about {amount(rmse)}.",
            "Add a WhiteKernel to the kernel in place of alpha, or use GPRegressor.",
        )
        return
    gap = f"The fitted noise is {amount(facts.noise_std)}, but errors on new rows are about {amount(rmse)}."
    if facts.n_repeated >= _MANY_REPEATED * facts.n_rows and facts.noise_std < _TOO_LOW * rmse:
        yield Cause(
            "repeated_rows",
            "Repeated rows make the data look free of noise",
            f"{facts.n_repeated:,} of {facts.n_rows:,} training rows repeat an earlier row. {gap}",
            "Remove the copies before fitting, or use GPRegressor(), which counts them once.",
        )
    # Far from the training rows, errors dwarf the fitted noise even when that is right.
    if facts.noise_std < _COLLAPSED * rmse and not case.named("extrapolation"):
        yield Cause(
            "collapsed_noise",
            "The noise level has collapsed",
            f"{gap} The model passes through its training rows and trusts them too much.",
            "Set a lower bound for the noise, or calibrate the intervals on left-out rows.",
        )
