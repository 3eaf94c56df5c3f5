"""Concordance statistics for survival models. A higher risk means an earlier event, everywhere."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

__version__ = "4.0.0"

if TYPE_CHECKING:
    from concord._adapters.gonen_heller import gonen_heller
    from concord._advice.recommendation import Recommendation, recommend
    from concord._datasets.bundled import load_gbsg, load_pbc, load_prostate, load_rotterdam
    from concord._estimators.antolini import antolini
    from concord._estimators.harrell import binary_c, harrell
    from concord._estimators.horizon import at_horizon
    from concord._estimators.net_benefit import net_benefit
    from concord._estimators.results import Concordance, Difference, NoComparablePairsError, compare
    from concord._estimators.uno import uno
    from concord._files.reading import read_table
    from concord._models.added_value import added_value
    from concord._models.cox import CoxModel, fit_cox
    from concord._simulation.intervals.simulate import simulate_intervals
    from concord._simulation.scenario import Scenario
    from concord._simulation.simulate import simulate
    from concord._simulation.summaries import summarize
    from concord._validation.cross_validation import CrossValidation, cross_validate
    from concord._validation.evaluation import evaluate, scorer
else:
    # Names load on first use: `concord --help` needs no NumPy, and `harrell` no formulaic.
    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'concord' has no attribute {name!r}")
        return getattr(_import_module(f"concord.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


_HOMES = {
    "harrell": "_estimators.harrell",
    "uno": "_estimators.uno",
    "binary_c": "_estimators.harrell",
    "antolini": "_estimators.antolini",
    "at_horizon": "_estimators.horizon",
    "net_benefit": "_estimators.net_benefit",
    "gonen_heller": "_adapters.gonen_heller",
    "compare": "_estimators.results",
    "Concordance": "_estimators.results",
    "Difference": "_estimators.results",
    "NoComparablePairsError": "_estimators.results",
    "fit_cox": "_models.cox",
    "CoxModel": "_models.cox",
    "added_value": "_models.added_value",
    "evaluate": "_validation.evaluation",
    "scorer": "_validation.evaluation",
    "cross_validate": "_validation.cross_validation",
    "CrossValidation": "_validation.cross_validation",
    "recommend": "_advice.recommendation",
    "Recommendation": "_advice.recommendation",
    "Scenario": "_simulation.scenario",
    "simulate": "_simulation.simulate",
    "simulate_intervals": "_simulation.intervals.simulate",
    "summarize": "_simulation.summaries",
    "load_pbc": "_datasets.bundled",
    "load_prostate": "_datasets.bundled",
    "load_rotterdam": "_datasets.bundled",
    "load_gbsg": "_datasets.bundled",
    "read_table": "_files.reading",
}
__all__ = list(_HOMES)
