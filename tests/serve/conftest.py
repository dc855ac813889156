"""A real server on loopback, in this process."""

import threading
import time
from contextlib import ExitStack

import pytest

import driftkeep as dk

collect_ignore_glob = []
try:
    import httpx

    from driftkeep.serve import api, reviewer
    from driftkeep.serve.desk import Desk
    from driftkeep.serve.server import Server
except ImportError:  # Without the extra `serve`.
    collect_ignore_glob = ["test_*.py"]


class Served:
    """`ask` gives the JSON of an answer, once its status is the expected one."""

    def __init__(self, server, service, client):
        self.address, self.token, self.client = server.address, server.token, client
        self.service, self.path = service, service.desk.path

    def ask(self, path, content=None, status=200, **how):
        method = "GET" if content is None else "POST"
        body = {"json" if isinstance(content, dict) else "content": content}
        response = self.client.request(method, f"/api/{path}", **body, **how)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def label(self, start, end, label, status=200, recording=1):
        span = {"start": start, "end": end, "label": label}
        return self.ask(f"recordings/{recording}/labels", span, status)

    def settled(self):
        """The state, once all is answered anew."""
        for _ in range(3000):
            if not (state := self.ask("state"))["busy"]:
                assert state["failure"] is None
                return state
            time.sleep(0.03)
        raise TimeoutError

    def answers(self, start, end, recording=1):
        span = {"start": start, "end": end}
        return {
            bout[2] for bout in self.ask(f"recordings/{recording}/timeline", params=span)["bouts"]
        }


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setattr(reviewer, "_PAUSE_SECONDS", 0.01)
    with ExitStack() as stack:

        def start(model=None, data=None, **how):
            if model:
                model.save(tmp_path / "me.dk")
            desk, server = Desk(model or dk.Recognizer(), tmp_path / "me.dk"), Server(port=0)
            if data is not None:
                desk.open(dk.read(data))
            service = stack.enter_context(api.running(desk, {}, **how))
            (thread := threading.Thread(target=server.run, args=[service], daemon=True)).start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            base, headers = (
                server.address.partition("/?")[0],
                {"Authorization": f"Bearer {server.token}"},
            )
            client = httpx.Client(
                base_url=base, headers=headers, timeout=120, trust_env=False, verify=False
            )
            served = Served(server, service, stack.enter_context(client))
            served.settled()
            return served

        yield start
