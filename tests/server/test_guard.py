import http.client
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fewface.server.guard import MAX_BODY, Limits
from fewface.server.routes import recognising
from fewface.server.sites import Sites

MULTIPART = "multipart/form-data; boundary=x"
PART = b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'


def announce(server, length, token=None):
    """Starts an upload, and sends none of its body."""
    connection = http.client.HTTPConnection("127.0.0.1", server.client.base_url.port, timeout=30)
    connection.putrequest("POST", "/api/identify")
    connection.putheader("Authorization", f"Bearer {token or server.token}")
    connection.putheader("Content-Type", MULTIPART)
    connection.putheader("Content-Length", length)
    connection.endheaders()
    return closing(connection)


def comes_to(status, request):
    """The server learns of another connection's doings a moment later."""
    deadline = time.monotonic() + 30
    while request().status_code != status:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_every_route_but_health_needs_the_token_and_says_so(server):
    paths = server.client.get("/openapi.json").json()["paths"]
    assert "security" not in paths.pop("/api/health")["get"]
    routes = [(method, path, about) for path in paths for method, about in paths[path].items()]
    assert len(routes) >= 10
    wrong = [b"", b"Bearer", b"Bearer wrong", b"Bearer \xe9", f"Basic {server.token}".encode()]
    for method, path, about in routes:
        assert about["security"]
        for value in wrong:
            answer = server.client.request(
                method,
                path.replace("{id}", "1"),
                headers={"Authorization": value},
                params={"token": server.token},
            )
            assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_what_is_public_holds_no_face_name_or_token(server):
    del server.client.headers["Authorization"]
    assert server.client.get("/api/health").json() == {"status": "ok"}
    for path in ["/", "/openapi.json", "/static/main.js"]:
        answer = server.client.get(path)
        assert answer.status_code == 200
        assert server.token not in answer.text
    for path in ["/static/%2e%2e/api/people", "/static/%2e%2e/guard.py", "/docs", "/redoc"]:
        assert server.client.get(path).status_code in {401, 404}


def test_every_answer_has_the_strict_policy_and_is_not_cached(server):
    refused = server.client.get("/", headers={"Host": "other.example"})
    for answer in [refused, *map(server.client.get, ["/", "/api/photos/1", "/api/photos/999"])]:
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["Cache-Control"] == "no-store"


def test_other_sites_are_refused_even_with_the_token(server):
    def forget(**headers):
        return server.client.post("/api/forget", data={"name": "s1"}, headers=headers).status_code

    assert forget(Host="other.example") == 403
    assert forget(Host="other.example", Origin="http://other.example") == 403
    for origin in ["http://other.example", "null", "", "http://127.0.0.1:1", server.address + "x"]:
        assert forget(Origin=origin) == 403
    assert "s1" in server.listed()
    assert forget(Origin=server.address.rstrip("/")) == 200


@pytest.mark.parametrize(
    ("header", "listening_on", "own"),
    [
        ("localhost:9000", "127.0.0.1", True),
        ("[::1]:8000", "::1", True),
        ("[::1]", "::1", True),
        ("desk.example:8000", "Desk.example", True),
        ("192.0.2.7:8000", "0.0.0.0", True),
        (f"{socket.gethostname().lower()}:8000", "::", True),
        ("192.0.2.7:8000", "127.0.0.1", False),
        ("", "127.0.0.1", False),
        ("localhost.other.example", "127.0.0.1", False),
        ("localhost:80@other.example", "127.0.0.1", False),
        ("127.0.0.1.other.example", "0.0.0.0", False),
    ],
)
def test_which_hosts_are_the_servers_own(header, listening_on, own):
    assert Sites(listening_on).is_own(header) is own


def test_only_the_allowed_hosts_and_origins_are_added_and_still_need_the_token(serve, gallery):
    hosts = ["Photos.example", "my_app:8000", "föto.example", "[fd00::1]", "fd00::2"]
    server = serve(gallery, hosts=hosts, origins=["HTTPS://App.example:443/", "http://[::1]:5173"])

    def get(**headers):
        return server.client.get("/api/people", headers=headers)

    for host in ["photos.example:8443", "my_app", "xn--fto-sna.example", "[fd00::1]", "[fd00::2]"]:
        assert get(Host=host, Origin=f"https://{host}").status_code == 200
    for host in ["app.example", "a.photos.example", "photos.example.org"]:
        assert "--allow-host" in get(Host=host).json()["error"]
    for origin in ["https://app.example", "http://[::1]:5173"]:
        assert get(Origin=origin).headers["Access-Control-Allow-Origin"] == origin
        assert get(Origin=origin, Authorization="").status_code == 401
    for origin in ["http://app.example", "https://app.example:444", "https://photos.example"]:
        refused = get(Origin=origin)
        assert "--allow-origin" in refused.json()["error"]
        assert "Access-Control-Allow-Origin" not in refused.headers


@pytest.mark.parametrize(
    ("length", "token", "status"), [(MAX_BODY + 1, None, 413), (1000, "wrong", 401)]
)
def test_a_request_is_refused_before_its_body_is_sent(server, length, token, status):
    with announce(server, length, token) as connection:
        assert connection.getresponse().status == status


def test_a_body_of_unstated_length_is_held_to_the_limit(serve, gallery, orl):
    server = serve(gallery, Limits(requests=2, body=2**20, bodies=2**20))

    def send(*chunks):
        body = iter([PART, *chunks, b"\r\n--x--\r\n"])
        return server.client.post(
            "/api/identify", content=body, headers={"Content-Type": MULTIPART}
        )

    assert send(*[bytes(2**16)] * 100).status_code == 413
    assert send((orl / "s1/1.pgm").read_bytes()).json()["faces"][0]["label"] == "s1"


def test_overload_is_refused_while_the_loop_stays_free(serve, gallery, orl, monkeypatch):
    server, picture = serve(gallery, Limits(requests=4)), orl / "s1/1.pgm"
    go_on, read = threading.Event(), recognising.read_picture
    monkeypatch.setattr(recognising, "read_picture", lambda file: go_on.wait(30) and read(file))
    with ThreadPoolExecutor(10) as pool:
        pending = [pool.submit(server.identify, picture) for _ in range(10)]
        deadline = time.monotonic() + 30
        while sum(each.done() for each in pending) < 6 and time.monotonic() < deadline:
            time.sleep(0.02)
        health = server.client.get("/api/health")
        go_on.set()
    answers = [each.result() for each in pending]
    assert health.status_code == 200
    assert sorted(answer.status_code for answer in answers) == [200] * 4 + [503] * 6
    assert {answer.headers["Retry-After"] for answer in answers if answer.is_error} == {"1"}
    assert server.identify(picture).status_code == 200


def test_uploads_share_one_budget_which_a_lost_client_gives_back(serve, gallery, orl):
    server, picture = serve(gallery, Limits(requests=9, bodies=2**20)), orl / "s1/1.pgm"
    with announce(server, 2**20 - 1000):
        # It has been admitted by the time that a later request is answered.
        server.client.get("/api/health")
        comes_to(503, lambda: server.identify(picture))
    comes_to(200, lambda: server.identify(picture))


def test_a_trickling_upload_loses_its_place(serve, gallery):
    server = serve(gallery, Limits(requests=1, silence=0.5))
    with announce(server, 10**6) as connection:
        connection.send(PART)
        for _ in range(600):
            if select.select([connection.sock], [], [], 0.05)[0]:
                break
            connection.send(b".")
        else:
            pytest.fail("The upload was never cut short.")
        comes_to(200, lambda: server.client.get("/api/people"))


def test_a_stalled_upload_loses_its_place(serve, gallery):
    server = serve(gallery, Limits(requests=1, silence=0.1))
    with announce(server, 1000) as connection:
        assert connection.getresponse().status == 408
        comes_to(200, lambda: server.client.get("/api/people"))
