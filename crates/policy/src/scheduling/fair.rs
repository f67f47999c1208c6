//! `fair`: a die serves the tenant that the others have slowed most.
//!
//! A tenant's slowdown is estimated as the time that its operations have spent in the flash, over
//! the part of that time in which their dies worked for the tenant itself. With one tenant, it
//! makes the choices of `read-first`.

use flashlane_nand::Operation;

use super::policy::{Candidate, SchedulerPolicy, Waiting};

/// After this many choices all sums are halved, so that the estimates follow a changing load.
const HALF_LIFE: u64 = 4096;

#[derive(Clone, Copy)]
struct Times {
    shared_ns: u64,
    alone_ns: u64,
}

#[derive(Clone, Default)]
pub struct Fair {
    /// By tenant.
    times: Vec<Times>,
    /// By die: when it last chose, and for which tenant.
    served: Vec<Option<(u64, usize)>>,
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

impl SchedulerPolicy for Fair {
    fn choose(&mut self, Waiting { candidates, die, now_ns }: Waiting<'_>) -> usize {
        let Fair { times, served, writer, choices } = self;
        let owner = |it: &Candidate| it.tenant.map_or(*writer, usize::from);
        let served = entry(served, die as usize, None);
        for it in candidates {
            let (since_ns, tenant) = served.unwrap_or((0, owner(it)));
            let waited_ns = now_ns - since_ns.max(it.arrival_ns);
            let times = entry(times, owner(it), Times { shared_ns: 1, alone_ns: 1 });
            times.shared_ns = times.shared_ns.saturating_add(waited_ns);
            times.alone_ns =
                times.alone_ns.saturating_add(waited_ns * u64::from(owner(it) == tenant));
        }
        let rank = |it: &Candidate| {
            let Times { shared_ns, alone_ns } = times[owner(it)];
            (shared_ns as f64 / alone_ns as f64, it.operation == Operation::Read)
        };
        let ranks = candidates.iter().map(rank).enumerate();
        let index =
            ranks.reduce(|best, it| if it.1 > best.1 { it } else { best }).map_or(0, |it| it.0);

        let (chosen, tenant) = (&candidates[index], owner(&candidates[index]));
        *served = Some((now_ns, tenant));
        if !chosen.is_started {
            let Times { shared_ns, alone_ns } = &mut times[tenant];
            *shared_ns = shared_ns.saturating_add(chosen.duration_ns);
            *alone_ns = alone_ns.saturating_add(chosen.duration_ns);
        }
        if chosen.operation != Operation::Read {
            *writer = tenant;
        }
        *choices += 1;
        if choices.is_multiple_of(HALF_LIFE) {
            for it in times {
                (it.shared_ns, it.alone_ns) = (it.shared_ns / 2 + 1, it.alone_ns / 2 + 1);
            }
        }
        index
    }
}
