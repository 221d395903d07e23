"""Any OpenAI-compatible server as a responder."""

from clarify_env.responders.server.responder import ServerResponder

__all__ = ["ServerResponder"]
