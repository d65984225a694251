"""Networks of sensors: shared factors over time, each sensor's own curve, and its faults."""
