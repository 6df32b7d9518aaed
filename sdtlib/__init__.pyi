from .design import Design as Design
from .errors import ConvergenceError as ConvergenceError
from .errors import InputError as InputError
from .nuts import fit_nuts as fit_nuts
from .point import measures as measures
from .point import rates as rates
