//! `fair`: a die serves the tenant that the others have slowed most.
//!
//! A tenant's slowdown is estimated as the time that its operations have spent in the flash, over
//! the part of that time in which their dies worked for the tenant itself. Within a tenant, reads go
//! first and then the oldest, as under `read-first`.

use flashlane_nand::Operation;

use super::policy::{Candidate, SchedulerPolicy, Waiting};

/// After this many choices all sums are halved, so that the estimates follow a changing load.
const HALF_LIFE: u64 = 4096;

#[derive(Clone, Copy)]
struct Account {
    /// The time of its operations, and the part that they would have taken alone.
    shared_ns: f64,
    alone_ns: f64,
    /// Scratch space: the duration of its candidates.
    offered_ns: u64,
}

/// A die's last choice.
#[derive(Clone, Copy, Default)]
struct Service {
    tenant: usize,
    since_ns: u64,
    /// It may have waited for the channel, so it counts as holding the die for twice its duration.
    until_ns: u64,
}

#[derive(Clone, Default)]
pub struct Fair {
    accounts: Vec<Account>,
    by_die: Vec<Service>,
    /// The tenant whose program was last chosen. Writes cause the drive's own work, such as GC,
    /// so that counts as this tenant's.
    writer: usize,
    choices: u64,
}

/// The entry of a table that grows on demand.
fn entry<T: Clone>(table: &mut Vec<T>, index: usize, blank: T) -> &mut T {
    if index >= table.len() {
        table.resize(index + 1, blank);
    }
    &mut table[index]
}

impl Fair {
    fn owner(&self, candidate: &Candidate) -> usize {
        candidate.tenant.map_or(self.writer, usize::from)
    }

    /// Counts a time that a tenant's operation spends, of which it caused this share itself.
    fn count(&mut self, tenant: usize, length_ns: u64, own_share: f64) {
        let account = &mut self.accounts[tenant];
        account.shared_ns += length_ns as f64;
        account.alone_ns += length_ns as f64 * own_share;
    }

    /// Counts each candidate's wait since the die's last choice. What the die did after that
    /// operation, unasked, is put down to the tenants by their shares of the work that waits.
    fn count_waits(&mut self, Waiting { candidates, die, now_ns, .. }: Waiting<'_>) {
        let last = *entry(&mut self.by_die, die as usize, Service::default());
        for tenant in candidates.iter().map(|it| it.tenant.map_or(self.writer, usize::from)) {
            let blank = Account { shared_ns: 1.0, alone_ns: 1.0, offered_ns: 0 };
            entry(&mut self.accounts, tenant, blank).offered_ns = 0;
        }
        let mut all_ns = 0;
        for it in candidates {
            let tenant = self.owner(it);
            self.accounts[tenant].offered_ns += it.duration_ns;
            all_ns += it.duration_ns;
        }
        for it in candidates {
            let (tenant, since_ns) = (self.owner(it), last.since_ns.max(it.arrival_ns));
            let until_ns = last.until_ns.clamp(since_ns, now_ns);
            let share = self.accounts[tenant].offered_ns as f64 / all_ns.max(1) as f64;
            self.count(tenant, until_ns - since_ns, f64::from(tenant == last.tenant));
            self.count(tenant, now_ns - until_ns, share);
        }
    }
}

impl SchedulerPolicy for Fair {
    fn choose(&mut self, waiting: Waiting<'_>) -> usize {
        let Waiting { candidates, die, now_ns, suspend_ns } = waiting;
        self.count_waits(waiting);
        let rank = |it: &Candidate| {
            let Account { shared_ns, alone_ns, .. } = self.accounts[self.owner(it)];
            (shared_ns / alone_ns, it.operation == Operation::Read)
        };
        let ranks = candidates.iter().map(rank).enumerate();
        let first_best = ranks.reduce(|best, it| if it.1 > best.1 { it } else { best });
        let index = first_best.map_or(0, |it| it.0);

        let (chosen, tenant) = (&candidates[index], self.owner(&candidates[index]));
        let until_ns = now_ns + 2 * chosen.duration_ns;
        self.by_die[die as usize] = Service { tenant, since_ns: now_ns, until_ns };
        if !chosen.is_started {
            let is_own = candidates.iter().any(|it| it.is_started && self.owner(it) == tenant);
            self.count(tenant, suspend_ns, f64::from(is_own));
            self.count(tenant, chosen.duration_ns, 1.0);
        }
        if chosen.operation != Operation::Read {
            self.writer = tenant;
        }
        self.choices += 1;
        if self.choices.is_multiple_of(HALF_LIFE) {
            for it in &mut self.accounts {
                (it.shared_ns, it.alone_ns) = (it.shared_ns / 2.0 + 1.0, it.alone_ns / 2.0 + 1.0);
            }
        }
        index
    }
}
