"""Progress where standard error is a file or a pipe."""

import re

from flashlane.cli import _progress


def test_a_log_gets_a_line_at_growing_intervals(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr(_progress.time, "monotonic", lambda: now[0])
    with _progress.progress_bar() as progress:
        for now[0] in range(205):
            progress(*("ageing", 1000 * now[0], None) if now[0] < 15 else ("replaying", 7, 9))
    printed = capsys.readouterr()
    assert printed.err.splitlines()[1:3] == [
        "ageing: 10,000 pages written after 10 s",
        "replaying: 7 pages written, of at most 9, after 20 s",
    ]
    assert re.findall(r"after (\d+) s", printed.err) == ["5", "10", "20", "40", "80", "140", "200"]
    assert not printed.out
