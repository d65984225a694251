"""From a user's file to a fit and back, for commands and pages alike. No user interface."""
