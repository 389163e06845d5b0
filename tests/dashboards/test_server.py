import signal
import socket
from contextlib import closing
from urllib.parse import urlsplit

import httpx
import psycopg2
import pytest

from dashboard_support import running_dashboard
from ray_support import family, survivors

STREAM = "/_stcore/stream"
HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "YSBzaXh0ZWVuLWJ5dGUgaw==",
}


def status(address, headers, method="GET", path="/"):
    with httpx.stream(
        method, httpx.URL(address).copy_with(path=path), headers=headers, trust_env=False, timeout=60
    ) as response:
        return response.status_code


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_pages_are_refused(dashboard, headers):
    assert status(dashboard, headers) == 403
    assert status(dashboard, headers, "PUT", "/_stcore/upload_file/a/b") == 403
    assert status(dashboard, HANDSHAKE | headers, path=STREAM) == 403


def test_its_own_page_and_a_followed_link_are_answered(dashboard):
    assert status(dashboard, HANDSHAKE | {"Origin": dashboard.partition("/?")[0]}, path=STREAM) == 101
    assert status(dashboard, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}) == 200
    assert "frame-ancestors 'none'" in httpx.get(dashboard, trust_env=False).headers["content-security-policy"]
    settings = httpx.get(httpx.URL(dashboard).copy_with(path="/_stcore/host-config"), trust_env=False)
    assert settings.json()["allowedOrigins"] == []


def test_only_the_printed_address_lets_a_user_in(dashboard, tab):
    for address in (tab.url, f"{tab.url}/?token=", f"{tab.url}/?token=é", dashboard[:-1]):
        assert status(address, {}) == status(address, HANDSHAKE, path=STREAM) == 403
        assert status(address, {}, path="/media/a.jpg") == status(address, {}, "PUT", "/_stcore/upload_file/a/b") == 403
    tab.page.goto(dashboard)
    tab.page.wait_for_url(lambda url: "token" not in url)
    assert tab.page.reload().status == 200


def test_a_database_that_is_down_is_one_line_until_it_is_back(tab, db):
    tab.open("Check")
    with closing(psycopg2.connect(host=str(db.embedded.join()), user="postgres", dbname="template1")) as admin:
        admin.autocommit = True
        try:
            admin.cursor().execute("ALTER DATABASE postgres ALLOW_CONNECTIONS false")
            admin.cursor().execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'postgres'"
            )
            tab.open("Provenance results")
            tab.sees("Error: cannot use the database")
        finally:
            admin.cursor().execute("ALTER DATABASE postgres ALLOW_CONNECTIONS true")
    tab.open("Detection results")
    tab.sees("No evaluations of the check yet")


def test_a_port_in_use_is_one_line(cli, dashboard):
    done = cli("dashboard", "--port", urlsplit(dashboard).port, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("error: cannot listen on 127.0.0.1") and done.stderr.count("\n") == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_command(ending, tmp_path_factory, tmp_path):
    """SIGTERM ends the other tests' server."""
    home = tmp_path_factory.getbasetemp() / "dashboard home"
    with running_dashboard(tmp_path / "errors.log", PHOTOTRACE_HOME=str(home)) as (server, url):
        assert status(url.partition("?")[0], {}, path="/_stcore/health") == 200
        processes = family(server.pid)
        assert any(process.name() == "postgres" for process in processes)
        server.send_signal(ending)
        assert server.wait(60) == (0 if ending == signal.SIGINT else -ending)
    assert survivors(processes, 60) == []
    assert (tmp_path / "errors.log").read_text() == ""
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(url).port))
