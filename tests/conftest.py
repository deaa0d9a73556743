import pytest

from proofpod.sandboxes.choice import choose_backend


@pytest.fixture(scope="session")
def backend():
    return choose_backend("local")
