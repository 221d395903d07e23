"""A small world for training: a responder that pays for one planted word, and a policy of a few words."""

from dataclasses import dataclass

import numpy as np

from tests.support.server import WORDS, MockServer

PLANTED = "helpful"
SPECIAL = ["<|im_start|>", "<|im_end|>", "<unk>"]
VOCABULARY = [*SPECIAL, "user", "assistant", "again", "why", PLANTED, *(f"w{i}" for i in range(24))]
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
ROLLOUT_TOKENS = 12


@dataclass
class PlantedServer(MockServer):
    """Every question has the same entropy curve. The planted word makes its early peak sooner and lower."""

    def generate(self, messages, seed, temperature):
        tokens, logits, sampled = super().generate(messages, seed, temperature)
        if "Answer: <" not in (prompt := messages[-1]["content"]):  # A check of the server.
            return tokens, logits, sampled
        sharpness = np.full(ROLLOUT_TOKENS, 5.0)
        sharpness[-2] = 1.0
        sharpness[1 if PLANTED in prompt else 4] = 1.0 if PLANTED in prompt else 0.1
        logits = -sharpness[:, None] * np.arange(len(WORDS))
        return [WORDS[0]] * ROLLOUT_TOKENS, logits, np.zeros(ROLLOUT_TOKENS, int)


def word_tokenizer():
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(VOCABULARY)}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(
        tokenizer_object=words,
        bos_token=SPECIAL[0],
        eos_token=SPECIAL[1],
        pad_token=SPECIAL[1],
        unk_token=SPECIAL[2],
        chat_template=CHAT_TEMPLATE,
    )


def save_policy(folder):
    """A random one-layer Llama, which says each of its 32 words about equally often."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(VOCABULARY), bos_token_id=0, eos_token_id=1, pad_token_id=1, **sizes)
    config.initializer_range = (
        0.05  # LoRA leaves the output layer alone, so it must allow a confident choice.
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    word_tokenizer().save_pretrained(folder)


def write_recipe(folder, trainer, url, questions=4):
    """A recipe of two steps of two-turn episodes, on the policy in `folder / "policy"`."""
    (folder / "questions.jsonl").write_text(
        "".join(f'{{"question": "why w{i}"}}\n' for i in range(questions))
    )
    (folder / "recipe.toml").write_text(f"""
trainer = "{trainer}"
agent = "hf:{folder / "policy"}"
questions = [{{ source = "{folder / "questions.jsonl"}", split = "all" }}]
responders = [{{ model = "{url}", retries = 0 }}]
settings = {{ rollouts = 2, smoothing_window = 1, max_turns = 2, max_tokens = 32, require_label = false }}
templates = {{ instruction = "$question", early_feedback = "again", format_feedback = "again again" }}

[training]
questions_per_step = 2
samples_per_question = 16
micro_batch = 16
learning_rate = 1e-2
turn_tokens = 3
context = 64
patience = 0
""")
    return str(folder / "recipe.toml")
