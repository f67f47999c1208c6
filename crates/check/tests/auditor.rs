//! The auditor catches each kind of impossible log, and passes the nearest possible one.

use flashlane_base::{DieId, PlaneId, Ppa};
use flashlane_check::{Auditor, CapAuditor};
use flashlane_flash::CommandKind::{self, DataIn, DataOut, Resume, Retry, Start};
use flashlane_flash::{Cause, Issued, Part, Probe, Span, Transaction};
use flashlane_nand::Interleave::{Batch, Independent, Off};
use flashlane_nand::{
    CellTimes, CommandSet, Geometry, Interleave, Operation, PowerSettings, Suspend, Timing,
};

const READ: CommandKind = Start(Operation::Read);
const PROGRAM: CommandKind = Start(Operation::Program);
const ONE_SHOT: CommandKind = Start(Operation::OneShot);
const STOP: CommandKind = CommandKind::Suspend;

#[derive(Debug, Clone, Copy)]
struct Line {
    command: Issued,
    at: Ppa,
    pages: usize,
}

/// Two planes make a die, and two dies a chip. A read is of block 1, and all else of block 0.
fn line(plane: u32, kind: CommandKind, start_ns: u64) -> Line {
    let (channel_ns, cell_ns) = match kind {
        READ | Retry => (175, 20_000),
        DataOut => (52_800, 0),
        DataIn => (52_975, 0),
        STOP => (0, 5000),
        // What is left of a program that was stopped at 100 us.
        Resume => (0, 152_975),
        _ => (52_975, 200_000),
    };
    let channel_end_ns = start_ns + channel_ns;
    let span = Span { start_ns, channel_end_ns, end_ns: channel_end_ns + cell_ns };
    let at =
        Ppa { plane: PlaneId(plane), block: u32::from(kind == READ || kind == Retry), page: 0 };
    Line {
        command: Issued { issued_ns: start_ns, die: DieId(plane / 2), kind, span },
        at,
        pages: 1,
    }
}

#[track_caller]
fn assert_verdict(interleave: Interleave, log: &[Line], objection: &str) {
    let geometry = Geometry {
        channels: 2,
        chips_per_channel: 4,
        dies_per_chip: 2,
        planes_per_die: 2,
        pages_per_block: 64,
        pages_per_wordline: 2,
        page_bytes: 2048,
        oob_bytes: 64,
        ..Geometry::default()
    };
    let timing = Timing {
        read: CellTimes::uniform(20_000),
        program: CellTimes::uniform(200_000),
        erase_ns: 1_500_000,
        suspend_ns: 5000,
        min_run_ns: 10_000,
        redo_ns: 0,
        slc_read_ns: 7_000,
        slc_program_ns: 30_000,
        bus_transfers_per_s: 40_000_000,
        bus_width_bits: 8,
        command_cycles: 7,
    };
    let commands = CommandSet {
        interleave,
        read_groups: 2,
        suspend: Suspend::All,
        max_suspends: Some(1),
        ..CommandSet::default()
    };
    let mut auditor = Auditor::new(geometry, timing, commands);
    auditor.max_retries = 1;
    let found = log.iter().find_map(|line| {
        let part = Part {
            transaction: Transaction::read(line.at, Cause::Host),
            queued_ns: 0,
            is_gc_step: false,
            channel_ns: 0..0,
            throttled_ns: 0,
        };
        auditor.command(line.command, &vec![part; line.pages]).err()
    });
    let found = found.map(|fault| fault.to_string());
    assert_eq!(found.is_some(), !objection.is_empty(), "{found:?}");
    assert!(found.is_none_or(|it| it.contains(&format!("shows {objection}"))));
}

#[test]
fn nothing_is_used_twice_at_once() {
    let (write, sense) = (line(0, PROGRAM, 0), line(0, READ, 0));
    let mut batched = line(2, PROGRAM, 52_975);
    batched.command.issued_ns = 0;
    assert_verdict(Batch, &[write, line(4, PROGRAM, 52_975)], "");
    assert_verdict(Batch, &[write, line(4, PROGRAM, 52_974)], "a channel");
    assert_verdict(Independent, &[write, line(0, READ, 252_974)], "a die");
    assert_verdict(Independent, &[sense, line(0, READ, 900_000)], "a die");
    assert_verdict(Independent, &[sense, line(1, READ, 1000)], "");
    assert_verdict(Independent, &[sense, line(1, PROGRAM, 1000)], "a die");
    assert_verdict(Independent, &[write, line(2, READ, 60_000)], "");
    assert_verdict(Batch, &[write, line(2, PROGRAM, 60_000)], "a chip");
    assert_verdict(Batch, &[write, batched], "");
    assert_verdict(Off, &[write, batched], "a chip");
}

#[test]
fn data_moves_in_its_own_time() {
    let (write, sense) = (line(0, PROGRAM, 0), line(0, READ, 0));
    assert_verdict(Off, &[sense, line(0, DataOut, 20_175)], "");
    assert_verdict(Off, &[sense, line(0, DataOut, 20_174)], "data moved");
    assert_verdict(Off, &[write, line(0, DataOut, 900_000)], "data moved");
    assert_verdict(Off, &[write, Line { pages: 2, ..line(16, READ, 0) }], "a command");
    assert_verdict(Off, &[line(0, DataIn, 0), line(0, ONE_SHOT, 60_000)], "");
    assert_verdict(Off, &[line(0, ONE_SHOT, 60_000)], "a wordline");
    assert_verdict(Off, &[line(0, DataIn, 0), line(0, READ, 60_000)], "a die");
}

#[test]
fn a_wordline_in_slc_mode_has_one_page_and_its_own_times() {
    let in_slc_mode = |mut line: Line, cell_ns| {
        line.command.span.end_ns = line.command.span.channel_end_ns + cell_ns;
        Line { at: Ppa { page: 64, ..line.at }, ..line }
    };
    let (write, sense) = (line(0, ONE_SHOT, 60_000), line(0, READ, 200_000));
    assert_verdict(Off, &[in_slc_mode(write, 30_000), in_slc_mode(sense, 7_000)], "");
    assert_verdict(Off, &[in_slc_mode(write, 200_000)], "a command");
    assert_verdict(Off, &[in_slc_mode(sense, 20_000)], "a command");
    assert_verdict(Off, &[line(0, DataIn, 0), in_slc_mode(write, 30_000)], "a wordline");
}

#[test]
fn suspension_keeps_its_rules() {
    let [write, stop, sense] =
        [line(0, PROGRAM, 0), line(0, STOP, 100_000), line(0, READ, 105_000)];
    let [out, resume] = [line(0, DataOut, 130_000), line(0, Resume, 182_800)];
    assert_verdict(Off, &[write, stop, sense, out, resume], "");
    assert_verdict(Off, &[write, line(0, STOP, 62_974)], "an operation stopped");
    assert_verdict(Off, &[write, stop, line(0, READ, 104_999)], "a die");
    assert_verdict(Off, &[write, stop, Line { at: write.at, ..sense }], "a read of a block");
    assert_verdict(
        Off,
        &[write, stop, sense, out, line(0, Resume, 182_799)],
        "an operation resumed",
    );
    assert_verdict(Off, &[write, stop, resume, line(0, STOP, 250_000)], "an operation stopped");
}

#[test]
fn a_retry_follows_its_data_at_once_and_only_so_often() {
    let (sense, out) = (line(0, READ, 0), line(0, DataOut, 20_175));
    let (retry, second_out) = (line(0, Retry, 72_975), line(0, DataOut, 93_150));
    assert_verdict(Off, &[sense, out, retry, second_out], "");
    assert_verdict(Off, &[sense, line(0, Retry, 20_175)], "a retry of data");
    assert_verdict(Off, &[sense, out, line(1, Retry, 72_975)], "a retry of data");
    assert_verdict(Off, &[sense, out, retry, line(0, DataOut, 93_149)], "data moved");
    assert_verdict(Off, &[sense, out, retry, line(0, PROGRAM, 80_000)], "a die");
    assert_verdict(
        Off,
        &[sense, out, retry, second_out, line(0, Retry, 145_950)],
        "a read retried",
    );
}

#[test]
fn the_cells_at_work_keep_the_power_cap() {
    let is_kept = |log: &[Line]| {
        let power =
            PowerSettings { idle_w: 1.0, program_w: 0.5, cap_w: Some(1.9), ..Default::default() };
        let mut auditor = CapAuditor::new(power);
        log.iter().all(|line| {
            let transaction = Transaction::program(line.at, Default::default(), Cause::Host);
            let part = Part {
                transaction,
                queued_ns: 0,
                is_gc_step: false,
                channel_ns: 0..0,
                throttled_ns: 0,
            };
            auditor.command(line.command, &[part]).is_ok()
        })
    };
    let write = line(0, PROGRAM, 0);
    assert!(is_kept(&[write, line(16, PROGRAM, 200_000)]));
    assert!(!is_kept(&[write, line(16, PROGRAM, 199_999)]));
    let suspended = [write, line(0, STOP, 100_000), line(16, PROGRAM, 100_000)];
    assert!(is_kept(&suspended));
    assert!(!is_kept(&[&suspended[..], &[line(0, Resume, 300_000)]].concat()));
}
