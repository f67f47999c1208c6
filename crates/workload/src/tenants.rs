//! The tenants of a workload, on a given drive.

use std::ops::Range;

use flashlane_base::Diagnostic;

use crate::experiment::{Member, Placed, lay_out, mix};
use crate::replay::OneByOne;
use crate::tenant::{Job, Pacing, Schedule, Tenant};
use crate::workload::Content;
use crate::{Draw, Error, Workload, Zones};

impl Workload {
    /// Whether [`Workload::tenants`] gives any.
    pub fn has_tenants(&self) -> bool {
        match &self.content {
            Content::Trace(_) | Content::Generated(_) => false,
            Content::Members(_) => true,
        }
    }

    /// Whether some job would never end, so that the run needs a duration.
    pub fn needs_duration(&self) -> bool {
        match &self.content {
            Content::Trace(_) | Content::Generated(_) => false,
            Content::Members(members) => members.iter().any(|(_, it)| it.needs_duration()),
        }
    }

    /// The tenants in order, or none for a plain workload. Each call starts their jobs afresh, and
    /// what one tenant submits does not depend on whether the others are run.
    pub fn tenants(&self, draw: Draw) -> Result<Vec<Tenant<'_>>, Error> {
        let Content::Members(members) = &self.content else { return Ok(Vec::new()) };
        let ranges = lay_out(&members.iter().map(|(member, _)| member).collect::<Vec<_>>(), draw)?;
        let tenants = (0..).zip(members).zip(ranges).map(|((index, (member, workload)), range)| {
            let jobs = workload.jobs_of(member, &range, part_of(draw, &range, index));
            let jobs =
                jobs.map_err(|error| error.reworded(|why| member.blame(mix::as_keys(why))))?;
            Ok(Tenant { name: member.name.clone(), terms: member.terms.clone(), range, jobs })
        });
        tenants.collect()
    }

    /// The jobs of a member that has this workload.
    fn jobs_of<'a>(
        &'a self,
        member: &'a Member,
        range: &Range<u64>,
        draw: Draw,
    ) -> Result<Vec<Job<'a>>, Error> {
        if self.has_tenants() {
            let error = Diagnostic::new("nested-tenants", "its workload has tenants of its own");
            return Err(error.remedy("list them in this file").into());
        }
        self.check_fits(draw.capacity_bytes)?;
        let pacing = member.pacing.unwrap_or(Pacing::Timed);
        let requests = Box::new(OneByOne::new(self.replay(draw)));
        Ok(vec![Job {
            schedule: Schedule::once(pacing),
            request_count: Some(self.request_count()),
            requests: Box::new(Placed::new(
                requests,
                member,
                range.clone(),
                pacing == Pacing::Timed,
            )),
        }])
    }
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
