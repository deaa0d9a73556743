"""The Merkle tree of RFC 9162. Making a root or a proof reads O(log n) stored hashes."""

import hashlib
from collections.abc import Callable, Iterator, Sequence

# The hash of the 2**level leaves that begin at leaf index * 2**level. Level 0 holds the leaves.
Subtree = Callable[[int, int], bytes]
EMPTY_ROOT = hashlib.sha256().digest()


def leaf_hash(entry: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + entry).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def completed_subtrees(index: int, entry: bytes, subtree: Subtree) -> Iterator[tuple[int, int, bytes]]:
    """The (level, index, hash) rows to store when `entry` is appended as leaf `index`."""
    level, digest = 0, leaf_hash(entry)
    yield level, index, digest
    while index & 1:
        digest = node_hash(subtree(level, index - 1), digest)
        level, index = level + 1, index >> 1
        yield level, index, digest


def root(size: int, subtree: Subtree) -> bytes:
    return _range_hash(0, size, subtree) if size else EMPTY_ROOT


def inclusion_proof(index: int, size: int, subtree: Subtree) -> list[bytes]:
    if not 0 <= index < size:
        raise ValueError(f"a tree of {size} entries has no entry {index}")
    return [_range_hash(start, end, subtree) for start, end in _path(index, size)]


def consistency_proof(old_size: int, size: int, subtree: Subtree) -> list[bytes]:
    if not 0 <= old_size <= size:
        raise ValueError(f"a tree of {size} entries does not extend one of {old_size}")
    return [_range_hash(start, end, subtree) for start, end in _consistency_ranges(old_size, size)]


def verify_inclusion(leaf: bytes, index: int, size: int, proof: Sequence[bytes], root_hash: bytes) -> bool:
    """`leaf` is the entry's `leaf_hash`."""
    if not 0 <= index < size or len(path := _path(index, size)) != len(proof):
        return False
    for (start, _), sibling in zip(path, proof, strict=True):
        leaf = node_hash(leaf, sibling) if start > index else node_hash(sibling, leaf)
    return leaf == root_hash


def verify_consistency(old_size: int, old_root: bytes, size: int, root_hash: bytes, proof: Sequence[bytes]) -> bool:
    if not 0 <= old_size <= size or len(ranges := _consistency_ranges(old_size, size)) != len(proof):
        return False
    if old_size == 0:
        return old_root == EMPTY_ROOT and (size > 0 or root_hash == EMPTY_ROOT)
    steps = list(zip(ranges, proof, strict=True))
    # The walk starts at the old tree's last complete subtree, which the proof leaves out if it is the whole of it.
    old = new = steps.pop(0)[1] if steps and ranges[0][1] == old_size else old_root
    for (start, _), sibling in steps:
        if start >= old_size:
            new = node_hash(new, sibling)
        else:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
    return (old, new) == (old_root, root_hash)


def _middle(start: int, end: int) -> int:
    return start + (1 << (end - start - 1).bit_length() - 1)


def _range_hash(start: int, end: int, subtree: Subtree) -> bytes:
    width = end - start
    if width & (width - 1) == 0:
        return subtree(width.bit_length() - 1, start // width)
    middle = _middle(start, end)
    return node_hash(_range_hash(start, middle, subtree), _range_hash(middle, end, subtree))


def _path(index: int, size: int) -> list[tuple[int, int]]:
    """The ranges of leaves beside the way from one leaf to the root, nearest first."""
    start, end, siblings = 0, size, []
    while end - start > 1:
        middle = _middle(start, end)
        siblings.append((middle, end) if index < middle else (start, middle))
        start, end = (start, middle) if index < middle else (middle, end)
    return siblings[::-1]


def _consistency_ranges(old_size: int, size: int) -> list[tuple[int, int]]:
    if old_size == 0:
        return []
    start, end, ranges = 0, size, []
    while end != old_size:
        middle = _middle(start, end)
        ranges.append((middle, end) if old_size <= middle else (start, middle))
        start, end = (start, middle) if old_size <= middle else (middle, end)
    if start:
        ranges.append((start, end))
    return ranges[::-1]
