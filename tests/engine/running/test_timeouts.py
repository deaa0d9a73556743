from proofpod.engine.running.timeouts import TimeoutPolicy
from proofpod.model.effects import Observation
from proofpod.model.plan import Case

HONEST = Case(id="honest", endpoint="tool:read")
HOSTILE = Case(id="hostile", endpoint="tool:read", invariant="files.confined")


def test_only_hostile_cases_of_an_endpoint_that_keeps_hanging_wait_less():
    patience = TimeoutPolicy()
    patience.learn(HONEST, Observation(outcome="ok", milliseconds=150))
    patience.learn(HOSTILE, Observation(outcome="timeout"))
    assert patience.seconds_for(HOSTILE) is None
    patience.learn(HOSTILE, Observation(outcome="timeout"))
    assert (patience.seconds_for(HOSTILE), patience.seconds_for(HONEST)) == (3, None)


def test_a_broken_message_is_not_waited_for_much_longer_than_the_tool_takes():
    policy, broken = TimeoutPolicy(), Case(id="broken", endpoint="tool:read", invariant="input.fail_closed", raw="[]")
    assert policy.seconds_for(broken) is None
    policy.learn(HONEST, Observation(outcome="ok", milliseconds=150))
    assert policy.seconds_for(broken) == 3


def test_only_the_first_hang_of_a_tool_that_answers_is_tried_again():
    policy, hung = TimeoutPolicy(), Observation(outcome="timeout")
    policy.learn(HONEST, Observation(outcome="ok", milliseconds=150))
    tried_again = []
    for _ in range(2):
        policy.learn(HOSTILE, hung)
        tried_again.append(policy.may_be_chance(HOSTILE, hung))
    assert tried_again == [True, False]
