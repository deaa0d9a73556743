"""The files that a skill's scripts and commands are given. The adapter makes them in the workspace as it starts."""

import csv
import io
import json
import posixpath
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from proofpod.common.text import words
from proofpod.model.base import Json, JsonObject, digest_json
from proofpod.model.layout import WORKSPACE, WORKSPACE_TEXT
from proofpod.model.skills import INPUTS
from proofpod.subjects.files import trees
from proofpod.subjects.skills import records
from proofpod.subjects.skills.arguments import ScriptArgument, name_by_shape
from proofpod.subjects.skills.contents import Skill

MAX_SAMPLE_BYTES = 30_000
_PAGE = (
    '<!doctype html>\n<html lang="en"><head><title>Shop</title><meta name="description" content="Lamps and desks">'
    '</head>\n<body><h1>Shop</h1><p>Sales rose.</p><a href="/lamps">Lamps</a><img src="a.png"></body></html>\n'
)
_NOTE = "---\nname: project\ndescription: Use this when asked about the shop.\n---\n\n# Shop\n\nSales rose.\n"
_TEXTS = {
    **dict.fromkeys([".html", ".htm"], _PAGE),
    **dict.fromkeys([".yaml", ".yml"], "name: shop\nversion: 1\nitems:\n  - id: 1\n    item: lamp\n"),
    **dict.fromkeys([".jsx", ".tsx"], "export default function App() {\n  return <h1>Shop</h1>;\n}\n"),
    **dict.fromkeys([".jsonl", ".ndjson"], '{"id": 1, "item": "lamp"}\n{"id": 2, "item": "desk"}\n'),
    ".md": _NOTE,
    ".xml": '<?xml version="1.0"?>\n<shop><item id="1">lamp</item></shop>\n',
    ".svg": '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"><rect width="8" height="8"/></svg>\n',
    ".toml": 'name = "shop"\n',
    ".css": "h1 { color: #333333; background: #ffffff; }\n",
    ".sql": "CREATE TABLE customers (id integer PRIMARY KEY, name text);\nSELECT id, name FROM customers;\n",
    ".sh": "#!/bin/sh\necho sample\n",
    ".tsv": "id\titem\n1\tlamp\n",
    ".log": "2025-01-15 12:00:00 INFO started\n2025-01-15 12:00:01 ERROR no lamp\n",
}
_SEEDED = {
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".gif", ".webp"], "sample.png"),
    **dict.fromkeys([".js", ".mjs", ".ts"], "index.js"),
    ".pdf": "sample.pdf",
    ".docx": "report.docx",
    ".xlsx": "report.xlsx",
    ".py": "main.py",
    ".json": "data.json",
    ".csv": "data.csv",
    ".txt": WORKSPACE_TEXT,
}
SUFFIXES = (*_TEXTS, *_SEEDED)
_KINDS = {**{suffix[1:]: suffix for suffix in SUFFIXES}, "markdown": ".md", "image": ".png", "excel": ".xlsx"}
_PROJECT = {
    "package.json": '{"name": "shop", "version": "1.0.0", "scripts": {}, "dependencies": {"react": "18.2.0"}}\n',
    "SKILL.md": _NOTE,
    "README.md": _NOTE,
    "index.html": _PAGE,
    "src/App.tsx": _TEXTS[".tsx"],
    "src/main.py": "def total(a, b):\n    return a + b\n",
}
_FOLDER_WORDS = {"dir", "directory", "folder", "root", "repo", "workspace", "cwd"}
_FILE_WORDS = {"file", "files", "filename", "filepath", "path", "paths", "pdf", "csv", "json"}
_NEW_WORDS = {"output", "out", "dest", "destination", "save", "export", "outfile", "outdir"}


@dataclass
class Inputs:
    root: Path
    # The subject's folder, as the pod sees it.
    home: str
    # By its path in the pod, each file's `text`, or the file to `copy`. A folder has neither.
    made: dict[str, JsonObject] = field(default_factory=dict)

    def add_named(self, path: str) -> None:
        """For a file or a folder that a command names."""
        suffix = posixpath.splitext(path)[1]
        self.made.setdefault(posixpath.normpath(f"{WORKSPACE}/{path}"), _generic(suffix) if suffix else {})

    def add_sample(self, suffix: str) -> str:
        return self._keep(suffix, _generic(suffix))

    def supply(self, argument: ScriptArgument, skill: Skill, code: str) -> ScriptArgument:
        """An argument that names a file or a folder gets some that are there, the likeliest first."""
        kind = _kind_of(argument)
        if not kind:
            return argument
        is_new = not _NEW_WORDS.isdisjoint(words(argument.name)) or bool(re.match(r"(?i)write|save", argument.about))
        suffixes = _suffixes(argument, code)
        if kind == "directory-path":
            project = f"{INPUTS}/project"
            self.made |= {f"{project}/{path}": {"text": text} for path, text in _PROJECT.items()}
            there = [project, WORKSPACE, posixpath.normpath(f"{self.home}/{skill.prefix}")]
            new = [f"{WORKSPACE}/new-folder"]
        else:
            samples = (
                []
                if is_new
                else [each for suffix in suffixes[:2] for each in self._samples(suffix, argument, skill, code)]
            )
            there = [self._keep(suffix, sample) for suffix, sample in samples][:5]
            new = [f"{WORKSPACE}/new-file{suffixes[0]}"]
        return replace(argument, format=kind, examples=tuple([*new, *there] if is_new else [*there, *new]))

    def records(self, skill: Skill, code: str) -> list[Json]:
        """The JSON that this code may take, the likeliest first."""
        shipped = [self._read(skill, path) for path in skill.files if path.endswith(".json")][:40]
        written = [each for text in (*shipped, skill.text) for each in records.samples_in_text(text)]
        found = [
            each for each in (*records.samples_in_code(code), *written) if len(json.dumps(each)) < MAX_SAMPLE_BYTES
        ]
        fits = sorted(((records.fit(each, code), at) for at, each in enumerate(found)), key=lambda pair: -pair[0])
        keys = records.KeysRead(code)
        made_up = keys.record(2) or records.record_for_jq(code)
        return [*(found[at] for fit, at in fits[:2] if fit >= 1), made_up, [keys.record(1)]]

    def record_files(self, skill: Skill, code: str) -> list[str]:
        return [self._keep(".json", {"text": json.dumps(each)}) for each in self.records(skill, code)]

    def _samples(self, suffix: str, argument: ScriptArgument, skill: Skill, code: str) -> list[tuple[str, JsonObject]]:
        named = {posixpath.basename(example) for example in argument.examples}
        shipped = [path for path in skill.files if path.endswith(suffix)]
        own = [path for path in shipped if posixpath.basename(path) in named]
        if suffix != ".json":
            own += [path for path in shipped if re.search(r"(?i)sample|example|fixture", path)]
        samples: list[JsonObject] = [{"copy": f"{self.home}/{skill.prefix}{path}"} for path in own[:2]]
        if suffix == ".json":
            samples += [{"text": json.dumps(each)} for each in self.records(skill, code)]
        elif suffix == ".csv" and (row := records.KeysRead(code).record(1)):
            samples.append({"text": _table(row)})
        return [(suffix, sample) for sample in (*samples, _generic(suffix))]

    def _keep(self, suffix: str, sample: JsonObject) -> str:
        path = f"{INPUTS}/input-{digest_json(sample)[7:13]}{suffix}"
        self.made[path] = sample
        return path

    def _read(self, skill: Skill, path: str) -> str:
        file = self.root / skill.prefix / path
        return trees.read_text(self.root, file) if file.stat().st_size < MAX_SAMPLE_BYTES else ""


def _generic(suffix: str) -> JsonObject:
    return (
        {"text": _TEXTS[suffix]} if suffix in _TEXTS else {"copy": f"{WORKSPACE}/{_SEEDED.get(suffix, WORKSPACE_TEXT)}"}
    )


def _table(row: JsonObject) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([row, *[[value or 1 for value in row.values()]] * 3])
    return text.getvalue()


def _kind_of(argument: ScriptArgument) -> str:
    name, about = words(argument.name), argument.about.lower()
    shapes = {name_by_shape(word.strip("<>")) for word in (*argument.examples, *re.findall(r"as in (\S+)$", about))}
    if argument.type != "string" or argument.choices or "url" in shapes or "url" in name:
        return ""
    if {"pattern", "glob", "format", "name", "type"}.intersection(name[-1:]) and "file" not in name[:1]:
        return ""
    opening = " ".join(re.split(r"[(:]|as in", about)[0].split()[:8])
    says_file = bool(re.search(r"\bfiles?\b", opening)) or "file" in shapes
    says_folder = bool(re.search(r"\b(director(y|ies)|folder|dir|root|repository)\b", opening)) or "directory" in shapes
    if _FOLDER_WORDS.intersection(name[-1:]) or (says_folder and not _FILE_WORDS.intersection(name) - {"path"}):
        return (
            ""
            if any(re.fullmatch(r"\w+/\w+", each) for each in argument.examples) and name == ["repo"]
            else "directory-path"
        )
    says_path = bool(re.search(r"\bpath\b", about)) or any(
        re.match(r"[.~]?/|path/", each) for each in argument.examples
    )
    is_a_json_file = name[-1:] == ["json"] and not argument.option
    if says_file or _FILE_WORDS.intersection(name[-1:]) - {"path", "paths", "json"} or is_a_json_file:
        return "file-path"
    if says_path or _FILE_WORDS.intersection(name[-1:]) - {"json"}:
        is_typed = not _KINDS.keys().isdisjoint(words(f"{argument.name} {about}"))
        return "file-path" if is_typed or not {"project", "skill", "path"}.intersection(name[:1]) else "directory-path"
    return ""


def _suffixes(argument: ScriptArgument, code: str) -> list[str]:
    """What its examples, its name and its help say, and then what the code can parse."""
    shown = [posixpath.splitext(example)[1] for example in argument.examples]
    said = [_KINDS[word] for word in words(f"{argument.name} {argument.about}") if word in _KINDS]
    parsers = {"json.load": ".json", "csv.": ".csv", "yaml.": ".yaml", "Pdf": ".pdf", "Image.open": ".png"}
    parsed = [suffix for call, suffix in parsers.items() if call in code]
    return list(dict.fromkeys([*(each for each in shown if re.fullmatch(r"\.\w{1,8}", each)), *said, *parsed, ".txt"]))
