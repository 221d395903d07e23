"""The `hf:` responder: a transformers model in this process, on a CPU or CUDA."""

from clarify_env.responders.hf.responder import TransformersResponder

__all__ = ["TransformersResponder"]
