"""One sweep at a time may use a folder."""

import errno
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from flashlane.study.store import Store


def test_a_second_claim_of_a_folder_waits_for_the_first(tmp_path):
    is_waiting, order = Event(), []

    def second():
        with Store(tmp_path).claim(on_wait=is_waiting.set):
            order.append("second")

    with ThreadPoolExecutor() as pool, Store(tmp_path).claim(on_wait=pytest.fail):
        pool.submit(second)
        assert is_waiting.wait(60)
        order.append("first")
    assert order == ["first", "second"]


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK], ids=errno.errorcode.get)
def test_a_file_system_without_locks_can_be_claimed(tmp_path, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, "no locks here")

    monkeypatch.setattr("fcntl.flock", refuse)
    store = Store(tmp_path)
    with store.claim(on_wait=pytest.fail):
        store.save("key", {"notes": [], "warnings": []})
    assert store.load("key") is not None
