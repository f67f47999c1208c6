//! Random requests, turned into ones that a zoned drive accepts.

use flashlane_device::{Device, InitialState};
use flashlane_workload::{Op, Request};
use rand::Rng;

/// Writes go to a write pointer, some as appends. Trims become resets and finishes.
pub fn in_zones(requests: &[Request], device: &Device, rng: &mut impl Rng) -> Vec<Request> {
    let (layout, unit_bytes) = (device.zones().unwrap(), u64::from(device.logical_page_bytes()));
    let (zone_bytes, capacity_bytes) = (layout.size * unit_bytes, layout.capacity * unit_bytes);
    let starts_full = matches!(device.initial.state, InitialState::Full | InitialState::Aged);
    let mut pointers = vec![0; layout.count as usize];
    if starts_full {
        pointers[..(device.filled_pages() / layout.capacity) as usize].fill(capacity_bytes);
    }
    let mut accepted = Vec::new();
    for &request in requests {
        let is_active = |zone: &usize| (1..capacity_bytes).contains(&pointers[*zone]);
        let active: Vec<_> = (0..pointers.len()).filter(is_active).collect();
        let mut zone = (request.offset_bytes / capacity_bytes) as usize % pointers.len();
        if request.op != Op::Read && active.len() == layout.max_active as usize {
            zone = active[zone % active.len()];
        }
        let start_bytes = zone as u64 * zone_bytes;
        let mut push = |op, within_bytes, size_bytes| {
            accepted.push(Request {
                op,
                offset_bytes: start_bytes + within_bytes,
                size_bytes,
                ..request
            });
        };
        match request.op {
            Op::Read => {
                let within_bytes = request.offset_bytes % capacity_bytes;
                let left_bytes = device.addressable_bytes() - start_bytes - within_bytes;
                push(Op::Read, within_bytes, request.size_bytes.min(left_bytes));
            }
            Op::Trim if rng.random() => {
                push(Op::Finish, 0, 0);
                pointers[zone] = capacity_bytes;
            }
            Op::Trim => {
                push(
                    Op::Reset,
                    0,
                    request.size_bytes.min(device.addressable_bytes() - start_bytes),
                );
                let zones = request.size_bytes.div_ceil(zone_bytes).max(1) as usize;
                pointers.iter_mut().skip(zone).take(zones).for_each(|it| *it = 0);
            }
            _ => {
                if pointers[zone] == capacity_bytes {
                    push(Op::Reset, 0, 0);
                    pointers[zone] = 0;
                }
                let size_bytes = request
                    .size_bytes
                    .next_multiple_of(unit_bytes)
                    .min(capacity_bytes - pointers[zone]);
                push(if rng.random() { Op::Write } else { Op::Append }, pointers[zone], size_bytes);
                pointers[zone] += size_bytes;
            }
        }
    }
    accepted
}
