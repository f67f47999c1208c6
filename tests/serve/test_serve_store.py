"""The server's files: its store and its socket."""

import os
import resource
import shutil
import stat
import subprocess

import pytest

import nbd_client as nbd
from nbd_client import ENOSPC, FLUSH, KIB, MIB, TRIM, WRITE_ZEROES
from samples import STORED

SAMPLE = STORED / "v3/serve.store"
KEPT = "--store", "store", "--clock", "none", "--json"


def used_bytes(path):
    return path.stat().st_blocks * 512


def test_flushed_data_survives_a_kill_all_over_61_terabytes(serve, tmp_path):
    server = serve("--device", "nvme-qlc", *KEPT)
    client = server.client()
    assert client.size > 61e12
    pages = {it * (client.size - 4 * KIB) // 99: os.urandom(4 * KIB) for it in range(100)}
    assert not any(client.write(*it) for it in pages.items()) and client.do(FLUSH) == 0
    assert client.write(MIB, b"by FUA", nbd.FUA) == 0
    server.kill()
    assert used_bytes(tmp_path / "store") < MIB
    assert stat.S_IMODE((tmp_path / "store").stat().st_mode) == 0o600

    assert server.path.is_socket()
    server = serve("--device", "nvme-qlc", *KEPT)
    client = server.client()
    assert {offset: client.read(offset, 4 * KIB) for offset in pages} == pages
    assert client.read(MIB, 7) == b"by FUA\0"
    server.stop()
    assert "start afresh" in server.errors


def test_trims_and_zeroes_free_space_unless_a_hole_is_forbidden(serve, tmp_path):
    server = serve("--device", "nvme-tlc", *KEPT, "--requests", "log.csv")
    client, store = server.client(), tmp_path / "store"
    for kind, flags, left in [(TRIM, 0, 0), (WRITE_ZEROES, 0, 0), (WRITE_ZEROES, nbd.NO_HOLE, 8)]:
        assert client.write(0, b"\1" * 8 * MIB) == 0 and used_bytes(store) >= 8 * MIB
        assert client.do(kind, 1, 8 * MIB - 2, flags) == 0
        assert client.read(0, 8 * MIB) == b"\1" + bytes(8 * MIB - 2) + b"\1"
        assert used_bytes(store) // MIB == left
    server.stop()
    rows = [it.split(",")[1:4] for it in (tmp_path / "log.csv").read_text().splitlines()[1:]]
    assert [(op, int(at), int(size)) for op, at, size in rows if int(size) < 8 * MIB] == [
        ("trim", 1, 8 * MIB - 2),
        ("write", 1, 4095),
        ("trim", 4096, 8 * MIB - 8192),
        ("write", 8 * MIB - 4096, 4095),
        ("write", 1, 8 * MIB - 2),
    ]


@pytest.mark.parametrize(
    "device",
    [
        "nvme-tlc --set initial.state=empty",
        "nvme-tlc --set initial.state=reads --set array.drives=2",
        "zns --set ftl.zoned.host_layer=true",
    ],
)
def test_a_drive_that_would_start_empty_gets_the_stores_data(serve, device):
    drive = "--device", *device.split(), *KEPT
    server = serve(*drive)
    assert server.client().write(500 * 2**30, bytes(64 * KIB)) == 0
    server.stop()
    server = serve(*drive)
    server.client().read(500 * 2**30, 72 * KIB)
    result = server.stop()
    assert result["requests"]["unwritten_page_reads"] == 2 and result["flash"]["reads"] >= 4


def test_a_store_of_an_earlier_release_opens(serve, tmp_path):
    shutil.copy(SAMPLE, tmp_path / "store")
    client = serve("--device", "nvme-qlc", *KEPT).client()
    assert client.read(50 * 10**12, 8) == b"far in\0\0" and client.read(0, 6) == b"first\0"


def test_what_cannot_be_had_is_refused_and_left_alone(serve, cli, tmp_path):
    server = serve("--device", "nvme-tlc", *KEPT)
    assert stat.S_IMODE(server.path.stat().st_mode) == 0o600
    (tmp_path / "thesis").write_text("four years of work")
    (tmp_path / "link").symlink_to("thesis")
    (tmp_path / "later").write_bytes(b"Flashlane store\n\2\0\0\0")
    shutil.copy(SAMPLE, tmp_path / "large")
    os.mkfifo(tmp_path / "pipe")

    def files():
        return {it.name: it.is_file() and it.read_bytes() for it in tmp_path.iterdir()}

    before = files()
    for arguments, words in [
        (["--socket", server.path], "a server is listening"),
        ("--socket thesis", "a file or a folder has that name"),
        ("--socket link", "a file or a folder has that name"),
        ("--socket missing/s --store new", "a folder that exists"),
        (f"--socket {'s' * 108}", "too long"),
        ("--socket s --store store", "is in use"),
        ("--socket s --store thesis", "not made by Flashlane"),
        ("--socket s --store pipe", "not made by Flashlane"),
        ("--socket s --store later", "a later Flashlane"),
        ("--socket s --store large", "holds a drive of 55.9 TiB"),
        (
            "--socket s --store large --device nvme-qlc --set initial.fill=50%",
            "beyond initial.fill",
        ),
        ("--socket s --store missing/store", "cannot use the store"),
        ("--socket s --store a.csv --requests a.csv", "two outputs"),
        ("--socket s --device zns", "ftl.zoned.host_layer=true"),
        ("--socket s --slowdown 0.5", "--slowdown is from 1"),
        ("--socket s --slowdown nan", "--slowdown is from 1"),
        ("--socket s --slowdown 2 --clock none", "no effect"),
    ]:
        arguments = arguments.split() if isinstance(arguments, str) else arguments
        assert words in cli("serve", *arguments, status=2).stderr, arguments
    assert files() == before
    assert server.client().read(0, 1) == b"\0"


def test_the_socket_is_private_under_any_umask_and_nothing_is_left(serve, tmp_path):
    server = serve("--json", umask=0, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert stat.S_IMODE(server.path.stat().st_mode) == 0o600
    assert server.client().write(0, b"gone soon") == 0
    server.stop()
    assert not [*tmp_path.iterdir(), *server.path.parent.iterdir()]


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small tmpfs needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_gives_enospc_until_a_trim_makes_room(small_disk, serve):
    outputs = "--store", small_disk / "store", "--requests", small_disk / "log.csv"
    server = serve("--device", "nvme-tlc", *outputs, "--json")
    client, data = server.client(), os.urandom(MIB)
    assert [client.write(it * MIB, data) for it in range(5)] == [0, 0, 0, ENOSPC, ENOSPC]
    assert client.do(WRITE_ZEROES, 8 * MIB, MIB, nbd.NO_HOLE) == ENOSPC
    # The log is on that disk too, and these rows are more than can wait to be written.
    for _ in range(200):
        client.send(nbd.request(nbd.READ, 0, 1) * 2000)
        client.take(17 * 2000)
    assert client.do(TRIM, 0, 2 * MIB) == client.write(9 * MIB, data) == client.do(FLUSH) == 0
    assert client.read(2 * MIB, MIB) == client.read(9 * MIB, MIB) == data
    result = server.stop(status=1)
    assert (result["requests"]["writes"], result["emulation"]["errors"]) == (4, 3)
    assert server.errors.count("writes fail with ENOSPC") == 1
    assert "log is lost" in server.errors and "log.csv: No space" in server.errors
    assert [it.name for it in small_disk.iterdir()] == ["store"]


def test_a_limit_on_the_files_size_gives_enospc_too(serve):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 * MIB, 2 * MIB))

    server = serve("--json", preexec_fn=limit)
    client = server.client()
    assert [client.write(it * MIB, b"\1" * MIB) for it in range(3)] == [0, ENOSPC, ENOSPC]
    assert client.read(0, 1) == b"\1"
    server.stop()
