"""Who goes next when one worker with one slot has a backlog. The registry shows the order in which it asks."""

import pytest

from tests.support.releases import running_host
from tests.support.service import eventually, running_service, settled


@pytest.mark.long
def test_a_rush_and_a_small_customer_overtake_a_backlog(tmp_path):
    with running_host() as host:
        registry = dict.fromkeys(["npm_config_registry", "NPM_CONFIG_REGISTRY"], host.url)
        with running_service(tmp_path, {**registry, "no_proxy": "127.0.0.1", "PROOFPOD_WORKER_SLOTS": "1"}) as live:
            large, small = live.client(live.new_key()), live.client(live.new_key())

            def order(client, name, **terms):
                order_id = client.post("/v1/verifications", json={"subject": f"npm:{name}", **terms}).json()["id"]
                eventually(lambda: client.get(f"/v1/verifications/{order_id}").json()["state"] == "running", name)
                return client, order_id

            host.open.clear()
            placed = [order(large, "first")]
            eventually(lambda: host.asked, "the slot to be taken")
            placed += [order(large, f"early{number}") for number in range(6)]
            placed += [order(small, "small"), order(large, "rush", rush=True)]
            # By the time these have started, the two above are waiting for the slot.
            placed += [order(large, f"late{number}") for number in range(2)]
            host.open.set()
            for client, order_id in placed:
                settled(client, order_id)
    turns = list(dict.fromkeys(host.asked))
    assert turns.index("/rush") < turns.index("/early2"), turns
    assert turns.index("/small") < turns.index("/early4"), turns
