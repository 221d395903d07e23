"""Agents that write clarifications."""
