//! Aged states that are shared between runs, or drawn.

use std::sync::Arc;

use flashlane_sim::{AgedDrive, Mode, RunOptions};

use crate::support::*;

#[test]
fn a_shared_aged_drive_gives_the_results_of_one_aged_anew() {
    let workload = open("synthetic:requests=600,reads=40%,size=4KiB,gap=1ms");
    for kind in flashlane_ftl::KINDS.iter().filter(|it| it.name != "zoned") {
        let shared = Arc::<AgedDrive>::default();
        let sharing = |(mode, seed, settings): (Mode, u64, &str)| {
            let drive = "initial.state=aged initial.ageing=simulated geometry.bad_blocks=1% \
                         ftl.spare_factor=0.4 ftl.dftl.cache_size=1KiB ftl.superblock.unit=2KiB \
                         buffer.size=256KiB";
            let device =
                shaped([2, 1, 1, 2, 128, 8], &format!("{drive} ftl.kind={} {settings}", kind.name));
            let [anew, copied] = [None, Some(shared.clone())].map(|aged_drive| {
                let options = RunOptions { mode, seed, aged_drive, ..RunOptions::default() };
                format!("{:?}", outcome(&device, &workload, &options))
            });
            assert_eq!(anew, copied, "{} {settings}", kind.name);
            shared.ageings()
        };
        let runs = [
            (Mode::Timed, 1, ""),
            (Mode::Saturated, 1, "timing.program=900us timing.bus_rate=100MT/s host.queue_depth=4"),
            (
                Mode::Timed,
                1,
                "buffer.size=512KiB scheduler.policy=fifo controller.read_latency=9us",
            ),
            (Mode::Timed, 2, ""),
            (Mode::Timed, 1, "initial.fill=50%"),
        ];
        assert_eq!(runs.map(sharing), [1, 1, 1, 2, 3], "{}", kind.name);
    }
}
