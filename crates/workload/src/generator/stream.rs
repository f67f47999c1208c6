//! Drawing requests.

use std::collections::VecDeque;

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

/// Requests that are drawn at a time for a zoned drive.
const ZONED_BATCH: usize = 32;

/// An endless draw of requests, in order of arrival from time 0.
pub struct Stream {
    read_share: f64,
    trim_share: f64,
    /// Leaving out the reads would change the writes, which identical rounds must repeat.
    keeps_reads: bool,
    zoned: Option<Zoned>,
    flush_every: Option<u64>,
    unflushed_writes: u64,
    arrivals: Arrivals,
    mean_gap_ns: u64,
    clock_ns: u64,
    space: Space,
    offsets: OffsetSampler,
    coverage: Option<Coverage>,
    sizes: [SizeSampler; 2],
    localities: [Option<Locality>; 2],
    // A generator for each purpose, so that changing the addresses, say, changes nothing else. A
    // batch can thus be drawn one field at a time, in loops whose state stays in registers.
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
    /// Requests that the host has not yet fitted to its zones.
    drawn: VecDeque<Request>,
}

impl Stream {
    pub fn new(spec: &Spec, draw: Draw) -> Self {
        let mut seeds = Random::seed_from_u64(spec.seed.unwrap_or(draw.seed));
        // Popular places stay where they are from round to round, as a replayed trace's do.
        let layout_key: u64 = seeds.random();
        let round = if spec.has_identical_rounds { 0 } else { draw.round };
        let mut seeds = Random::seed_from_u64(seeds.random::<u64>() ^ u64::from(round));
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
                drawn: VecDeque::new(),
            }
        });
        let span_bytes = span_bytes.max(spec.least_span_bytes());
        let space = Space { span_bytes, align_bytes };
        let mean_bytes = spec.mean_bytes();
        let earlier_rounds_bytes = f64::from(round) * spec.requests as f64 * mean_bytes;
        let habits = spec.habits.each_ref();
        let patterns = habits.map(|habits| habits.pattern);
        Self {
            read_share: spec.read_share,
            trim_share: spec.trim_share,
            keeps_reads: spec.has_identical_rounds,
            zoned,
            flush_every: spec.flush_every,
            unflushed_writes: 0,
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

    /// Stops drawing times: every request then arrives at once.
    pub fn leave_out_times(&mut self) {
        (self.arrivals, self.mean_gap_ns) = (Arrivals::Fixed, 0);
    }

    /// Stops drawing reads, unless they steer the writes. Returns how many requests now stand for
    /// `requests`.
    pub fn leave_out_reads(&mut self, requests: u64) -> u64 {
        if self.keeps_reads
            || self.coverage.is_some()
            || self.zoned.is_some()
            || self.offsets.share_a_sequence()
        {
            return requests;
        }
        let other_share = 1.0 - std::mem::take(&mut self.read_share);
        self.trim_share /= other_share;
        self.op_random.sample(Binomial::new(requests, other_share).expect("it is a share"))
    }

    /// Replaces `batch` with the next `count` requests, and the flushes that follow them.
    pub fn fill(&mut self, batch: &mut Vec<Request>, count: usize) {
        batch.resize(count, Request::default());
        match self.zoned.take() {
            None => self.draw(batch),
            Some(mut zoned) => {
                batch.fill_with(|| self.next_in_zones(&mut zoned));
                self.zoned = Some(zoned);
            }
        }
        if let Some(every) = self.flush_every {
            self.add_flushes(batch, every);
        }
    }

    /// A flush covers only the writes that have completed, so it comes halfway to the next request.
    fn add_flushes(&mut self, batch: &mut Vec<Request>, every: u64) {
        let drawn = std::mem::take(batch);
        let last_ns = self.zoned.as_ref().map_or(self.clock_ns, |zoned| {
            zoned.host.peek().or(zoned.drawn.front()).map_or(self.clock_ns, |it| it.arrival_ns)
        });
        for (index, request) in drawn.iter().enumerate() {
            batch.push(*request);
            self.unflushed_writes += u64::from(request.op == Op::Write);
            if self.unflushed_writes == every {
                let next_ns = drawn.get(index + 1).map_or(last_ns, |it| it.arrival_ns);
                batch.push(Request::flush(request.arrival_ns.midpoint(next_ns)));
                self.unflushed_writes = 0;
            }
        }
    }

    fn next_in_zones(
        &mut self,
        Zoned { host, is_sequential, writes, block_bytes, drawn }: &mut Zoned,
    ) -> Request {
        loop {
            if let Some(request) = host.take() {
                return request;
            }
            let Some(request) = drawn.pop_front() else {
                drawn.resize(ZONED_BATCH, Request::default());
                self.draw(drawn.make_contiguous());
                continue;
            };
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

    fn draw(&mut self, batch: &mut [Request]) {
        self.draw_times(batch);
        self.draw_ops(batch);
        self.draw_sizes(batch);
        self.draw_offsets(batch);
    }

    fn draw_times(&mut self, batch: &mut [Request]) {
        let (arrivals, mean_gap_ns) = (self.arrivals, self.mean_gap_ns);
        let (mut clock_ns, mut random) = (self.clock_ns, self.time_random.clone());
        for request in batch {
            request.arrival_ns = clock_ns;
            clock_ns = clock_ns.saturating_add(arrivals.draw_gap_ns(mean_gap_ns, &mut random));
        }
        (self.clock_ns, self.time_random) = (clock_ns, random);
    }

    fn draw_ops(&mut self, batch: &mut [Request]) {
        let (first_write, first_trim) = (self.read_share, 1.0 - self.trim_share);
        let op_of = |roll: f64| {
            let op = if roll >= first_write { Op::Write } else { Op::Read };
            if roll >= first_trim { Op::Trim } else { op }
        };
        let (lowest, highest) = (op_of(0.0), op_of(1f64.next_down()));
        if lowest == highest {
            return batch.iter_mut().for_each(|request| request.op = lowest);
        }
        let mut random = self.op_random.clone();
        batch.iter_mut().for_each(|request| request.op = op_of(random.random()));
        self.op_random = random;
    }

    fn draw_sizes(&mut self, batch: &mut [Request]) {
        match self.sizes.each_ref().map(SizeSampler::fixed_bytes) {
            [Some(bytes), other] if other == Some(bytes) => {
                batch.iter_mut().for_each(|request| request.size_bytes = bytes);
            }
            _ => batch.iter_mut().for_each(|request| {
                request.size_bytes = self.sizes[habits_of(request)].draw(&mut self.size_random);
            }),
        }
    }

    fn draw_offsets(&mut self, batch: &mut [Request]) {
        let has_memory = self.coverage.is_some() || self.localities.iter().any(Option::is_some);
        if has_memory || !self.offsets.are_uniform() {
            for request in batch {
                request.offset_bytes = self.next_offset(habits_of(request), request.size_bytes);
            }
            return;
        }
        let (space, mut random) = (self.space, self.address_random.clone());
        for request in batch {
            request.offset_bytes = space.anywhere(request.size_bytes, &mut random);
        }
        self.address_random = random;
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

/// Which of a pair of habits a request follows: those of reads, or those of writes and trims.
fn habits_of(request: &Request) -> usize {
    usize::from(request.op != Op::Read)
}
