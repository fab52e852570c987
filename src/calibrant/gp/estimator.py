"""The scikit-learn estimator."""

from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.gaussian_process.kernels import RBF, Kernel, WhiteKernel
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError, check_choice
from calibrant.core.partitions import accepts_dask
from calibrant.core.rows import Inputs, Seed, as_seed, group_codes
from calibrant.forecasts import Intervals
from calibrant.gp.fitting import fit_predictor
from calibrant.gp.kernels import fitted_kernel
from calibrant.gp.plan import INDUCING_POINTS, SOLVERS, Plan
from calibrant.gp.predictor import GPPredictor, by_target
from calibrant.gp.process import Process
from calibrant.gp.summary import summarise
from calibrant.stats.scores import normal_interval

if TYPE_CHECKING:
    from calibrant.tables import TableEncoder


class GPRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Gaussian process regression whose spread is that of a new observation, noise included.

    A frame may hold text, booleans, dates and gaps; they are encoded from the training rows.

    Parameters
    ----------
    kernel : scikit-learn kernel, optional
        Fitted by maximum likelihood. By default amplitude × Matérn plus noise, with the smoothness and a
        length scale per input learned from the data, and intervals that allow for their uncertainty.
    alpha : float or array of shape (n,)
        Known noise variance in the target's units, added to any noise that the kernel fits.
    standardize : True, False or "target"
        Whether the kernel sees standardised inputs and target, both as they are, or only the target so.
        A periodic kernel always sees the inputs as they are, so that its period is in their units.
    optimize : bool
        False keeps the kernel's parameters as given.
    solver : "auto", "exact", "inducing" or "neighbours"
        "auto" is exact up to 5,000 distinct rows, and beyond wherever the data's structure allows it.
        Otherwise the default kernel takes neighbours, inducing points or both, whichever predicts left-out
        rows best, and any other takes inducing points.
    n_inducing : int, optional
        The most inducing points, when they are used; 1,000 by default.
    random_state : int, RandomState or None
        Chooses the rows from which a gradient search starts, and the inducing points.

    Attributes
    ----------
    kernel_, log_marginal_likelihood_value_
        As in scikit-learn, for the data as the kernel sees them. Lists for several targets.
    summary_ : GPSummary
        Solver, noise, length scales and parameters at a bound. A list for several targets.
    predictor_ : GPPredictor
        All that was learned.

    Examples
    --------
    >>> X = np.linspace(0, 6, 30)[:, None]
    >>> GPRegressor().fit(X, np.sin(X[:, 0])).predict([[1.5]]).round(2).tolist()
    [1.0]
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        alpha: ArrayLike = 0.0,
        standardize: bool | str = True,
        optimize: bool = True,
        solver: str = "auto",
        n_inducing: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.standardize = standardize
        self.optimize = optimize
        self.solver = solver
        self.n_inducing = n_inducing
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit one process for each column of `y`. Each gets the parameters that it would get alone."""
        self._check_parameters()
        if hasattr(X, "columns") and not _plain_numbers(X):
            from calibrant.tables import learn_encoding  # imports pandas

            encoding = learn_encoding(X)
            self.fit(encoding.transform(X), y)
            validate_data(self, X, skip_check_array=True)
            names = list(encoding.inputs) if encoding.named else None
            self.predictor_: GPPredictor = replace(self.predictor_, names=names, encoding=encoding)
            return self
        inputs, targets = validate_data(
            self, X, y, dtype=np.float64, order="C", multi_output=True, y_numeric=True
        )
        Y = np.array(targets.reshape(len(inputs), -1).T, dtype=float, order="C")
        alpha = _variances(self.alpha, len(inputs), "alpha")
        plan = Plan(self.solver, self.n_inducing or INDUCING_POINTS, as_seed(self.random_state))
        self.predictor_ = fit_predictor(inputs, Y, self.kernel, alpha, self.standardize, self.optimize, plan)
        if hasattr(self, "feature_names_in_"):
            self.predictor_ = replace(self.predictor_, names=list(self.feature_names_in_))
        return self

    def _check_parameters(self) -> None:
        check_choice("solver", self.solver, SOLVERS)
        check_choice("standardize", self.standardize, (True, False, "target"))
        if self.kernel is not None and not isinstance(self.kernel, Kernel):
            raise InputError(
                f"kernel must be a scikit-learn kernel, such as RBF() + WhiteKernel(); got {self.kernel!r}."
            )
        if self.n_inducing is None:
            return
        if not isinstance(self.n_inducing, Integral) or not 1 <= self.n_inducing <= 10_000:
            raise InputError(f"n_inducing must be a whole number from 1 to 10,000; got {self.n_inducing!r}.")
        if self.solver in ("exact", "neighbours"):
            raise InputError(f'solver="{self.solver}" uses no inducing points. Leave out n_inducing.')

    @property
    def kernel_(self) -> Any:
        """The fitted kernel."""
        return _each([self._kernel(process) for process in self.predictor_.processes])

    @property
    def log_marginal_likelihood_value_(self) -> Any:
        """The log marginal likelihood: a lower bound with inducing points, Vecchia's with neighbours."""
        return _each([process.log_likelihood for process in self.predictor_.processes])

    @property
    def summary_(self) -> Any:
        """What the fit found."""
        scale = self.predictor_.input_scale
        return _each([summarise(each, self._kernel(each), scale) for each in self.predictor_.processes])

    def _kernel(self, process: Process) -> Kernel:
        return fitted_kernel(self.kernel, process.solver, self.predictor_.input_scale)

    @property
    def encoder_(self) -> "TableEncoder":
        """After a fit on a frame with text, dates or gaps: the encoder of its columns."""
        if self.predictor_.encoding is None:
            raise AttributeError("The inputs were plain numbers, so there is no encoder_.")
        from calibrant.tables import TableEncoder  # imports pandas

        encoder = TableEncoder()
        encoder.encoding_ = self.predictor_.encoding
        return encoder

    @property
    def estimator_(self) -> Self:
        """After a fit that needed an `encoder_`: this model as it takes the encoded inputs."""
        if self.predictor_.encoding is None:
            raise AttributeError("The inputs were plain numbers, so there is no estimator_.")
        inner = copy(self)
        inner.predictor_ = replace(self.predictor_, names=None, encoding=None)
        inner.__dict__.pop("feature_names_in_", None)
        inner.n_features_in_ = len(self.predictor_.input_scale)
        return inner

    @property
    def X_train_(self) -> Floats:
        """The training inputs, in their own units and after any encoding."""
        process = self.predictor_.processes[0]
        return process.sites.X[process.position] * self.predictor_.input_scale + self.predictor_.input_offset

    def for_target(self, index: int) -> Self:
        """The fitted model of one target."""
        check_is_fitted(self)
        single = copy(self)
        single.predictor_ = replace(self.predictor_, processes=[self.predictor_.processes[index]])
        return single

    @accepts_dask
    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        latent: bool = False,
        noise: ArrayLike | None = None,
    ) -> Any:
        """The mean, with the standard deviation or the covariance on request. Targets are the last axis.

        Parameters
        ----------
        X
            The inputs, with the columns that the model was fitted on.
        return_std
            Whether to give each row's standard deviation too.
        return_cov
            Whether to give the covariance between the rows too.
        latent
            Whether the spread is that of the underlying function, rather than of a new observation.
        noise
            The known noise variance of the new rows; by default the mean of `alpha`.
        """
        if return_std and return_cov:
            raise InputError("Ask for return_std or return_cov, not both.")
        if latent and noise is not None:
            raise InputError("The latent function has no noise. Give latent=True or noise, not both.")
        inputs = self._inputs(X)
        known = None if noise is None else _variances(noise, len(inputs), "noise")
        if return_cov:
            return by_target([each.joint(inputs, latent, known) for each in self.predictor_.processes])
        mean, std = self.predictor_.moments(inputs, return_std, latent, known)
        return (mean, std) if return_std else mean

    def predict_forecast(self, X: ArrayLike, level: float = 0.95) -> Intervals:
        """The normal distribution of a new observation, with its central interval."""
        mean, std = self.predict(X, return_std=True)
        return Intervals.normal(mean, std, level)

    @accepts_dask
    def predict_interval(
        self, X: ArrayLike, level: float = 0.95, *, latent: bool = False, noise: ArrayLike | None = None
    ) -> Floats:
        """Lower and upper bounds, (n, 2) or (n, targets, 2), that cover the share `level` of outcomes.

        `X`, `latent` and `noise` are as in `predict`.
        """
        mean, std = self.predict(X, return_std=True, latent=latent, noise=noise)
        return normal_interval(mean, std, level)

    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: Seed = 0,
        *,
        prior: bool = False,
        latent: bool = False,
    ) -> Floats:
        """Joint draws, (n, n_samples) or (n, targets, n_samples), from the posterior or the fitted prior.

        `random_state` is the seed; `prior` ignores the training rows. `X` and `latent` are as in `predict`.
        """
        rng = check_random_state(random_state)
        if not hasattr(self, "predictor_"):  # as in scikit-learn, an unfitted model draws from its kernel
            blank = GPRegressor(self.kernel, standardize=False, optimize=False).fit(np.asarray(X)[:1], [0.0])
            return blank.sample_y(np.asarray(X), n_samples, rng, prior=True, latent=latent)
        inputs, draws = self._inputs(X), []
        for process in self.predictor_.processes:
            mean, covariance = process.joint(inputs, latent, prior=prior)
            variances, axes = np.linalg.eigh(covariance)
            root = axes * np.sqrt(np.maximum(variances, 0))
            draws.append(mean[:, None] + root @ rng.normal(size=(len(inputs), n_samples)))
        return draws[0] if len(draws) == 1 else np.stack(draws, axis=1)

    def leave_one_out(self, groups: ArrayLike | None = None) -> tuple[Floats, Floats]:
        """Each training row's mean and standard deviation without that row, or without its whole group.

        In closed form: hyperparameters and standardisation stay as they were fitted on all rows.

        Parameters
        ----------
        groups
            A label for each training row.
        """
        check_is_fitted(self)
        codes = None if groups is None else group_codes(groups)
        if codes is not None and len(codes) != len(self.predictor_.processes[0].y):
            raise InputError(f"groups needs one value for each training row; got {len(codes):,}.")
        return self.predictor_.leave_one_out(codes)

    def predict_left_out(self, X: ArrayLike) -> Floats:
        """(rows of X, training rows): column i is predicted without training row i; then any targets."""
        inputs = self._inputs(X)
        each = [process.predict_left_out(inputs) for process in self.predictor_.processes]
        return each[0] if len(each) == 1 else np.stack(each, axis=-1)

    def _inputs(self, X: Inputs) -> Floats:
        # scikit-learn's checks take longer than predicting a few rows, so a plainly valid array skips them.
        fitted = vars(self).get("predictor_")
        if fitted is not None and fitted.encoding is not None:
            return fitted.standardised(X)
        valid = (
            type(X) is np.ndarray
            and fitted is not None
            and not fitted.named
            and X.dtype == np.float64
            and X.shape[1:] == fitted.input_scale.shape
            and len(X) > 0
            and np.isfinite(X).all()
        )
        if not valid:
            check_is_fitted(self)
            X = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return (X - self.predictor_.input_offset) / self.predictor_.input_scale


def classic_gp() -> GPRegressor:
    """The classic recipe: RBF plus noise, no amplitude, the target standardised, the inputs as they are.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> classic_gp().fit(X, y).predict_interval(X[:5]).shape
    (5, 2)
    """
    return GPRegressor(RBF() + WhiteKernel(), standardize="target")


def _plain_numbers(frame: ArrayLike) -> bool:
    values = np.asarray(frame)
    return values.dtype.kind in "biuf" and bool(np.isfinite(values).all())


def _each(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _variances(values: ArrayLike, count: int, name: str) -> Floats | float:
    array = np.asarray(values, dtype=float)
    if array.size != 1 and array.shape != (count,):
        raise InputError(
            f"{name} must be one variance or one for each of the {count:,} rows; got shape {array.shape}."
        )
    if not (np.isfinite(array) & (array >= 0)).all():
        raise InputError(f"{name} holds variances, so it must be finite and not negative.")
    return array.item() if array.size == 1 else array
