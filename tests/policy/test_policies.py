"""Policies written in Python, in single runs."""

import json
import pickle
import runpy
import signal
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

import flashlane
from drives import figures, small

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"
MIXED = (
    "synthetic:requests=20000,reads=20%,trims=2%,size=4KiB:70%+32KiB:30%,"
    "addresses=zipf:0.9,gap=200us"
)
KINDS = {
    "choose": (flashlane.VictimPolicy, "gc.policy", "page"),
    "on_write": (flashlane.PlacementPolicy, "gc.placement", "superblock"),
    "on_move": (flashlane.PlacementPolicy, "gc.placement", "superblock"),
    "allocate": (flashlane.AllocationPolicy, "allocation.strategy", "page"),
}
runpy.run_path(str(EXAMPLES / "policies.py"))


def summary_of(kind, keys, **options):
    return flashlane.run(MIXED, small(kind, keys), **options).summary


def run_with(method, code, keys=None, kind=None, check=False, **members):
    """Runs a policy of which only one method matters."""
    base, key, usual = KINDS[method]
    name = f"my-{base.__name__}"
    harmless = {"streams": 2, "on_write": lambda *_: 0, "on_move": lambda *_: 1}
    type("Mine", (base,), harmless | {"name": name, method: code} | members)
    return summary_of(kind or usual, {key: name} | (keys or {}), check=check)


@pytest.mark.parametrize("state", ["empty", "full", "aged"])
@pytest.mark.parametrize(
    ("kind", "key", "built_in", "own"),
    [
        ("page", "gc.policy", "greedy", "emptiest"),
        ("dftl", "gc.policy", "greedy", "emptiest"),
        ("superblock", "gc.policy", "greedy", "emptiest"),
        ("superblock", "gc.placement", "sepbit", "lifespans"),
        ("page", "allocation.strategy", "CWDP", "channel-first"),
    ],
)
def test_python_gives_the_results_of_the_built_in_policy(kind, key, built_in, own, state):
    keys = {"initial.state": state}
    if built_in == "sepbit":
        # Its computed aged state has all six streams, and a Python policy can name only two.
        keys["initial.ageing"] = "simulated"
    expected = summary_of(kind, keys | {key: built_in})
    found = summary_of(kind, keys | {key: own}, check=True)
    assert expected["gc"]["collections"] > 0 and figures(found) == figures(expected)


@pytest.mark.parametrize("scheduler", ["read-first", "fifo"])
@pytest.mark.parametrize(
    ("strategy", "allocate"),
    [
        ("F", lambda _, lpn, drive: [None] * 4),
        ("C", lambda _, lpn, drive: (lpn % drive.channels, None, None, None)),
        ("WP", lambda _, lpn, drive: (None, lpn % 3, None, lpn // 3 % 2)),
    ],
)
def test_none_leaves_a_level_dynamic(strategy, allocate, scheduler):
    keys = {"scheduler.policy": scheduler}
    expected = summary_of("page", keys | {"allocation.strategy": strategy})
    assert figures(run_with("allocate", allocate, keys)) == figures(expected)


def test_a_large_full_drive_is_laid_out_from_a_sample_of_the_answers():
    asked = []

    class Striping(flashlane.AllocationPolicy):
        name = "striping"

        def allocate(self, lpn, drive):
            asked.append(None)
            return lpn % 4, lpn // 4 % 4, None, None

    drive = flashlane.Simulation(flashlane.device("hu2013", {"allocation.strategy": "striping"}))
    lpns = range(0, drive.device.capacity_bytes // 2048, 9973)
    assert [drive.locate(it * 2048)[:2] for it in lpns] == [(it % 4, it // 4 % 4) for it in lpns]
    assert len(asked) < lpns[-1] / 5


@pytest.mark.parametrize("keys", [{}, {"scheduler.policy": "fifo"}, {"buffer.size": "256KiB"}])
@pytest.mark.parametrize("first_mixed_call", [0, 5000])
def test_the_later_write_wins_wherever_a_policy_sends_it(keys, first_mixed_call):
    def allocate(self, lpn, drive):
        self.calls += 1
        at = self.rng.integers(0, [drive.channels, drive.chips, drive.dies, drive.planes])
        is_mixed = self.calls > first_mixed_call
        return [None if is_mixed and self.rng.random() < 0.5 else it for it in at]

    keys = keys | {"initial.fill": 0.2, "ftl.spare_factor": 0.5}
    summary = run_with("allocate", allocate, keys, check=True, calls=0)
    assert summary["requests"]["total"] == 20000
    # 32 blocks, 12 pages, and every level: 2, 3, 2 and 2.
    assert summary["mapping_table"]["entry_bits"] == 5 + 4 + 1 + 2 + 1 + 1


@pytest.mark.parametrize("scheduler", ["read-first", "fifo"])
def test_a_drive_shows_its_load_only_during_the_call(scheduler):
    seen = []

    class Watching(flashlane.AllocationPolicy):
        name = "watching"

        def allocate(self, lpn, drive):
            seen.append((drive, drive.channel_load.tolist(), drive.die_load))
            return 1, 2, None if lpn else 0, None

    keys = {
        "allocation.strategy": "watching",
        "initial.state": "empty",
        "host.link_rate": "unlimited",
        "scheduler.policy": scheduler,
    }
    drive = flashlane.Simulation(small("page", keys))
    drive.submit("write", 0, 3 * 8192)
    drive.drain()
    assert [channels for _, channels, _ in seen] == [[0, 0], [0, 1], [0, 2]]
    view, _, dies = seen[-1]
    assert (dies.shape, dies.sum(), dies[1, 2, 0], drive.locate(0)[:3]) == (
        (2, 3, 2),
        1,
        1,
        (1, 2, 0),
    )
    with pytest.raises(RuntimeError, match="only during allocate"):
        _ = view.channel_load


@pytest.mark.parametrize("kind", ["page", "superblock"])
def test_kept_blocks_stay_as_they_were(kind):
    kept = []

    def choose(self, blocks):
        kept.append((blocks, blocks.valid.tolist()))
        return len(blocks) - 1 - blocks.age[::-1].argmax()  # The last of equals, as `fifo` takes.

    assert figures(run_with("choose", choose, kind=kind)) == figures(
        summary_of(kind, {"gc.policy": "fifo"})
    )
    for blocks, valid in kept[0], kept[-1]:
        assert blocks.valid.tolist() == valid == (blocks.pages - blocks.invalid).tolist()
    assert kept[0][0].erases.max() == 0 < kept[-1][0].erases.max()
    assert set(kept[-1][0].stream) == ({0} if kind == "page" else {0, 1})


def test_parameters_statistics_and_the_seed():
    class Drawing(flashlane.VictimPolicy):
        name = "drawing"

        def __init__(self, draws=2, bias=0.5):
            self.draws, self.calls = draws, 0

        def on_start(self):
            self.while_ageing, self.calls = self.calls, 0

        def choose(self, blocks):
            self.calls += 1
            drawn = self.rng.integers(len(blocks), size=self.draws)
            return drawn[blocks.valid[drawn].argmin()]

        def statistics(self):
            return {"calls": self.calls, "while_ageing": self.while_ageing, "draws": self.draws}

    keys = {"policy.drawing.draws": 8, "gc.policy": "drawing", "initial.state": "aged"}
    drive = small("superblock", keys)
    results = [flashlane.run(f"{MIXED},seed=1", drive, seed=seed) for seed in (1, 1, 2)]
    first, again, other = (it.summary for it in results)
    assert figures(first) == figures(again) != figures(other)
    own = first["policy"]["drawing"]
    assert own["draws"] == 8 and own["while_ageing"] > 0
    assert abs(own["calls"] - first["gc"]["collections"]) <= 1
    assert "ageing-simulated" in [note.code for note in results[0].notes]
    assert first["device"]["policy"] == {"drawing": {"bias": 0.5, "draws": 8}}
    assert (
        pickle.loads(pickle.dumps(drive))
        == drive
        != small("superblock", keys | {"policy.drawing.bias": 1})
    )
    for key, value, words in [("draws", 1.5, "whole number"), ("drows", 1, "bias, draws")]:
        with pytest.raises(flashlane.InputError, match=words):
            flashlane.device(drive, {f"policy.drawing.{key}": value})


def test_a_drive_follows_a_class_that_is_defined_again():
    def define(edition):
        members = {
            "choose": lambda _, blocks: blocks.valid.argmin(),
            "statistics": lambda _: {"edition": edition},
        }
        type("Edited", (flashlane.VictimPolicy,), members | {"name": "edited"})

    define(1)
    drive = small("page", {"gc.policy": "edited"})
    define(2)
    assert flashlane.run("synthetic:requests=1", drive).summary["policy"] == {
        "edited": {"edition": 2}
    }


@pytest.mark.parametrize("method", KINDS)
def test_an_exception_keeps_its_traceback(method):
    with pytest.raises(flashlane.SimulationError, match=r"policy my-\w+ raised ZeroDiv") as caught:
        run_with(method, lambda *_: 1 // 0)
    assert traceback.extract_tb(caught.value.__cause__.__traceback__)[-1].filename == __file__


@pytest.mark.parametrize("answer", [-1, 255, 2**70, 0.0, None, "0", (0, 3, 0, 0), (0, 0, 0)])
@pytest.mark.parametrize("method", KINDS)
def test_a_wrong_answer_names_the_policy(method, answer):
    with pytest.raises(flashlane.SimulationError, match=rf"policy my-\w+ gave .* from {method}"):
        run_with(method, lambda *_: answer)


@pytest.mark.parametrize("state", ["empty", "aged"])
@pytest.mark.parametrize(
    ("method", "code", "kind", "keys"),
    [
        ("choose", lambda _, blocks: blocks.valid.argmax(), "page", {"gc.separate_block": True}),
        ("choose", lambda _, blocks: blocks.valid.argmax(), "superblock", {}),
        ("allocate", lambda *_: (0, 0, 0, 0), "page", {}),
        ("allocate", lambda *_: (0, 0, None, None), "page", {"buffer.size": "1MiB"}),
        ("on_write", lambda _, lpn, *__: lpn % 2, "superblock", {"buffer.size": "96KiB"}),
    ],
)
def test_a_policy_that_stops_progress_is_named(method, code, kind, keys, state):
    with pytest.raises(flashlane.SimulationError, match="policy my-") as caught:
        run_with(method, code, keys | {"initial.state": state}, kind)
    assert caught.value.code == "policy-stops-progress"


@pytest.mark.parametrize("scheduler", ["read-first", "fifo"])
def test_a_policy_is_named_when_only_the_buffer_waits_for_its_full_plane(scheduler):
    class OnePlane(flashlane.AllocationPolicy):
        name = "one-plane"

        def allocate(self, lpn, drive):
            return 0, 0, 0, 0

    keys = {
        "allocation.strategy": "one-plane",
        "initial.state": "empty",
        "scheduler.policy": scheduler,
        "buffer": {"size": "8MiB", "flush": "eager"},
    }
    # A plane has 384 pages. The buffer takes all 400, so every request is answered.
    writes = "synthetic:requests=400,reads=0%,size=8KiB,addresses=sequential"
    with pytest.raises(flashlane.SimulationError, match="policy one-plane sent a write where all"):
        flashlane.run(writes, small("page", keys))


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"name": "SepBIT"}, "built in"),
        ({"name": "a.b"}, "use a letter"),
        ({"name": "emptiest"}, "a value of gc.policy"),
        ({"streams": 0}, "from 1 to 255"),
        ({"on_move": flashlane.PlacementPolicy.on_move}, "no method on_move"),
        ({"__init__": lambda self, size: None}, "parameter size"),
    ],
)
def test_a_class_that_cannot_work_is_refused_where_it_is_defined(members, words):
    with pytest.raises(flashlane.InputError, match=words):
        run_with("on_write", lambda *_: 0, **members)


def test_only_the_flag_loads_a_file(cli, tmp_path):
    (tmp_path / "emptiest.py").write_text((EXAMPLES / "policies.py").read_text())
    command = "run", "synthetic:requests=10", "--set", "gc.policy=emptiest", "--json"
    assert "--plugin" in cli(*command, status=2).stderr
    assert "cannot read" in cli(*command, "--plugin", "absent.py", status=2).stderr
    assert json.loads(cli(*command, "--plugin", "emptiest.py").stdout)["policy"] == {"emptiest": {}}


def start(tmp_path, body):
    head = "import flashlane\nclass P(flashlane.AllocationPolicy):\n  name = 'mine'\n"
    (tmp_path / "p.py").write_text(f"{head}  def allocate(self, lpn, drive):\n{body}")
    command = "-m flashlane run synthetic:reads=0% --plugin p.py --set allocation.strategy=mine"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *command.split()], cwd=tmp_path, **pipes)


def test_the_command_shows_the_users_traceback(tmp_path):
    with start(tmp_path, "    return {}[lpn]") as process:
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 1 and 'p.py", line 5, in allocate\n    return {}[lpn]' in errors


def test_ctrl_c_ends_an_endless_policy(tmp_path):
    with start(tmp_path, "    print(flush=True)\n    while True: pass") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors.strip()) == (130, "interrupted")
