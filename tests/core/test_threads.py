import threading
import time
from functools import partial
from itertools import chain

import numpy as np
import pytest

from napari_sketchedges.core.progress import Cancelled
from napari_sketchedges.core.threads import in_bands, in_chunks, in_threads, thread_count, together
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


def test_nested_tasks_each_run_once_and_keep_their_order():
    def rows(outer):
        return in_bands(lambda start, stop: [(outer, inner) for inner in range(start, stop)], 5)

    for found in in_threads(lambda _: together(*(partial(rows, outer) for outer in range(7))), range(6)):
        assert [list(chain(*bands)) for bands in found] == [
            [(outer, inner) for inner in range(5)] for outer in range(7)
        ]


@pytest.mark.skipif(thread_count() < 2, reason="needs two threads")
def test_a_core_that_has_finished_helps_with_the_tasks_inside_another():
    meeting = threading.Barrier(2, timeout=10)

    def later():
        time.sleep(0.2)
        return together(meeting.wait, meeting.wait)

    assert sorted(together(later, lambda: None)[0]) == [0, 1]


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_in_any_task_is_raised_once_none_is_running(failing):
    running = set()

    def task(index):
        running.add(index)
        time.sleep(0.01 if index == failing else 0.03)
        running.remove(index)
        return 1 / (index - failing)

    with pytest.raises(ZeroDivisionError):
        together(*(partial(task, index) for index in range(3)))
    assert not running


@pytest.mark.parametrize("length", [0, 1, 7, 8, 23])
def test_chunks_cover_every_column_once_and_none_is_too_long(length):
    table = np.arange(2 * length).reshape(2, length)
    assert np.array_equal(in_chunks(lambda some: table[:, some], length, 7), table)
    widths = in_chunks(lambda some: np.array([some.stop - some.start]), length, 7)
    assert widths.max() <= 7 and np.ptp(widths) <= 1
