"""What the server refuses. Every request goes to the test's own server on loopback."""

import pytest
from people import day, taught

from driftkeep import limits


@pytest.fixture
def served(serve):
    return serve(taught(), day(1, ["walking"]).drop("label"))


def test_every_route_needs_the_token(served):
    described = served.client.get("/openapi.json").json()["paths"]
    routes = [
        (verb, path.replace("{recording}", "1")) for path in described for verb in described[path]
    ]
    assert {("post", "/api/samples"), ("get", "/api/events")} < set(routes)
    routes += [("get", path) for path in ("/", "/openapi.json", "/assets/none/main.js", "/assets/")]
    del served.client.headers["Authorization"]
    for verb, path in routes:
        for query in ({}, {"token": served.token[:-1]}, {"token": "é"}):
            assert served.client.request(verb, path, params=query).status_code == 401
    page = served.client.get("/", params={"token": served.token})
    assert "script-src 'self';" in page.headers["Content-Security-Policy"]


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(served):
    own, span = str(served.client.base_url).rstrip("/"), {"start": 0, "end": 9, "label": "x"}
    for header, value in [
        ("Host", "other.example"),
        ("Host", "127.0.0.1.other.example"),
        ("Host", "["),
        ("Origin", "http://other.example"),
        ("Origin", "http://127.0.0.1"),
        ("Origin", "null"),
    ]:
        assert (
            header
            in served.ask("recordings/1/labels", span, 403, headers={header: value})["detail"]
        )
    assert served.ask("state", headers={"Origin": own})["steps"] == []


def test_no_file_is_served_or_written_but_those_given(served, tmp_path):
    assets = f"/assets/{served.token}"
    assert served.client.get(f"{assets}/main.js").status_code == 200
    for path in (
        f"{assets}/..%2Fguard.py",
        f"{assets}/%2e%2e/guard.py",
        f"{assets}/{served.path}",
        "/me.dk",
    ):
        assert served.client.get(path).status_code == 404
    for name in ("../out.csv", str(tmp_path / "out.csv"), "..\\out.csv", "..", "a\0.csv"):
        assert "plain file name" in served.ask("files", "x", 400, params={"name": name})["detail"]
    assert not (tmp_path / "out.csv").exists()


def test_an_oversized_body_is_refused_whether_or_not_it_says_so(served, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REQUEST_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 2000)
    for path in ("samples", "recordings/1/labels", "files?name=a.csv"):
        for body in (b"1" * 3000, iter([b"1" * 600] * 5)):
            assert "limit" in served.ask(path, body, 413)["detail"]


def test_too_many_requests_are_refused(served, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REQUESTS_A_SECOND", 1)
    statuses = [served.client.get("/api/events").status_code for _ in range(20)]
    assert statuses[0] == 200
    assert 429 in statuses


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_OPEN_RECORDINGS", "recordings"), ("MAX_OPEN_BYTES", "GiB of signal")]
)
def test_a_file_too_many_is_refused(served, monkeypatch, limit, cause):
    monkeypatch.setattr(f"driftkeep.serve.desk.{limit}", 1)
    body = day(2, ["walking"]).drop("label").write_csv()
    assert f"{cause} can be open" in served.ask("files?name=b.csv", body, 400)["detail"]


def test_a_sender_too_many_is_refused(served, monkeypatch):
    monkeypatch.setattr("driftkeep.serve.phones.MAX_SENDERS", 1)
    body = day(2, ["walking"]).drop("label").head(300).write_csv()
    served.ask("samples?subject=one", body)
    assert "at most 1 senders" in served.ask("samples?subject=two", body, 400)["detail"]
