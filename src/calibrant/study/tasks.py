"""The units of a study: a task is one model, and a job is the tasks that share a model and a split."""

import hashlib
import json
from typing import NamedTuple

N_RANGES = 10
TASK_COLUMNS = ["table", "target", "inputs", "input_set", "train_size", "repeat"]
"""What the tasks of all models on one split have in common."""

Outcome = dict[str, float | str]
"""What one task measured, by the store's column names; or its `error`."""


class Task(NamedTuple):
    """One model to fit and test. `input_set` is the number of inputs as text, or "all"."""

    table: str
    target: str
    inputs: tuple[str, ...]
    input_set: str
    train_size: int
    repeat: int
    model: str = ""


class Job(NamedTuple):
    """What a worker is given. `targets` maps each task's number in the store to its target."""

    table: str
    inputs: tuple[str, ...]
    train_size: int
    repeat: int
    model: str
    targets: dict[int, str]
    cost: float = 1.0

    def failed(self, reason: str) -> list[Outcome]:
        """The same failure for every task."""
        return [{"task": task, "error": reason} for task in self.targets]


def seed_of(*facts: object) -> int:
    """A 32-bit seed that follows from `facts` alone, in any process and on any machine."""
    return int.from_bytes(hashlib.sha256(json.dumps(facts).encode()).digest()[:4])
