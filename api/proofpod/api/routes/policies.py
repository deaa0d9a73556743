"""An organisation's review policy."""

import json
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from proofpod.api.access import After, Limit, TheCaller, TheService
from proofpod.api.views import Listing, Row
from proofpod.model.base import JsonObject
from proofpod.review.policy import parse_policy
from proofpod.service import policies
from proofpod.service.errors import RefusalError
from proofpod.service.paging import PAGE_SIZE

router = APIRouter(prefix="/v1", tags=["policy"])


class PolicyVersionView(Row):
    version: int
    digest: str
    key_id: str


@router.post("/policy", status_code=201)
def save_policy(service: TheService, caller: TheCaller, document: Annotated[JsonObject, Body()]) -> PolicyVersionView:
    try:
        json.dumps(document, ensure_ascii=False).encode()
    except (UnicodeError, RecursionError) as error:
        raise RefusalError("The policy holds half a surrogate pair, or is nested too deeply.") from error
    policy = parse_policy(document)
    with service.transaction() as session:
        saved = policies.save_policy(session, caller, policy.model_dump_json(indent=2), policy.digest())
        return PolicyVersionView.model_validate(saved)


@router.get("/policy")
def export_policy(
    service: TheService, caller: TheCaller, version: Annotated[int | None, Query(ge=1, lt=2**31)] = None
) -> Response:
    """A file for `proofpod review --policy`. The newest version, unless one is named."""
    with service.transaction() as session:
        return Response(policies.get_policy(session, caller, version).document, media_type="application/json")


@router.get("/policy/versions")
def list_policy_versions(
    service: TheService, caller: TheCaller, after: After = None, limit: Limit = PAGE_SIZE
) -> Listing[PolicyVersionView]:
    with service.transaction() as session:
        return Listing[PolicyVersionView].model_validate(policies.list_versions(session, caller, after, limit))
