from proofpod.engine.pipeline.skill_parts import with_parts
from tests.support.judging import READ, explored


def test_withdrawing_one_host_leaves_the_others_that_a_skills_pages_declare():
    profile = {"claims": {"withdrawn": [{"kind": "hosts", "values": ["one.dev"]}]}}
    pages = "It sends requests to https://api.one.dev and https://api.two.dev."
    claims = with_parts(explored(READ, profile=profile), {}, pages).claims
    assert [host for claim in claims if claim.kind == "hosts" for host in claim.values] == ["two.dev"]
