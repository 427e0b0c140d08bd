import threading
from pathlib import Path

import pytest

from t3poll.support.files import private_file, private_folder, read_private, write_private
from t3poll.support.system import system
from tests.permissions import open_to_everyone


def test_what_is_private_is_so_even_in_a_folder_that_is_open_to_all():
    shared = open_to_everyone(private_folder(Path("shared")))
    write_private(shared / "token", "secret")
    made = [shared / "token", private_file(shared / "log"), private_folder(shared / "a" / "b"), shared / "a"]
    assert system.is_open_to_others(shared)
    assert not any(map(system.is_open_to_others, made))


def test_file_is_replaced_while_someone_reads_it():
    write_private(path := Path("record"), "old")
    reader = path.open()
    threading.Timer(0.05, reader.close).start()
    write_private(path, "né\nw")
    assert read_private(path) == "né\nw"
    assert list(Path().iterdir()) == [path]


def test_file_in_the_place_of_a_folder_is_an_error():
    Path("state").touch()
    with pytest.raises(FileExistsError):
        write_private(Path("state/record"), "")
