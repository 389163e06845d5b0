"""All the code that uses Streamlit's private parts. `assets/style.css` also leans on its elements' test ids."""

from typing import Any


def set_options(options: dict[str, Any]) -> None:
    """As flags of `streamlit run` would. The public way, `App.run(config=...)`, leaves no place for our guard."""
    from streamlit.web.bootstrap import load_config_options

    load_config_options(options)
