"""Real clients, and the addresses that they come by."""

import json
import socket
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from tests.serving import running

JAVA = """
import java.net.URI;
import java.net.http.*;
import java.nio.file.Path;

class Post {
    public static void main(String[] args) throws Exception {
        var client = HttpClient.newHttpClient();
        var body = HttpRequest.BodyPublishers.ofFile(Path.of(args[1]));
        var request = HttpRequest.newBuilder(URI.create(args[0])).POST(body).build();
        for (int i = 0; i < 2; i++)
            System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
"""


def test_an_offer_to_upgrade_to_http2_is_ignored(server, life, tmp_path, tool):
    request, url = {"window": life.tolist(), "record": False}, f"{server.url}/predict"
    (tmp_path / "body").write_text(json.dumps(request))
    (tmp_path / "Post.java").write_text(JAVA)
    curl = [
        tool("curl"),
        "-s",
        "--noproxy",
        "*",
        "--http2",
        "-w",
        r"\n",
        "--data-binary",
        "@body",
        url,
        url,
    ]
    chunked = [*curl, "-H", "Transfer-Encoding: chunked"]
    for command in ([tool("java"), "Post.java", url, "body"], curl, chunked):
        replies = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout.splitlines()
        assert list(map(json.loads, replies)) == [server.client.post(url, json=request).json()] * 2


def test_pipelined_requests_are_answered_in_order(server, life):
    bodies = [
        json.dumps({"window": life[:n].tolist(), "cycle": n, "record": False}) for n in [1, 150, 2, 3] * 10
    ]
    offer = "connection: upgrade\r\nupgrade: h2c\r\n"
    heads = [
        f"POST /predict HTTP/1.1\r\n{offer * (i % 3 == 0)}content-length: {len(b)}\r\n\r\n"
        for i, b in enumerate(bodies)
    ]
    with closing(socket.create_connection(("127.0.0.1", server.port), timeout=30)) as connection:
        last = "GET /healthz HTTP/1.1\r\nconnection: close\r\n\r\n"
        connection.sendall("".join([*map(str.__add__, heads, bodies), last]).encode())
        replies = connection.makefile().read()
    assert [int(part.partition(",")[0]) for part in replies.split('"cycle":')[1:]] == [1, 150, 2, 3] * 10


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads memory from /proc")
def test_a_client_that_pipelines_and_never_reads_takes_little_memory():
    def peak():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    with running() as server, closing(socket.create_connection(("127.0.0.1", server.port), 2)) as connection:
        before = peak()
        with suppress(TimeoutError):
            connection.sendall(b"GET /healthz HTTP/1.1\r\n\r\n" * 1_000_000)
        assert server.client.get("/healthz").status_code == 200
        assert peak() - before < 20


def test_the_ipv6_wildcard_takes_ipv4_too():
    with running(host="::", allow_anonymous=True) as server:
        assert httpx.get(f"http://127.0.0.1:{server.port}/readyz", trust_env=False).status_code == 200


def test_kserve_can_name_the_model_and_read_an_open_band(life):
    tensor = {"name": "readings", "datatype": "FP32", "shape": [40, 24], "data": life[:40].tolist()}
    with running("--model_name", "engines") as server:
        assert server.client.get("/v2/").json() == server.client.get("/v2").json()
        assert server.client.get("/v2/models/cmapss").status_code == 404
        reply = server.client.post("/v2/models/engines/infer", json={"inputs": [tensor]}).json()
    (band,) = (output["data"] for output in reply["outputs"] if output["name"] == "rul_band")
    assert (reply["model_name"], band[1]) == ("engines", 3.4e38)
