"""The papers' experiments, for pages, reports and benchmarks alike. No user interface."""
