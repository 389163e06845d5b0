"""Running an exported network without torch."""

from typing import Any


def open_onnx(model: bytes) -> Any:
    """A session that uses one core a call, and is safe to share between threads."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
