import threading
import time

import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVR

from calibrant.core.parallel import available_threads, map_fits


@pytest.mark.parametrize("seconds", [0, 0.011])
@pytest.mark.parametrize("model", [Ridge(), LinearSVR()])
def test_quick_and_slow_fits_come_back_in_order_and_unsafe_ones_stay_on_one_thread(model, seconds):
    def fit(item):
        time.sleep(seconds)
        return item, threading.get_ident()

    items = range(8 * available_threads())
    done, threads = zip(*map_fits(fit, items, model, -1), strict=True)
    assert list(done) == list(items)
    assert isinstance(model, Ridge) or set(threads) == {threading.get_ident()}
