//! A simulation that its caller steps.

use flashlane_ftl::KINDS;
use flashlane_sim::{Mode, RunOptions, Simulation};
use flashlane_workload::Op;

use crate::cases::Case;
use crate::support::*;

#[test]
fn stepping_through_a_workload_gives_the_result_of_a_run_and_so_does_a_fork() {
    for seed in 0..20 * KINDS.len() as u64 {
        let case = Case::draw(seed, KINDS[seed as usize % KINDS.len()].name);
        compare_with_stepping(&Case { mode: Mode::Timed, ..case });
    }
}

/// For a timed case.
pub fn compare_with_stepping(case: &Case) {
    let seed = case.seed;
    let (device, options) = (case.device(), case.options());
    let requests = case.requests(&device);
    let (workload, mut log) = (listed(&requests), Vec::new());
    let logging = RunOptions { log_requests: true, ..options.clone() };
    let whole = flashlane_sim::run(&device, &workload, &logging, &mut log).unwrap().summary;
    if whole.lifetime.is_some_and(|it| it.worn_out) {
        return;
    }

    let mut drives = vec![Simulation::new(&device, &options, Some(&workload), &mut ()).unwrap()];
    for (index, request) in requests.iter().enumerate() {
        drives.extend((index == requests.len() / 2).then(|| drives[0].fork()));
        for drive in &mut drives {
            // A stop on the way changes nothing.
            drive.advance(drive.now_ns().midpoint(request.arrival_ns), &mut ()).unwrap();
            drive.advance(request.arrival_ns, &mut ()).unwrap();
            assert_eq!(
                (drive.now_ns(), drive.submit(*request)),
                (request.arrival_ns, index as u64)
            );
        }
    }
    for mut drive in drives {
        drive.drain(&mut ()).unwrap();
        let mut done = drive.take_completions();
        done.sort_by_key(|it| it.number);
        let latencies = done.iter().map(|it| it.latency_ns);
        assert!(latencies.eq(log.iter().map(|it| it.latency_ns)), "seed {seed}");
        let figures = drive.take_figures().unwrap();
        assert_eq!(format!("{figures:?}"), format!("{:?}", whole.figures), "seed {seed}");
    }
}

#[test]
fn an_instant_stays_open_to_more_arrivals() {
    // Two pages on the planes of one die share a program only if both are there at dispatch.
    let device = shaped([1, 1, 1, 2, 8, 4], "ftl.spare_factor=0.5");
    let mut drive = Simulation::new(&device, &checked(Mode::Timed), None, &mut ()).unwrap();
    for lpn in 0..2 {
        drive.submit(at(1000, write(lpn)));
        drive.advance(1000, &mut ()).unwrap();
    }
    assert!(drive.take_completions().is_empty());
    drive.advance(1_000_000, &mut ()).unwrap();
    let latencies: Vec<_> = drive.take_completions().iter().map(|it| it.latency_ns).collect();
    assert_eq!(latencies, [2 * 52_975 + 200_000; 2]);
}

#[test]
fn pages_beyond_two_to_the_32_are_told_from_those_below() {
    for kind in ["page", "dftl", "fast"] {
        let shape = [8, 4, 2, 2, 4200, 16_384];
        let device =
            shaped(shape, &format!("ftl.kind={kind} geometry.page_size=64KiB initial.state=empty"));
        let page = |op, lpn: u64| request(op, 0, lpn << 16, 1 << 16);
        let (low, high) = (5, (1 << 32) + 5);
        let requests = [
            page(Op::Write, high),
            page(Op::Read, low),
            page(Op::Write, low),
            page(Op::Read, high),
            page(Op::Read, low),
        ];
        let figures = outcome(&device, &listed(&one_by_one(requests)), &RunOptions::default())
            .summary
            .figures;
        let requests = figures.requests;
        assert_eq!((requests.wrapped, requests.unwritten_page_reads), (0, 1), "{kind}");
    }
}
