//! Whose data a logical page holds.

use std::ops::Range;

use flashlane_base::store::LpnTable;
use flashlane_base::{Error, Lpn};
use flashlane_host::AddressSpace;
use flashlane_workload::Request;

pub enum Owners {
    /// Ranges are apart, so a page belongs to the tenant of its range. They are in order.
    ByRange(Vec<(Range<Lpn>, u16)>),
    /// A page belongs to the tenant that wrote it last. The table holds that tenant's number plus one.
    ByWriter(LpnTable),
}

impl Owners {
    /// `ranges` has each tenant's bytes, in a run of at most so many `requests`.
    pub fn new(
        ranges: &[Range<u64>],
        addresses: &AddressSpace,
        requests: u64,
    ) -> Result<Owners, Error> {
        let mut sorted: Vec<_> = ranges.iter().map(|it| addresses.pages_of(it)).zip(0..).collect();
        sorted.sort_by_key(|(pages, _)| pages.start);
        if sorted.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start) {
            return Ok(Owners::ByRange(sorted));
        }
        Ok(Owners::ByWriter(LpnTable::new(addresses.user_pages(), ranges.len() as u64, requests)?))
    }

    #[inline]
    pub fn note_write(&mut self, request: &Request, tenant: u16, addresses: &AddressSpace) {
        if let Owners::ByWriter(table) = self {
            addresses
                .lpns(addresses.split(request))
                .for_each(|it| table.set(it, u64::from(tenant) + 1));
        }
    }

    #[inline]
    pub fn of(&self, lpn: Lpn) -> Option<u16> {
        match self {
            Owners::ByRange(ranges) => {
                let (pages, tenant) = ranges.get(ranges.partition_point(|it| it.0.end <= lpn))?;
                (pages.start <= lpn).then_some(*tenant)
            }
            Owners::ByWriter(table) => (table.get(lpn) as u16).checked_sub(1),
        }
    }
}
