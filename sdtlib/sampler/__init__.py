"""An exact sampler for probit models with crossed group effects.

`problem` reads a Bambi model into arrays, and `layout` sorts them for speed. `gibbs` is the
sweep, built from `predictor`, `latent`, `ceiling`, `spread` and `effects`; a model without group
terms goes to `pooled` instead. `chains` runs either until `convergence` is satisfied, and
`posterior` labels the draws.
"""
