//! Files that are not traces, but might be taken for one or be refused for the wrong reason.

use flashlane_base::{Diagnostic, Setting};

use crate::formats::UNIX_SECONDS;
use crate::table::Sample;
use crate::text::Line;
use crate::wording::example_columns;

/// Refuses lines that are full of control characters, unless they are UTF-16 that lacks its mark.
pub fn binary(lines: &[Line]) -> Option<Diagnostic> {
    let bytes = || lines.iter().take(32).flat_map(|line| line.text.bytes());
    let is_control = |byte: &u8| byte.is_ascii_control() && !b"\t\r\x1b".contains(byte);
    let (controls, nuls) =
        (bytes().filter(is_control).count(), bytes().filter(|&it| it == 0).count());
    let is_utf16 =
        controls == nuls && !lines.iter().take(32).any(|line| line.text.contains("\0\0"));
    (20 * controls > bytes().count() && !is_utf16).then(|| {
        Diagnostic::new("binary-file", "this is a binary file of no known format").remedy(
            "of binary traces only blktrace, vSCSI and Parquet are read, so have its own tool \
             print it as text",
        )
    })
}

/// Refuses fio's logs of latency, bandwidth and IOPS: `ms, value, direction, block size, ...`.
pub fn fio_statistics(sample: Sample) -> Option<Diagnostic> {
    let whole = |field: &str| field.parse::<u64>().ok();
    // A histogram has no value before its direction, and a log of means and maxima has two.
    let fits = |row: &[&str], direction: usize| {
        let numbers: Option<Vec<_>> = row.iter().take(direction + 2).map(|it| whole(it)).collect();
        let has_width = if direction == 1 {
            row.len() > 16
        } else {
            (direction + 2..=direction + 5).contains(&row.len())
        };
        numbers.filter(|_| has_width).is_some_and(|numbers| {
            let is_tencent = UNIX_SECONDS.contains(&numbers[0]);
            numbers[direction] <= 2 && numbers[direction + 1].is_multiple_of(512) && !is_tencent
        })
    };
    // The second column is a disk in a five-column trace, but a measurement in fio's logs.
    let has_values =
        sample.rows().any(|row| row.get(1).and_then(|it| whole(it)).is_some_and(|it| it > 255));
    let is_spaced =
        sample.lines[0].text.contains(", ") && sample.rows().any(|row| row.get(1) != Some(&"0"));
    let is_log = |direction| {
        sample.share(|row| fits(row, direction)) > 0.9
            && (has_values || is_spaced || direction == 1)
    };
    (1..=3).any(is_log).then(|| {
        Diagnostic::new(
            "fio-statistics",
            "this is a log of fio's latency, bandwidth or IOPS, and not a trace",
        )
        .suggest(
            "Record a trace with fio's option write_iolog=FILE, or run the job file itself; if it \
             is a trace after all, set {} or {}",
            [Setting::named("format"), example_columns()],
        )
    })
}
