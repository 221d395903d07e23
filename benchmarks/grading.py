"""Compare `grade` with the benchmarks' own rules on recorded responses (see docs/grading.md).

Usage: python benchmarks/grading.py RESPONSES_FOLDER [--show]
"""

import argparse
import hashlib
import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

from clarify_env.grading import Grade, grade
from clarify_env.questions import Question, load_questions

Record = dict[str, Any]


def read(path: Path) -> list[Record]:
    """The records of a JSONL file."""
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def half(record: Record) -> str:
    """The rules were first written from the tuning half alone. A question's responses share a half."""
    return "held out" if hashlib.sha256(record["question"].encode()).digest()[0] % 2 else "tuning"


def graded(record: Record) -> Grade:
    """Grade a response against its own options and gold answer."""
    fields = {"question": record["question"], "options": record["options"], "answer": record["gold"]}
    return grade(load_questions([fields])[0], record["response"])


def report_labelled(records: list[Record]) -> None:
    """Misreads against model-made labels of what each response chose."""
    clear = [record for record in records if record["label_kind"] != "ambiguous"]
    ours = sum(graded(record).prediction != record["label"] for record in clear)
    official = sum(record["official_regex_pred"] != record["label"] for record in clear)
    print(f"MMLU-Pro, {len(clear)} model-labelled: we misread {ours}, the official rule {official}")


def report_mmlu_pro(records: list[Record], show: bool) -> None:
    """Where our letter differs from the official script's, on the randomly drawn responses."""
    counts: dict[str, Counter[str]] = {"tuning": Counter(), "held out": Counter()}
    for line, record in enumerate(records, 1):
        if record["sample"] != "random":
            continue
        ours, official = graded(record).prediction, record["official_regex_pred"]
        if ours == official:
            outcome = "same letter" if ours else "neither"
        else:
            outcome = "other letter" if ours and official else "only ours" if ours else "only official"
        counts[half(record)][outcome] += 1
        if show and outcome != "same letter" and half(record) == "held out":
            print(f"  line {line}: ours {ours}, official {official}: {record['response'][-160:]!r}")
    for name, count in counts.items():
        print(f"MMLU-Pro, {name}, {count.total()} responses: {dict(count.most_common())}")


def report_agreement(name: str, records: list[Record], published: list[bool]) -> None:
    """How often our verdict is the publishers'."""
    pairs = [(half(r), graded(r).correct == theirs) for r, theirs in zip(records, published, strict=True)]
    for side in ("tuning", "held out"):
        agreed = [same for found, same in pairs if found == side]
        print(f"{name}, {side}: the same verdict on {sum(agreed)} of {len(agreed)}")


def bbh_authors_verdict(record: Record) -> bool:
    """The text after the last "answer is ", less one full stop, compared exactly."""
    stated: str = record["response"].rpartition("answer is ")[2].strip().removesuffix(".")
    return bool(stated == record["gold"])


def report_speed(records: list[Record]) -> None:
    """Processor time on real responses, and on degenerate ones of two lengths."""
    pairs = [(Question(r["question"], tuple(r["options"]), r["gold"]), r["response"]) for r in records]
    print(f"Real responses: {seconds(pairs) / len(pairs) * 1000:.2f} ms each")
    units = (" ", "\n", "(", "1", "answer is x ", "\\boxed{", "\nQ: x")
    for size in (100_000, 1_000_000):
        slowest = max(seconds([(pairs[0][0], unit * (size // len(unit)))]) for unit in units)
        print(f"Slowest of {len(units)} degenerate responses of {size:,} characters: {slowest:.2f} s")


def seconds(pairs: list[tuple[Question, str]]) -> float:
    """The processor time to grade these responses."""
    started = time.process_time()
    for question, response in pairs:
        grade(question, response)
    return time.process_time() - started


def main() -> None:
    """Print every figure in docs/grading.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="list held-out responses that need reading")
    arguments = parser.parse_args()
    mmlu_pro, labelled, bbh, medqa = (
        read(arguments.folder / f"{name}.jsonl")
        for name in ("mmlu_pro", "mmlu_pro_model_labelled", "bbh", "medqa")
    )
    report_labelled(labelled)
    report_mmlu_pro(mmlu_pro, arguments.show)
    report_agreement("BBH", bbh, [bbh_authors_verdict(record) for record in bbh])
    report_agreement("MedQA", medqa, [record["published_correct"] for record in medqa])
    report_speed(mmlu_pro)


if __name__ == "__main__":
    main()
