import pytest

from tests.gate.models import Checkpoint, run_checkpoint
from tests.servers import OpenAIServer


@pytest.fixture(scope="session")
def baseline(tmp_path_factory):
    """A full run of a sound checkpoint: 200 problems × 4."""
    folder = tmp_path_factory.mktemp("baseline") / "release"
    with OpenAIServer() as server:
        run_checkpoint(server, folder, Checkpoint("release"))
    return folder
