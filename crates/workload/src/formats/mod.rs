//! The trace formats: a file for each, and a line in [`FORMATS`].
//!
//! These readers are tested only on files written from the formats' descriptions: ETW, Alibaba,
//! blktrace version 2, ftrace, biosnoop, iosnoop, blkreplay, WiscSee, Open CAS, Thesios, DiskSim's
//! validation traces and vSCSI version 2.

mod alibaba;
pub mod any_table;
mod blkparse;
mod blkreplay;
pub mod blktrace;
pub mod blktrace_event;
mod disksim_validation;
mod etw;
mod fields;
mod fio;
mod fiu;
pub mod five_column;
mod format;
pub mod json_lines;
mod msr;
mod nexus5;
mod nvme;
pub mod parquet;
mod rwbs;
mod snoop;
mod spc;
mod systor;
mod tencent;
mod tracepoints;
pub mod vscsi;
mod wiscsee;

pub use fields::UNIX_SECONDS;
pub use format::{Format, Shape, TableFormat};

/// The text formats. A file is taken for the first that most of its rows look like.
pub const FORMATS: &[Format] = &[
    fio::FORMAT,
    etw::FORMAT,
    blkparse::FORMAT,
    tracepoints::FORMAT,
    wiscsee::FORMAT,
    disksim_validation::FORMAT,
    json_lines::FORMAT,
    blkreplay::FORMAT,
    snoop::BIOSNOOP,
    snoop::IOSNOOP,
    msr::FORMAT,
    msr::FOUR_COLUMN,
    vscsi::OF_VSCSISTATS,
    vscsi::WITH_OPCODES,
    spc::FORMAT,
    alibaba::FORMAT,
    systor::FORMAT,
    fiu::FORMAT,
    nexus5::FORMAT,
    nexus5::WITH_EMPTY_CELLS,
    tencent::FORMAT,
    five_column::FORMAT,
    five_column::DISKSIM,
    five_column::SSDSIM,
    five_column::MQSIM,
    five_column::IODA,
];

/// The values of `--format`.
pub fn names() -> impl Iterator<Item = &'static str> {
    let text_names = FORMATS.chunk_by(|a, b| a.name == b.name).map(|same| same[0].name);
    text_names.chain([blktrace::NAME, parquet::NAME, any_table::NAME])
}
