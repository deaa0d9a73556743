"""Keeps clients' URLs away from the service's own network and files."""

import ipaddress
import re
import socket
from urllib.parse import urlsplit

from proofpod.model.errors import UsageError
from proofpod.model.text import shorten
from proofpod.service.errors import RefusalError
from proofpod.service.settings import Settings
from proofpod.subjects import Source, parse_subject

_ALLOW = "The operator can allow a host in PROOFPOD_ALLOWED_HOSTS."
_REMOTE_FORMS = "Name npm:NAME[@VERSION], pypi:NAME[==VERSION], a purl or a git URL, or upload an archive."
# These carry an IPv4 address inside, which a gateway may deliver to.
_TUNNELS = [ipaddress.ip_network(net) for net in ("::/96", "::ffff:0:0/96", "64:ff9b::/96", "2002::/16", "fec0::/10")]


def public_addresses(url: str, settings: Settings) -> list[str]:
    """Every address of the URL's host, unless one of them is private."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError as error:
        raise RefusalError(f"The URL cannot be read: {shorten(str(error))}.") from error
    # Clients disagree about where the host is in anything less plain.
    if not re.fullmatch(r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d+)?", parts.netloc, re.ASCII) or re.search(r"[^!-~]", url):
        raise RefusalError("A URL needs a plain host name, and no credentials, spaces or characters beyond ASCII.")
    try:
        found = [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError) as error:
        raise RefusalError(f"The host {shorten(host)} cannot be found.", "Check its spelling.") from error
    allowed = {host, f"{host}:{port}"} & set(settings.allowed_hosts)
    if not allowed and not all(map(is_public, found)):
        raise RefusalError(f"The host {shorten(host)} has a private address.", _ALLOW)
    return found


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    return parsed.is_global and not parsed.is_multicast and not any(parsed in tunnel for tunnel in _TUNNELS)


def remote_source(subject: str, settings: Settings) -> Source:
    """A subject that the service may fetch for a client."""
    refusal = RefusalError("The subject is not a package or a git URL; the service reads no local path.", _REMOTE_FORMS)
    # Parsing a path would tell the client whether it exists.
    if not re.match(r"(?i:npm|pypi|pkg|github):|(git\+)?(https?|git)://", subject.strip()):
        raise refusal
    try:
        source = parse_subject(subject)
    except UsageError as error:
        raise RefusalError(error.cause, _REMOTE_FORMS) from error
    if source.is_local or source.kind not in ("npm", "pypi", "git"):
        raise refusal
    if source.kind == "git":
        public_addresses(source.name, settings)
    return source
