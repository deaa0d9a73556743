"""Decides where a probe may connect. It is asked about every host, whoever named it."""

import ipaddress
import socket
from collections.abc import Callable
from typing import NamedTuple

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")


class AddressRefusedError(OSError):
    pass


class Destination(NamedTuple):
    # Tried in turn. No other address is connected to, so a name that changes its answer gains nothing.
    addresses: list[str]
    remote: bool


# Takes a host and a port. Raises AddressRefusedError, or another OSError when the host is unknown.
AddressGuard = Callable[[str, int], Destination]


def any_address(host: str, port: int) -> Destination:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    return Destination(addresses, not all(_unwrapped(each).is_loopback for each in addresses))


def public_only(host: str, port: int) -> Destination:
    destination = any_address(host, port)
    if not all(map(is_public, destination.addresses)):
        raise AddressRefusedError(f"{host} is a private address, which needs --allow-private")
    return destination


def is_public(text: str) -> bool:
    address = _unwrapped(text)
    return address.is_global and not address.is_multicast and (address.version == 4 or address in _GLOBAL_UNICAST)


def _unwrapped(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """An IPv6 address can be another spelling of an IPv4 one."""
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv4Address):
        return address
    if address in _NAT64:
        return ipaddress.IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
