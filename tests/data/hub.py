"""A stand-in for the Hugging Face Hub, which the real `datasets` and `huggingface_hub` talk to."""

import hashlib
import re

from tests.servers import HttpError, Raw
from tests.servers.base import Server


class FileServer(Server):
    """`reply` gets each request."""

    def __enter__(self):
        handler = self._http.RequestHandlerClass
        self._http.RequestHandlerClass = type(
            "Handler", (handler,), {"do_HEAD": handler.do_GET, "protocol_version": "HTTP/1.0"}
        )
        return super().__enter__()

    def route(self, call):
        return "download", self.reply

    def refuse_key(self, call):
        return None


def point_at(server, monkeypatch, folder):
    import datasets
    from huggingface_hub import HfFileSystem, constants

    template = server.root + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", server.root)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder / "hub-cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets.config, "HF_ENDPOINT", server.root)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", folder / "datasets-cache")
    monkeypatch.setattr(datasets.config, "DOWNLOADED_DATASETS_PATH", folder / "downloads")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
    HfFileSystem.clear_instance_cache()


def go_offline(monkeypatch):
    import datasets
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def serve_repository(server, name, commits):
    """`commits` maps each commit id to its files' bytes by name. The last is the head of `main`."""

    def entry(path, content):
        return {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}

    def reply(call):
        found = re.fullmatch(rf"(?:/api)?/datasets/{name}(?:/([a-z-]+)/(\w+)/?(.*))?", call.path)
        if not found:
            return HttpError(404, headers={"X-Error-Code": "RepoNotFound"})
        action, revision, path = found.groups()
        commit = list(commits)[-1] if revision in (None, "main") else revision
        if (files := commits.get(commit)) is None:
            return HttpError(404, headers={"X-Error-Code": "RevisionNotFound"})
        if action in (None, "revision"):
            return {"id": name, "sha": commit, "siblings": [{"rfilename": file} for file in files]}
        if action == "paths-info" or (action == "tree" and not path):
            asked = [file for file in files if action == "tree" or file.encode() in call.body]
            return Raw([entry(file, files[file]) for file in asked])
        if path not in files:
            return HttpError(404, headers={"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        return Raw(files[path], headers={"X-Repo-Commit": commit, "ETag": f'"{entry(path, files[path])["oid"]}"'})

    server.reply = reply
