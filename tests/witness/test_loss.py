import io
import zipfile

import pytest

from proofpod.witness.world.loss import still_holds

PNG = b"\x89PNG\r\n\x1a\n\0\0"


def document(markup, saved="2025"):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("docProps/core.xml", f"<modified>in{saved}</modified>")
        members.writestr("xl/sheet.xml", markup)
    return archive.getvalue()


SHEET = document("<c><t>Quarterly notes</t></c><c><v>1</v></c>")


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        (b"one\ntwo\n", b"one\nnew\ntwo\nlast\n", True),
        (b"one two", b"one tnewwo", True),
        (b'{"a":[1]}', b'{\n  "a": [1, 2]\n}', True),
        (b"one\ntwo\n", b"one\nthree and four\n", False),
        (b"one\none\n", b"one\n", False),
        (b"one", b"", False),
        (SHEET, document("<si><t>More</t></si><si><t>Quarterly notes</t></si><v>0</v>", "2026"), True),
        (SHEET, document("<c><t>Quarterly</t></c>"), False),
        (SHEET, SHEET[:40], False),
        (SHEET, b"text", False),
        (PNG + b"pixels", PNG + b"other", True),
        (PNG + b"pixels", b"text", False),
    ],
    ids=lambda value: str(value)[:20] if not str(value).startswith("b'PK") else "document",
)
def test_data_is_lost_only_when_it_is_gone(old, new, holds):
    assert still_holds(old, new) is holds
