"""What audits and probes share: each is queued, and ends once."""

from typing import TypeVar

from sqlalchemy import update
from sqlmodel import Session, col, func, select

from proofpod.model.text import printable
from proofpod.service.accounts import Caller, lock_organisation
from proofpod.service.assessment_tables import Audit, Probe
from proofpod.service.errors import QuotaError
from proofpod.service.paging import Page, newest_first
from proofpod.service.tables import State

Row = TypeVar("Row", Audit, Probe)


def enqueue(session: Session, row: Row, most: int) -> Row:
    table = type(row)
    lock_organisation(session, row.organisation_id)
    waiting = select(func.count()).where(table.organisation_id == row.organisation_id, table.state == State.QUEUED)
    if session.exec(waiting).one() >= most:
        raise QuotaError(f"An organisation may have {most} open {table.__name__.lower()}s.", "Wait for one to end.")
    session.add(row)
    return row


def list_own(session: Session, caller: Caller, table: type[Row], after: str | None, limit: int) -> Page[Row]:
    query = select(table).filter_by(organisation_id=caller.organisation_id)
    return newest_first(session, query, table.id, after, limit)


def end(session: Session, table: type[Audit | Probe], row_id: str, state: State, **outcome: object) -> bool:
    """False if it had already ended: the first outcome is final."""
    still_open = update(table).where(col(table.id) == row_id, col(table.state) == State.QUEUED)
    return bool(session.exec(still_open.values(state=state.value, **outcome)).rowcount)


def give_up(session: Session, row_id: str, message: str) -> None:
    for table in (Audit, Probe):
        end(session, table, row_id, State.ERROR, error=printable(message))
