"""A loaded model and the thread that generates on it, shared by all who name the same model."""

import threading
from collections import deque
from concurrent.futures import InvalidStateError
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from clarify_env.errors import ClarifyError, ResponderError, SettingsError
from clarify_env.responders.hf.batched import batched_decoder
from clarify_env.responders.hf.job import Job
from clarify_env.responders.hf.linear import cpu_has_bfloat16
from clarify_env.responders.hf.stock import StockDecoder
from clarify_env.responders.tokenizer import checkpoint_fingerprint
from clarify_env.settings import ModelOptions


class Engine:
    """Runs jobs from any thread or event loop. Its own thread lives only while there is work."""

    def __init__(self, model: Any, tokenizer: Any, fingerprint: str, max_rows: int) -> None:
        self.tokenizer = tokenizer
        self.fingerprint = fingerprint
        self.dtype = model.dtype
        self.context: int | None = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        stops = model.generation_config.eos_token_id
        self.stop_ids = {*(stops if isinstance(stops, list) else [stops]), tokenizer.eos_token_id}
        with torch.inference_mode():
            self.decoder = batched_decoder(model) or StockDecoder(model)
        self._max_rows = max_rows
        self._waiting: deque[Job] = deque()
        self._lock = threading.Lock()
        self._working = False

    def submit(self, job: Job) -> None:
        """Queue a job. Its `done` future reports the outcome, and cancelling that drops the job."""
        with self._lock:
            self._waiting.append(job)
            if not self._working:
                self._working = True
                threading.Thread(target=self._work, name="clarify-env-decoder", daemon=False).start()

    @torch.inference_mode()
    def _work(self) -> None:
        running: set[Job] = set()
        while self._has_work(running):
            try:
                while job := self._next_that_fits():
                    running.add(job)
                    self.decoder.admit(job)
                ended, failure = set(self.decoder.step()), None
            except Exception as error:
                self.decoder.clear()
                ended, failure = set(running), _explained(error)
            running -= ended
            for job in ended:
                with suppress(InvalidStateError):  # Cancelled meanwhile.
                    job.done.set_exception(failure) if failure else job.done.set_result(None)

    def _has_work(self, running: set[Job]) -> bool:
        with self._lock:
            self._working = bool(running or self._waiting)
            return self._working

    def _next_that_fits(self) -> Job | None:
        while self._waiting and self._waiting[0].done.cancelled():
            self._waiting.popleft()
        fits = self._waiting and self.decoder.rows + self._waiting[0].request.n <= self._max_rows
        return self._waiting.popleft() if fits else None


def _explained(error: Exception) -> ClarifyError:
    if isinstance(error, ClarifyError):
        return error
    advice = " Lower concurrency or max_tokens." if isinstance(error, torch.OutOfMemoryError) else ""
    explained = ResponderError(f"The embedded model failed: {error}{advice}")
    explained.__cause__ = error
    return explained


_engines: WeakValueDictionary[tuple[object, ...], Engine] = WeakValueDictionary()
_loading = threading.Lock()


def shared_engine(name: str, options: ModelOptions) -> Engine:
    """Load a model, unless an agent or another environment in this process already holds it."""
    try:
        device = torch.device(
            options.device if options.device != "auto" else "cuda" if torch.cuda.is_available() else "cpu"
        )
        emulated = device.type == "cpu" and not cpu_has_bfloat16()
        dtype = "float32" if options.dtype == "auto" and emulated else options.dtype
        with _loading:
            fingerprint = checkpoint_fingerprint(name)
            key = (name, fingerprint, device, dtype, options.concurrency)
            if (engine := _engines.get(key)) is None:
                tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
                model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, trust_remote_code=False)
                model = model.to(device).requires_grad_(False)
                engine = _engines[key] = Engine(model, tokenizer, fingerprint, options.concurrency)
            return engine
    except Exception as error:  # The Hub, safetensors and torch each have errors of their own.
        raise SettingsError(f"Cannot load hf:{name}: {error}") from error
