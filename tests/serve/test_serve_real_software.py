"""Real clients, and a real file system, on the server."""

import json
import os
import random
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from nbd_client import MIB, PATIENCE_S, wait_until

VERIFY = """
[global]
ioengine=nbd
uri={uri}
verify=crc32c
verify_fatal=1
verify_state_save=0
size=8m
iodepth=16
[mixed]
rw=randrw
bsrange=512-128k
fsync=32
[large]
rw=write
bs=2m
offset=8m
[small]
rw=randwrite
bs=4k
offset=16m
"""


def needs(*programs):
    missing = [it for it in programs if not shutil.which(it)]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} is not installed")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@needs("fio")
@pytest.mark.parametrize(
    "arguments",
    [
        "--device nvme-tlc --store store",
        "--device client-tlc --set array.drives=3 --set array.level=5 --clock none",
        "--device zns --set ftl.zoned.host_layer=true",
    ],
)
def test_fio_verifies_its_data_over_three_connections(serve, tmp_path, arguments):
    server = serve(*arguments.split(), "--json")
    (tmp_path / "verify.fio").write_text(VERIFY.format(uri=server.uri))
    run("fio", "verify.fio", "--output-format=json", "--output=fio.json", cwd=tmp_path)
    report = (tmp_path / "fio.json").read_text()
    jobs, result = json.loads(report[report.index("{") :])["jobs"], server.stop()
    assert not any(it["error"] for it in jobs) and result["emulation"]["errors"] == 0
    for op in ("read", "write"):
        assert (
            result["requests"][f"{op}_bytes"] == sum(it[op]["io_bytes"] for it in jobs) > 16 * MIB
        )


@needs("nbdinfo")
def test_libnbd_finds_the_exports_and_their_abilities(serve):
    server = serve("--device", "nvme-qlc")
    exports = json.loads(run("nbdinfo", "--list", "--json", server.uri))["exports"]
    assert [it["export-name"] for it in exports[:3]] == ["", "hint1", "hint2"]
    for it in exports:
        assert all(it[f"can_{name}"] for name in ("flush", "fua", "trim", "zero", "multi_conn"))
        assert it["block_size_preferred"] == 16384 and it["export-size"] > 61e12


@contextmanager
def block_device(server, folder):
    """A loop device over nbdfuse's file."""
    folder.mkdir()
    with ExitStack() as undo:
        fuse = undo.enter_context(subprocess.Popen(["nbdfuse", folder, server.uri]))
        undo.callback(fuse.terminate)
        wait_until(lambda: (folder / "nbd").exists() or fuse.poll() is not None, "nbdfuse")
        if fuse.poll() is not None:
            pytest.skip("FUSE cannot be mounted here")
        undo.callback(run, "umount", "--lazy", folder)
        attach = ["losetup", "--find", "--show", "--direct-io=on", folder / "nbd"]
        if not (device := subprocess.run(attach, capture_output=True, text=True).stdout.strip()):
            pytest.skip("there is no loop device to be had")
        undo.callback(run, "losetup", "--detach", device)
        yield device


@contextmanager
def mounted(device, folder):
    folder.mkdir(exist_ok=True)
    run("mount", "-o", "discard", device, folder)
    try:
        yield folder
    finally:
        run("umount", "--lazy", folder)


@needs("nbdfuse", "losetup", "mkfs.ext4", "e2fsck")
@pytest.mark.skipif(os.geteuid() != 0, reason="a loop device needs root")
def test_ext4_keeps_its_files_over_a_kill_and_passes_fsck(serve, tmp_path):
    arguments = "--device", "nvme-tlc", "--store", "store", "--json"
    server, rng, files = serve(*arguments), random.Random(1), {}
    with block_device(server, tmp_path / "first") as device:
        run("mkfs.ext4", "-q", "-E", "nodiscard", device, "256M")
        with mounted(device, tmp_path / "files") as folder:
            for step in range(200):
                name = f"file{rng.randrange(60)}"
                files[name] = rng.randbytes(rng.randrange(200_000))
                with (folder / name).open("wb") as file:
                    file.write(files[name])
                    if step % 10 == 0:
                        os.fsync(file)
            for name in sorted(files)[::3]:
                (folder / name).unlink()
                del files[name]
    server.kill()

    server = serve(*arguments)
    with block_device(server, tmp_path / "second") as device:
        run("e2fsck", "-f", "-n", device)
        with mounted(device, tmp_path / "files") as folder:
            assert {it.name: it.read_bytes() for it in folder.glob("file*")} == files
    result = server.stop()
    assert result["requests"]["read_bytes"] > sum(map(len, files.values()))
    assert result["emulation"]["errors"] == 0
