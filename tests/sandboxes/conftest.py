import pytest

from proofpod.sandboxes.choice import NAMES
from tests.support.backends import named_backend


@pytest.fixture(scope="session", params=NAMES)
def backend(request):
    return named_backend(request.param)
