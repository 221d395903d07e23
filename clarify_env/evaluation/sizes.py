"""Parameter counts, by which Eq. 13 weighs an agent's tokens against the responder's."""

# Active parameters in billions, as the paper gives them.
_KNOWN = {"gpt-oss-120b": 5.1, "qwen3-30b": 3.0, "qwen3-4b": 4.0}


def token_weight(
    agent: str, agent_parameters: float | None, responder: str, responder_parameters: float | None
) -> float | None:
    """P_o / P_r from the counts given or the models' names, or None if one is unknown.

    >>> token_weight("Qwen3-4B-Instruct-2507", None, "Qwen3-30B-A3B-Thinking-2507", None) * 3
    4.0
    >>> token_weight("mine", None, "gpt-oss-120b", None) is None
    True
    """
    ours, theirs = agent_parameters or _known(agent), responder_parameters or _known(responder)
    return ours / theirs if ours and theirs else None


def _known(model: str) -> float | None:
    return next((size for name, size in _KNOWN.items() if name in model.casefold()), None)
