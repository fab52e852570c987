"""Discrete Bayesian networks: files, exact inference, sensitivity, tuning to demands, learning from cases."""

from typing import TYPE_CHECKING

from calibrant.bayesnet.evidence import ImpossibleEvidenceError
from calibrant.bayesnet.model import Node
from calibrant.bayesnet.network import Network, read_network
from calibrant.bayesnet.peers import from_pgmpy, from_pyagrum, to_pgmpy, to_pyagrum
from calibrant.core.lazy import lazy_names

if TYPE_CHECKING:
    from calibrant.bayesnet.cases.files import read_cases
    from calibrant.bayesnet.diagnosis import Explanation, FindingsResult
    from calibrant.bayesnet.inspection import Differences
    from calibrant.bayesnet.learning.learner import learn
    from calibrant.bayesnet.learning.result import LearningResult
    from calibrant.bayesnet.sensitivity import SensitivityResult, analyse_sensitivity
    from calibrant.bayesnet.tuning.result import TuningResult
    from calibrant.bayesnet.tuning.single import single_changes
    from calibrant.bayesnet.tuning.spec import read_demands
    from calibrant.bayesnet.tuning.tuner import tune

__all__ = [
    "Differences",
    "Explanation",
    "FindingsResult",
    "ImpossibleEvidenceError",
    "LearningResult",
    "Network",
    "Node",
    "SensitivityResult",
    "TuningResult",
    "analyse_sensitivity",
    "from_pgmpy",
    "from_pyagrum",
    "learn",
    "read_cases",
    "read_demands",
    "read_network",
    "single_changes",
    "to_pgmpy",
    "to_pyagrum",
    "tune",
]

# These load on first use, so that reading and converting files needs neither Numba nor pandas.
__getattr__ = lazy_names(__name__)
