//! A time in the cells: one for all pages, or one for each page type.

use flashlane_base::Diagnostic;
use flashlane_base::keys::{Codec, duration, list_items};
use serde_json::Value;

/// The most page types, which is more than the bits of any cell.
pub const MAX_PAGE_TYPES: u32 = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CellTimes {
    by_type_ns: [u64; MAX_PAGE_TYPES as usize],
    /// The length of the list, or 0 for one time.
    listed: u32,
}

impl CellTimes {
    pub const fn uniform(time_ns: u64) -> CellTimes {
        CellTimes { by_type_ns: [time_ns; MAX_PAGE_TYPES as usize], listed: 0 }
    }

    /// A time for each page type. `None` unless there are from one to [`MAX_PAGE_TYPES`].
    pub fn by_type(times_ns: &[u64]) -> Option<CellTimes> {
        let mut by_type_ns = [0; MAX_PAGE_TYPES as usize];
        by_type_ns.get_mut(..times_ns.len())?.copy_from_slice(times_ns);
        (!times_ns.is_empty()).then_some(CellTimes { by_type_ns, listed: times_ns.len() as u32 })
    }

    /// The number of page types, if the times were given as a list.
    pub fn listed(&self) -> Option<u32> {
        (self.listed > 0).then_some(self.listed)
    }

    /// The time for the page of this number in its block.
    #[inline(always)]
    pub fn of_page_ns(&self, page: u32) -> u64 {
        match page.checked_rem(self.listed) {
            None => self.by_type_ns[0],
            Some(page_type) => self.by_type_ns[page_type as usize],
        }
    }

    /// The time of a one-shot program of a wordline: the one time, or the sum of a list.
    pub fn one_shot_ns(&self) -> u64 {
        self.given_ns().iter().sum()
    }

    pub fn mean_ns(&self) -> u64 {
        self.one_shot_ns() / self.given_ns().len() as u64
    }

    fn given_ns(&self) -> &[u64] {
        &self.by_type_ns[..self.listed.max(1) as usize]
    }

    pub(crate) fn codec() -> Codec<CellTimes> {
        let Codec { accepts, choices, parse, show } = duration();
        let parse = move |text: &str| {
            let Some(items) = list_items(text) else { return parse(text).map(CellTimes::uniform) };
            let times_ns = items.map(&parse).collect::<Result<Vec<_>, _>>()?;
            CellTimes::by_type(&times_ns).ok_or_else(|| {
                Diagnostic::new("bad-value", format!("'{text}' has {} times", times_ns.len()))
                    .remedy("give one time, or a list with one for each page of a wordline")
            })
        };
        let show = move |times: &CellTimes| match times.listed() {
            None => show(&times.by_type_ns[0]),
            Some(_) => Value::from_iter(times.given_ns().iter().map(&show)),
        };
        let accepts = format!("{accepts}, or a list with one for each page type");
        Codec { accepts, choices, parse: Box::new(parse), show: Box::new(show) }
    }
}
