"""Mech (2022), and the questions that it left open."""
