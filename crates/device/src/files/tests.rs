use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::tests::{assert_says, worded};
use crate::{Device, Loaded};

const SSDSIM: &str = "\
# three channels of two chips
channel number = 3;
chip number = 6;
chip number[0] = 2; chip number[1] = 2; chip number[2] = 2; chip number[3] = 0;
die number = 2;
plane number = 4;
block number = 512;
page number = 96;
subpage page = 8;
subpage capacity = 512;
t_R = 25000;
t_PROG = 300000;   # ns
t_BERS = 2000000;
t_WC = 30;
t_RC = 25;
overprovide=0.25;
gc threshold=0.30;
gc hard threshold=0.10;
allocation=1;
static_allocation=3;
advanced command=14;
greed MPW command=1
greed CB command=0;
dram capacity = 131074;
";

const MQSIM: &str = r#"<?xml version="1.0" encoding="us-ascii"?>
<Execution_Parameter_Set>
  <Host_Parameter_Set>
    <PCIe_Lane_Bandwidth>0.985</PCIe_Lane_Bandwidth><PCIe_Lane_Count>4</PCIe_Lane_Count>
  </Host_Parameter_Set>
  <Device_Parameter_Set>
    <IO_Queue_Depth>1024</IO_Queue_Depth><Queue_Fetch_Size>128</Queue_Fetch_Size>
    <Plane_Allocation_Scheme>DPWC</Plane_Allocation_Scheme>
    <Overprovisioning_Ratio>0.2</Overprovisioning_Ratio>
    <GC_Block_Selection_Policy>RGA</GC_Block_Selection_Policy>
    <Transaction_Scheduling_Policy>FLIN</Transaction_Scheduling_Policy>
    <Flash_Channel_Count>2</Flash_Channel_Count><Chip_No_Per_Channel>3</Chip_No_Per_Channel>
    <Flash_Channel_Width>2</Flash_Channel_Width><Channel_Transfer_Rate>800</Channel_Transfer_Rate>
    <Flash_Parameter_Set>
      <Flash_Technology>MLC</Flash_Technology>
      <Page_Read_Latency_LSB>40000</Page_Read_Latency_LSB>
      <Page_Read_Latency_CSB>1</Page_Read_Latency_CSB>
      <Page_Read_Latency_MSB>60000</Page_Read_Latency_MSB>
      <Page_Program_Latency_LSB>900000</Page_Program_Latency_LSB>
      <Page_Program_Latency_MSB>900000</Page_Program_Latency_MSB>
      <Block_Erase_Latency>3000000</Block_Erase_Latency>
      <Die_No_Per_Chip>2</Die_No_Per_Chip><Plane_No_Per_Die> <!-- was 4 --> 1 </Plane_No_Per_Die>
      <Block_No_Per_Plane>1000</Block_No_Per_Plane><Page_No_Per_Block>384</Page_No_Per_Block>
      <Page_Capacity>16384</Page_Capacity>
    </Flash_Parameter_Set>
    <Ideal_Mapping_Table>false</Ideal_Mapping_Table><CMT_Capacity>65536</CMT_Capacity>
  </Device_Parameter_Set>
</Execution_Parameter_Set>"#;

fn load(text: &str) -> Result<Loaded, String> {
    Device::parse("config", text.as_bytes(), &[]).map_err(|error| error.to_string())
}

#[test]
fn ssdsim_settings_become_ours() {
    let Loaded { device, notes, warnings } = load(SSDSIM).unwrap();
    let shown = device.to_json();
    assert_eq!((device.geometry.chips_per_channel, device.geometry.planes()), (2, 48));
    assert_eq!((device.geometry.page_bytes, device.timing.program.mean_ns()), (4096, 300_000));
    assert_eq!(device.timing.transfer_ns(&device.geometry), 4096 * 30);
    assert_eq!((device.ftl.spare_factor, device.spec().gc_threshold()), (0.25, 0.10));
    assert_eq!(device.buffer_pages(), 32);
    assert_eq!(shown["allocation"]["strategy"], "CDWP");
    let commands = ["copyback", "multiplane_write", "interleave", "multiplane_read"];
    let commands = commands.map(|key| shown["commands"][key].clone());
    assert_eq!(json!(commands), json!(["wise", "blind", "batch", false]));
    assert_eq!(worded(&notes).last().unwrap(), "config: not modelled: t_RC=25, gc threshold=0.30");
    assert!(warnings.is_empty());
}

#[test]
fn mqsim_settings_become_ours() {
    let Loaded { device, notes, warnings } = load(MQSIM).unwrap();
    assert_eq!(device.geometry.pages(), 2 * 3 * 2 * 1000 * 384);
    assert_eq!((device.timing.read.mean_ns(), device.timing.program.mean_ns()), (50_000, 900_000));
    assert_eq!(device.timing.transfer_ns(&device.geometry), 10_240);
    assert_eq!(device.host.link_bytes_per_s, Some(3_940_000_000));
    assert_eq!((device.host.queue_depth, device.host.fetch_size), (1024, Some(128)));
    let json = device.to_json();
    assert_eq!((device.gc.policy_name(), &json["gc"]["choices"]), ("d-choices", &json!(9)));
    assert_eq!(
        (device.ftl_kind.name, &json["ftl"]["dftl"]["cache_size"]),
        ("dftl", &json!("64KiB"))
    );
    assert_eq!(device.allocation.levels().to_string(), "DPWC");
    assert_eq!([0, 1].map(|page| device.timing.read.of_page_ns(page)), [40_000, 60_000]);
    assert_says(&worded(&notes).concat(), &["Scheduling_Policy=FLIN"]);
    assert!(warnings.is_empty());
}

#[test]
fn errors_name_the_other_simulators_setting_and_its_line() {
    let cases: [(&str, &str, &str, &[&str]); 10] = [
        (SSDSIM, "[1] = 2", "[1] = 3", &["line 4", "chip number[1]", "same number"]),
        (SSDSIM, "die number = 2", "die number = 0", &["line 5", "die number", "1 to 64"]),
        (SSDSIM, "t_WC = 30", "t_WC = 0", &["line 14", "t_WC"]),
        (SSDSIM, "t_RC = 25", "t_R = 25", &["line 15", "set twice"]),
        (SSDSIM, "t_RC = 25", "t_RC 25", &["line 15", "name = value"]),
        (SSDSIM, "t_R = 25000;", "", &["SSDsim", "no `t_R`"]),
        (MQSIM, ">16384<", ">16000<", &["line 24", "Page_Capacity", "multiple of 512"]),
        (MQSIM, "</Page_Capacity>", "</Page>", &["line 24", "not XML"]),
        (MQSIM, "?>", "?><!DOCTYPE a [<!ENTITY b 'c'>]>", &["line 1", "not expanded"]),
        (MQSIM, "Device_Parameter_Set", "IO_Scenario", &["ssdconfig.xml"]),
    ];
    for (text, old, new, parts) in cases {
        assert_says(&load(&text.replace(old, new)).unwrap_err(), parts);
    }
    assert_says(&load(&"<a>".repeat(300_000)).unwrap_err(), &["too many"]);
    assert!(load(&"<a>".repeat(super::document::MAX_SETTINGS)).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    /// A damaged file is refused by name, or gives a drive that can be written and read again.
    #[test]
    fn damaged_files_load_or_are_refused(
        format in 0..3usize,
        edits in prop::collection::vec((any::<Index>(), 0..4usize, select(&[
            "", "0", "-1", "99999999999999999999", "4294967295", "1e400", ".", "\n", "=", "\"", "<",
            "[", "#", "µ", "\u{FEFF}", "&x;", "nan",
        ][..])), 1..4),
    ) {
        let toml = Device::preset("hu2013", &[]).unwrap().to_toml();
        let mut bytes = [SSDSIM, MQSIM, &toml][format].as_bytes().to_vec();
        for (place, cut, text) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + cut), text.bytes());
        }
        match Device::parse("config", &bytes, &[]) {
            Ok(Loaded { device, .. }) => {
                prop_assert_eq!(load(&device.to_toml()).unwrap().device.to_json(), device.to_json());
            }
            Err(error) => prop_assert!(error.to_string().starts_with("config"), "{}", error),
        }
    }
}
