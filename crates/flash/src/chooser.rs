//! A scheduler policy, and all that stands between it and the channels: the offers of one choice,
//! the choices that have yet to be carried out, and the watch for starvation.

use flashlane_base::store::SmallTable;
use flashlane_base::{Diagnostic, DieId, Error, PlaneId};
use flashlane_nand::Operation;
use flashlane_policy::plugin::Chosen;
use flashlane_policy::report::{Reporter, fail};
use flashlane_policy::scheduling::{Candidate, Fair, OldestFirst, SchedulerPolicy, Waiting};
use flashlane_workload::NO_TENANT;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::channel::Context;
use crate::flash::Flash;
use crate::settings::{SchedulerKind, SchedulerSettings};
use crate::transaction::Transaction;

/// A policy sees only so many of the oldest in each queue, which bounds the cost of a choice.
pub const WINDOW: usize = 1024;

/// An operation starves once a plug-in has passed it over this often.
const MOST_PASSES: usize = 50_000;
/// Among many candidates the limit is this times their number. A policy that chooses at random is
/// then stopped wrongly with a chance of e to the minus this.
const PATIENCE: usize = 32;

/// Where a candidate waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Read {
        group: u32,
        is_background: bool,
        counter: u32,
    },
    Write(QueuedWrite),
    /// The program or erase under way.
    Started,
    /// The next step of a GC that yields to the host.
    GcStep,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct QueuedWrite {
    pub id: u32,
    /// Its plane's queue in the channel, or under dynamic allocation its class.
    pub queue: u32,
    /// A plane that could take it.
    pub plane: PlaneId,
}

#[derive(Clone, Copy)]
pub struct Offer {
    pub candidate: Candidate,
    /// Its place among all submissions, which wraps round.
    pub order: u32,
    pub source: Source,
}

impl Offer {
    #[inline(always)]
    pub fn new(
        transaction: &Transaction,
        arrival_ns: u64,
        order: u32,
        source: Source,
        Context { media, geometry, .. }: &Context,
    ) -> Offer {
        let Transaction { operation, cause, at, from, sectors, tenant, .. } = *transaction;
        let channel_ns = match operation {
            Operation::Read => media.command_ns + media.data_out_ns(sectors),
            Operation::OneShot => {
                let pages =
                    geometry.planes_per_die * geometry.wordline_pages(geometry.cell_mode(at));
                u64::from(pages) * media.channel_ns(operation)
            }
            _ => media.channel_ns(operation),
        };
        let candidate = Candidate {
            operation,
            cause: cause.name(),
            tenant: (tenant != NO_TENANT).then_some(tenant),
            arrival_ns,
            duration_ns: channel_ns + media.cell_ns(operation, at, from),
            is_started: source == Source::Started,
        };
        Offer { candidate, order, source }
    }
}

#[derive(Clone)]
pub struct Chooser {
    policy: Box<dyn SchedulerPolicy>,
    /// A plug-in's name. The built-in policies are not watched.
    name: Option<String>,
    pub offers: Vec<Offer>,
    /// How long the reads among them would wait for a suspension.
    pub suspend_ns: u64,
    /// By the first die of each target: what the policy has chosen, and has not started yet.
    pub promises: SmallTable<Option<(Source, u32)>>,
    /// By target and queue: the order of the oldest offer, and how often it has been passed over.
    passed: FxHashMap<(DieId, u32), (u32, usize)>,
    /// Scratch space: the candidates alone; the blocks or LPNs of a queue's earlier writes; and the
    /// commands of several planes that have been offered.
    candidates: Vec<Candidate>,
    pub hazards: FxHashSet<u64>,
    pub commands: FxHashSet<u64>,
}

impl Chooser {
    /// Chooses among the offers, and withdraws them all. The policy is asked only if there are several.
    pub fn choose(&mut self, die: DieId, now_ns: u64) -> Option<Offer> {
        let (mut index, suspend_ns) = (0, std::mem::take(&mut self.suspend_ns));
        if self.offers.len() > 1 {
            self.offers.sort_by_key(|it| (it.candidate.arrival_ns, it.order));
            self.candidates.clear();
            self.candidates.extend(self.offers.iter().map(|it| it.candidate));
            index = self.policy.choose(Waiting {
                candidates: &self.candidates,
                die: die.0,
                now_ns,
                suspend_ns,
            });
            if index > 0 && self.name.is_some() {
                self.note_passed(die, now_ns);
            }
        }
        let chosen = self.offers.get(index).copied();
        self.offers.clear();
        chosen
    }

    /// The same, but a write that the policy has already chosen for this target is taken unasked.
    pub fn choose_or_keep_promise(&mut self, die: DieId, now_ns: u64) -> Option<Offer> {
        if let Some((Source::Write(_), order)) = self.promises[die.0].take()
            && let Some(&offer) = self.offers.iter().find(|it| it.order == order)
        {
            self.offers.clear();
            return Some(offer);
        }
        self.choose(die, now_ns)
    }

    pub fn promise(&mut self, die: DieId, offer: Offer) {
        self.promises[die.0] = Some((offer.source, offer.order));
    }

    /// Whatever starves becomes the oldest in the end, so only that is watched.
    fn note_passed(&mut self, die: DieId, now_ns: u64) {
        let Offer { candidate, order, source } = self.offers[0];
        let queue = if let Source::Read { group, .. } = source { group } else { u32::MAX };
        let (watched, passes) = self.passed.entry((die, queue)).or_default();
        *passes = if std::mem::replace(watched, order) == order { *passes + 1 } else { 1 };
        if *passes >= MOST_PASSES.max(PATIENCE * self.offers.len()) {
            let problem = format!(
                "the policy {} starves die {}: it has passed over one {} (cause {}{}) {passes} times, \
                 for {:.3} s",
                self.name.as_deref().unwrap_or_default(),
                die.0,
                candidate.op_name(),
                candidate.cause,
                candidate.tenant.map(|it| format!(", tenant {it}")).unwrap_or_default(),
                (now_ns - candidate.arrival_ns) as f64 / 1e9,
            );
            let remedy = "return 0, the oldest, once waiting.now_ns is far past its arrival_ns";
            fail(Error::failed(Diagnostic::new("policy-stops-progress", problem).remedy(remedy)));
        }
    }
}

impl Flash {
    /// Gives the flash the policy that its settings name, if they do, before its first transaction.
    pub fn model_scheduler(&mut self, settings: &SchedulerSettings, logical_pages: u64, seed: u64) {
        let geometry = self.context.geometry;
        let policy: Box<dyn SchedulerPolicy> = match &settings.policy {
            Chosen::BuiltIn(SchedulerKind::OldestFirst) => Box::new(OldestFirst),
            Chosen::BuiltIn(SchedulerKind::Fair) => Box::new(Fair::default()),
            Chosen::BuiltIn(_) => return,
            Chosen::Plugin(it) => it.factory.scheduler(&it.setup(geometry, logical_pages, seed)),
        };
        self.context.starts_lone_writes = false;
        self.context.chooser = Some(Box::new(Chooser {
            policy,
            name: settings.policy.plugin().map(|it| it.name.clone()),
            offers: Vec::new(),
            suspend_ns: 0,
            promises: SmallTable::with_length(geometry.dies()),
            passed: FxHashMap::default(),
            candidates: Vec::new(),
            hazards: FxHashSet::default(),
            commands: FxHashSet::default(),
        }));
    }

    /// The policies of the scheduler and of allocation, where they add figures to results.
    pub fn reporters(&mut self) -> impl Iterator<Item = &mut dyn Reporter> {
        let allocation = self.scheduler.allocator.as_mut().and_then(|it| it.policy.reporter());
        allocation
            .into_iter()
            .chain(self.context.chooser.as_mut().and_then(|it| it.policy.reporter()))
    }
}
