from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.gate.models import Checkpoint, replay_checkpoint, run_checkpoint
from tests.servers import OpenAIServer


@pytest.fixture(scope="session")
def baseline(tmp_path_factory):
    """A full run of a sound checkpoint."""
    return replay_checkpoint(tmp_path_factory.mktemp("baseline") / "ckpt-30", Checkpoint("release"))


@dataclass
class Stopped:
    folder: Path
    results: dict


@pytest.fixture(scope="session")
def stopped(baseline, tmp_path_factory):
    """A checkpoint that lost a quarter of its right replies, gated at 2 points. Tests leave it as it is."""
    folder = tmp_path_factory.mktemp("stopped") / "ckpt-200"
    with OpenAIServer() as server:
        gate = {"baseline": baseline, "tolerance": 2}
        return Stopped(folder, run_checkpoint(server, folder, Checkpoint("worse", lost=0.25), gate=gate))
