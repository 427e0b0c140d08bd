"""What `tasks` assumes of Huey beyond its manual. Pass this before allowing another release of Huey."""

import threading
from contextlib import closing
from unittest import mock

import pytest

from tasks.instance import LedgerHuey
from tasks.storage import naive_utc


@pytest.fixture
def huey():
    huey = LedgerHuey()
    with closing(huey.storage):
        yield huey


def schedule(huey, argument, due, priority=None):
    wrapper = huey.task(name=argument, priority=priority)(print)
    huey.add_schedule(wrapper.s(argument, eta=naive_utc(due)))


def take(huey):
    return huey.deserialize_task(huey.storage.take()).args[0]


def test_each_connection_comes_from_create_connection(huey):
    huey.storage.path.parent.mkdir()
    for _ in range(2):
        huey.storage.path.write_bytes(b"not a database" * 100)
        assert huey.pending_count() == 0
        huey.storage.close()


def test_tables_and_json_show_a_tasks_argument_and_priority(huey):
    schedule(huey, "usual", 100_000)
    schedule(huey, "urgent", 200_000, priority=1)
    assert [argument for argument, _ in huey.storage.contents()] == ["usual", "urgent"]
    huey.storage.enqueue_scheduled(naive_utc(10**6))
    assert [task.args[0] for task in huey.pending()] == ["urgent", "usual"]
    assert [take(huey), take(huey)] == ["urgent", "usual"]


def test_huey_leaves_the_move_from_schedule_to_queue_to_the_storage(huey):
    with mock.patch.object(huey.storage, "enqueue_scheduled", return_value=[]) as move:
        huey.enqueue_scheduled(naive_utc(100))
    move.assert_called_once_with(naive_utc(100))


def test_idle_main_thread_waits_for_stop_flag_timeout(huey):
    consumer = huey.create_consumer()
    consumer.stop_flag = mock.Mock(threading.Event, **{"wait.return_value": False})
    consumer.loop()
    consumer.stop_flag.wait.assert_called_once_with(timeout=1)
