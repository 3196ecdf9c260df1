"""Downloads, against a server on this machine that fails as real ones do."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from voicepath.datasets import fetch, transfer

CONTENT = np.random.default_rng(0).bytes(200_000)
LISTING = f"{hashlib.sha256(CONTENT).hexdigest()} voice001.dat\n".encode()


class Flaky(BaseHTTPRequestHandler):
    """Each request for the file meets the next of the server's `faults`."""

    def do_GET(self):
        self.server.requests.append(self.headers)
        is_file = self.path.endswith(".dat")
        fault = self.server.faults.pop(0) if is_file and self.server.faults else None
        if isinstance(fault, int):
            return self.send_error(fault)
        first = 0 if fault == "no ranges" else int(self.headers.get("Range", "bytes=0-")[6:-1])
        body = CONTENT[first:] if is_file else LISTING
        self.send_response(206 if first else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body[:20_000] if fault == "breaks off" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(transfer, "PAUSES_S", (0, 0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as httpd:
        httpd.requests, httpd.url = [], f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.mark.parametrize("faults", [[503, 429], ["breaks off"] * 6, ["breaks off", "no ranges"]], ids=str)
def test_fetch_retries_resumes_and_says_who_it_is(server, tmp_path, faults):
    server.faults = list(faults)
    fetch("voiced", tmp_path, url=server.url)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"voice001.dat": CONTENT}
    assert all(request["User-Agent"].startswith("voicepath/") for request in server.requests)
    assert ("Range" in server.requests[-1]) == ("breaks off" in faults)


def test_a_later_run_resumes_within_the_file(server, tmp_path):
    server.faults = ["breaks off", *[500] * 4]
    with pytest.raises(ConnectionError, match=r"voice001\.dat.*500"):
        fetch("voiced", tmp_path, url=server.url)
    assert not (tmp_path / "voice001.dat").exists()
    server.faults = []
    fetch("voiced", tmp_path, url=server.url)
    assert server.requests[-1]["Range"] != "bytes=0-"
    assert (tmp_path / "voice001.dat").read_bytes() == CONTENT


def test_a_missing_file_is_not_asked_for_again(server, tmp_path):
    server.faults = [404]
    with pytest.raises(ConnectionError, match="404"):
        fetch("voiced", tmp_path, url=server.url)
    assert len(server.requests) == 2
