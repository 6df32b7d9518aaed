"""The methods of analysis, and the `Fit` that each returns."""
