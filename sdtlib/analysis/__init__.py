"""The book's analyses applied to a lab's data: what `sdt analyze` computes and saves.

Point estimates must be quick, so Bambi, PyMC and xarray are imported only when a model is fitted.
"""
