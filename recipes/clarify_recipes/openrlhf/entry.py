"""The file that `--train.agent_func_path` names. OpenRLHF runs it outside `sys.modules`, so it is bare."""

from openrlhf.utils.agent import AgentExecutorBase

from clarify_recipes.openrlhf.executor import Executor


class AgentExecutor(Executor, AgentExecutorBase):  # type: ignore[misc]
    """Our executor, under the name and base class that OpenRLHF asks for."""
