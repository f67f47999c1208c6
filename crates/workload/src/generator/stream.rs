//! Drawing requests.

use rand::{Rng, SeedableRng};

use super::arrivals::Arrivals;
use super::coverage::Coverage;
use super::locality::{Choice, Locality, Run};
use super::pattern::{OffsetSampler, Pattern, Space};
use super::random::Random;
use super::size::SizeSampler;
use super::spec::Spec;
use crate::{Draw, Op, Request};

/// An endless draw of requests, in order of arrival from time 0.
pub struct Stream {
    read_share: f64,
    arrivals: Arrivals,
    mean_gap_ns: u64,
    clock_ns: u64,
    space: Space,
    offsets: OffsetSampler,
    coverage: Option<Coverage>,
    sizes: [SizeSampler; 2],
    localities: [Option<Locality>; 2],
    // One for each purpose, so that changing the addresses, say, leaves all else as it was.
    time_random: Random,
    op_random: Random,
    size_random: Random,
    address_random: Random,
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
        let span_bytes = spec.span_bytes(draw.capacity_bytes).max(spec.least_span_bytes());
        let space = Space { span_bytes, align_bytes };
        let mean_bytes = spec.mean_bytes();
        let earlier_rounds_bytes = f64::from(draw.round) * spec.requests as f64 * mean_bytes;
        let habits = spec.habits.each_ref();
        let patterns = habits.map(|habits| habits.pattern);
        Self {
            read_share: spec.read_share,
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

    /// Appends the next `count` requests.
    pub fn fill(&mut self, batch: &mut Vec<Request>, count: usize) {
        batch.extend((0..count).map(|_| self.next_request()));
    }

    fn next_request(&mut self) -> Request {
        let arrival_ns = self.clock_ns;
        let gap_ns = self.arrivals.draw_gap_ns(self.mean_gap_ns, &mut self.time_random);
        self.clock_ns = arrival_ns.saturating_add(gap_ns);
        let kind = usize::from(self.op_random.random::<f64>() >= self.read_share);
        let size_bytes = self.sizes[kind].draw(&mut self.size_random);
        let offset_bytes = self.next_offset(kind, size_bytes);
        let op = [Op::Read, Op::Write][kind];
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
