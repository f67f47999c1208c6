//! The order in which the jobs of a file run: `stonewall`, `wait_for`, `startdelay` and `exitall`.

use flashlane_base::Diagnostic;

use super::options::unsupported;
use super::section::Section;
use super::spec::Exit;

/// Numbers the phases, and refuses an order that phases cannot express.
pub fn order(sections: &mut [Section]) -> Result<(), Diagnostic> {
    let mut group_phase = 0;
    for index in 0..sections.len() {
        let (earlier, [section, ..]) = sections.split_at_mut(index) else { unreachable!() };
        if section.spec.stonewall {
            group_phase = earlier.iter().map(|it| it.phase + 1).max().unwrap_or(0);
        }
        section.phase = group_phase;
        if let Some(name) = &section.spec.wait_for {
            let Some(awaited) = earlier.iter().find(|it| it.name == *name) else {
                let problem = format!("it waits for '{name}', which is no earlier job");
                return Err(section.error("conflicting-fio-options", &problem, "correct wait_for"));
            };
            section.phase = group_phase.max(awaited.phase + 1);
        }
    }
    // One job's `exitall` holds for all of fio, but only a job that ends can end the others.
    let exitall = sections.iter().any(|it| it.spec.exitall);
    let ending: Vec<_> =
        sections.iter().filter(|it| !it.spec.never_ends()).map(|it| it.phase).collect();
    sections.iter_mut().for_each(|it| it.spec.exitall = exitall && ending.contains(&it.phase));
    (0..sections.len()).try_for_each(|index| check(sections, index))
}

fn check(sections: &[Section], index: usize) -> Result<(), Diagnostic> {
    let (earlier, [section, later @ ..]) = sections.split_at(index) else { unreachable!() };
    let (spec, refuse) = (&section.spec, |what| Err(section.blame(unsupported(what))));
    let in_phase = |phase| sections.iter().filter(move |it| it.phase == phase);
    let awaited = earlier.iter().find(|it| Some(&it.name) == spec.wait_for.as_ref());
    let is_walled = spec.stonewall && index > 0;
    let mut followers = later.iter().take_while(|it| !it.spec.stonewall);
    if awaited.is_some_and(|it| {
        !spec.stonewall && it.phase + 1 == section.phase && in_phase(it.phase).count() > 1
    }) {
        refuse("wait_for a job that runs beside others")
    } else if is_walled
        && (earlier.iter().all(|it| it.spec.delay_ns.0 > spec.delay_ns.1)
            || followers.any(|it| it.spec.delay_ns.1 < spec.delay_ns.0))
    {
        let problem =
            "fio passes over a job until its startdelay is up, so this stonewall would not hold";
        let remedy = "give the jobs on both sides of it the same startdelay";
        Err(section.error("conflicting-fio-options", problem, remedy))
    } else if !spec.exitall {
        Ok(())
    } else if spec.exit == Exit::All && later.iter().any(|it| it.phase != section.phase) {
        refuse("exit_what=all before a later phase")
    } else if spec.exit == Exit::Group && index > 0 && !is_walled && awaited.is_some() {
        refuse("exitall with wait_for")
    } else if spec.exit == Exit::Group && index > 0 && !is_walled && spec.starts_group {
        refuse("exitall with new_group")
    } else {
        Ok(())
    }
}
