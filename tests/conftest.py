import shutil
import subprocess
import sys

import pytest
from hypothesis import settings
from sqlalchemy import text

from phototrace_app.database import database
from support import SHARED

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `-n`, one worker runs a whole file, or a whole folder where its tests share a server."""
    for item in items:
        folder = item.path.parent.name
        group = folder if folder in ("dashboards", "serving") else f"{folder}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """One state folder, and so one embedded Postgres, for the whole run."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHOTOTRACE_HOME", str(folder))
        patch.delenv("PHOTOTRACE_DATABASE_URL", raising=False)
        patch.delenv("RAY_ADDRESS", raising=False)
        yield folder


@pytest.fixture
def db():
    """The real database, with every table empty."""
    opened = database()
    with opened.transaction() as session:
        tables = session.scalars(
            text("SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename NOT LIKE '%schema_version'")
        )
        session.execute(text(f"TRUNCATE {', '.join(tables)} RESTART IDENTITY CASCADE"))
    return opened


@pytest.fixture
def cli():
    """Runs the real command in a process of its own, and expects success unless `check` is false."""

    def run(*arguments, check=True, **options):
        command = [sys.executable, "-m", "phototrace_cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the public data sets in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, from PATH."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
