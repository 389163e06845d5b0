"""Which search model is in use. One that a user trained lies in the registry, like every other model."""

from contextlib import suppress

from phototrace.models.folder import WEIGHTS
from phototrace.retrieval.projection import KIND, SHIPPED, SearchModel, load_model
from phototrace_app import settings
from phototrace_app.models import default_model, register_weights, use_model


def current_model() -> SearchModel:
    adopt_loose_model()
    folder = default_model(KIND)
    return load_model(folder / WEIGHTS if folder else SHIPPED)


def use_search_model(model: SearchModel) -> None:
    use_model(register_weights(KIND, "projection", model.to_bytes(), model.id), KIND)


def adopt_loose_model() -> None:
    """Release 0.2.0 kept the model as a file in the home, where no backup reached it."""
    if (loose := settings.home() / "search-model.safetensors").exists():
        use_search_model(load_model(loose))
        with suppress(FileNotFoundError):  # Another command has adopted it too.
            loose.rename(loose.with_suffix(".adopted"))
