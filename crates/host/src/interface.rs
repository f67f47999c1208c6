//! The host interface: queue slots, the checks of a request, zones, the controller and the link.
//!
//! These are first in, first out, so a command's time to be ready is known as soon as it starts.

mod above;

use std::collections::VecDeque;

use flashlane_base::store::Timers;
use flashlane_base::{Diagnostic, Setting};
use flashlane_flash::Flash;
use flashlane_ftl::ZoneLayout;
use flashlane_workload::{MAX_REQUEST_BYTES, Op, Request};

use crate::command::{Command, Commands};
use crate::controller::{Controller, ControllerSettings};
use crate::counters::HostCounters;
use crate::device::{Completion, Status};
use crate::settings::HostSettings;
use crate::split::{AddressSpace, PageRun};
use crate::zone_turns::ZoneTurns;
use crate::zones::Claim;

/// While this many pages are in flight no request enters, which bounds the simulator's memory.
const MAX_PAGES_IN_FLIGHT: u64 = 1 << 20;

#[derive(Clone)]
pub struct HostInterface {
    pub counters: HostCounters,
    pub(crate) addresses: AddressSpace,
    /// The host's clock. The cache and the flash may be a little ahead of it.
    pub(crate) now_ns: u64,
    pub(crate) last_completion_ns: u64,
    pub(crate) controller: Controller,
    /// When each started command will be ready: reads, and all others.
    pub(crate) arriving: [Timers<u32>; 2],
    pub(crate) turns: Option<Box<ZoneTurns>>,
    pub(crate) outstanding: u32,
    admitted: u64,
    slots: u32,
    pages_in_flight: u64,
    /// `None` if the drive pays no attention to hints.
    highest_hint: Option<u8>,
    /// A read or write with a lower hint is checked only for its size. None is on a zoned drive.
    checked_from_hint: u16,
    /// Why each rejected command that still holds its slot was refused.
    rejections: VecDeque<Diagnostic>,
}

impl HostInterface {
    pub fn new(
        settings: &HostSettings,
        controller: &ControllerSettings,
        addresses: AddressSpace,
        highest_hint: Option<u8>,
        zones: Option<ZoneLayout>,
    ) -> HostInterface {
        HostInterface {
            counters: HostCounters::default(),
            addresses,
            now_ns: 0,
            last_completion_ns: 0,
            controller: Controller::new(controller),
            arriving: Default::default(),
            turns: zones.map(|layout| Box::new(ZoneTurns::new(layout, addresses.page_bytes()))),
            outstanding: 0,
            admitted: 0,
            slots: settings.queue_depth,
            pages_in_flight: 0,
            highest_hint,
            checked_from_hint: if zones.is_some() {
                0
            } else {
                u16::from(highest_hint.unwrap_or(0)) + 1
            },
            rejections: VecDeque::new(),
        }
    }

    pub fn addresses(&self) -> &AddressSpace {
        &self.addresses
    }

    pub fn admitted(&self) -> u64 {
        self.admitted
    }

    /// Gives an empty zone so many units, for the initial state.
    pub fn preload_zone(&mut self, zone: u32, units: u64) {
        self.turns.iter_mut().for_each(|turns| _ = turns.preload(zone, units));
    }

    #[inline(always)]
    pub fn has_slot(&self) -> bool {
        self.outstanding < self.slots && self.pages_in_flight < MAX_PAGES_IN_FLIGHT
    }

    /// Gives a request its slot and its record. Returns the record, if the command may start now.
    #[inline(always)]
    pub(crate) fn admit(
        &mut self,
        request: &Request,
        queue: u32,
        commands: &mut Commands,
        flash: &mut Flash,
    ) -> Option<u32> {
        if self.is_plain(request) {
            return Some(self.enter(
                request,
                self.addresses.split(request),
                queue,
                commands,
                flash,
            ));
        }
        self.admit_with_checks(request, queue, commands, flash)
    }

    #[inline(never)]
    fn admit_with_checks(
        &mut self,
        request: &Request,
        queue: u32,
        commands: &mut Commands,
        flash: &mut Flash,
    ) -> Option<u32> {
        let (claim, offset_bytes) = match self.check(request) {
            Ok(accepted) => accepted,
            Err(why) => {
                self.rejections.push_back(self.about_next(request, why));
                let id = self.enter(request, PageRun::default(), queue, commands, flash);
                commands.records[id].is_rejected = true;
                commands.complete_at(id, Op::Trim, self.now_ns);
                return None;
            }
        };
        let request = &Request { offset_bytes, ..*request };
        let id = self.enter(request, self.run_of(request), queue, commands, flash);
        match self.turns.as_mut().zip(claim) {
            Some((turns, claim)) => turns.claim(id, claim).then_some(id),
            None => Some(id),
        }
    }

    /// Whether a request is a read or a write that is valid without further checks.
    #[inline(always)]
    fn is_plain(&self, request: &Request) -> bool {
        matches!(request.op, Op::Read | Op::Write)
            && u16::from(request.hint) < self.checked_from_hint
            && request.size_bytes <= MAX_REQUEST_BYTES.into()
    }

    /// The pages of a valid request. Only data and short trims have any.
    #[inline]
    fn run_of(&self, request: &Request) -> PageRun {
        let has_pages = request.op.carries_data()
            || request.op == Op::Trim && self.addresses.long_trim(request).is_none();
        if has_pages { self.addresses.split(request) } else { PageRun::default() }
    }

    /// Names the request that is about to be admitted in the reason for refusing it.
    fn about_next(&self, request: &Request, why: Diagnostic) -> Diagnostic {
        let (number, op) = (self.admitted + 1, request.op.name());
        why.about(format!("request {number} ({op} at offset {})", request.offset_bytes))
    }

    /// What a valid request does to the zones, and its offset, which for an append is the one that it is given.
    fn check(&mut self, request: &Request) -> Result<(Option<Claim>, u64), Diagnostic> {
        let Request { op, hint, size_bytes, .. } = *request;
        if op.carries_data() && size_bytes > MAX_REQUEST_BYTES.into() {
            let problem =
                format!("its {size_bytes} bytes are more than the 1 GiB of the largest request");
            return Err(Diagnostic::new("request-too-large", problem).remedy("split it"));
        }
        match self.highest_hint {
            Some(highest) if hint > highest && op == Op::Write => {
                let problem =
                    format!("its hint is {hint}, and the drive's handles go up to {highest}");
                let settings = [Setting::to("ftl.superblock.handles", hint)];
                return Err(Diagnostic::new("hint-out-of-range", problem)
                    .suggest("use a lower hint, or {}", settings));
            }
            Some(_) => {}
            None => self.counters.ignored_hints += u64::from(hint > 0 && op == Op::Write),
        }
        match &mut self.turns {
            // A flush belongs to no zone.
            _ if op == Op::Flush => Ok((Some(Claim::default()), 0)),
            Some(turns) => {
                turns.zones.accept(request).map(|(claim, offset_bytes)| (Some(claim), offset_bytes))
            }
            None if op.is_zone_op() => {
                let problem = format!("it is a zone {}, and this drive has no zones", op.name());
                let settings =
                    [Setting::to("ftl.kind", "zoned"), Setting::named("ftl.zoned.host_layer")];
                Err(Diagnostic::new("not-a-zoned-drive", problem).suggest(
                    "run it on a zoned drive: the preset zns, or {}, without {}",
                    settings,
                ))
            }
            None => Ok((None, request.offset_bytes)),
        }
    }

    #[inline(always)]
    fn enter(
        &mut self,
        request: &Request,
        run: PageRun,
        queue: u32,
        commands: &mut Commands,
        flash: &mut Flash,
    ) -> u32 {
        let (Request { arrival_ns, offset_bytes, size_bytes, op, hint, fua, tenant }, number) =
            (*request, self.admitted);
        self.admitted += 1;
        self.outstanding += 1;
        self.pages_in_flight += u64::from(run.pages);
        flash.probes().tell(move |probe| probe.request_admitted(number, request, queue));
        let is_append = op == Op::Append;
        commands.records.insert(Command {
            number,
            arrival_ns,
            offset_bytes,
            size_bytes,
            run,
            queue,
            tenant,
            parts_left: run.pages + 1,
            op: if is_append { Op::Write } else { op },
            hint,
            is_append,
            is_fua: fua,
            ..Command::default()
        })
    }

    /// Passes a command through the controller and, if it is a write, the link. Returns when it
    /// will leave the controller.
    #[inline(always)]
    pub(crate) fn start(&mut self, id: u32, commands: &mut Commands, flash: &mut Flash) -> u64 {
        let (command, now_ns) = (&mut commands.records[id], self.now_ns);
        let Command { number, op, size_bytes, .. } = *command;
        let exit_ns =
            self.controller.process(now_ns, if command.is_append { Op::Append } else { op });
        flash.probes().tell(move |probe| probe.request_started(number, now_ns, exit_ns));
        command.ready_ns = exit_ns;
        if let Some(link) = commands.link.as_mut().filter(|_| op == Op::Write && size_bytes > 0) {
            let ready_ns = link.carry(exit_ns, size_bytes, false);
            flash.probes().tell(move |probe| probe.link_crossed(number, ready_ns - exit_ns));
            command.ready_ns = ready_ns;
        }
        exit_ns
    }

    /// Hands the host the command that completes first, and frees its slot.
    #[inline(always)]
    pub(crate) fn deliver(
        &mut self,
        commands: &mut Commands,
        flash: &mut Flash,
    ) -> (u32, Completion) {
        let (end_ns, id) = commands.pop_finished();
        let command = &mut commands.records[id];
        let Command { number, op, arrival_ns, queue, offset_bytes, size_bytes, run, .. } = *command;
        let (latency_ns, pages, is_fua) = (end_ns - arrival_ns, run.pages, command.is_fua);
        let mut status = Status::Success;
        if command.is_rejected {
            status =
                Status::Rejected(Box::new(self.rejections.pop_front().expect("it has its reason")));
            flash.probes().tell(move |probe| probe.request_rejected(number));
        } else {
            let counters = &mut self.counters.by_op[op as usize];
            counters.latency.record(latency_ns);
            counters.bytes += size_bytes;
            counters.pages += u64::from(pages);
            self.counters.fua_writes += u64::from(is_fua);
            self.counters.wrapped +=
                u64::from(self.addresses.wraps(offset_bytes, size_bytes) && self.turns.is_none());
            flash.probes().ask(move |probe| probe.request_completed(number, end_ns));
        }
        self.outstanding -= 1;
        self.pages_in_flight -= u64::from(pages);
        self.last_completion_ns = end_ns;
        let op = if command.is_append { Op::Append } else { op };
        command.is_delivered = true;
        if command.programs_left == 0 {
            commands.records.release(id);
        }
        (
            id,
            Completion {
                number,
                op,
                is_fua,
                status,
                arrival_ns,
                latency_ns,
                queue,
                offset_bytes,
                size_bytes,
                pages,
            },
        )
    }
}
