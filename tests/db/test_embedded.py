import os
import subprocess
import sys

import psutil
import pytest
from sqlalchemy import text

from phototrace_db.connect import Database

HOLD_OPEN = "from phototrace_app.database import database; database(); print(flush=True); input()"


@pytest.fixture(scope="module")
def own_home(tmp_path_factory):
    """Long and with spaces, which Postgres's sockets and launchers dislike."""
    return tmp_path_factory.mktemp("embedded") / ("a long folder name " * 8 + "é")


def start_user(home):
    environment = os.environ | {"PHOTOTRACE_HOME": str(home)}
    return subprocess.Popen(
        [sys.executable, "-c", HOLD_OPEN], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
    )


def server(home):
    return psutil.Process(int((home / "postgres/data/postmaster.pid").read_text().split()[0]))


def has_stopped(process, seconds):
    try:
        process.wait(seconds)
    except psutil.TimeoutExpired:
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_two_commands_share_a_fresh_home_and_the_last_to_leave_stops_it(own_home):
    first, second = start_user(own_home), start_user(own_home)
    assert first.stdout.readline() and second.stdout.readline()
    postgres = server(own_home)
    assert postgres.net_connections("inet") == []
    first.communicate(b"\n")
    assert not has_stopped(postgres, 0.2)
    second.communicate(b"\n")
    assert has_stopped(postgres, 5)
    assert first.returncode == second.returncode == 0


def test_the_server_does_not_outlive_a_killed_command(own_home):
    user = start_user(own_home)
    assert user.stdout.readline()
    postgres = server(own_home)
    user.kill()
    user.communicate()
    assert has_stopped(postgres, 15)


def test_a_stopped_server_is_started_again_with_its_data(own_home):
    database = Database(None, own_home / "postgres")
    with database.transaction() as session:
        session.execute(text("CREATE TABLE kept AS SELECT 7 AS number"))
    postgres = server(own_home)
    postgres.send_signal(3)  # SIGQUIT: Postgres's immediate shutdown, with recovery at the next start.
    assert has_stopped(postgres, 15)
    with database.transaction() as session:
        assert session.scalar(text("SELECT number FROM kept")) == 7
    database.close()
