//! An FTL on a tiny flash, with no host above it, for the unit tests.

use std::collections::BTreeMap;

use flashlane_base::keys::Key;
use flashlane_base::{Lpn, NEVER};
use flashlane_flash::{
    Cause, Flash, FlashSetup, HostRead, HostWrite, Outcome, Probes, SchedulerSettings, Tag,
};
use flashlane_nand::{Array, CellTimes, CommandSet, Geometry, Timing};
use flashlane_policy::allocation::{Partitioning, Strategy};
use flashlane_policy::settings::AllocationSettings;

use crate::{DriveSpec, Ftl, FtlKind, GcSettings, Setup, WearSettings, ftl_keys};

/// One plane on each channel, with pages of 4 KiB.
pub fn geometry(channels: u32, blocks_per_plane: u32, pages_per_block: u32) -> Geometry {
    Geometry {
        channels,
        chips_per_channel: 1,
        dies_per_chip: 1,
        planes_per_die: 1,
        blocks_per_plane,
        pages_per_block,
        pages_per_wordline: 1,
        page_bytes: 4096,
        oob_bytes: 0,
        bad_block_share: 0.0,
    }
}

/// Takes a table's keys out of those that are given. The others have their defaults.
fn table<S: Clone + Default + 'static>(keys: Vec<Key<S>>, given: &mut BTreeMap<&str, &str>) -> S {
    let mut settings = S::default();
    for key in keys {
        key.set(&mut settings, given.remove(key.name).or(key.default).unwrap()).unwrap();
    }
    settings
}

/// One plane of so many blocks of four pages, half of them spare. `settings` is `key=value` pairs.
pub fn with_setup<T>(blocks: u32, settings: &str, build: impl FnOnce(&Setup<'_>) -> T) -> T {
    let given = &mut BTreeMap::from([("ftl.spare_factor", "0.5")]);
    given.extend(settings.split_whitespace().map(|pair| pair.split_once('=').unwrap()));
    let spec = DriveSpec {
        geometry: geometry(1, blocks, 4),
        commands: CommandSet { read_groups: 1, ..CommandSet::default() },
        ftl: &table(ftl_keys(), given),
        allocation: &table(AllocationSettings::keys(), given),
        gc: &table(GcSettings::keys(), given),
        wear: table(WearSettings::keys(), given),
        buffer_bytes: 1 << 20,
        is_buffer_protected: true,
        given_gc_threshold: None,
    };
    assert!(given.is_empty(), "{given:?} are not keys");
    let (array, partitioning) = (&Array::new(spec.geometry), &Partitioning::default());
    build(&Setup { spec: &spec, array, partitioning, seed: 1, requests: 100 })
}

/// Each call runs until the flash is at rest.
pub struct Rig {
    pub ftl: Box<dyn Ftl>,
    pub flash: Flash,
}

impl Rig {
    pub fn new(kind: &FtlKind, blocks: u32, settings: &str) -> Rig {
        with_setup(blocks, settings, |setup| {
            (kind.check)(setup.spec).unwrap();
            let timing = Timing {
                read: CellTimes::uniform(50_000),
                program: CellTimes::uniform(500_000),
                erase_ns: 3_000_000,
                suspend_ns: 0,
                min_run_ns: 0,
                redo_ns: 0,
                slc_read_ns: 0,
                slc_program_ns: 0,
                bus_transfers_per_s: 1_000_000_000,
                bus_width_bits: 8,
                command_cycles: 0,
            };
            let flash = FlashSetup {
                timing,
                commands: setup.spec.commands,
                scheduler: &SchedulerSettings::default(),
                strategy: &Strategy::all_static(),
                priority: &Default::default(),
                partitioning: setup.partitioning,
                user_pages: setup.spec.user_pages(),
                allocator: None,
                announces_transfers: false,
                has_one_shots: kind.striped.is_some(),
                can_wear_out: false,
            };
            let flash = Flash::new(setup.array.clone(), flash, Probes::default()).unwrap();
            Rig { ftl: (kind.build)(setup).unwrap(), flash }
        })
    }

    pub fn run(&mut self, call: impl FnOnce(&mut dyn Ftl, Tag, &mut Flash)) {
        let Rig { ftl, flash } = self;
        call(&mut **ftl, Tag::new(0), flash);
        loop {
            while let Some(ended) = flash.pop_ended() {
                if let Some(tag) = ended.ftl_tag.filter(|_| ended.outcome != Outcome::Freed) {
                    ftl.transaction_ended(tag, ended.data, flash);
                }
            }
            flash.dispatch(0, &mut **ftl);
            match flash.next_event_ns() {
                NEVER => return ftl.audit().and(flash.audit()).unwrap(),
                next_ns => flash.advance_to(next_ns, &mut **ftl),
            }
        }
    }

    pub fn write(&mut self, lpns: impl IntoIterator<Item = u64>) {
        for write in lpns.into_iter().map(Lpn).map(HostWrite::initial) {
            self.run(|ftl, tag, flash| ftl.write(&[HostWrite { tag, ..write }], flash));
        }
    }

    pub fn read(&mut self, lpn: u64) {
        let (lpn, sectors) = (Lpn(lpn), [0; 2]);
        let read = |tag| HostRead { sectors, ..HostRead::of_page(lpn, tag) };
        self.run(|ftl, tag, flash| ftl.read(read(tag), flash));
    }

    pub fn trim(&mut self, lpn: u64) {
        self.run(|ftl, tag, flash| ftl.trim(Lpn(lpn), tag, flash));
    }

    /// The block and the page that hold a logical page.
    pub fn place_of(&self, lpn: u64) -> Option<(u32, u32)> {
        self.ftl.locate(Lpn(lpn)).map(|at| (at.block, at.page))
    }

    pub fn reads(&self) -> u64 {
        self.flash.counters().plane_reads.iter().sum()
    }

    pub fn programs(&self, cause: Cause) -> u64 {
        self.flash.counters().programs[cause as usize]
    }

    pub fn erases(&self) -> u64 {
        self.flash.counters().plane_erases.iter().sum()
    }
}
