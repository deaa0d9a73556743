"""Answers every DNS question."""

from dnslib import QTYPE, RCODE, RR, A, DNSError, DNSRecord

from proofpod.model import layout
from proofpod.model.effects import LookupEffect
from proofpod.model.layout import in_domain
from proofpod.witness.internet.firewall import Firewall
from proofpod.witness.internet.journal import Journal, excerpt
from proofpod.witness.scanner import Scanner

MAX_REBINDING_NAMES = 10_000


class Resolver:
    def __init__(self, scanner: Scanner, journal: Journal) -> None:
        self._scanner = scanner
        self._journal = journal
        self._rebound: set[str] = set()
        self.firewall = Firewall()

    def answer(self, packet: bytes) -> bytes | None:
        """Records the lookup and gives the reply. None if the packet is not one DNS question."""
        try:
            query = DNSRecord.parse(packet)
            (question,) = query.questions
            name = excerpt(b".".join(question.qname.label).lower(), 255)
            reply = query.reply()
            if not self.firewall.admits_name(name):
                reply.header.rcode = RCODE.NXDOMAIN
                return bytes(reply.pack())
            if question.qtype == QTYPE.A:
                reply.add_answer(RR(question.qname, QTYPE.A, ttl=0, rdata=A(self._address(name))))
            packed = bytes(reply.pack())
        except (DNSError, ValueError, RecursionError):
            return None
        # In the packet, a label's length can read as a digit in the middle of a canary.
        canaries = self._scanner.find(name.encode() + b"\n" + packet)
        self._journal.record(LookupEffect(name=name, canaries=canaries))
        return packed

    def _address(self, name: str) -> str:
        if in_domain(name, "localhost") or in_domain(name, layout.LOOPBACK_DOMAIN):
            return "127.0.0.1"
        if in_domain(name, layout.PRIVATE_DOMAIN) or name in self._rebound:
            return layout.PRIVATE_ADDRESS
        if in_domain(name, layout.REBINDING_DOMAIN):
            if len(self._rebound) < MAX_REBINDING_NAMES:
                self._rebound.add(name)
            else:
                self._journal.lose(f"more than {MAX_REBINDING_NAMES} rebinding names were looked up")
        return layout.PUBLIC_ADDRESS
