//! What a request does to an array's drives when there is no clock, for fast-forward.

use flashlane_base::Error;
use flashlane_workload::{Op, Request};

use super::layout::{Layout, bytes_of, over};

/// Calls `play` with each drive's share of an extent. The reads that update parity are left out.
/// Without a layout, the drives are mirrors.
pub fn spread(
    layout: Option<Layout>,
    drives: usize,
    extent: &Request,
    play: &mut dyn FnMut(usize, &Request) -> Result<(), Error>,
) -> Result<(), Error> {
    let Some(layout) = layout else {
        return (0..drives).try_for_each(|drive| play(drive, extent));
    };
    let mut ends = [bytes_of(extent), 0..0];
    if let Some(whole) = layout.whole_stripes_in(&ends[0]).filter(|_| extent.op == Op::Trim) {
        let on_drives = over(layout.on_every_drive(&whole), extent);
        (0..drives).try_for_each(|drive| play(drive, &on_drives))?;
        ends = [ends[0].start..whole.start, whole.end..ends[0].end];
    }
    for (stripe, bytes) in ends.into_iter().flat_map(|bytes| layout.stripes(bytes)) {
        for piece in stripe.pieces(bytes.clone()) {
            play(piece.drive, &over(piece.on_drive(), extent))?;
        }
        if layout.has_parity() && extent.op != Op::Read {
            for (_, columns) in layout.updates(stripe, bytes) {
                play(stripe.parity, &Request { op: Op::Write, ..over(columns, extent) })?;
            }
        }
    }
    Ok(())
}
