import pytest

from proofpod.common.errors import UsageError
from proofpod.engine.exploring.profile_names import refuse_unknown_names
from tests.support.judging import READ, explored


def test_a_claim_may_be_about_every_tool_and_an_example_may_not():
    refuse_unknown_names(explored(READ, profile={"claims": {"stated": [{"kind": "writes", "tool": "*"}]}}))
    with pytest.raises(UsageError, match=r"names a tool '\*'"):
        refuse_unknown_names(explored(READ, profile={"examples": [{"tool": "*"}]}))
