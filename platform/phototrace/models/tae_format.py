"""What an embedding model is given and gives back, and where the shipped one lies."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

KIND = "tae"
SHIPPED = Path(__file__).with_name("tae")
ONNX = "network.onnx"
PATCH_SIDE = 64
DIMENSIONS = 256

type Patches = NDArray[np.uint8]
"""Shape (n, 64, 64, 3), RGB."""
type Vectors = NDArray[np.float32]
"""Shape (n, dimensions), each of length one."""
