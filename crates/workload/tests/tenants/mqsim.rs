use flashlane_workload::{CacheMode, Pacing, QosSettings};

use super::*;

const PLAIN: &str = "Synthetic_Generator_Type=QUEUE_DEPTH Average_No_of_Reqs_in_Queue=16 \
    Read_Percentage=100 Address_Distribution=RANDOM_UNIFORM Average_Request_Size=8 Stop_Time=5000";

/// A flow with these fields. One with a path plays a trace, and any other starts from [`PLAIN`].
fn flow(fields: &str) -> String {
    let (kind, plain) =
        if fields.contains("File_Path") { ("Trace_Based", "") } else { ("Synthetic", PLAIN) };
    let pairs = |text: &str| {
        text.split_whitespace()
            .map(|it| it.split_once('=').unwrap())
            .map(|(a, b)| (a.to_owned(), b.to_owned()))
            .collect::<Vec<_>>()
    };
    let kept = pairs(plain).into_iter().filter(|(name, _)| !fields.contains(name));
    let tags: String = kept
        .chain(pairs(fields))
        .map(|(name, value)| format!("<{name}>{value}</{name}>\n"))
        .collect();
    format!("<IO_Flow_Parameter_Set_{kind}>\n{tags}</IO_Flow_Parameter_Set_{kind}>\n")
}

pub fn file(scenarios: &[&[&str]]) -> String {
    let scenario = |flows: &&[&str]| {
        format!(
            "<IO_Scenario>\n{}</IO_Scenario>\n",
            flows.iter().map(|it| flow(it)).collect::<String>()
        )
    };
    let scenarios: String = scenarios.iter().map(scenario).collect();
    format!("<?xml version=\"1.0\"?>\n<MQSim_IO_Scenarios>\n{scenarios}</MQSim_IO_Scenarios>")
}

fn requests(fields: &str) -> Vec<Request> {
    jobs_on(DRAW, &open(&file(&[&[fields]])).unwrap(), 50_000).concat()
}

#[test]
fn flows_are_tenants_with_their_working_sets_of_their_chips() {
    let first = "Priority_Class=medium Device_Level_Data_Caching_Mode=TURNED_OFF Chip_IDs=0,1 \
                 Working_Set_Percentage=50 Initial_Occupancy_Percentage=70";
    let text = file(&[&[""], &[first, "Chip_IDs=1,0 Initial_Occupancy_Percentage=80"]]);
    let workload = open_files(&[("w.xml", text.as_bytes())], "scenario=2").unwrap();
    let tenants = workload.tenants(DRAW).unwrap();
    let outline: Vec<_> = tenants.iter().map(|it| (&*it.name, it.range.clone())).collect();
    assert_eq!(outline, [("flow1", 0..8 * GIB), ("flow2", 32 * GIB..48 * GIB)]);
    let qos = QosSettings {
        weight: 2,
        channels: None,
        chips: Some(vec![0, 1]),
        cache_mode: Some(CacheMode::Off),
    };
    assert_eq!(tenants[0].qos, qos);
    let schedule = tenants[1].jobs[0].schedule;
    assert_eq!(
        (schedule.pacing, schedule.runtime_ns),
        (Pacing::Saturated { queue_depth: Some(16) }, Some(5000))
    );
    assert_eq!(
        (workload.initial_fill(), workload.notes(), workload.warnings()),
        (Some(0.75), &[][..], &[][..])
    );
    assert_eq!(codes(open(&text).unwrap().notes()), ["first-scenario"]);
    let missing = open_files(&[("w.xml", text.as_bytes())], "scenario=3").unwrap_err();
    assert!(missing.to_string().contains("the file has 2"));
}

#[test]
fn a_synthetic_flow_follows_its_distributions() {
    let hot = requests(
        "Address_Distribution=RANDOM_HOTCOLD Percentage_of_Hot_Region=25 Read_Percentage=30",
    );
    assert_near(share(&hot, |it| it.offset_bytes < 16 * GIB), 0.75, 0.01);
    assert_near(share(&hot, is_read), 0.3, 0.03);
    assert_near(share(&hot, |it| it.offset_bytes % 4096 == 0), 0.125, 0.05);
    let stream = requests(
        "Address_Distribution=STREAMING Generated_Aligned_Addresses=true Address_Alignment_Unit=16",
    );
    assert!(stream[..99].windows(2).all(|it| it[1].offset_bytes == it[0].offset_bytes + 8192));
    // MQSim's "variance" is the deviation, and one deviation above the mean leaves 15.87%.
    let sized = requests(
        "Request_Size_Distribution=NORMAL Average_Request_Size=100 Variance_Request_Size=20",
    );
    assert_near(share(&sized, |it| it.size_bytes > 120 * 512), 0.1587, 0.04);
    let paced = requests(
        "Synthetic_Generator_Type=BANDWIDTH Bandwidth=4096000 Stop_Time=0 Total_Requests_To_Generate=20000",
    );
    assert_eq!(paced.len(), 20_000);
    assert_near(paced[19_999].arrival_ns as f64, 20e9, 0.03);
}

#[test]
fn a_trace_flow_is_cut_or_repeated() {
    let times = |fields: &str| {
        let text = file(&[&[&format!("File_Path=t {fields}")]]);
        let trace = b"0 0 8 8 1\n10 0 8 8 0\n20 0 8 8 0\n30 0 8 8 0\n";
        let workload = open_files(&[("w.xml", text.as_bytes()), ("t", trace)], "").unwrap();
        jobs_on(DRAW, &workload, 99)[0].iter().map(|it| it.arrival_ns).collect::<Vec<_>>()
    };
    assert_eq!(times("Percentage_To_Be_Executed=60 Relay_Count=1"), [0, 10]);
    assert_eq!(
        times("Percentage_To_Be_Executed=60 Relay_Count=2"),
        [0, 10, 20, 30, 30, 40, 50, 60]
    );
}

#[test]
fn slips_in_the_xml_are_borne_but_not_a_missing_value_or_end() {
    let text = file(&[&[""]]);
    let conflict = "<<<<<<< HEAD\n<Seed>0</<Seed>\n=======\n<Seed>0</Seed>\n>>>>>>> master\n<!-- <Seed>1</Seed> -->\n<Stop";
    assert_eq!(
        open(&text.replace("<Stop", conflict)).unwrap().fingerprint(),
        open(&text).unwrap().fingerprint()
    );
    assert_eq!(
        codes(open(&file(&[&["Sead=1 Die_IDs=1"]])).unwrap().warnings()),
        ["not-confined", "unknown-mqsim-field"]
    );
    assert_refused(&file(&[&["Read_Percentage=101"]]), &["line 10", "flow1", "0 to 100"]);
    assert_refused(
        &file(&[&["", "Synthetic_Generator_Type=BANDWIDTH"]]),
        &["flow2", "no Bandwidth"],
    );
    assert_refused(&text.replace("</Read_Percentage>", ""), &["line 7", "closing tag"]);
    for cut in (45..text.len()).step_by(7) {
        assert_refused(&text[..cut], &["cut short"]);
    }
}
