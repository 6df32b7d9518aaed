"""Confidence ratings: their simulation, the ROC of one observer, and a hierarchical model."""
