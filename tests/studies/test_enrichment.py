import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.errors import SettingsError
from clarify_env.settings import Settings
from clarify_env.studies import enrichment
from clarify_env.studies.peak_counts import PeakCounts
from clarify_env.studies.phrases import Vocabulary, words_of
from tests.studies.world import World, questions, run


async def verdicts(tmp_path, write, **settings):
    report = await run(enrichment, World(write=write), tmp_path / "out", **settings)
    tested = next(table.rows for table in report.tables if table.name == "phrases")
    return {(row["peak"], row["phrase"]): row["verdict"] for row in tested if row["verdict"] != "neither"}


async def test_words_and_phrases_at_the_peaks_are_found(tmp_path):
    def write(tokens, early, late, *_):
        tokens[early : early + 2] = " What", " does"
        tokens[late : late + 3] = " double", "-", "check"

    expected = [("early", "what"), ("early", "does"), ("early", "what does"), ("late", "double-check")]
    found = await verdicts(tmp_path, write)
    assert {key for key in found if "w" not in key[1].replace("what", "")} == set(expected)
    assert {found[key] for key in expected} == {"peak"}


async def test_nothing_is_found_in_noise(tmp_path):
    assert await verdicts(tmp_path, None, asked=questions(40), rollouts=8) == {}


@pytest.mark.parametrize("place", [lambda length: 40, lambda length: length // 4], ids=["fixed", "relative"])
async def test_a_word_that_only_shares_the_peaks_region_is_put_down_to_position(tmp_path, place):
    def write(tokens, *_):
        tokens[place(len(tokens))] = " first"

    found = await verdicts(tmp_path, write, asked=questions(40), rollouts=8)
    assert found["early", "first"] == "position"
    assert "peak" not in found.values()


async def test_many_rollouts_of_a_few_questions_prove_nothing(tmp_path):
    def write(tokens, early, late, prompt, random):
        tokens[early if prompt.startswith(("Case 0:", "Case 1:")) else len(tokens) // 2] = " interpret"

    assert await verdicts(tmp_path, write, asked=questions(12), rollouts=32) == {}


async def test_a_long_phrase_is_refused_before_sampling(tmp_path):
    with pytest.raises(SettingsError, match="Give 1 to 3"):
        await run(enrichment, world := World(), tmp_path / "out", ["let me think again"])
    assert not world.prompts


def test_equation_12_by_hand():
    # The segment is tokens 3 to 5 of 20: (2 / 3) / (1 / 17).
    tokens = [" a" if position in (3, 5, 6) else " b" for position in range(1, 21)]
    counts = PeakCounts("early", [(20, 4, 18)], 1, Settings(smoothing_window=3))
    counts.add([((20, 4, 18), *Vocabulary([("a",)]).find(tokens))])
    assert counts.estimates([0])[0].value == pytest.approx(34 / 3)
    assert np.ravel(counts.ratios()) == pytest.approx([34 / 3] * 2)  # Its own is the only peak there is.


@given(st.lists(st.sampled_from([" A", " b", "c", "-", ".", "", "\n", "\u0130", "\u4e2d"]), max_size=30))
def test_the_vocabulary_finds_what_a_plain_search_does(tokens):
    words = words_of("".join(tokens))
    grams = [words[i : i + size] for size in (1, 2, 3) for i in range(len(words) - size + 1)]
    vocabulary = Vocabulary([("unsaid",), *grams[::2]])
    found, places = vocabulary.find(tokens)
    assert [vocabulary.phrases[i] for i in found] == [gram for gram in grams if gram in vocabulary.phrases]
    for index, place in zip(found, places, strict=True):
        assert vocabulary.phrases[index][0][0] in "".join(words_of(tokens[place]))
