"""A server to test, and a client for it that is written from the NBD specification."""

import json
import signal
import socket
import struct
import subprocess
import sys
import time

READ, WRITE, DISC, FLUSH, TRIM, CACHE, WRITE_ZEROES = range(7)
FUA, NO_HOLE = 1, 2
EIO, EINVAL, ENOSPC, ESHUTDOWN = 5, 22, 28, 108
OPT_EXPORT_NAME, OPT_ABORT, OPT_LIST, OPT_INFO, OPT_GO = 1, 2, 3, 6, 7
ACK, REP_SERVER, REP_INFO = 1, 2, 3
ERR_UNSUP, ERR_INVALID, ERR_UNKNOWN, ERR_TOO_BIG = (2**31 + it for it in (1, 3, 6, 9))
KIB, MIB = 2**10, 2**20
PATIENCE_S = 60


def request(kind, offset=0, length=0, flags=0, cookie=0):
    return struct.pack(">IHHQQI", 0x25609513, flags, kind, cookie, offset, length)


def option(number, data=b""):
    return b"IHAVEOPT" + struct.pack(">II", number, len(data)) + data


def naming(export):
    """The data of OPT_INFO and OPT_GO."""
    return struct.pack(">I", len(export)) + export.encode() + bytes(2)


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.005)


class Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE_S)
        self.socket.connect(str(path))
        self.send = self.socket.sendall
        self.close = self.socket.close

    def take(self, count):
        data = bytearray()
        while len(data) < count:
            if not (more := self.socket.recv(count - len(data))):
                raise EOFError
            data += more
        return bytes(data)

    def is_closed(self):
        try:
            return self.socket.recv(1) == b""
        except ConnectionResetError:
            return True

    def greet(self, flags=3):
        assert self.take(18) == b"NBDMAGICIHAVEOPT\0\3"
        self.send(struct.pack(">I", flags))
        return self

    def ask(self, number, data=b""):
        """The type and data of each reply to an option."""
        self.send(option(number, data))
        replies = []
        while not replies or replies[-1][0] in (REP_SERVER, REP_INFO):
            magic, echo, kind, length = struct.unpack(">QIII", self.take(20))
            assert (magic, echo) == (0x3E889045565A9, number)
            replies.append((kind, self.take(length)))
        return replies

    def go(self, export=""):
        *infos, last = self.ask(OPT_GO, naming(export))
        assert last == (ACK, b"")
        (self.size,) = (struct.unpack(">HQH", it)[1] for _, it in infos if it[:2] == bytes(2))
        return self

    def reply(self):
        """Its error and its cookie."""
        magic, error, cookie = struct.unpack(">IIQ", self.take(16))
        assert magic == 0x67446698
        return error, cookie

    def do(self, kind, offset=0, length=0, flags=0, data=b""):
        """Returns the error."""
        self.send(request(kind, offset, length, flags, 2**64 - 2) + data)
        error, cookie = self.reply()
        assert cookie == 2**64 - 2
        return error

    def write(self, offset, data, flags=0):
        return self.do(WRITE, offset, len(data), flags, data)

    def read(self, offset, length):
        assert self.do(READ, offset, length) == 0
        return self.take(length)


class Server:
    """`flashlane serve ARGS`, run in a folder. It is ready once its socket exists."""

    def __init__(self, folder, path, args, **popen):
        self.path, self.uri, self.clients = path, f"nbd+unix:///?socket={path}", []
        command = [sys.executable, "-m", "flashlane", "serve", "--socket", path, *args]
        self._stale = path.stat().st_ctime_ns if path.exists() else None
        self.process = subprocess.Popen(
            [*map(str, command)],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **popen,
        )

    def is_ready(self):
        assert self.process.poll() is None, self.process.communicate()
        try:
            return self.path.stat().st_ctime_ns != self._stale
        except FileNotFoundError:
            return False

    def connect(self):
        self.clients.append(Client(self.path))
        return self.clients[-1]

    def client(self, export=""):
        return self.connect().greet().go(export)

    def stop(self, number=signal.SIGINT, status=0):
        """Returns the result, if it is JSON. `out` and `errors` keep what the server printed."""
        self.process.send_signal(number)
        self.out, self.errors = self.process.communicate(timeout=PATIENCE_S)
        assert self.process.returncode == status, self.errors
        assert "Traceback" not in self.errors and "fault of its own" not in self.errors
        return json.loads(self.out) if self.out.startswith("{") else None

    def kill(self):
        self.process.kill()
        self.process.communicate()
        for client in self.clients:
            client.close()

    def peak_memory_bytes(self):
        with open(f"/proc/{self.process.pid}/status") as lines:
            return next(int(it.split()[1]) * KIB for it in lines if it.startswith("VmHWM"))
