//! MQSim's `ssdconfig.xml`: one element for each setting, with times in nanoseconds.

use flashlane_base::Diagnostic;
use flashlane_base::keys::excerpt;
use roxmltree::Error as XmlError;

use super::document::{Document, MAX_SETTINGS, Source};
use super::peer::{Entry, Translation};

pub fn detect(text: &str) -> bool {
    text.trim_start().starts_with('<')
}

pub fn parse(source: Source) -> Result<Document, Diagnostic> {
    let entries = entries(source)?;
    let mut file = Translation::new("MQSim", source, &entries)?;
    file.copy_required(&[
        ("Flash_Channel_Count", "geometry.channels", ""),
        ("Chip_No_Per_Channel", "geometry.chips_per_channel", ""),
        ("Die_No_Per_Chip", "geometry.dies_per_chip", ""),
        ("Plane_No_Per_Die", "geometry.planes_per_die", ""),
        ("Block_No_Per_Plane", "geometry.blocks_per_plane", ""),
        ("Page_No_Per_Block", "geometry.pages_per_block", ""),
        ("Page_Capacity", "geometry.page_size", ""),
        ("Block_Erase_Latency", "timing.erase", "ns"),
        ("Channel_Transfer_Rate", "timing.bus_rate", "MT/s"),
    ])?;
    file.copy(&[
        ("Page_Metadat_Capacity", "geometry.oob_size", ""),
        ("Overprovisioning_Ratio", "ftl.spare_factor", ""),
        ("Plane_Allocation_Scheme", "allocation.strategy", ""),
        ("Data_Cache_Capacity", "buffer.size", ""),
        ("CMT_Capacity", "ftl.dftl.cache_size", ""),
        ("GC_Exec_Threshold", "gc.threshold", ""),
        ("Preemptible_GC_Enabled", "gc.preemptible", ""),
        ("Block_PE_Cycles_Limit", "wear.erase_limit", ""),
    ]);
    if let Some(width) = file.take("Flash_Channel_Width") {
        file.set(width, "timing.bus_width", 8 * file.whole(width)?);
    }
    let mut page_types = None;
    cell_time(&mut file, "Read", "timing.read", &mut page_types)?;
    cell_time(&mut file, "Program", "timing.program", &mut page_types)?;
    if let Some((technology, count)) = page_types {
        file.set(technology, "geometry.pages_per_wordline", count);
    }
    host(&mut file)?;
    collection(&mut file)?;
    file.accept("Memory_Type", "FLASH");
    suspension(&mut file);
    file.accept("Address_Mapping", "PAGE_LEVEL");
    file.choose("Ideal_Mapping_Table", "ftl.kind", &[("true", "page"), ("false", "dftl")]);
    file.choose(
        "Enabled_Preconditioning",
        "initial.state",
        &[("true", "aged"), ("false", "reads")],
    );
    let schedulers = [("OUT_OF_ORDER", "read-first"), ("PRIORITY_OUT_OF_ORDER", "read-first")];
    file.choose("Transaction_Scheduling_Policy", "scheduler.policy", &schedulers);
    file.imitate(&[
        ("commands.interleave", "off"),
        ("commands.multiplane_same_block", "false"),
        ("commands.partial_read", "true"),
        ("gc.separate_block", "true"),
        ("buffer.flush", "eager"),
    ]);
    Ok(file.finish())
}

/// The innermost elements. No name stands in two sections, so the sections do not matter.
fn entries(source: Source) -> Result<Vec<Entry>, Diagnostic> {
    // This also bounds the depth to which the parser recurses.
    if source.text.matches('<').count() > MAX_SETTINGS {
        return Err(source.too_many_settings());
    }
    let text = source.text.trim_start();
    let start = source.text.len() - text.len();
    let xml = roxmltree::Document::parse(text).map_err(|error| {
        if error == XmlError::DtdDetected {
            let place = source.text.find("<!DOCTYPE").unwrap_or(0);
            return source
                .error(place, "not-xml", "XML entities are not expanded")
                .remedy("remove the DOCTYPE");
        }
        let before = text.split_inclusive('\n').take((error.pos().row as usize).saturating_sub(1));
        let place = match error {
            XmlError::UnclosedRootNode | XmlError::UnexpectedEndOfStream => text.trim_end().len(),
            _ => before.map(str::len).sum(),
        };
        source
            .error(
                start + place,
                "not-xml",
                format!("this is not XML: {}", excerpt(&error.to_string())),
            )
            .remedy("correct it")
    })?;
    if !xml.descendants().any(|node| node.has_tag_name("Device_Parameter_Set")) {
        let problem = "XML without <Device_Parameter_Set>";
        return Err(source
            .error(start, "not-a-device-file", problem)
            .remedy("give MQSim's ssdconfig.xml"));
    }
    let leaves = xml.descendants().filter(|n| n.is_element() && n.first_element_child().is_none());
    let entries = leaves.map(|leaf| {
        let texts = leaf.children().filter(|child| child.is_text());
        let value: String = texts.filter_map(|child| child.text()).collect();
        Entry::new(leaf.tag_name().name(), &value, start + leaf.range().start)
    });
    Ok(entries.collect())
}

/// MQSim has a time for each bit of a cell. Where they differ, the pages have that many types.
fn cell_time<'a>(
    file: &mut Translation<'a>,
    operation: &str,
    key: &str,
    page_types: &mut Option<(&'a Entry, usize)>,
) -> Result<(), Diagnostic> {
    let technology = file.require("Flash_Technology")?;
    let bits: &[&str] = match technology.value().to_ascii_uppercase().as_str() {
        "SLC" => &["LSB"],
        "MLC" => &["LSB", "MSB"],
        "TLC" => &["LSB", "CSB", "MSB"],
        _ => {
            return Err(file
                .error(technology, "it is not a kind of cell")
                .remedy("write SLC, MLC or TLC"));
        }
    };
    let name = |bit: &str| format!("Page_{operation}_Latency_{bit}");
    let times = bits.iter().map(|bit| file.whole(file.require(&name(bit))?));
    let times = times.collect::<Result<Vec<_>, _>>()?;
    let first = file.require(&name("LSB"))?;
    if times.iter().all(|&time| time == times[0]) {
        file.set(first, key, format!("{}ns", times[0]));
    } else {
        let times: Vec<_> = times.iter().map(|time| format!("{time}ns")).collect();
        file.set(first, key, format!("{times:?}"));
        *page_types = Some((technology, times.len()));
    }
    // MQSim itself passes over the times of bits that the cells do not have.
    file.take(&name("CSB"));
    file.take(&name("MSB"));
    Ok(())
}

/// We have one time to suspend, which is that of an erase.
fn suspension(file: &mut Translation) {
    let name = "CMD_Suspension_Support";
    if file.take(name).is_some_and(|it| it.is("ERASE") || it.is("PROGRAM_ERASE")) {
        file.copy(&[("Suspend_Erase_Time", "timing.suspend", "ns")]);
    }
    file.choose(
        name,
        "commands.suspend",
        &[("NONE", "off"), ("ERASE", "erase"), ("PROGRAM_ERASE", "all")],
    );
}

fn host(file: &mut Translation) -> Result<(), Diagnostic> {
    let is_sata = file.take("HostInterface_Type").is_some_and(|interface| interface.is("SATA"));
    file.copy(&[("IO_Queue_Depth", "host.queue_depth", "")]);
    if !is_sata {
        file.copy(&[("Queue_Fetch_Size", "host.fetch_size", "")]);
    }
    if let Some(lane) = file.take("PCIe_Lane_Bandwidth") {
        let problem = || file.error(lane, format!("'{}' is not a number of GB/s", lane.value()));
        let lane_gb_per_s: f64 = lane.value().parse().map_err(|_| problem())?;
        let lanes = file.whole(file.require("PCIe_Lane_Count")?)?;
        file.set(lane, "host.link_rate", format!("{:.0}B/s", lane_gb_per_s * lanes as f64 * 1e9));
    }
    Ok(())
}

fn collection(file: &mut Translation) -> Result<(), Diagnostic> {
    let name = "GC_Block_Selection_Policy";
    if let Some(policy) = file.take(name).filter(|policy| policy.is("RGA")) {
        let blocks = file.whole(file.require("Block_No_Per_Plane")?)?;
        file.set(policy, "gc.choices", blocks.max(2).ilog2());
    }
    let policies =
        [("GREEDY", "greedy"), ("FIFO", "fifo"), ("RANDOM", "random"), ("RGA", "d-choices")];
    file.choose(name, "gc.policy", &policies);
    file.choose("Use_Copyback_for_GC", "commands.copyback", &[("true", "wise"), ("false", "off")]);
    let blocks = [("true", "wear-aware"), ("false", "first-fit")];
    file.choose("Dynamic_Wearleveling_Enabled", "allocation.block", &blocks);
    match file.take("Static_Wearleveling_Enabled") {
        Some(enabled) if enabled.is("true") => {
            file.copy_required(&[("Static_Wearleveling_Threshold", "wear.static_threshold", "")])?;
        }
        Some(enabled) if enabled.is("false") => drop(file.take("Static_Wearleveling_Threshold")),
        Some(enabled) => enabled.leave(),
        None => {}
    }
    Ok(())
}
