//! Configurations of simulators that have no reader, so that they are not refused as bad TOML.

use flashlane_base::{Diagnostic, Place};

use super::document::Source;
use crate::schema::keys;

/// Each simulator, with names that only its files have.
const MARKS: [(&str, &[&str]); 8] = [
    ("NVMeVirt", &["NAND_CHANNELS", "LUNS_PER_NAND_CH", "BASE_SSD"]),
    ("DiskSim", &["disksim_", "ssdmodel_ssd", "dm_disk", "memsmodel_mems"]),
    ("SimpleSSD 1", &["FTLGCThreshold", "FTLOP", "NumPackage"]),
    ("VSSIM", &["FLASH_NB", "PLANES_PER_FLASH"]),
    ("NANDFlashSim", &["NUMS_PLANE", "NUMS_PGSIZE"]),
    ("WiscSee", &["n_planes_per_chip", "n_chips_per_package"]),
    ("NVDIMMSim", &["VIRTUAL_BLOCKS_PER_PLANE", "DIES_PER_PACKAGE"]),
    ("FEMU's source", &["spp->secs_per_pg", "spp->nchs"]),
];

/// Refuses a file that Flashlane could not load, if it is clearly not meant as one of ours.
pub fn refusal(source: Source, readable: &[&str]) -> Option<Diagnostic> {
    let lines = source.text.lines().map(str::trim).filter(|line| !line.is_empty());
    let code: Vec<_> = lines.filter(|it| !it.starts_with('#') || is_macro(it)).collect();
    let own_lines = code.iter().filter(|line| could_be_ours(line)).count();
    if 2 * own_lines >= code.len() {
        return None;
    }
    let has = |mark: &&str| code.iter().any(|line| line.contains(mark));
    let what = match MARKS.iter().find(|(_, marks)| marks.iter().any(has)) {
        Some((name, _)) => format!("this is a file of another simulator, {name}, and is not read"),
        None if code.iter().any(|line| is_macro(line)) => {
            "this is C source, perhaps of another simulator, and is not read".into()
        }
        None if code.len() >= 4 && 4 * own_lines < code.len() => {
            "this is neither a device file nor the configuration of a simulator that is read".into()
        }
        None => return None,
    };
    let remedy = format!(
        "copy its values into a device file, such as `flashlane device show nvme-tlc` prints. \
         Flashlane also reads the files of {}",
        readable.join(", ")
    );
    Some(Diagnostic::new("not-a-device-file", what).at(Place::file(source.name)).remedy(remedy))
}

/// To TOML, `#define NAND_CHANNELS (4)` is a comment.
fn is_macro(line: &str) -> bool {
    let name = line.strip_prefix("#define").and_then(|rest| rest.split_whitespace().next());
    name.is_some_and(|name| !name.contains(char::is_lowercase))
}

/// Whether a line starts with one of our tables or keys.
fn could_be_ours(line: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.find(|word| !word.is_empty()).is_some_and(|word| {
        ["base", "schema", "policy"].contains(&word)
            || keys().iter().any(|key| key.name.split('.').any(|part| part == word))
    })
}
