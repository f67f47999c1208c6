//! Trims of any size.

use flashlane_sim::Mode;
use flashlane_workload::Op::{Read, Trim, Write};

use crate::support::*;

#[test]
fn a_long_trim_unmaps_its_whole_pages_and_no_others_under_every_ftl() {
    for kind in flashlane_ftl::KINDS.iter().filter(|it| it.name != "zoned") {
        let settings = "ftl.spare_factor=0.4 initial.state=full ftl.dftl.cache_size=256B";
        let device = shaped([4, 1, 2, 2, 32, 16], &format!("{} {settings}", of_kind(kind)));
        let (pages, read_all) = (device.user_pages(), sized(device.capacity_bytes(), read(0)));
        // It starts inside a page, and wraps round. The writes are still in flight when it comes.
        let trim = request(Trim, 0, (pages - 1000) * PAGE + 1, 3000 * PAGE);
        let requests =
            [write(5), write(3000), read(6), trim, write(7), at(1_000_000_000, read_all)];
        let counts = logged(&device, &requests).0.summary.figures.requests;
        assert_eq!((counts.trims, counts.unwritten_page_reads), (1, 2998), "{}", kind.name);
    }
}

#[test]
fn a_trim_of_a_whole_large_drive_is_one_request() {
    for (preset, state) in [("ssd-mlc", "reads"), ("nvme-qlc", "reads"), ("nvme-qlc", "full")] {
        let device = device(preset, &format!("initial.state={state}"));
        let (unit, half) = (device.logical_page_bytes().into(), device.capacity_bytes() / 2);
        let ops = [(Write, half, unit), (Trim, 0, 2 * half), (Read, half, unit), (Read, 0, unit)];
        let requests =
            one_by_one(ops.map(|(op, offset, size)| request(op, 0, offset / unit * unit, size)));
        let counts = figures(&device, &listed(&requests), Mode::Timed).requests;
        assert_eq!((counts.total, counts.unwritten_page_reads), (4, 2), "{preset}");
    }
}
