"""Figures with controls that run in the page: Altair charts, and the script that draws them."""
