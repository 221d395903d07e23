"""What lets the unmodified OpenRLHF trainer run on a CPU.

`site` stands in for CUDA, NCCL and flash-attn, and `engine` for vLLM where it has no CPU build installed.
"""

import os
import socket
from pathlib import Path

HERE = Path(__file__).parent
FLAGS = [
    "openrlhf.ds.attn_implementation=sdpa",
    "openrlhf.vllm.sync_backend=gloo",
    "openrlhf.vllm.enforce_eager=true",
]


def only_loopback():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def environment(vllm=True):
    paths = [str(HERE / "site"), vllm and str(HERE / "engine"), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
