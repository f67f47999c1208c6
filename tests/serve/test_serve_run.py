"""The server's clock, its result, its log and its report."""

import csv
import json
import random
import signal
import time
from pathlib import Path

import polars as pl
import pytest

import nbd_client as nbd
from nbd_client import FLUSH, KIB, MIB, READ, TRIM, request


def rows_of(path):
    with path.open() as lines:
        return list(csv.DictReader(lines))


def has_ended(server):
    return server.process.poll() is not None


def mixed_work(clients, count=300):
    """Yields the time that each request took, as its client saw it."""
    rng = random.Random(1)
    for _ in range(count):
        client, offset, draw = rng.choice(clients), rng.randrange(4096) * 4 * KIB, rng.random()
        started = time.monotonic_ns()
        if draw < 0.3:
            client.read(offset, 8 * KIB)
        elif draw < 0.8:
            assert client.write(offset, bytes(16 * KIB), nbd.FUA if draw < 0.4 else 0) == 0
        else:
            assert (client.do(TRIM, offset, 8 * KIB) if draw < 0.9 else client.do(FLUSH)) == 0
        yield time.monotonic_ns() - started


@pytest.mark.parametrize("slowdown", [1, 5])
def test_no_reply_is_early_and_the_log_replays_to_the_same_result(serve, cli, tmp_path, slowdown):
    drive = "--device", "client-tlc", "--set", "slc.idle_after=1h"
    server = serve(*drive, "--slowdown", slowdown, "--requests", "log.csv", "--json")
    clients = [server.client(it) for it in ("", "hint3")]
    time.sleep(0.1)
    started = time.monotonic()
    seen_ns = list(mixed_work(clients))
    worked_s = time.monotonic() - started
    time.sleep(0.2)
    served, rows = server.stop(), rows_of(tmp_path / "log.csv")

    waits = zip(seen_ns, rows, strict=True)
    assert all(seen >= slowdown * int(row["latency_ns"]) for seen, row in waits)
    assert served["duration_s"] * slowdown < worked_s + 0.1, "idle time at the ends is left out"
    assert {(it["op"], it["hint"], it["fua"]) for it in rows} == {
        *((op, "0", "0") for op in ("read", "trim", "flush")),
        *(("write", hint, fua) for hint in "03" for fua in "01"),
    }
    assert served["streams"]["3"]["writes"] == 4 * sum(it["hint"] == "3" for it in rows)
    replayed = json.loads(cli("run", "log.csv", *drive, "--json").stdout)
    for field in ("device", "requests", "latency_us", "flash", "streams"):
        assert replayed[field] == served[field], field
    assert replayed["emulation"] is None and served["emulation"]["slowdown"] == slowdown


def test_a_host_that_falls_behind_says_so_and_names_the_remedy(serve):
    server = serve("--device", "nvme-tlc", "--slowdown", 10_000, "--json")
    client = server.client()
    # The read takes some 0.8 s, and the server is held for longer than that.
    client.send(request(READ, 0, 4 * KIB) + request(0xFFFF))
    assert client.reply()[0] == nbd.EINVAL
    server.process.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    server.process.send_signal(signal.SIGCONT)
    assert client.reply()[0] == 0
    result = server.stop()
    emulation, latency_us = result["emulation"], result["latency_us"]["read"]["mean"]
    assert emulation["late_share"] == 1 and emulation["mean_lateness_us"] > 150 - latency_us
    assert "could not keep up" in server.errors and "Stretch time with --slowdown" in server.errors


def test_idle_time_passes_only_under_the_real_clock(serve):
    folded = {}
    for clock in ("real", "none"):
        cache = "--set", "slc.idle_after=10ms"
        server = serve("--device", "client-tlc", *cache, "--clock", clock, "--json")
        client = server.client()
        assert client.write(0, bytes(8 * MIB)) == 0
        time.sleep(0.3)
        client.read(0, 1)
        folded[clock] = server.stop()["slc"]["folded_bytes"]
    assert folded["real"] > 0 == folded["none"]


def test_without_a_clock_there_is_a_waf_and_no_time(serve, cli, tmp_path):
    drive = "--device", "toy", "--set", "initial.state=aged"
    server = serve(*drive, "--clock", "none", "--requests", "log.parquet", "--json")
    client, rng = server.client(), random.Random(1)
    for _ in range(3000):
        assert client.write(rng.randrange(client.size // 4096) * 4096, bytes(4096)) == 0
    result = server.stop(signal.SIGTERM)
    replayed = json.loads(cli("run", "log.parquet", *drive, "--json").stdout)
    assert result["write_amplification"] == replayed["write_amplification"] > 1.2
    times = [result[it] for it in ("duration_s", "iops", "arrivals")]
    times += [*result["latency_us"]["all"].values(), *result["utilization"].values()]
    times += [result["endurance"]["years"], result["emulation"]["late_share"]]
    assert set(times) == {None} and result["endurance"]["tbw_bytes"]
    (tmp_path / "a.json").write_text(json.dumps(result))
    (tmp_path / "b.json").write_text(json.dumps(replayed))
    cli("compare", "a.json", "b.json", "--all")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clock", "drives", "mode"), [("real", 1, "in real time: "), ("none", 2, "without a clock")]
)
def test_it_ends_with_the_usual_summary_and_report(serve, tmp_path, clock, drives, mode):
    drive = "--device", "nvme-tlc", "--set", f"array.drives={drives}"
    server = serve(*drive, "--clock", clock, "--report", "report.html")
    list(mixed_work([server.client()]))
    server.stop(signal.SIGTERM)
    page = (tmp_path / "report.html").read_text()
    assert f"served {mode}" in server.out and f"Served {mode}" in page
    assert ("Throughput" in server.out) == ("Latency over time" in page) == (clock == "real")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_well_even_as_a_background_job_without_requests(serve, number):
    server = serve(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    server.stop(number)
    assert "served in real time" in server.out and not server.path.exists()


def test_impatient_ctrl_cs_lose_no_output(serve, tmp_path):
    server = serve("--clock", "none", "--requests", "log.parquet", "--json")
    client = server.client()
    for _ in range(150):
        client.send(request(TRIM, 0, 1) * 2000)
        client.take(16 * 2000)
    nbd.wait_until(
        lambda: server.process.send_signal(signal.SIGINT) or has_ended(server), "the end"
    )
    assert server.stop()["requests"]["total"] == len(pl.read_parquet(tmp_path / "log.parquet"))


def test_a_signal_during_the_ageing_ends_it_without_a_result(tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import flashlane\n"
        "class Stuck(flashlane.VictimPolicy):\n"
        "    name = 'stuck'\n"
        "    def choose(self, blocks):\n"
        "        open('asked', 'w').close()\n"
        "        while True: pass\n"
    )
    aged = "--device toy --set initial.state=aged --plugin stuck.py --set gc.policy=stuck"
    server = nbd.Server(tmp_path, Path("nbd.sock"), [*aged.split(), "--requests", "log.csv"])
    try:
        nbd.wait_until((tmp_path / "asked").exists, "the ageing")
        assert server.stop(signal.SIGTERM, status=143) is None
    finally:
        server.process.kill()
    assert {it.name for it in tmp_path.iterdir() if not it.is_dir()} == {"stuck.py", "asked"}


def test_a_stop_fails_what_cannot_complete_in_time_and_counts_none_of_it(serve, tmp_path):
    server = serve("--device", "nvme-tlc", "--slowdown", 10**6, "--requests", "log.csv", "--json")
    client = server.client()
    client.send(request(READ, 0, 4 * KIB, cookie=1) + request(0xFFFF, cookie=2))
    assert client.reply() == (nbd.EINVAL, 2)
    result = server.stop()
    assert client.reply() == (nbd.ESHUTDOWN, 1) and client.is_closed()
    assert (result["requests"]["total"], result["emulation"]["errors"]) == (0, 2)
    assert rows_of(tmp_path / "log.csv") == []


def begin_write(server):
    """A client whose write lacks its last byte. An earlier reply shows that it was seen."""
    client = server.client()
    client.send(request(0xFFFF) + request(nbd.WRITE, 0, 2, cookie=1) + b"x")
    assert client.reply()[0] == nbd.EINVAL
    return client


def test_a_write_that_is_arriving_at_a_stop_is_answered(serve):
    server = serve("--clock", "none")
    writer, watcher = begin_write(server), server.client()
    server.process.terminate()
    nbd.wait_until(lambda: watcher.do(FLUSH) == nbd.ESHUTDOWN, "the stop")
    writer.send(b"x")
    assert writer.reply() == (nbd.ESHUTDOWN, 1)
    server.stop()


def test_the_address_that_is_printed_fits_a_socket(tmp_path):
    (folder := tmp_path / ("long" * 30)).mkdir()
    server = nbd.Server(folder, Path("my nbd.sock"), [])
    try:
        assert server.process.stderr.readline().endswith("at nbd+unix:///?socket=my%20nbd.sock\n")
    finally:
        server.kill()


def test_a_worn_out_drive_fails_requests_and_the_server_goes_on(serve):
    server = serve("--device", "toy", "--set", "wear.erase_limit=3", "--clock", "none", "--json")
    client, slow = server.client(), begin_write(server)
    errors = (client.write(it * 4096 % client.size, bytes(4096)) for it in range(10**5))
    assert next(filter(None, errors)) == server.client().do(READ, 0, 1) == nbd.EIO
    slow.send(b"x")
    assert slow.reply() == (nbd.EIO, 1)
    assert server.stop()["lifetime"]["worn_out"] and "has worn out" in server.errors


def test_a_policy_in_python_runs_under_the_server(serve, tmp_path):
    (tmp_path / "fixed.py").write_text(
        "import flashlane\n"
        "class First(flashlane.VictimPolicy):\n"
        "    name = 'emptiest'\n"
        "    def choose(self, blocks):\n"
        "        return int(blocks.valid.argmin())\n"
    )
    policy = "--plugin", "fixed.py", "--set", "gc.policy=emptiest"
    server = serve("--device", "toy", *policy, "--clock", "none", "--json")
    client = server.client()
    assert not any(client.write(it * 12288 % client.size, bytes(4096)) for it in range(1000))
    assert server.stop()["gc"]["collections"] > 0
