//! Drawing requests.

use rand::{Rng, SeedableRng};
use rand_distr::Binomial;

use super::arrivals::Arrivals;
use super::coverage::Coverage;
use super::locality::{Choice, Locality, Run};
use super::pattern::{OffsetSampler, Pattern, Space};
use super::random::Random;
use super::size::SizeSampler;
use super::spec::Spec;
use crate::zoning::ZoneHost;
use crate::{Draw, Op, Request};

/// An endless draw of requests, in order of arrival from time 0.
pub struct Stream {
    read_share: f64,
    trim_share: f64,
    zoned: Option<Zoned>,
    arrivals: Arrivals,
    mean_gap_ns: u64,
    clock_ns: u64,
    space: Space,
    offsets: OffsetSampler,
    coverage: Option<Coverage>,
    sizes: [SizeSampler; 2],
    localities: [Option<Locality>; 2],
    // A generator for each purpose, so that changing the addresses, say, changes nothing else.
    time_random: Random,
    op_random: Random,
    size_random: Random,
    address_random: Random,
}

struct Zoned {
    host: ZoneHost,
    /// Whether it fills one zone after another, and not several at once.
    is_sequential: bool,
    writes: bool,
    /// A zone is written in whole logical blocks.
    block_bytes: u64,
}

impl Stream {
    pub fn new(spec: &Spec, draw: Draw) -> Self {
        let mut seeds = Random::seed_from_u64(spec.seed.unwrap_or(draw.seed));
        // Popular places stay where they are from round to round, as a replayed trace's do.
        let layout_key: u64 = seeds.random();
        let mut seeds = Random::seed_from_u64(seeds.random::<u64>() ^ u64::from(draw.round));
        let mut next_random = || Random::from_rng(&mut seeds);

        let align_bytes = spec.align_bytes();
        // `check_fits` refuses a span too small for a request; unchecked, it must not panic.
        let mut span_bytes = spec.span_bytes(draw.capacity_bytes);
        let zoned = draw.zones.map(|zones| {
            let count = (span_bytes / zones.size_bytes).clamp(1, zones.count);
            span_bytes = count * zones.capacity_bytes;
            let mut host = ZoneHost::new(zones, 0..count, |zone| zone < zones.initially_full);
            // A round does not know where the one before left the write pointers.
            if draw.round > 0 && spec.writes() {
                host.reset_all();
            }
            let is_sequential = spec.habits[1].pattern == Pattern::Sequential;
            Zoned {
                host,
                is_sequential,
                writes: spec.writes(),
                block_bytes: draw.page_bytes.into(),
            }
        });
        let span_bytes = span_bytes.max(spec.least_span_bytes());
        let space = Space { span_bytes, align_bytes };
        let mean_bytes = spec.mean_bytes();
        let earlier_rounds_bytes = f64::from(draw.round) * spec.requests as f64 * mean_bytes;
        let habits = spec.habits.each_ref();
        let patterns = habits.map(|habits| habits.pattern);
        Self {
            read_share: spec.read_share,
            trim_share: spec.trim_share,
            zoned,
            arrivals: spec.arrivals,
            mean_gap_ns: spec.mean_gap_ns,
            clock_ns: 0,
            space,
            offsets: OffsetSampler::new(
                patterns,
                space,
                mean_bytes,
                layout_key,
                earlier_rounds_bytes as u64,
            ),
            sizes: habits.map(|habits| SizeSampler::new(&habits.sizes, align_bytes, span_bytes)),
            localities: habits.map(Locality::new),
            time_random: next_random(),
            op_random: next_random(),
            size_random: next_random(),
            address_random: next_random(),
            coverage: spec
                .footprint
                // One sequence touches every page by itself.
                .filter(|_| patterns != [Pattern::Sequential; 2])
                .map(|footprint| Coverage::new(footprint, space, mean_bytes, &mut next_random())),
        }
    }

    /// Stops drawing times and, unless they steer the writes, reads. Returns how many requests now
    /// stand for `requests`.
    pub fn leave_out_reads(&mut self, requests: u64) -> u64 {
        (self.arrivals, self.mean_gap_ns) = (Arrivals::Fixed, 0);
        if self.coverage.is_some() || self.zoned.is_some() || self.offsets.share_a_sequence() {
            return requests;
        }
        let other_share = 1.0 - std::mem::take(&mut self.read_share);
        self.trim_share /= other_share;
        self.op_random.sample(Binomial::new(requests, other_share).expect("it is a share"))
    }

    /// Appends the next `count` requests.
    pub fn fill(&mut self, batch: &mut Vec<Request>, count: usize) {
        match self.zoned.take() {
            None => batch.extend((0..count).map(|_| self.next_request())),
            Some(mut zoned) => {
                batch.extend((0..count).map(|_| self.next_in_zones(&mut zoned)));
                self.zoned = Some(zoned);
            }
        }
    }

    fn next_in_zones(
        &mut self,
        Zoned { host, is_sequential, writes, block_bytes }: &mut Zoned,
    ) -> Request {
        loop {
            if let Some(request) = host.take() {
                return request;
            }
            let request = self.next_request();
            let whole = Request {
                size_bytes: request.size_bytes.next_multiple_of(*block_bytes),
                ..request
            };
            match request.op {
                Op::Read if *writes => host.read(request),
                Op::Read => host.read_anywhere(request),
                Op::Write if *is_sequential => host.write_next(whole),
                Op::Write => host.write(whole),
                _ => host.trim(request),
            }
        }
    }

    #[inline]
    fn next_request(&mut self) -> Request {
        let arrival_ns = self.clock_ns;
        let gap_ns = self.arrivals.draw_gap_ns(self.mean_gap_ns, &mut self.time_random);
        self.clock_ns = arrival_ns.saturating_add(gap_ns);
        let op_draw: f64 = self.op_random.random();
        let kind = usize::from(op_draw >= self.read_share);
        let size_bytes = self.sizes[kind].draw(&mut self.size_random);
        let offset_bytes = self.next_offset(kind, size_bytes);
        let op =
            if op_draw >= 1.0 - self.trim_share { Op::Trim } else { [Op::Read, Op::Write][kind] };
        Request { arrival_ns, offset_bytes, size_bytes, op, hint: 0 }
    }

    fn next_offset(&mut self, kind: usize, size_bytes: u64) -> u64 {
        let random = &mut self.address_random;
        let locality = &mut self.localities[kind];
        let choice = locality.as_mut().map_or(Choice::Elsewhere, |it| it.choose(random));
        let (mut lane, (mut offset_bytes, coldness)) = match choice {
            Choice::Continue(run) => (run.lane, (self.space.after(run.end_bytes, size_bytes), 0.0)),
            Choice::Repeat { offset_bytes } => {
                (None, (self.space.fit(offset_bytes, size_bytes), 0.0))
            }
            Choice::Elsewhere => (None, self.offsets.draw(kind, size_bytes, random)),
        };
        // The coldest draws give way first, so that popular pages keep their share.
        if let Some(coverage) = &mut self.coverage
            && coverage.lead() < coldness
        {
            let untouched = coverage.untouched_offset(size_bytes, random);
            (lane, offset_bytes) = (Some(untouched.0), untouched.1);
        }
        let end_bytes = offset_bytes + size_bytes;
        if let (Some(coverage), Some(lane)) = (&mut self.coverage, lane) {
            coverage.touch(lane, offset_bytes, end_bytes);
        }
        if let Some(locality) = locality {
            locality.remember(offset_bytes, Run { end_bytes, lane });
        }
        offset_bytes
    }
}
