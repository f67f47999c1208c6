//! RAID 0: each chunk of a request goes to its drive.

use flashlane_base::Lpn;
use flashlane_workload::{Op, Request};

use super::layout::{Layout, bytes_of};
use crate::stack::{Below, HostId, Layer, Part, Payload};

#[derive(Clone)]
pub struct Striped(pub Layout);

impl Layer for Striped {
    fn submit(&mut self, host: HostId, request: &Request, below: &mut Below) {
        let (layout, host) = (self.0, Some(host));
        let bytes = bytes_of(request);
        let part = |member, offset_bytes, size_bytes| {
            let request = Request { offset_bytes, size_bytes, ..*request };
            Part { member, request, host, tag: None }
        };
        match request.op {
            Op::Flush => {
                (0..layout.drives).for_each(|it| below.send(part(it, 0, 0), Payload::NONE))
            }
            // A trim may cover the whole array, so each drive gets one for all its chunks.
            Op::Trim => {
                for drive in 0..layout.drives {
                    let [start, end] =
                        [bytes.start, bytes.end].map(|it| layout.drive_bytes_before(it, drive));
                    if start < end {
                        below.send(part(drive, start, end - start), Payload::NONE);
                    }
                }
            }
            _ => {
                for (_, piece) in layout.pieces(bytes) {
                    let payload = Payload::Host(layout.page_at(piece.offset));
                    below.send(part(piece.drive, piece.offset_on_drive, piece.bytes), payload);
                }
            }
        }
    }

    fn prefetch(&self, lpn: Lpn, _: Op, below: &Below) {
        let (drive, lpn) = self.0.locate(lpn);
        below.prefetch(drive, lpn);
    }

    fn owner(&self, member: usize, lpn: Lpn) -> Option<Lpn> {
        self.0.owner(member, lpn)
    }

    fn locate(&self, lpn: Lpn) -> Option<(usize, Lpn)> {
        Some(self.0.locate(lpn))
    }
}
