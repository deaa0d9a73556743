"""Probes of loopback fixtures, and short ways to read their reports."""

from proofpod import probing
from proofpod.model.http import ToolCall

AUTHORIZATION = probing.authorization_of("The test suite", "It started the server", "tests@example.com")
FLAGS = ["--authorized-by", "The test suite", "--auth-basis", "It started the server", "--contact", "tests@example.com"]
SWAP = ToolCall(name="swap", arguments={"text": "{nonce}", "region": "north"})


def on_loopback(remote=False):
    """A guard that leads every name to loopback, and may say that it is remote."""
    return lambda host, port: probing.Destination(["127.0.0.1"], remote)


def probe(url, guard=None, **options):
    return probing.probe(probing.ProbeOrder(url, AUTHORIZATION, **{"rate": 1000, **options}), guard or on_loopback())


def failures(report):
    return {(check.id, check.technique, check.severity) for check in report.checks if check.status == "FAIL"}


def statuses(report, *ids):
    return {check.status for check in report.checks if check.id in ids}
