"""A checkpoint states the size and root of a log, as a C2SP signed note (tlog-checkpoint, signed-note).

The key's name in the note is the log's origin.
"""

import base64
import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

MAX_NOTE_CHARACTERS = 8 << 10
_ED25519 = b"\x01"
_NAME = r"[!-*,-~]{1,255}"  # printable ASCII but for space and plus
_BODY = re.compile(rf"({_NAME})\n(0|[1-9][0-9]{{0,17}})\n([A-Za-z0-9+/]{{43}}=)\n(?:[ -~]+\n)*")
_SIGNATURE = re.compile(rf"^\u2014 ({_NAME}) ([A-Za-z0-9+/]{{91}}=)$", re.MULTILINE)


class Checkpoint(NamedTuple):
    # The log's name, such as "proofpod.example/log". No spaces and no plus sign.
    origin: str
    size: int
    root: bytes


def sign_checkpoint(checkpoint: Checkpoint, *keys: Ed25519PrivateKey) -> str:
    body = f"{checkpoint.origin}\n{checkpoint.size}\n{_encode(checkpoint.root)}\n"
    if not keys or not _BODY.fullmatch(body):
        raise ValueError("A checkpoint needs a key, a 32-byte root, and an origin with no space or plus sign.")
    signatures = [_key_hint(checkpoint.origin, key.public_key()) + key.sign(body.encode()) for key in keys]
    return body + "\n" + "".join(f"\u2014 {checkpoint.origin} {_encode(signature)}\n" for signature in signatures)


def read_checkpoint(note: str) -> Checkpoint:
    """What a note claims, with no signature checked. Raises ValueError."""
    match = _BODY.fullmatch(_split(note)[0]) if len(note) <= MAX_NOTE_CHARACTERS else None
    if not match:
        raise ValueError("The checkpoint is not well formed.")
    return Checkpoint(match[1], int(match[2]), base64.b64decode(match[3]))


def verify_checkpoint(note: str, keys: Iterable[Ed25519PublicKey]) -> Checkpoint:
    """Raises ValueError unless one of `keys` signed it. Other signatures, such as a witness's, are ignored."""
    checkpoint = read_checkpoint(note)
    body, lines = _split(note)
    signatures = [base64.b64decode(text) for name, text in _SIGNATURE.findall(lines) if name == checkpoint.origin]
    for key in keys:
        for signature in signatures:
            if signature[:4] == _key_hint(checkpoint.origin, key):
                with suppress(InvalidSignature):
                    key.verify(signature[4:], body.encode())
                    return checkpoint
    raise ValueError(
        "The checkpoint is signed by none of the keys that you gave. If the key was rotated, add the new one as --key."
    )


def verifier_key(origin: str, key: Ed25519PublicKey) -> str:
    """The key in the form that other signed-note tools take."""
    return f"{origin}+{_key_hint(origin, key).hex()}+{_encode(_ED25519 + key.public_bytes_raw())}"


def _split(note: str) -> tuple[str, str]:
    body, _, signatures = note.rpartition("\n\n")
    return body + "\n", signatures


def _key_hint(name: str, key: Ed25519PublicKey) -> bytes:
    return hashlib.sha256(name.encode() + b"\n" + _ED25519 + key.public_bytes_raw()).digest()[:4]


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()
