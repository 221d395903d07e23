"""The part of a response that answers our question, without reasoning or other questions."""

import re
from itertools import pairwise

from clarify_env.chat import CONTROL_TOKEN, without_reasoning
from clarify_env.grading.markup import without_emphasis
from clarify_env.grading.statements import has_statement
from clarify_env.questions import Question

_OTHER_THINKING_TAG = re.compile(r"<(/?)(?:thinking|thought|reasoning)>|\[(/?)THINK\]")
_NEW_QUESTION = re.compile(
    r"^[#\-\[ ]{0,7}(?:(?:(?:next|new|another)[ ])?(?:question|problem|exercise|q)[ ]?(?P<number>\d{1,3})?"
    r"|user|human|instruction)\]?[ ]?(?::|(?<=\d)[.\n])"
    r"|^the[ ]following[ ]are[ ]multiple[ ]choice"
    r"|\b(?:combin|summari[sz]|consider)\w{1,3}[ ]all[ ](?:the[ ])?(?:questions[ ]and[ ])?answers[:.,]"
    r"|\u603b\u7ed3\u4ee5\u4e0a"  # "summarise the above", into which Qwen models slip
    r"|(?:\?|^options:)\n{1,2}\(?(?-i:A)[.)][ ](?P<first_option>[^\n]{1,40})",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTE_CHARS = 60


def candidate_parts(question: Question, response: str) -> list[str]:
    """The stretches of the reply that may hold its answer, likeliest first.

    Models run on to questions of their own, so the first stretch is the likeliest. Those that number
    their questions from the start are working through a prompt's examples, and ours is their last.
    """
    tagged = _OTHER_THINKING_TAG.sub(lambda tag: f"<{tag[1] or tag[2] or ''}think>", response)
    turns = CONTROL_TOKEN.split(without_reasoning(tagged))
    text = without_emphasis(next((turn for turn in turns if turn.strip()), ""))
    breaks = [found for found in _NEW_QUESTION.finditer(text) if not _repeats_ours(found, question)]
    bounds = [0, *(found.start() for found in breaks), len(text)]
    parts = [text[start:end] for start, end in pairwise(bounds)]
    if breaks and breaks[0]["number"] == "1" and not has_statement(parts[0]):
        parts.reverse()
    return list(dict.fromkeys(parts))  # a model in a loop repeats one part thousands of times


def _repeats_ours(found: re.Match[str], question: Question) -> bool:
    if listed := found["first_option"]:
        ours = question.options[0] if question.options else ""
        return not ours or _letters(listed)[:8].startswith(_letters(ours[:40])[:8])
    if found["number"]:
        return False
    following = found.string[found.end() : found.end() + 2 * _QUOTE_CHARS]
    return _letters(following).startswith(_letters(question.text[:_QUOTE_CHARS]))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
