//! The shadow map of a stack, against a RAID 5 with faults planted in it.

use flashlane_base::Lpn;
use flashlane_device::Device;
use flashlane_host::Completion;
use flashlane_workload::{Op, Request, Workload};

use super::*;
use crate::array::Layout;
use crate::options::{Mode, RunOptions};
use crate::run::replay_on;
use crate::simulation::Simulation;

#[derive(Clone, Copy, PartialEq)]
enum Planted {
    Nothing,
    WritesSkipParity,
    TrimsSkipParity,
    ReadsSkipLocks,
    ReadsAreDropped,
}

#[derive(Clone)]
struct Faulty {
    sound: Box<dyn Layer>,
    layout: Layout,
    planted: Planted,
}

impl Layer for Faulty {
    fn submit(&mut self, host: HostId, request: &Request, below: &mut Below) {
        match (self.planted, request.op) {
            (Planted::WritesSkipParity, Op::Write)
            | (Planted::TrimsSkipParity, Op::Trim)
            | (Planted::ReadsSkipLocks, Op::Read) => {
                let lpn = self.layout.page_at(request.offset_bytes);
                let (member, page) = self.layout.locate(lpn);
                let request = Request { offset_bytes: page.0 * self.layout.page_bytes, ..*request };
                below.send(
                    Part { member, request, host: Some(host), tag: None },
                    Payload::Host(lpn),
                );
            }
            (Planted::ReadsAreDropped, Op::Read) => {}
            _ => self.sound.submit(host, request, below),
        }
    }

    fn part_done(&mut self, tag: u32, done: &Completion, data: Vec<Token>, below: &mut Below) {
        self.sound.part_done(tag, done, data, below);
    }

    fn owner(&self, _: usize, _: Lpn) -> Option<Lpn> {
        None
    }

    fn locate(&self, _: Lpn) -> Option<(usize, Lpn)> {
        None
    }

    fn audit_data(&self, members: &[Pages]) -> Result<(), flashlane_base::Fault> {
        self.sound.audit_data(members)
    }
}

fn complaint(planted: Planted, avoids_gc: bool, check: bool) -> String {
    let settings = [
        ("array.drives", "4"),
        ("array.level", "5"),
        ("array.chunk", "8KiB"),
        ("array.avoid_gc", if avoids_gc { "true" } else { "false" }),
        ("initial.state", "aged"),
        ("host.queue_depth", "4"),
    ];
    let device = Device::preset("toy", &settings).unwrap();
    let source = "synthetic:requests=3000,reads=50%,trims=10%,size=4KiB";
    let workload = Workload::open(source.as_ref(), &Default::default(), &mut |_, _| true).unwrap();
    let options = RunOptions { check, mode: Mode::Saturated, ..RunOptions::default() };
    let mut simulation = Simulation::new(&device, &options, Some(&workload), &mut ()).unwrap();
    let Storage::Stack(stack) = &mut simulation.drive else { panic!("an array is a stack") };
    let (sound, layout) = (stack.layer.clone(), Layout::of(&device).unwrap());
    stack.layer = Box::new(Faulty { sound, layout, planted });
    let result = replay_on(simulation, &workload, &options, &mut ());
    result.err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn the_shadow_map_catches_what_an_unchecked_array_misses() {
    assert_eq!(complaint(Planted::Nothing, true, true), "");
    // Only a rebuilt read can get wrong data from wrong parity. Without any, the last audit finds it.
    for (planted, avoids_gc, expected) in [
        (Planted::WritesSkipParity, true, "did not get the last write of page"),
        (Planted::TrimsSkipParity, true, "did not get the last write of page"),
        (Planted::WritesSkipParity, false, "each page of parity agrees with its data"),
        (Planted::TrimsSkipParity, false, "each page of parity agrees with its data"),
        (Planted::ReadsSkipLocks, false, "did not get the last write of page"),
        (Planted::ReadsAreDropped, false, "completed without page"),
    ] {
        let found = complaint(planted, avoids_gc, true);
        assert!(found.contains(expected), "{found:?} lacks {expected:?}");
        assert_eq!(complaint(planted, avoids_gc, false), "");
    }
}
