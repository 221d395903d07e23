"""Every error that the library raises on purpose. Messages name the bad value and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager

from clarify_env.extras import install_command


class ClarifyError(Exception):
    """The root of this library's errors."""


class SettingsError(ClarifyError, ValueError):
    """A setting, model string or agent name is not valid."""


class QuestionsError(ClarifyError, ValueError):
    """A question source cannot be read."""


class ResponderError(ClarifyError, RuntimeError):
    """A model could not answer. It never becomes a reward, and the step can be retried."""


class ResponderUnavailableError(ResponderError):
    """The server kept failing in a way that may pass: time-outs, overload, dropped connections."""


class LogprobsError(ResponderError):
    """The model answered, but its logprobs are missing, partial or degenerate."""


class UnscorableQuestionError(ResponderError):
    """This one question cannot be scored, though others may be: a run records it and goes on."""


class ContextLengthError(UnscorableQuestionError):
    """The prompt and the tokens asked for do not fit the model's context."""


class AgentError(ClarifyError, RuntimeError):
    """A user's agent raised, or returned something other than text."""


class StorageError(ClarifyError, OSError):
    """A run folder or the cache cannot be read, written or resumed."""


class MissingExtraError(ClarifyError, ImportError):
    """A feature needs an optional dependency that is not installed."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs the '{extra}' extra ({error.name} is not installed). "
            f"Add it with: {install_command(extra)}"
        ) from error
