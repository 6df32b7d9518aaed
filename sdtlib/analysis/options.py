"""The choices that an analysis offers. Nothing heavy is imported, so a refusal is instant."""

from dataclasses import replace

from sdtlib.base.parameters import SHARED, Parameter
from sdtlib.models.methods import SETTINGS, methods_parameter

OPTIONS = {
    "methods": methods_parameter(),
    "dprime": Parameter(str, "A formula for d′, such as 'age * task + frequency'."),
    "criterion": Parameter(str, "A formula for c."),
    **{name: setting for name, setting in SETTINGS.items() if name != "pool_conditions"},
    "seed": SHARED["seed"],
    # Fewer than 400 draws from the four chains would misplace the ends of the intervals.
    "draws": replace(SHARED["draws"], low=100),
}
