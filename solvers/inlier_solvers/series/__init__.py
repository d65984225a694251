"""Priors over time: seasons and their periods, the fault chain, and events."""
