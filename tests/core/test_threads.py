import threading
import time

import numpy as np
import pytest

from napari_sketchedges.core.progress import Cancelled
from napari_sketchedges.core.threads import in_threads
from napari_sketchedges.core.tiling import fill_by_tiles, whole


def test_nested_maps_keep_their_order_and_do_not_deadlock():
    nested = in_threads(lambda outer: list(in_threads(lambda inner: (outer, inner), range(3))), range(9))
    assert list(nested) == [[(outer, inner) for inner in range(3)] for outer in range(9)]


def test_no_tile_is_still_running_after_a_cancel():
    running, callers = set(), set()

    def compute(tile):
        running.add(tile[0].start)
        time.sleep(0.005)
        running.remove(tile[0].start)
        return [1]

    def cancel(share, step):
        callers.add(threading.current_thread())
        if share > 0:
            raise Cancelled

    output = np.zeros((100, 1))
    with pytest.raises(Cancelled):
        fill_by_tiles([output], compute, whole(output.shape), (1, 1), cancel)
    assert not running
    assert 0 < output.sum() < 100
    assert callers == {threading.current_thread()}
