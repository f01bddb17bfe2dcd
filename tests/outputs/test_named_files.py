"""One file that all workers append to."""

import asyncio
import fcntl

import pytest

from streamspider.errors import ServerError
from streamspider.outputs import named_file
from streamspider.outputs.pagefile import marker_of
from tests.outputs.writing import csv_tables, stored, until, writing

KINDS = ["jsonl", "jsonl.gz", "csv"]


def write(path, numbers, worker="w1", **fields):
    async def run():
        async with writing(path.parent / "usual", [str(path)], worker=worker) as writer:
            for number in numbers:
                writer.write([number], **fields)
                await asyncio.sleep(0.001)
        assert writer.delivered == list(numbers)

    return run()


@pytest.mark.parametrize("kind", KINDS)
def test_several_workers_write_whole_records_under_one_heading(tmp_path, kind):
    path = tmp_path / "new" / f"out.{kind}"

    async def together():
        await asyncio.gather(*(write(path, range(n, 150, 3), f"w{n}") for n in range(3)))

    asyncio.run(together())
    assert sorted(stored(path.parent, kind)) == list(range(150))
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("whole", [0, 2])
def test_what_a_killed_worker_left_of_a_record_is_cut_before_the_next(tmp_path, kind, whole):
    path = tmp_path / f"out.{kind}"
    asyncio.run(write(path, range(whole)))
    size = path.stat().st_size
    asyncio.run(write(path, [99]))
    path.write_bytes(path.read_bytes()[: size + 9])
    marker_of(path).write_bytes(b"%020d" % size)
    asyncio.run(write(path, [7]))
    assert stored(tmp_path, kind) == [*range(whole), 7]


def test_a_new_field_widens_the_table_and_keeps_its_rows(tmp_path):
    path = tmp_path / "out.csv"
    asyncio.run(write(path, [1], fields={"名称": 'two\r\n"lines"'}))
    asyncio.run(write(path, [2], fields={"=price": 5, "名称": "乙"}))
    asyncio.run(write(path, [3], fields={"=price": 6}))
    [rows] = csv_tables(tmp_path)
    cells = [(row["名称"], row["'=price"]) for row in rows]
    assert cells == [('two\r\n"lines"', ""), ("乙", "5"), ("", "6")]


def test_pages_wait_while_another_program_holds_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(named_file, "_LOCK_PATIENCE", 0.05)
    path = tmp_path / "out.jsonl"

    async def run():
        async with writing(tmp_path / "usual", [str(path)]) as writer:
            with path.open("rb") as held:
                fcntl.flock(held, fcntl.LOCK_EX)
                writer.write([1])
                await until(lambda: writer.outputs.trouble)
                assert "does not let go of out.jsonl" in writer.outputs.trouble
            await writer.flush()

    asyncio.run(run())
    assert stored(tmp_path, "jsonl") == [1]


def test_a_path_that_cannot_be_written_is_refused_at_the_start(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(ServerError, match=r"is in the way\. Mend that, or name another path"):
        asyncio.run(write(tmp_path / "file" / "out.jsonl", []))
