"""Disputes, reviews and revocation."""

from typing import Annotated

from fastapi import APIRouter, Body

from proofpod.api.access import TheCaller, TheService
from proofpod.api.views import DisputeView, Listing, ResultView, VerificationView, View
from proofpod.service import results, reviews

router = APIRouter(prefix="/v1", tags=["reviews"])
Reason = Annotated[str, Body(embed=True, max_length=reviews.MAX_REASON)]


class Queue(View):
    waiting: list[VerificationView]
    disputes: list[DisputeView]


@router.get("/reviews")
def review_queue(service: TheService, caller: TheCaller) -> Queue:
    with service.transaction() as session:
        waiting, disputes = reviews.review_queue(session, caller), reviews.open_disputes(session, caller)
        return Queue.model_validate({"waiting": waiting, "disputes": disputes})


@router.post("/verifications/{id}/review")
def review(
    service: TheService, caller: TheCaller, id: str, decision: Annotated[reviews.Decision, Body()], reason: Reason
) -> VerificationView:
    with service.transaction() as session:
        return VerificationView.model_validate(reviews.decide(session, service.settings, caller, id, decision, reason))


@router.post("/verifications/{id}/revoke")
def revoke(service: TheService, caller: TheCaller, id: str, reason: Reason) -> ResultView:
    with service.transaction() as session:
        return ResultView.of(session, reviews.revoke(session, caller, id, reason))


@router.post("/verifications/{id}/disputes", status_code=201)
def dispute(
    service: TheService, caller: TheCaller, id: str, finding: Annotated[str, Body(max_length=200)], reason: Reason
) -> DisputeView:
    with service.transaction() as session:
        return DisputeView.model_validate(reviews.dispute(session, service.store, caller, id, finding, reason))


@router.get("/verifications/{id}/disputes")
def list_disputes(service: TheService, caller: TheCaller, id: str) -> Listing[DisputeView]:
    with service.transaction() as session:
        results.get_manifest(session, caller, id)
        return Listing[DisputeView].model_validate({"items": reviews.disputes_of(session, caller, id)})
