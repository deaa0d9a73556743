"""Schemathesis sends every operation valid and invalid requests."""

import socket

import pytest


@pytest.mark.slow
def test_no_request_gives_a_server_error(new_desk, monkeypatch):
    import schemathesis
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis import strategies as st

    def no_such_host(*_, **__):
        raise socket.gaierror

    # A made-up name must not reach a resolver.
    monkeypatch.setattr(socket, "getaddrinfo", no_such_host)
    desk = new_desk()
    ids = {
        "verifications": desk.signed(desk.admin, "high"),
        "subscriptions": desk.admin.post("/v1/subscriptions", json={"subject": "npm:notes"}).json()["id"],
    }
    statuses = set()

    @settings(
        max_examples=12,
        deadline=None,
        derandomize=True,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(data=st.data())
    def send(operation, data):
        case = data.draw(
            st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode])
        )
        known = ids.get(case.path.split("/")[2]) if "{id}" in case.path else None
        if known and data.draw(st.booleans()):
            case.path_parameters["id"] = known
        reply = case.call(headers={"Authorization": desk.admin.headers["authorization"]})
        assert reply.status_code < 500, (case.method, case.path, reply.text)
        statuses.add(reply.status_code)

    for found in schemathesis.openapi.from_asgi("/openapi.json", desk.app).get_all_operations():
        send(found.ok())
    assert {200, 201, 404, 422} <= statuses
