"""Agents that write clarifications."""

from clarify_agents.clarifier import Clarified, Clarifier
from clarify_agents.controls import CONTROLS, FixedAgent
from clarify_agents.loading import load_agent
from clarify_agents.optimizer import LLMAgent

__all__ = ["CONTROLS", "Clarified", "Clarifier", "FixedAgent", "LLMAgent", "load_agent"]
