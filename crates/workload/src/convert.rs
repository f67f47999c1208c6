//! Writes a workload as text that reads back as the same requests.
//!
//! Plain five-column text cannot hold trims or parts of a sector, so such a workload is written in
//! bytes under a header of ours, which other simulators do not read. It cannot hold zone ops at
//! all, and leaves out flushes, FUA, hints and tenants with a warning.

use std::io::{self, Write};

use flashlane_base::units::SECTOR_BYTES;
use flashlane_base::{Diagnostic, Setting};

use crate::formats::five_column::{OUR_HEADER, byte_unit};
use crate::text::SAMPLE_LINES;
use crate::text::name_cell::name_cell;
use crate::trace::{LEAST_REQUESTS_TO_REFUSE, Totals};
use crate::{Draw, Error, Extras, Op, Progress, Request, Workload};

const MILLISECOND_NS: u64 = 1_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// Nanoseconds and sectors, or bytes under our header if those units would not be guessed.
    FiveColumn,
    /// Nanoseconds and sectors, as SSDsim and MQSim read them.
    Mqsim,
    /// Milliseconds and sectors.
    DiskSim,
    /// `arrival_ns,op,offset,size`, in bytes, under that header, and then any `hint`, `fua` and `tenant`.
    /// A trace without times has no `arrival_ns`.
    Csv,
}

#[derive(Debug, thiserror::Error)]
pub enum ConvertError {
    #[error(transparent)]
    Workload(#[from] Error),
    #[error(transparent)]
    Output(#[from] io::Error),
}

#[derive(Clone, Copy)]
enum Layout {
    Sectors { in_milliseconds: bool },
    Bytes,
}

/// Writes one replay to `out`, and returns a warning if other simulators cannot read the result.
/// `progress` counts requests.
pub fn write(
    workload: &Workload,
    draw: Draw,
    target: Target,
    out: &mut dyn Write,
    progress: Progress,
) -> Result<Option<Diagnostic>, ConvertError> {
    let extras = workload.extras(draw)?;
    let mut text = Vec::new();
    if target == Target::Csv {
        let time = if workload.has_times() { "arrival_ns," } else { "" };
        let hint = if extras.has_hints { ",hint" } else { "" };
        let fua = if extras.has_fua { ",fua" } else { "" };
        let tenant = if extras.tenant_names.is_empty() { "" } else { ",tenant" };
        let names: Vec<_> = extras.tenant_names.iter().map(|name| name_cell(name)).collect();
        let mut header = format!("{time}op,offset,size{hint}{fua}{tenant}\n");
        workload.for_each_batch(draw, progress, |batch, tenants| {
            text.clear();
            text.extend(std::mem::take(&mut header).bytes());
            for (index, request) in batch.iter().enumerate() {
                let name = tenants.get(index).map(|&number| names[usize::from(number)].as_str());
                push_csv_row(&mut text, request, !time.is_empty(), &extras, name);
            }
            out.write_all(&text).map_err(ConvertError::Output)
        })?;
        return Ok(extras.warning());
    }
    let (layout, header, warning) = choose_layout(workload, draw, target, progress)?;
    header.map_or(Ok(()), |header| writeln!(out, "{header}"))?;
    let mut has_flushes = false;
    workload.for_each_batch(draw, progress, |batch, _| {
        text.clear();
        has_flushes |= batch.iter().any(|it| it.op == Op::Flush);
        without_flushes(batch).for_each(|request| push_row(&mut text, request, layout));
        out.write_all(&text).map_err(ConvertError::Output)
    })?;
    let has_more = extras.has_hints || extras.has_fua || !extras.tenant_names.is_empty();
    let lost = (has_flushes || has_more).then(|| {
        let also = warning.as_ref().map_or(String::new(), |it| format!(", and {}", it.problem));
        let problem =
            format!("five columns leave out flushes, FUA, hints, tenants and queue depths{also}");
        Diagnostic::new("columns-lost", problem).remedy("csv and parquet keep all but the depths")
    });
    Ok(lost.or(warning))
}

fn without_flushes(batch: &[Request]) -> impl Iterator<Item = &Request> {
    batch.iter().filter(|request| request.op != Op::Flush)
}

fn push_csv_row(
    text: &mut Vec<u8>,
    request: &Request,
    has_times: bool,
    extras: &Extras,
    tenant: Option<&str>,
) {
    let mut digits = itoa::Buffer::new();
    let mut push = |field: &str| {
        text.extend(field.as_bytes());
        text.push(b',');
    };
    if has_times {
        push(digits.format(request.arrival_ns));
    }
    push(request.op.name());
    push(digits.format(request.offset_bytes));
    push(digits.format(request.size_bytes));
    if extras.has_hints {
        push(digits.format(request.hint));
    }
    if extras.has_fua {
        push(if request.fua { "1" } else { "0" });
    }
    tenant.map(push);
    text.pop();
    text.push(b'\n');
}

/// Like [`write`], compressed if `extension` is `gz`, `bz2`, `xz` or `zst`.
pub fn write_compressed(
    workload: &Workload,
    draw: Draw,
    target: Target,
    extension: &str,
    out: &mut dyn Write,
    progress: Progress,
) -> Result<Option<Diagnostic>, ConvertError> {
    macro_rules! through {
        ($encoder:expr) => {{
            let mut encoder = $encoder;
            let warning = write(workload, draw, target, &mut encoder, progress)?;
            encoder.finish()?;
            Ok(warning)
        }};
    }
    match extension {
        "gz" => through!(flate2::write::GzEncoder::new(out, Default::default())),
        "bz2" => through!(bzip2::write::BzEncoder::new(out, Default::default())),
        // The default level, 6, is too slow for gigabytes of text.
        "xz" => through!(liblzma::write::XzEncoder::new(out, 1)),
        "zst" => through!(zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?),
        _ => write(workload, draw, target, out, progress),
    }
}

fn choose_layout(
    workload: &Workload,
    draw: Draw,
    target: Target,
    progress: Progress,
) -> Result<(Layout, Option<&'static str>, Option<Diagnostic>), Error> {
    let (mut obstacle, mut first_rows, mut totals) = (None, Vec::new(), Totals::default());
    workload.for_each_batch(draw, progress, |batch, _| {
        if batch.iter().any(|request| request.op.is_zone_op()) {
            let error = Diagnostic::new("target-too-narrow", "five columns cannot hold zone ops");
            return Err(error.remedy("convert to csv or parquet").into());
        }
        obstacle = obstacle.or_else(|| batch.iter().find_map(beyond_sectors));
        let in_sectors = |r: &Request| [r.offset_bytes, r.size_bytes].map(|n| n / SECTOR_BYTES);
        first_rows
            .extend(without_flushes(batch).take(SAMPLE_LINES - first_rows.len()).map(in_sectors));
        totals.count += without_flushes(batch).count() as u64;
        totals.span_ns = batch[batch.len() - 1].arrival_ns;
        totals.moved_bytes += batch.iter().map(|it| u128::from(it.size_bytes)).sum::<u128>();
        Ok::<_, Error>(())
    })?;
    let unit = byte_unit(first_rows.into_iter());
    let caveat = totals.implausible_times().or(totals.implausible_sizes());
    let is_implausible =
        totals.count >= LEAST_REQUESTS_TO_REFUSE && (unit.is_none() || caveat.is_some());
    let is_guessable = unit != Some(1) && !is_implausible;
    let sectors = Layout::Sectors { in_milliseconds: target == Target::DiskSim };
    Ok(match (obstacle, target) {
        (Some(obstacle), Target::DiskSim) => {
            let problem = format!("DiskSim's format cannot hold {obstacle}");
            let remedy = "convert to five-column, csv or parquet";
            return Err(Diagnostic::new("target-too-narrow", problem).remedy(remedy).into());
        }
        (Some(obstacle), _) => {
            let warning = format!(
                "plain five-column text cannot hold {obstacle}, so the file is in bytes under a \
                 header line, which other simulators do not read"
            );
            (Layout::Bytes, Some(OUR_HEADER), Some(Diagnostic::new("written-in-bytes", warning)))
        }
        (None, _) if is_guessable => (sectors, None, None),
        (None, Target::FiveColumn) => {
            let problem = "the units of plain five-column text could not be told from these \
                           requests, so the file is in bytes under a header line, which other \
                           simulators do not read";
            let warning = Diagnostic::new("written-in-bytes", problem)
                .suggest("for them, use {}", [Setting::to("to", "mqsim")]);
            (Layout::Bytes, Some(OUR_HEADER), Some(warning))
        }
        (None, _) => {
            let format = if target == Target::DiskSim { "disksim" } else { "mqsim" };
            let warning =
                Diagnostic::new("units-unclear", "its units cannot be told from its rows")
                    .suggest("read it with {}", [Setting::to("format", format)]);
            (sectors, None, Some(warning))
        }
    })
}

fn beyond_sectors(request: &Request) -> Option<&'static str> {
    let is_aligned = (request.offset_bytes | request.size_bytes).is_multiple_of(SECTOR_BYTES);
    match request.op {
        Op::Trim => Some("trims"),
        _ if !is_aligned => Some("requests that are not whole sectors"),
        _ => None,
    }
}

fn push_row(text: &mut Vec<u8>, request: &Request, layout: Layout) {
    let Request { arrival_ns, offset_bytes, size_bytes, op, .. } = *request;
    let mut digits = itoa::Buffer::new();
    let mut push = |number: u64, skipped_digits: usize, after: &[&str]| {
        text.extend(&digits.format(number).as_bytes()[skipped_digits..]);
        after.iter().for_each(|piece| text.extend(piece.as_bytes()));
    };
    let flag = match op {
        Op::Write => " 0\n",
        Op::Read => " 1\n",
        Op::Trim => " 2\n",
        Op::Append | Op::Reset | Op::Finish | Op::Flush => {
            unreachable!("zone ops were refused, and flushes left out")
        }
    };
    let unit_bytes = if let Layout::Bytes = layout { 1 } else { SECTOR_BYTES };
    match layout {
        Layout::Sectors { in_milliseconds: true } => {
            push(arrival_ns / MILLISECOND_NS, 0, &["."]);
            // The leading 1, which is skipped, keeps the fraction's leading zeros.
            push(MILLISECOND_NS + arrival_ns % MILLISECOND_NS, 1, &[" 0 "]);
        }
        _ => push(arrival_ns, 0, &[" 0 "]),
    }
    push(offset_bytes / unit_bytes, 0, &[" "]);
    push(size_bytes / unit_bytes, 0, &[flag]);
}
