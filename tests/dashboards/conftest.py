import pytest

from dashboard_support import Tab, running_dashboard
from ray_support import family, open_beyond_loopback, recording_proxy


@pytest.fixture(scope="package")
def dashboard(tmp_path_factory):
    """One server for every test, started with settings of the user's that it must overrule."""
    log = tmp_path_factory.mktemp("dashboard") / "errors.log"
    unwise = {
        "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "true",
        "STREAMLIT_SERVER_ENABLE_CORS": "false",
        "STREAMLIT_SERVER_ENABLE_AGENT_API": "true",
    }
    download_models()
    with recording_proxy() as (proxy, requests), running_dashboard(log, **proxy, **unwise) as (server, url):
        yield url
        assert not open_beyond_loopback(family(server.pid))
    assert requests == []
    assert server.returncode == 0
    assert "Traceback" not in log.read_text(), log.read_text()


def download_models():
    """Fetching a model on first use is the only request that the dashboard may rightly cause."""
    from phototrace.commonsense.similarity import embed_words
    from phototrace.models.backbone import load_backbone

    embed_words(["cat"])
    load_backbone()


@pytest.fixture(scope="package")
def _tab(browser, dashboard):
    context = browser.new_context(viewport={"width": 1300, "height": 900})
    yield Tab(context.new_page(), dashboard)
    context.close()


@pytest.fixture
def tab(_tab, db):
    """On an empty database. Each test opens its page from another, so that it is drawn afresh."""
    yield _tab
    _tab.settle()
    assert _tab.page.get_by_test_id("stException").all_inner_texts() == []
    assert [url for url in _tab.requests if not url.startswith((_tab.url, "data:", "blob:"))] == []
    assert _tab.complaints == []
