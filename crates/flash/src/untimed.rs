//! The port without a clock, on which an FTL's own code sets up, ages and fast-forwards a drive.
//!
//! The rules about addresses hold, but nothing is busy, no time passes and nothing is counted in a
//! result. So every command is a plain one, and late-bound writes go round the planes in turn.

use std::collections::VecDeque;

use flashlane_base::store::Prefetch;
use flashlane_base::{DieId, Fault, Lpn, PlaneId, Ppa};
use flashlane_nand::{Array, Operation, Violation};
use flashlane_policy::allocation::{Allocator, RoundRobin, Turns};

use crate::late_binding::{GcStep, LateBinding};
use crate::port::{Answer, FlashPort};
use crate::probe::{Probes, Wait};
use crate::work::{Cause, Data, Ticket, Work};

/// How many writes ahead a map entry is fetched. Half way there, it says what else to fetch.
const LOOKAHEAD: usize = 32;

pub struct Untimed<'a> {
    array: &'a mut Array,
    probes: &'a mut Probes,
    /// For the tickets that an FTL still held when the clock stopped.
    answers: &'a mut VecDeque<Answer>,
    planes: RoundRobin,
    allocator: Option<&'a mut Allocator>,
    /// In the course of a run, when erases also cause wear.
    turns: Option<Turns<'a>>,
    /// Programs that wait for [`Untimed::settle`], and the tokens that they report.
    late_bound: Vec<(Lpn, Data)>,
    late_tokens: Vec<u32>,
    /// The tokens of work that has ended, each with what it read.
    ended: VecDeque<(u32, Data)>,
    violation: Option<Violation>,
    programs: u64,
    erases: u64,
}

impl<'a> Untimed<'a> {
    pub(crate) fn new(
        array: &'a mut Array,
        probes: &'a mut Probes,
        answers: &'a mut VecDeque<Answer>,
        planes: RoundRobin,
        allocator: Option<&'a mut Allocator>,
    ) -> Self {
        let (late_bound, ended) = (Vec::new(), VecDeque::new());
        Untimed {
            array,
            probes,
            answers,
            planes,
            allocator,
            turns: None,
            late_bound,
            late_tokens: Vec::new(),
            ended,
            violation: None,
            programs: 0,
            erases: 0,
        }
    }

    pub(crate) fn in_mid_run(self, turns: Turns<'a>) -> Self {
        Untimed { turns: Some(turns), ..self }
    }

    fn wears(&self) -> bool {
        self.turns.is_some()
    }

    pub fn programs(&self) -> u64 {
        self.programs
    }

    pub fn erases(&self) -> u64 {
        self.erases
    }

    pub fn has_allocator(&self) -> bool {
        self.allocator.is_some()
    }

    /// Whether pages in order go round all the planes, and in the same order each time.
    pub fn has_fixed_round(&self) -> bool {
        self.allocator.is_none() && !self.planes.classes().are_confined()
    }

    pub fn allocates_dynamically(&self) -> bool {
        !self.planes.classes().are_planes()
    }

    /// Where the strategy would put a write, for an FTL that draws its state.
    #[inline]
    pub fn next_plane(
        &mut self,
        lpn: Lpn,
        has_room: impl Fn(PlaneId) -> bool,
    ) -> Result<PlaneId, Fault> {
        self.planes.next_plane(self.planes.class_of(lpn), has_room).ok_or_else(|| no_room(lpn))
    }

    /// Marks the pages of a block up to this one as programmed, outside every count.
    pub fn fill_block(&mut self, last_page: Ppa) {
        if let Err(violation) = self.array.program_untimed(last_page) {
            self.violation.get_or_insert(violation);
        }
    }

    /// Counts programs that leave no trace, because later ones of their blocks follow and no probe
    /// follows the data.
    pub fn pass_over_programs(&mut self, pages: u32) {
        self.programs += u64::from(pages);
    }

    /// The token of the next work that has ended, for the FTL to hear.
    pub fn pop_ended(&mut self) -> Option<(u32, Data)> {
        self.ended.pop_front()
    }

    /// Places the late-bound writes, each followed by the GC that it calls for. Fails if any work so
    /// far has broken a rule.
    #[inline]
    pub fn settle<B: LateBinding>(&mut self, binding: &mut B) -> Result<(), Fault> {
        if !self.late_bound.is_empty() {
            self.place_all(binding)?;
        }
        self.violation.map_or(Ok(()), |violation| Err(violation.into()))
    }

    fn place_all<B: LateBinding>(&mut self, binding: &mut B) -> Result<(), Fault> {
        let mut writes = std::mem::take(&mut self.late_bound);
        for (index, &(lpn, data)) in writes.iter().enumerate() {
            if let Some(&(coming, _)) = writes.get(index + LOOKAHEAD) {
                binding.prefetch_placing(coming, Prefetch::Far);
                binding.prefetch_placing(writes[index + LOOKAHEAD / 2].0, Prefetch::Near);
            }
            let class = if self.allocator.is_some() {
                self.allocate(lpn)
            } else {
                self.planes.class_of(lpn)
            };
            let has_room = |plane| binding.has_room(plane, lpn);
            let in_turn =
                self.turns.as_mut().and_then(|it| it.next_plane(class, self.array.layout()));
            let plane = match in_turn
                .filter(|&it| has_room(it))
                .or_else(|| self.planes.next_plane(class, has_room))
            {
                Some(plane) => plane,
                None => self.make_room(lpn, class, binding)?,
            };
            self.run(Work::program(binding.place(plane, lpn), data, Cause::Host));
            self.collect(plane, binding);
        }
        // A page that went to another plane may have given its old one something to collect.
        while let Some(plane) = binding.pop_urgency_change() {
            self.collect(plane, binding);
        }
        self.ended.extend(self.late_tokens.drain(..).map(|token| (token, Data::NONE)));
        writes.clear();
        self.late_bound = writes;
        Ok(())
    }

    /// The class that the allocation policy gives a write.
    #[inline(never)]
    fn allocate(&mut self, lpn: Lpn) -> u32 {
        let Some(Allocator { policy, assignments }) = &mut self.allocator else {
            return self.planes.class_of(lpn);
        };
        let target = policy.allocate(lpn, None);
        if assignments.assign(lpn, target) {
            self.planes.start_over(self.array.geometry(), assignments.classes());
        }
        assignments.class_of(lpn)
    }

    /// A plane that was full of valid pages has not been written to, so has not collected.
    #[cold]
    fn make_room<B: LateBinding>(
        &mut self,
        lpn: Lpn,
        class: u32,
        binding: &mut B,
    ) -> Result<PlaneId, Fault> {
        self.array.geometry().all_planes().for_each(|plane| self.collect(plane, binding));
        self.planes
            .next_plane(class, |plane| binding.has_room(plane, lpn))
            .ok_or_else(|| no_room(lpn))
    }

    #[inline(always)]
    fn collect<B: LateBinding>(&mut self, plane: PlaneId, binding: &mut B) {
        while binding.begin_gc_of(plane) {
            let die = self.array.layout().of_plane(plane).die;
            self.empty_victim(die, binding);
            // A collection may earn a round of wear levelling.
            while self.wears() && binding.next_gc_step(die, false).is_some() {
                self.empty_victim(die, binding);
            }
        }
    }

    #[inline(never)]
    fn empty_victim<B: LateBinding>(&mut self, die: DieId, binding: &mut B) {
        // Unless data is followed, all that lasts of the moves to one block is the last.
        while !self.probes.follow_data()
            && let Some((last_page, pages)) = binding.move_run(die)
        {
            self.pass_over_programs(pages);
            self.fill_block(last_page);
        }
        loop {
            match binding.next_gc_step(die, false) {
                Some((GcStep::Move { from }, cause)) => {
                    let to = binding.place_moved(from).expect("nothing overwrites it meanwhile");
                    // Of all work, this is the one that takes data from one page to another.
                    self.run(Work::copyback(from, to, cause));
                }
                Some((GcStep::Erase(victims), cause)) => {
                    victims.iter().for_each(|&victim| self.run(Work::erase(victim, cause)));
                    return binding.erased(die, self.wears());
                }
                _ => unreachable!("a victim's pages move, and then it is erased"),
            }
        }
    }

    #[inline(always)]
    fn run(&mut self, work: Work) {
        let done = match work.operation {
            Operation::Read => Ok(()),
            Operation::Program | Operation::Copyback => {
                self.programs += 1;
                self.array.program_untimed(work.at)
            }
            Operation::OneShot => {
                let pages = self.array.geometry().pages_per_wordline;
                self.programs += u64::from(pages);
                self.array.program_untimed(Ppa { page: work.at.page + pages - 1, ..work.at })
            }
            Operation::Erase => {
                self.erases += 1;
                self.array.erase_untimed(work.at.pba(), self.turns.is_some())
            }
        };
        if let Err(violation) = done {
            self.violation.get_or_insert(violation);
        }
        let mut data = work.data;
        if !self.probes.is_empty() {
            let mut seen = work;
            self.probes.tell(|probe| probe.untimed(&mut seen));
            data = seen.data;
        }
        if let Some(token) = work.token {
            self.ended.push_back((token, data));
        }
    }
}

#[cold]
fn no_room(lpn: Lpn) -> Fault {
    Fault::new("no-room", format!("the initial state has no room for logical page {lpn}"))
}

impl FlashPort for Untimed<'_> {
    fn now_ns(&self) -> u64 {
        0
    }

    #[inline(always)]
    fn submit(&mut self, work: Work) {
        if work.is_late_bound {
            self.late_tokens.extend(work.token);
            self.late_bound.push((work.lpn, work.data));
        } else {
            self.run(work);
        }
    }

    fn answer(&mut self, ticket: Ticket, data: Data) {
        if ticket != Ticket::NOBODY {
            self.answers.push_back(Answer { ticket, data, unwritten: false });
        }
    }

    fn answer_unwritten(&mut self, _: Ticket) {}

    fn waited(&mut self, _: Ticket, _: u64, _: Wait) {}

    fn widen_last_read(&mut self, _: u16) -> bool {
        false
    }

    fn probes(&mut self) -> &mut Probes {
        self.probes
    }
}
