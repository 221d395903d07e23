"""From cells to the report's tables."""

from collections.abc import Iterator, Sequence
from functools import partial

from clarify_env.evaluation.cell import Cell, Comparison, Entry, efficiency, mean
from clarify_env.evaluation.findings import caveats, standing, verdict
from clarify_env.evaluation.methods import AgentMethod, FixedText, Method
from clarify_env.evaluation.plot import draw_tradeoff
from clarify_env.reports import Column, Report, Row, Table
from clarify_env.reports.report import Cell as Value

_SECTION = "{responder} on {benchmark}, n = {questions:,}"
_METHOD = Column("method", "Method")
_RESULTS = [
    Column("accuracy", "Accuracy", ".1%"),
    Column("accuracy_change", "vs pure", "+.1%"),
    Column("tokens", "Tokens", ",.1f"),
    Column("token_change", "vs pure", "+.0%"),
    Column("efficiency", "Eff.", ".2f"),
]
_TOTALS = [
    Column("agent_tokens", "Agent's", ",.1f"),
    Column("total_tokens", "Total", ",.1f"),
    Column("total_token_change", "vs pure", "+.0%"),
    Column("total_efficiency", "Eff.", ".2f"),
    Column("extra_prompt_tokens", "Extra prompt", "+,.1f"),
]
_COUNTS = [
    Column("unparsed", "Unparsed", ","),
    Column("cut_off", "Cut off", ","),
    Column("stopped_early", "Stopped early", ","),
    Column("failed", "Failed", ","),
    Column("unusable_clarifications", "Not clarified", ","),
]
_RIVALS = [
    Column("rival", "Against"),
    Column("accuracy_change", "Accuracy", "+.1%"),
    Column("token_change", "Tokens", "+.0%"),
    Column("total_token_change", "Total tokens", "+.0%"),
]
_TUNING = [Column("tuning_tokens", "Tokens", ","), Column("tuned", "Result")]


def build_report(cells: Sequence[Cell], methods: Sequence[Method]) -> Report:
    """Tables, a sentence for each comparison, and the plot."""
    several = len({cell.responder for cell in cells}) > 1
    results: list[Row] = []
    rivals: list[Row] = []
    findings = []
    for cell in cells:
        pure, sentences = cell.entries[0], []
        results.append(_place(cell, pure) | _figures(pure, pure))
        for entry in cell.entries[1:]:
            comparison = Comparison.of(entry, pure)
            results.append(_place(cell, entry) | _figures(entry, pure) | _changes(comparison))
            sentences.append(verdict(entry.method.name, comparison))
        tricks = [entry for entry in cell.entries if isinstance(entry.method, FixedText)]
        for agent in (entry for entry in cell.entries if isinstance(entry.method, AgentMethod) and tricks):
            against = {trick.method.name: Comparison.of(agent, trick) for trick in tricks}
            rivals += [_place(cell, agent) | {"rival": name} | _changes(c) for name, c in against.items()]
            sentences.append(standing(agent.method.name, against))
        where = f"{cell.responder}, {cell.benchmark.name}" if several else cell.benchmark.name
        findings += [f"[{where}] {sentence}" for sentence in (*sentences, *caveats(cell, methods))]

    tuned = [row for row in results if row["tuned"]]
    tables = [
        Table("results", "Accuracy and tokens", results, [_METHOD, *_RESULTS], _SECTION),
        _part("totals", "Total tokens", results, _TOTALS),
        _part("counts", "Without an answer", results, _COUNTS),
        _part("rivals", "Against the cheap tricks", rivals, _RIVALS),
        _part("tuning", "Tuning, paid for once", tuned, _TUNING),
        Table("responses", "Every response", [row for cell in cells for row in _response_rows(cell)]),
    ]
    graded = [row for row in results if row["accuracy"] and row["tokens"]]
    figures = {"accuracy-against-tokens": partial(draw_tradeoff, graded)} if graded else {}
    return Report([table for table in tables if table.rows], findings, figures=figures)


def _part(name: str, title: str, rows: Sequence[Row], columns: Sequence[Column]) -> Table:
    keys = ["responder", "benchmark", "questions", "method", *(column.key for column in columns)]
    return Table(
        name, title, [{key: row.get(key) for key in keys} for row in rows], [_METHOD, *columns], _SECTION
    )


def _place(cell: Cell, entry: Entry) -> dict[str, Value]:
    return {
        "responder": cell.responder,
        "benchmark": cell.benchmark.name,
        "questions": len(cell.questions),
        "method": entry.method.name,
    }


def _figures(entry: Entry, pure: Entry) -> dict[str, Value]:
    responses = [outcome.response for outcome in entry.outcomes]
    tokens, total = mean(entry.tokens), mean(entry.total_tokens)
    return {
        "accuracy": entry.accuracy,
        "tokens": tokens,
        "efficiency": efficiency(entry.accuracy, tokens),
        "agent_tokens": mean(entry.agent_tokens),
        "total_tokens": total,
        "total_efficiency": efficiency(entry.accuracy, total),
        "extra_prompt_tokens": mean(entry.prompt_tokens - pure.prompt_tokens),
        "unparsed": sum(outcome.ending == "unparsed" for outcome in entry.outcomes),
        "cut_off": sum(response.cut for response in responses),
        "stopped_early": sum(response.stopped_early for response in responses),
        "failed": sum(response.error is not None for response in responses),
        "unusable_clarifications": sum(outcome.unusable for outcome in entry.outcomes),
        "tuned": entry.prepared.tuned,
        "tuning_tokens": entry.prepared.tuning_tokens,
    }


def _changes(comparison: Comparison) -> dict[str, Value]:
    return {
        "accuracy_change": comparison.accuracy,
        "token_change": comparison.tokens,
        "total_token_change": comparison.total_tokens,
    }


def _response_rows(cell: Cell) -> Iterator[Row]:
    for entry in cell.entries:
        for question, outcome in zip(cell.questions, entry.outcomes, strict=True):
            yield _place(cell, entry) | {
                "question_id": question.id,
                "clarification": outcome.clarification,
                "answer": question.answer,
                "prediction": outcome.prediction,
                "correct": outcome.correct,
                "ending": outcome.ending,
                "tokens": outcome.response.tokens,
                "agent_tokens": outcome.agent_tokens,
                "error": outcome.response.error,
                "item": outcome.item,
            }
