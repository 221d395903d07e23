"""The program that the launcher runs, with a prepared training folder as its argument."""

import sys

from clarify_env.errors import ClarifyError
from clarify_recipes.local.grpo import train
from clarify_recipes.plan import Layout

if __name__ == "__main__":
    try:
        train(Layout(sys.argv[1]))
    except ClarifyError as error:
        sys.exit(str(error))
