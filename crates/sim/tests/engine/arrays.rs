//! Arrays, mostly of the drive whose times are worked out by hand.

use flashlane_device::Device;
use flashlane_sim::metrics::Figures;
use flashlane_sim::{GcMode, Mode, RunOptions, Simulation};
use flashlane_workload::{Op, Request};

use crate::support::*;

/// A read of 4 KiB at the start of a drive: 50 us in the cells, and 4,096 ns on the channel.
const READ_NS: u64 = 54_096;
/// Loading and programming one program unit.
const PROGRAM_NS: u64 = 2_098_304;

fn array(level: u32, drives: u32, settings: &str) -> Device {
    one_tlc_die(&format!("array.level={level} array.drives={drives} {settings}"))
}

/// The latencies of some requests, and the run's figures.
fn served(device: &Device, requests: &[Request]) -> (Vec<u64>, Figures) {
    let (outcome, log) = logged(device, requests);
    (log.iter().map(|it| it.latency_ns).collect(), outcome.summary.figures)
}

fn by_drive<T>(figures: &Figures, figure: impl Fn(&Figures) -> T) -> Vec<T> {
    figures.array.as_ref().unwrap().drives.iter().map(figure).collect()
}

/// The KiB that each drive read and wrote.
fn traffic(figures: &Figures) -> Vec<(u64, u64)> {
    by_drive(figures, |it| (it.requests.read_bytes >> 10, it.requests.write_bytes >> 10))
}

#[test]
fn the_capacity_is_that_of_the_drives_that_hold_data_whatever_the_chunk() {
    for (level, drives, chunk, mib) in
        [(0, 4, "64KiB", 36), (1, 3, "auto", 9), (5, 4, "64KiB", 27), (5, 3, "2MiB", 18)]
    {
        let device = array(level, drives, &format!("array.chunk={chunk}"));
        assert_eq!(device.capacity_bytes(), mib << 20);
        let (_, figures) = served(&device, &[request(Op::Write, 0, 0, mib << 20)]);
        assert_eq!(traffic(&figures), vec![(0, 9 << 10); drives as usize]);
    }
}

#[test]
fn arrays_that_cannot_work_are_refused() {
    for (settings, expected) in [
        ("array.level=1", "needs at least 2 drives"),
        ("array.level=5 array.drives=2", "needs at least 3 drives"),
        ("array.drives=2 array.chunk=3KiB", "not whole logical pages"),
        ("array.drives=2 ftl.kind=zoned buffer.size=1MiB", "write pointers"),
    ] {
        let refusal = try_device("hu2013", settings).unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn level_0_sends_each_chunk_to_its_drive() {
    let device = array(0, 3, "");
    let (latencies, _) = served(&device, &[0, 64, 128].map(|offset| kib(Op::Read, offset, 4)));
    assert_eq!(latencies, [READ_NS; 3]);
    // The last 4 KiB of chunk 0, chunks 1 to 3, and 8 KiB of chunk 4.
    let (_, figures) = served(&device, &[kib(Op::Write, 60, 204)]);
    assert_eq!(traffic(&figures), [(0, 68), (0, 72), (0, 64)]);
    assert_eq!((figures.requests.total, figures.requests.write_bytes), (1, 204 << 10));
}

#[test]
fn level_1_writes_every_copy_and_reads_from_the_less_busy() {
    let device = array(1, 2, "");
    assert_eq!(traffic(&served(&device, &[kib(Op::Write, 8, 12)]).1), [(0, 12); 2]);
    // While one drive reads a MiB, the other takes all the small reads.
    let small = (1..4).map(|step| at(step * 500_000, kib(Op::Read, 0, 4)));
    let requests = Vec::from_iter([kib(Op::Read, 1024, 1024)].into_iter().chain(small));
    let (latencies, figures) = served(&device, &requests);
    assert_eq!(latencies[1..], [READ_NS; 3]);
    assert_eq!(traffic(&figures), [(1024, 0), (12, 0)]);
    assert_eq!(traffic(&served(&device, &one_by_one([kib(Op::Read, 0, 4); 4])).1), [(8, 0); 2]);
}

#[test]
fn level_5_reads_the_old_data_and_parity_unless_it_writes_a_whole_stripe() {
    let device = array(5, 3, "");
    let (latencies, figures) = served(&device, &[kib(Op::Write, 0, 4)]);
    assert_eq!((latencies, traffic(&figures)), (vec![READ_NS], vec![(4, 4), (0, 0), (4, 4)]));
    let (latencies, figures) = served(&device, &[kib(Op::Write, 0, 128)]);
    assert_eq!((latencies, traffic(&figures)), (vec![0], vec![(0, 64); 3]));
    let counted = figures.array.unwrap();
    assert_eq!((counted.full_stripe_writes, counted.partial_stripe_writes), (1, 0));

    let of = |offset, size| traffic(&served(&device, &[kib(Op::Write, offset, size)]).1);
    // The second stripe has its parity on drive 1, and starts on drive 2.
    assert_eq!(of(128, 4), [(0, 0), (4, 4), (4, 4)]);
    // Across two chunks, only the parity of the two ends changes.
    assert_eq!(of(60, 12), [(4, 4), (8, 8), (12, 12)]);
    assert_eq!(of(16, 96), [(48, 48), (48, 48), (64, 64)]);
    assert_eq!(of(1, 2), [(2, 2), (0, 0), (2, 2)]);
}

#[test]
fn a_stripe_lock_orders_writes_that_share_parity_and_reads_of_their_pages() {
    // The second write reads its old data once the first has ended. The reads come from the buffers.
    let requests = [(Op::Write, 0), (Op::Write, 64), (Op::Read, 0), (Op::Read, 64)];
    let (_, log) = logged(&array(5, 3, ""), &requests.map(|(op, offset)| kib(op, offset, 4)));
    let parts = Vec::from_iter(log.iter().map(|it| (it.latency_ns, it.contention_ns, it.cell_ns)));
    let [once, twice] = [READ_NS, 2 * READ_NS];
    assert_eq!(
        parts,
        [(once, 0, 50_000), (twice, once, 50_000), (once, once, 0), (twice, twice, 0)]
    );
}

#[test]
fn a_trim_takes_the_parity_of_whole_stripes_and_updates_that_of_others() {
    let trims = |figures: &Figures| by_drive(figures, |it| it.requests.trims);
    let (_, figures) = served(&array(5, 3, ""), &[kib(Op::Trim, 0, 18 << 10)]);
    assert_eq!((trims(&figures), traffic(&figures)), (vec![1; 3], vec![(0, 0); 3]));
    let (_, figures) = served(&array(5, 3, ""), &[kib(Op::Trim, 0, 8)]);
    assert_eq!((trims(&figures), traffic(&figures)), (vec![1, 0, 0], vec![(8, 0), (0, 0), (8, 8)]));
    let (_, figures) = served(&array(0, 3, ""), &[kib(Op::Trim, 64, 128)]);
    assert_eq!(trims(&figures), [0, 1, 1]);
}

#[test]
fn flushes_and_fua_wait_for_the_flash_of_every_drive() {
    let volatile = "buffer.protected=false";
    let (latencies, figures) =
        served(&array(1, 2, volatile), &[kib(Op::Write, 0, 4), Request::flush(1000)]);
    assert_eq!(latencies, [0, PROGRAM_NS]);
    assert_eq!(by_drive(&figures, |it| it.flash.programs), [6, 6]);
    let forced = Request { fua: true, ..kib(Op::Write, 0, 4) };
    let (latencies, figures) = served(&array(5, 3, volatile), &[forced]);
    assert_eq!(latencies, [READ_NS + PROGRAM_NS]);
    assert_eq!(by_drive(&figures, |it| it.flash.programs), [6, 0, 6]);
}

#[test]
fn data_and_parity_keep_their_hint() {
    let device = array(5, 3, "ftl.superblock.handles=2");
    let (_, figures) = served(&device, &[Request { hint: 2, ..kib(Op::Write, 0, 4) }]);
    assert_eq!(figures.ftl["streams"]["2"]["writes"], 2);
}

#[test]
fn energy_and_utilisation_are_those_of_all_drives() {
    let powers = "power.idle=1W power.read=0.1W power.command_energy=1uJ";
    let (_, figures) = served(&array(5, 4, powers), &[kib(Op::Write, 0, 4)]);
    // Four drives idle, two of them sense for 50 us, and there are four commands.
    let idle_j = 4.0 * READ_NS as f64 / 1e9;
    assert_within(1e-9, figures.energy.total_j, idle_j + 10e-6 + 4e-6);
    assert_within(1e-9, by_drive(&figures, |it| it.energy.total_j).iter().sum(), idle_j + 14e-6);
    assert_within(1e-9, figures.utilization.channel.unwrap(), 0.5 * 4096.0 / READ_NS as f64);
    let one = served(&one_tlc_die(""), &[kib(Op::Read, 0, 4)]).1;
    assert_eq!(figures.mapping_table.bytes, 4 * one.mapping_table.bytes);
}

const SMALL: [u32; 6] = [2, 1, 1, 2, 64, 16];

#[test]
fn redundancy_multiplies_the_waf_and_divides_the_endurance() {
    let of = |settings: &str| {
        let device = shaped(SMALL, &format!("initial.state=aged ftl.spare_factor=0.25 {settings}"));
        let figures = random_writes(&device, 2.0, "").summary.figures;
        let erases = figures.array.is_some().then(|| by_drive(&figures, |it| it.flash.erases));
        (figures.write_amplification.unwrap(), figures.endurance.tbw_bytes.unwrap(), erases)
    };
    let (waf, tbw_bytes, _) = of("");
    for (level, drives, copies) in [(0, 3, 1.0), (1, 2, 2.0), (5, 4, 2.0)] {
        let found = of(&format!("array.level={level} array.drives={drives} array.chunk=8KiB"));
        assert_within(0.04, found.0, copies * waf);
        assert_within(0.04, found.1, f64::from(drives) / copies * tbw_bytes);
        // Mirrors get the same writes, so only their seeds can tell them apart.
        assert!(found.2.unwrap().windows(2).any(|pair| pair[0] != pair[1]));
    }
}

#[test]
fn fast_forward_reaches_the_steady_state_of_a_timed_search() {
    let workload = open("synthetic:requests=500,reads=10%,trims=2%,size=6KiB");
    for level in [0, 1, 5] {
        let settings =
            format!("array.level={level} array.drives=3 array.chunk=8KiB host.queue_depth=8");
        let device = shaped(SMALL, &format!("initial.state=full ftl.spare_factor=0.25 {settings}"));
        let [timed, forwarded] = [false, true].map(|fast_forward| {
            let options = RunOptions { mode: Mode::Saturated, ..RunOptions::default() };
            let options =
                RunOptions { steady_state: true, max_drive_writes: 60.0, fast_forward, ..options };
            outcome(&device, &workload, &options).summary
        });
        let steady = forwarded.steady_state.unwrap();
        assert!(steady.converged && steady.timed_rounds < steady.rounds, "{}", steady.reason);
        let [found, expected] = [forwarded.figures, timed.figures].map(|it| it.write_amplification);
        assert_within(0.03, found.unwrap(), expected.unwrap());
    }
}

#[test]
fn avoiding_gc_cuts_the_tail_of_reads_and_hardly_changes_the_waf() {
    let workload = open("synthetic:requests=20000,reads=70%,size=2KiB,gap=3ms");
    for ftl in ["", "ftl.kind=superblock ftl.superblock.unit=2KiB buffer.size=64KiB"] {
        for (level, drives) in [(1, 2), (5, 4)] {
            let [plain, avoiding] = [false, true].map(|avoids| {
                let settings = format!(
                    "initial.state=aged ftl.spare_factor=0.25 array.level={level} \
                     array.drives={drives} array.avoid_gc={avoids} {ftl}"
                );
                outcome(&shaped(SMALL, &settings), &workload, &checked(Mode::Timed)).summary.figures
            });
            let [usual_us, cut_us] = [&plain, &avoiding].map(|it| it.latency_us.read.p999.unwrap());
            assert!(cut_us < usual_us / 2.0, "{ftl} level {level}: {usual_us} to {cut_us}");
            let [usual, found] = [&plain, &avoiding].map(|it| it.write_amplification.unwrap());
            assert_within(0.1, found, usual);
            assert_eq!(plain.array.unwrap().redirected_reads, 0);
            assert!(avoiding.array.unwrap().redirected_reads > 0);
        }
    }
}

#[test]
fn a_stepped_array_passes_orders_to_collect_to_all_its_drives() {
    let device = shaped(SMALL, "initial.state=aged ftl.spare_factor=0.25 array.drives=2");
    let mut array = Simulation::new(&device, &checked(Mode::Timed), None, &mut ()).unwrap();
    assert!(!array.is_collecting());
    array.set_gc(GcMode::Now).unwrap();
    assert!(array.is_collecting() && array.next_event_ns() < u64::MAX);
    array.drain(&mut ()).unwrap();
    assert!(!array.is_collecting());
    assert_eq!(by_drive(&array.take_figures().unwrap(), |it| it.gc.planes_collecting), [4, 4]);
    // The second chunk is on the second drive, whose planes follow the four of the first.
    assert!((4..8).contains(&array.locate(64 << 10).unwrap().plane.0));
}
