//! The stretches of a stack's capacity that a request covers.

use flashlane_host::AddressSpace;
use flashlane_workload::{Op, Request};

/// A request goes on from the start when it passes the end. A trim covers only whole pages, and
/// none twice. A flush is its own extent, and any other request without a size has none.
pub fn extents(
    request: &Request,
    addresses: &AddressSpace,
) -> impl Iterator<Item = Request> + use<> {
    let (request, page_bytes) = (*request, u64::from(addresses.page_bytes()));
    let capacity_bytes = addresses.user_pages() * page_bytes;
    let Request { op, mut offset_bytes, size_bytes: mut left_bytes, .. } = request;
    if op == Op::Trim {
        let end = offset_bytes.saturating_add(left_bytes) / page_bytes;
        let first = offset_bytes.div_ceil(page_bytes).min(end);
        offset_bytes = first * page_bytes;
        left_bytes = ((end - first) * page_bytes).min(capacity_bytes);
    }
    offset_bytes %= capacity_bytes;
    let data = std::iter::from_fn(move || {
        let size_bytes = left_bytes.min(capacity_bytes - offset_bytes);
        left_bytes -= size_bytes;
        let offset_bytes = std::mem::take(&mut offset_bytes);
        (size_bytes > 0 && op != Op::Flush).then_some(Request {
            offset_bytes,
            size_bytes,
            ..request
        })
    });
    (op == Op::Flush).then_some(request).into_iter().chain(data)
}
