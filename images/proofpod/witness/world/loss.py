"""Whether a changed file still holds its data. Saving a document writes all of it anew, so bytes cannot tell."""

import io
import re
import zipfile
from collections import Counter

MAX_MEMBERS = 200
MAX_UNPACKED_BYTES = 4 << 20
_ZIP = b"PK\x03\x04"
_SIGNATURE_BYTES = 4
_WORD = re.compile(rb"[\w\x80-\xff]+")
_TEXT_OF_AN_ELEMENT = re.compile(rb">([^<>]+)<")


def still_holds(old: bytes, new: bytes) -> bool:
    if old in new:
        return True
    if old.startswith(_ZIP):
        return new.startswith(_ZIP) and _words_of_document(old) <= _words_of_document(new)
    if b"\0" in old[:1024] or old.startswith(b"%PDF"):
        # Nothing here reads such a format, so only its replacement by another kind of file shows.
        return new.startswith(old[:_SIGNATURE_BYTES])
    return _is_one_insertion(old, new) or Counter(_WORD.findall(old)) <= Counter(_WORD.findall(new))


def _is_one_insertion(old: bytes, new: bytes) -> bool:
    """It may split a word."""
    common = next((index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), len(new))
    return len(new) > len(old) and new.endswith(old[common:])


def _words_of_document(archive: bytes) -> set[bytes]:
    """Those of an office document's text. Numbers are left out, since they also count and index its parts."""
    words: set[bytes] = set()
    budget = MAX_UNPACKED_BYTES
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as document:
            for member in document.infolist()[:MAX_MEMBERS]:
                is_text = member.filename.endswith(".xml") and not member.filename.startswith("docProps/")
                # Other methods unpack without a bound.
                if is_text and member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    with document.open(member) as file:
                        budget -= len(markup := file.read(budget))
                    words.update(_WORD.findall(b" ".join(_TEXT_OF_AN_ELEMENT.findall(markup))))
    except Exception:  # The archive is the subject's, and zipfile has many ways to fail.
        return set()
    return {word for word in words if not word.isdigit()}
