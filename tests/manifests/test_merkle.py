import base64
import hashlib

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from proofpod.manifests import merkle
from proofpod.manifests.checkpoints import Checkpoint, sign_checkpoint, verifier_key, verify_checkpoint
from tests.support.logs import MemoryLog

ENTRIES = [b"%d" % number for number in range(300)]
LOG = MemoryLog(ENTRIES)
OTHER = b"\x07" * 32
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
pairs = st.integers(1, len(ENTRIES)).flatmap(lambda size: st.tuples(st.integers(0, size - 1), st.just(size)))


# The recursive definitions of RFC 9162, section 2.1, over whole lists.
def split(entries):
    return max(2**power for power in range(20) if 2**power < len(entries))


def naive_root(entries):
    if len(entries) < 2:
        return hashlib.sha256(b"\0" + entries[0] if entries else b"").digest()
    k = split(entries)
    return hashlib.sha256(b"\1" + naive_root(entries[:k]) + naive_root(entries[k:])).digest()


def naive_path(m, entries):
    if len(entries) == 1:
        return []
    k = split(entries)
    if m < k:
        return [*naive_path(m, entries[:k]), naive_root(entries[k:])]
    return [*naive_path(m - k, entries[k:]), naive_root(entries[:k])]


def naive_consistency(m, entries, whole=True):
    if m == len(entries):
        return [] if whole else [naive_root(entries)]
    k = split(entries)
    if m <= k:
        return [*naive_consistency(m, entries[:k], whole), naive_root(entries[k:])]
    return [*naive_consistency(m - k, entries[k:], False), naive_root(entries[:k])]


def damaged(proof):
    yield [*proof, OTHER]
    for place in range(len(proof)):
        yield [*proof[:place], OTHER, *proof[place + 1 :]]
        yield [*proof[:place], *proof[place + 1 :]]


@seeded
@given(pairs)
def test_inclusion(pair):
    index, size = pair
    root, leaf = naive_root(ENTRIES[:size]), merkle.leaf_hash(ENTRIES[index])
    proof = merkle.inclusion_proof(index, size, LOG.subtree)
    assert (merkle.root(size, LOG.subtree), proof) == (root, naive_path(index, ENTRIES[:size]))
    assert merkle.verify_inclusion(leaf, index, size, proof, root)
    assert not merkle.verify_inclusion(OTHER, index, size, proof, root)
    assert not any(merkle.verify_inclusion(leaf, wrong, size, proof, root) for wrong in (index - 1, index + 1, size))
    assert not any(merkle.verify_inclusion(leaf, index, size, wrong, root) for wrong in damaged(proof))


@seeded
@given(pairs)
def test_consistency(pair):
    old_size, size = pair[0] + 1, pair[1]
    old, new = naive_root(ENTRIES[:old_size]), naive_root(ENTRIES[:size])
    proof = merkle.consistency_proof(old_size, size, LOG.subtree)
    assert proof == naive_consistency(old_size, ENTRIES[:size])
    assert merkle.verify_consistency(old_size, old, size, new, proof)
    assert not merkle.verify_consistency(old_size, OTHER, size, new, proof)
    assert not merkle.verify_consistency(old_size, old, size, OTHER, proof)
    assert not any(merkle.verify_consistency(old_size, old, size, new, wrong) for wrong in damaged(proof))


def test_a_log_grows_from_nothing_and_never_shrinks():
    empty, one = naive_root([]), naive_root(ENTRIES[:1])
    assert merkle.root(0, LOG.subtree) == empty
    assert merkle.verify_consistency(0, empty, 1, one, [])
    assert not merkle.verify_consistency(0, OTHER, 1, one, [])
    assert not merkle.verify_consistency(1, one, 0, empty, [])


@pytest.mark.parametrize("prove", [merkle.inclusion_proof, merkle.consistency_proof])
def test_a_proof_reads_few_hashes_of_a_huge_log(prove):
    reads = []
    prove(123_456_789, 2**40 - 1, lambda *place: reads.append(place) or OTHER)
    assert 40 <= len(reads) <= 80


def test_a_checkpoint_is_a_signed_note():
    key, stranger = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
    checkpoint = Checkpoint("a.example/log", 7, OTHER)
    note = sign_checkpoint(checkpoint, stranger, key)
    body, lines = note.split("\n\n")
    dash, name, signature = lines.splitlines()[1].split(" ")
    assert (body, dash, name) == (f"a.example/log\n7\n{base64.b64encode(OTHER).decode()}", "\u2014", "a.example/log")
    key.public_key().verify(base64.b64decode(signature)[4:], f"{body}\n".encode())
    assert verifier_key(name, key.public_key()).split("+")[1] == base64.b64decode(signature)[:4].hex()
    assert verify_checkpoint(note, [key.public_key()]) == checkpoint
    for wrong in (note.replace("\n7\n", "\n8\n"), sign_checkpoint(checkpoint, stranger)):
        with pytest.raises(ValueError, match="none of the keys"):
            verify_checkpoint(wrong, [key.public_key()])
