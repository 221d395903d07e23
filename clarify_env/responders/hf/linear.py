"""CPU linear layers whose weights are laid out once for the small batches of decoding."""

import torch
from torch import Tensor, nn

# Half precision holds a bf16 or fp16 checkpoint exactly, but for the last bits of weights below 6e-5.
_NEGLIGIBLE_ERROR = 2.0**-24


class HalfStoredLinear(nn.Module):
    """Float32 arithmetic on weights stored in 16 bits: decoding waits on memory, and this reads half."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight, linear.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs


class BlockedLinear(nn.Module):
    """Weights in oneDNN's blocked layout, which a plain layer would rebuild on every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight, 16)
        self._bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            inputs, self._packed, self._bias, "none", [], ""
        )
        return outputs


def cpu_has_bfloat16() -> bool:
    """Whether the CPU multiplies bf16 natively. Emulating it is slower than float32."""
    return torch.cpu._is_avx512_bf16_supported()


def pack_linear_layers(model: nn.Module) -> None:
    """Replace a CPU model's linear layers in place, where this machine has a faster kernel."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear:
                setattr(parent, name, _fastest(child))


def _fastest(linear: nn.Linear) -> nn.Module:
    weight = linear.weight
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return linear
    if weight.dtype == torch.float32 and (weight.half() - weight).abs().max() <= _NEGLIGIBLE_ERROR:
        return HalfStoredLinear(linear)
    if weight.dtype == torch.float32 or (weight.dtype == torch.bfloat16 and cpu_has_bfloat16()):
        return BlockedLinear(linear)
    return linear
