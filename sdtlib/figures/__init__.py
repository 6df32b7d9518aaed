"""Plots. Each function takes an optional ``ax`` and returns the axes that it drew on."""
