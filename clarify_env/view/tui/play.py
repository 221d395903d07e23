"""The application of `clarify-env play`: the viewer, with a line in which to write clarifications."""

import time
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.content import Content
from textual.widgets import Input

from clarify_env.view.catalog import Catalog
from clarify_env.view.palette import ThemeName
from clarify_env.view.session import Session
from clarify_env.view.transcript import Transcript
from clarify_env.view.tui.app import ReplayApp
from clarify_env.view.tui.keys import key
from clarify_env.view.tui.notices import errors_shown

_KEYS: list[BindingType] = [
    key("i", "write", "write", "Return to your episode, and write"),
    key("ctrl+n", "next_question", explained="The next question", shown_as="^n"),
    key("ctrl+g", "stop_scoring", explained="Stop the rollouts; no turn is used", shown_as="^g"),
]


class _Entry(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "submit", "send"),
        key("escape", "app.explore", "explore", shown_as="esc"),
        key("ctrl+n", "app.next_question", "next question", shown_as="^n"),
        key("ctrl+g", "app.stop_scoring", "stop", shown_as="^g"),
        key("ctrl+q", "app.quit", "quit", shown_as="^q"),
    ]


class Prompt(Container):
    """The line to write in, under a rule that says what is going on."""


class PlayApp(ReplayApp):
    """Rollouts run in a worker, so every key works meanwhile."""

    BINDINGS: ClassVar[list[BindingType]] = [*_KEYS, *ReplayApp.BINDINGS]

    def __init__(self, session: Session, theme: ThemeName = "dark") -> None:
        super().__init__(Catalog(session.folder), theme=theme)
        self.session = session
        self.entry = _Entry(compact=True, select_on_focus=False)
        self._prompt = Prompt(self.entry)
        self._scoring_since: float | None = None

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._prompt

    async def on_ready(self) -> None:
        await self.action_next_question()
        self.set_interval(1, self._draw_status)

    def help_sections(self) -> dict[str, list[BindingType]]:
        return {"Playing": _KEYS} | super().help_sections()

    def action_write(self) -> None:
        while len(self.screen_stack) > 1:
            self.pop_screen()
        self._show_episode()
        self.turn_to(self.episode_page)
        self.entry.screen.set_focus(self.entry)

    def action_explore(self) -> None:
        (self.episode_page if self.episode_page.display else self.list_page).focus()

    def action_stop_scoring(self) -> None:
        self.workers.cancel_all()
        self._scoring_since = None
        self._draw_status()

    async def action_next_question(self) -> None:
        self.action_stop_scoring()
        with errors_shown(self):
            await self.session.next_question()
            self.entry.clear()
            self.action_write()

    @on(Input.Submitted, "Prompt Input")
    async def _submitted(self, event: Input.Submitted) -> None:
        if self._scoring_since is not None or not self.session.episode:
            return
        if self.session.episode.done:
            await self.action_next_question()
        elif event.value.strip():
            self._scoring_since = time.monotonic()
            self._draw_status()
            self.run_worker(self._score(event.value))

    async def _score(self, action: str) -> None:
        with errors_shown(self):  # The text stays in the line, so that Enter tries again.
            await self.session.step(action)
            if self.entry.value == action:
                self.entry.clear()
            if self.episode_page.number is None:  # Otherwise the player is reading a saved episode.
                self._show_episode()
        self._scoring_since = None
        self._draw_status()

    def _show_episode(self) -> None:
        if self.session.episode:
            self.episode_page.show(Transcript.live(self.session.episode), None)
        self._draw_status()

    def _draw_status(self) -> None:
        if not (episode := self.session.episode):
            return
        if self._scoring_since is not None:
            status = f"Sampling rollouts… {time.monotonic() - self._scoring_since:.0f} s"
        elif episode.done:
            status = f"Reward {episode.turns[-1].reward:g}. Enter starts the next question"
        else:
            status = f"Your clarification · turn {len(episode.turns) + 1} of {episode.settings.max_turns}"
        self._prompt.border_title = Content(status)
        self.entry.placeholder = "" if episode.done else "Say what the question means, without solving it"
