import asyncio

import pytest

from clarify_env.errors import StorageError
from clarify_env.runs.journal import ITEMS, Journal


async def squares(folder, numbers, computed, **config):
    async def square(number):
        computed.append(number)
        await asyncio.sleep(0)
        return number**2

    with Journal(folder, "test", config) as journal:
        return await asyncio.gather(
            *(journal.once(("square", n), int, lambda n=n: square(n)) for n in numbers)
        )


async def test_an_item_is_computed_once_among_tasks_and_across_runs(tmp_path):
    computed = []
    assert await squares(tmp_path, [2, 3, 2], computed) == [4, 9, 4]
    assert await squares(tmp_path, [4, 3, 2], computed) == [16, 9, 4]
    assert computed == [2, 3, 4]


async def test_a_file_torn_at_any_byte_repeats_only_the_torn_item(tmp_path):
    await squares(tmp_path, [2, 30], [])
    whole = (tmp_path / ITEMS).read_bytes()
    for size in range(whole.index(b"\n") + 1, len(whole)):
        (tmp_path / ITEMS).write_bytes(whole[:size])
        assert await squares(tmp_path, [2, 30], computed := []) == [4, 900]
        assert computed == [30]
        assert (tmp_path / ITEMS).read_bytes() == whole


async def test_other_settings_are_refused_once_an_item_is_stored(tmp_path):
    await squares(tmp_path, [], [], seed=0)
    await squares(tmp_path, [2], [], seed=1)
    with pytest.raises(StorageError, match="seed was 1, and is now 2"):
        await squares(tmp_path, [2], [], seed=2)


async def test_a_damaged_line_is_named_and_leaves_the_folder_free(tmp_path):
    await squares(tmp_path, [2], [])
    whole = (tmp_path / ITEMS).read_bytes()
    (tmp_path / ITEMS).write_bytes(whole + b"oops\n")
    with pytest.raises(StorageError, match="Line 2 of"):
        await squares(tmp_path, [2], [])
    (tmp_path / ITEMS).write_bytes(whole)
    assert await squares(tmp_path, [2], []) == [4]
