"""Your own agent on `env.step()`.

python examples/custom_agent.py [MODEL]
clarify-env run --agent examples/custom_agent.py:spell_out --max-tokens 128
"""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium

from clarify_env.chat import Message
from clarify_env.settings import DEFAULT_MODEL

MEANINGS = {"PF": ["page fault", "power factor"], "MS": ["mitral stenosis", "multiple sclerosis"]}


def spell_out(chat: Sequence[Message], info: Mapping[str, Any]) -> str:
    """Spell out the initialisms that a glossary knows, trying another meaning on each turn."""
    terms = dict.fromkeys(word for word in re.findall(r"\w+", info["question"]) if word in MEANINGS)
    meanings = [f"{term} means {MEANINGS[term][info['turn'] % len(MEANINGS[term])]}." for term in terms]
    return "Clarification: " + (" ".join(meanings) or "Every term has its usual meaning.")


if __name__ == "__main__":
    responder = sys.argv[1] if len(sys.argv) > 1 else DEFAULT_MODEL
    with gymnasium.make("clarify_env/Clarify-v0", responder=responder, rollouts=8, max_tokens=96) as env:
        _, info = env.reset(seed=0, options={"question": "Why does a high PF rate slow a program down?"})
        terminated = False
        while not terminated:
            _, reward, terminated, _, info = env.step(spell_out([], info))
            print(f"{info['clarification']} Early peak {info['delta_p_early']:+.1f} tokens sooner.")
        print(f"Reward: {reward}")
