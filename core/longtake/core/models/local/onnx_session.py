"""Opens an ONNX model on the processor, with its share of the threads and no logging."""

from pathlib import Path

import onnxruntime

from longtake.core.models.local.torch_runtime import THREADS_PER_CALL


def cpu_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = THREADS_PER_CALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
