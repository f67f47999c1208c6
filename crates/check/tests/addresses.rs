//! Each rule about addresses refuses what breaks it, and passes the nearest command that does not.

use flashlane_base::{DieId, PlaneId, Ppa};
use flashlane_check::AddressRules;
use flashlane_flash::{Cause, CommandKind, Data, Issued, Part, Probe, Span, Transaction};
use flashlane_nand::{Array, CommandSet, Geometry, Use};

/// Planes 0 to 2 are die 0, and 3 to 5 die 1.
const GEOMETRY: Geometry = Geometry {
    channels: 1,
    chips_per_channel: 1,
    dies_per_chip: 2,
    planes_per_die: 3,
    blocks_per_plane: 20,
    pages_per_block: 64,
    pages_per_wordline: 2,
    page_bytes: 2048,
    oob_bytes: 64,
    bad_block_share: 0.0,
};

fn all() -> CommandSet {
    CommandSet {
        multiplane_write: Use::Wise,
        copyback: Use::Wise,
        multiplane_read: true,
        multiplane_erase: true,
        multiplane_same_block: true,
        ..CommandSet::default()
    }
}

fn at(plane: u32, block: u32, page: u32) -> Ppa {
    Ppa { plane: PlaneId(plane), block, page }
}

fn read(at: Ppa) -> Transaction {
    Transaction::read(at, Cause::Host)
}

fn program(at: Ppa) -> Transaction {
    Transaction::program(at, Data::NONE, Cause::Host)
}

fn erase(at: Ppa) -> Transaction {
    Transaction::erase(at.pba(), Cause::Gc)
}

/// Block 19 of plane 0 is bad from the factory, and any block after its second erase.
#[track_caller]
fn assert_verdict(commands: CommandSet, log: &[&[Transaction]], objection: &str) {
    let mut array = Array::new(GEOMETRY);
    array.mark_bad(at(0, 19, 0).pba());
    let mut rules = AddressRules::new(&array, commands, Some(2));
    let found = log.iter().find_map(|transactions| {
        let (first, span) = (transactions[0], Span { start_ns: 0, channel_end_ns: 0, end_ns: 0 });
        let (die, kind) = (DieId(first.at.plane.0 / 3), CommandKind::Start(first.operation));
        let part = |&transaction| Part {
            transaction,
            queued_ns: 0,
            is_gc_step: false,
            channel_ns: 0..0,
            throttled_ns: 0,
        };
        let parts: Vec<_> = transactions.iter().map(part).collect();
        rules.command(Issued { issued_ns: 0, die, kind, span }, &parts).err()
    });
    let found = found.map(|fault| fault.to_string());
    assert_eq!(found.is_some(), !objection.is_empty(), "{found:?}");
    assert!(found.is_none_or(|fault| fault.contains(objection)));
}

#[test]
fn pages_are_programmed_once_and_in_rising_order() {
    let [fourth, fifth, sixth] = [4, 5, 6].map(|page| [program(at(0, 0, page))]);
    assert_verdict(all(), &[&fifth, &sixth, &[erase(at(0, 0, 0))], &fourth], "");
    assert_verdict(all(), &[&fifth, &fifth], "out of order");
    assert_verdict(all(), &[&fifth, &fourth], "out of order");
    let wordline = |page| [Transaction::one_shot(at(0, 0, page), Cause::Host)];
    assert_verdict(all(), &[&wordline(4), &sixth], "");
    assert_verdict(all(), &[&wordline(4), &fifth], "out of order");
    assert_verdict(all(), &[&wordline(5)], "does not start a wordline");
}

#[test]
fn a_block_keeps_its_cell_mode_until_it_is_erased() {
    let wordline = |page| [Transaction::one_shot(at(0, 0, page), Cause::Host)];
    let [dense, slc, next_slc] = [0, 64, 66].map(wordline);
    assert_verdict(all(), &[&slc, &next_slc, &[read(at(0, 0, 66))]], "");
    assert_verdict(all(), &[&slc, &[erase(at(0, 0, 0))], &dense], "");
    assert_verdict(all(), &[&slc, &slc], "out of order");
    assert_verdict(all(), &[&slc, &wordline(2)], "another cell mode");
    assert_verdict(all(), &[&dense, &next_slc], "another cell mode");
    assert_verdict(all(), &[&slc, &[read(at(0, 0, 0))]], "another cell mode");
    assert_verdict(all(), &[&slc, &[read(at(0, 0, 65))]], "pages in SLC mode");
}

#[test]
fn multiplane_commands_need_one_die_distinct_planes_and_one_row() {
    for command in [read, program] {
        assert_verdict(all(), &[&[at(0, 1, 2), at(2, 1, 2)].map(command)], "");
        for other in [at(3, 1, 2), at(0, 1, 2), at(1, 2, 2), at(1, 1, 3)] {
            assert_verdict(all(), &[&[at(0, 1, 2), other].map(command)], "multi-plane rule");
        }
    }
    let any_block = CommandSet { multiplane_same_block: false, ..all() };
    assert_verdict(any_block, &[&[at(0, 1, 2), at(2, 7, 2)].map(program)], "");
    assert_verdict(any_block, &[&[at(0, 1, 2), at(2, 7, 3)].map(program)], "multi-plane rule");
}

#[test]
fn copyback_keeps_its_plane_and_parity() {
    let copy = |to| [Transaction::copyback(at(0, 0, 26), to, Cause::Gc)];
    assert_verdict(all(), &[&copy(at(0, 9, 2))], "");
    assert_verdict(all(), &[&copy(at(0, 9, 1))], "odd and even");
    assert_verdict(all(), &[&copy(at(1, 9, 2))], "another plane");
    assert_verdict(
        CommandSet { copyback: Use::Off, ..all() },
        &[&copy(at(0, 9, 2))],
        "switched off",
    );
}

#[test]
fn multiplane_commands_that_are_switched_off_are_refused() {
    let row = [at(0, 0, 0), at(1, 0, 0)];
    assert_verdict(
        CommandSet { multiplane_read: false, ..all() },
        &[&row.map(read)],
        "switched off",
    );
    assert_verdict(
        CommandSet { multiplane_write: Use::Off, ..all() },
        &[&row.map(program)],
        "switched off",
    );
    assert_verdict(
        CommandSet { multiplane_erase: false, ..all() },
        &[&row.map(erase)],
        "switched off",
    );
}

#[test]
fn bad_worn_and_missing_blocks_are_never_used() {
    let (page, wear) = (at(0, 1, 0), [erase(at(0, 1, 0))]);
    for command in [read, program, erase] {
        assert_verdict(all(), &[&wear, &[command(page)]], "");
        assert_verdict(all(), &[&wear, &wear, &[command(page)]], "bad block");
        assert_verdict(all(), &[&[command(at(0, 19, 0))]], "bad block");
    }
    for page in [at(6, 0, 0), at(0, 20, 0), at(0, 2, 128)] {
        assert_verdict(all(), &[&[read(page)]], "outside the drive");
    }
}
