//! Functional mode, in which an FTL's own code preconditions and fast-forwards a drive.
//!
//! Nothing is busy, no time passes and nothing is counted in a result. So every transaction ends
//! at once as a plain command, and dynamic allocation goes round the planes in turn.

use std::collections::VecDeque;

use flashlane_base::store::Prefetch;
use flashlane_base::{Fault, Lpn, PlaneId, Ppa};
use flashlane_nand::Operation;
use flashlane_policy::allocation::{Allocator, RoundRobin, Turns};

use crate::allocation::{DynamicAllocation, GcStep};
use crate::flash::Flash;
use crate::transaction::{Cause, Data, Transaction};

/// How many writes ahead an L2P entry is prefetched. Half way there, it says what else to fetch.
const LOOKAHEAD: usize = 32;

#[derive(Clone)]
pub struct Functional {
    planes: RoundRobin,
    /// Set if allocation goes on from its cursors.
    turns: Option<Turns>,
    /// Erases cause wear in the course of a run, and not in the initial state.
    wears: bool,
    /// Programs that wait for [`Flash::settle`].
    unplaced: Vec<(Lpn, Data)>,
    unplaced_tags: Vec<u32>,
    /// The FTL's tags of transactions that have ended, each with what it read.
    ended: VecDeque<(u32, Data)>,
    programs: u64,
    erases: u64,
}

impl Flash {
    /// Stops the clock, on flash that is at rest. Without a `seed`, this is for the initial state.
    pub fn enter_functional_mode(&mut self, seed: Option<u64>) {
        assert!(self.context.queued.is_empty(), "the flash is at rest");
        let (geometry, scheduler) = (self.context.geometry, &self.scheduler);
        self.functional = Some(Box::new(Functional {
            planes: RoundRobin::new(&geometry, scheduler.classes().clone(), &scheduler.priority),
            turns: seed.map(|seed| Turns::new(geometry, Some(seed))),
            wears: seed.is_some(),
            unplaced: Vec::new(),
            unplaced_tags: Vec::new(),
            ended: VecDeque::new(),
            programs: 0,
            erases: 0,
        }));
    }

    /// Has the strategy's own cursors place the initial state, which the run then goes on from.
    pub fn follow_cursors(&mut self) {
        if !self.has_allocator() {
            self.mode().turns = Some(Turns::new(self.context.geometry, None));
        }
    }

    pub fn leave_functional_mode(&mut self) {
        self.functional = None;
        self.context.has_asked_ftl = true;
        self.scheduler.adopt_classes(&mut self.context);
    }

    #[inline(always)]
    pub fn is_functional(&self) -> bool {
        self.functional.is_some()
    }

    #[inline(always)]
    fn mode(&mut self) -> &mut Functional {
        self.functional.as_mut().expect("the flash is in functional mode")
    }

    /// The pages programmed since functional mode began.
    pub fn programs(&self) -> u64 {
        self.functional.as_ref().map_or(0, |mode| mode.programs)
    }

    /// The blocks erased since functional mode began.
    pub fn erases(&self) -> u64 {
        self.functional.as_ref().map_or(0, |mode| mode.erases)
    }

    fn has_allocator(&self) -> bool {
        self.scheduler.allocator.is_some()
    }

    /// Whether pages in order go round all the planes, and in the same order each time.
    pub fn has_fixed_round(&self) -> bool {
        !self.has_allocator() && !self.scheduler.classes().are_confined()
    }

    /// The planes of the first logical pages, one round of them.
    pub fn round_of_planes(&mut self) -> Result<Vec<PlaneId>, Fault> {
        (0..self.context.geometry.planes())
            .map(|lpn| self.next_plane(Lpn(lpn.into()), |_| true))
            .collect()
    }

    /// How many sets of planes the strategy's static levels make.
    pub fn allocation_classes(&self) -> u32 {
        self.scheduler.classes().count()
    }

    /// Where the strategy would put a write, for an FTL that computes its initial state.
    #[inline]
    pub fn next_plane(
        &mut self,
        lpn: Lpn,
        has_room: impl Fn(PlaneId) -> bool,
    ) -> Result<PlaneId, Fault> {
        let planes = &mut self.mode().planes;
        planes.next_plane(planes.class_of(lpn), has_room).ok_or_else(|| no_room(lpn))
    }

    /// Tells the checkers that a block is programmed up to this page, outside every count.
    #[inline]
    pub fn fill_block(&mut self, last_page: Ppa) {
        self.context.probes.ask(|probe| probe.block_filled(last_page));
    }

    /// Counts programs that are not submitted, because no probe follows their data.
    #[inline]
    pub fn pass_over_programs(&mut self, pages: u32) {
        self.mode().programs += u64::from(pages);
    }

    /// The FTL's tag of the next transaction that has ended in functional mode.
    #[inline]
    pub fn pop_functional(&mut self) -> Option<(u32, Data)> {
        self.mode().ended.pop_front()
    }

    /// Places the programs that name no page, each followed by the GC that it calls for.
    #[inline(always)]
    pub fn settle<F: DynamicAllocation + ?Sized>(&mut self, ftl: &mut F) -> Result<(), Fault> {
        if self.mode().unplaced.is_empty() { Ok(()) } else { self.place_all(ftl) }
    }

    fn place_all<F: DynamicAllocation + ?Sized>(&mut self, ftl: &mut F) -> Result<(), Fault> {
        let mut writes = std::mem::take(&mut self.mode().unplaced);
        for (index, &(lpn, data)) in writes.iter().enumerate() {
            if let Some(&(coming, _)) = writes.get(index + LOOKAHEAD) {
                ftl.prefetch_placing(coming, Prefetch::Far);
                ftl.prefetch_placing(writes[index + LOOKAHEAD / 2].0, Prefetch::Near);
            }
            let class = if self.has_allocator() {
                self.ask_allocator(lpn)
            } else {
                self.mode().planes.class_of(lpn)
            };
            let mode = self.functional.as_mut().expect("the flash is in functional mode");
            let has_room = |plane| ftl.has_room(plane, lpn);
            let in_turn = mode.turns.as_mut().and_then(|turns| {
                let (classes, cursors, layout) = self.scheduler.classes_and_cursors();
                turns.next_plane(class, classes, cursors, layout)
            });
            let plane = match in_turn
                .filter(|&plane| has_room(plane))
                .or_else(|| mode.planes.next_plane(class, has_room))
            {
                Some(plane) => plane,
                None => self.make_room(lpn, class, ftl)?,
            };
            let (block, page) = ftl.place(plane, lpn);
            self.run_at_once(Transaction::program(Ppa { plane, block, page }, data, Cause::Host));
            self.collect(plane, ftl);
        }
        // A page that went to another plane may have given its old one something to collect.
        while let Some((plane, _)) = ftl.pop_urgency_change() {
            self.collect(plane, ftl);
        }
        writes.clear();
        let mode = self.mode();
        mode.ended.extend(mode.unplaced_tags.drain(..).map(|ftl_tag| (ftl_tag, Data::NONE)));
        mode.unplaced = writes;
        Ok(())
    }

    /// The class that the allocation policy gives a write.
    #[inline(never)]
    fn ask_allocator(&mut self, lpn: Lpn) -> u32 {
        let Allocator { policy, assignments } =
            self.scheduler.allocator.as_deref_mut().expect("it has one");
        if assignments.assign(lpn, policy.allocate(lpn, None)) {
            let modes = self.functional.iter_mut();
            modes.for_each(|mode| {
                mode.planes.start_over(&self.context.geometry, assignments.classes())
            });
        }
        assignments.class_of(lpn)
    }

    /// A plane that was full of valid pages has not been written to, so has not collected.
    #[cold]
    fn make_room<F: DynamicAllocation + ?Sized>(
        &mut self,
        lpn: Lpn,
        class: u32,
        ftl: &mut F,
    ) -> Result<PlaneId, Fault> {
        self.context.geometry.all_planes().for_each(|plane| self.collect(plane, ftl));
        self.mode()
            .planes
            .next_plane(class, |plane| ftl.has_room(plane, lpn))
            .ok_or_else(|| no_room(lpn))
    }

    #[inline(always)]
    fn collect<F: DynamicAllocation + ?Sized>(&mut self, plane: PlaneId, ftl: &mut F) {
        while ftl.begin_gc_of(plane) {
            self.empty_victims(plane, ftl);
        }
    }

    /// Runs the collection that has begun, and any round of wear levelling that it earns.
    #[inline(never)]
    fn empty_victims<F: DynamicAllocation + ?Sized>(&mut self, plane: PlaneId, ftl: &mut F) {
        let (die, wears) = (self.scheduler.layout.of_plane(plane).die, self.mode().wears);
        while let Some((step, cause)) = ftl.next_gc_step(die, u32::MAX, false) {
            match step {
                GcStep::Moves { pages, .. } if self.context.probes.is_empty() => {
                    self.pass_over_programs(pages.len() as u32)
                }
                GcStep::Moves { from, pages, to } => {
                    for (page, &source) in (to.page..).zip(pages) {
                        let data = self.context.probes.page_contents(from.page(source.into()));
                        self.run_at_once(Transaction::program(Ppa { page, ..to }, data, cause));
                    }
                }
                GcStep::Copyback { .. } => unreachable!("no copyback was allowed"),
                GcStep::Erase(victims) => {
                    victims
                        .iter()
                        .for_each(|&victim| self.run_at_once(Transaction::erase(victim, cause)));
                    ftl.erased(die, wears);
                    if !wears {
                        return;
                    }
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn run_at_once(&mut self, transaction: Transaction) {
        let (context, Transaction { at, ftl_tag, .. }) = (&mut self.context, transaction);
        let mode = self.functional.as_mut().expect("the flash is in functional mode");
        if transaction.is_unplaced {
            mode.unplaced_tags.extend(ftl_tag);
            return mode.unplaced.push((transaction.lpn, transaction.data));
        }
        let (wears, mut data) = (mode.wears, Data::NONE);
        match transaction.operation {
            Operation::Read => data = context.probes.page_contents(at),
            Operation::Program | Operation::Copyback => mode.programs += 1,
            Operation::OneShot => {
                let geometry = &context.geometry;
                mode.programs += u64::from(geometry.wordline_pages(geometry.cell_mode(at)));
            }
            Operation::Erase => {
                mode.erases += 1;
                if wears {
                    context.array.wear_down(at.pba());
                    context
                        .errors
                        .iter_mut()
                        .for_each(|it| it.model.erased(at.pba(), context.now_ns));
                }
            }
        }
        context.probes.ask(move |probe| probe.functional(&transaction, wears));
        mode.ended.extend(ftl_tag.map(|ftl_tag| (ftl_tag, data)));
    }
}

#[cold]
fn no_room(lpn: Lpn) -> Fault {
    Fault::new("no-room", format!("the initial state has no room for logical page {lpn}"))
}
