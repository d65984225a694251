"""What a reading can be, for all the models: scales, limits, times, verdicts and findings."""
