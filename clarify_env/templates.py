"""The words that the responder and the agent are shown. Any of them can be replaced."""

import os
from collections.abc import Mapping
from pathlib import Path
from string import Template, ascii_uppercase

import msgspec

from clarify_env.errors import SettingsError
from clarify_env.questions import Question

_RULES = """\
Rules:
1. Leave the question and its options exactly as they are.
2. Do not solve it: no working, and no pointing to an option.
3. Finish with the label "Clarification:" and one short clarification after it."""

# The placeholders that each template must have, then those that it may have.
_PLACEHOLDERS = {
    "responder": ({"question", "clarification"}, {"answer_form"}),
    "clarification": ({"text"}, set()),
    "instruction": ({"question"}, {"model"}),
    "early_feedback": (set(), {"prefix"}),
    "format_feedback": (set(), {"problem"}),
}


class Templates(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Prompts with `$name` placeholders. What is put into them is never itself expanded.

    Attributes:
        responder: Eq. 1, the one prompt of baseline, training and evaluation.
        clarification: What stands for `$clarification` there. The baseline has nothing in its place.
        instruction: The agent's first message.
        early_feedback: Follows a failed early test.
        late_feedback: Follows a late test that alone failed.
        format_feedback: Follows an action that could not be scored.
        qualified: The last observation of an episode that qualified.
    """

    responder: str = (
        '$question\n\n${clarification}Reason step by step, then end with the line "Answer: <$answer_form>".'
    )
    clarification: str = "Clarification: $text\n\n"
    instruction: str = (
        "The question below will be put to the reasoning model $model, which wastes effort on whatever "
        f"it finds ambiguous.\n\nQuestion: $question\n\n{_RULES}\n\n"
        "Which term or condition in the question is unclear, and what does it mean there?"
    )
    early_feedback: str = (
        "The model hesitated as long, or as much, as it does with no clarification. "
        "This is what it wrote on the way to its greatest early doubt:\n\n$prefix\n\n"
        f"Work out what it was unsure of, and write a different clarification that settles it.\n\n{_RULES}"
    )
    late_feedback: str = (
        "The model started better, but its closing checks changed more than its start did. "
        "You may have given too much away or steered its reasoning. "
        f"Write a different clarification that only says what the question means.\n\n{_RULES}"
    )
    format_feedback: str = f"That could not be used: $problem. Try again.\n\n{_RULES}"
    qualified: str = "The clarification qualified."

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            template = Template(getattr(self, name))
            required, optional = _PLACEHOLDERS.get(name, (set(), set()))
            if not template.is_valid():
                raise SettingsError(f"The {name} template has a lone $. Write $$ for a dollar sign.")
            if missing := required - set(template.get_identifiers()):
                raise SettingsError(f"The {name} template lacks the placeholder ${min(missing)}.")
            if unknown := set(template.get_identifiers()) - required - optional:
                raise SettingsError(f"The {name} template has the unknown placeholder ${min(unknown)}.")

    def fill(self, name: str, **values: str) -> str:
        """The named template with its placeholders replaced."""
        return Template(getattr(self, name)).substitute(values)

    def first_message(self, question: Question, model: str) -> str:
        """What the agent reads first: the instruction, with the question and the responder's name."""
        return self.fill("instruction", question=lettered(question), model=model)

    def prompt(self, question: Question, clarification: str | None = None) -> str:
        """Eq. 1: what the responder reads. With no clarification, the baseline prompt."""
        return self.fill(
            "responder",
            question=lettered(question),
            clarification=self.fill("clarification", text=clarification) if clarification else "",
            answer_form="letter" if question.options else "answer",
        )


TemplateSource = Templates | Mapping[str, str] | str | os.PathLike[str] | None


def load_templates(source: TemplateSource) -> Templates:
    """The default templates, with those in a mapping or a TOML file put in their place."""
    try:
        if isinstance(source, str | os.PathLike):
            return msgspec.toml.decode(Path(source).read_text("utf-8-sig"), type=Templates)
        return source if isinstance(source, Templates) else msgspec.convert(source or {}, Templates)
    except (OSError, UnicodeError, msgspec.MsgspecError) as error:
        raise SettingsError(f"Cannot use these templates: {error}") from None


def lettered(question: Question) -> str:
    r"""The question and its options, without its answer.

    >>> lettered(Question("Which?", ("this", "that"), answer="B"))
    'Which?\nA. this\nB. that'
    """
    options = (f"{ascii_uppercase[i]}. {option}" for i, option in enumerate(question.options))
    return "\n".join((question.text, *options))
