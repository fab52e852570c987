"""The JSON of format 1 as today's objects."""

from calibrant.core.folds import Fold
from calibrant.store.allowed import NotAllowedError
from calibrant.store.building import Builder
from calibrant.store.version1 import ensembles, estimators, processes, repairs
from calibrant.store.version1.steps import as_part

_PREFIX = "calibrant."
_STEPS = estimators.STEPS | ensembles.STEPS | processes.STEPS | repairs.STEPS


class Version1Builder(Builder):
    """Reads other libraries' objects as format 2 does. Ours are migrated from the inside out."""

    def _numbered(self, node: object, number: int) -> object:
        match node:
            case ["object", "calibrant.folds:Fold", arguments, _, _]:
                return Fold(*self.build(arguments))
            case ["object", str(name), _, state, _] if name.startswith(_PREFIX):
                step = _STEPS.get(name.removeprefix(_PREFIX))
                if step is None:
                    raise NotAllowedError(name)
                old = self.build(state) or {}
                return as_part(step, old) if isinstance(step, str) else step(old)
        return super()._numbered(node, number)
