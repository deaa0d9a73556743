"""report.html: one file that runs no script and loads nothing."""

import base64
import hashlib
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from proofpod.model.result import Result
from proofpod.model.text import printable
from proofpod.reports import wording


def render_html(result: Result) -> bytes:
    style = (resources.files("proofpod.reports") / "templates" / "report.css").read_text(encoding="utf-8")
    environment = Environment(
        loader=PackageLoader("proofpod.reports"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    order = list(wording.STATUSES)
    page = environment.get_template("report.html").render(
        result=result,
        words=wording,
        groups=wording.group_findings(result.findings),
        invariants=sorted(result.invariants, key=lambda invariant: order.index(invariant.status)),
        statements={invariant.id: invariant.statement for invariant in result.invariants},
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
    )
    return page.encode()


def _visible(value: object) -> object:
    return value if isinstance(value, Markup) else printable(str(value))
