//! What the user should hear of a job's options.

use flashlane_base::Diagnostic;

use super::ini::Line;
use super::options::Draft;
use super::spec::{READ, ZoneMode};
use super::vocabulary::{DEVICE_ENGINES, GUARDS, canonical, is_among};
use crate::experiment::document::Remarks;

/// `lines` are those of `[global]` and then the job's own.
pub fn remark(draft: &Draft, lines: &[&Line], remarks: &mut Remarks) {
    let (spec, engine) = (&draft.spec, draft.engine.as_str());
    let last = |key: &str| lines.iter().copied().rfind(|it| canonical(&it.key) == key);
    let is_on = |line: &&Line| !["0", "none"].contains(&line.value.as_str());
    let at = |line: &Line, code, text: &str| Diagnostic::new(code, text).at(line.place.clone());
    if let Some(line) = last("iodepth").filter(|_| draft.depth() < spec.iodepth) {
        let (text, remedy) = match draft.is_synchronous() {
            true => (
                "fio's engine is synchronous, as its default is, so the job keeps a depth of 1",
                "set ioengine=io_uring or libaio for a deeper queue",
            ),
            false => (
                "fio's engine waits for each trim, so the job keeps a depth of 1",
                "set ioengine=io_uring_cmd for a deeper queue",
            ),
        };
        remarks.note(at(line, "synchronous-engine", text).remedy(remedy));
    }
    for line in ["exec_prerun", "exec_postrun"].into_iter().filter_map(last) {
        remarks.warn(at(line, "command-not-run", "commands in a job file are never run"));
    }
    if let Some(line) = last("readfua").filter(is_on).filter(|_| spec.has(READ)) {
        let text = "only writes have forced unit access, so these reads are plain ones";
        remarks.note(at(line, "read-fua-skipped", text));
    }
    for line in GUARDS.split_whitespace().filter_map(last).filter(is_on) {
        let text = format!("fio fails a job that misses its {}, but here it goes on", line.key);
        remarks.note(at(line, "limit-not-checked", &text));
    }
    let cache = lines.iter().rfind(|it| is_among(&it.key, "direct buffered"));
    let is_cached = |line: &&&Line| (line.key == "direct") != is_on(line);
    if let Some(line) = cache.filter(is_cached).filter(|_| !is_among(engine, DEVICE_ENGINES)) {
        let text = "there is no page cache, so the job runs as with direct=1";
        remarks.note(at(line, "no-page-cache", text));
    }
    if let Some(line) = last("zonesize").filter(|_| spec.zone_mode == ZoneMode::Zbd) {
        let text = "zonesize holds only on a drive without zones of its own";
        remarks.note(at(line, "zone-size", text));
    }
}
