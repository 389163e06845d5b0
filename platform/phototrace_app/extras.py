"""Which optional part of the installation brings a library that is missing."""

import shlex
import sys

LIBRARIES = {
    "check": ("lemminflect", "nltk", "timm", "tokenizers", "torch", "torchvision", "transformers"),
    "cluster": ("ray", "scipy"),
    "dashboard": ("pandas", "streamlit"),
    "demo": ("skimage",),
    "serve": ("fastapi", "fastapi_offline", "prometheus_client", "starlette", "uvicorn"),
    "surf": ("mahotas",),
    "train": ("diffusers", "onnxscript", "optuna", "sklearn"),
}
# These need several libraries, and the first that is missed may belong to a smaller extra.
COMMANDS = {
    "check": ("calibrate", "check", "investigate", "rules"),
    "dashboard": ("dashboard",),
    "serve": ("serve",),
    "train": ("synth", "train", "tune"),
}


def how_to_install(error: ModuleNotFoundError, command: str = "") -> str | None:
    """None where no extra would help."""
    library = (error.name or "").partition(".")[0]
    extras = [extra for extra, libraries in LIBRARIES.items() if library in libraries]
    if not extras:
        return None
    extra = next((extra for extra, commands in COMMANDS.items() if command in commands), extras[0])
    # By this interpreter's own pip, which knows the installed phototrace and so does not look for one on PyPI.
    install = shlex.join([sys.executable, "-m", "pip", "install", f"phototrace[{extra}]"])
    return f"{library} is not installed. Add it with: {install}"
