"""Experiments: their predictors and contrasts, `Design`, and the generator of trials."""
