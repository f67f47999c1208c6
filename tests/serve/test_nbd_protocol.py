"""What the server says on its socket, against the NBD specification."""

import os
import random
import socket
import struct
from contextlib import suppress

import pytest

import nbd_client as nbd
from nbd_client import EINVAL, ENOSPC, FLUSH, KIB, MIB, READ, TRIM, WRITE, WRITE_ZEROES, request

UNTIMED = "--device", "nvme-tlc", "--clock", "none", "--json"
# HAS_FLAGS, SEND_FLUSH, SEND_FUA, SEND_TRIM, SEND_WRITE_ZEROES and CAN_MULTI_CONN.
FLAGS = 0b1_0110_1101


def test_options_get_the_specified_replies(serve):
    server = serve(*UNTIMED)
    client = server.connect().greet()
    names = [data[4:].decode() for _, data in client.ask(nbd.OPT_LIST)[:-1]]
    assert names == ["", *(f"hint{it}" for it in range(1, 9))]
    for number, data, error in [
        (nbd.OPT_LIST, b"x", nbd.ERR_INVALID),
        (nbd.OPT_GO, b"", nbd.ERR_INVALID),
        (nbd.OPT_GO, nbd.naming("") + b"x", nbd.ERR_INVALID),
        (nbd.OPT_GO, b"\xff\xff\xff\xff\0\0", nbd.ERR_INVALID),
        (nbd.OPT_GO, nbd.naming("disk"), nbd.ERR_UNKNOWN),
        (nbd.OPT_INFO, nbd.naming("hint9"), nbd.ERR_UNKNOWN),
        (nbd.OPT_GO, bytes(3 * MIB), nbd.ERR_TOO_BIG),
        *((number, b"", nbd.ERR_UNSUP) for number in (0, 4, 5, 8, 9, 10, 11)),
        (2**32 - 1, bytes(3 * MIB), nbd.ERR_UNSUP),
    ]:
        assert [kind for kind, _ in client.ask(number, data)] == [error], number
    export, sizes, _ = (data for _, data in client.ask(nbd.OPT_INFO, nbd.naming("hint8")))
    assert struct.unpack(">HIII", sizes) == (3, 1, 4 * KIB, 32 * MIB)
    assert export == struct.pack(">HQH", 0, client.go().size, FLAGS)
    assert round(client.size / 1e9) == 960

    for flags, padding in [(0, 124), (1, 124), (3, 0)]:
        old = server.connect().greet(flags)
        old.send(nbd.option(nbd.OPT_EXPORT_NAME))
        assert old.take(10 + padding) == export[2:] + bytes(padding)
        assert old.read(0, 1) == b"\0"

    leaving = server.connect().greet()
    assert leaving.ask(nbd.OPT_ABORT, b"ignored") == [(nbd.ACK, b"")] and leaving.is_closed()
    assert server.connect().greet(flags=7).is_closed()
    for fatal in (nbd.option(nbd.OPT_EXPORT_NAME, b"disk"), bytes(16)):
        wrong = server.connect().greet()
        wrong.send(fatal)
        assert wrong.is_closed()


def test_a_bad_request_gets_its_error_and_changes_nothing(serve):
    server = serve(*UNTIMED)
    client = server.client()
    size, kept = client.size, b"kept" * 128
    assert client.write(0, kept) == client.write(size - 512, kept) == 0
    cases = [
        (READ, size, 1, 0, EINVAL),
        (READ, 2**64 - 1, 2, 0, EINVAL),
        (READ, 0, 32 * MIB + 1, 0, EINVAL),
        (READ, 0, 2**32 - 1, 0, EINVAL),
        (READ, 0, 512, 4, EINVAL),
        (WRITE, size - 512, 513, 0, ENOSPC),
        (WRITE, 2**64 - 256, 512, 0, ENOSPC),
        (WRITE, 0, 32 * MIB + 1, 0, EINVAL),
        (WRITE, 0, 64 * MIB + 1, 0, EINVAL),
        (WRITE, 0, 512, nbd.NO_HOLE, EINVAL),
        (TRIM, size - 512, 513, 0, EINVAL),
        (WRITE_ZEROES, size - 512, 513, 0, ENOSPC),
        (WRITE_ZEROES, 0, 512, 16, EINVAL),
        (FLUSH, 0, 512, 0, EINVAL),
        *((kind, 0, 0, 0, EINVAL) for kind in (READ, WRITE, TRIM, WRITE_ZEROES)),
        *((kind, 0, 512, 0, EINVAL) for kind in (nbd.CACHE, 7, 8, 0xFFFF)),
    ]
    for kind, offset, length, flags, error in cases:
        data = bytes(length if kind == WRITE else 0)
        assert client.do(kind, offset, length, flags, data) == error, (kind, offset, length)
    assert client.read(0, 512) == client.read(size - 512, 512) == kept
    assert client.do(FLUSH, flags=nbd.FUA) == client.do(READ, 0, 1, nbd.FUA) == 0

    garbled = server.client()
    garbled.send(bytes(28))
    assert garbled.is_closed()
    result = server.stop()
    assert (result["emulation"]["errors"], result["requests"]["total"]) == (len(cases), 6)


def test_the_largest_payload_passes_at_an_odd_offset(serve):
    server, data = serve(*UNTIMED), random.Random(1).randbytes(32 * MIB)
    assert server.client().write(12345, data) == 0
    assert server.client("hint2").read(12345, len(data)) == data


def test_requests_before_a_disconnect_are_served_even_if_nobody_waits(serve):
    server = serve("--device", "nvme-tlc")
    for offset, waits in [(0, True), (MIB, False)]:
        client = server.client()
        writes = (request(WRITE, offset + it, 1, cookie=it) + b"x" for it in range(5000))
        client.send(b"".join(writes) + request(nbd.DISC))
        if waits:
            assert sorted(client.reply() for _ in range(5000)) == [(0, it) for it in range(5000)]
            assert client.is_closed()
        client.close()
    reader = server.client()
    nbd.wait_until(lambda: reader.read(MIB, 5000) == b"x" * 5000, "the writes")


def test_clients_may_vanish_at_any_byte(serve):
    server = serve("--device", "nvme-tlc", "--json")
    talk = b"\0\0\0\3" + nbd.option(nbd.OPT_GO, nbd.naming("")) + request(READ, 0, 8 * MIB)
    talk += request(WRITE, 0, 8) + b"7 bytes"
    for length in range(len(talk) + 1):
        client = server.connect()
        client.send(talk[:length])
        client.close()
    assert server.client().read(0, 8) == bytes(8)
    assert server.stop()["requests"]["writes"] == 0


def test_clients_that_never_read_take_little_memory_and_block_nobody(serve):
    server = serve("--device", "nvme-tlc", "--json")
    polite = server.client()
    polite.read(0, 1)
    before = server.peak_memory_bytes()
    floods = [request(READ, 0, 32 * MIB), request(FLUSH), request(0xFFFF), nbd.option(nbd.OPT_LIST)]
    for flood in floods:
        greedy = server.connect().greet() if flood.startswith(b"IHAVEOPT") else server.client()
        greedy.socket.settimeout(0.2)
        with pytest.raises(TimeoutError):
            greedy.send(flood * 2_000_000)
    assert polite.write(0, b"still here") == 0 and polite.read(0, 10) == b"still here"
    assert server.peak_memory_bytes() - before < 64 * MIB
    server.stop()


def test_too_many_clients_are_turned_away_with_a_warning(serve):
    server = serve(*UNTIMED)
    clients = [server.client() for _ in range(256)]
    assert server.connect().is_closed()
    assert all(it.read(0, 1) == b"\0" for it in clients)
    server.stop()
    assert server.errors.count("turned away") == 1


def seeds():
    """For a longer run, set FLASHLANE_FUZZ_SEEDS=150..10000."""
    first, end = os.environ.get("FLASHLANE_FUZZ_SEEDS", "0..150").split("..")
    return range(int(first), int(end))


def hostile_talk(rng, size):
    """A session that is valid in its outline, with edge values, and then some bytes damaged."""
    options = [
        nbd.option(rng.randrange(3, 12), rng.choice([b"", nbd.naming("hint3"), rng.randbytes(9)]))
        for _ in range(rng.randrange(3))
    ]
    talk = bytearray(b"\0\0\0\3" + b"".join(options) + nbd.option(nbd.OPT_GO, nbd.naming("hint1")))
    for cookie in range(rng.randrange(40)):
        kind = rng.choice([READ, WRITE, FLUSH, TRIM, WRITE_ZEROES] * 8 + [nbd.DISC, 5, 7, 99])
        offset = rng.choice(
            [0, rng.randrange(MIB), rng.randrange(size), size - 4096, size, 2**64 - 1]
        )
        length = rng.choice(
            [0, 1, 511, 4096, rng.randrange(70_000)] * 9 + [32 * MIB + 1, 2**32 - 1]
        )
        offset, length = (0, 0) if kind == FLUSH and rng.random() < 0.9 else (offset, length)
        talk += request(kind, offset, length, rng.choice([0, 0, 0, 1, 2, 3, 0x8000]), cookie)
        talk += rng.randbytes(min(length, 70_000) if kind == WRITE else 0)
    for _ in range(rng.choice([0, 0, 1, 4])):
        place = rng.randrange(min(len(talk), rng.choice([100, 1000, len(talk)])))
        talk[place : place + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
    return talk[: rng.choice([len(talk), rng.randrange(len(talk))])]


@pytest.mark.parametrize("clock", ["real", "none"])
def test_no_fuzzed_session_hangs_or_harms_the_server(serve, clock):
    drive = (
        "--device",
        "client-tlc",
        "--set",
        "geometry.pages_per_block=3",
        "--set",
        "slc.size=8MiB",
    )
    server = serve(*drive, "--clock", clock, "--check", "--requests", "log.csv", "--json")
    witness = server.client()
    for seed in seeds():
        rng = random.Random(f"{clock} {seed}")
        talk, client = memoryview(hostile_talk(rng, witness.size)), nbd.Client(server.path)
        with client.socket, suppress(BrokenPipeError, ConnectionResetError):
            while talk:
                count = rng.choice([1, 27, 1000, len(talk)])
                client.send(talk[:count])
                talk = talk[count:]
            if rng.random() < 0.7:  # The server must then answer what it can, and hang up.
                client.socket.shutdown(socket.SHUT_WR)
                while client.socket.recv(MIB):
                    pass
        assert witness.do(FLUSH) == 0, seed
    result = server.stop()
    assert result["requests"]["total"] > 3 * len(seeds()) and result["emulation"]["errors"]
