"""Union-find for kernels. A set is a tree in an array of parents, and its root is its first member."""

from .arrays import Array
from .threads import kernel


@kernel
def find_root(parents: Array, member: int) -> int:
    """The root of a member's set. The path to it is halved on the way."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel
def join(parents: Array, a: int, b: int) -> int:
    """Unite the sets of two members, and return the root."""
    a, b = find_root(parents, a), find_root(parents, b)
    parents[max(a, b)] = min(a, b)
    return min(a, b)


@kernel
def number_sets(parents: Array) -> int:
    """Replace each parent with the number of its set, from 0 in the order of the roots. Return how many there are."""
    count = 0
    for member in range(len(parents)):
        is_root = parents[member] == member
        parents[member] = count if is_root else parents[parents[member]]
        count += is_root
    return count
