"""Offline reports: on a user's series or network, and on the papers' experiments."""
