"""A question's options, from the forms in which sources hold them."""

from collections.abc import Iterable, Mapping, Sequence
from string import ascii_uppercase

from clarify_env.errors import QuestionsError
from clarify_env.questions.cells import cell_text
from clarify_env.questions.listings import labels_like, split_listing, without_labels

_INLINE_HEADING = "\nOptions:\n"
_PAIR_KEYS = (("label", "text"), ("key", "value"))


def read_options(value: object) -> dict[str, str]:
    """Options in order, under the source's own numbers if it has any, and under letters otherwise.

    The value is a list, a mapping from labels, labels and texts in pairs, or a cell that spells one out.

    >>> read_options({"B": "no", "A": "yes"}), read_options("1) yes | 2) no")
    ({'A': 'yes', 'B': 'no'}, {'1': 'yes', '2': 'no'})
    """
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = split_listing(cell_text(value, "options"))
    value = _unpaired(value if isinstance(value, Mapping) else list(value))
    labels, values = _in_order(value) if isinstance(value, Mapping) else (ascii_uppercase, value)
    options = [cell_text(option, "option") for option in values]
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
    return dict(zip(labels, without_labels(options) or options, strict=False))


def split_inline_options(text: str) -> tuple[str, dict[str, str]]:
    r"""Take a BBH-style closing list out of the text, if it is lettered in order.

    >>> split_inline_options("Which?\nOptions:\n(A) this\n(B) that")
    ('Which?', {'A': 'this', 'B': 'that'})
    """
    stem, _, listing = text.rpartition(_INLINE_HEADING)
    options = without_labels(listing.split("\n")) if stem else []
    return (stem.rstrip(), dict(zip(ascii_uppercase, options, strict=False))) if options[1:] else (text, {})


def _unpaired(value: Mapping[object, object] | list[object]) -> Mapping[object, object] | list[object]:
    """Labels and texts that come as two lists, as ARC's do, or as a list of pairs."""
    for label, text in _PAIR_KEYS:
        if isinstance(value, Mapping):
            labels, texts = value.get(label), value.get(text)
        elif value and all(isinstance(item, Mapping) and label in item and text in item for item in value):
            labels, texts = ([item[key] for item in value] for key in (label, text))  # type: ignore[index]
        else:
            continue
        if isinstance(labels, list) and isinstance(texts, list):
            if len(labels) != len(texts) or len(set(map(str, labels))) < len(labels):
                raise QuestionsError(f"{len(texts)} options need a label each, not {labels!r:.80}.")
            return dict(zip(map(str, labels), texts, strict=True))
    return value


def _in_order(options: Mapping[object, object]) -> tuple[Sequence[str], list[object]]:
    by_label = {str(key).strip("(). ").upper(): option for key, option in options.items()}
    labels = labels_like(min(by_label, default="A"), len(options))
    if by_label.keys() != set(labels):
        raise QuestionsError(f"the options' keys must be A, B, C or 1, 2, 3, not {list(options)!r:.80}.")
    return labels, [by_label[label] for label in labels]
