//! Synthetic substitutes for the workloads of published studies.

use flashlane_base::Diagnostic;

use super::spec::Spec;
use super::values::{bad_value, unknown};
use crate::class::{self, PAGE_BYTES};

const PUBLISHED: &str = include_str!("substitutes.txt");
const LOCALITY: &str = include_str!("locality.txt");

/// A workload's row in its paper, with the gaps filled.
#[derive(Debug, Clone, PartialEq)]
pub struct Substitute {
    /// What follows `like:`, such as `tavakkol2016/fin1`.
    pub name: &'static str,
    /// The paper's label, or else by the rule of `trace info`, and in its words.
    pub class: &'static str,
    pub read_share: f64,
    /// `None` if it has no reads.
    pub mean_read_bytes: Option<f64>,
    pub mean_write_bytes: f64,
    pub mean_gap_ns: f64,
    pub requests: u64,
    /// `None` if it ranges over the whole drive.
    pub footprint_bytes: Option<u64>,
    /// The fields above that the paper does not give.
    pub ours: Vec<&'static str>,
    /// The real excerpt that lends it hot pages and bursts.
    pub locality: Option<&'static str>,
    settings: &'static str,
}

/// Every substitute, in the order of the papers' tables.
pub fn substitutes() -> Vec<Substitute> {
    rows(PUBLISHED).map(|row| read_row(&row).expect("substitutes.txt is well formed")).collect()
}

pub(super) fn spec(name: &str) -> Result<Spec, Diagnostic> {
    let all = substitutes();
    let substitute = all.iter().find(|substitute| substitute.name.eq_ignore_ascii_case(name));
    let substitute = substitute.ok_or_else(|| no_such(name, &all))?;
    let write_bytes = substitute.mean_write_bytes;
    let read_bytes = substitute.mean_read_bytes.unwrap_or(write_bytes);
    let footprint = substitute.footprint_bytes.map(|bytes| format!("footprint={bytes}"));
    let spec = Spec::default().with(&format!(
        "requests={},reads={},size=exponential:{read_bytes:.0}/exponential:{write_bytes:.0},\
         gap={:.0}ns,{}",
        substitute.requests,
        substitute.read_share,
        substitute.mean_gap_ns,
        footprint.unwrap_or_default()
    ))?;
    let mut spec = spec.with(substitute.settings)?;
    spec.substitute = Some(substitute.name);
    Ok(spec)
}

fn no_such(name: &str, all: &[Substitute]) -> Diagnostic {
    let (paper, workload) = name.split_once('/').unwrap_or(("", name));
    let parts = || all.iter().filter_map(|substitute| substitute.name.split_once('/'));
    let of_paper: Vec<_> =
        parts().filter(|(it, _)| it.eq_ignore_ascii_case(paper)).map(|(_, it)| it).collect();
    if !of_paper.is_empty() {
        return unknown(&format!("{paper} workload"), workload, &of_paper);
    }
    let mut papers: Vec<_> = parts().map(|(paper, _)| paper).collect();
    papers.dedup();
    if !paper.is_empty() {
        return unknown("paper", paper, &papers);
    }
    let example = parts().find(|(_, it)| it.eq_ignore_ascii_case(workload));
    let (paper, workload) = example.unwrap_or(("tavakkol2016", "fin1"));
    bad_value(format!(
        "name the paper too, as in like:{paper}/{workload}; the papers are {}",
        papers.join(", ")
    ))
}

fn rows(table: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split_whitespace().collect())
}

fn read_row(row: &[&'static str]) -> Option<Substitute> {
    let &[name, class, reads, read_kib, write_kib, gap_ms, requests, pages, shape] = row else {
        return None;
    };
    let number = |cell: &str| cell.trim_end_matches('*').parse::<f64>().ok();
    let fields = [
        ("class", class),
        ("mean_gap_ns", gap_ms),
        ("requests", requests),
        ("footprint_bytes", pages),
    ];
    let excerpt = rows(LOCALITY).find(|row| row[0] == shape);
    let read_share = (number(reads)? * 10.0).round() / 1000.0;
    let mean_read_bytes = number(read_kib).map(|kib| kib * 1024.0);
    let mean_write_bytes = number(write_kib)? * 1024.0;
    let mean_bytes =
        read_share * mean_read_bytes.unwrap_or(0.0) + (1.0 - read_share) * mean_write_bytes;
    let class = match class.split_once('-') {
        Some((op, size)) => class::class_name(op == "read", size == "large"),
        None => class::class(read_share, mean_bytes),
    };
    Some(Substitute {
        name,
        class,
        read_share,
        mean_read_bytes,
        mean_write_bytes,
        mean_gap_ns: (number(gap_ms)? * 1e6).round(),
        requests: number(requests)? as u64,
        footprint_bytes: number(pages).map(|pages| pages as u64 * PAGE_BYTES),
        ours: fields.iter().filter(|(_, cell)| cell.ends_with('*')).map(|field| field.0).collect(),
        locality: excerpt.is_some().then_some(shape),
        settings: excerpt.map_or(shape, |row| row[1]),
    })
}
