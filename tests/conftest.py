import pytest

from proofpod.sandboxes.choice import choose_backend


@pytest.fixture(scope="session", params=["local"])
def backend(request):
    return choose_backend(request.param)
