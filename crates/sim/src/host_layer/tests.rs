//! The shadow map can fail: a host layer with a planted fault is caught.

use flashlane_base::Lpn;
use flashlane_device::Device;
use flashlane_host::Completion;
use flashlane_workload::{Op, Request, Workload};

use super::build::layer_and_drive;
use super::layer::HostLayer;
use crate::options::{Mode, RunOptions};
use crate::run::replay_on;
use crate::simulation::Simulation;
use crate::stack::{Below, HostId, Layer, Needs, Stack, Storage, Token};

#[derive(Clone, Copy, PartialEq)]
enum Planted {
    Nothing,
    /// Cleaning writes each block's neighbour in its place.
    MovesWrongBlocks,
    IgnoresTrims,
}

#[derive(Clone)]
struct Faulty(HostLayer, Planted);

impl Layer for Faulty {
    fn submit(&mut self, host: HostId, request: &Request, below: &mut Below) {
        if request.op != Op::Trim || self.1 != Planted::IgnoresTrims {
            self.0.submit(host, request, below);
        }
    }

    fn part_done(&mut self, tag: u32, done: &Completion, mut data: Vec<Token>, below: &mut Below) {
        if self.1 == Planted::MovesWrongBlocks {
            data.reverse();
        }
        self.0.part_done(tag, done, data, below);
    }

    fn locate(&self, lpn: Lpn) -> Option<(usize, Lpn)> {
        self.0.locate(lpn)
    }
}

/// Writes all blocks, overwrites every fourth until the others have been moved, trims one, and
/// reads all.
fn complaint(planted: Planted, check: bool) -> String {
    let settings = [
        ("ftl.kind", "zoned"),
        ("ftl.zoned.host_layer", "true"),
        ("ftl.zoned.host_spare", "0.3"),
        ("buffer.size", "256KiB"),
        ("geometry.page_size", "16KiB"),
        ("geometry.blocks_per_plane", "24"),
        ("initial.state", "empty"),
    ];
    let device = Device::preset("toy", &settings).unwrap();
    let (blocks, block_bytes) = (device.user_pages(), u64::from(device.logical_page_bytes()));
    let request = |op, first, count| Request {
        op,
        offset_bytes: first * block_bytes,
        size_bytes: count * block_bytes,
        ..Request::default()
    };
    let mut requests = vec![request(Op::Write, 0, blocks)];
    requests.extend((0..blocks).map(|it| request(Op::Write, it * 4 % (blocks / 4 * 4), 1)));
    requests.extend([request(Op::Trim, 0, 1), request(Op::Read, 0, blocks)]);
    let workload = Workload::from_requests(requests, &Default::default()).unwrap();

    let options = RunOptions { check, mode: Mode::Saturated, ..RunOptions::default() };
    let needs = Needs::of_run(&device, &options, Some(&workload)).unwrap();
    let (layer, drive, _) = layer_and_drive(&device, &options, &needs, &mut ()).unwrap();
    let (layer, drive) = (Box::new(Faulty(layer, planted)), Storage::Drive(Box::new(drive)));
    let stack = Storage::Stack(Box::new(Stack::new(&device, &options, layer, vec![drive])));
    let result = replay_on(Simulation::on(stack, &device, &options), &workload, &options, &mut ());
    result.err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn the_shadow_map_catches_what_an_unchecked_run_misses() {
    assert_eq!(complaint(Planted::Nothing, true), "");
    for planted in [Planted::MovesWrongBlocks, Planted::IgnoresTrims] {
        let found = complaint(planted, true);
        assert!(found.contains("did not get the last write of page"), "{found}");
        assert_eq!(complaint(planted, false), "");
    }
}
