"""Union-find for kernels: sets as trees in an array of parents, where a root is its own parent."""

from .arrays import Array
from .threads import kernel


@kernel
def find_root(parents: Array, member: int) -> int:
    """The root of a member's set. The path to it is halved on the way."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member
