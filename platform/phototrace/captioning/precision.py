"""How this machine will round a transformer's arithmetic, told without importing torch where there is no GPU."""

from functools import cache
from pathlib import Path

import cv2

AVX2 = 11
"""OpenCV's number for it."""


@cache
def precision() -> str:
    if Path("/dev/nvidiactl").exists():
        import torch

        if torch.cuda.is_available():
            return "cuda"
    return "int8" if cv2.checkHardwareSupport(AVX2) else "float32"
