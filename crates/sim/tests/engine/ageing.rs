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

#[test]
fn a_drawn_state_is_within_three_percent_of_a_simulated_one() {
    // Few enough writes that most victims are blocks of the initial state.
    let workload = open("synthetic:requests=40000,reads=30%,size=4KiB");
    for settings in [
        "",
        "gc.policy=fifo allocation.strategy=F",
        "gc.policy=cost-benefit geometry.bad_blocks=2%",
        "gc.policy=d-choices gc.separate_block=true",
        "ftl.kind=dftl allocation.strategy=D",
        "initial.fill=70% ftl.spare_factor=0.1",
    ] {
        let [simulated, drawn] = ["simulated", "drawn"].map(|method| {
            let aged = format!("initial.state=aged initial.ageing={method} {settings}");
            let options = RunOptions { mode: Mode::Saturated, ..RunOptions::default() };
            outcome(&shaped([2, 1, 2, 2, 2048, 32], &aged), &workload, &options).summary
        });
        assert_eq!(drawn.ageing.as_ref().unwrap().drive_writes, 0.0, "{settings}");
        let [simulated, drawn] = [simulated, drawn].map(|it| {
            let figures = [it.figures.write_amplification, it.figures.iops].map(Option::unwrap);
            [figures[0], figures[1], it.ageing.unwrap().write_amplification]
        });
        println!("{settings}: {drawn:?} against {simulated:?}");
        drawn.into_iter().zip(simulated).for_each(|(one, other)| assert_within(0.03, one, other));
    }
}

#[test]
fn a_drawn_drive_holds_its_data_and_one_without_a_theory_says_that_it_was_simulated() {
    let workload = open("synthetic:requests=3000,reads=70%,size=2KiB");
    for (settings, is_drawn) in [
        ("", true),
        ("ftl.kind=dftl ftl.dftl.cache_size=1KiB gc.policy=random allocation.strategy=F", true),
        ("ftl.spare_factor=0.032 gc.threshold=1%", true),
        ("ftl.kind=fast ftl.spare_factor=0.4", false),
    ] {
        let aged = format!("initial.state=aged initial.ageing=drawn {settings}");
        let found =
            outcome(&shaped([2, 1, 1, 2, 64, 8], &aged), &workload, &checked(Mode::Saturated));
        assert_eq!(found.summary.figures.requests.unwritten_page_reads, 0);
        let notes = found.notes.iter().filter(|it| it.code == "ageing-simulated");
        assert_eq!(notes.count(), usize::from(!is_drawn));
    }
}
