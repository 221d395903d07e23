import pytest

from clarify_env.cache import RolloutCache
from clarify_env.chat import user
from clarify_env.responders import Request, open_responder
from clarify_env.studies.companions import CachedModel


@pytest.mark.parametrize(("refused", "second"), [((), "one"), (("logprobs",), "two")])
async def test_replies_are_cached_only_where_the_weights_can_be_told(server, tmp_path, refused, second):
    server.unknown_fields, said = refused, []
    for word in ("one", "two"):
        server.reply = lambda messages, word=word: word if messages == [user("Say it.")] else None
        async with CachedModel(open_responder(server.url), RolloutCache(tmp_path)) as model:
            said += [
                rollout.text for rollout in await model.sample(Request([user("Say it.")], 1, 0, 9, 0, 0))
            ]
    assert said == ["one", second]
