"""What `eval`, `study` and `audit` hand back: tables with intervals, plain findings and figures."""

from clarify_env.reports.report import Column, Estimate, Report, Row, Table

__all__ = ["Column", "Estimate", "Report", "Row", "Table"]
