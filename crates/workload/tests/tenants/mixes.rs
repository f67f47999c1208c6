use flashlane_workload::{Pacing, QosSettings};

use super::*;

fn ranges(tenants: &[&str]) -> Vec<(u64, u64)> {
    let table = |(index, keys)| format!("[tenants.t{index}]\nworkload = 'synthetic:'\n{keys}\n");
    let mix = open(&tenants.iter().enumerate().map(table).collect::<String>()).unwrap();
    mix.tenants(DRAW).unwrap().iter().map(|it| (it.range.start / GIB, it.range.end / GIB)).collect()
}

#[test]
fn ranges_are_equal_shares_unless_given() {
    assert_eq!(ranges(&["", "", "", ""]), [(0, 16), (16, 32), (32, 48), (48, 64)]);
    assert_eq!(ranges(&["", "offset = '0B'\nspan = '40GiB'"]), [(0, 32), (0, 40)]);
    assert_eq!(ranges(&["span = '75%'", "span = '25%'"]), [(0, 48), (48, 64)]);
    assert_eq!(ranges(&["span = '25%'", "span = '75%'"]), [(0, 16), (16, 64)]);
    assert_eq!(ranges(&["span = '100%'", "offset = '60GiB'"]), [(0, 64), (60, 64)]);
    // Two channels of eight, shared with the other tenant, hold an eighth of the drive.
    assert_eq!(ranges(&["channels = [0, 1]", ""]), [(0, 8), (32, 64)]);
}

#[test]
fn a_tenant_has_its_qos_hint_and_pace_and_its_trace_wraps_in_its_range() {
    let mix = "[tenants.z]\nworkload = 't.csv'\ntime_unit = 'us'\noffset = '1MiB'\nspan = '16KiB'\n\
               [tenants.a]\nworkload = 'synthetic:requests=3'\nqueue_depth = 8\nrate = 500\n\
               hint = 3\nweight = 5\nchannels = [2, 0]\nchips = [1]";
    let trace = "time,op,offset,size\n0,R,4096,4096\n7,W,20480,4096\n9,W,12288,8192\n";
    let mix = open_files(&[("mix", mix.as_bytes()), ("t.csv", trace.as_bytes())], "").unwrap();
    let tenants = mix.tenants(DRAW).unwrap();
    assert_eq!([&tenants[0].name, &tenants[1].name], ["z", "a"]);
    let qos = QosSettings {
        weight: 5,
        channels: Some(vec![0, 2]),
        chips: Some(vec![1]),
        cache_mode: None,
    };
    assert_eq!(tenants[1].qos, qos);
    assert_eq!(tenants[0].jobs[0].schedule.pacing, Pacing::Timed);
    assert_eq!(tenants[1].jobs[0].schedule.pacing, Pacing::Saturated { queue_depth: Some(8) });
    let jobs = jobs_on(DRAW, &mix, 10);
    let placed: Vec<_> = jobs[0].iter().map(|it| (it.arrival_ns, it.offset_bytes - MIB)).collect();
    assert_eq!(placed, [(0, 4096), (7000, 4096), (9000, 8192)]);
    let paced: Vec<_> = jobs[1].iter().map(|it| (it.arrival_ns, it.hint)).collect();
    assert_eq!(paced, [(0, 3), (2_000_000, 3), (4_000_000, 3)]);
}

#[test]
fn tenants_with_one_generator_draw_apart() {
    let mix = open("[tenants]\na.workload = 'synthetic:'\nb.workload = 'synthetic:'").unwrap();
    let jobs = jobs_on(DRAW, &mix, 100);
    assert!(jobs[0].iter().zip(&jobs[1]).skip(1).all(|(a, b)| a.arrival_ns != b.arrival_ns));
    assert_eq!(jobs, jobs_on(DRAW, &mix, 100));
}

#[test]
fn a_fio_file_is_one_tenant_of_a_mix_and_addresses_only_its_range() {
    let mix = b"[tenants.f]\nworkload = 'j.fio'\noffset = '1GiB'\nspan = '16KiB'";
    let mix = open_files(&[("mix", mix), ("j.fio", b"[a]\noffset=50%\n[b]\nbs=16k")], "").unwrap();
    let offsets =
        |job: &Vec<Request>| job.iter().map(|it| it.offset_bytes - GIB).collect::<Vec<_>>();
    assert_eq!(
        jobs_on(DRAW, &mix, 9).iter().map(offsets).collect::<Vec<_>>(),
        [vec![8192, 12288], vec![0]]
    );
}

#[test]
fn the_fingerprint_follows_the_meaning_and_not_the_spelling() {
    let of = |keys: &str| open(&format!("{keys}\nworkload = 'synthetic:'")).unwrap().fingerprint();
    assert_eq!(of("[tenants.a]\nspan = '1GiB'"), of("# x\r\n\r\n[tenants.a]\r\nspan = 1073741824"));
    assert_ne!(of("[tenants.a]\nhint = 1"), of("[tenants.a]\nhint = 2"));
}

#[test]
fn bad_input_names_the_tenant_and_the_line() {
    let refused = |keys: &str, phrases: &[&str]| {
        assert_refused(&format!("[tenants.db]\nworkload = 'synthetic:'\n{keys}"), phrases);
    };
    refused("wieght = 2", &["line 3", "tenant db", "did you mean 'weight'"]);
    refused("hint = 256", &["line 3", "tenant db", "0 to 255"]);
    refused("channels = []", &["line 3", "such as [0, 1]"]);
    refused("limit = 0", &["line 3", "tenant db", "limit"]);
    refused("span = 4GiB", &["line 3", "not TOML"]);
    refused("mode = 'timed'\nrate = 5", &["line 1", "tenant db", "saturated"]);
    refused("offset = '60GiB'\nspan = '5GiB'", &["tenant db", "past the drive"]);
    refused("offset = '64GiB'", &["tenant db", "past the drive"]);
    refused("span = '4KiB'", &["tenant db", "cannot hold a request"]);
    assert_refused("[tenants.db]\nspan = '1GiB'", &["tenant db", "no workload"]);
    assert_refused(
        "[tenants.db]\nworkload = 'gone.csv'",
        &["gone.csv", "tenant db", "no such file"],
    );
    assert_refused("[tenants.db]\nworkload = 'input'", &["tenant db", "tenants of its own"]);
}
