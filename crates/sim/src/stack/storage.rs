//! What a simulation runs on, and what a stack's members are: a drive, or a stack.
//!
//! Planes, and so blocks, dies and channels, are numbered on from one drive to the next.

use std::borrow::Cow;

use flashlane_base::{Error, Fault, Lpn, Pba, Ppa};
use flashlane_flash::{Probe, Probes};
use flashlane_ftl::{BlockUse, GcMode, StreamUse, ZoneLog};
use flashlane_host::{
    Completion, Device, Drive, FunctionalDrive, Halt, HostCounters, HostInterface, Wake,
};
use flashlane_policy::report::Reporter;
use flashlane_workload::{Op, Request};

use super::front::Stack;
use crate::driver::{Initiator, drive};
use crate::functional_rounds::Functional;
use crate::host_layer::FunctionalLog;

#[derive(Clone)]
pub enum Storage {
    Drive(Box<Drive>),
    Stack(Box<Stack>),
}

/// The same expression for either kind.
macro_rules! either {
    ($storage:expr, $it:ident => $body:expr) => {
        match $storage {
            Storage::Drive($it) => $body,
            Storage::Stack($it) => $body,
        }
    };
}

/// The same, for what a drive under the reservation scheduler does in its own way.
macro_rules! scheduled {
    ($storage:expr, $it:ident => $body:expr) => {
        match $storage {
            Storage::Drive($it) => match $it.unbuffered() {
                Some(mut $it) => $body,
                None => $body,
            },
            Storage::Stack($it) => $body,
        }
    };
}

impl Storage {
    /// Runs a host against it, as [`drive`] does. Afterwards all drives are at the same time.
    pub fn run(
        &mut self,
        host: &mut impl Initiator,
        until_ns: u64,
        horizon_ns: u64,
    ) -> Result<Halt, Error> {
        let halt = either!(self, it => drive(&mut **it, host, until_ns, horizon_ns))?;
        if let Storage::Stack(stack) = self {
            stack.synchronize();
            std::iter::from_fn(|| stack.pop_completion()).try_for_each(|it| host.complete(it))?;
        }
        Ok(halt)
    }

    /// Brings all drives to the same time, which `advance` does not.
    pub fn synchronize(&mut self) {
        if let Storage::Stack(stack) = self {
            stack.synchronize();
        }
    }

    #[inline(always)]
    pub(super) fn end_instant(&mut self) -> u64 {
        scheduled!(self, it => it.end_instant())
    }

    /// Runs its own work, such as GC, to its end or at most to a time.
    pub fn settle(&mut self, until_ns: u64) -> Halt {
        either!(self, it => it.settle(until_ns))
    }

    /// The drive, if there is no layer above it.
    pub fn as_drive(&mut self) -> Option<&mut Drive> {
        match self {
            Storage::Drive(drive) => Some(drive),
            Storage::Stack(_) => None,
        }
    }

    pub fn drives(&self) -> Vec<&Drive> {
        match self {
            Storage::Drive(drive) => vec![drive],
            Storage::Stack(stack) => stack.members().flat_map(Storage::drives).collect(),
        }
    }

    pub fn drives_mut(&mut self) -> Vec<&mut Drive> {
        match self {
            Storage::Drive(drive) => vec![drive],
            Storage::Stack(stack) => stack.members_mut().flat_map(Storage::drives_mut).collect(),
        }
    }

    /// The log of each drive's host layer. There are none, or as many as drives.
    pub fn logs(&self) -> Vec<&ZoneLog> {
        let Storage::Stack(stack) = self else { return Vec::new() };
        stack.layer.log().into_iter().chain(stack.members().flat_map(Storage::logs)).collect()
    }

    pub fn logs_mut(&mut self) -> Vec<&mut ZoneLog> {
        let Storage::Stack(stack) = self else { return Vec::new() };
        let below = stack.below.members.iter_mut().flat_map(|it| it.storage.logs_mut());
        stack.layer.log_mut().into_iter().chain(below).collect()
    }

    /// Each drive in functional mode, as [`FunctionalDrive::new`] gives it.
    pub(crate) fn stop_clock(&mut self, seed: u64) -> Vec<Functional<'_>> {
        let stack = match self {
            Storage::Drive(drive) => {
                return vec![Functional { drive: FunctionalDrive::new(drive, seed), log: None }];
            }
            Storage::Stack(stack) => &mut **stack,
        };
        let members = stack.below.members.iter_mut();
        let mut drives = Vec::from_iter(members.flat_map(|it| it.storage.stop_clock(seed)));
        if let Some(log) = stack.layer.log_mut() {
            // The log is about to move data where the shadow map cannot follow.
            stack.below.shadow.iter_mut().for_each(|shadow| shadow.forget_data());
            drives[0].log = Some(FunctionalLog::new(log));
        }
        drives
    }

    pub fn host(&self) -> &HostInterface {
        either!(self, it => &it.interface)
    }

    pub fn host_counters(&mut self) -> &mut HostCounters {
        either!(self, it => &mut it.interface.counters)
    }

    /// The probes that hear of the host's requests.
    pub fn probes(&mut self) -> &mut Probes {
        match self {
            Storage::Drive(drive) => drive.ftl_and_flash().1.probes(),
            Storage::Stack(stack) => &mut stack.probes,
        }
    }

    /// What all drives' probes of one kind have seen. `add` gets each further drive's, and its number.
    pub fn combined<P: Probe + Clone>(&mut self, add: fn(&mut P, &P, u32)) -> Option<P> {
        let drives = self.drives_mut().into_iter();
        let mut probes = drives.filter_map(|it| it.ftl_and_flash().1.probes().find::<P>());
        let mut all = probes.next()?.clone();
        probes.zip(1..).for_each(|(probe, number)| add(&mut all, probe, number));
        Some(all)
    }

    /// Takes away every checker and log.
    pub fn stop_watching(&mut self) {
        *self.probes() = Probes::default();
        if let Storage::Stack(stack) = self {
            (stack.below.shadow, stack.below.paths) = (None, None);
            stack.members_mut().for_each(Storage::stop_watching);
        }
    }

    /// Fails once any checker has objected.
    pub fn verdict(&mut self) -> Result<(), Fault> {
        if let Storage::Stack(stack) = self {
            stack.members_mut().try_for_each(Storage::verdict)?;
            stack.below.fault.clone().map_or(Ok(()), Err)?;
        }
        self.probes().verdict()
    }

    /// For when no event is pending.
    pub fn audit(&self) -> Result<(), Fault> {
        if let Storage::Stack(stack) = self {
            stack.members().try_for_each(Storage::audit)?;
        }
        either!(self, it => it.audit())
    }

    /// Whether any drive or layer is moving data or erasing to make room.
    #[inline]
    pub fn is_collecting(&self) -> bool {
        either!(self, it => it.is_collecting())
    }

    /// Returns false, with nothing changed, if there is no GC that can be started or deferred.
    pub fn set_gc(&mut self, mode: GcMode) -> bool {
        either!(self, it => it.set_gc(mode))
    }

    /// Whether any drive has worn out.
    pub fn is_worn_out(&self) -> bool {
        match self {
            Storage::Drive(drive) => drive.flash().is_worn_out(),
            Storage::Stack(stack) => stack.members().any(Storage::is_worn_out),
        }
    }

    /// Visits the policies that add figures to results, each with the member of an array that has it.
    pub fn each_reporter(&mut self, visit: &mut dyn FnMut(Option<usize>, &mut dyn Reporter)) {
        match self {
            Storage::Drive(drive) => {
                let (ftl, flash) = drive.ftl_and_flash();
                ftl.reporters().into_iter().for_each(|it| visit(None, it));
                flash.reporters().for_each(|it| visit(None, it));
                drive.cache.reporters().for_each(|it| visit(None, it));
            }
            Storage::Stack(stack) => {
                stack.layer.reporters().into_iter().for_each(|it| visit(None, it));
                let is_array = stack.below.members.len() > 1;
                for (index, member) in stack.members_mut().enumerate() {
                    member.each_reporter(&mut |_, it| visit(is_array.then_some(index), it));
                }
            }
        }
    }

    /// The page of the flash that holds a logical page, on drives of so many planes.
    pub fn locate(&self, lpn: Lpn, planes: u32) -> Option<Ppa> {
        match self {
            Storage::Drive(drive) => drive.ftl().locate(lpn),
            Storage::Stack(stack) => {
                let (member, lpn) = stack.layer.locate(lpn)?;
                let at = stack.below.members[member].storage.locate(lpn, planes)?;
                Some(Ppa { plane: at.plane + member as u32 * planes, ..at })
            }
        }
    }

    /// The blocks of drives of so many planes.
    pub fn blocks(&self, planes: u32) -> Vec<BlockUse> {
        let logs = self.logs();
        let of_drive = |(number, drive): (u32, &Drive)| {
            let of_log = logs.get(number as usize).map(|log| log.blocks_on(drive.ftl()));
            of_log.unwrap_or_else(|| drive.ftl().blocks()).into_iter().map(move |it| {
                let block = Pba { plane: it.block.plane + number * planes, ..it.block };
                BlockUse { block, ..it }
            })
        };
        (0..).zip(self.drives()).flat_map(of_drive).collect()
    }

    pub fn streams(&self) -> Vec<StreamUse> {
        let add = |mut sums: Vec<StreamUse>, more: Vec<StreamUse>| {
            for (sum, more) in sums.iter_mut().zip(more) {
                (sum.writes, sum.moves) = (sum.writes + more.writes, sum.moves + more.moves);
            }
            sums
        };
        let of_logs = self.logs().into_iter().map(|it| it.ftl().streams()).reduce(add);
        let of_drives = || self.drives().into_iter().map(|it| it.ftl().streams()).reduce(add);
        of_logs.or_else(of_drives).unwrap_or_default()
    }

    /// The erases of each block in its whole life.
    pub fn wear(&self) -> Cow<'_, [u32]> {
        match self {
            Storage::Drive(drive) => drive.flash().array().wear().into(),
            Storage::Stack(stack) => {
                Vec::from_iter(stack.members().map(Storage::wear)).concat().into()
            }
        }
    }
}

impl Device for Storage {
    #[inline(always)]
    fn now_ns(&self) -> u64 {
        either!(self, it => it.now_ns())
    }

    #[inline(always)]
    fn has_slot(&self) -> bool {
        either!(self, it => it.has_slot())
    }

    fn outstanding(&self) -> u32 {
        either!(self, it => it.outstanding())
    }

    fn fetches_from_ns(&self, op: Op) -> u64 {
        either!(self, it => it.fetches_from_ns(op))
    }

    #[inline(always)]
    fn submit(&mut self, request: &Request, queue: u32) -> u64 {
        scheduled!(self, it => it.submit(request, queue))
    }

    fn prefetch(&mut self, coming: &[Request]) {
        either!(self, it => it.prefetch(coming))
    }

    fn next_event_ns(&self) -> u64 {
        either!(self, it => it.next_event_ns())
    }

    #[inline(always)]
    fn advance(&mut self, wake: Wake, horizon_ns: u64) -> Halt {
        scheduled!(self, it => it.advance(wake, horizon_ns))
    }

    #[inline(always)]
    fn has_completion(&self) -> bool {
        either!(self, it => it.has_completion())
    }

    #[inline(always)]
    fn pop_completion(&mut self) -> Option<Completion> {
        scheduled!(self, it => it.pop_completion())
    }

    fn programmed(&mut self) -> &mut Vec<Lpn> {
        either!(self, it => it.programmed())
    }
}
