//! RAID 1: every drive has all the data. A read goes to the one with the fewest requests.

use flashlane_base::{Fault, Lpn, ensure};
use flashlane_device::Device;
use flashlane_ftl::GcMode;
use flashlane_workload::{Op, Request};

use super::turns::Turns;
use crate::stack::{Below, HostId, Layer, Pages, Part, Payload};

#[derive(Clone)]
pub struct Mirror {
    drives: usize,
    page_bytes: u64,
    /// Drives that are equally busy take turns, from this one on.
    next: usize,
    turns: Option<Turns>,
}

impl Mirror {
    pub fn new(device: &Device) -> Mirror {
        let (drives, page_bytes) = (device.array.drives as usize, device.logical_page_bytes());
        Mirror { drives, page_bytes: page_bytes.into(), next: 0, turns: Turns::of(device) }
    }

    fn reader(&mut self, below: &mut Below) -> usize {
        let in_turn = (self.next..self.drives).chain(0..self.next);
        let mut reader = in_turn.clone().min_by_key(|&drive| below.load(drive)).unwrap_or(0);
        if self.turns.is_some() && below.is_collecting(reader) {
            let busyness = |&drive: &usize| (below.is_collecting(drive), below.load(drive));
            let other = in_turn.min_by_key(busyness).unwrap_or(reader);
            below.counters.redirected_reads += u64::from(other != reader);
            reader = other;
        }
        self.next = reader + 1;
        reader
    }
}

impl Layer for Mirror {
    fn submit(&mut self, host: HostId, request: &Request, below: &mut Below) {
        if let Some(turns) = &mut self.turns {
            if request.op == Op::Write {
                turns.note_write(request.size_bytes * self.drives as u64);
            }
            turns.update(below);
        }
        let members = match request.op {
            Op::Read => {
                let reader = self.reader(below);
                reader..reader + 1
            }
            _ => 0..self.drives,
        };
        for member in members {
            let part = Part { member, request: *request, host: Some(host), tag: None };
            below.send(part, Payload::Host(Lpn(request.offset_bytes / self.page_bytes)));
        }
    }

    fn prefetch(&self, lpn: Lpn, _: Op, below: &Below) {
        (0..self.drives).for_each(|drive| below.prefetch(drive, lpn));
    }

    fn watches_gc(&self) -> bool {
        self.turns.is_some()
    }

    fn set_gc(&mut self, mode: GcMode, below: &mut Below) -> bool {
        Turns::set_gc(&mut self.turns, mode, below)
    }

    fn owner(&self, _: usize, lpn: Lpn) -> Option<Lpn> {
        Some(lpn)
    }

    fn locate(&self, lpn: Lpn) -> Option<(usize, Lpn)> {
        Some((0, lpn))
    }

    fn audit_data(&self, drives: &[Pages]) -> Result<(), Fault> {
        let agrees = |page| drives.iter().all(|drive| drive.get(page) == drives[0].get(page));
        ensure(drives.iter().flat_map(Pages::written).all(agrees), "the mirrors hold the same data")
    }
}
