"""What a server's own code would have to name in order to do certain things. Where it does not, some tests are spared.

Code can hide these words, so each use leaves the honest calls and the plainest aimed payloads in place.
"""

import re

ROOTS = re.compile(r"(?i)roots|client_?(capabilit|params)")
ERAS = re.compile(
    r"(?i)protocol.?version|server/discover|io\.modelcontextprotocol|\bera\b|['\"](legacy|2025-(03-26|06-18|11-25))"
    r"|['\"]initiali[sz]e['\"]|on_?initiali[sz]e|client_?(params|version)|elicit|input_?required"
)

# Libraries that only speak the protocol, make requests or handle data. Any other may open a file or start a program.
_HARMLESS_IN_NODE = (
    r"\.|@modelcontextprotocol/|(zod|zod-to-json-schema|axios|node-fetch|undici|dotenv|[\w-]*user-agent"
    r"|(node:)?(buffer|crypto|https?|path|process|querystring|timers|url|util))[/'\"]"
)
_HARMLESS_IN_PYTHON = (
    r"\.|(mcp|fastmcp|pydantic|httpx|requests|aiohttp|dotenv|__future__|argparse|asyncio|base64|collections|contextlib"
    r"|dataclasses|datetime|decimal|enum|functools|html|itertools|json|logging|math|re|sys|time|typing|urllib\.parse"
    r"|uuid)\b"
)
LOCAL_POWERS = re.compile(
    rf"(\bfrom|^import)\s*['\"](?!{_HARMLESS_IN_NODE})"
    rf"|^[ \t]*from (?!{_HARMLESS_IN_PYTHON})[\w.]+ import\b"
    rf"|^[ \t]*import ([\w.]+, *)*(?!{_HARMLESS_IN_PYTHON}|os\s*(,|$))[\w.]+(, *\w| as |\s*(#|$))"
    r"|\bos\.(?!environ|getenv)\w|\b(Deno|Bun)\.|\b(require|import|Function|__import__|getattr|open)\s*\("
    r"|(?i:eval|exec|spawn|shell|sandbox|compile|read_?file|sql)",
    re.MULTILINE,
)
