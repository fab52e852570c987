"""Noticing that a table's rows follow in time or belong together, when the user has not said so."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.clock import row_clock
from calibrant.core.copies import ISO_DATE
from calibrant.core.dependence import stretches_of
from calibrant.core.rows import group_codes, random_stream, row_hashes, thin, time_codes
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals
from calibrant.models.claims import Claim
from calibrant.models.tree_encoding import learn_tree_encoding
from calibrant.tables import as_frame
from calibrant.trees import Growth, Loss, bin_inputs, boost

_FEWEST_ROWS = 30
_CHANCE = 0.003  # for each of at most six tests of a column, so that a harmless one passes 98% of the time
# Of the errors' variance; less would not move coverage. A number must show more to count as an identifier.
_LEAST_SHARE = {"time": 0.02, "group": 0.05, "number": 0.2}
_COARSE_STRETCHES = 6
_QUICK = Growth(rounds=60, rate=0.25, leaves=12, min_rows=10, patience=1)
_FOLDS = 3
_ROWS_PER_SLOPE = 5  # with fewer, straight lines would follow the noise
_MOST_GAPS = 0.05  # of the rows, in a column that is to order or group them

_FEWEST_NAMED_GROUPS, _FEWEST_CODES, _FEWEST_GROUPS = 8, 15, 30
_MOST_NUMBERINGS = 4  # more columns that look like serial numbers are measurements
_UNEVEN = 0.2  # the Kolmogorov distance from an even spread, beyond which numbers are a measurement
_SMOOTH = 0.3  # the correlation between the errors of neighbouring values, likewise
_LARGEST_UNNAMED_GROUP = 50  # rows on average; a larger class is a category that new rows will share
_NAMES_AN_ENTITY = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|nr|mrn)($|[\W_])|^(patient|subject|participant|person|respondent|customer|client"
    r"|user|student|pupil|employee|worker|driver|owner|donor|individual|account|player|household|animal"
    r"|specimen|device|machine)[\W_]?(id|no|num|number|code|name)?$)|[a-z](Id|ID)$"
)
_NAMES_A_PLACE = re.compile(
    r"(?i)^(school|class|clinic|hospital|site|centre|center|farm|herd|litter|family|plot|firm|company)$"
)
_NAMES_AN_AREA = re.compile(r"(?i)zip|post|plz")  # new rows will come from the same ones
_CODE = re.compile(r"\D{1,10}\d{2,}|0\d+|[0-9a-fA-F-]{16,}")
_NAMES_A_DATE = re.compile(r"(?i:(^|[\W_])(?<!to[\W_])(date|datum|datetime|timestamp))$|[a-z](?<!To)Date$")
_NAMES_A_TIME = re.compile(r"(?i:(^|[\W_])(day|time))$|[a-z]Time$")  # or a duration, or an amount per day
_NAMES_A_PERIOD = re.compile(r"(?i)(fiscal|calendar)?[\W_]?(year|yr|day|time)")
_FIRST_YEAR = 1700  # as a number, any other spelling of a date is larger
_FIRST_UNIX_TIME = 1e8  # in 1973
_DATE_OF_BIRTH = re.compile(r"(?i)birth|born|(^|[\W_])dob($|[\W_])")  # an age, and no order of the rows


@dataclass(frozen=True)
class Evidence:
    """A table whose `candidates` may order or group its rows. `errors` are known if it holds claims."""

    candidates: pd.DataFrame
    X: pd.DataFrame
    y: Floats
    errors: Floats | None = None


def notice(
    evidence: Evidence,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    inputs: Sequence[str] = (),
) -> tuple[str | None, str | None]:
    """The columns of the groups and of the time, where those are not given. `inputs` are never groups."""
    dates = _noticed_time(evidence) if time is None else None
    if groups is not None:
        return None, dates
    if dates is not None:
        time = evidence.candidates[dates].fillna(evidence.candidates[dates].min())
    free = evidence.candidates.drop(columns=list(inputs), errors="ignore")
    group = _noticed_group(replace(evidence, candidates=free))
    if (
        group is not None
        and time is not None
        and _groups_return(group_codes(free[group]), row_clock(time)[0])
    ):
        group = None  # later rows are of the same groups, so what is learned of each is of use
    return group, dates


def with_structure(
    sample: Sample, claim: Claim | None = None, keep: Sequence[str] = ()
) -> tuple[Sample, str]:
    """A frame's rows with the groups and time that its columns show, and a remark on them if there are any.

    A column that is taken for the groups is then no input. The columns to `keep` never are taken so.
    """
    if not isinstance(sample.X, pd.DataFrame) or sample.y.ndim > 1:
        return sample, ""
    X = as_frame(sample.X)
    dates = {
        name: _as_dates(values)
        for name, values in X.select_dtypes(exclude=["number", "datetime", "bool"]).items()
    }
    typed = X.assign(**{name: values for name, values in dates.items() if values is not None})
    group, time = notice(
        Evidence(typed, typed, sample.y, errors_of(sample.y, claim)), sample.groups, sample.time, keep
    )
    remarks = []
    if time is not None and typed[time].notna().all():
        clock, dated = row_clock(typed[time])
        sample = replace(sample, time=clock, dated=dated)
        remarks.append(f"{time} was taken as the time")
    if group is not None and X.shape[1] > 1:
        sample = replace(sample, X=X.drop(columns=group), groups=group_codes(X[group]))
        remarks.append(f"rows with the same {group} were held out together")
    remark = f" Since the errors depend on it, {' and '.join(remarks)}; independent=True turns this off."
    return sample, remark if remarks else ""


def indicator(labels: np.ndarray, event: object = None) -> Floats:
    """Classes as an outcome of numbers: whether the `event` happened, or else the commonest class."""
    codes = group_codes(labels)
    return (codes == np.bincount(codes).argmax() if event is None else labels == event).astype(float)


def errors_of(outcome: Floats, claim: Claim | None) -> Floats | None:
    """The claim's errors, in its own widths."""
    if claim is None:
        return None
    if not isinstance(claim, Intervals):
        return outcome - claim.prediction
    one_sided = np.where(np.isfinite(claim.upper), claim.upper, claim.lower)
    with np.errstate(all="ignore"):
        return np.where(np.isfinite(claim.width), (outcome - claim.middle) / claim.width, outcome - one_sided)


def _as_dates(values: pd.Series) -> pd.Series | None:
    """Text such as 2024-01-31 as dates; None for any other column."""
    if not ISO_DATE.match(str(values.iloc[0])):
        return None
    return pd.to_datetime(values.astype(object), errors="coerce", format="ISO8601", utc=True)


def _noticed_time(evidence: Evidence) -> str | None:
    """The date column that the errors depend on most clearly, if any."""
    found = []
    for name, dates in evidence.candidates.items():
        if not _tells_time(str(name), dates):
            continue
        rows = _distinct(evidence, thin(np.flatnonzero(dates.notna()), BUDGET.inspected))
        moments = time_codes(dates.iloc[rows])
        if len(rows) >= _FEWEST_ROWS and moments.max() > 1:
            fine = stretches_of(moments)
            errors = _held_out_errors(evidence, str(name), rows, fine)
            clusterings = (stretches_of(moments, _COARSE_STRETCHES), fine, moments)
            found.append((min(_dependence(errors, codes, "time") for codes in clusterings), str(name)))
    return min(found)[1] if found and min(found)[0] <= _CHANCE else None


def _tells_time(name: str, values: pd.Series) -> bool:
    """Whether the column holds dates, or numbers that read as dates by their digits or by their name."""
    if _DATE_OF_BIRTH.search(name) or values.isna().mean() > _MOST_GAPS:
        return False
    if values.dtype.kind not in "iuf":
        return bool(values.dtype.kind == "M")
    # Clocks count from long ago. Most amounts begin near zero.
    first = values.min()
    if first <= _FIRST_YEAR or first <= values.max() / 2:
        return False
    known = values.dropna()
    if _NAMES_A_DATE.search(name) or row_clock(known)[1]:
        return True
    if first > _FIRST_UNIX_TIME:
        return bool(_NAMES_A_TIME.search(name))
    # Years in any other order are mostly an attribute, such as a car's, and times a duration.
    in_order = known.is_monotonic_increasing or known.is_monotonic_decreasing
    return bool(in_order and _NAMES_A_PERIOD.fullmatch(name))


def _noticed_group(evidence: Evidence) -> str | None:
    """The identifier that repeats and that errors depend on; of several, the one with the largest groups."""
    if len(evidence.y) < _FEWEST_ROWS:
        return None
    repeating = {str(name): values for name, values in evidence.candidates.items() if _repeats(values)}
    kinds = {name: "group" for name, values in repeating.items() if _identifies(name, values, evidence.X)}
    numbers = [name for name, values in repeating.items() if name not in kinds and _may_number(name, values)]
    kinds |= dict.fromkeys(numbers if len(numbers) <= _MOST_NUMBERINGS else (), "number")
    found = []
    for name, kind in kinds.items():
        codes = group_codes(repeating[name])
        lots = random_stream(0, "inspected groups").random(codes.max() + 1)[codes]
        share = max(BUDGET.inspected / len(codes), _FEWEST_GROUPS / (codes.max() + 1))
        rows = thin(_distinct(evidence, np.flatnonzero(lots <= share)), 2 * BUDGET.inspected)
        errors = _held_out_errors(evidence, name, rows, codes[rows])
        if kind == "number" and _is_smooth(errors, repeating[name].iloc[rows]):
            continue
        if _dependence(errors, codes[rows], kind) <= _CHANCE:
            found.append((kind, codes.max(), name))
    return min(found)[-1] if found else None


def _groups_return(groups: Positions, time: Floats) -> bool:
    """Whether the latest rows mostly belong to groups that had long been seen, as the shops of a chain do."""
    early, late = np.quantile(time, [0.5, 0.9])
    return bool(np.isin(groups[time >= late], groups[time <= early]).mean() > 0.5)


def _repeats(values: pd.Series) -> bool:
    """Whether the column holds labels or whole numbers, enough of them, and some more than once."""
    if values.dtype.kind in "Mb" or (values.dtype.kind == "f" and (values.iloc[:100] % 1 > 0).any()):
        return False
    distinct = len(pd.unique(values))
    return bool(values.isna().mean() <= _MOST_GAPS and _FEWEST_NAMED_GROUPS <= distinct <= 0.9 * len(values))


def _identifies(name: str, values: pd.Series, X: pd.DataFrame) -> bool:
    """Whether the column names individuals, by its name, its codes, or inputs that are theirs."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    is_number = values.dtype.kind in "iuf"
    if _NAMES_AN_ENTITY.search(name):
        return True
    if len(distinct) < _FEWEST_CODES or _NAMES_AN_AREA.search(name):
        return False
    if not is_number and all(_CODE.fullmatch(str(word)) for word in distinct[:_FEWEST_GROUPS]):
        return True
    if len(distinct) < _FEWEST_GROUPS:
        return False
    if _NAMES_A_PLACE.match(name):
        return True
    # Measurements and categories have attributes too. An identifier's rows lie together, or are few.
    together = int(np.count_nonzero(np.diff(codes))) < len(distinct)
    plausible = together if is_number else len(values) <= _LARGEST_UNNAMED_GROUP * len(distinct)
    return plausible and _has_attributes(codes, X.drop(columns=name, errors="ignore"))


def _may_number(name: str, values: pd.Series) -> bool:
    """Whether whole numbers are spread as serial numbers are: evenly, with few rows for each."""
    if values.dtype.kind not in "iuf" or _NAMES_AN_AREA.search(name):
        return False
    distinct = np.unique(values.dropna().to_numpy(float))
    if len(distinct) < max(_FEWEST_GROUPS, len(values) / _LARGEST_UNNAMED_GROUP):
        return False
    places = (np.sort(values.dropna().to_numpy(float)) - distinct[0]) / np.ptp(distinct)
    return bool(np.abs(places - np.linspace(0, 1, len(places))).max() < _UNEVEN)


def _is_smooth(errors: Floats, values: pd.Series) -> bool:
    """Whether neighbouring values have like errors, or errors of like size, as a measurement's would."""
    ranks = pd.DataFrame({"error": errors, "size": np.abs(errors - np.nanmedian(errors))}).rank()
    means = ranks.groupby(values.to_numpy(float, na_value=np.nan)).mean()
    with np.errstate(all="ignore"):
        return bool(means.corrwith(means.shift()).max() > _SMOOTH)


def _has_attributes(codes: Positions, X: pd.DataFrame) -> bool:
    """Whether some input that takes many values never changes within a group, as a birth weight does not."""
    codes, X = codes[: BUDGET.inspected], X.iloc[: BUDGET.inspected]
    first = np.unique(codes, return_index=True)[1][codes]
    attributes = (values.to_numpy() for _, values in X.select_dtypes("number").items())
    return any(
        (own == own[first]).mean() > 0.99 and len(pd.unique(own)) > _FEWEST_NAMED_GROUPS for own in attributes
    )


def _distinct(evidence: Evidence, rows: Positions) -> Positions:
    """Without copies, which would look like dependence and are dealt with on their own."""
    table = evidence.candidates.iloc[rows].assign(**{" outcome": evidence.y[rows]})
    return rows[np.sort(np.unique(row_hashes(table), return_index=True)[1])]


def _held_out_errors(evidence: Evidence, without: str, rows: Positions, clusters: Positions) -> Floats:
    """The given errors, or those of a quick model that sees neither the column nor a row's own cluster."""
    if evidence.errors is not None:
        return evidence.errors[rows]
    X, y = evidence.X.iloc[rows], evidence.y[rows]
    if X.shape[1] == 0 or list(X.columns) == [without]:
        return y
    encoding = learn_tree_encoding(X.drop(columns=without, errors="ignore"))
    inputs = encoding.transform(X)
    numbers = np.nan_to_num(inputs[:, ~encoding.categorical])
    straight = np.column_stack([np.ones(len(y)), numbers])[:, : len(y) // _ROWS_PER_SLOPE]
    straight /= np.maximum(np.abs(straight).max(axis=0), np.finfo(float).tiny)
    start = straight @ np.linalg.lstsq(straight, y)[0]
    fold = group_codes(clusters) % _FOLDS
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
    if len(splits) < 2:
        return y - start
    binned = bin_inputs(inputs, encoding.categorical)
    return y - boost(binned, y, Loss.SQUARED, _QUICK, splits=splits, start=start).held_out[:, 0]


def _dependence(errors: Floats, clusters: Positions, kind: str) -> float:
    """The p-value for clusters differing in their errors or their errors' sizes; 1 if by too little."""
    known = np.isfinite(errors)
    errors, clusters = errors[known], group_codes(clusters[known])
    n, k = len(errors), clusters.max(initial=0) + 1
    if not 1 < k < 0.9 * n:
        return 1.0
    sizes, chances = np.bincount(clusters), [1.0]
    for values in (errors, np.abs(errors - np.median(errors))):
        ranks = pd.Series(values).rank().to_numpy() - (n + 1) / 2
        between = float(np.square(np.bincount(clusters, ranks)) @ (1 / sizes))
        within = float(ranks @ ranks) - between
        if between > 0:
            ratio = between / (k - 1) / max(within / (n - k), 1e-12 * between)
            if (ratio - 1) / (ratio - 1 + n / k) >= _LEAST_SHARE[kind]:
                chances.append(float(special.fdtrc(k - 1, n - k, ratio)))
    return min(chances)
