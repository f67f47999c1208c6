//! What a fit needs to know of the jobs in a file.

use std::path::Path;

use flashlane_base::Diagnostic;
use serde_json::{Map, Value, json};

use super::file::JobFile;
use super::ini::{self, Line, expand};
use super::offsets::Distribution;
use super::section::Section;
use super::spec::{READ, TRIM, WRITE, ZoneMode};
use super::values::Quantity;
use super::vocabulary::{DEVICE_ENGINES, canonical, is_among};
use crate::experiment::document::{Document, Remarks};

/// An object for each job of the file at `path`, or of `text` if that stands in for the file.
pub fn outline(path: &Path, text: Option<&str>) -> Result<Vec<Value>, Diagnostic> {
    let document = match text {
        Some(text) => Document::new(path.display().to_string(), path, text.as_bytes())?,
        None => {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            Document::beside(path.parent().unwrap_or(path), &name)?
        }
    };
    let file = JobFile::parse(&document, &mut Remarks::default())?;
    let (written, mut shared, mut jobs) = (ini::sections(&document)?, Vec::new(), Vec::new());
    for ini::Section { name, lines, .. } in &written {
        if name == "global" {
            shared.extend(lines);
        } else {
            let lines: Vec<_> = shared.iter().copied().chain(lines).collect();
            jobs.push(describe(&file.sections[jobs.len()], &lines));
        }
    }
    Ok(jobs)
}

fn describe(section: &Section, lines: &[&Line]) -> Value {
    let spec = &section.spec;
    let file_size = spec.file_bytes.map(|(_, most)| Quantity::Bytes(most));
    let (mut bytes, mut percents) = (Map::new(), Map::new());
    for (key, quantity) in [
        ("size", spec.size),
        ("io_size", spec.io_size),
        ("filesize", file_size),
        ("offset", Some(spec.offset)),
        ("offset_increment", Some(spec.offset_increment)),
    ] {
        match quantity {
            Some(Quantity::Bytes(count @ 1..)) => bytes.insert(key.into(), count.into()),
            Some(Quantity::Percent(share)) => percents.insert(key.into(), share.into()),
            _ => None,
        };
    }
    let options: Vec<_> = lines.iter().map(|it| (canonical(&it.key), &it.value)).collect();
    json!({
        "name": section.name,
        "options": options,
        "phase": section.phase,
        "reads": spec.has(READ),
        "writes": spec.has(WRITE),
        "trims": spec.has(TRIM),
        "is_random": spec.is_random,
        "is_uniform": spec.distribution == Distribution::Uniform,
        "appends": spec.appends,
        "flushes": spec.flush_every != [0; 2],
        "has_fua": spec.has_fua(),
        "needs_zones": spec.zone_mode == ZoneMode::Zbd && spec.zone_bytes == 0,
        "is_paced": spec.is_rate_limited(),
        "thinks": spec.think_ns > 0,
        "is_counted": spec.number_ios.is_some(),
        "replays": section.log.is_some(),
        "is_direct": is_direct(lines),
        "depth": spec.iodepth,
        "copies": spec.numjobs,
        "loops": spec.loops,
        "block_bytes": spec.size_bounds().0,
        "runtime_s": spec.runtime_ns as f64 / 1e9,
        "ramp_s": spec.ramp_ns as f64 / 1e9,
        "extent_bytes": bytes,
        "extent_percents": percents,
    })
}

/// Whether the job passes by the page cache, if it says.
fn is_direct(lines: &[&Line]) -> Option<bool> {
    let last = |keys| {
        let line = lines.iter().rfind(|it| is_among(&it.key, keys))?;
        Some((line.key.as_str(), expand(&line.value).ok()?))
    };
    if last("ioengine").is_some_and(|(_, it)| it == "null" || is_among(&it, DEVICE_ENGINES)) {
        return Some(true);
    }
    last("direct buffered").map(|(key, value)| (key == "direct") == (value != "0"))
}
