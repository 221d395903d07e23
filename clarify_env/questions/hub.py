"""The paper's four benchmarks, from the Hugging Face Hub."""

from collections.abc import Iterator
from dataclasses import dataclass

from clarify_env.errors import QuestionsError, needs_extra
from clarify_env.questions.files import numbered
from clarify_env.questions.records import Row

_BBH_TASKS = (
    *("boolean_expressions", "causal_judgement", "date_understanding", "disambiguation_qa"),
    *("dyck_languages", "formal_fallacies", "geometric_shapes", "hyperbaton"),
    *(f"logical_deduction_{count}_objects" for count in ("five", "seven", "three")),
    *("movie_recommendation", "multistep_arithmetic_two", "navigate", "object_counting"),
    *("penguins_in_a_table", "reasoning_about_colored_objects", "ruin_names"),
    *("salient_translation_error_detection", "snarks", "sports_understanding", "temporal_sequences"),
    *(f"tracking_shuffled_objects_{count}_objects" for count in ("five", "seven", "three")),
    *("web_of_lies", "word_sorting"),
)


@dataclass(frozen=True, slots=True)
class Benchmark:
    """Where a benchmark's test questions are. `tasks` names its configurations, if it has several."""

    repository: str
    split: str
    tasks: tuple[str, ...] = ("",)

    def rows(self, task: str) -> Iterator[Row]:
        """Download one task, or read it from the cache of `datasets`."""
        with needs_extra("hub", "Loading a benchmark by name"):
            import datasets
        try:
            records = datasets.load_dataset(self.repository, task or None, split=self.split).to_list()
        except Exception as error:  # the Hub's client, its HTTP library and Arrow share no root
            raise QuestionsError(
                f"{self.repository} could not be fetched from the Hugging Face Hub ({error}). "
                "Check the connection, or pass the path of a downloaded copy."
            ) from error
        yield from numbered(records, "row")


BENCHMARKS = {
    "mmlu-pro": Benchmark("TIGER-Lab/MMLU-Pro", "test"),
    "supergpqa": Benchmark("m-a-p/SuperGPQA", "train"),  # its only split
    "bbh": Benchmark("SaylorTwift/bbh", "test", _BBH_TASKS),
    "medqa": Benchmark("GBaker/MedQA-USMLE-4-options-hf", "test"),
}
