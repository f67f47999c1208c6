//! The clock that a stack's members share.
//!
//! A member can be sent a part only when the host submits or another member
//! completes one. Each member knows a time before which it completes nothing. So the one with the
//! earliest such time runs by itself, up to the next earliest. A member without parts is left
//! behind until it is next used.
//!
//! While the host does not wait for completions, so is a drive whose parts the layer does not wait
//! for either. Such a drive *lags*: its completions are taken late, each with its true time.

use flashlane_base::store::ones;
use flashlane_base::{MAX_TIME_NS, NEVER};
use flashlane_host::{Device as _, Halt, Wake};

use super::below::Below;
use super::front::Stack;
use super::storage::Storage;

impl Below {
    /// Brings a member's clock to the present time, and opens that instant in it.
    #[inline(always)]
    pub(super) fn catch_up(&mut self, index: usize) {
        if self.lagging & 1 << index != 0 {
            return self.collect_lagging(index, true);
        }
        self.open |= 1 << index;
        while self.members[index].storage.now_ns() < self.now_ns && !self.is_worn_out {
            self.run_member(index, self.now_ns);
            if self.completing & 1 << index != 0 {
                break;
            }
        }
    }

    /// The same for a drive that lags. Unless it is to be exact, its flash may stay behind.
    #[inline(never)]
    pub(super) fn collect_lagging(&mut self, index: usize, is_exact: bool) {
        let horizon_ns = if is_exact { self.now_ns } else { self.horizon_ns };
        loop {
            let storage = &mut self.members[index].storage;
            let halt = storage.advance(Wake::At(self.now_ns), horizon_ns);
            let has_arrived = halt == Halt::Done && storage.now_ns() >= self.now_ns;
            self.wants_pause |= halt == Halt::Paused;
            while let Some((done, waiters, _)) = self.pop_part(index) {
                let end_ns = done.arrival_ns + done.latency_ns;
                waiters.host.into_iter().for_each(|host| self.release_at(host, end_ns));
            }
            if has_arrived || matches!(halt, Halt::Silent | Halt::WornOut) {
                break;
            }
        }
        self.lagging &= !(u64::from(is_exact) << index);
        self.open |= u64::from(is_exact) << index;
    }

    /// Runs a member to its next completion, or at most to a time. Returns false if it fell silent.
    #[inline(never)]
    fn run_member(&mut self, index: usize, until_ns: u64) -> bool {
        let storage = &mut self.members[index].storage;
        let halt = storage.advance(Wake::ByCompletion(until_ns), self.horizon_ns);
        self.completing |= u64::from(storage.has_completion()) << index;
        self.wants_pause |= halt == Halt::Paused;
        self.is_worn_out |= halt == Halt::WornOut;
        halt != Halt::Silent
    }

    /// Ends the open instant. Returns the member that may complete a part first, when that is, and
    /// when any other may.
    #[inline(always)]
    fn end_instant(&mut self) -> (usize, u64, u64) {
        for index in ones(std::mem::take(&mut self.open)) {
            let member = &mut self.members[index as usize];
            let may_lag = self.allows_lag
                && member.tagged == 0
                && member.backlog.is_empty()
                && matches!(member.storage, Storage::Drive(_));
            self.lagging |= u64::from(may_lag) << index;
            member.quiet_until_ns = match member.load {
                0 => NEVER,
                _ if may_lag => NEVER,
                _ => member.storage.end_instant().max(self.now_ns + 1),
            };
        }
        let (mut first, mut first_ns, mut second_ns) = (0, NEVER, NEVER);
        for (index, member) in self.members.iter().enumerate() {
            second_ns = second_ns.min(first_ns.max(member.quiet_until_ns));
            if member.quiet_until_ns < first_ns {
                (first, first_ns) = (index, member.quiet_until_ns);
            }
        }
        (first, first_ns, second_ns)
    }
}

impl Stack {
    /// Moves the clock on to the next completion of a host's request, or at most to a time.
    #[inline(never)]
    pub(super) fn run_members(&mut self, until_ns: u64, horizon_ns: u64) -> Halt {
        self.below.horizon_ns = if self.watches_gc { 0 } else { horizon_ns };
        loop {
            if self.below.is_worn_out {
                return Halt::WornOut;
            } else if self.has_completion() {
                return Halt::Done;
            } else if self.below.lagging != 0 && !self.below.allows_lag {
                ones(self.below.lagging).for_each(|index| self.below.catch_up(index as usize));
            } else if self.below.now_ns >= until_ns {
                return Halt::Done;
            } else if std::mem::take(&mut self.below.wants_pause) {
                return Halt::Paused;
            } else if !self.step(until_ns) {
                return Halt::Silent;
            }
        }
    }

    /// Opens the next instant at which a part may complete, or `until_ns` if that is sooner. Returns
    /// false if there is no such instant.
    #[inline(always)]
    fn step(&mut self, until_ns: u64) -> bool {
        let below = &mut self.below;
        let (first, first_ns, second_ns) = below.end_instant();
        if first_ns.min(until_ns) > MAX_TIME_NS {
            return false;
        } else if first_ns > until_ns {
            below.now_ns = until_ns;
        } else {
            below.open |= 1 << first;
            if !below.run_member(first, second_ns.min(until_ns)) {
                return false;
            }
            below.now_ns = below.now_ns.max(below.members[first].storage.now_ns());
            if second_ns <= below.now_ns {
                for index in 0..below.members.len() {
                    if below.members[index].quiet_until_ns <= below.now_ns {
                        below.catch_up(index);
                    }
                }
            }
        }
        if below.completing != 0 {
            self.take_parts();
        }
        true
    }

    /// As [`Drive::end_instant`](flashlane_host::Drive::end_instant), for a stack that is a member.
    #[inline(never)]
    pub(super) fn end_instant(&mut self) -> u64 {
        match self.below.is_worn_out {
            true => self.below.now_ns,
            false => self.below.end_instant().1,
        }
    }

    /// Brings every drive to the present time, so that it can be looked at.
    pub(super) fn synchronize(&mut self) {
        (0..self.below.members.len()).for_each(|index| self.below.catch_up(index));
        self.members_mut().for_each(|member| member.synchronize());
    }

    /// Runs the layer's own parts and then the drives' own work to their end, or at most to a time.
    pub(super) fn settle(&mut self, until_ns: u64) -> Halt {
        (self.below.horizon_ns, self.below.allows_lag) = (0, false);
        while self.below.members.iter().any(|it| it.load > 0) && self.now_ns() < until_ns {
            if self.below.is_worn_out {
                return Halt::WornOut;
            } else if std::mem::take(&mut self.below.wants_pause) {
                return Halt::Paused;
            } else if !self.step(until_ns) {
                break;
            }
        }
        self.synchronize();
        let mut end_ns = self.below.now_ns;
        for member in self.members_mut() {
            while member.settle(until_ns) == Halt::Paused {}
            end_ns = end_ns.max(member.now_ns());
        }
        // Those that ended first must begin nothing for idleness while they wait for the last.
        self.below.now_ns = end_ns;
        self.expect_requests(false);
        self.synchronize();
        self.expect_requests(true);
        Halt::Done
    }

    fn expect_requests(&mut self, are_expected: bool) {
        let drives = self.members_mut().flat_map(|member| member.drives_mut());
        drives.for_each(|drive| drive.expects_requests = are_expected);
    }
}
