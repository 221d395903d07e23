"""Starting real servers on loopback, and stopping them."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 1024
START_SECONDS = 600
VLLM_ON_CPU = {
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "TORCHDYNAMO_DISABLE": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
}


def checkpoint_folder():
    from transformers.utils import cached_file

    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        folder = Path(cached_file(MODEL, name)).parent
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def vllm_server(log, *flags, python=sys.executable, port=None):
    # The CPU build's own `vllm` command does not start. Many CPUs emulate bfloat16, slowly.
    command = [python, "-m", "vllm.entrypoints.openai.api_server", "--model", MODEL]
    sizes = ["--max-model-len", str(CONTEXT), "--max-num-seqs", "16", "--max-num-batched-tokens", "16384"]
    return _serve([*command, *sizes, "--dtype", "float32", "--enforce-eager", *flags], log, port)


def llama_server(log, gguf, slots=2, port=None):
    sizes = ["--parallel", str(slots), "--ctx-size", str(slots * CONTEXT), "--threads", "1"]
    return _serve(
        ["llama-server", "--model", str(gguf), *sizes, "--metrics", "--no-webui", "--offline"], log, port
    )


@contextmanager
def _serve(command, log, port):
    port = port or free_port()
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | VLLM_ON_CPU,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _healthy(port):
            assert process.poll() is None, log.read_text()[-4000:]
            assert time.monotonic() < deadline, log.read_text()[-4000:]
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # vLLM's workers can outlive it.
        process.wait()


def _healthy(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
