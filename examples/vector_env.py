"""A vector environment: three clarifications of one question, scored together on one responder.

python examples/vector_env.py [MODEL]
"""

import sys

import gymnasium

from clarify_env.settings import DEFAULT_MODEL

ACTIONS = ["PF means page fault.", "Read the question as written.", "Be concise."]

if __name__ == "__main__":
    responder = sys.argv[1] if len(sys.argv) > 1 else DEFAULT_MODEL
    envs = gymnasium.make_vec(
        "clarify_env/Clarify-v0", len(ACTIONS), responder=responder, rollouts=8, max_tokens=96, max_turns=1
    )
    envs.reset(seed=0, options={"question": "Why does a high PF rate slow a program down?"})
    _, rewards, _, _, infos = envs.step(ACTIONS)
    envs.close()
    # Each episode ended and restarted in that step, so its last info is under "final_info".
    for action, reward, tokens in zip(ACTIONS, rewards, infos["final_info"]["mean_tokens"], strict=True):
        print(f"Reward: {reward} with {tokens:.0f} tokens a response: {action}")
