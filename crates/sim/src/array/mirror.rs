//! RAID 1: every drive has all the data. A read goes to the one with the fewest requests.

use flashlane_base::Lpn;
use flashlane_device::Device;
use flashlane_workload::{Op, Request};

use crate::stack::{Below, HostId, Layer, Part, Payload};

#[derive(Clone)]
pub struct Mirror {
    drives: usize,
    page_bytes: u64,
    /// Drives that are equally busy take turns, from this one on.
    next: usize,
}

impl Mirror {
    pub fn new(device: &Device) -> Mirror {
        let (drives, page_bytes) = (device.array.drives as usize, device.logical_page_bytes());
        Mirror { drives, page_bytes: page_bytes.into(), next: 0 }
    }

    fn reader(&mut self, below: &mut Below) -> usize {
        let in_turn = (self.next..self.drives).chain(0..self.next);
        let reader = in_turn.min_by_key(|&drive| below.load(drive)).unwrap_or(0);
        self.next = reader + 1;
        reader
    }
}

impl Layer for Mirror {
    fn submit(&mut self, host: HostId, request: &Request, below: &mut Below) {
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

    fn owner(&self, _: usize, lpn: Lpn) -> Option<Lpn> {
        Some(lpn)
    }

    fn locate(&self, lpn: Lpn) -> Option<(usize, Lpn)> {
        Some((0, lpn))
    }
}
