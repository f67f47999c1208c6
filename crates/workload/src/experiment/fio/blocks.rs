//! The sizes of a job's requests: `bs`, `bsrange` and `bssplit`.

use rand::Rng as _;

use super::values::{Kilo, Parsed, fill_percentages, percentage, range};
use crate::generator::Random;

#[derive(Debug, Clone, PartialEq)]
pub enum Blocks {
    /// Any multiple of the first, or the second.
    Range(u64, u64),
    /// Sizes with their percentages, from the rarest. The last also gets what the others leave.
    Split(Vec<(u64, u64)>),
}

impl Blocks {
    pub fn fixed(text: &str, kilo: Kilo) -> Parsed<Self> {
        size(text, kilo).map(|bytes| Self::Range(bytes, bytes))
    }

    pub fn range(text: &str, kilo: Kilo) -> Parsed<Self> {
        range(text, |end| size(end, kilo)).map(|(least, most)| Self::Range(least, most))
    }

    pub fn split(text: &str, kilo: Kilo) -> Parsed<Self> {
        let entries = text.split(':').map(|entry| entry.split_once('/').unwrap_or((entry, "")));
        let entries =
            entries.map(|(bytes, percent)| Ok((size(bytes, kilo)?, percentage(percent)?)));
        let (sizes, given): (Vec<_>, Vec<_>) = entries.collect::<Parsed<_>>()?;
        let mut sizes: Vec<_> = sizes.into_iter().zip(fill_percentages(&given)?).collect();
        sizes.sort_by_key(|&(_, percent)| percent);
        if sizes.last().is_some_and(|&(_, percent)| percent == 0) {
            return Err("a list of at most 100 sizes".into());
        }
        Ok(Self::Split(sizes))
    }

    /// The least size and the greatest.
    pub fn bounds(&self) -> (u64, u64) {
        match self {
            &Self::Range(least, most) => (least, most),
            Self::Split(sizes) => sizes.iter().fold((u64::MAX, 0), |(least, most), &(bytes, _)| {
                (least.min(bytes), most.max(bytes))
            }),
        }
    }

    /// Where sizes vary, only one that fits the room is drawn, and `None` says that none does.
    #[inline]
    pub fn draw(&self, room_bytes: u64, random: &mut Random) -> Option<u64> {
        let (least, most) = self.bounds();
        let rounded = |bytes: u64| (bytes / least * least).min(most);
        if least == most {
            return Some(least);
        }
        match self {
            Self::Range(..) => (room_bytes >= least).then(|| {
                let span = if room_bytes >= most { most } else { room_bytes / least * least };
                rounded(least + random.random_range(0..span))
            }),
            Self::Split(sizes) => {
                let fits = |&(bytes, percent): &(u64, u64)| percent > 0 && bytes <= room_bytes;
                // A size that does not fit passes its turn to the next. Past the last that fits,
                // fio draws again.
                let last = sizes.iter().rposition(fits)?;
                let is_final = last + 1 == sizes.len();
                let total = if is_final { 100 } else { sizes[..=last].iter().map(|it| it.1).sum() };
                let (draw, mut sum) = (random.random_range(0..total), 0);
                let found = sizes.iter().find(|entry| {
                    sum += entry.1;
                    draw < sum && fits(entry)
                });
                Some(rounded(found.unwrap_or(&sizes[last]).0))
            }
        }
    }
}

fn size(text: &str, kilo: Kilo) -> Parsed<u64> {
    kilo.int_in(text, 1..=1 << 60).map_err(|_| "a size above 0, such as 4k".into())
}
