from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from clarify_env.view.catalog import Catalog
from clarify_env.view.palette import THEMES
from clarify_env.view.response import Response, line_starts


@given(st.text("ab \n漢", max_size=60), st.integers(2, 12))
def test_lines_cover_the_text_and_fit(text, width):
    lines = [text[start:end] for start, end in pairwise(line_starts(text, width))]
    assert "".join(lines) == text
    assert all(cell_len(line.replace("\n", "↵")) <= width and "\n" not in line[:-1] for line in lines)


def test_tokens_show_their_entropy_the_quote_and_the_cursor(stored_run):
    transcript, palette = Catalog(stored_run).entries[0].transcript(), THEMES["dark"]
    response = Response(transcript, 0, "clarified", transcript.featured(0, "clarified"), 40, palette)
    lines = [response.line(line, cursor=2) for line in range(len(response))]
    styles = {segment.text.strip(): segment.style for line in lines for segment in line[1:]}
    assert [token for token, style in styles.items() if style.underline] == [f"t{i}" for i in range(1, 80)]
    assert [token for token, style in styles.items() if style.reverse] == ["t3"]
    # 1.4 and 0.8 nats of the ln 5 that there can be, in 8 levels.
    assert [styles[token] for token in ("t80", "t175", "t130")] == [palette.heat[i] for i in (6, 3, 0)]
    assert [lines[response.line_of(token)][0].text[0] for token in (79, 174)] == ["▲", "◆"]
    assert all(response.token_at(response.line_of(t), response.column_of(t)) == t for t in range(200))


def test_only_the_quoted_rollout_is_marked(stored_run):
    transcript = Catalog(stored_run).entries[0].transcript()
    assert [transcript.quoted(0, "clarified", i) for i in range(3)] == [range(0), range(79), range(0)]
    assert not transcript.quoted(0, "baseline", 1)
