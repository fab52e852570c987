"""The faults that forecasts commonly have. Each has a test, and a mend that shows what it costs."""
