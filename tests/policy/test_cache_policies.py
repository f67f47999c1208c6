"""Cache policies, built in and written in Python."""

import random
import runpy
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

import flashlane
from drives import PAGE, figures, small
from flashlane import _engine
from flashlane.study import ageing

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"
MIXED = "synthetic:requests=3000,reads=50%,trims=2%,size=4KiB:70%+32KiB:30%,addresses=zipf:0.9"
Recent = runpy.run_path(str(EXAMPLES / "built_in_caches.py"))["Recent"]
runpy.run_path(str(EXAMPLES / "s3_fifo.py"))
# Each has a pool of 32 pages of this size.
POOLS = {
    "page": (8192, {"buffer.size": "128KiB", "buffer.read_cache": "128KiB"}),
    "superblock": (4096, {"buffer.read_cache": "128KiB"}),
}


def pooled(kind, policy, keys=None):
    return small(kind, POOLS[kind][1] | {"buffer.policy": policy} | (keys or {}))


def one_by_one(uses, page_bytes):
    """Each use is an op and an LPN, and ends long before the next."""
    rows = [(10**7 * at, op, lpn * page_bytes, page_bytes) for at, (op, lpn) in enumerate(uses)]
    return pl.DataFrame(rows, ["time_ns", "op", "offset", "size"], orient="row")


def modelled(uses, capacity, window, program_unit):
    """CFLRU by its definition, with a search of the list. A window of 0 is LRU."""
    order, dirty, gathered, counts = [], set(), [], Counter()
    for op, lpn in uses:
        if op == "read" and lpn in gathered and lpn not in order:
            # An evicted page is still in memory until its program unit is full.
            counts[op] += 1
            continue
        if lpn in order:
            order.remove(lpn)
            counts[op] += op == "read" or lpn in dirty
        elif len(order) == capacity:
            victim = next((it for it in order[:window] if it not in dirty), order[0])
            order.remove(victim)
            counts["flushed"] += victim in dirty
            gathered += dirty & {victim}
            gathered = gathered if len(gathered) < program_unit else []
            dirty.discard(victim)
        order.append(lpn)
        if op == "write":
            dirty.add(lpn)
    return counts, len(dirty) + len(gathered)


@pytest.mark.parametrize("kind", POOLS)
def test_lru_and_cflru_agree_with_a_model_and_cflru_writes_less(kind):
    rng, flushed = random.Random(1), {}
    uses = [
        (rng.choice(["read", "read", "write"]), int(200 * rng.random() ** 3)) for _ in range(900)
    ]
    ops = Counter(op for op, _ in uses)
    for policy, window in [("lru", 0), ("cflru", 16)]:
        counts, dirty = modelled(uses, 32, window, 1 if kind == "page" else 24)
        found = flashlane.run(one_by_one(uses, POOLS[kind][0]), pooled(kind, policy), check=True)
        buffer, flushed[policy] = found.summary["buffer"], counts["flushed"]
        assert buffer["write_hit_rate"] == counts["write"] / ops["write"]
        assert buffer["read_hit_rate"] == counts["read"] / ops["read"]
        assert buffer["dirty_pages"] == dirty
        if kind == "page":
            assert found.summary["flash"]["programs_by_cause"]["host"] == counts["flushed"]
        else:
            assert found.summary["streams"]["0"]["writes"] == counts["flushed"]
    assert flushed["cflru"] < 0.9 * flushed["lru"]


@pytest.mark.parametrize(("built_in", "own"), [("lru", "recent"), ("cflru", "clean-first")])
@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("page", {"buffer.read_cache": "0B"}),
        ("page", {"buffer.size": "0B"}),
        ("dftl", {}),
        ("bast", {}),
        ("superblock", {"buffer.protected": False, "initial.state": "aged"}),
        ("superblock", {"buffer.read_cache": "0B", "buffer.size": "1MiB"}),
        ("superblock", {"buffer.flush": "eager"}),
    ],
)
def test_python_gives_the_results_of_the_built_in_cache(kind, keys, built_in, own):
    def summary_of(policy, **options):
        sizes = {"buffer.size": "256KiB", "buffer.read_cache": "256KiB", "buffer.policy": policy}
        drive, workload = small(kind, sizes | keys), f"{MIXED},flush_every=400"
        return flashlane.run(workload, drive, mode="saturated", **options).summary

    expected = summary_of(built_in)
    assert figures(summary_of(own, check=True)) == figures(expected)
    assert figures(summary_of("s3-fifo")) != figures(expected)


def test_a_zoned_drive_gives_the_policy_its_read_cache():
    class Newest(Recent):
        name = "newest-page"

        def evict(self):
            return self.pages.popitem()[0]

    # A loop over five pages defeats LRU in a cache of four. Evicting the newest misses 7 of 15.
    loop = one_by_one([("read", lpn % 5) for lpn in range(15)], 4096)
    for policy, hits in [("lru", 0), ("newest-page", 8)]:
        drive = flashlane.device("zns", {"buffer.read_cache": "16KiB", "buffer.policy": policy})
        assert flashlane.run(loop, drive).summary["buffer"]["read_hit_rate"] == hits / 15


def test_a_policy_hears_of_each_use_with_its_tenant():
    heard = []

    class Listener(Recent):
        name = "listener"

        def on_insert(self, *use):
            heard.append(("insert", *use))
            super().on_insert(*use)

        def on_hit(self, *use):
            heard.append(("hit", *use))
            super().on_hit(*use)

        def on_remove(self, lpn):
            heard.append(("remove", lpn, self.capacity))
            super().on_remove(lpn)

    drive = flashlane.Simulation(pooled("superblock", "listener"))
    for tenant, (op, lpn) in enumerate([("read", 7), ("write", 7), ("read", 7), ("trim", 7)]):
        drive.submit(op, lpn * 4096, 4096, tenant=tenant)
        drive.drain()
    assert heard == [
        ("insert", 7, 0, False),
        ("hit", 7, 1, True),
        ("hit", 7, 2, False),
        ("remove", 7, 32),
    ]


def test_a_fork_has_a_cache_policy_of_its_own():
    def play(drive, lpns):
        for lpn in lpns:
            drive.submit("write" if lpn % 3 else "read", lpn * 4096, 4096)
        drive.drain()
        return figures(drive.summary())

    drive = flashlane.Simulation(pooled("superblock", "s3-fifo"))
    play(drive, range(100))
    fork = drive.fork()
    assert play(drive, range(80, 200)) == play(fork, range(80, 200))


def test_a_policy_without_on_remove_is_asked_again_about_dropped_pages():
    class Queue(flashlane.CachePolicy):
        name = "queue"

        def __init__(self):
            self.pages = []

        def on_insert(self, lpn, tenant, is_write):
            self.pages.append(lpn)

        def on_hit(self, lpn, tenant, is_write):
            pass

        def evict(self):
            return self.pages.pop(0)

    drive = pooled("superblock", "queue", {"buffer.protected": False})
    summary = flashlane.run(f"{MIXED},flush_every=50", drive, check=True).summary
    assert summary["requests"]["trims"] > 0 and summary["buffer"]["read_hit_rate"] > 0


@pytest.mark.parametrize("method", ["on_insert", "on_hit", "on_remove", "evict", "memory_bytes"])
def test_an_exception_in_a_cache_policy_keeps_its_cause(method):
    type("Mine", (Recent,), {"name": "my-cache", method: lambda *_: 1 / 0})
    with pytest.raises(flashlane.SimulationError, match="my-cache raised ZeroDiv") as caught:
        flashlane.run(MIXED, pooled("page", "my-cache"))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("method", "code"),
    [
        ("evict", lambda _: None),
        ("evict", lambda _: -1),
        ("evict", lambda _: 10**9),
        ("evict", lambda self: next(iter(self.pages))),  # It never forgets its victim.
        ("memory_bytes", lambda _: -1),
        ("memory_bytes", lambda _: "1MiB"),
        ("memory_bytes", lambda _: float("nan")),
    ],
)
def test_a_wrong_answer_names_the_cache_policy(method, code):
    type("Mine", (Recent,), {"name": "my-cache", method: code})
    with pytest.raises(
        flashlane.SimulationError, match=f"my-cache gave .* from {method}"
    ) as caught:
        flashlane.run(MIXED, pooled("page", "my-cache"))
    assert caught.value.code == "bad-policy-answer"


@pytest.mark.filterwarnings("default::UserWarning")
@pytest.mark.parametrize(
    ("preset", "keys", "words"),
    [
        ("ssd-mlc", {"buffer.policy": "recent"}, "buffer.size and buffer.read_cache are 0"),
        ("zns", {"buffer.policy": "recent"}, "passes each write on at once"),
        ("nvme-tlc", {"buffer.policy": "cflru"}, "both clean and dirty"),
    ],
)
def test_a_policy_with_nothing_to_choose_is_warned_of(preset, keys, words):
    with pytest.warns(UserWarning, match=words):
        flashlane.device(preset, keys)


def test_the_keys_of_a_result_give_the_same_drive_again():
    for kind, (_, keys) in POOLS.items():
        for named in [{}, {"buffer.policy": "cflru"}]:
            first = flashlane.run(MIXED, small(kind, keys | named)).summary
            again = flashlane.run(MIXED, flashlane.device("ssd-mlc", first["device"])).summary
            assert figures(again) == figures(first)


def test_a_saturated_run_counts_the_memory_of_a_full_cache():
    class Counted(Recent):
        name = "counted"

        def memory_bytes(self):
            return 10 * len(self.pages)

    writes = "synthetic:requests=500,reads=0%,size=4KiB"
    summary = flashlane.run(writes, pooled("superblock", "counted"), mode="saturated").summary
    assert summary["policy"]["counted"]["memory_bytes"] == 320


def test_a_page_keeps_its_hint_in_the_pool():
    writes = one_by_one([("write", lpn) for lpn in range(232)], 4096)
    hinted = writes.with_columns(hint=1 + pl.col("offset") // 4096 % 2)
    drive = pooled("superblock", "lru", {"ftl.superblock.handles": 2})
    streams = flashlane.run(hinted, drive, check=True).summary["streams"]
    assert [streams[it]["writes"] for it in "012"] == [0, 100, 100]


@pytest.mark.parametrize("jobs", [1, 2])
def test_cache_policies_share_an_aged_drive(tmp_path, monkeypatch, jobs):
    made = []
    monkeypatch.setattr(ageing, "AgedDrive", lambda: made.append(_engine.AgedDrive()) or made[-1])
    keys = PAGE | POOLS["page"][1] | {"initial.state": "aged"}
    policies = {"buffer.policy": ["lru", "recent", "s3-fifo", "clean-first", "cflru"]}
    study = {"workloads": [MIXED], "modes": ["timed"], "seeds": [1], "set": keys, "vary": policies}
    table = flashlane.sweep(study, tmp_path, jobs=jobs, report=False)
    lru, recent, other, clean_first, cflru = table["latency_us.all.mean"]
    assert lru == recent != other != clean_first == cflru
    assert [it.ageings for it in made] == [1]
