//! Two flows on one drive, against MQSim (Tavakkol et al., FAST 2018) at commit 7ec40e3.

use flashlane_device::Device;
use flashlane_sim::{Mode, RunOptions};
use flashlane_workload::Workload;

use crate::support::*;

/// The fetch size, the depths of the two flows, and the IOPS that MQSim gives each over 1 s in its
/// `fast18` scenarios of backend contention and of the fetch size.
const MQSIM_IOPS: [(u32, [u32; 2], [f64; 2]); 14] = [
    (512, [2, 2], [20_134.0, 20_101.0]),
    (512, [2, 4], [18_770.0, 37_488.0]),
    (512, [2, 8], [16_308.0, 64_691.0]),
    (512, [2, 16], [12_372.0, 98_889.0]),
    (512, [2, 64], [4_701.0, 147_729.0]),
    (512, [2, 256], [1_273.0, 162_115.0]),
    (16, [8, 8], [53_157.0, 52_944.0]),
    (16, [8, 16], [41_666.0, 82_926.0]),
    (16, [8, 64], [41_419.0, 83_100.0]),
    (16, [8, 256], [41_419.0, 83_100.0]),
    (1024, [8, 8], [53_157.0, 52_944.0]),
    (1024, [8, 16], [41_666.0, 82_926.0]),
    (1024, [8, 64], [17_034.0, 136_135.0]),
    (1024, [8, 256], [5_047.0, 158_248.0]),
];

fn elements(settings: &str) -> String {
    let pairs = settings.split_whitespace().map(|it| it.split_once('=').unwrap());
    pairs.map(|(name, value)| format!("<{name}>{value}</{name}>\n")).collect()
}

/// The scenarios' drive, but for its fewer blocks, on which no read's time depends.
fn drive(fetch_size: u32) -> Device {
    let settings = elements(&format!(
        "PCIe_Lane_Bandwidth=1 PCIe_Lane_Count=4 HostInterface_Type=NVME IO_Queue_Depth=65535 \
         Queue_Fetch_Size={fetch_size} Data_Cache_Capacity=268435456 Enabled_Preconditioning=false \
         Ideal_Mapping_Table=true Plane_Allocation_Scheme=CWDP Overprovisioning_Ratio=0.07 \
         Flash_Channel_Count=8 Flash_Channel_Width=1 Channel_Transfer_Rate=333 \
         Chip_No_Per_Channel=4 Die_No_Per_Chip=2 Plane_No_Per_Die=2 Block_No_Per_Plane=64 \
         Page_No_Per_Block=256 Page_Capacity=8192 Page_Metadat_Capacity=448 Flash_Technology=MLC \
         Page_Read_Latency_LSB=75000 Page_Read_Latency_MSB=75000 Page_Program_Latency_LSB=750000 \
         Page_Program_Latency_MSB=750000 Block_Erase_Latency=3800000 \
         CMD_Suspension_Support=ERASE Suspend_Erase_Time=700000"
    ));
    let text = format!("<Device_Parameter_Set>{settings}</Device_Parameter_Set>");
    Device::parse("ssdconfig.xml", text.as_bytes(), &[]).unwrap().device
}

/// Each flow's depth, share of reads and cache mode. They keep to two chips of each channel.
fn flows(flows: [(u32, u32, &str); 2]) -> Workload {
    let flow = |(seed, (depth, reads, cache)): (usize, (u32, u32, &str))| {
        let settings = elements(&format!(
            "Device_Level_Data_Caching_Mode={cache} Channel_IDs=0,1,2,3,4,5,6,7 Chip_IDs=0,1 \
             Working_Set_Percentage=50 Synthetic_Generator_Type=QUEUE_DEPTH Read_Percentage={reads} \
             Address_Distribution=RANDOM_UNIFORM Generated_Aligned_Addresses=true \
             Address_Alignment_Unit=16 Request_Size_Distribution=FIXED Average_Request_Size=8 \
             Seed={seed} Average_No_of_Reqs_in_Queue={depth} Stop_Time=10000000000"
        ));
        format!("<IO_Flow_Parameter_Set_Synthetic>{settings}</IO_Flow_Parameter_Set_Synthetic>")
    };
    let flows: String = flows.into_iter().enumerate().map(flow).collect();
    experiment(
        "xml",
        &format!("<MQSim_IO_Scenarios><IO_Scenario>{flows}</IO_Scenario></MQSim_IO_Scenarios>"),
    )
}

#[test]
fn two_flows_get_the_iops_that_mqsim_gives_them() {
    let options = RunOptions { duration_ns: Some(1_000_000_000), ..RunOptions::default() };
    for (fetch_size, depths, expected) in MQSIM_IOPS {
        let outcome = outcome(
            &drive(fetch_size),
            &flows(depths.map(|it| (it, 100, "WRITE_CACHE"))),
            &options,
        );
        // The two schedulers differ once reads queue at a chip.
        let allowed = if depths[1] <= 16 { 0.05 } else { 0.15 };
        for (flow, expected) in tenants_of(&outcome).iter().zip(expected) {
            assert_within(allowed, flow.iops.unwrap(), expected);
        }
    }
}

#[test]
fn only_a_flow_that_asks_for_it_has_its_reads_cached() {
    // Each flow's working set is a few hundred pages, which the cache holds.
    let device = drive(16)
        .with(&[
            ("geometry.blocks_per_plane", "8"),
            ("geometry.pages_per_block", "4"),
            ("ftl.spare_factor", "0.5"),
        ])
        .unwrap();
    let options = RunOptions { duration_ns: Some(100_000_000), ..RunOptions::default() };
    for (cached, direct) in [("READ_CACHE", "TURNED_OFF"), ("WRITE_READ_CACHE", "WRITE_CACHE")] {
        let outcome =
            outcome(&device.device, &flows([(1, 100, cached), (1, 100, direct)]), &options);
        let [cached, direct] =
            [0, 1].map(|it| tenants_of(&outcome)[it].latency_us.read.p50.unwrap());
        assert!(cached < 3.0 && direct > 75.0, "{cached} and {direct}");
    }
}

#[test]
fn a_flow_without_the_cache_waits_for_its_programs() {
    let options = RunOptions { duration_ns: Some(2_000_000), ..checked(Mode::Timed) };
    let outcome =
        outcome(&drive(16), &flows([(1, 0, "WRITE_CACHE"), (1, 0, "TURNED_OFF")]), &options);
    let [cached, direct] = [0, 1].map(|it| tenants_of(&outcome)[it].latency_us.write.mean.unwrap());
    assert!(cached < 3.0 && direct > 750.0, "{cached} and {direct}");
}
