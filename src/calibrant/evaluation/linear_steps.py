"""One step of feature selection for a least-squares model: every candidate from one small inverse."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.folds import Fold
from calibrant.core.rows import Inputs
from calibrant.evaluation.reuse.linear import as_doubles, centre, penalty_of
from calibrant.evaluation.scoring import BATCH_SCORES, Scoring

_OF_SQUARES = ("r2", "neg_mean_squared_error", "neg_root_mean_squared_error")
_MAX_INFLATION = 1e6  # of the variance by collinearity; beyond it a Gram matrix loses too many digits
_MAX_COLUMNS = 4000  # beyond this the Gram matrices outweigh the data


def linear_folds(
    estimator: BaseEstimator, X: Inputs, y: ArrayLike | None, folds: Sequence[Fold], scoring: Scoring
) -> list["LinearFold"]:
    """Empty unless the model is least squares or ridge, perhaps after a scaler, with a plain score."""
    steps = [step for _, step in estimator.steps] if type(estimator) is Pipeline else [estimator]
    if penalty_of(steps[-1]) is None or any(type(step) is not StandardScaler for step in steps[:-1]):
        return []
    if not isinstance(scoring, str) or scoring not in BATCH_SCORES or scoring == "accuracy":
        return []
    if X.shape[1] > _MAX_COLUMNS or (data := as_doubles(X, y)) is None:
        return []
    inputs, target = data
    return [LinearFold(steps, inputs, target.reshape(len(target), -1), fold, scoring) for fold in folds]


class LinearFold:
    """One fold's training Gram matrix and test rows. Predictions are (candidates, targets, rows)."""

    def __init__(
        self, steps: Sequence[BaseEstimator], X: Floats, y: Floats, fold: Fold, scoring: str
    ) -> None:
        *scalers, model = steps
        train, test = X[fold.train], X[fold.test]
        for scaler in map(clone, scalers):
            train = np.array(scaler.fit_transform(train))
            test = np.asarray(scaler.transform(test))
        x_mean, y_mean = centre(train, model), centre(y[fold.train], model)
        train -= x_mean
        self.gram = train.T @ train + (penalty_of(model) or 0) * np.eye(X.shape[1])
        self.moment = train.T @ (y[fold.train] - y_mean)
        tested = np.vstack([(test - x_mean).T, (y[fold.test] - y_mean).T])
        self.scoring, self.spread = scoring, y[fold.test].var(axis=0)
        self.condensed = scoring in _OF_SQUARES and len(test) > 10 * len(tested) and self.spread.all()
        if self.condensed:  # a triangular factor has the mean squares of the test rows, in far fewer rows
            tested = np.transpose(np.linalg.qr(tested.T, mode="r")) * np.sqrt(len(tested) / len(test))
        self.x_test, self.y_test = np.split(np.ascontiguousarray(tested), [X.shape[1]])
        # LinearRegression drops directions weaker than `tol` times the strongest.
        tol = max(getattr(model, "tol", 0), 1e-9) if type(model) is LinearRegression else 1e-9
        self.max_condition = 0.5 / tol**2

    def scores(self, kept: Positions, candidates: Positions, forward: bool) -> Floats:
        """After adding each candidate to `kept`, or removing it. NaN where only a real fit can judge."""
        with np.errstate(all="ignore"):
            try:
                predicted, sound = self._adding(kept, candidates) if forward else self._removing(kept)
            except np.linalg.LinAlgError:
                return np.full(len(candidates), np.nan)
            if self.condensed and self.scoring == "r2":
                scores = 1 + BATCH_SCORES["neg_mean_squared_error"](self.y_test, predicted) / self.spread
            else:
                scores = BATCH_SCORES[self.scoring](self.y_test, predicted)
            return np.where(sound, scores.mean(axis=1), np.nan)

    def _adding(self, kept: Positions, candidates: Positions) -> tuple[Floats, Mask]:
        inverse, size = self._inverse(kept), self.gram.diagonal()
        cross = self.gram[np.ix_(kept, candidates)]
        explained = inverse @ cross  # each candidate regressed on the kept columns
        remainder = size[candidates] - (cross * explained).sum(axis=0)
        slopes = (self.moment[candidates] - explained.T @ self.moment[kept]) / remainder[:, None]
        novel = self.x_test[candidates]
        novel -= explained.T @ self.x_test[kept]
        predicted = slopes[:, :, None] * novel[:, None, :]
        predicted += (inverse @ self.moment[kept]).T @ self.x_test[kept]

        # Traces of the enlarged matrix and of its inverse bound its condition number.
        diagonal = inverse.diagonal()[:, None] + explained**2 / remainder
        inflation = size[kept] @ diagonal + size[candidates] / remainder
        condition = (size[kept].sum() + size[candidates]) * (diagonal.sum(axis=0) + 1 / remainder)
        return predicted, (remainder > 0) & (inflation < _MAX_INFLATION) & (condition < self.max_condition)

    def _removing(self, kept: Positions) -> tuple[Floats, Mask]:
        inverse, size = self._inverse(kept), self.gram.diagonal()[kept]
        diagonal, slopes = inverse.diagonal(), inverse @ self.moment[kept]
        lost = (slopes / diagonal[:, None])[:, :, None] * (inverse @ self.x_test[kept])[:, None, :]
        sound = size @ diagonal < _MAX_INFLATION and size.sum() * diagonal.sum() < self.max_condition
        return slopes.T @ self.x_test[kept] - lost, np.full(len(kept), sound)

    def _inverse(self, kept: Positions) -> Floats:
        root = np.linalg.inv(np.linalg.cholesky(self.gram[np.ix_(kept, kept)]))
        return root.T @ root
