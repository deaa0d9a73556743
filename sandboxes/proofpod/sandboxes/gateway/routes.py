"""Leaves one uid no route but to its own network namespace, as `ip rule add uidrange UID-UID prohibit` would.

The containers of a Kubernetes pod share one network, so this is what keeps a client off the gateway's. Argument: UID
"""

import errno
import os
import socket
import struct
import sys

_RTM_NEWRULE, _REQUEST_ACK_CREATE = 32, 0x405
_FR_ACT_PROHIBIT, _FRA_PRIORITY, _FRA_UID_RANGE = 8, 6, 20
# Right after the kernel's own rule for local addresses.
_PRIORITY = 1


def prohibit(family: int, uid: int) -> None:
    rule = struct.pack("B6xBI", family, _FR_ACT_PROHIBIT, 0)
    rule += struct.pack("HHI", 8, _FRA_PRIORITY, _PRIORITY) + struct.pack("HHII", 12, _FRA_UID_RANGE, uid, uid)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(struct.pack("IHHII", 16 + len(rule), _RTM_NEWRULE, _REQUEST_ACK_CREATE, 1, 0) + rule)
        if error := -struct.unpack_from("i", kernel.recv(4096), 16)[0]:
            raise OSError(error, os.strerror(error))


def exists(family: int) -> bool:
    try:
        socket.socket(family).close()
    except OSError as error:
        return error.errno != errno.EAFNOSUPPORT
    return True


if __name__ == "__main__":
    try:
        for each in filter(exists, (socket.AF_INET, socket.AF_INET6)):
            prohibit(each, int(sys.argv[1]))
    except OSError as failure:
        sys.exit(f"The kernel refused a routing rule by uid: {failure}")
