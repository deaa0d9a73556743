"""Probes of loopback fixtures, and short ways to read their reports."""

from proofpod import probing

AUTHORIZATION = probing.authorization_of("The test suite", "It started the server", "tests@example.com")
FLAGS = ["--authorized-by", "The test suite", "--auth-basis", "It started the server", "--contact", "tests@example.com"]


def probe(url, guard=probing.any_address, **options):
    return probing.probe(probing.ProbeOrder(url, AUTHORIZATION, **{"rate": 1000, **options}), guard)


def failures(report):
    return {(check.id, check.technique, check.severity) for check in report.checks if check.status == "FAIL"}


def statuses(report, *ids):
    return {check.status for check in report.checks if check.id in ids}
