from .design import Design as Design
from .errors import ConvergenceError as ConvergenceError
from .errors import InputError as InputError
from .nuts import fit_nuts as fit_nuts
from .point import measures as measures
from .point import rates as rates
from .reading.counts import read_counts as read_counts
from .reading.trials import read_trials as read_trials
