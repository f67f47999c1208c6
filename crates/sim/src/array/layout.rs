//! Where an array keeps the host's bytes.
//!
//! A stripe is one chunk on each drive, all at the same offset. If a drive is not a whole number of
//! chunks, the last stripe has shorter ones. Parity rotates as in Linux's left-symmetric layout: it
//! starts on the last drive and moves one down with each stripe, and the data follows it.

use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_device::Device;
use flashlane_workload::Request;

#[derive(Debug, Clone, Copy)]
pub struct Layout {
    pub drives: usize,
    pub page_bytes: u64,
    data_drives: u64,
    chunk_bytes: u64,
    drive_bytes: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Stripe {
    pub number: u64,
    /// Its first byte, for the host and on each drive.
    pub start: u64,
    pub start_on_drive: u64,
    pub chunk_bytes: u64,
    /// The host's bytes in it.
    pub data_bytes: u64,
    /// The drive of its parity. The chunks of data are on the drives after it, and round.
    pub parity: usize,
    drives: usize,
}

/// The bytes that a request has in one chunk.
#[derive(Debug, Clone, Copy)]
pub struct Piece {
    pub drive: usize,
    pub offset_on_drive: u64,
    /// For the host.
    pub offset: u64,
    pub bytes: u64,
}

#[inline(always)]
pub fn bytes_of(request: &Request) -> Range<u64> {
    request.offset_bytes..request.offset_bytes + request.size_bytes
}

/// The same request for other bytes.
#[inline(always)]
pub fn over(bytes: Range<u64>, request: &Request) -> Request {
    Request { offset_bytes: bytes.start, size_bytes: bytes.end - bytes.start, ..*request }
}

impl Piece {
    #[inline(always)]
    pub fn on_drive(&self) -> Range<u64> {
        self.offset_on_drive..self.offset_on_drive + self.bytes
    }
}

impl Layout {
    /// `None` if every drive has all the data.
    pub fn of(device: &Device) -> Option<Layout> {
        let page_bytes = u64::from(device.logical_page_bytes());
        (device.array.drives > 1 && device.array.level != 1).then(|| Layout {
            drives: device.array.drives as usize,
            page_bytes,
            data_drives: device.array.data_drives().into(),
            chunk_bytes: device.chunk_bytes(),
            drive_bytes: device.member_pages() * page_bytes,
        })
    }

    pub fn has_parity(&self) -> bool {
        self.data_drives < self.drives as u64
    }

    #[inline(always)]
    pub fn stripe(&self, number: u64) -> Stripe {
        let start_on_drive = number * self.chunk_bytes;
        let chunk_bytes = self.chunk_bytes.min(self.drive_bytes - start_on_drive);
        let turn = if self.has_parity() { number % self.drives as u64 } else { 0 };
        Stripe {
            number,
            start: start_on_drive * self.data_drives,
            start_on_drive,
            chunk_bytes,
            data_bytes: chunk_bytes * self.data_drives,
            parity: self.drives - 1 - turn as usize,
            drives: self.drives,
        }
    }

    /// The stripe that holds a byte of the host's.
    #[inline(always)]
    pub fn stripe_at(&self, offset: u64) -> Stripe {
        self.stripe(offset / (self.chunk_bytes * self.data_drives))
    }

    /// The stripes that hold some bytes of the host's, each with those that it holds.
    #[inline(always)]
    pub fn stripes(self, mut bytes: Range<u64>) -> impl Iterator<Item = (Stripe, Range<u64>)> {
        std::iter::from_fn(move || {
            let stripe = (!bytes.is_empty()).then(|| self.stripe_at(bytes.start))?;
            let end = bytes.end.min(stripe.end());
            Some((stripe, std::mem::replace(&mut bytes.start, end)..end))
        })
    }

    /// The pieces of some bytes of the host's, each with its stripe.
    #[inline(always)]
    pub fn pieces(self, mut bytes: Range<u64>) -> impl Iterator<Item = (Stripe, Piece)> {
        std::iter::from_fn(move || {
            let stripe = (!bytes.is_empty()).then(|| self.stripe_at(bytes.start))?;
            let piece = stripe.piece(bytes.clone());
            bytes.start += piece.bytes;
            Some((stripe, piece))
        })
    }

    /// The whole stripes within some bytes of the host's, if there are any.
    pub fn whole_stripes_in(&self, bytes: &Range<u64>) -> Option<Range<u64>> {
        let [first, last] = [bytes.start, bytes.end - 1].map(|it| self.stripe_at(it));
        let start = if bytes.start == first.start { first.start } else { first.end() };
        let end = if bytes.end == last.end() { last.end() } else { last.start };
        (start < end).then_some(start..end)
    }

    /// Where some whole stripes lie on each drive.
    pub fn on_every_drive(&self, stripes: &Range<u64>) -> Range<u64> {
        stripes.start / self.data_drives..stripes.end / self.data_drives
    }

    /// The updates of parity that a change of some bytes of a stripe takes, each as its bytes of
    /// the host's and of the parity. There are two if the end of one chunk and the start of the
    /// next have no page of parity in common.
    #[inline(always)]
    pub fn updates(
        self,
        stripe: Stripe,
        bytes: Range<u64>,
    ) -> impl Iterator<Item = (Range<u64>, Range<u64>)> {
        let first = stripe.piece(bytes.clone());
        let (columns, rest) = (first.on_drive(), bytes.start + first.bytes..bytes.end);
        let rest_columns = stripe.start_on_drive..stripe.start_on_drive + rest.end - rest.start;
        let (one, other) = if rest.is_empty() {
            ((bytes, columns), None)
        } else if self.pages_of(&rest_columns).end < self.pages_of(&columns).start {
            ((bytes.start..rest.start, columns), Some((rest, rest_columns)))
        } else {
            ((bytes, stripe.start_on_drive..columns.end), None)
        };
        std::iter::once(one).chain(other)
    }

    /// The pages that hold any of these bytes.
    #[inline(always)]
    pub fn pages_of(&self, bytes: &Range<u64>) -> Range<u64> {
        bytes.start / self.page_bytes..bytes.end.div_ceil(self.page_bytes)
    }

    /// How many of a drive's bytes come before a byte of the host's, or before the end. Parity
    /// counts once its whole stripe does.
    pub fn drive_bytes_before(&self, offset: u64, drive: usize) -> u64 {
        if offset >= self.drive_bytes * self.data_drives {
            return self.drive_bytes;
        }
        let stripe = self.stripe_at(offset);
        let chunk_start = stripe.start + stripe.place_of(drive) * stripe.chunk_bytes;
        stripe.start_on_drive + offset.saturating_sub(chunk_start).min(stripe.chunk_bytes)
    }

    #[inline(always)]
    pub fn page_at(&self, offset: u64) -> Lpn {
        Lpn(offset / self.page_bytes)
    }

    /// The drive that holds a page of the host's, and its page there.
    pub fn locate(&self, lpn: Lpn) -> (usize, Lpn) {
        let offset = lpn.0 * self.page_bytes;
        let piece = self.stripe_at(offset).piece(offset..offset + 1);
        (piece.drive, self.page_at(piece.offset_on_drive))
    }

    /// The host's page that a drive's page holds. Parity goes with the first page that it covers.
    pub fn owner(&self, drive: usize, lpn: Lpn) -> Option<Lpn> {
        let offset = Some(lpn.0 * self.page_bytes).filter(|&it| it < self.drive_bytes)?;
        let stripe = self.stripe(offset / self.chunk_bytes);
        let chunk_start = stripe.place_of(drive) % self.data_drives * stripe.chunk_bytes;
        Some(self.page_at(stripe.start + chunk_start + offset - stripe.start_on_drive))
    }
}

impl Stripe {
    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.start + self.data_bytes
    }

    /// The place of a drive's chunk in the stripe, where parity is last.
    fn place_of(&self, drive: usize) -> u64 {
        ((drive + self.drives - 1 - self.parity) % self.drives) as u64
    }

    /// The first piece of some of its bytes.
    #[inline(always)]
    pub fn piece(&self, bytes: Range<u64>) -> Piece {
        let within = bytes.start - self.start;
        let (place, column) = (within / self.chunk_bytes, within % self.chunk_bytes);
        let drive = self.parity + 1 + place as usize;
        Piece {
            drive: if drive < self.drives { drive } else { drive - self.drives },
            offset_on_drive: self.start_on_drive + column,
            offset: bytes.start,
            bytes: (bytes.end - bytes.start).min(self.chunk_bytes - column),
        }
    }

    #[inline(always)]
    pub fn pieces(self, mut bytes: Range<u64>) -> impl Iterator<Item = Piece> {
        std::iter::from_fn(move || {
            let piece = (!bytes.is_empty()).then(|| self.piece(bytes.clone()))?;
            bytes.start += piece.bytes;
            Some(piece)
        })
    }
}
