"""What a recipe file may hold. `docs/training-recipes.md` describes each field."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import asdict

from clarify_env.errors import SettingsError
from clarify_env.questions import Split
from clarify_env.responders import is_model_string, open_responder
from clarify_env.seeds import digest
from clarify_env.settings import ModelOptions, Settings
from clarify_env.templates import Templates

Count = Annotated[int, Meta(ge=1)]
# These change how long or where a run trains, but not what its earlier steps meant.
_FREE_ON_RESUME = {"epochs", "micro_batch", "save_every", "patience", "logger", "gpus"}
_KEY_IN_COMMAND = re.compile(r"""(?:--(?:api|hf)[-_](?:key|token)(?:=|\s++)|_(?:KEY|TOKEN)=)["']?+[^$]""")


class Source(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A seeded subset of a question set. The default side shares no question with what `eval` scores."""

    source: str
    limit: Count | None = None
    split: Split = "train"


class Target(ModelOptions, frozen=True, kw_only=True):
    """A responder to train against, its options, and the command that serves it, which is only shown."""

    model: str
    serve: str | None = None

    def __post_init__(self) -> None:
        if not is_model_string(self.model):
            raise SettingsError("A responder is hf:NAME_OR_FOLDER, vllm:NAME_OR_FOLDER or a server's URL")
        if _KEY_IN_COMMAND.search(self.serve or ""):
            raise SettingsError("serve is printed and stored, so write its key as a $VARIABLE")
        if not self.embedded:
            # This refuses a URL or an api_key_env that holds a key.
            open_responder(self.model, ModelOptions(api_key_env=self.api_key_env))

    @property
    def embedded(self) -> bool:
        """Whether the model runs in the process that uses it."""
        return self.model.startswith(("hf:", "vllm:"))


class Training(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What both trainers understand. The paper gives none of these, so every default is ours."""

    questions_per_step: Count = 32
    samples_per_question: Annotated[int, Meta(ge=2)] = 8
    epochs: Count = 1
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 1e-6
    kl: Annotated[float, Meta(ge=0, le=100)] = 0.0
    temperature: Annotated[float, Meta(gt=0, le=10)] = 1.0
    turn_tokens: Count = 512
    context: Count = 6144
    lora_rank: Annotated[int, Meta(ge=0)] = 0
    micro_batch: Count = 1
    save_every: Count = 1
    patience: Annotated[float, Meta(ge=0, le=1e9)] = 1800.0
    logger: Literal["tensorboard", "wandb"] = "tensorboard"
    gpus: str | int | None = None

    def __post_init__(self) -> None:
        if self.turn_tokens >= self.context:
            raise SettingsError(f"turn_tokens={self.turn_tokens} leaves no room in context={self.context}")
        if self.episodes_per_step % self.micro_batch:
            raise SettingsError(
                f"micro_batch={self.micro_batch} must divide a step's {self.episodes_per_step} episodes"
            )

    @property
    def episodes_per_step(self) -> int:
        """The episodes behind one update."""
        return self.questions_per_step * self.samples_per_question


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A whole training run. `openrlhf` and `trl` hold further options, under that trainer's own names."""

    trainer: Literal["local", "openrlhf"]
    agent: str
    questions: Annotated[list[Source], Meta(min_length=1)]
    responders: Annotated[list[Target], Meta(min_length=1)]
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    cache_dir: str | None = None
    settings: Settings = Settings(require_label=True)
    templates: Templates = Templates()
    training: Training = Training()
    openrlhf: dict[str, Any] = {}
    trl: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if not self.agent.startswith("hf:") or not self.policy:
            raise SettingsError("The agent to train is a Hugging Face model: write hf:NAME_OR_FOLDER")

    @property
    def policy(self) -> str:
        """The name or folder of the model that training starts from."""
        return self.agent.removeprefix("hf:")

    def essence(self) -> dict[str, Any]:
        """What a resumed run must keep. Servers may move, and the run may get longer."""
        kept = {name: getattr(self, name) for name in ("trainer", "agent", "seed", "settings", "templates")}
        return kept | {
            "training": {k: v for k, v in asdict(self.training).items() if k not in _FREE_ON_RESUME}
        }

    def default_folder(self) -> Path:
        """A name made from the recipe, so that a repeated command finds its run again."""
        responders = [(target.model, target.template_switches()) for target in self.responders]
        return Path("runs", f"train-{digest(self.essence(), self.questions, responders)[:8]}")


def flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with dotted names."""
    flags: dict[str, Any] = {}
    for name, value in table.items():
        flags |= flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flags
