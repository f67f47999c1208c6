"""The flash commands of a run, in the trace-event JSON that Perfetto opens.

Each channel has a track for its bus, and one for each die or read group. A slice is a `read`,
`retry`, `program`, `erase`, `copyback`, `data in`, `data out`, `suspend`, `resume` or `waiting for
power`. Work that is not the host's has its cause in its name and as its category. A slice on a die
gives its `block`, `page` and `planes`, and one on a bus its `chip` and `die`. `otherData` holds
the format's `version`, the `window_ns` and the `cut_at_ns`.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from flashlane.diagnostics import Diagnostic, Setting

Event = dict[str, Any]


def write_timeline(timeline: Mapping[str, Any], geometry: Mapping[str, Any], path: str) -> None:
    """`Timeline` in the sim crate describes the fields. A channel is a group of tracks."""
    about = {"version": 1, "window_ns": timeline["window_ns"], "cut_at_ns": timeline["cut_at_ns"]}
    with open(path, "w", encoding="utf-8") as file:
        file.write(f'{{"displayTimeUnit":"ns","otherData":{json.dumps(about)},"traceEvents":[')
        encode = json.JSONEncoder(separators=(",", ":")).encode
        for number, event in enumerate(_events(timeline, geometry)):
            file.write(f"{',' if number else ''}\n{encode(event)}")
        file.write("\n]}\n")


def timeline_warnings(timeline: Mapping[str, Any]) -> list[Diagnostic]:
    """Warns if the timeline holds less than was asked for."""
    if not timeline["entries"]:
        problem = "the timeline is empty: no flash command ran in its window"
        return [Diagnostic("timeline-empty", problem)]
    if (cut_ns := timeline["cut_at_ns"]) is not None:
        count = len(timeline["entries"])
        problem = f"the timeline was cut at {cut_ns / 1e9:.6f}s, after {count:,} commands"
        remedy = Setting("timeline_window"), " shows another stretch"
        return [Diagnostic("timeline-cut", problem, *remedy)]
    return []


def _events(timeline: Mapping[str, Any], geometry: Mapping[str, Any]) -> Iterator[Event]:
    dies_per_chip = geometry["dies_per_chip"]
    dies_per_channel = geometry["chips_per_channel"] * dies_per_chip

    # Viewers take an id of 0 for the idle thread, and a thread's id as unique across processes.
    def bus(channel: int) -> Event:
        track = 1 + channel * (dies_per_channel + 1)
        return {"pid": track, "tid": track}

    def die(channel: int, place: int) -> Event:
        return bus(channel) | {"tid": bus(channel)["tid"] + 1 + place}

    for channel in range(geometry["channels"]):
        yield from _names("process", bus(channel), f"Channel {channel}")
        yield from _names("thread", bus(channel), f"channel {channel} bus")
        for place in range(dies_per_channel):
            name = "chip {} die {}".format(*divmod(place, dies_per_chip))
            yield from _names("thread", die(channel, place), name)

    # Read groups work side by side, and a viewer drops slices that overlap on one track.
    lane_ends_ns: defaultdict[int, list[int]] = defaultdict(lambda: [0])
    tracks = geometry["channels"] * (dies_per_channel + 1)
    for entry in timeline["entries"]:
        channel, place = divmod(entry["die"], dies_per_channel)
        command, cause, start_ns = entry["command"], entry["cause"], entry["start_ns"]
        name = command if cause == "host" else f"{command} ({cause})"
        name = f"SLC {name}" if entry["slc"] else name
        common = {"name": name, "cat": cause, "ph": "X", "ts": start_ns / 1e3}
        address = {key: entry[key] for key in ("block", "page", "planes")}
        target = dict(zip(("chip", "die"), divmod(place, dies_per_chip), strict=True))
        ends_ns, own = lane_ends_ns[entry["die"]], die(channel, place)
        lane = next((it for it, end_ns in enumerate(ends_ns) if end_ns <= start_ns), len(ends_ns))
        on_lane = own | {"tid": own["tid"] + lane * tracks}
        if lane == len(ends_ns):
            ends_ns.append(0)
            label = "chip {chip} die {die} ({})".format(lane + 1, **target)
            yield from _names("thread", on_lane, label, after=own)
        ends_ns[lane] = entry["end_ns"]
        for track, end_ns, details in [
            (bus(channel), entry["channel_end_ns"], target),
            (on_lane, entry["end_ns"], {} if command == "data out" else address),
        ]:
            if end_ns > start_ns:
                yield common | {"dur": (end_ns - start_ns) / 1e3, **track, "args": details}
        if entry["throttled_ns"]:
            yield (
                _throttled("waiting for power", entry["channel_end_ns"], entry["throttled_ns"])
                | on_lane
            )

    if timeline["held_ns"]:
        # Past the tracks of every lane, of which a die has at most one for each plane and one more.
        number = tracks * (geometry["planes_per_die"] + 2) + 1
        cap = {"pid": number, "tid": number}
        yield from _names("process", cap, "Power cap")
        for held in timeline["held_ns"]:
            yield (
                _throttled("writes wait for power", held["start"], held["end"] - held["start"])
                | cap
            )

    if timeline["cut_at_ns"] is not None:
        mark = {"name": "timeline cut here", "ph": "i", "s": "g"}
        yield mark | {"ts": timeline["cut_at_ns"] / 1e3} | bus(0)


def _throttled(name: str, start_ns: int, length_ns: int) -> Event:
    return {
        "name": name,
        "cat": "throttle",
        "ph": "X",
        "ts": start_ns / 1e3,
        "dur": length_ns / 1e3,
    }


def _names(kind: str, track: Event, name: str, after: Event | None = None) -> Iterator[Event]:
    order = {"sort_index": (after or track)["tid"]}
    yield {"name": f"{kind}_name", "ph": "M", **track, "args": {"name": name}}
    yield {"name": f"{kind}_sort_index", "ph": "M", **track, "args": order}
