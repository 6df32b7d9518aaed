"""The choices that an analysis offers. Nothing heavy is imported, so a refusal is instant."""

from dataclasses import replace

from sdtlib.base.parameters import METHODS, SHARED, Parameter

OPTIONS = {
    "methods": replace(SHARED["methods"], choices=(*METHODS, "hierarchical")),
    "task": Parameter(str, "Yes/no, or forced choice between two.", choices=("yesno", "2afc")),
    "priors": Parameter(str, "Priors of the models.", choices=("wide", "brms", "liu")),
    "correlated": Parameter(bool, "Whether the GLMM estimates correlations of group effects."),
    "correction": SHARED["correction"],
    "seed": SHARED["seed"],
    "draws": SHARED["draws"],
}
