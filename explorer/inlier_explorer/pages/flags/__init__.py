"""What a fit flagged, listed for the review panel. See docs/extending.md."""
