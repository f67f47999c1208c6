//! MQSim's `ssdconfig.xml`: one element for each setting, with times in nanoseconds. It follows
//! `src/exec` of MQSim at 7ec40e3.
//!
//! MQSim reads some settings and does not follow them, and the drive does as MQSim does. It never
//! suspends (`TSU_OutofOrder.cpp`), keeps at least 10 blocks of a plane free
//! (`GC_and_WL_Unit_Base.cpp`), and always has both kinds of wear levelling on (`SSD_Device.cpp`).
//!
//! MQSim also holds writes back once a page for each plane waits for flash, whatever its cache
//! holds. A small `buffer.size` does not imitate that, because our slots hold whole pages and its
//! cache counts sectors.

use flashlane_base::units::format_bytes;
use flashlane_base::xml::{self, Element};
use flashlane_base::{Diagnostic, Setting};

use super::document::{MAX_SETTINGS, Source};
use super::entry::Entry;
use super::peer::{FASTEST_BUS_PER_S, Simulator, Translation};

pub const MQSIM: Simulator = Simulator {
    name: "MQSim",
    detect: |text| text.trim_start().starts_with('<'),
    entries,
    defaults: "PCIe_Lane_Bandwidth=0.4, PCIe_Lane_Count=4, Enabled_Preconditioning=true, \
        HostInterface_Type=NVME, IO_Queue_Depth=1024, Queue_Fetch_Size=512, \
        Data_Cache_Capacity=536870912, Address_Mapping=PAGE_LEVEL, Ideal_Mapping_Table=false, \
        CMT_Capacity=2097152, Plane_Allocation_Scheme=CWDP, \
        Transaction_Scheduling_Policy=OUT_OF_ORDER, Overprovisioning_Ratio=0.07, \
        GC_Exec_Threshold=0.05, GC_Block_Selection_Policy=RGA, Use_Copyback_for_GC=false, \
        Preemptible_GC_Enabled=true, Dynamic_Wearleveling_Enabled=true, \
        Static_Wearleveling_Enabled=true, Static_Wearleveling_Threshold=100, \
        Flash_Channel_Count=8, Flash_Channel_Width=1, Channel_Transfer_Rate=300, \
        Chip_No_Per_Channel=4, Flash_Technology=MLC, CMD_Suspension_Support=ERASE, \
        Page_Read_Latency_LSB=75000, Page_Read_Latency_CSB=75000, Page_Read_Latency_MSB=75000, \
        Page_Program_Latency_LSB=750000, Page_Program_Latency_CSB=750000, \
        Page_Program_Latency_MSB=750000, Block_Erase_Latency=3800000, \
        Block_PE_Cycles_Limit=10000, Die_No_Per_Chip=2, \
        Plane_No_Per_Die=2, Block_No_Per_Plane=2048, Page_No_Per_Block=256, Page_Capacity=8192",
    unmodelled: "SATA_Processing_Delay, Enable_ResponseTime_Logging, \
        ResponseTime_Logging_Period_Length, Seed, Memory_Type, Caching_Mechanism, \
        Data_Cache_Sharing_Mode, Data_Cache_DRAM_*, CMT_Sharing_Mode, GC_Hard_Threshold, \
        Preferred_suspend_*, Prefered_suspend_*, Flash_Comm_Protocol, Suspend_Program_Time, \
        Suspend_Erase_Time, Page_Metadat_Capacity",
    translate,
};

/// The share of PCIe's bytes that are data: MQSim adds 28 to each 128.
const PCIE_EFFICIENCY: f64 = 128.0 / 156.0;
/// MQSim limits each flow and not their sum, so a small fetch size leaves room for several flows.
const LEAST_SLOTS: u64 = 512;
/// MQSim collects below this many free blocks of a plane, however low its threshold is.
const FLOOR_BLOCKS: f64 = 10.0;
const AS_WRITTEN: &str = "For the setting as written, use {}";

/// No name stands in two sections, so the sections do not matter.
fn entries(source: Source, _: &mut Vec<Diagnostic>) -> Result<Vec<Entry>, Diagnostic> {
    let mut entries = Vec::new();
    add_leaves(&xml::parse(source.name, source.text, "not-xml")?, &mut entries);
    if entries.len() > MAX_SETTINGS {
        return Err(source.too_many_settings());
    }
    if !source.text.contains("<Device_Parameter_Set") {
        let error = source.error(0, "not-a-device-file", "XML without <Device_Parameter_Set>");
        return Err(error.remedy("give MQSim's ssdconfig.xml"));
    }
    Ok(entries)
}

fn add_leaves(elements: &[Element], entries: &mut Vec<Entry>) {
    for Element { name, offset, text, children } in elements {
        if children.is_empty() && !name.ends_with("_Parameter_Set") {
            entries.push(Entry::new(name, text, *offset));
        }
        add_leaves(children, entries);
    }
}

fn translate(file: &mut Translation) -> Result<(), Diagnostic> {
    file.copy_whole(&[
        ("Flash_Channel_Count", "geometry.channels", ""),
        ("Chip_No_Per_Channel", "geometry.chips_per_channel", ""),
        ("Die_No_Per_Chip", "geometry.dies_per_chip", ""),
        ("Plane_No_Per_Die", "geometry.planes_per_die", ""),
        ("Block_No_Per_Plane", "geometry.blocks_per_plane", ""),
        ("Page_No_Per_Block", "geometry.pages_per_block", ""),
        ("Page_Capacity", "geometry.page_size", ""),
        ("Block_Erase_Latency", "timing.erase", "ns"),
        ("Block_PE_Cycles_Limit", "wear.erase_limit", ""),
    ])?;
    file.copy(&[
        ("Overprovisioning_Ratio", "ftl.spare_factor"),
        ("Plane_Allocation_Scheme", "allocation.strategy"),
    ])?;
    cell_times(file)?;
    bus(file)?;
    host(file)?;
    cache(file)?;
    gc(file)?;
    file.pick("Address_Mapping", "ftl.kind", &[("PAGE_LEVEL", ())])?;
    if switch(file, "Ideal_Mapping_Table", "ftl.kind", ["page", "dftl"])? == "dftl" {
        file.copy_whole(&[("CMT_Capacity", "ftl.dftl.cache_size", "")])?;
    }
    switch(file, "Enabled_Preconditioning", "initial.state", ["aged", "reads"])?;
    let schedulers = [("OUT_OF_ORDER", "read-first"), ("PRIORITY_OUT_OF_ORDER", "read-first")];
    file.choose("Transaction_Scheduling_Policy", "scheduler.policy", &schedulers)?;
    file.accept("Memory_Type", "FLASH");
    file.imitate(&[
        ("geometry.oob_size", "0B"),
        ("commands.interleave", "off"),
        ("commands.multiplane_same_block", "false"),
        ("commands.partial_read", "true"),
        ("gc.separate_block", "true"),
        ("buffer.flush", "eager"),
    ]);
    overruled_settings(file);
    Ok(())
}

/// MQSim takes every word but `false` for true, even 0.
fn switch(
    file: &mut Translation,
    name: &str,
    key: &'static str,
    [on, off]: [&'static str; 2],
) -> Result<&'static str, Diagnostic> {
    file.choose(name, key, &[("true", on), ("false", off)])
}

fn cell_times(file: &mut Translation) -> Result<(), Diagnostic> {
    let cells: [(_, &[_]); 3] =
        [("MLC", &["LSB", "MSB"]), ("SLC", &["LSB"]), ("TLC", &["LSB", "CSB", "MSB"])];
    let (_, bits) = file.pick("Flash_Technology", "timing.program", &cells)?;
    for (operation, key) in [("Read", "timing.read"), ("Program", "timing.program")] {
        let times = bits.iter().map(|bit| file.whole(&format!("Page_{operation}_Latency_{bit}")));
        let (entries, times_ns): (Vec<_>, Vec<_>) = times.collect::<Result<_, _>>()?;
        file.set_cell_times(entries[0], key, &times_ns);
    }
    Ok(())
}

/// MQSim rounds the time of a transfer down to whole nanoseconds.
fn bus(file: &mut Translation) -> Result<(), Diagnostic> {
    let (width, bytes) = file.whole("Flash_Channel_Width")?;
    file.set(width, "timing.bus_width", 8 * bytes);
    let (rate, millions) = file.whole("Channel_Transfer_Rate")?;
    let Some(transfer_ns) = 1000_u64.checked_div(millions) else {
        return Err(file.error(rate, "a channel must move data").remedy("raise it"));
    };
    let per_s = 1_000_000_000_u64.checked_div(transfer_ns).unwrap_or(FASTEST_BUS_PER_S);
    file.set(rate, "timing.bus_rate", format!("{per_s}T/s"));
    if per_s > millions * 1_050_000 {
        let problem = format!(
            "{rate} is faster than it says: MQSim rounds a transfer down to {transfer_ns} ns"
        );
        let setting = Setting::to("timing.bus_rate", format!("{millions}MT/s"));
        let note = Diagnostic::new("peer-rounds-rate", problem);
        file.note(note.suggest("For the rate as written, use {}", [setting]));
    }
    Ok(())
}

fn host(file: &mut Translation) -> Result<(), Diagnostic> {
    let interfaces = [("NVME", true), ("SATA", false)];
    let (_, is_nvme) = file.pick("HostInterface_Type", "host.fetch_size", &interfaces)?;
    let (mut limit, mut slots) = file.whole("IO_Queue_Depth")?;
    if is_nvme {
        let (fetch, fetched) = file.whole("Queue_Fetch_Size")?;
        file.set(fetch, "host.fetch_size", fetched);
        if fetched.max(LEAST_SLOTS) < slots {
            (limit, slots) = (fetch, fetched.max(LEAST_SLOTS));
        }
    }
    file.set(limit, "host.queue_depth", slots);
    let (lane, lane_gb_per_s) = file.number("PCIe_Lane_Bandwidth")?;
    let bytes_per_s = lane_gb_per_s * 1e9 * file.whole("PCIe_Lane_Count")?.1 as f64;
    file.set(lane, "host.link_rate", format!("{:.0}B/s", bytes_per_s * PCIE_EFFICIENCY));
    Ok(())
}

fn cache(file: &mut Translation) -> Result<(), Diagnostic> {
    let (entry, bytes) = file.whole("Data_Cache_Capacity")?;
    file.set(entry, "buffer.size", bytes);
    let mut backlog_bytes = file.whole("Page_Capacity")?.1;
    for level in
        ["Flash_Channel_Count", "Chip_No_Per_Channel", "Die_No_Per_Chip", "Plane_No_Per_Die"]
    {
        backlog_bytes = backlog_bytes.saturating_mul(file.whole(level)?.1);
    }
    if bytes > backlog_bytes {
        let backlog = format_bytes(backlog_bytes);
        let problem = format!(
            "MQSim holds writes back once {backlog} of its cache waits for flash, a page for each \
             plane. Here the whole buffer takes a burst, so such writes are much quicker"
        );
        file.note(Diagnostic::new("peer-back-pressure", problem));
    }
    Ok(())
}

fn gc(file: &mut Translation) -> Result<(), Diagnostic> {
    let name = "GC_Block_Selection_Policy";
    let policies =
        [("RGA", "d-choices"), ("GREEDY", "greedy"), ("FIFO", "fifo"), ("RANDOM", "random")];
    if file.choose(name, "gc.policy", &policies)? == "d-choices" {
        let (policy, (_, blocks)) = (file.require(name)?, file.whole("Block_No_Per_Plane")?);
        file.set(policy, "gc.choices", blocks.max(2).ilog2());
    }
    switch(file, "Preemptible_GC_Enabled", "gc.preemptible", ["true", "false"])?;
    switch(file, "Use_Copyback_for_GC", "commands.copyback", ["wise", "off"])?;
    let (entry, threshold) = file.number("GC_Exec_Threshold")?;
    let blocks = file.whole("Block_No_Per_Plane")?.1 as f64;
    if threshold * blocks >= FLOOR_BLOCKS || blocks <= FLOOR_BLOCKS {
        file.set(entry, "gc.threshold", &entry.value);
        return Ok(());
    }
    file.set(entry, "gc.threshold", FLOOR_BLOCKS / blocks);
    let problem = format!(
        "{entry} is under {FLOOR_BLOCKS} blocks of a plane, which MQSim always keeps free, and so \
         they are here"
    );
    let setting = Setting::to("gc.threshold", threshold);
    file.note(Diagnostic::new("peer-overrules", problem).suggest(AS_WRITTEN, [setting]));
    Ok(())
}

/// Settings that MQSim reads, and then does not follow.
fn overruled_settings(file: &mut Translation) {
    // MQSim's schedulers fall through to `return false` after they have decided to suspend.
    file.imitate(&[("commands.suspend", "off")]);
    if let Some(entry) = file.take("CMD_Suspension_Support").filter(|it| !it.is("NONE")) {
        let problem =
            format!("MQSim never suspends, in spite of {entry}, so neither does this drive");
        let setting =
            Setting::to("commands.suspend", if entry.is("ERASE") { "erase" } else { "all" });
        file.note(Diagnostic::new("peer-overrules", problem).suggest(AS_WRITTEN, [setting]));
    }
    // SSD_Device.cpp does not pass these on, so the constructor's defaults hold.
    file.imitate(&[("allocation.block", "wear-aware"), ("wear.static_threshold", "100")]);
    for (name, fixed, key, ours) in [
        ("Dynamic_Wearleveling_Enabled", "true", "allocation.block", Some("first-fit")),
        ("Static_Wearleveling_Enabled", "true", "wear.static_threshold", Some("off")),
        ("Static_Wearleveling_Threshold", "100", "wear.static_threshold", None),
    ] {
        if let Some(entry) = file.take(name).filter(|it| !it.is(fixed)) {
            let problem =
                format!("MQSim takes {fixed} in spite of {entry}, and so does this drive");
            let setting = Setting::to(key, ours.unwrap_or(&entry.value));
            file.note(Diagnostic::new("peer-overrules", problem).suggest(AS_WRITTEN, [setting]));
        }
    }
}
