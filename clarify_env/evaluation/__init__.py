"""Accuracy and tokens of prompting methods against the bare question: the paper's Tables 1 and 4."""

from clarify_env.evaluation.benchmark import Benchmark
from clarify_env.evaluation.early_stopping import EarlyStopping
from clarify_env.evaluation.evolution import EvoPrompt
from clarify_env.evaluation.methods import AgentMethod, FixedText, Method
from clarify_env.evaluation.runner import evaluate
from clarify_env.evaluation.sitting import Candidate

__all__ = [
    "AgentMethod",
    "Benchmark",
    "Candidate",
    "EarlyStopping",
    "EvoPrompt",
    "FixedText",
    "Method",
    "evaluate",
]
