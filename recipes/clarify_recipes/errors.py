"""The one error that training adds to the library's."""

from clarify_env.errors import ClarifyError


class TrainingError(ClarifyError, RuntimeError):
    """Training stopped early, or changed nothing."""
