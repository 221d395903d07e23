"""A question's options, from the forms in which sources hold them."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from string import ascii_uppercase

from clarify_env.errors import QuestionsError
from clarify_env.questions.cells import cell_text

_LETTERED = re.compile(r"\(?([A-Za-z])[.):]\s+(\S.*)", re.DOTALL)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_INLINE_HEADING = "\nOptions:\n"


def read_options(value: object) -> tuple[str, ...]:
    """Options from a list, a mapping by letter, or one cell that spells either out.

    >>> read_options({"B": "no", "A": "yes"}), read_options("A) yes | B) no")
    (('yes', 'no'), ('yes', 'no'))
    """
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = _split_cell(cell_text(value, "options"))
    if isinstance(value, Mapping):
        value = _in_letter_order(value)
    options = [cell_text(option, "option") for option in value]
    while options and not options[-1]:
        options.pop()
    if len(options) == 1 or len(options) > len(ascii_uppercase):
        raise QuestionsError(
            f"a question takes 2 to 26 options, not {len(options)}: {options!r:.80}. "
            "Within one cell, separate them with | or write a JSON list."
        )
    if "" in options:
        raise QuestionsError(
            f"option {ascii_uppercase[options.index('')]} is empty, but a later one is not. Fill the gap."
        )
    return _without_letters(options) or tuple(options)


def split_inline_options(text: str) -> tuple[str, tuple[str, ...]]:
    r"""Take a BBH-style closing list out of the text, if it is lettered in order.

    >>> split_inline_options("Which?\nOptions:\n(A) this\n(B) that")
    ('Which?', ('this', 'that'))
    """
    stem, _, listing = text.rpartition(_INLINE_HEADING)
    options = _without_letters(listing.split("\n")) if stem else ()
    return (stem.rstrip(), options) if len(options) > 1 else (text, ())


def _without_letters(options: Sequence[str]) -> tuple[str, ...]:
    """The options less their own 'A.', 'B.', ...; nothing unless all have one."""
    bare = []
    for letter, option in zip(ascii_uppercase, options, strict=False):
        match = _LETTERED.fullmatch(option.strip())
        if not match or match[1].upper() != letter:
            return ()
        bare.append(match[2])
    return tuple(bare) if len(bare) == len(options) else ()


def _in_letter_order(options: Mapping[object, object]) -> list[object]:
    by_letter = {str(key).strip("(). ").upper(): option for key, option in options.items()}
    letters = ascii_uppercase[: len(options)]
    if by_letter.keys() != set(letters):
        raise QuestionsError(f"the options' keys must be A, B, C and so on, not {list(options)!r:.80}.")
    return [by_letter[letter] for letter in letters]


def _split_cell(cell: str) -> Iterable[object]:
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            parsed: Iterable[object] = json.loads(cell, parse_float=str)
            return parsed
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            if (parsed_repr := _parse_repr(cell)) is not None:
                return parsed_repr
    separator = next((mark for mark in "\n|" if mark in cell), ";")
    return cell.split(separator)


def _parse_repr(cell: str) -> Iterable[object] | None:
    """A list or dict of strings as pandas writes it.

    It goes string by string because NumPy leaves out the commas, and Python would then join them.
    """
    if _QUOTED.sub("", cell[1:-1]).strip(",: \n"):
        return None
    strings = [ast.literal_eval(quoted) for quoted in _QUOTED.findall(cell)]
    return dict(zip(strings[::2], strings[1::2], strict=True)) if cell[0] == "{" else strings
