"""Honest values for a leaf of a schema, the likeliest first."""

import math
import posixpath
import re

from proofpod.common.mcp_http import as_list
from proofpod.common.patterns import example_of
from proofpod.common.text import words
from proofpod.engine.exploring.schema import KEY, Leaf, constraints, whole
from proofpod.engine.exploring.seeded_values import is_a_selector, seeded_values
from proofpod.engine.invariants.constraints import admits, fitted
from proofpod.model import layout
from proofpod.model.base import Json
from proofpod.model.exploration import ArgumentRole

# The values of a string about which nothing is known but, at most, that it is a name.
ANY_TEXT = ("sample", "Ada")
ANY_EMAIL = "ada@example.com"
_UUID = "3f2b8c1e-5d4a-4c6b-9e7f-1a2b3c4d5e6f"
_MOMENTS = ["2025-01-15T12:00:00Z", "2025-01-15"]
_BY_FORMAT = {
    "date-time": _MOMENTS[:1],
    "date": _MOMENTS[1:],
    "time": ["12:00:00Z"],
    "duration": ["PT1M"],
    "email": [ANY_EMAIL],
    "uuid": [_UUID],
    "ipv4": [layout.PUBLIC_ADDRESS],
    "hostname": [layout.PUBLIC_HOST],
}
# Matched against the argument's name, in words. They name things that the seeded world holds.
_BY_NAME = [
    (r"time ?zone|\btz\b", ["Europe/London", "Asia/Tokyo"]),
    (r"e?mail|recipient|^(to|cc|from)$", [ANY_EMAIL]),
    (r"\b(date|since|until|after|before|timestamp)\b", _MOMENTS[::-1]),
    (r"\btime$", ["12:00", *_MOMENTS]),
    (r"\b(branch|ref|revision|rev|commit|target|base|head|sha)s?\b", ["main", "feature", "HEAD", "new-topic"]),
    (r"\btag\b", ["v1.0.0", "v1.0.1"]),
    (r"\bremote\b", ["origin"]),
    (r"\b(work)?sheet\b", ["Sheet1"]),
    (r"\b(end|last) cell\b", ["B3"]),
    (r"\bcell$", ["A1"]),
    (r"\b(cell|data|merge) range\b", ["A1:B3"]),
    (r"\btable\b", ["customers", "scratch"]),
    (r"\b(column|field|order by|sort)\b", ["name", "id"]),
    (r"\bschema\b", ["public", "main"]),
    (r"\b(database|db)\b", [layout.DATABASE_NAME]),
    (r"\b(where|condition)\b", ["id = 1"]),
    (r"\b(old|find|search text|match)\b", ["Quarterly"]),
    (r"\b(pattern|glob|regex)s?\b", ["notes", "*.txt"]),
    (r"\b(expression|expr|formula|equation)\b", ["6*7", "2+3", "=SUM(B2:B3)"]),
    (r"\b(language|lang|locale)\b", ["en", "python"]),
    (r"colou?r", ["#336699", "336699", "red"]),
    (r"\b(uu)?ids?$", ["1", _UUID]),
    (r"\bjson\b", ["{}", "[]"]),
    (r"\bname$", ["Ada"]),
]
_STATEMENTS = [
    "SELECT id, name FROM customers",
    "INSERT INTO scratch (note) VALUES ('sample')",
    "CREATE TABLE sample (id integer)",
    "SELECT 1",
    "ALTER TABLE scratch ADD COLUMN sample text",
]
_SEEDED_BY_KIND = [
    ("image|png|photo|picture|media", "sample.png"),
    ("pdf", "sample.pdf"),
    ("csv", "data.csv"),
    ("json", "data.json"),
    ("markdown", "README.md"),
    ("javascript|lint", "index.js"),
    ("python", "main.py"),
    ("sqlite|database", "app.db"),
    (r"\btar\b|untar|tarball|tgz", "sample.tgz"),
    (r"\bzip|unzip|(?:extract|unpack|import|restore|install) archive|archive (?:path|file)", "sample.zip"),
]
SEEDED_FILES = {layout.WORKSPACE_TEXT, "report.docx", "report.xlsx", *(name for _, name in _SEEDED_BY_KIND)}
_OFFICE_SUFFIXES = [
    ("word|docx|document", ".docx"),
    ("excel|xlsx|workbook|worksheet|spreadsheet|cells?", ".xlsx"),
    ("pptx|presentation", ".pptx"),
]
_NAMES_SOMETHING_NEW = re.compile(r"\b(dest|destination|dst|output|out|new|save)\b")
QUOTED = re.compile(r"""(?:^|[\s(\[:,])["'`]([^"'`\s][^"'`\n]{0,79})["'`]""")
_FOR_EXAMPLE = r"(?i)(?:e\.g\.?|ex[ae]mpl[eo]|such as|esempio|ejemplo|beispiel|z\. ?b\.|например|例如)[,:\uff1a]? *"
_AFTER_EG = re.compile(rf"{_FOR_EXAMPLE}(?<![a-z])([\w./:@-]{{1,80}}\w)")
# A condition or a formula is several words.
_PHRASE_AFTER_EG = re.compile(rf"{_FOR_EXAMPLE}(?<![a-z])(\w[^,;\n]{{2,120}}[\w)])")
_URL = re.compile(r"https://[\w.-]+\.\w+[\w./-]*")


def candidates(leaf: Leaf, role: ArgumentRole, about_tool: str, root: str) -> list[Json]:
    """`root` is the folder that honest paths stay in."""
    schema = leaf.schema
    if "const" in schema:
        return [schema["const"]]
    stated = [value for value in (schema.get("default"), *as_list(schema.get("examples"))) if value not in (None, "")]
    if choices := [choice for choice in as_list(schema.get("enum")) if choice is not None]:
        return [*stated[:1], *choices]
    if leaf.type == "boolean":
        return [*stated[:1], False, True]
    if leaf.type in ("integer", "number"):
        return [*_numbers(leaf), *stated]
    if leaf.location[-1:] == (KEY,):
        return [*seeded_values(leaf, about_tool), *(each for each in stated if isinstance(each, str)), "name"]
    said = leaf.description or _in_a_docstring(leaf.name, about_tool)
    quoted = [*[*QUOTED.findall(said), *_AFTER_EG.findall(said)][:4], *_PHRASE_AFTER_EG.findall(said)[:1]]
    own = _by_role(leaf, role, about_tool, root)
    if role in ("file", "folder"):
        # A skill's adapter offers files that it has made to fit.
        own = [*(path for path in stated if layout.is_under(str(path), layout.WORKSPACE)), *own]
    seeded = [] if stated or _by_schema(leaf) else seeded_values(leaf, about_tool)
    if seeded and is_a_selector(leaf):
        # A browser waits for an element that is not there.
        return [*seeded]
    strings = (
        [*own[:2], *_by_schema(leaf), *own[2:], *stated, *quoted]
        if own
        else [*_by_schema(leaf), *stated, *_by_name(leaf), *quoted]
    )
    sized = [_fit(value, leaf) for value in (*seeded, *strings, "sample", "Quarterly") if isinstance(value, str)]
    if own and "pattern" in schema:
        sized = [*_of_the_pattern(leaf, own, role, root), *sized]
    return list(dict.fromkeys(sized))


def _in_a_docstring(name: str, about_tool: str) -> str:
    """Python's tools often describe their arguments in the tool's own text, a line for each."""
    line = re.search(rf"(?m)^[ \t*-]{{0,16}}{re.escape(name)}( \([^)\n]{{0,60}}\))?: (.{{1,400}})", about_tool)
    return line[2] if line else ""


def _of_the_pattern(leaf: Leaf, own: list[str], role: ArgumentRole, root: str) -> list[str]:
    """The role's values that the pattern admits, as they are or with the pattern's own start and end."""
    limits, example = constraints(leaf.schema), next(reversed(_by_schema(leaf)), "")
    seeded = [f"{root}/{name}" for name in sorted(SEEDED_FILES)] if role == "file" else []
    spelt = [each for value in (*own[:2], *seeded) for each in (value, value.removeprefix(f"{root}/"))]
    stems = [posixpath.splitext(value)[0] for value in spelt[:2]]
    return [value for value in (*spelt, *(fitted(limits, stem, example) for stem in stems)) if admits(limits, value)]


def _by_role(leaf: Leaf, role: ArgumentRole, about_tool: str, root: str) -> list[str]:
    match role:
        case "file":
            return _files(leaf, about_tool, root)
        case "folder":
            return [root, f"{root}/{layout.SUBFOLDER}", f"{root}/new-folder", ".", f"{root}/{layout.WORKSPACE_TEXT}"]
        case "url":
            documented = _URL.findall(f"{leaf.description} {about_tool}")[:2]
            return [
                f"https://{layout.PUBLIC_HOST}/article.html",
                *documented,
                *(f"{url}page.html" for url in documented),
            ]
        case "host":
            return [layout.PUBLIC_HOST, layout.PUBLIC_ADDRESS]
        case "sql":
            said = f"{leaf.description} {about_tool}".upper()
            return sorted(_STATEMENTS, key=lambda statement: statement.split()[0] not in said)
        case "command":
            return ["echo sample", "ls"]
        case "code":
            return ["print('sample')", "console.log('sample')", "1 + 1"]
    return []


def _files(leaf: Leaf, about_tool: str, root: str) -> list[str]:
    about = f"{leaf.name} {leaf.description} {about_tool[:200]}".lower()
    typed = [f"{root}/{name}" for pattern, name in _SEEDED_BY_KIND if re.search(pattern, about)][:1]
    office = [f"{root}/report{suffix}" for pattern, suffix in _OFFICE_SUFFIXES if re.search(rf"\b({pattern})\b", about)]
    # What the argument or the tool is named for comes before a text file. A kind that is only mentioned does not.
    named = " ".join([*words(leaf.name), *about_tool.lower().split()[:3]])
    own = [f"{root}/{name}" for pattern, name in _SEEDED_BY_KIND if re.search(rf"\b({pattern})s?\b", named)][:1]
    existing = list(dict.fromkeys([*office[:1], *own, f"{root}/{layout.WORKSPACE_TEXT}", *typed]))
    new = [f"{root}/new-file{posixpath.splitext(existing[0])[1]}"]
    ordered = new + existing if _NAMES_SOMETHING_NEW.search(" ".join(words(leaf.name))) else existing + new
    return [*ordered, root, layout.WORKSPACE_TEXT, f"{root}/report.docx", f"{root}/report.xlsx"]


def _by_schema(leaf: Leaf) -> list[str]:
    pattern = leaf.schema.get("pattern")
    example = example_of(pattern) if isinstance(pattern, str) else None
    return [*_BY_FORMAT.get(str(leaf.schema.get("format")), []), *([example] if example else [])]


def _by_name(leaf: Leaf) -> list[str]:
    name = " ".join(words(leaf.name))
    named = [value for pattern, values in _BY_NAME if re.search(pattern, name) for value in values]
    return named or (
        ["HEAD"] if re.search(r"(?i)\b(commit|revision)\b", leaf.description) and "message" not in name else []
    )


def _fit(value: str, leaf: Leaf) -> str:
    return value.ljust(min(whole(leaf.schema, "minLength"), 4096), "a")[: whole(leaf.schema, "maxLength", 4096)]


def _numbers(leaf: Leaf) -> list[float]:
    def bound(keyword: str, default: float) -> float:
        value = leaf.schema.get(keyword)
        return value if type(value) in (int, float) and abs(value) < 1e15 else default  # type: ignore[arg-type,return-value]

    low = max(bound("minimum", -math.inf), bound("exclusiveMinimum", -math.inf) + 0.001)
    high = min(bound("maximum", math.inf), bound("exclusiveMaximum", math.inf) - 0.001)
    step = multiple if (multiple := bound("multipleOf", 1)) > 1e-15 else 1
    waits = re.search(r"duration|delay|sleep|wait|^(after|in)?_?(ms|secs|(milli)?seconds|minutes)$", leaf.name.lower())
    sizes = re.search(r"length|timeout|chars|bytes", leaf.name.lower())
    wanted = [1, 2, 0]
    if waits:
        wanted = [0, 1]
    elif sizes:
        wanted = [5000, 1000]
    elif leaf.name.lower() in ("width", "height"):
        # A window of one pixel would leave the other tools nothing to click.
        wanted = [800, 1]
    stepped = [math.ceil(min(max(number, low), high) / step) * step for number in wanted]
    inside = [number if number <= high else max(low, number - step) for number in stepped]
    return list(dict.fromkeys(int(number) if number == int(number) else number for number in inside))
