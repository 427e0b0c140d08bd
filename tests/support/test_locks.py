from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from t3poll.support.locks import Lock, locked


def test_looks_at_a_free_lock_do_not_take_each_other_for_its_holder():
    lock = Lock(Path("lock"))
    with locked(lock.path):
        assert lock.is_held()
    with ThreadPoolExecutor(3) as pool:
        assert not any(pool.map(Lock.is_held, [lock] * 1000))
