"""The smallest files that a parser of each binary format accepts."""

import io
import struct
import zipfile
import zlib

_SCHEMAS = "http://schemas.openxmlformats.org"
_OFFICE_TYPE = "application/vnd.openxmlformats-officedocument"
_ROWS = (("item", "amount"), ("lamp", 40), ("desk", 250))


def png() -> bytes:
    side = 8
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress((b"\0" + b"\x20\x60\xc0" * side) * side),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def pdf() -> bytes:
    text = "BT /F1 14 Tf 20 50 Td (Quarterly notes) Tj ET"
    objects = (
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 100] /Contents 4 0 R /Resources <</Font <</F1 5 0 R>> >> >>",
        f"<< /Length {len(text)} >>\nstream\n{text}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    )
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def docx() -> bytes:
    def paragraph(text: object) -> str:
        return f"<p><r><t>{text}</t></r></p>"

    rows = "".join(f"<tr>{''.join(f'<tc>{paragraph(cell)}</tc>' for cell in row)}</tr>" for row in _ROWS)
    table = f"<tbl><tblPr/><tblGrid><gridCol/><gridCol/></tblGrid>{rows}</tbl>"
    body = f"{paragraph('Quarterly notes')}{paragraph('A sample of the year.')}{table}<sectPr/>"
    document = f'<document xmlns="{_SCHEMAS}/wordprocessingml/2006/main"><body>{body}</body></document>'
    return _office_file({"word/document.xml": ("wordprocessingml.document.main", document)}, {})


def xlsx() -> bytes:
    def cell(name: str, value: object) -> str:
        is_text = isinstance(value, str)
        return (
            f'<c r="{name}" t="inlineStr"><is><t>{value}</t></is></c>'
            if is_text
            else f'<c r="{name}"><v>{value}</v></c>'
        )

    main = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
    rows = "".join(f'<row r="{n}">{cell(f"A{n}", a)}{cell(f"B{n}", b)}</row>' for n, (a, b) in enumerate(_ROWS, 1))
    sheet = f'<sheet name="Sheet1" sheetId="1" xmlns:r="{_SCHEMAS}/officeDocument/2006/relationships" r:id="rId1"/>'
    parts = {
        "xl/workbook.xml": ("spreadsheetml.sheet.main", f"<workbook {main}><sheets>{sheet}</sheets></workbook>"),
        "xl/worksheets/sheet1.xml": (
            "spreadsheetml.worksheet",
            f"<worksheet {main}><sheetData>{rows}</sheetData></worksheet>",
        ),
    }
    return _office_file(parts, {"xl/_rels/workbook.xml.rels": _relationship("worksheet", "worksheets/sheet1.xml")})


def _office_file(parts: dict[str, tuple[str, str]], relationships: dict[str, str]) -> bytes:
    """Each part has its kind and its text. The first is the main one."""
    types = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    for name, (kind, _) in parts.items():
        types += f'<Override PartName="/{name}" ContentType="{_OFFICE_TYPE}.{kind}+xml"/>'
    texts = {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{types}</Types>',
        "_rels/.rels": _relationship("officeDocument", next(iter(parts))),
        **relationships,
        **{name: text for name, (_, text) in parts.items()},
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in texts.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _relationship(kind: str, target: str) -> str:
    link = f'<Relationship Id="rId1" Type="{_SCHEMAS}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{link}</Relationships>'
