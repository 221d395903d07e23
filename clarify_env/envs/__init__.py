"""The episode core as Gymnasium environments: awaitable, blocking and vectorised."""
