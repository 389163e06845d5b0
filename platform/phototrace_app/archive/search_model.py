"""Which search model is in use."""

from pathlib import Path

from phototrace.retrieval.projection import SHIPPED, SearchModel, load_model
from phototrace_app import settings


def own_model_file() -> Path:
    return settings.home() / "search-model.safetensors"


def current_model() -> SearchModel:
    """The user's own if one has been trained, or else the shipped one."""
    own = own_model_file()
    return load_model(own if own.exists() else SHIPPED)
