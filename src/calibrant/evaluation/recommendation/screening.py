"""The inputs that matter in a very wide table, on which flexible models are slow and learn mostly noise."""

import numpy as np

from calibrant.core.rows import random_stream
from calibrant.core.sample import Sample
from calibrant.models.families import Task
from calibrant.models.tree_encoding import learn_tree_encoding
from calibrant.trees import Growth, bin_inputs, boost

WIDE = 150
"""Inputs beyond which a table is screened."""

_MOST_KEPT = 60
_TREES = 60
_BINS = 16
_LUCKY = 2  # shuffled copies that may pass; about as many idle inputs then do, too few to flatter a model


def screened_inputs(sample: Sample, classes: bool, seed: int) -> list[str]:
    """The inputs from which boosted trees gain more than from nearly every shuffled copy of an input."""
    encoding = learn_tree_encoding(sample.X)
    binned = bin_inputs(encoding.transform(sample.X), encoding.categorical, _BINS)
    copies = binned.take(random_stream(seed, "screening").permutation(len(sample)), len(binned.sizes))
    task = Task.of(sample, classes, seed)
    rounds = _TREES // task.n_classes if task.n_classes > 2 else _TREES  # a round takes a tree for each class
    growth = Growth(rounds=max(rounds, 5), rate=0.15, leaves=8, min_rows=min(10, len(sample) // 10))
    gains = boost(binned.beside(copies), task.y, task.loss, growth, weight=task.weight, seed=seed).gain
    own, shuffled = (np.bincount(encoding.source_positions, half) for half in np.split(gains, 2))
    count = np.clip((own > np.sort(shuffled)[-1 - _LUCKY]).sum(), 1, _MOST_KEPT)
    return list(sample.X.columns[np.sort(np.argsort(-own)[:count])])
