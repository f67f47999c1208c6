//! The keys of the tables `geometry`, `timing` and `commands`.

use flashlane_base::keys::{
    Key, count, delay, duration, flag, key, named, numbers, share, size, transfer_rate,
};
use flashlane_base::store::MAX_FAN_OUT;

use crate::cell_times::{CellTimes, MAX_PAGE_TYPES};
use crate::spec::{CommandSet, Geometry, Interleave, Suspend, Timing, Use};

impl Geometry {
    pub fn keys() -> Vec<Key<Self>> {
        let fan_out = || count(1..=MAX_FAN_OUT);
        vec![
            key("geometry.channels", fan_out(), |it: &mut Self| &mut it.channels)
                .help("Independent buses between the controller and the flash."),
            key("geometry.chips_per_channel", fan_out(), |it: &mut Self| &mut it.chips_per_channel)
                .help("Chips, or ways, that share a channel."),
            key("geometry.dies_per_chip", fan_out(), |it: &mut Self| &mut it.dies_per_chip)
                .help("Dies in a chip. A die runs one command at a time."),
            key("geometry.planes_per_die", fan_out(), |it: &mut Self| &mut it.planes_per_die)
                .help("Planes in a die, which multi-plane commands use together."),
            key("geometry.blocks_per_plane", count(2..=1 << 24), |it: &mut Self| {
                &mut it.blocks_per_plane
            })
            .help("Erase blocks in a plane."),
            key("geometry.pages_per_block", count(1..=16_384), |it: &mut Self| {
                &mut it.pages_per_block
            })
            .help("Pages in a block."),
            key("geometry.pages_per_wordline", count(1..=MAX_PAGE_TYPES), |it: &mut Self| {
                &mut it.pages_per_wordline
            })
            .default("1")
            .help("Page types: 3 for TLC, 4 for QLC. Page p of a block has type p modulo this."),
            key("geometry.page_size", size(512..=1 << 20).in_sectors(), |it: &mut Self| {
                &mut it.page_bytes
            })
            .help("The data in a page: the unit of reading, programming and mapping."),
            key("geometry.oob_size", size(0..=1 << 16), |it: &mut Self| &mut it.oob_bytes)
                .default("0B")
                .help("Out-of-band bytes, which cross the channel with each page."),
            key("geometry.bad_blocks", share(0.5), |it: &mut Self| &mut it.bad_block_share)
                .default("0")
                .help("The share of blocks that are bad from the factory. The seed places them."),
        ]
    }
}

impl Timing {
    pub fn keys() -> Vec<Key<Self>> {
        vec![
            key("timing.read", CellTimes::codec(), |it: &mut Self| &mut it.read)
                .or_list()
                .help("tR: sensing a page into its plane's register."),
            key("timing.program", CellTimes::codec(), |it: &mut Self| &mut it.program)
                .or_list()
                .help(
                    "tPROG: programming a page, or a whole wordline in one shot, from the \
                     register.",
                ),
            key("timing.erase", duration(), |it: &mut Self| &mut it.erase_ns)
                .help("tBERS: erasing a block."),
            key("timing.suspend", delay(), |it: &mut Self| &mut it.suspend_ns)
                .default("0s")
                .help("From stopping a program or an erase until its die is ready for reads."),
            key("timing.min_run", delay(), |it: &mut Self| &mut it.min_run_ns).default("0s").help(
                "How long an operation runs, after it begins or resumes, before it can be stopped.",
            ),
            key("timing.redo", delay(), |it: &mut Self| &mut it.redo_ns).default("0s").help(
                "The work that a stop undoes, out of what the operation has done since its \
                 minimum run.",
            ),
            key("timing.bus_rate", transfer_rate(), |it: &mut Self| &mut it.bus_transfers_per_s)
                .help("Transfers a second on a channel."),
            key("timing.bus_width", numbers(&[8, 16]), |it: &mut Self| &mut it.bus_width_bits)
                .default("8")
                .help("Bits in one transfer."),
            key("timing.command_cycles", count(0..=1000), |it: &mut Self| &mut it.command_cycles)
                .default("7")
                .help("Bus cycles of command and address for each page or block named."),
        ]
    }

    /// The times in the table `slc`.
    pub fn slc_keys() -> Vec<Key<Self>> {
        vec![
            key("slc.read", duration(), |it: &mut Self| &mut it.slc_read_ns)
                .default("25us")
                .help("tR of a page in SLC mode."),
            key("slc.program", duration(), |it: &mut Self| &mut it.slc_program_ns)
                .default("200us")
                .help("tPROG in SLC mode, for one page on each plane of a die."),
        ]
    }
}

impl CommandSet {
    pub fn keys() -> Vec<Key<Self>> {
        let interleave = named(&[
            ("off", Interleave::Off, "a chip runs one die at a time"),
            ("batch", Interleave::Batch, "dies start together, and the chip waits for all of them"),
            (
                "independent",
                Interleave::Independent,
                "each die takes a command whenever it is idle",
            ),
        ]);
        let suspend = named(&[
            ("off", Suspend::Off, "nothing"),
            ("erase", Suspend::Erase, "an erase"),
            ("all", Suspend::All, "an erase or a program"),
        ]);
        let max_suspends = count(0..=1_000_000).or("unlimited");
        let usage = || {
            named(&[
                ("off", Use::Off, "never"),
                ("wise", Use::Wise, "when the addresses already fit"),
                ("blind", Use::Blind, "skipping pages to make the addresses fit"),
            ])
        };
        vec![
            key("commands.interleave", interleave, |it: &mut Self| &mut it.interleave)
                .default("batch")
                .help("How the dies of one chip overlap."),
            key("commands.multiplane_write", usage(), |it: &mut Self| &mut it.multiplane_write)
                .default("wise")
                .help("When the planes of a die are programmed by one command."),
            key("commands.copyback", usage(), |it: &mut Self| &mut it.copyback)
                .default("off")
                .help("When a page moves inside its plane without crossing the channel."),
            key("commands.multiplane_read", flag(), |it: &mut Self| &mut it.multiplane_read)
                .default("true")
                .help("Read the planes of a die by one command when the addresses fit."),
            key("commands.multiplane_erase", flag(), |it: &mut Self| &mut it.multiplane_erase)
                .default("true")
                .help("Erase blocks on the planes of a die by one command when the addresses fit."),
            key("commands.multiplane_same_block", flag(), |it: &mut Self| {
                &mut it.multiplane_same_block
            })
            .default("true")
            .help("A multi-plane command needs the same block number on each plane."),
            key("commands.partial_read", flag(), |it: &mut Self| &mut it.partial_read)
                .default("false")
                .help("A read moves only the mapping units, or sectors, that were asked for."),
            key("commands.read_groups", count(1..=MAX_FAN_OUT), |it: &mut Self| {
                &mut it.read_groups
            })
            .default("1")
            .help("The groups of a die's planes that read independently, each at its own address."),
            key("commands.suspend", suspend, |it: &mut Self| &mut it.suspend)
                .default("off")
                .help("What a waiting host read may stop."),
            key("commands.max_suspends", max_suspends, |it: &mut Self| &mut it.max_suspends)
                .default("unlimited")
                .help("How often one program or erase may be stopped."),
            key("commands.lone_planes", count(1..=MAX_FAN_OUT).or("all"), |it: &mut Self| {
                &mut it.lone_planes
            })
            .default("all")
            .help("The planes that a die programs at once if only one program unit waits for it."),
        ]
    }
}
