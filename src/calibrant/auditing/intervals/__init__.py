"""The audit of prediction intervals and of one-sided bounds."""
