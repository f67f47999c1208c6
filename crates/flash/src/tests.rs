//! The scheduler alone, against times worked out by hand.

use flashlane_base::{NEVER, PlaneId, Ppa};
use flashlane_nand::{Array, CellTimes, CommandSet, Geometry, Interleave, Suspend, Timing, Use};
use flashlane_policy::allocation::{Partitioning, Strategy};
use flashlane_policy::plugin::Chosen;

use crate::{
    Cause, Data, DynamicAllocation, Flash, FlashSetup, Probes, SchedulerKind, SchedulerSettings,
    Tag, Transaction,
};

/// At a byte a nanosecond: a command's address, a page's transfer, and the times in the cells.
const C: u64 = 10;
const X: u64 = 2000;
const SENSE: u64 = 50_000;
const PROGRAM: u64 = 500_000;
const ERASE: u64 = 3_000_000;
const SUSPEND: u64 = 5000;

struct NoFtl;

impl DynamicAllocation for NoFtl {}

/// One channel with two chips of two dies of two planes. So planes 0 to 3 are on the first chip.
fn flash_with(commands: CommandSet, scheduler: SchedulerSettings) -> Flash {
    let geometry = Geometry {
        channels: 1,
        chips_per_channel: 2,
        dies_per_chip: 2,
        planes_per_die: 2,
        blocks_per_plane: 8,
        pages_per_block: 8,
        pages_per_wordline: 1,
        page_bytes: 1024,
        oob_bytes: 976,
        bad_block_share: 0.0,
    };
    let timing = Timing {
        read: CellTimes::uniform(SENSE),
        program: CellTimes::uniform(PROGRAM),
        erase_ns: ERASE,
        suspend_ns: SUSPEND,
        min_run_ns: 0,
        redo_ns: 0,
        slc_read_ns: 0,
        slc_program_ns: 0,
        bus_transfers_per_s: 1_000_000_000,
        bus_width_bits: 8,
        command_cycles: C as u32,
    };
    let setup = FlashSetup {
        timing,
        commands: CommandSet { read_groups: commands.read_groups.max(1), ..commands },
        scheduler: &scheduler,
        strategy: &Strategy::all_static(),
        priority: &Default::default(),
        partitioning: &Partitioning::default(),
        user_pages: 256,
        allocator: None,
        announces_transfers: false,
        has_one_shots: false,
        can_wear_out: false,
    };
    Flash::new(Array::new(geometry), setup, Probes::default()).unwrap()
}

fn flash(commands: CommandSet) -> Flash {
    flash_with(commands, SchedulerSettings::default())
}

fn at(plane: u32, block: u32) -> Ppa {
    Ppa { plane: PlaneId(plane), block, page: 0 }
}

fn read(plane: u32) -> Transaction {
    Transaction::read(at(plane, 1), Cause::Host)
}

fn program(plane: u32) -> Transaction {
    Transaction::program(at(plane, 0), Data::NONE, Cause::Host)
}

fn erase(plane: u32, block: u32) -> Transaction {
    Transaction::erase(at(plane, block).pba(), Cause::Gc)
}

/// Submits each transaction at its time, and returns when each ends.
fn ends_ns<const N: usize>(flash: &mut Flash, script: [(u64, Transaction); N]) -> [u64; N] {
    let (mut ends_ns, mut coming) = ([NEVER; N], (0..).zip(script).peekable());
    loop {
        while let Some((number, (_, transaction))) =
            coming.next_if(|(_, (time_ns, _))| *time_ns == flash.now_ns())
        {
            flash.submit(transaction.completing(Tag::new(number)));
        }
        flash.dispatch(0, &mut NoFtl);
        let next_ns =
            flash.next_event_ns().min(coming.peek().map_or(NEVER, |(_, (time_ns, _))| *time_ns));
        if next_ns == NEVER {
            flash.audit().unwrap();
            return ends_ns;
        }
        flash.advance_to(next_ns, &mut NoFtl);
        while let Some(ended) = flash.pop_ended() {
            ends_ns[ended.tag.unwrap().number() as usize] = next_ns;
        }
    }
}

#[test]
fn each_command_takes_its_time() {
    let commands = CommandSet { copyback: Use::Wise, ..CommandSet::default() };
    let copyback = Transaction::copyback(at(0, 1), at(0, 2), Cause::Gc);
    for (transaction, length_ns) in [
        (read(0), C + SENSE + X),
        (program(0), C + X + PROGRAM),
        (erase(0, 0), C + ERASE),
        (copyback, 2 * C + SENSE + PROGRAM),
    ] {
        assert_eq!(ends_ns(&mut flash(commands), [(7, transaction)]), [7 + length_ns]);
    }
}

#[test]
fn a_channel_carries_one_transfer_at_a_time_and_is_free_while_cells_work() {
    let mut flash = flash(CommandSet::default());
    assert_eq!(
        ends_ns(&mut flash, [(0, program(0)), (0, program(4))]),
        [C + X + PROGRAM, 2 * (C + X) + PROGRAM]
    );
    assert_eq!(flash.busy_time().channels_ns, u128::from(2 * (C + X)));
}

#[test]
fn dies_of_a_chip_overlap_as_the_interleave_mode_allows() {
    let one = C + X + PROGRAM;
    for (interleave, second_ns, end_ns) in [
        (Interleave::Off, 0, 2 * one),
        (Interleave::Batch, 0, C + X + one),
        (Interleave::Batch, 10_000, 2 * one),
        (Interleave::Independent, 10_000, 10_000 + one),
    ] {
        let mut flash = flash(CommandSet { interleave, ..CommandSet::default() });
        assert_eq!(
            ends_ns(&mut flash, [(0, program(0)), (second_ns, program(2))]),
            [one, end_ns],
            "{interleave:?}"
        );
    }
}

#[test]
fn planes_share_a_command_only_in_one_row() {
    let commands = CommandSet {
        multiplane_write: Use::Wise,
        multiplane_same_block: true,
        ..CommandSet::default()
    };
    let mut together = flash(commands);
    assert_eq!(
        ends_ns(&mut together, [(0, program(0)), (0, program(1))]),
        [2 * (C + X) + PROGRAM; 2]
    );
    assert_eq!(together.counters().program_mix, [0, 0, 2, 0]);
    let elsewhere = Transaction { at: at(1, 5), ..program(1) };
    assert_eq!(
        ends_ns(&mut flash(commands), [(0, program(0)), (0, elsewhere)])[1],
        2 * (C + X + PROGRAM)
    );
}

#[test]
fn a_read_passes_a_waiting_program_unless_the_order_is_fifo() {
    let (write_ns, read_ns) = (C + X + PROGRAM, C + SENSE + X);
    let script = [(0, program(0)), (10_000, program(1)), (20_000, read(0))];
    assert_eq!(
        ends_ns(&mut flash(CommandSet::default()), script),
        [write_ns, 2 * write_ns + read_ns, write_ns + read_ns]
    );
    let fifo = SchedulerSettings {
        policy: Chosen::BuiltIn(SchedulerKind::Fifo),
        ..SchedulerSettings::default()
    };
    assert_eq!(
        ends_ns(&mut flash_with(CommandSet::default(), fifo), script),
        [write_ns, 2 * write_ns, 2 * write_ns + read_ns]
    );
}

#[test]
fn under_channel_order_a_read_waits_for_the_older_programs_of_its_channel() {
    let (write_ns, read_ns) = (C + X + PROGRAM, C + SENSE + X);
    let in_order = SchedulerSettings {
        policy: Chosen::BuiltIn(SchedulerKind::ChannelOrder),
        ..Default::default()
    };
    let flash = || flash_with(CommandSet::default(), in_order.clone());
    // The read's chip is idle, and it follows the second program's transfer. The third is younger.
    let script = [(0, program(0)), (10_000, program(1)), (20_000, read(4)), (30_000, program(1))];
    assert_eq!(
        ends_ns(&mut flash(), script),
        [write_ns, 2 * write_ns, write_ns + C + X + read_ns, 3 * write_ns]
    );
    // The erase of its block lets a held read go.
    let script = [(0, program(0)), (10_000, program(1)), (20_000, read(4)), (30_000, erase(4, 1))];
    let [.., read_end_ns, erase_end_ns] = ends_ns(&mut flash(), script);
    assert_eq!((read_end_ns, erase_end_ns), (30_000 + read_ns, 30_000 + read_ns + C + ERASE));
}

#[test]
fn paired_reads_are_interleaved_or_multi_plane_but_not_both() {
    let commands =
        CommandSet { interleave: Interleave::Batch, multiplane_read: true, ..Default::default() };
    let pairing = SchedulerSettings { pair_reads: true, ..SchedulerSettings::default() };
    let flash = || flash_with(commands, pairing.clone());
    let pair_ns = 2 * C + SENSE + 2 * X;
    assert_eq!(
        ends_ns(&mut flash(), [(0, read(2)), (0, read(3)), (0, read(0)), (0, read(1))]),
        [pair_ns - X, pair_ns, 2 * pair_ns - X, 2 * pair_ns]
    );
    // The oldest has no partner on its die, so the next read joins it, and leaves its own behind.
    assert_eq!(
        ends_ns(&mut flash(), [(0, read(0)), (0, read(2)), (0, read(3))]),
        [pair_ns - X, pair_ns, pair_ns + C + SENSE + X]
    );
}

#[test]
fn a_paired_read_passes_a_group_whose_block_is_being_erased() {
    let (interleave, suspend) = (Interleave::Batch, Suspend::Erase);
    let commands = CommandSet { interleave, suspend, read_groups: 2, ..Default::default() };
    let pairing = SchedulerSettings { pair_reads: true, ..SchedulerSettings::default() };
    let script = [(0, erase(0, 1)), (100_000, read(0)), (100_000, read(1))];
    let [.., read_ns] = ends_ns(&mut flash_with(commands, pairing), script);
    assert_eq!(read_ns, 100_000 + SUSPEND + C + SENSE + X);
}

#[test]
fn a_waiting_program_goes_after_a_burst_of_reads() {
    let (write_ns, read_ns) = (C + X + PROGRAM, C + SENSE + X);
    let scheduler = SchedulerSettings { read_burst: Some(2), ..SchedulerSettings::default() };
    let script = [(0, program(0)), (0, read(0)), (0, read(0)), (0, read(0))];
    let expected = [2 * read_ns + write_ns, read_ns, 2 * read_ns, 3 * read_ns + write_ns];
    assert_eq!(ends_ns(&mut flash_with(CommandSet::default(), scheduler), script), expected);
}

#[test]
fn read_groups_sense_side_by_side() {
    let commands =
        CommandSet { interleave: Interleave::Independent, read_groups: 2, ..CommandSet::default() };
    assert_eq!(
        ends_ns(&mut flash(commands), [(0, read(0)), (0, read(1))]),
        [C + SENSE + X, C + SENSE + 2 * X]
    );
}

#[test]
fn a_read_suspends_an_erase_but_not_of_its_own_block() {
    let commands = CommandSet {
        interleave: Interleave::Independent,
        suspend: Suspend::Erase,
        ..CommandSet::default()
    };
    let (pause_ns, mut suspending) = (SUSPEND + C + SENSE + X, flash(commands));
    assert_eq!(
        ends_ns(&mut suspending, [(0, erase(0, 0)), (100_000, read(0))]),
        [C + ERASE + pause_ns, 100_000 + pause_ns]
    );
    assert_eq!(suspending.counters().suspended_erases, 1);
    assert_eq!(
        ends_ns(&mut flash(commands), [(0, erase(0, 1)), (100_000, read(0))]),
        [C + ERASE, C + ERASE + C + SENSE + X]
    );
}

#[test]
fn an_erase_never_passes_a_read_of_its_block() {
    let scheduler = SchedulerSettings { read_burst: Some(1), ..SchedulerSettings::default() };
    let [.., last_read_ns, erase_ns] = ends_ns(
        &mut flash_with(CommandSet::default(), scheduler),
        [(0, read(0)), (0, read(0)), (0, read(0)), (0, erase(0, 1))],
    );
    assert_eq!((last_read_ns, erase_ns), (3 * (C + SENSE + X), 3 * (C + SENSE + X) + C + ERASE));
}
