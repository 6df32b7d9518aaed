"""Wording, plots and style, for any data."""
