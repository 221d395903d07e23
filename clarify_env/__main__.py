"""`python -m clarify_env` is the `clarify-env` command."""

from clarify_env.cli import main

if __name__ == "__main__":
    main()
