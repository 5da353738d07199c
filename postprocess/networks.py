"""Opening a network for ONNX Runtime, on this machine alone."""

import os
from pathlib import Path
from typing import Any

_ACCELERATORS = ("CUDAExecutionProvider", "DmlExecutionProvider")
_FATAL_ONLY = 4


def open_network(path: Path, threads: int = 1, accelerated: bool = False) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Once loaded without this, ONNX Runtime reports its use to its maker.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, _FATAL_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [name for name in _ACCELERATORS if accelerated and name in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(
        path, options, [*providers, "CPUExecutionProvider"], read_config_from_model=False
    )
