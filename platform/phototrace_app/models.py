"""The model registry. Postgres holds each model, and a machine unpacks the ones that it uses under its home."""

import functools
import hashlib
import shutil
from pathlib import Path

from phototrace.errors import UnavailableError
from phototrace.models.embedder import KIND, SHIPPED
from phototrace.models.folder import CARD, WEIGHTS, ModelCard, read_card, read_model_file, write_folder
from phototrace_app import settings
from phototrace_app.database import transaction
from phototrace_db import models as stored
from phototrace_db.models import Model

SHIPPED_NAME = "shipped"


def default_model(kind: str = KIND) -> Path | None:
    """The folder of the user's default model, or None for the shipped one. One small query, so ask each time."""
    with transaction() as session:
        model = stored.default_id(session, kind)
    return _unpacked(model) if model else None


def find_model(name: str | None, kind: str = KIND) -> Path | None:
    """What a `--model` option means: a folder, a stored model's id, `shipped`, or with no name the default."""
    if name is None:
        return default_model(kind)
    if _is_shipped(name):
        return None
    folder = _as_folder(name) or _unpacked(name)
    read_card(folder, kind)
    return folder


def register_model(folder: Path) -> ModelCard:
    card = read_card(folder)
    with transaction() as session:
        stored.store_model(session, card, ((name, read_model_file(folder, card, name)) for name in card.files))
    return card


def register_weights(kind: str, network: str, weights: bytes, model: str | None = None) -> str:
    """For a model that is one file. Returns its id."""
    sha256 = hashlib.sha256(weights).hexdigest()
    card = ModelCard(id=model or f"{kind}-{network}-{sha256[:10]}", kind=kind, network=network, files={WEIGHTS: sha256})
    with transaction() as session:
        stored.store_model(session, card, [(WEIGHTS, weights)])
    return card.id


def list_models() -> list[Model]:
    """Newest first, and the shipped one last."""
    card = read_card(SHIPPED)
    with transaction() as session:
        models, unchanged = stored.list_models(session), stored.default_id(session, KIND) is None
    metrics = card.training.get("metrics", {})
    return [*models, Model(id=card.id, kind=KIND, network=card.network, metrics=metrics, default=unchanged)]


def use_model(name: str, kind: str = KIND) -> str:
    """Makes a stored model, or a folder's, the default of its own kind, and returns that. `kind` is for `shipped`."""
    model = None
    if not _is_shipped(name):
        model = register_model(folder).id if (folder := _as_folder(name)) else name
    with transaction() as session:
        kind = stored.model_card(session, model).kind if model else kind
        stored.choose_default(session, kind, model)
    return kind


def use_previous_model(kind: str = KIND) -> None:
    with transaction() as session:
        stored.undo_default(session, kind)


def remove_model(model: str) -> None:
    with transaction() as session:
        stored.delete_model(session, model)
    shutil.rmtree(_cache(model), ignore_errors=True)


def export_model(model: str, folder: Path) -> None:
    with transaction() as session:
        card = stored.model_card(session, model)
        write_folder(folder, card, ((name, stored.model_file(session, model, name)) for name in card.files))


def _is_shipped(name: str) -> bool:
    return name in (SHIPPED_NAME, read_card(SHIPPED).id)


def _as_folder(name: str) -> Path | None:
    path = Path(name).absolute()
    return (path.parent if path.name == CARD else path) if path.exists() else None


def _unpacked(model: str) -> Path:
    folder = _cache(model)
    try:
        _verify(
            folder,
            tuple(sorted((file.name, file.stat().st_mtime_ns, file.stat().st_size) for file in folder.iterdir())),
        )
    except UnavailableError, OSError:
        export_model(model, folder)
    return folder


@functools.lru_cache(maxsize=16)
def _verify(folder: Path, _stamps: object) -> None:
    """Hashes the files once, and again only if they change."""
    card = read_card(folder)
    for name in card.files:
        read_model_file(folder, card, name)


def _cache(model: str) -> Path:
    return settings.home() / "models" / model
