"""Whether the reward can be trusted on a responder: what it pays by chance, for what, and how repeatably."""

from clarify_env.audit.runner import audit_reward

__all__ = ["audit_reward"]
