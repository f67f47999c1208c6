//! Why a key has no effect on a drive.

use flashlane_flash::SchedulerKind::{ChannelOrder, Fifo};
use flashlane_host::WriteAck;
use flashlane_nand::{Interleave, Suspend};
use flashlane_policy::victim::{VICTIM_KINDS, VictimKind};

use crate::device::Device;
use crate::schema::DeviceKey;

/// Keys whose effect depends on another table: what must hold, and what to say otherwise.
const CONDITIONS: &[(&[&str], Holds, &str)] = &[
    (
        &["media.disturb_limit", "media.refresh_after"],
        |it| it.ftl_kind.allocates_dynamically || it.ftl_kind.name == "superblock",
        "only the page, dftl and superblock FTLs move blocks that are due",
    ),
    (&["commands.interleave"], |it| it.geometry.dies_per_chip > 1, "a chip has one die"),
    (
        &[
            "commands.multiplane_write",
            "commands.multiplane_read",
            "commands.multiplane_erase",
            "commands.multiplane_same_block",
        ],
        |it| it.geometry.planes_per_die > 1,
        "a die has one plane",
    ),
    (&["commands.lone_planes"], |it| it.ftl_kind.striped.is_some(), "the FTL has no program units"),
    (
        &["commands.lone_planes"],
        |it| it.commands.lone_planes.unwrap_or(1) < it.geometry.planes_per_die,
        "a die has no more planes than that",
    ),
    (
        &["buffer.size"],
        |it| it.buffer.size_bytes == 0 || it.buffer_pages() > 0,
        "it is under a page",
    ),
    (
        &["ftl.superblock.handles", "ftl.superblock.isolation"],
        |it| ["auto", "hints"].contains(&it.gc.placement_name()),
        "gc.placement is not \"hints\"",
    ),
    (
        &["slc.read", "slc.program", "slc.idle_after", "slc.bypass"],
        |it| it.ftl.slc.is_on(),
        "slc.size and slc.dynamic are 0",
    ),
    (
        &["buffer.read_cache"],
        |it| it.buffer.read_cache_bytes == 0 || it.read_cache_pages() > 0,
        "it is under a page",
    ),
    (
        &["buffer.protected"],
        |it| it.buffer_pages() > 0 || it.host.write_ack == WriteAck::Transfer,
        "buffer.size is 0",
    ),
    (&["buffer.flush"], |it| it.buffer_pages() > 0, "buffer.size is 0"),
    (
        &["buffer.flush"],
        |it| it.buffer.flush.is_none_or(|flush| flush == it.buffer_flush()),
        "buffer.size only holds the open program units, and buffer.read_cache is 0",
    ),
    (
        &["buffer.policy", "buffer.cflru_window"],
        |it| it.buffer_pages() + it.read_cache_pages() > 0,
        "buffer.size and buffer.read_cache are 0",
    ),
    (
        &["buffer.policy", "buffer.cflru_window"],
        Device::has_cache_to_govern,
        "this buffer passes each write on at once, and buffer.read_cache is 0",
    ),
    (
        &["buffer.cflru_window"],
        |it| it.idle_cflru().is_none(),
        "the cache does not have both clean and dirty pages",
    ),
    (
        &["timing.suspend", "timing.min_run", "timing.redo", "commands.max_suspends"],
        |it| it.commands.suspend != Suspend::Off,
        "commands.suspend is \"off\"",
    ),
    (
        &["commands.suspend", "commands.read_groups", "scheduler.read_burst"],
        |it| !it.scheduler.is(Fifo) || it.ftl_kind.striped.is_some(),
        "scheduler.policy is \"fifo\"",
    ),
    (
        &["scheduler.policy"],
        |it| {
            it.ftl_kind.striped.is_none()
                || !(it.scheduler.is(Fifo) || it.scheduler.is(ChannelOrder))
        },
        "only the papers' FTLs keep that order; this one runs as under \"read-first\"",
    ),
    (
        &["scheduler.pair_reads"],
        |it| it.commands.interleave == Interleave::Batch && it.geometry.dies_per_chip > 1,
        "no dies are interleaved in batches",
    ),
    (
        &["initial.placement"],
        |it| {
            it.ftl_kind.allocates_dynamically
                && it.allocation.strategy.plugin().is_none()
                && it.allocation.levels().degree() > 0
        },
        "no built-in dynamic strategy places pages",
    ),
    (
        &["geometry.pages_per_wordline"],
        |it| {
            it.timing.read.listed().or(it.timing.program.listed()).is_some()
                || it.ftl_kind.striped.is_some()
        },
        "neither timing.read nor timing.program is a list",
    ),
];

type Holds = fn(&Device) -> bool;

/// Completes "no effect, because", if the key has none on this drive.
pub fn no_effect_because(key: &DeviceKey, device: &Device) -> Option<String> {
    if let Some(log) = device.log_steered_by(key) {
        let reason = no_effect_because(key, &log)?;
        return Some(reason.replace("ftl.kind is \"superblock\"", "ftl.kind is \"zoned\""));
    }
    let (kind, policy) = (device.ftl_kind, device.gc.policy.built_in());
    let own_kind = key.split().0.strip_prefix("ftl.").unwrap_or(kind.name);
    if own_kind != kind.name || kind.ignores.iter().any(|name| key.is_within(name)) {
        return Some(format!("ftl.kind is \"{}\"", kind.name));
    }
    let read_by = |policy: &VictimKind| (policy.keys)().iter().any(|it| it.name == key.name);
    if key.is_within("gc")
        && !policy.is_some_and(|it| read_by(it))
        && VICTIM_KINDS.iter().any(|other| read_by(other))
    {
        return Some(format!("gc.policy is \"{}\"", device.gc.policy_name()));
    }
    let unmet =
        CONDITIONS.iter().find(|(names, holds, _)| names.contains(&key.name) && !holds(device));
    unmet.map(|condition| condition.2).or_else(|| key.unmet_condition(device)).map(String::from)
}
