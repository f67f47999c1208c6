use std::ops::Range;

use flashlane_base::Lpn;
use flashlane_policy::map::{MapPolicy, MapSetup, Mappings};
use flashlane_policy::report::Reporter;
use pyo3::intern;
use pyo3::prelude::*;

use super::instance::Instance;
use super::victim::array;

/// A larger answer is surely a mistake, such as an address in place of a count, and would stall the run.
const MOST_PAGES: u32 = 1024;

#[derive(Clone)]
pub struct Map {
    instance: Instance,
    /// One update may also rewrite the whole map.
    most_writes: u32,
    hears_trims: bool,
}

impl Map {
    pub fn new(instance: Instance, setup: &MapSetup) -> Map {
        let most_writes = MOST_PAGES.max(setup.pages.min(u32::MAX.into()) as u32);
        Map { most_writes, hears_trims: instance.defines("on_trim"), instance }
    }
}

fn tell<'py>(
    policy: &Bound<'py, PyAny>,
    method: &str,
    Mappings { lpns, ppns }: &Mappings,
) -> PyResult<Bound<'py, PyAny>> {
    let [lpns, ppns] = [lpns, ppns].map(|it| array(policy.py(), it.iter().copied()));
    policy.call_method1(method, (lpns?, ppns?))
}

/// A count, or a collection of pages' numbers.
fn count_of(answer: &Bound<'_, PyAny>) -> Option<usize> {
    if answer.is_none() {
        return Some(0);
    }
    let Ok(length) = answer.len() else { return answer.extract().ok() };
    let mut pages = answer.try_iter().ok()?;
    pages.all(|page| page.is_ok_and(|it| it.extract::<u64>().is_ok())).then_some(length)
}

impl MapPolicy for Map {
    fn learns_addresses(&self) -> bool {
        self.instance.defines("on_load") || self.instance.defines("on_update")
    }

    fn on_load(&mut self, mappings: &Mappings) {
        self.instance.ask(|policy| tell(policy, "on_load", mappings).map(drop));
    }

    fn on_update(&mut self, mappings: &Mappings) -> u32 {
        self.instance.ask(|policy| {
            let answer = tell(policy, "on_update", mappings)?;
            let pages = count_of(&answer).filter(|&it| it <= self.most_writes as usize);
            Ok(pages.map(|it| it as u32).unwrap_or_else(|| {
                let most = self.most_writes;
                let wanted =
                    format!("the pages to write: a whole number from 0 to {most}, or None");
                self.instance.refuse("on_update", &answer, &wanted)
            }))
        })
    }

    fn on_trim(&mut self, lpns: Range<Lpn>) {
        if self.hears_trims {
            let range = (lpns.start.0, lpns.end.0);
            self.instance.ask(|policy| policy.call_method1("on_trim", range).map(drop));
        }
    }

    fn lookup(&mut self, lpn: Lpn) -> u32 {
        self.instance.ask(|policy| {
            let answer = policy.call_method1(intern!(policy.py(), "lookup"), (lpn.0,))?;
            Ok(self.instance.index("lookup", &answer, "a count of flash reads", MOST_PAGES + 1))
        })
    }

    fn memory_bytes(&self) -> Option<u64> {
        self.instance.memory_bytes()
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        Some(&mut self.instance)
    }
}
