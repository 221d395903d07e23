"""Turns and episodes as Rich renderables, for printing, export and `env.render()`."""

from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType, group
from rich.rule import Rule
from rich.text import Text

from clarify_env.templates import lettered
from clarify_env.terminal import inert
from clarify_env.view.chart import EntropyChart
from clarify_env.view.curves import Alignment
from clarify_env.view.palette import Palette
from clarify_env.view.transcript import Transcript
from clarify_env.view.verdict import verdict_text

_RESCORED = "Feedback (as it was given, before rescoring)"


def passage(label: str, text: str, palette: Palette, style: str = "") -> Text:
    """Someone's words under a label."""
    return Text.assemble((label, f"bold {palette.muted}"), "\n", inert(text, style), "\n")


def one_line(text: str, style: str = "") -> Text:
    """Someone's words with their line breaks closed up."""
    return inert(" ".join(text.split()), style)


def question_passage(transcript: Transcript, palette: Palette) -> Text:
    """The question with its options."""
    return passage("Question", lettered(transcript.record.question), palette)


def action_passages(transcript: Transcript, turn: int, palette: Palette, *, whole: bool = True) -> list[Text]:
    """The clarification, and the agent's `whole` output if that holds anything more."""
    action = transcript.dialogue.exchanges[turn].action
    clarification = transcript.record.turns[turn].clarification
    output = [passage("Agent's output", action, palette)] if whole and action.strip() != clarification else []
    return [passage("Clarification", clarification, palette, palette.clarified), *output]


def feedback_passage(transcript: Transcript, turn: int, palette: Palette) -> Text:
    """The exact observation that followed a turn."""
    label = _RESCORED if transcript.rescored else "Feedback"
    return passage(label, transcript.dialogue.exchanges[turn].feedback, palette)


def error_passages(transcript: Transcript, palette: Palette) -> list[Text]:
    """What ended the episode, if it failed."""
    error = transcript.record.error
    return [passage("Error", error, palette, palette.bad)] if error else []


def episode_title(transcript: Transcript, number: int | None = None) -> str:
    """What tells an episode from the others."""
    record = transcript.record
    step = "" if record.step is None else f" · step {record.step}"
    return f"Episode{f' {number}' if number else ''}{step} · {record.question.id}"


@group()
def turn_view(
    transcript: Transcript,
    turn: int,
    palette: Palette,
    alignment: Alignment = Alignment.RELATIVE,
    *,
    whole: bool = True,
    extra: Iterable[RenderableType] = (),
) -> Iterator[RenderableType]:
    """A turn's clarification, curves and verdict. A `whole` one has the agent's output and feedback too."""
    title = f"Turn {turn + 1} of at most {transcript.settings.max_turns}"
    yield Rule(Text(title, "bold"), align="left", style=palette.muted)
    yield from action_passages(transcript, turn, palette, whole=whole)
    if sides := transcript.sides(turn):
        yield Text(f"Mean entropy in nats, by {alignment.caption}", f"bold {palette.muted}")
        yield EntropyChart(sides, alignment, palette)
        yield Text()
    yield verdict_text(transcript, turn, palette) + "\n"
    yield from extra
    if whole:
        yield feedback_passage(transcript, turn, palette)


def episode_view(
    transcript: Transcript, turns: Iterable[RenderableType], palette: Palette, number: int | None = None
) -> Group:
    """The title and the question, and then the given views of turns."""
    title = one_line(episode_title(transcript, number), "bold")
    rule = Rule(title, characters="━", align="left", style=palette.muted)
    return Group(rule, question_passage(transcript, palette), *turns, *error_passages(transcript, palette))
