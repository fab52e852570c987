"""Trying every entry on the same rows, and fitting any of them as it would be saved."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from calibrant.core.folds import Fold
from calibrant.core.rows import thin
from calibrant.core.sample import Sample
from calibrant.evaluation.losses import Loss
from calibrant.evaluation.recommendation.entries import Entry
from calibrant.evaluation.recommendation.plan import Plan, Repaired
from calibrant.evaluation.reuse import Candidate
from calibrant.evaluation.search import SEEN_ROWS, Trials, run_trials
from calibrant.models.families import FAMILIES
from calibrant.models.textbook import textbook
from calibrant.repair import CalibratedClassifier
from calibrant.tables import learn_encoding


@dataclass
class Contest:
    """After `run`, `fitted` holds the models whose trial took a fit on all of `sample`."""

    sample: Sample
    folds: Sequence[Fold]
    loss: Loss
    plan: Plan
    fitted: dict[str, Repaired] = field(default_factory=dict, init=False)
    _encoded: dict[bool, Sample] = field(default_factory=dict, init=False)

    def encoded(self, entry: Entry) -> Sample:
        """The entry's inputs as numbers. The encoding never sees the target, so one serves all folds."""
        if (screened := entry.inputs is not None) not in self._encoded:
            rows = entry.rows(self.sample)
            self._encoded[screened] = replace(rows, X=learn_encoding(rows.X).transform(rows.X))
        return self._encoded[screened]

    def candidate(self, entry: Entry) -> Candidate:
        """A textbook model of the encoded inputs, with the settings that suit the folds."""
        model = textbook(entry.name, self.plan.classes, self.plan.seed)
        values = model.values(min(len(fold.train) for fold in self.folds), self.encoded(entry))
        return Candidate(entry.name, model, "setting", values)

    def run(self, entries: Sequence[Entry]) -> Trials:
        """Every setting of every entry, in their order."""
        runs = []
        for entry in entries:
            self.plan.progress(f"Trying {entry.words}")
            if entry.name in FAMILIES:
                candidate, rows = self.candidate(entry), self.encoded(entry)
            else:
                model = self.plan.repair(None) if entry.estimator is None else entry.estimator
                candidate, rows = Candidate(entry.name, model), entry.rows(self.sample)
            if entry.estimator is None and rows.time is None:
                runs.append(self._from_one_fit(candidate, rows))
            else:
                runs.append(run_trials([candidate], rows, self.folds, self.loss, self.plan.n_jobs))
        return Trials.joined(runs)

    def _from_one_fit(self, candidate: Candidate, sample: Sample) -> Trials:
        """The default model holds out each row, with its group, while it is fitted."""
        model = self.plan.repair(None)
        if isinstance(model, CalibratedClassifier):
            fit = model.fit_sample(sample, self.plan.labels)
            checked = fit.checked
            answers = fit.after.prediction if self.loss.name == "error" else fit.after.proba
        else:
            repairing = model.fit_sample(sample)
            checked, answers = repairing.sample, repairing.claims[0].prediction
        self.fitted[candidate.name] = model
        if not np.array_equal(checked.positions, sample.positions):  # more rows than one fit holds out
            return run_trials([candidate], sample, self.folds, self.loss, self.plan.n_jobs)
        losses = np.hstack([self.loss.per_row(sample.y[test], answers[test]) for _, test in self.folds])
        seen = sample[thin(np.arange(len(sample)), SEEN_ROWS)]
        training = seen.dependence.mean(self.loss.of_model(model, seen))
        return Trials([(candidate, None)], sample, self.folds, losses[None], np.array([training]))
