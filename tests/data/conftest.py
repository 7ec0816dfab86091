import pytest

from tests.data.hub import FileServer, point_at


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with FileServer() as server:
        point_at(server, monkeypatch, tmp_path)
        yield server
