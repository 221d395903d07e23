"""Patches each module as it is first imported, in every process that has this folder on its PYTHONPATH.

Nothing is imported early, so Ray's own helper processes stay light.
"""

import os
import socket
import sys
from contextlib import contextmanager
from importlib.machinery import PathFinder
from types import ModuleType

os.environ.update(
    DS_ACCELERATOR="cpu",
    TORCHDYNAMO_DISABLE="1",
    GLOO_SOCKET_IFNAME="lo",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # Despite its name, this is what puts Ray on loopback.
    RAY_worker_niceness="0",  # At the usual 15, workers starve on a busy machine.
    VLLM_HOST_IP="127.0.0.1",
    VLLM_CPU_OMP_THREADS_BIND="nobind",
)
PATCHES = {}


def around(name):
    """Register a generator that gets the module, and yields where the module's own code is to run."""
    return lambda patch: PATCHES.setdefault(name, contextmanager(patch))


def nothing(*_, **__):
    return None


@around("ray")
def private_cluster(ray):
    yield
    start = ray.init

    def init(**options):
        from ray._private.node import Node

        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise SystemExit("Ray is only started in a network namespace that has nothing but loopback.")
        Node.start_api_server = nothing  # The dashboard's process, which queries cloud metadata addresses.
        pretended = {"num_cpus": 4, "num_gpus": 4, "object_store_memory": 256 << 20}
        return start(**options, **pretended, address="local", include_dashboard=False)

    ray.init = init


@around("openrlhf.models.ring_attn_utils")
def absent_flash_attention(_):
    # Only for this import, or transformers would take it for installed.
    names = ["flash_attn", "flash_attn.bert_padding", "flash_attn.utils", "flash_attn.utils.distributed"]
    for name in names:
        sys.modules[name] = ModuleType(name)
        for function in ("all_gather", "index_first_axis", "pad_input", "rearrange", "unpad_input"):
            setattr(sys.modules[name], function, nothing)
    yield
    for name in names:
        del sys.modules[name]


class CurrentDevice(str):
    """Moves tensors to the CPU, and still makes a valid f"cuda:{device}" for the replay buffer."""

    def __format__(self, _):
        return "0"


def linear_in_float32(inputs, weight, bias=None):
    """OpenRLHF insists on bf16, which a CPU without instructions for it multiplies very slowly."""
    import torch

    wide = torch._C._nn.linear(inputs.float(), weight.float(), None if bias is None else bias.float())
    return wide.to(inputs.dtype)


@around("openrlhf.models")
def absent_cuda(_):
    yield
    import torch

    torch.cuda.current_device = lambda: CurrentDevice("cpu")
    torch.cuda.set_device = torch.cuda.synchronize = torch.cuda.current_stream = nothing
    torch.nn.Linear.forward = lambda self, inputs: linear_in_float32(inputs, self.weight, self.bias)


@around("openrlhf.utils.deepspeed.deepspeed")
def deepspeed_on_cpu(strategy):
    yield
    make_mesh, make_config = strategy.init_device_mesh, strategy.get_train_ds_config

    # DeepSpeed would otherwise spend minutes compiling its own Adam.
    def config_with_torch_adam(*arguments, **options):
        config = make_config(*arguments, **options)
        if optimizer := config.get("optimizer"):
            optimizer["params"]["torch_adam"] = True
        return config

    strategy.init_device_mesh = lambda _, *arguments, **options: make_mesh("cpu", *arguments, **options)
    strategy.get_train_ds_config = config_with_torch_adam


@around("deepspeed")
def no_compiled_collective(deepspeed):
    yield
    sys.modules["deepspeed.comm.torch"].build_shm_op = nothing
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False


class GlooChannel:
    """Carries weights from the trainer's first rank to the engines, as NCCL would."""

    def __init__(self, host, port, rank, size, device):
        from torch import distributed

        self._store = distributed.TCPStore(host, port, size, is_master=rank == 0)
        self._group = distributed.ProcessGroupGloo(self._store, rank, size)

    def broadcast(self, tensor, src, stream=None):
        self._group.broadcast(tensor, src).wait()


@around("openrlhf.utils.distributed_util")
def weights_over_gloo(module):
    yield
    module.stateless_init_process_group = GlooChannel


@around("openrlhf.trainer.ray.vllm_worker_wrap")
def weights_into_cpu_memory(module):
    yield

    def update_weight(worker, name, dtype, shape, empty_cache=False):
        import torch

        received = torch.empty(shape, dtype=dtype)
        worker._model_update_group.broadcast(received, 0)
        worker.model_runner.model.load_weights([(name, received)])

    module.WorkerWrap.update_weight = update_weight


@around("vllm.model_executor.layers.utils")
def updatable_vllm_weights(module):
    # vLLM's CPU build repacks each weight and drops the original, which leaves nothing to update.
    yield
    module.dispatch_cpu_unquantized_gemm = lambda layer, **_: setattr(layer, "cpu_linear", linear_in_float32)


class PatchingFinder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name not in PATCHES or (spec := PathFinder.find_spec(name, path)) is None:
            return None
        execute = spec.loader.exec_module

        def execute_patched(module):
            with PATCHES[name](module):
                execute(module)

        spec.loader.exec_module = execute_patched
        return spec


sys.meta_path.insert(0, PatchingFinder)
