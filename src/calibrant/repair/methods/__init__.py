"""The ways to repair intervals. A new one is a `Method` in a file of its own, and a line here."""

from pkgutil import resolve_name

from calibrant.repair.methods.method import Fit, Method, Settings

METHODS: dict[str, type[Method]] = {
    name: resolve_name(f"{__name__}.{home}")
    for name, home in {
        "auto": "auto:Auto",
        "split": "split:Split",
        "local": "local:Local",
        "cqr": "quantiles:ConformalisedQuantiles",
        "per-group": "split:PerGroup",
        "cv+": "plus:CVPlus",
        "jackknife+": "plus:JackknifePlus",
        "loo": "loo:LeaveOneOut",
    }.items()
}

__all__ = ["METHODS", "Fit", "Method", "Settings"]
