"""Does a model's stated confidence hold? If not, where and why?

The modules here read only `Checks` and binned columns, and serve every kind of forecast. Each kind has a
folder of its own.
"""

from typing import TYPE_CHECKING

from calibrant.core.lazy import lazy_names
from calibrant.forecasts import Intervals

if TYPE_CHECKING:
    from calibrant.auditing.cause import Cause
    from calibrant.auditing.findings import Finding
    from calibrant.auditing.fitted import audit, model_intervals
    from calibrant.auditing.intervals.coverage import coverage_by_range
    from calibrant.auditing.intervals.diagnosis import quick_causes
    from calibrant.auditing.intervals.predictions import audit_predictions
    from calibrant.auditing.intervals.process_draws import GPSamples, sample_functions
    from calibrant.auditing.intervals.result import AuditResult
    from calibrant.auditing.probabilities.given import audit_probabilities
    from calibrant.auditing.probabilities.result import ProbabilityAudit
    from calibrant.auditing.probabilities.sets import SetAudit, audit_sets
    from calibrant.auditing.result import Audit
    from calibrant.auditing.verdict import Judgement, judge_coverage

__all__ = [
    "Audit",
    "AuditResult",
    "Cause",
    "Finding",
    "GPSamples",
    "Intervals",
    "Judgement",
    "ProbabilityAudit",
    "SetAudit",
    "audit",
    "audit_predictions",
    "audit_probabilities",
    "audit_sets",
    "coverage_by_range",
    "judge_coverage",
    "model_intervals",
    "quick_causes",
    "sample_functions",
]

# An audit of one kind loads nothing of the others.
__getattr__ = lazy_names(__name__)
