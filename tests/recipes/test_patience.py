import pytest

from clarify_env.chat import user
from clarify_env.errors import ContextLengthError, LogprobsError, ResponderError, ResponderUnavailableError
from clarify_env.responders import Request, open_responder
from clarify_env.settings import ModelOptions
from clarify_recipes.patience import PatientResponder
from tests.support.scripted import ScriptedResponder

REQUEST = Request([user("Why?")], 2, 0.7, 10, 0, 5)


async def test_a_server_that_is_down_or_not_yet_reached_is_tried_again(caplog):
    server = ScriptedResponder()
    server.failures = [ResponderError("Cannot reach it."), ResponderUnavailableError("Overloaded.")]
    assert len(await PatientResponder(server, 2).sample(REQUEST)) == 2
    assert "Cannot reach it." in caplog.text


@pytest.mark.parametrize("error", [LogprobsError, ContextLengthError])
async def test_what_waiting_cannot_mend_is_raised_at_once(error):
    server = ScriptedResponder()
    server.failures = [error("No.")]
    with pytest.raises(error):
        await PatientResponder(server, 1000).sample(REQUEST)


def test_a_patient_server_is_kept_as_busy_as_a_plain_one():
    server = open_responder("http://127.0.0.1:8000/v1", ModelOptions(concurrency=500))
    assert PatientResponder(server, 1).requests_to_fill(16) == server.requests_to_fill(16)
