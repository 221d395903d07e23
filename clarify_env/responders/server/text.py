"""The text of a choice and of its tokens, spelled the same way whatever the server."""

import codecs
from collections.abc import Iterable, Sequence

from clarify_env.responders.server.wire import Choice, Entry, decode

# Byte-level BPE writes each unprintable byte as a letter from U+0100 on, so a space is U+0120.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_UNPRINTABLE = [byte for byte in range(0x100) if byte not in _PRINTABLE]
_BPE_TO_LATIN_1 = {0x100 + place: byte for place, byte in enumerate(_UNPRINTABLE)}
_BPE_SPACE = "\u0120"
_BROKEN_CHARACTER = ("\ufffd", "\\x")


def reply_text(choice: Choice, prompt_opens_thinking: bool) -> str:
    """The message's content, with an opening `<think>` wherever the reasoning is inline."""
    message = choice.message
    text = message.content or ""
    if "<think>" in text or message.reasoning or message.reasoning_content:
        return text
    still_thinking = prompt_opens_thinking and choice.finish_reason == "length"
    return "<think>" + text if still_thinking or "</think>" in text else text


def token_texts(entries: Sequence[Entry]) -> list[str]:
    """The text of each token. A character that spans tokens goes to the last of them."""
    tokens = [entry.token for entry in entries]
    joined = "".join(tokens)
    if _BPE_SPACE in joined and " " not in joined:
        return _decode_in_turn(map(_bpe_bytes, tokens))
    if any(sign in joined for sign in _BROKEN_CHARACTER):
        return _decode_in_turn(map(_entry_bytes, entries))
    return tokens


def _entry_bytes(entry: Entry) -> bytes:
    try:
        return bytes(decode(bytes(entry.bytes), list[int])) or entry.token.encode()
    except ValueError:  # The field is optional.
        return entry.token.encode()


def _bpe_bytes(token: str) -> bytes:
    try:
        return token.translate(_BPE_TO_LATIN_1).encode("latin-1")
    except UnicodeEncodeError:  # Special tokens are spelled as they are.
        return token.encode()


def _decode_in_turn(pieces: Iterable[bytes]) -> list[str]:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    return [decoder.decode(piece) for piece in pieces]
