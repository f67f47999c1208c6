//! The array refuses what real flash cannot do, and times the rest as the data sheet says.

use flashlane_base::{DieId, PlaneId, Ppa, Ppn};
use flashlane_nand::Command::{Copyback, Erase, Program, Read};
use flashlane_nand::{
    Array, BusyTime, CellTimes, Command, CommandSet, Geometry, Interleave, Mix, PageNumbers, Span,
    Suspend, Timing, Use, Violation,
};

const X: u64 = 52_800;
const C: u64 = 175;
const LATER: u64 = 1_000_000_000;

/// Three planes a die, so planes 0 to 2 are die 0, 3 to 5 die 1, and 6 is on the next chip.
const GEOMETRY: Geometry = Geometry {
    channels: 2,
    chips_per_channel: 2,
    dies_per_chip: 2,
    planes_per_die: 3,
    blocks_per_plane: 20,
    pages_per_block: 64,
    pages_per_wordline: 2,
    page_bytes: 2048,
    oob_bytes: 64,
    bad_block_share: 0.0,
};
const TIMING: Timing = Timing {
    read: CellTimes::uniform(20_000),
    program: CellTimes::uniform(200_000),
    suspend_ns: 5000,
    min_run_ns: 10_000,
    erase_ns: 1_500_000,
    bus_transfers_per_s: 40_000_000,
    bus_width_bits: 8,
    command_cycles: 7,
};
const ALL: CommandSet = CommandSet {
    interleave: Interleave::Batch,
    multiplane_write: Use::Wise,
    copyback: Use::Wise,
    multiplane_read: true,
    multiplane_erase: true,
    multiplane_same_block: true,
    partial_read: true,
    read_groups: 3,
    suspend: Suspend::All,
    max_suspends: Some(1),
};

fn array(commands: CommandSet) -> Array {
    Array::new(GEOMETRY, TIMING, commands, None)
}

fn at(plane: u32, block: u32, page: u32) -> Ppa {
    Ppa { plane: PlaneId(plane), block, page }
}

fn span(start_ns: u64, channel_ns: u64, cell_ns: u64) -> Result<Span, Violation> {
    let channel_end_ns = start_ns + channel_ns;
    Ok(Span { start_ns, channel_end_ns, end_ns: channel_end_ns + cell_ns })
}

#[test]
fn bus_times_round_to_the_nearest_nanosecond() {
    assert_eq!((TIMING.transfer_ns(&GEOMETRY), TIMING.command_ns()), (X, C));
    let wide = Timing { bus_width_bits: 16, ..TIMING };
    assert_eq!((wide.transfer_ns(&GEOMETRY), wide.command_ns()), (X / 2, C));
    // 2112 / 1.066 = 1981.2 and 7 / 1.066 = 6.57.
    let fast = Timing { bus_transfers_per_s: 1_066_000_000, ..TIMING };
    assert_eq!((fast.transfer_ns(&GEOMETRY), fast.command_ns()), (1981, 7));
}

#[test]
fn each_command_takes_its_time() {
    let mut flash = array(ALL);
    let row = [at(0, 1, 0), at(1, 1, 0)];
    assert_eq!(flash.execute(0, Program(&row)), span(0, 2 * (C + X), 200_000));
    assert_eq!(flash.execute(LATER, Read(&row)), span(LATER, 2 * C, 20_000));
    assert_eq!(flash.execute(2 * LATER, Command::data_out(DieId(0))), span(2 * LATER, 2 * X, 0));
    let copy = Copyback { from: &row[..1], to: &[at(0, 2, 0)] };
    assert_eq!(flash.execute(3 * LATER, copy), span(3 * LATER, 2 * C, 220_000));
    assert_eq!(flash.execute(4 * LATER, Erase(&row)), span(4 * LATER, 2 * C, 1_500_000));
}

#[test]
fn a_channel_carries_one_transfer_at_a_time_and_is_free_while_cells_work() {
    let mut flash = array(ALL);
    flash.execute(0, Program(&[at(0, 0, 0)])).unwrap();
    assert_eq!(flash.execute(0, Program(&[at(6, 0, 0)])), span(C + X, C + X, 200_000));
    assert_eq!(flash.execute(0, Read(&[at(12, 0, 0)])), span(0, C, 20_000));
    assert_eq!(flash.execute(1000, Erase(&[at(18, 0, 0)])), span(1000, C, 1_500_000));
}

#[test]
fn pages_are_programmed_once_and_in_rising_order() {
    let mut flash = array(ALL);
    flash.execute(0, Program(&[at(0, 0, 5)])).unwrap();
    for page in [at(0, 0, 5), at(0, 0, 4)] {
        assert_eq!(flash.execute(LATER, Program(&[page])), Err(Violation::NotErased(page)));
        assert_eq!(flash.program_untimed(page), Err(Violation::NotErased(page)));
    }
    flash.execute(LATER, Program(&[at(0, 0, 6)])).unwrap();
    flash.execute(2 * LATER, Erase(&[at(0, 0, 0)])).unwrap();
    flash.execute(3 * LATER, Program(&[at(0, 0, 0)])).unwrap();
    let counted = flash.take_counters();
    assert_eq!((counted.wasted_pages, counted.plane_programs[0]), (5, 3));
}

#[test]
fn multiplane_commands_need_one_die_distinct_planes_and_one_row() {
    for other in [at(3, 1, 2), at(0, 1, 2), at(1, 2, 2), at(1, 1, 3)] {
        let pages = [at(0, 1, 2), other];
        for command in [Read(&pages), Program(&pages), Erase(&pages)] {
            assert_eq!(array(ALL).execute(0, command), Err(Violation::MultiplaneMismatch(other)));
        }
    }
    let twice = [at(4, 1, 2), at(5, 1, 2), at(4, 1, 2)];
    assert!(array(ALL).execute(0, Read(&twice)).is_err());
    let modern = CommandSet { multiplane_same_block: false, ..ALL };
    assert!(array(modern).execute(0, Program(&[at(0, 1, 2), at(2, 7, 2)])).is_ok());
    assert!(array(modern).execute(0, Program(&[at(0, 1, 2), at(2, 7, 3)])).is_err());
}

#[test]
fn copyback_keeps_its_plane_and_parity() {
    let from = [at(0, 0, 26)];
    for to in [at(0, 19, 1), at(1, 19, 2)] {
        let refused = array(ALL).execute(0, Copyback { from: &from, to: &[to] });
        assert_eq!(refused, Err(Violation::CopybackMismatch(to)));
    }
    let uneven = Copyback { from: &from, to: &[at(0, 19, 2), at(1, 19, 2)] };
    assert!(array(ALL).execute(0, uneven).is_err());
    let mut flash = array(ALL);
    flash.execute(0, Copyback { from: &from, to: &[at(0, 19, 2)] }).unwrap();
    let again = flash.execute(LATER, Copyback { from: &from, to: &[at(0, 19, 2)] });
    assert_eq!(again, Err(Violation::NotErased(at(0, 19, 2))));
    let counted = flash.take_counters();
    assert_eq!((counted.copybacks, counted.plane_reads[0], counted.plane_programs[0]), (1, 1, 1));
}

#[test]
fn commands_that_are_switched_off_are_refused() {
    let row = [at(0, 0, 0), at(1, 0, 0)];
    let copy = Copyback { from: &[at(0, 1, 0)], to: &row[..1] };
    for (commands, command) in [
        (CommandSet { multiplane_read: false, ..ALL }, Read(&row)),
        (CommandSet { multiplane_write: Use::Off, ..ALL }, Program(&row)),
        (CommandSet { multiplane_erase: false, ..ALL }, Erase(&row)),
        (CommandSet { copyback: Use::Off, ..ALL }, copy),
    ] {
        assert_eq!(array(commands).execute(0, command), Err(Violation::SwitchedOff(row[0])));
    }
}

#[test]
fn dies_overlap_as_the_interleave_mode_allows() {
    let second = [at(3, 0, 0)];
    for (interleave, now_ns, command, allowed) in [
        (Interleave::Off, 0, Program(&second), false),
        (Interleave::Batch, 0, Program(&second), true),
        (Interleave::Batch, 0, Read(&second), false),
        (Interleave::Batch, 252_974, Program(&second), false),
        (Interleave::Batch, 252_975, Read(&second), true),
        (Interleave::Independent, 100_000, Read(&second), true),
    ] {
        let mut flash = array(CommandSet { interleave, ..ALL });
        flash.execute(0, Program(&[at(0, 0, 0)])).unwrap();
        let refusal = flash.execute(now_ns, command).err();
        assert_eq!(refusal, (!allowed).then_some(Violation::ChipBusy(DieId(1))), "{interleave:?}");
    }
}

#[test]
fn a_die_is_busy_until_its_data_is_out() {
    let mut flash = array(ALL);
    assert_eq!(
        flash.execute(0, Command::data_out(DieId(0))),
        Err(Violation::NothingSensed(DieId(0)))
    );
    flash.execute(0, Read(&[at(0, 0, 0)])).unwrap();
    assert_eq!(
        flash.execute(20_174, Command::data_out(DieId(0))),
        Err(Violation::NothingSensed(DieId(0)))
    );
    assert_eq!(flash.execute(LATER, Read(&[at(1, 0, 0)])), Err(Violation::DieBusy(DieId(0))));
    assert_eq!(flash.execute(LATER, Read(&[at(3, 0, 0)])), Err(Violation::ChipBusy(DieId(1))));
    flash.execute(LATER, Command::data_out(DieId(0))).unwrap();
    assert_eq!(
        flash.execute(LATER + X - 1, Read(&[at(1, 0, 0)])),
        Err(Violation::DieBusy(DieId(0)))
    );
    assert_eq!(
        flash.execute(LATER + X - 1, Read(&[at(3, 0, 0)])),
        Err(Violation::ChipBusy(DieId(1)))
    );
    assert!(flash.execute(LATER + X, Read(&[at(1, 0, 0)])).is_ok());
}

#[test]
fn bad_worn_and_missing_blocks_are_never_used() {
    let mut flash = Array::new(GEOMETRY, TIMING, ALL, Some(2));
    flash.mark_bad(at(0, 0, 0).pba());
    assert!(flash.is_bad(at(0, 0, 0).pba()));
    flash.execute(0, Erase(&[at(0, 1, 0)])).unwrap();
    assert!(!flash.is_bad(at(0, 1, 0).pba()));
    flash.execute(LATER, Erase(&[at(0, 1, 0)])).unwrap();
    for page in [at(0, 0, 0), at(0, 1, 0)] {
        for command in [Read(&[page]), Program(&[page]), Erase(&[page])] {
            assert_eq!(flash.execute(2 * LATER, command), Err(Violation::BadBlock(page)));
        }
        assert_eq!(flash.erase_untimed(page.pba(), false), Err(Violation::BadBlock(page)));
    }
    for page in [at(24, 0, 0), at(0, 20, 0), at(0, 2, 64)] {
        assert_eq!(flash.execute(2 * LATER, Read(&[page])), Err(Violation::OutsideDrive(page)));
    }
    assert_eq!(flash.execute(2 * LATER, Read(&[])), Err(Violation::NoPage));
}

#[test]
fn the_mix_counts_every_die_of_a_batch_as_interleaved() {
    let mut flash = array(ALL);
    flash.execute(0, Program(&[at(0, 0, 0), at(1, 0, 0), at(2, 0, 0)])).unwrap();
    flash.execute(0, Program(&[at(3, 0, 0)])).unwrap();
    flash.execute(0, Program(&[at(6, 0, 0), at(7, 0, 0)])).unwrap();
    flash.execute(0, Program(&[at(12, 0, 0)])).unwrap();
    let mix = Mix { plain: 1, interleaved: 1, multiplane: 2, both: 3 };
    assert_eq!(flash.take_counters().program_mix, mix);
}

#[test]
fn busy_time_stops_at_the_moment_asked_for() {
    let mut flash = array(ALL);
    flash.execute(0, Program(&[at(0, 0, 0)])).unwrap();
    flash.execute(0, Read(&[at(6, 0, 0)])).unwrap();
    assert_eq!(flash.busy_time(1000), BusyTime { channels_ns: 1000, dies_ns: 1000 });
    let (channels_ns, dies_ns) = (53_150, 252_975 + 300_000 - 52_975);
    assert_eq!(flash.busy_time(300_000), BusyTime { channels_ns, dies_ns });
}

#[test]
fn page_numbers_cover_the_drive_once() {
    let numbers = PageNumbers::new(&GEOMETRY);
    for number in (0..GEOMETRY.pages()).map(Ppn) {
        let page = numbers.ppa(number);
        assert!(page.plane.0 < 24 && page.block < 20 && page.page < 64);
        assert_eq!(numbers.of(page), number);
    }
}

#[test]
fn erases_are_counted_by_block_and_plane_and_wear_outlasts_the_counters() {
    let mut flash = array(ALL);
    flash.execute(0, Erase(&[at(1, 3, 0), at(2, 3, 0)])).unwrap();
    let counted = flash.take_counters();
    assert_eq!(
        (&counted.plane_erases[..4], &counted.block_erases[22..25]),
        (&[0, 1, 1, 0][..], &[0, 1, 0][..])
    );
    flash.execute(LATER, Erase(&[at(1, 3, 0)])).unwrap();
    assert_eq!(
        (flash.take_counters().block_erases[23], flash.wear()[23], flash.wear()[43]),
        (1, 2, 1)
    );
    assert_eq!(flash.busy_time(2 * LATER).dies_ns, u128::from(3 * C + 3_000_000));
}

#[test]
fn a_single_page_needs_no_advanced_command() {
    let basic = CommandSet { multiplane_write: Use::Off, multiplane_read: false, ..ALL };
    let mut flash = array(basic);
    assert!(flash.execute(0, Program(&[at(0, 0, 0)])).is_ok());
    assert_eq!(flash.channel_free_ns(0), C + X);
    assert_eq!((flash.channel_ns(flashlane_nand::Operation::Read), flash.transfer_ns()), (C, X));
}

#[test]
fn a_suspended_program_makes_no_progress_and_its_block_is_not_read() {
    let (mut flash, die) = (array(ALL), DieId(0));
    flash.execute(0, Program(&[at(0, 1, 0)])).unwrap();
    let (too_soon_ns, stop_ns) = (C + X + 9999, 100_000);
    assert_eq!(
        flash.execute(too_soon_ns, Command::Suspend { die }),
        Err(Violation::BadSuspension(die))
    );
    assert_eq!(flash.execute(stop_ns, Command::Suspend { die }), span(stop_ns, 0, 5000));
    let (own, other) = ([at(0, 1, 5)], [at(0, 2, 0)]);
    assert_eq!(flash.execute(104_999, Command::GroupRead(&other)), Err(Violation::DieBusy(die)));
    assert_eq!(
        flash.execute(105_000, Command::GroupRead(&own)),
        Err(Violation::UnderSuspension(own[0]))
    );
    assert_eq!(flash.execute(105_000, Command::GroupRead(&other)), span(105_000, C, 20_000));
    assert_eq!(flash.execute(LATER, Command::Resume { die }), Err(Violation::BadSuspension(die)));
    let one_sector = Command::DataOut { die, group: Some(0), sectors: &[1] };
    assert_eq!(flash.execute(LATER, one_sector), span(LATER, X / 4, 0));
    let remaining_ns = C + X + 200_000 - stop_ns;
    assert_eq!(flash.execute(2 * LATER, Command::Resume { die }), span(2 * LATER, 0, remaining_ns));
    assert_eq!(flash.suspendable_from_ns(die), None);
}

#[test]
fn a_wordline_is_programmed_only_once_all_its_pages_are_in() {
    let (mut flash, die) = (array(ALL), DieId(0));
    let wordlines = [at(0, 1, 2), at(1, 7, 2)];
    for page in 0..3 {
        assert_eq!(
            flash.execute(0, Command::OneShot(&wordlines)),
            Err(Violation::NotLoaded(wordlines[0]))
        );
        assert_eq!(flash.execute(0, Command::DataIn { die }), span(page * (C + X), C + X, 0));
    }
    assert_eq!(flash.execute(LATER, Read(&[at(2, 0, 0)])), Err(Violation::DieBusy(die)));
    assert_eq!(flash.execute(LATER, Command::OneShot(&wordlines)), span(LATER, C + X, 200_000));
    assert_eq!(flash.take_counters().plane_programs[..3], [2, 2, 0]);
}
