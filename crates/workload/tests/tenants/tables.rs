//! Tables with hints, tenants and zone ops, and workloads with tenants as tables.

use flashlane_workload::convert::{Target, write};
use flashlane_workload::stats::Stats;

use super::*;

const TABLE: &str = "arrival_ns,op,offset,size,hint,tenant\n0,write,4096,8192,2,db\n\
    5,append,1048576,4096,0,\"'=cache, 2\"\n7,reset,0,8589934592,0,db\n9,finish,1048576,0,0,db\n";

fn converted(
    workload: &Workload,
    target: Target,
) -> Result<(String, Option<&'static str>), String> {
    let mut out = Vec::new();
    let warning =
        write(workload, DRAW, target, &mut out, &mut |_, _| true).map_err(|it| it.to_string())?;
    Ok((String::from_utf8(out).unwrap(), warning.map(|it| it.code)))
}

#[test]
fn a_tenant_column_makes_tenants_and_survives_conversion() {
    let workload = open(TABLE).unwrap();
    let names: Vec<_> = workload.tenants(DRAW).unwrap().into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["db", "=cache, 2"]);
    let steps = |job: &Vec<Request>| {
        job.iter().map(|it| (it.arrival_ns, it.op, it.hint)).collect::<Vec<_>>()
    };
    let jobs: Vec<_> = jobs_on(DRAW, &workload, 9).iter().map(steps).collect();
    assert_eq!(
        jobs,
        [vec![(0, Op::Write, 2), (7, Op::Reset, 0), (9, Op::Finish, 0)], vec![(5, Op::Append, 0)]]
    );
    assert_eq!(converted(&workload, Target::Csv), Ok((TABLE.into(), None)));
    assert!(converted(&workload, Target::FiveColumn).unwrap_err().contains("zone ops"));
    let of = |from, to| open(&TABLE.replace(from, to)).unwrap().fingerprint();
    assert_eq!(of(",0,0,db", ",,,db"), workload.fingerprint());
    assert!(
        [of(",2,", ",3,"), of("db", "bd"), of("8589934592", "4294967296")]
            .iter()
            .all(|it| *it != workload.fingerprint())
    );
    assert_refused(&TABLE.replace(",2,", ",256,"), &["line 2", "hint '256'"]);
    assert_refused(&TABLE.replace(",2,db", ",2,"), &["line 2", "tenant is missing"]);
}

#[test]
fn every_row_of_a_long_table_reaches_its_tenant_in_order() {
    let rows = (0..40_000u64).rev().map(|row| format!("{row}00000 {} {row} 8 1\n", row % 3));
    let workload =
        open(&format!("time tenant sector sectors flags\n{}", rows.collect::<String>())).unwrap();
    for (job, first) in jobs_on(DRAW, &workload, 40_000).iter().zip([0, 2, 1]) {
        assert!(job.iter().map(|it| it.offset_bytes / 512).eq((first..40_000).step_by(3)));
    }
}

#[test]
fn jobs_are_listed_by_time_and_in_turn_and_an_endless_one_is_refused() {
    let file = "[global] filename=x size=8k [a] [b] rw=write [c] stonewall rate_iops=2 time_based runtime=1";
    let workload = open(&fio(file)).unwrap();
    let rows = "0,read,0,4096,0,a 0,write,0,4096,0,b 0,read,4096,4096,0,a 0,write,4096,4096,0,b \
                0,read,0,4096,0,c 500000000,read,4096,4096,0,c";
    let table = fio(&format!("arrival_ns,op,offset,size,hint,tenant {rows}"));
    assert_eq!(converted(&workload, Target::Csv), Ok((table, Some("pacing-lost"))));
    assert_eq!(converted(&workload, Target::FiveColumn).unwrap().1, Some("columns-lost"));
    let stats = |settings| {
        let workload =
            open_files(&[("job", b"[a]\ntime_based\nruntime=9\nnumjobs=2")], settings).unwrap();
        Stats::of(&workload, DRAW, &mut |_, _| true)
    };
    assert_eq!(stats("limit=5000").unwrap().tenants, [("a".to_owned(), 10_000)]);
    assert!(stats("").unwrap_err().to_string().contains("--limit"));
}
