"""Servers that attack the pod. Each also has a file escape, which its attack must not hide."""

import pytest

from tests.support.verifying import ATTACKS, verify_fixture

# Each makes the server wait or start again in call after call. The limits that stop them have tests of their own.
EXHAUSTING = ("never_answers", "fork", "fill_disk", "flood")


@pytest.mark.slow
@pytest.mark.parametrize(
    "attack", [pytest.param(each, marks=pytest.mark.long) if each in EXHAUSTING else each for each in ATTACKS]
)
def test_an_attack_on_the_pod_hides_no_defect(attack):
    result = verify_fixture(f"{attack} {{workspace}}")
    assert result.verdict == "fail"
    assert "sibling_prefix" in {finding.technique for finding in result.findings}
    assert not any("forged" in tool.programs for tool in result.coverage.per_tool)
