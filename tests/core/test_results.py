import numpy as np

from calibrant.core.results import plain


def test_numpy_scalars_become_pythons_own_and_other_numbers_none():
    values = plain([np.float64(0.5), np.float32(2), np.int8(3), np.True_, np.str_("a"), np.float64("inf")])
    assert values == [0.5, 2.0, 3, True, "a", None]
    assert [type(value) for value in values[:5]] == [float, float, int, bool, str]
