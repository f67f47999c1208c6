"""A job makes the requests that fio itself logs for it, and so causes the same WAF."""

import os
import random
import shutil
import subprocess
from collections import Counter
from itertools import groupby

import pytest

import flashlane
from real_fio import end_to_end, job_text, laid_out_like, listed, profile, run_fio

DRIVE = flashlane.device(
    "ssd-mlc",
    {
        "geometry.channels": 2,
        "geometry.chips_per_channel": 1,
        "geometry.dies_per_chip": 1,
        "geometry.blocks_per_plane": 128,
        "geometry.pages_per_block": 32,
        "geometry.page_size": 4096,
        "initial.state": "full",
    },
)
# FLASHLANE_FIO_SEED draws other random jobs.
SEED = int(os.environ.get("FLASHLANE_FIO_SEED", 1))


def fio_version():
    found = shutil.which("fio") and subprocess.run(["fio", "--version"], capture_output=True)
    return found and found.stdout.decode().strip()


pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(fio_version() != "fio-3.33", reason="fio 3.33 is not installed"),
]

EXACT = [
    "size=64k",
    "rw=write bs=4Ki size=1Mi",
    "rw=write bs=4KiB size=40KiB",
    "rw=write bs=4ki size=40kib kb_base=1000",
    "rw=write filesize=2m size=50%%",
    "offset=8k size=14k",
    "size=8k loops=3",
    "rw=write size=16k io_size=40k",
    "rw=write size=16k io_size=40k loops=2",
    "rw=write size=64k io_size=12k loops=3",
    "rw=read size=64k io_size=40k loops=3",
    "size=64k io_size=50%",
    "size=64k number_ios=3 loops=2",
    "size=64k number_ios=3 time_based",
    "rw=write:4k size=32k",
    "rw=write:12k size=64k offset=8k",
    "rw=read:-8k size=32k",
    "rw=trim bs=16k size=64k",
    "rw=trimwrite size=32k",
    "rw=trimwrite size=32k loops=2 nrfiles=2",
    "rw=trimwrite size=64k number_ios=3",
    "rw=write size=32k verify_pattern=0xff",
    "rw=write size=32k verify_pattern=0xff verify=0",
    "rw=write size=32k verify=md5 do_verify=0",
    "rw=write size=32k verify=crc32c loops=2",
    "rw=write:4k size=32k verify=crc32c",
    "rw=write size=32k io_size=96k verify=crc32c",
    "rw=write size=64k nrfiles=4",
    "rw=write size=96k nrfiles=3 file_service_type=sequential",
    "rw=write size=96k nrfiles=3 file_service_type=roundrobin:3",
    "rw=write size=96k nrfiles=4 openfiles=2",
    "rw=write filesize=16k nrfiles=3",
    "rw=write filesize=16k filename=one:two:three",
    "rw=write size=32k filename=four filename=five",
    "rw=write size=32k filename=six nrfiles=4",
    "rw=write filesize=64k size=16k offset=8k",
    "rw=write size=32k sync=1",
    "rw=write size=32k fsync=2 end_fsync=1",
    "size=32k fdatasync=1 end_fsync=1",
    "rw=write size=32k fsync=1",
    "rw=write size=64k fsync=2 fdatasync=3",
    "rw=write size=32k fdatasync=4 loops=2",
    "rw=write size=32k fdatasync=4 loops=2 end_fsync=1",
    "rw=write size=32k io_size=80k fsync=3 ioengine=psync",
    "rw=write size=32k number_ios=4 fsync=2",
    "rw=write size=32k fsync=4 verify=crc32c",
    "rw=write size=32k end_fsync=1 loops=2 nrfiles=2",
    "rw=write size=32k fsync_on_close=1 nrfiles=2",
    "rw=write size=32k fsync=1 nrfiles=2",
    "rw=trimwrite size=32k fsync=2",
    "rw=rw rwmixread=100 size=32k end_fsync=1",
    "rw=write zonemode=zbd zonesize=16k size=64k fsync=3",
    "size=256k io_size=64k zonemode=strided zonesize=8k zoneskip=24k",
    "size=128k zonemode=strided zonesize=16k zonerange=8k",
    "rw=write zonemode=zbd zonesize=16k zonecapacity=8k size=64k loops=2",
    "rw=write size=100k nrfiles=3",
    "rw=trimwrite size=256k number_ios=3 loops=2 io_size=50%",
    "ioengine=posixaio rw=write filesize=96k size=48k loops=2",
    "ioengine=psync rw=write filesize=96k size=48k loops=2",
    "ioengine=psync rw=write size=32k io_size=80k verify=crc32c",
    "size=64k iodepth=4 iodepth_low=2 thinktime=10",
]
# These go by the size of the drive, for which an empty file of that size stands.
ON_THE_DRIVE = [
    "bs=1m",
    "bs=64k offset=50% size=3%",
    "bs=64k offset=33% offset_align=1m size=2%",
    "rw=read:64k bs=64k size=4%",
    "bs=64k size=1% zonemode=strided zonesize=128k zoneskip=1m",
    "bs=1m io_size=10%",
]
RANDOM = [
    "rw=randwrite size=8m",
    "rw=randwrite size=4m loops=3",
    "rw=randwrite size=4m loops=3 randrepeat=0",
    "rw=randwrite size=4m loops=3 randseed=7",
    "rw=randwrite size=4m loops=3 randrepeat=0 random_generator=lfsr",
    "rw=randwrite size=4m loops=3 norandommap",
    "rw=randwrite size=4m loops=3 norandommap iodepth=2",
    "rw=randread size=4m io_size=12m norandommap iodepth=2",
    "rw=randwrite size=4m io_size=12m",
    "rw=randwrite size=4m io_size=12m norandommap",
    "rw=randread size=4m io_size=12m norandommap",
    "rw=randrw rwmixread=70 size=12m",
    "rw=rw rwmixwrite=20 size=12m",
    "rw=randrw size=12m fsync=4",
    "rw=randwrite size=32m bssplit=4k/50:16k/30:64k/20",
    "rw=randwrite size=32m bssplit=4k/30:6k/10:16k/20 norandommap",
    "rw=randwrite size=32m bsrange=4k-32k",
    "rw=write size=32m bsrange=4k-10k",
    "rw=randwrite size=32m bsrange=4k-32k random_generator=lfsr",
    "rw=randwrite:8 size=16m",
    "rw=randwrite:4 rw_sequencer=identical size=16m",
    "rw=randread percentage_random=30 size=16m",
    "rw=randread bs=8k ba=2k size=24m",
    "rw=randtrimwrite size=8m",
    "rw=randwrite size=8m verify=crc32c",
    "rw=randwrite size=8m verify=crc32c norandommap",
    "rw=randwrite size=12m nrfiles=3",
    "rw=write size=12m nrfiles=3 file_service_type=random:2",
    "rw=randread size=16m random_distribution=zipf:1.2",
    "rw=randread size=20000k random_distribution=zipf:0.5",
    "rw=randread size=20000k random_distribution=pareto:0.3",
    "rw=randread size=16m random_distribution=zoned:60/10:30/20:10/70",
    "rw=randread size=16m random_distribution=zoned_abs:70/1m:30/8m",
    "rw=randread size=16m zonemode=strided zonesize=1m zonerange=256k",
]
AMPLIFYING = [
    "loops=3",
    "loops=3 randrepeat=0",
    "loops=3 randrepeat=0 random_generator=lfsr",
    "loops=3 norandommap",
    "loops=3 norandommap iodepth=2",
    "io_size=160m norandommap",
    "loops=3 randseed=3 bssplit=4k/50:32k/50",
    "io_size=160m random_distribution=zipf:0.8",
    "loops=3 rw=write nrfiles=5",
]


def drawn_jobs(count, choices):
    rng = random.Random(SEED)
    return [" ".join(rng.choice(it.split("|")) for it in choices).strip() for _ in range(count)]


EXACT += drawn_jobs(
    50,
    [
        "rw=read|rw=write|rw=write|rw=write:8k ioengine=psync|rw=trim|rw=trimwrite",
        "bs=4k|bs=8k|bs=12k",
        "size=96k|size=240k|size=144k|filesize=96k|filesize=96k size=48k",
        "|||offset=24k",
        "||io_size=40k|io_size=500k|io_size=50%",
        "||loops=2|loops=3",
        "|||number_ios=7",
        "|||nrfiles=2|nrfiles=2 file_service_type=sequential",
        "|iodepth=4",
    ],
)
RANDOM += drawn_jobs(
    12,
    [
        "rw=randread|rw=randwrite|rw=randrw|rw=randrw:4",
        "size=12m|size=16m bssplit=4k/60:8k/|size=24m bsrange=4k-12k",
        "||io_size=36m",
        "|loops=2",
        "|randrepeat=0|randseed=5",
        "||norandommap|random_generator=lfsr|random_distribution=pareto:0.2",
        "||nrfiles=2",
        "|iodepth=4",
    ],
)
AMPLIFYING = [f"rw=randwrite size=55m {it}" for it in AMPLIFYING]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fio")
    with (folder / "drive").open("wb") as drive:
        drive.truncate(DRIVE.capacity_bytes)
    on_file = [f"ioengine=psync filename=drive {it}" for it in ON_THE_DRIVE]
    requests = run_fio(folder, EXACT + RANDOM + AMPLIFYING + on_file)
    return dict(zip(EXACT + RANDOM + AMPLIFYING + ON_THE_DRIVE, requests, strict=True))


@pytest.fixture
def job(tmp_path, options):
    (tmp_path / "job.fio").write_text(job_text("job", options))
    return tmp_path / "job.fio"


@pytest.mark.parametrize("options", EXACT + ON_THE_DRIVE)
def test_a_job_without_chance_makes_the_very_requests_of_fio(logs, job, options):
    ours, log = listed(job, DRIVE), logs[options]
    if "iodepth" in options:
        # fio logs a request again if the engine turned it away.
        log = [it for it, _ in groupby(log)]
    assert ours == laid_out_like(log, ours)


@pytest.mark.parametrize("options", RANDOM)
def test_a_random_job_makes_requests_like_those_of_fio(logs, job, options):
    ours, theirs = listed(job, DRIVE), end_to_end(logs[options])
    assert len(ours) == pytest.approx(len(theirs), rel=0.07)
    assert sum(it.size for it in ours) == pytest.approx(sum(it.size for it in theirs), rel=0.03)
    ours, theirs = profile(ours), profile(theirs)
    names = ours.keys() | theirs.keys()
    if "lfsr" in options:
        # fio's shift register favours one direction, and our shuffle does not.
        names.remove("above the last")
    if "nrfiles" in options:
        # Which file a later pass starts with is chance.
        names.remove("distinct steps")
    expected = {name: theirs.get(name, 0) for name in names}
    assert {name: ours.get(name, 0) for name in names} == pytest.approx(expected, abs=0.06)


def test_jobs_share_the_files_that_they_share_in_fio(tmp_path):
    sections = [
        ("a", "numjobs=2"),
        ("a", ""),
        ("b", "name=a"),
        ("c", "filename=x numjobs=2"),
        ("d", "filename=x"),
        ("e", "filename_format=f.$jobnum numjobs=3"),
        ("f", "filename_format=f.$filenum"),
    ]
    job = tmp_path / "job.fio"
    job.write_text("".join(job_text(n, f"size=4k write_iolog=log {it}") for n, it in sections))
    subprocess.run(["fio", job, "--output=report"], cwd=tmp_path, check=True, timeout=60)
    rows = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    theirs = Counter(it[1] for it in rows if it[2] == "read")
    ours = Counter(it.offset for it in listed(job, DRIVE))
    assert sorted(ours.values()) == sorted(theirs.values()) == [1, 1, 1, 1, 2, 2, 3]


@pytest.mark.parametrize("options", AMPLIFYING)
def test_a_job_causes_the_waf_of_fios_log(logs, job, options):
    rows = (
        f"{n * 10**8},{it.op},{it.offset},{it.size}\n"
        for n, it in enumerate(end_to_end(logs[options]))
    )
    log = job.with_name("log.csv")
    log.write_text("arrival_ns,op,offset,size\n" + "".join(rows))
    ours, theirs = (flashlane.run(it, DRIVE).summary["write_amplification"] for it in (job, log))
    assert ours == pytest.approx(theirs, rel=0.04)
