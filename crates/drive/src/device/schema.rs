//! Every device key, declared once. Loading, showing, the reference page and sweeps read this.
//!
//! To add a key, give it a field in `settings.rs` and an entry here, beside the other keys of its
//! table. A key without a default is one that cannot be guessed.

use std::sync::LazyLock;

use flashlane_nand::{Geometry, Interleave, Use};

use super::codec::{self, count, duration, flag, named, share, size};
use super::key::{Key, key};
use super::{BlockChoice, BufferPolicy, Device, InitialState, SchedulerPolicy, WriteAck};
use crate::allocation::{Priority, Strategy};
use crate::{ftl, gc};

/// All keys, table by table.
pub fn keys() -> &'static [Key] {
    static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
        [geometry, timing, commands, host, mapping, placement, collection, buffer, state]
            .iter()
            .flat_map(|tables| tables())
            .collect()
    });
    &KEYS
}

fn geometry() -> Vec<Key> {
    let fan_out = || count(1..=Geometry::MAX_FAN_OUT);
    vec![
        key("geometry.channels", fan_out(), |d| &mut d.geometry.channels)
            .help("Independent buses between the controller and the flash."),
        key("geometry.chips_per_channel", fan_out(), |d| &mut d.geometry.chips_per_channel)
            .help("Chips, or ways, that share a channel."),
        key("geometry.dies_per_chip", fan_out(), |d| &mut d.geometry.dies_per_chip)
            .help("Dies in a chip. A die runs one command at a time."),
        key("geometry.planes_per_die", fan_out(), |d| &mut d.geometry.planes_per_die)
            .help("Planes in a die, which multi-plane commands use together."),
        key("geometry.blocks_per_plane", count(2..=1 << 24), |d| &mut d.geometry.blocks_per_plane)
            .help("Erase blocks in a plane."),
        key("geometry.pages_per_block", count(1..=16_384), |d| &mut d.geometry.pages_per_block)
            .help("Pages in a block."),
        key("geometry.page_size", size(512..=1 << 20).in_sectors(), |d| &mut d.geometry.page_bytes)
            .help("The data in a page: the unit of reading, programming and mapping."),
        key("geometry.oob_size", size(0..=1 << 16), |d| &mut d.geometry.oob_bytes)
            .default("0B")
            .help("Out-of-band bytes, which cross the channel with each page."),
        key("geometry.bad_blocks", share(0.5), |d| &mut d.bad_block_share)
            .default("0")
            .help("The share of blocks that are bad from the factory. The seed places them."),
    ]
}

fn timing() -> Vec<Key> {
    vec![
        key("timing.read", duration(), |d| &mut d.timing.read_ns)
            .help("tR: sensing a page into its plane's register."),
        key("timing.program", duration(), |d| &mut d.timing.program_ns)
            .help("tPROG: programming a page from the register."),
        key("timing.erase", duration(), |d| &mut d.timing.erase_ns).help("tBERS: erasing a block."),
        key("timing.bus_rate", codec::transfer_rate(), |d| &mut d.timing.bus_transfers_per_s)
            .help("Transfers a second on a channel."),
        key("timing.bus_width", codec::bus_width(), |d| &mut d.timing.bus_width_bits)
            .default("8")
            .help("Bits in one transfer."),
        key("timing.command_cycles", count(0..=1000), |d| &mut d.timing.command_cycles)
            .default("7")
            .help("Bus cycles of command and address for each page or block named."),
    ]
}

fn commands() -> Vec<Key> {
    let interleave = named(&[
        ("off", Interleave::Off, "a chip runs one die at a time"),
        ("batch", Interleave::Batch, "dies start together, and the chip waits for all of them"),
        ("independent", Interleave::Independent, "each die takes a command whenever it is idle"),
    ]);
    let usage = || {
        named(&[
            ("off", Use::Off, "never"),
            ("wise", Use::Wise, "when the addresses already fit"),
            ("blind", Use::Blind, "skipping pages to make the addresses fit"),
        ])
    };
    let several_planes = |d: &Device| d.geometry.planes_per_die > 1;
    let one_plane = "a die has one plane";
    vec![
        key("commands.interleave", interleave, |d| &mut d.commands.interleave)
            .default("batch")
            .help("How the dies of one chip overlap.")
            .only_if(|d| d.geometry.dies_per_chip > 1, "a chip has one die"),
        key("commands.multiplane_write", usage(), |d| &mut d.commands.multiplane_write)
            .default("wise")
            .help("When the planes of a die are programmed by one command.")
            .only_if(several_planes, one_plane),
        key("commands.copyback", usage(), |d| &mut d.commands.copyback)
            .default("off")
            .help("When a page moves inside its plane without crossing the channel."),
        key("commands.multiplane_read", flag(), |d| &mut d.commands.multiplane_read)
            .default("true")
            .help("Read the planes of a die by one command when the addresses fit.")
            .only_if(several_planes, one_plane),
        key("commands.multiplane_erase", flag(), |d| &mut d.commands.multiplane_erase)
            .default("true")
            .help("Erase blocks on the planes of a die by one command when the addresses fit.")
            .only_if(several_planes, one_plane),
        key("commands.multiplane_same_block", flag(), |d| &mut d.commands.multiplane_same_block)
            .default("true")
            .help("A multi-plane command needs the same block number on each plane.")
            .only_if(several_planes, one_plane),
    ]
}

fn host() -> Vec<Key> {
    let write_ack = named(&[
        ("program", WriteAck::Program, "when its pages are programmed"),
        ("transfer", WriteAck::Transfer, "when its data reaches the dies, as SSDsim reports"),
    ]);
    let link_rate = codec::byte_rate().or("unlimited");
    vec![
        key("host.queue_depth", count(1..=65_536), |d| &mut d.host.queue_depth)
            .default("32")
            .help("Requests that the drive holds at once. Waiting for a slot counts as latency."),
        key("host.link_rate", link_rate, |d| &mut d.host.link_bytes_per_s)
            .default("unlimited")
            .help("The speed of the host link, in each direction."),
        key("host.write_ack", write_ack, |d| &mut d.host.write_ack)
            .default("program")
            .help("When a write completes."),
    ]
}

fn mapping() -> Vec<Key> {
    let kind = codec::registered(ftl::KINDS, |kind| (kind.name, kind.help));
    let channels = count(1..=Geometry::MAX_FAN_OUT).or("auto");
    vec![
        key("ftl.kind", kind, |d| &mut d.ftl.kind)
            .default("page")
            .help("How logical pages are mapped to flash."),
        key("ftl.spare_factor", share(0.99), |d| &mut d.ftl.spare_factor)
            .default("0.07")
            .help("The share of the flash that the host cannot address: 1 - user / raw."),
        key("ftl.random_logs", count(1..=65_536), |d| &mut d.ftl.random_logs).default("24").help(
            "Log blocks for random writes. BAST and KAST pool them with the sequential ones.",
        ),
        key("ftl.sequential_logs", count(0..=65_536), |d| &mut d.ftl.sequential_logs)
            .default("4")
            .help("Log blocks for writes that run on from the start of a logical block."),
        key("ftl.concurrent_merges", count(1..=4096), |d| &mut d.ftl.concurrent_merges)
            .default("1")
            .help("The logical blocks that may be merged at once."),
        key("ftl.dftl.cache_size", size(8..=1 << 40), |d| &mut d.ftl.dftl_cache_bytes)
            .default("512KiB")
            .help("DRAM for cached map entries, at 8 bytes each."),
        key("ftl.kast.associativity", count(1..=16_384), |d| &mut d.ftl.kast.associativity)
            .default("8")
            .help("K: the most logical blocks that one random log serves."),
        key("ftl.kast.max_gap", count(0..=16_384), |d| &mut d.ftl.kast.max_gap)
            .default("4")
            .help("The longest gap, in pages, that is padded to keep a log sequential."),
        key("ftl.kast.nearly_full", share(1.0), |d| &mut d.ftl.kast.nearly_full)
            .default("0.875")
            .help("A sequential log that is this full is merged first, and never turns random."),
        key("ftl.vbp-fast.channels", channels, |d| &mut d.ftl.vbp_fast.channels)
            .default("auto")
            .help("The channels that a VBlock spans. `auto` is as many as fit, up to 4."),
        key("ftl.vbp-fast.virtual_share", share(1.0), |d| &mut d.ftl.vbp_fast.virtual_share)
            .default("0.5")
            .help("The share of the flash that is VBlocks. The rest is PBlocks."),
    ]
}

fn placement() -> Vec<Key> {
    let strategy = codec::listed(
        "`F`, or one to four of the letters C, W, D and P in any order, or `S1` to `S6`",
        Strategy::all(),
        Strategy::parse,
    );
    let priority =
        codec::listed("the letters C, W, D and P in any order", Priority::all(), Priority::parse);
    let block = named(&[
        ("first-fit", BlockChoice::FirstFit, "the next erased block, cyclically"),
        ("wear-aware", BlockChoice::WearAware, "the erased block with the fewest erases"),
    ]);
    let scheduler = named(&[
        ("read-first", SchedulerPolicy::ReadFirst, "reads pass writes; what is blocked is passed"),
        ("fifo", SchedulerPolicy::Fifo, "in order of arrival"),
    ]);
    vec![
        key("allocation.strategy", strategy, |d| &mut d.allocation.strategy).default("CWDP").help(
            "The levels (channel, way, die, plane) that the address fixes, in the order of \
             division. The others are chosen when a write is dispatched; `F` leaves all four free.",
        ),
        key("allocation.priority", priority, |d| &mut d.allocation.priority)
            .default("CDPW")
            .help("The order in which writes are spread over the free levels.")
            .only_if(|d| d.allocation.strategy.degree() > 0, "allocation.strategy is static"),
        key("allocation.block", block, |d| &mut d.allocation.block)
            .default("first-fit")
            .help("Which block a plane opens next."),
        key("scheduler.policy", scheduler, |d| &mut d.scheduler)
            .default("read-first")
            .help("The order in which waiting flash operations start."),
    ]
}

fn collection() -> Vec<Key> {
    let policy = codec::registered(gc::POLICIES, |policy| (policy.name, policy.help));
    let erases = || count(1..=1_000_000_000).or("off");
    vec![
        key("gc.policy", policy, |d| &mut d.gc.policy)
            .default("greedy")
            .help("Which full block is collected."),
        key("gc.threshold", share(0.99).or("auto"), |d| &mut d.gc.threshold).default("auto").help(
            "A plane collects when its share of free pages falls below this. `auto` is 5%, or \
             half the spare factor if that is less.",
        ),
        key("gc.choices", count(1..=4096), |d| &mut d.gc.choices)
            .default("4")
            .help("The blocks that `d-choices` draws, to collect the best of them."),
        key("gc.separate_block", flag(), |d| &mut d.gc.separate_block)
            .default("false")
            .help("Moved pages get an open block of their own, apart from the host's."),
        key("gc.preemptible", flag(), |d| &mut d.gc.preemptible)
            .default("false")
            .help("Host work may run between the moves of a collection."),
        key("wear.static_threshold", erases(), |d| &mut d.wear.static_threshold)
            .default("off")
            .help("Move the coldest data when a plane's erase counts differ by more than this."),
        key("wear.erase_limit", erases(), |d| &mut d.wear.erase_limit)
            .default("off")
            .help("The erases after which a block goes bad."),
    ]
}

fn buffer() -> Vec<Key> {
    let policy = named(&[
        ("lru", BufferPolicy::Lru, "the page written longest ago"),
        ("block-lru", BufferPolicy::BlockLru, "the pages of the logical block written longest ago"),
    ]);
    vec![
        key("buffer.size", size(0..=1 << 40), |d| &mut d.buffer.size_bytes)
            .default("0B")
            .help("DRAM for written pages. A write completes once it is there.")
            .only_if(|d| d.buffer.size_bytes == 0 || d.buffer_pages() > 0, "it is under a page"),
        key("buffer.policy", policy.or("auto"), |d| &mut d.buffer.policy)
            .default("auto")
            .help("What a full buffer flushes. `auto` is `block-lru` for VBP-FAST, else `lru`.")
            .only_if(|d| d.buffer_pages() > 0, "buffer.size is 0"),
    ]
}

fn state() -> Vec<Key> {
    let state = named(&[
        ("reads", InitialState::Reads, "each page that the workload reads before it writes it"),
        ("empty", InitialState::Empty, "nothing"),
        ("full", InitialState::Full, "the whole user capacity, written once in order"),
        ("aged", InitialState::Aged, "`full`, then overwritten at random until collection settles"),
    ]);
    vec![
        key("initial.state", state, |d| &mut d.initial_state).default("reads").help(
            "What is on flash when the run starts. Putting it there takes no simulated time.",
        ),
    ]
}
