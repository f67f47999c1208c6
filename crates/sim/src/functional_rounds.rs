//! Rounds of a workload, played in functional mode.

use flashlane_base::{Error, Fault};
use flashlane_device::Device;
use flashlane_host::{AddressSpace, FunctionalDrive};
use flashlane_workload::{Draw, Op, Request, Workload};

use crate::array::{Layout, spread};
use crate::host_layer::FunctionalLog;
use crate::observer::{Observer, Phase, report};
use crate::stack::extents;

/// The writes of identical rounds are kept, to save making their reads again, if no more than this.
const MAX_KEPT_REQUESTS: usize = 1 << 22;
const PAGES_PER_REPORT: u64 = 1 << 14;

/// How far to play: to the end of the round that writes the last of these pages.
pub(crate) struct Stretch {
    pub first_round: u64,
    pub pages: u64,
}

#[derive(Default)]
pub(crate) struct Played {
    pub rounds: u64,
    pub written_pages: u64,
    pub written_bytes: u64,
    /// Of pages of the flash.
    pub programs: u64,
}

/// A drive whose clock has stopped, with the log of its host layer if it has one.
pub(crate) struct Functional<'a> {
    pub drive: FunctionalDrive<'a>,
    pub log: Option<FunctionalLog<'a>>,
}

impl Functional<'_> {
    fn finish(mut self) -> Result<u64, Fault> {
        self.log.map_or(Ok(()), |log| log.finish(&mut self.drive))?;
        self.drive.finish()
    }
}

pub(crate) struct FunctionalRounds<'a> {
    workload: &'a Workload,
    draw: Draw,
    /// The host's, and each drive's.
    addresses: [AddressSpace; 2],
    layout: Option<Layout>,
    plays_reads: bool,
    /// What every round plays, once that is known.
    kept: Option<Vec<Request>>,
}

impl<'a> FunctionalRounds<'a> {
    pub fn new(workload: &'a Workload, draw: Draw, device: &Device, plays_reads: bool) -> Self {
        let addresses = [device, device.member().as_ref().unwrap_or(device)].map(Device::addresses);
        FunctionalRounds {
            workload,
            draw,
            addresses,
            layout: Layout::of(device),
            plays_reads,
            kept: None,
        }
    }

    /// Reports the pages written as its progress.
    pub fn play(
        &mut self,
        mut drives: Vec<Functional<'_>>,
        stretch: &Stretch,
        observer: &mut dyn Observer,
    ) -> Result<Played, Error> {
        let ([addresses, on_drive], layout) = (self.addresses, self.layout);
        let (mut played, mut unreported) = (Played::default(), 0);
        for round in stretch.first_round.. {
            self.for_each_request(round as u32, |request| {
                if let [only] = &mut drives[..] {
                    play_on(only, &addresses, request)?;
                } else {
                    for extent in extents(request, &addresses).filter(|it| it.op != Op::Flush) {
                        spread(layout, drives.len(), &extent, &mut |drive, part| {
                            play_on(&mut drives[drive], &on_drive, part)
                        })?;
                    }
                }
                if addresses.long_trim(request).is_some() {
                    return report(observer, Phase::Replaying, played.written_pages, None);
                }
                let run = addresses.split(request);
                if request.op == Op::Write {
                    played.written_pages += u64::from(run.pages);
                    played.written_bytes += request.size_bytes;
                }
                unreported += 1 + u64::from(run.pages);
                if unreported >= PAGES_PER_REPORT {
                    unreported = 0;
                    report(observer, Phase::Replaying, played.written_pages, None)?;
                }
                Ok(())
            })?;
            played.rounds += 1;
            if played.written_pages >= stretch.pages {
                break;
            }
        }
        let programs = drives.into_iter().map(Functional::finish).sum::<Result<_, _>>()?;
        Ok(Played { programs, ..played })
    }

    fn for_each_request(
        &mut self,
        round: u32,
        mut play: impl FnMut(&Request) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if let Some(kept) = &self.kept {
            return kept.iter().try_for_each(play);
        }
        let replay = self.workload.replay(Draw { round, ..self.draw });
        let mut replay = if self.plays_reads { replay } else { replay.for_writes() };
        let mut kept = self.workload.has_identical_rounds().then(Vec::new);
        while let Some(batch) = replay.next_batch()? {
            for request in batch.iter().filter(|it| self.plays_reads || it.op != Op::Read) {
                play(request)?;
                kept.iter_mut().for_each(|kept| kept.push(*request));
            }
            kept.take_if(|it| it.len() > MAX_KEPT_REQUESTS);
        }
        self.kept = kept;
        Ok(())
    }
}

#[inline(always)]
fn play_on(
    Functional { drive, log }: &mut Functional<'_>,
    addresses: &AddressSpace,
    request: &Request,
) -> Result<(), Error> {
    if let Some(log) = log {
        return Ok(log.play(addresses, request)?);
    }
    if let Some(ranges) = addresses.long_trim(request) {
        return Ok(drive.trim_ranges(&ranges)?);
    }
    let mut lpns = addresses.lpns(addresses.split(request));
    Ok(lpns.try_for_each(|lpn| drive.play(request.op, lpn, request.hint))?)
}
