//! Tenants that are confined to some channels and chips.

use flashlane_device::Device;
use flashlane_sim::{Mode, RunOptions};
use flashlane_workload::Workload;

use crate::support::*;

const TRAFFIC: &str = "requests=4000,reads=30%,size=2KiB";

/// Four channels of two chips, each with two planes.
fn drive(settings: &str) -> Device {
    let roomy = "ftl.spare_factor=0.3 ftl.random_logs=2 ftl.sequential_logs=1";
    shaped([4, 2, 1, 2, 32, 8], &format!("{roomy} {settings}"))
}

fn by_chip(planes: &[u64]) -> Vec<u64> {
    planes.chunks(2).map(|it| it.iter().sum()).collect()
}

fn refusal(device: &Device, workload: &Workload) -> String {
    flashlane_sim::run(device, workload, &RunOptions::default(), &mut ()).unwrap_err().to_string()
}

#[test]
fn a_tenant_uses_all_its_chips_and_no_other() {
    let tenant = mix(&[(TRAFFIC, "channels=[1,3];chips=[1]")]);
    let pages = ["CWDP", "PDWC", "F", "W", "C", "P"].map(|it| format!("allocation.strategy={it}"));
    let others = ["dftl", "block", "bast", "fast", "kast"].map(|it| format!("ftl.kind={it}"));
    for settings in pages.iter().chain(&others) {
        // Ageing leaves logs of other data, which the tenant's writes would have merged.
        let has_logs = settings.ends_with("ast");
        for state in ["reads", "full", "aged"].into_iter().filter(|&it| it != "aged" || !has_logs) {
            let device = drive(&format!("{settings} initial.state={state}"));
            let detail = outcome(&device, &tenant, &checked(Mode::Saturated)).detail;
            for planes in [detail.plane_reads, detail.plane_programs] {
                let used: Vec<_> = (0..8).filter(|&it| by_chip(&planes)[it] > 0).collect();
                assert_eq!(used, [3, 7], "{settings} from {state}");
            }
        }
    }
}

#[test]
fn pages_are_striped_over_a_tenants_chips_in_the_strategys_order() {
    let in_order = "requests=8,reads=0%,size=2KiB,addresses=sequential,gap=1s";
    let dies = |strategy| {
        let options = RunOptions { timeline_ns: Some(0..u64::MAX), ..checked(Mode::Timed) };
        let device = drive(&format!("allocation.strategy={strategy}"));
        let outcome = outcome(&device, &mix(&[(in_order, "channels=[0,2]")]), &options);
        commands(&outcome, "program").iter().map(|it| it.die).collect::<Vec<_>>()
    };
    assert_eq!(dies("CWDP"), [0, 4, 1, 5, 0, 4, 1, 5]);
    assert_eq!(dies("WPCD"), [0, 1, 0, 1, 4, 5, 4, 5]);
}

#[test]
fn tenants_on_their_own_channels_do_not_notice_each_other() {
    let quiet = ("requests=2000,reads=50%,size=2KiB,gap=500us", "channels=[0,1]");
    let noisy =
        ("requests=20000,reads=0%,size=2KiB", "channels=[2,3];mode='saturated';queue_depth=16");
    for strategy in ["CWDP", "F"] {
        let device = drive(&format!(
            "initial.state=aged host.queue_depth=1000 allocation.strategy={strategy}"
        ));
        let options = RunOptions { alone: true, ..checked(Mode::Timed) };
        let outcome = outcome(&device, &mix(&[quiet, noisy]), &options);
        assert_eq!(tenants_of(&outcome)[0].slowdown, Some(1.0), "{strategy}");
    }
}

#[test]
fn tenants_that_share_some_chips_can_fill_them() {
    let tenants =
        mix(&[(TRAFFIC, "channels=[0,1];span='37%'"), (TRAFFIC, "channels=[1,2];span='37%'")]);
    for strategy in ["CWDP", "F"] {
        let device = drive(&format!("initial.state=aged allocation.strategy={strategy}"));
        let programs =
            by_chip(&outcome(&device, &tenants, &checked(Mode::Saturated)).detail.plane_programs);
        assert_eq!(
            programs.iter().map(|&it| it > 0).collect::<Vec<_>>(),
            [true, true, true, true, true, true, false, false]
        );
    }
}

#[test]
fn what_cannot_be_confined_is_refused_by_name() {
    let crowded =
        mix(&[(TRAFFIC, "channels=[0];span='20%'"), (TRAFFIC, "channels=[0];span='20%'")]);
    for kind in ["page", "bast"] {
        let found = refusal(&drive(&format!("ftl.kind={kind}")), &crowded);
        assert!(found.contains("tenant t1: its range of"), "{found}");
    }
    let at = |channel| format!("channels=[{channel}];offset='0B';span='10%'");
    let torn = refusal(&drive(""), &mix(&[(TRAFFIC, &at(0)), (TRAFFIC, &at(1))]));
    assert!(torn.contains("tenant t0 and tenant t1 overlap"), "{torn}");
    let missing = refusal(&drive(""), &mix(&[(TRAFFIC, "chips=[2]")]));
    assert!(missing.contains("tenant t0: the drive has no chip 2"), "{missing}");
    let virtual_blocks = device("vbp2014", "ftl.kind=vbp-fast");
    let spanning = refusal(&virtual_blocks, &mix(&[(TRAFFIC, &at(0))]));
    assert!(spanning.contains("tenant t0: its data cannot be confined"), "{spanning}");
}
