"""`phototrace dashboard`: Streamlit in this very process, so that no way of ending it leaves another behind."""

import secrets
import signal
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from phototrace_app.database import database
from phototrace_app.listening import bound
from phototrace_dashboards.guard import DashboardGuard
from phototrace_dashboards.streamlit_internals import set_options

HOST = "127.0.0.1"
MAX_UPLOAD_MEGABYTES = 1000
STOP_SECONDS = 3
# These outrank whatever the user's own Streamlit files and variables say.
OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.allowedOrigins": [],
    "client.disableDataExport": True,  # Streamlit's own export lets a spreadsheet run a file name as a formula.
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    "logger.enableRich": False,
    "logger.level": "error",
    "runner.postScriptGC": False,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableStaticServing": False,
    "server.enableXsrfProtection": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": MAX_UPLOAD_MEGABYTES,
    "theme.base": "light",
    "theme.primaryColor": "#1f5fbf",
    "theme.textColor": "#1c2530",
    "theme.borderColor": "#dde3e9",
    "theme.secondaryBackgroundColor": "#f3f5f8",
    "theme.baseFontSize": 15,
    "theme.metricValueFontSize": "1.7rem",
    "theme.showWidgetBorder": True,
}


def run_dashboard(port: int, announce: Callable[[str], None]) -> None:
    """Returns after SIGINT or SIGTERM."""
    with suppress(KeyboardInterrupt), bound(HOST, port) as listener:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        database()
        token, port = secrets.token_hex(24), listener.getsockname()[1]
        config = uvicorn.Config(
            DashboardGuard(_application(), token, port), log_level="error", timeout_graceful_shutdown=STOP_SECONDS
        )
        config.ws_per_message_deflate = False  # The pictures are compressed already.
        listener.listen()
        announce(f"http://{HOST}:{port}/?token={token}")
        uvicorn.Server(config).run([listener])


def _application() -> Callable:
    import streamlit as st

    set_options(OPTIONS)

    from phototrace_dashboards.app import draw

    return st.App(draw)
