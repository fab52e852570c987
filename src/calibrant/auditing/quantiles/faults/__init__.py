"""The faults that forecasts commonly have. Each is tested at a `significance`, and if found is mended."""

from calibrant.auditing.cause import Cause
from calibrant.forecasts.numbers import Quantiles

Mended = tuple[Quantiles, Cause]
"""The forecasts with one fault mended, and the fault in words."""
