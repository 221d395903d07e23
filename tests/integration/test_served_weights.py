"""How far batching moves a real server's probes, how far other weights do, and a swap in mid-run."""

import asyncio
import shutil
import subprocess
from itertools import combinations

import pytest

from clarify_env.chat import user
from clarify_env.errors import ResponderError
from clarify_env.responders import Request, open_responder
from clarify_env.responders.server.weights import SAME_MODEL_NATS
from tests.integration.servers import checkpoint_folder, free_port, llama_server, vllm_server

pytestmark = pytest.mark.integration

REQUEST = Request([user("Why is the sky blue?")], n=1, temperature=1, max_tokens=4, seed=0, top_logprobs=5)


def write_checkpoint(folder, noise):
    """The model with Gaussian noise in each matrix, as a share of that matrix's spread."""
    import torch
    from safetensors.torch import load_file, save_file

    shutil.copytree(checkpoint_folder(), folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    torch.manual_seed(0)
    weights = {
        name: (w + noise * w.float().std() * torch.randn(w.shape)).to(w.dtype) if w.ndim == 2 else w
        for name, w in load_file(checkpoint_folder() / "model.safetensors").items()
    }
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def serve(kind, folder, noise, port):
    from tests.integration.gguf_export import export_gguf

    checkpoint = write_checkpoint(folder / "model", noise)
    if kind == "vllm-bfloat16":
        return vllm_server(folder / "log", "--model", checkpoint, "--dtype", "bfloat16", port=port)
    served = export_gguf(checkpoint, folder / "float32.gguf")
    if kind == "llama-q8_0":
        command = ["llama-quantize", served, served := folder / "q8_0.gguf", "q8_0", "1"]
        subprocess.run(command, check=True, capture_output=True)
    return llama_server(folder / "log", served, slots=8, port=port)


async def probes(responder, company):
    """A sighting taken while other requests run."""
    others = [Request([user("Go on. " * 9 * (i + 1))], 1, 1.0, 12, company, 0) for i in range(company)]
    *_, sighting = await asyncio.gather(*map(responder.sample, others), responder._survey.sight())
    assert sighting.files
    assert not sighting.dated
    return sighting


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "served").mkdir()
    yield folder
    shutil.rmtree(folder)  # a gigabyte


@pytest.mark.parametrize("kind", ["llama-float32", "llama-q8_0", "vllm-bfloat16"])
async def test_other_weights_under_the_same_name_and_path(kind, folder):
    port = free_port()
    async with open_responder(url := f"http://127.0.0.1:{port}/v1") as responder:
        with serve(kind, folder, 0, port):
            await responder.sample(REQUEST)
            same = [await probes(responder, company) for company in range(5)]
        noise = max(ours.distance(theirs) for ours, theirs in combinations(same, 2))
        print(f"{kind}, batching: {noise:.3f} nats")
        assert noise < SAME_MODEL_NATS
        for share in (0.01, 0.03):
            with serve(kind, folder, share, port):
                with pytest.raises(ResponderError, match=r"has changed .*\(its weights\)"):
                    await responder.sample(REQUEST)
                async with open_responder(url) as other:
                    distance = (await probes(other, 0)).distance(same[0])
            print(f"{kind}, weights moved by {share:.0%}: {distance:.3f} nats")
        assert distance > SAME_MODEL_NATS
        with serve(kind, folder, 0, port):
            await responder.sample(REQUEST)
            async with open_responder(url) as later:
                assert await later.describe() == await responder.describe()
