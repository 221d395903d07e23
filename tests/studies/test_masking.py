import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_agents import load_agent
from clarify_env.errors import QuestionsError, SettingsError, StorageError
from clarify_env.oneshot import OneShot
from clarify_env.questions import Question, load_questions, select_questions
from clarify_env.settings import Settings
from clarify_env.studies import mask
from clarify_env.studies.masking import LEVELS, Masking, read_terms
from clarify_env.studies.terms import load_terms
from clarify_env.templates import lettered
from tests.studies.world import GLOSSARY, TERMS, Talker, World, questions, run

phrases = st.lists(st.sampled_from(["page", "pipe", "fault", "flow", "rate", "hash"]), min_size=2, max_size=3)
phrases = phrases.map(" ".join)


@given(st.lists(phrases, min_size=1), st.lists(phrases, max_size=3), st.sets(phrases), st.integers(0, 99))
def test_levels_nest_and_the_glossary_restores_the_question(parts, options, terms, seed):
    question = Question(", ".join(parts), tuple(options))
    masking = Masking.of(question, read_terms({*terms, parts[0]}), seed)
    glossaries = [masking.glossary(level) for level in LEVELS]
    assert (glossaries[0], masking.at(0), len(glossaries[-1])) == ({}, question, len(masking.spellings))
    for level, glossary, later in zip(LEVELS[1:], glossaries[1:], [*glossaries[2:], None], strict=True):
        assert later is None or glossary.items() <= later.items()
        shown = lettered(masking.at(level))
        assert set(re.findall("[A-Z]{2,}", shown)) == set(glossary)
        assert re.sub("[A-Z]{2,}", lambda m, g=glossary: g[m[0]], shown) == lettered(question)


def test_a_level_masks_its_share_even_of_lone_terms():
    maskings = [Masking.of(Question("A page fault."), read_terms(TERMS), seed) for seed in range(400)]
    shares = [sum(len(masking.masked(level)) for masking in maskings) / 4 for level in LEVELS]
    assert shares == pytest.approx(LEVELS, abs=6)


def test_the_seed_chooses_which_terms_go_first():
    firsts = {tuple(Masking.of(questions()[0], read_terms(TERMS), seed).glossary(25)) for seed in range(30)}
    assert firsts == {(short,) for short in GLOSSARY}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Page-Fault, then page\u00a0faults.", "PF, then PFs."),
        ("A page fault rate, a page fault.", "A PFR, a PF."),
        ("A page fault and a power factor.", "A PF and a power factor."),
        ("PF is a page fault.", "PF is a page fault."),
        ("A webpage fault. A page. Fault. \\page fault, entropy", None),
    ],
)
def test_what_is_masked(text, masked):
    terms = read_terms(["page fault", "page fault rate", "power factor", "entropy"])
    assert Masking.of(Question(text), terms, 0).at(100).text == (masked or text)


def test_terms_load_as_a_spreadsheet_saves_them(tmp_path):
    (path := tmp_path / "terms.csv").write_bytes(b'\xef\xbb\xbfpage fault;;\r\n\r\n" Hash-table ",HT\r\n')
    assert read_terms(load_terms(path)) == read_terms(["page fault", "hash table"])
    path.write_bytes("caf\u00e9 wall".encode("cp1252"))
    with pytest.raises(SettingsError, match="not UTF-8"):
        load_terms(path)


async def test_a_finder_is_asked_once_sees_no_options_and_cannot_invent(tmp_path):
    finder, world = Talker(lambda _: "1. **Page fault**\n- dark matter"), World()
    for out in ("first", "second"):
        await run(mask, world, tmp_path / out, finder)
    assert (len(finder.requests), world.prompts) == (24, [])
    assert all(r.temperature == 0 and "three" not in r.messages[-1]["content"] for r in finder.requests)
    assert all("a PF in a hash table" in q.text for q in load_questions(tmp_path / "second/masked/100"))


async def test_no_terms_is_an_error(tmp_path):
    with pytest.raises(QuestionsError, match="No question has a term"):
        await run(mask, World(), tmp_path / "out", ["dark matter"])


async def test_other_terms_cannot_replace_a_saved_set(tmp_path):
    await run(mask, World(), tmp_path / "out", TERMS)
    with pytest.raises(StorageError, match="other settings"):
        await run(mask, World(), tmp_path / "out", TERMS[:1])


async def test_masked_files_keep_answers_and_sides(tmp_path):
    await run(mask, World(), tmp_path / "out", TERMS)
    for side in ("train", "eval"):
        wanted = [(q.id, q.answer, q.options) for q in select_questions(questions(), split=side)]
        for level in LEVELS:
            saved = load_questions(tmp_path / f"out/masked/{level}/{side}.jsonl")
            assert [(q.id, q.answer, q.options) for q in saved] == wanted


async def test_the_oracle_spells_out_just_what_is_masked_whatever_the_answer(tmp_path):
    await run(mask, World(), tmp_path / "out", TERMS)
    unanswered = [Question(q.text, q.options, None, q.id) for q in questions()]
    await run(mask, World(), tmp_path / "blind", TERMS, asked=unanswered)
    glossary = tmp_path / "out/glossary.json"
    assert glossary.read_bytes() == (tmp_path / "blind/glossary.json").read_bytes()

    oracle = load_agent(f"oracle:{glossary}")
    for question in load_questions(tmp_path / "out/masked/50"):
        wanted = [
            f"{short} means {term}." for short, term in sorted(GLOSSARY.items()) if short in question.text
        ]
        assert (await OneShot(oracle, "model")(question)).text == " ".join(wanted)
        tight = OneShot(oracle, "model", Settings(max_clarification_chars=30))
        assert (await tight(question)).text == wanted[0]
    assert "does not know" in (await OneShot(oracle, "model")(Question("What is PF?"))).problem


async def test_the_oracle_knows_every_saved_benchmark_question(tmp_path, shared_data):
    asked = select_questions(load_questions(shared_data / "questions/mmlu_pro.jsonl"), limit=150)
    terms = [pair for question in asked for pair in re.findall(r"[a-z]{5,} [a-z]{5,}", question.text)]
    await run(mask, World(), tmp_path / "out", terms, asked=asked)
    clarifier = OneShot(load_agent(f"oracle:{tmp_path}/out/glossary.json"), "model")
    masked = load_questions(tmp_path / "out/masked/100")
    assert len(masked) > 100
    assert all([" means " in (await clarifier(question)).text for question in masked])


@pytest.mark.parametrize("larger", [None, 20, 24])
@pytest.mark.parametrize("found", [False, True])
async def test_a_smaller_limit_leaves_the_saved_files_as_they_were(tmp_path, larger, found):
    out, terms = tmp_path / "out", Talker(lambda _: "page fault") if found else TERMS

    def files():
        return {path: path.read_bytes() for path in (out / "glossary.json", *out.glob("masked/*/*"))}

    for limit in (3, larger):
        await run(mask, World(), out, terms, limit=limit)
    before = files()
    report = await run(mask, World(), out, terms, limit=5)
    assert files() == before
    assert report.facts["questions"] == 5
    assert report.facts["saved"] == len(load_questions(out / "masked/100")) == (larger or 24)


async def test_questions_that_masking_makes_alike_are_saved_once(tmp_path):
    terms = ["page fault", "power factor"]
    asked = [Question(f"What is a {term}?", answer=str(place)) for place, term in enumerate(terms)]
    report = await run(mask, World(), tmp_path / "out", terms, asked=asked)
    [saved] = load_questions(tmp_path / "out/masked/100")
    clarifier = OneShot(load_agent(f"oracle:{tmp_path}/out/glossary.json"), "model")
    assert (await clarifier(saved)).text == f"PF means {terms[int(saved.answer)]}."
    assert "read like another question: 1." in report.findings[0]


@pytest.mark.parametrize("listed", [["page fault"], ["page faults"], ["page fault", "page faults"]], ids=str)
def test_a_term_may_be_listed_in_either_number(listed):
    masking = Masking.of(Question("Page faults: is a page fault slow?"), read_terms(listed), 0)
    assert masking.at(100).text == "PFs: is a PF slow?"
    assert Masking.of(Question("A page fault."), read_terms(listed), 0).at(100).text == "A PF."


def test_a_final_s_need_not_be_a_plural():
    masking = Masking.of(Question("The null hypothesis?"), read_terms(["null hypothesis"]), 0)
    assert masking.glossary(100) == {"NH": "null hypothesis"}


async def test_listed_terms_that_mask_nothing_are_counted(tmp_path):
    report = await run(mask, World(), tmp_path / "out", ["hash table (HT)", "page faults", "entropy"])
    assert "masked nothing: 2, such as 'hash table (HT)'" in report.findings[0]


@pytest.mark.parametrize("side", ["train", "eval"])
async def test_a_split_of_a_masked_set_is_that_of_its_originals(tmp_path, side):
    await run(mask, World(), tmp_path / "out", TERMS)
    wanted = [question.id for question in select_questions(questions(), split=side)]
    for level in LEVELS:
        for source in (f"out/masked/{level}", f"out/masked/{level}/{side}.jsonl"):
            chosen = select_questions(load_questions(tmp_path / source), split=side)
            assert [question.id.removeprefix(f"{side}/") for question in chosen] == wanted


def test_a_term_in_a_free_form_answer_stays():
    question = Question("Is a page fault or a cache miss slower?", answer="A page fault")
    masking = Masking.of(question, read_terms(["page fault", "cache miss"]), seed=0)
    assert masking.at(100).text == "Is a page fault or a CM slower?"
