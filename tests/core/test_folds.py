import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict

from calibrant.core.copies import copies_as_groups
from calibrant.core.errors import InputError
from calibrant.core.folds import holdout, make_folds
from calibrant.core.sample import Sample
from calibrant.models.heldout import out_of_fold


@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_splits_keep_groups_apart_and_the_past_first(seed, grouped, timed):
    rng = np.random.default_rng(seed)
    y, groups, time = rng.normal(size=200), rng.integers(0, 15, 200), rng.integers(0, 40, 200)
    sample = Sample.of(None, y, groups=groups if grouped else None, time=time if timed else None)
    folds = make_folds(sample, 4, seed)
    for train, test in [*folds, holdout(sample, 0.3, seed)]:
        assert len(train) and len(test) and not set(train) & set(test)
        assert not grouped or not set(groups[train]) & set(groups[test])
        assert not timed or time[train].max() < time[test].min()
    assert timed or sorted(np.concatenate([fold.test for fold in folds])) == list(range(200))


def test_a_splitter_that_leaks_is_refused():
    with pytest.raises(InputError, match="group on both sides"):
        make_folds(Sample.of(None, np.zeros(20), groups=np.arange(20) % 5), KFold(2))
    with pytest.raises(InputError, match="later than"):
        make_folds(Sample.of(None, np.zeros(20), time=np.arange(20)), KFold(2))


def test_out_of_fold_predictions_equal_scikit_learns():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 3)), rng.normal(size=50)
    sample = Sample.of(X, y)
    folds = make_folds(sample, 5)
    held, _ = out_of_fold(Ridge(), sample, folds, level=None, n_jobs=None)
    expected = cross_val_predict(Ridge(), X, y, cv=folds)
    np.testing.assert_allclose(held.claims[0].prediction, expected[held.rows])


@pytest.mark.parametrize("labels", [False, True])
def test_copied_rows_share_a_group(labels):
    rng = np.random.default_rng(1)
    source = np.r_[np.arange(300), np.arange(60)]
    frame = pd.DataFrame({"x": rng.normal(size=300), "site": rng.choice(["a", "b"], 300)}).iloc[source]
    y = (rng.choice(["yes", "no"], 300, p=[0.9, 0.1]) if labels else rng.normal(size=300))[source]
    assert list(copies_as_groups(frame, y)) == list(source)


@pytest.mark.parametrize("cells", [8, 300])
def test_rows_that_agree_by_chance_are_no_copies(cells):
    rng = np.random.default_rng(2)
    X = rng.integers(0, cells, size=(1000, 1))
    assert copies_as_groups(X, rng.integers(0, 3, 1000)) is None
    assert copies_as_groups(X, rng.random(1000) < 0.02) is None
    assert copies_as_groups(rng.normal(size=(1000, 2)), rng.integers(0, 3, 1000)) is None
