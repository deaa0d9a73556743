import pytest

from proofpod.model.errors import SandboxError
from proofpod.model.pod import Download


@pytest.mark.parametrize("backend", ["local"], indirect=True)
def test_a_killed_download_is_our_fault_and_so_is_tried_again(backend, tmp_path):
    with pytest.raises(SandboxError, match="was killed"):
        backend.download(Download(argv=["sh", "-c", "sh -c 'kill -9 $$'; exit $?"], folder=tmp_path))
