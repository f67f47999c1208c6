//! The tenants of a workload, on a given drive.

use std::ops::Range;
use std::sync::Arc;

use flashlane_base::Diagnostic;

use crate::experiment::{Kind, Member, Placed, fio, lay_out, mix};
use crate::replay::{Feed, OneByOne, Replay, Rounds};
use crate::tenant::{Job, MAX_JOBS, Pacing, QosSettings, Requests, Schedule, Tenant};
use crate::workload::Content;
use crate::{Draw, Error, Workload, Zones};

impl Workload {
    /// Whether [`Workload::tenants`] gives any.
    pub fn has_tenants(&self) -> bool {
        match &self.content {
            Content::Trace(trace) => !trace.tenants.list.is_empty(),
            content => matches!(content, Content::Fio(_) | Content::Members(..)),
        }
    }

    /// Whether some job would never end, so that the run needs a duration.
    pub fn needs_duration(&self) -> bool {
        match &self.content {
            Content::Fio(file) => file.needs_duration() && self.options.limit.is_none(),
            Content::Members(_, members) => members.iter().any(|(_, it)| it.needs_duration()),
            _ => false,
        }
    }

    /// Whether a tenant is a job of fio or a flow of MQSim. Those programs time what the host sees.
    pub fn is_peers_job(&self, tenant: usize) -> bool {
        match &self.content {
            Content::Members(_, members) => members[tenant].1.is_peers_job(0),
            content => matches!(content, Content::Fio(_) | Content::Flow(_)),
        }
    }

    /// Whether some write may have a hint.
    pub fn has_hints(&self) -> bool {
        match &self.content {
            Content::Trace(trace) => trace.has_hints,
            Content::Fio(file) => file.has_hints(),
            Content::Members(_, members) => {
                members.iter().any(|(member, it)| member.hint != 0 || it.has_hints())
            }
            _ => false,
        }
    }

    /// Whether some write may have forced unit access.
    pub(crate) fn has_fua(&self) -> bool {
        match &self.content {
            Content::Trace(trace) => trace.has_fua,
            Content::Fio(file) => file.has_fua(),
            Content::Members(_, members) => members.iter().any(|(_, it)| it.has_fua()),
            _ => false,
        }
    }

    /// How full MQSim's preconditioning would leave the drive, as the mean over its flows.
    pub fn initial_fill(&self) -> Option<f64> {
        let Content::Members(_, members) = &self.content else { return None };
        let sum: Option<f64> = members.iter().map(|(member, _)| member.initial_fill).sum();
        Some(sum? / members.len() as f64)
    }

    /// The tenants in order, or none for a plain workload. Each call starts their jobs afresh, and
    /// what one tenant submits does not depend on whether the others are run, except that a fio job
    /// reads only the zones that have been written.
    pub fn tenants(&self, draw: Draw) -> Result<Vec<Tenant<'_>>, Error> {
        match &self.content {
            Content::Fio(file) => Ok(fio::tenants(file, draw, self.options.limit)?),
            Content::Members(kind, members) => tenants_of(members, draw, *kind),
            Content::Trace(trace) => {
                self.check_fits(draw.capacity_bytes)?;
                let tenant = |(rows, number)| {
                    let replay =
                        Replay::new(Feed::laid_out(trace, Some(rows), draw), self.options.speed);
                    let (schedule, requests) =
                        (Schedule::once(self.pacing()), Box::new(OneByOne::new(replay)));
                    let request_count = Some(rows.count.saturating_mul(trace.passes(draw)));
                    let jobs = vec![Job { schedule, request_count, requests }];
                    Tenant {
                        name: rows.name.clone(),
                        number,
                        qos: QosSettings::default(),
                        range: 0..draw.capacity_bytes,
                        jobs,
                    }
                };
                Ok(trace.tenants.list.iter().zip(0..=u16::MAX).map(tenant).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Fails if a trace would wrap round onto its own data, and the user has not asked for that.
    pub fn check_folding(&self, draw: Draw) -> Result<(), Error> {
        match &self.content {
            Content::Trace(trace) if self.options.wrap.is_none() => {
                trace.check_folding(draw.capacity_bytes)
            }
            Content::Fio(file) if self.options.wrap.is_none() => {
                file.logs().try_for_each(|log| log.check_folding(draw.capacity_bytes))
            }
            Content::Members(_, members) => {
                let ranges = lay_out(&members.iter().map(|it| &it.0).collect::<Vec<_>>(), draw)?;
                members.iter().zip(ranges).try_for_each(|((member, workload), range)| {
                    let checked = workload.check_folding(part_of(draw, &range, 0));
                    checked.map_err(|error| error.reworded(|why| member.blame(mix::as_keys(why))))
                })
            }
            _ => Ok(()),
        }
    }

    /// The jobs of this workload alone on the drive of `draw`, as `member` plays it.
    fn jobs(&self, member: &Member, draw: Draw) -> Result<Vec<Job<'_>>, Error> {
        self.check_fits(draw.capacity_bytes)?;
        Ok(match &self.content {
            Content::Fio(_) => self.tenants(draw)?.into_iter().flat_map(|it| it.jobs).collect(),
            Content::Flow(flow) => vec![flow.job(draw, self.options.limit)],
            _ => {
                let count = member.request_count(self.request_count_on(draw));
                // A generator's flushes come on top of its count.
                let requests: Box<dyn Requests + Send> = match self.is_generated() {
                    true => Box::new(OneByOne::new(self.replay(draw))),
                    false => Box::new(Rounds::new(move || self.replay(draw), count)),
                };
                vec![Job {
                    schedule: Schedule::once(
                        member.pacing.filter(|&it| it != Pacing::Timed).unwrap_or(self.pacing()),
                    ),
                    request_count: Some(count),
                    requests,
                }]
            }
        })
    }

    fn pacing(&self) -> Pacing {
        if self.has_times() { Pacing::Timed } else { Pacing::Saturated { queue_depth: None } }
    }

    fn may_open_zones(&self) -> bool {
        match &self.content {
            Content::Generated(spec) => spec.writes(),
            Content::Fio(file) => file.writes(),
            _ => true,
        }
    }
}

fn tenants_of(
    members: &[(Member, Arc<Workload>)],
    draw: Draw,
    kind: Kind,
) -> Result<Vec<Tenant<'_>>, Error> {
    let ranges = lay_out(&members.iter().map(|(member, _)| member).collect::<Vec<_>>(), draw)?;
    let writers = members.iter().filter(|(_, it)| it.may_open_zones()).count().max(1) as u64;
    let zones =
        draw.zones.map(|zones| Zones { max_open: (zones.max_open / writers).max(1), ..zones });
    let (mut tenants, mut job_count) = (Vec::new(), 0);
    for ((index, (member, workload)), range) in (0..).zip(members).zip(ranges) {
        let blame = |why| member.blame(if kind == Kind::Mix { mix::as_keys(why) } else { why });
        let jobs = workload.jobs(member, part_of(Draw { zones, ..draw }, &range, index));
        let jobs = jobs.map_err(|error| error.reworded(blame))?;
        job_count += jobs.len();
        if job_count > MAX_JOBS {
            let problem = format!("with it there are over {MAX_JOBS} jobs, which is the limit");
            return Err(member.blame(Diagnostic::new("too-many-jobs", problem)).into());
        }
        let place = |job| {
            let Job { requests, .. } = job;
            Job { requests: Box::new(Placed::new(requests, member, range.clone())), ..job }
        };
        let jobs = jobs.into_iter().map(place).collect();
        let (name, qos) = (member.name.clone(), member.qos.clone());
        tenants.push(Tenant { name, number: index as u16, qos, range, jobs });
    }
    Ok(tenants)
}

/// The draw for a drive that is only `range`. The first tenant keeps the run's seed.
fn part_of(draw: Draw, range: &Range<u64>, tenant: u64) -> Draw {
    let capacity_bytes = range.end - range.start;
    let zones = draw.zones.map(|zones| {
        let (first, count) = (range.start / zones.size_bytes, capacity_bytes / zones.size_bytes);
        Zones {
            count,
            initially_full: zones.initially_full.saturating_sub(first).min(count),
            ..zones
        }
    });
    let seed = draw.seed.wrapping_add(tenant.wrapping_mul(0xd134_2543_de82_ef95));
    Draw { capacity_bytes, zones, seed, ..draw }
}
