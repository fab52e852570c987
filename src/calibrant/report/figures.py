"""The figures of an audit of intervals, as matplotlib objects."""

from calibrant.report.intervals.band import plot_band
from calibrant.report.intervals.figures import plot_calibration_curve, plot_coverage_by_range, plot_pit
from calibrant.report.intervals.process_figures import plot_samples

__all__ = ["plot_band", "plot_calibration_curve", "plot_coverage_by_range", "plot_pit", "plot_samples"]
