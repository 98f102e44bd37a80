import numpy as np

from napari_sketchedges.core.memory import Memory, Same, recall, remembering
from napari_sketchedges.core.threads import in_threads


def counter():
    calls = []

    def doubled(values, *key):
        return recall(lambda: calls.append(1) or 2 * values, values, *key)

    return doubled, calls


def test_nothing_is_kept_unless_a_memory_is_in_use():
    doubled, calls = counter()
    doubled(np.ones(3)), doubled(np.ones(3))
    assert len(calls) == 2


def test_arrays_count_by_their_contents_and_pooled_calls_share_the_memory():
    doubled, calls = counter()
    with remembering():
        doubled(np.ones(3))
        assert [each.tolist() for each in in_threads(doubled, [np.ones(3)] * 4)] == [[2, 2, 2]] * 4
        assert len(calls) == 1
        doubled(np.zeros(3)), doubled(np.ones((3, 1))), doubled(np.ones(3, np.float32))
    assert len(calls) == 4


def test_same_tells_equal_objects_apart():
    doubled, calls = counter()
    first, second = [1], [1]
    with remembering():
        for value in (first, second, first):
            doubled(np.ones(3), Same(value))
    assert len(calls) == 2


def test_the_result_that_was_used_longest_ago_goes_first():
    doubled, calls = counter()
    a, b, c = (np.full(2**20, value, np.uint8) for value in range(3))
    with remembering(Memory(int(2.5 * 2**20))):
        for values in (a, b, a, c, a):
            doubled(values)
        assert len(calls) == 3
        doubled(b)
    assert len(calls) == 4
