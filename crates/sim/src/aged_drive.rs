//! An aged drive that several runs start from, so that it is aged only once.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use flashlane_base::Error;
use flashlane_device::{AgeingMethod, Device, InitialState, keys};
use flashlane_ftl::Ftl;

use crate::metrics::Ageing;

/// Ageing has no clock and no host, so it reads none of these tables.
const UNREAD_TABLES: [&str; 8] =
    ["timing", "host", "controller", "scheduler", "buffer", "media", "power", "wear.rated_cycles"];

/// A key that is equal for drives that age alike from one seed. `None` if there is no ageing worth
/// sharing, or if a plug-in takes part, as each run has its own instance of that.
pub fn ageing_key(device: &Device) -> Option<String> {
    let is_instant = device.zones().is_some()
        || device.ftl_kind.striped.is_some() && device.ageing_method() == AgeingMethod::Drawn;
    let is_unread = |key: &str| UNREAD_TABLES.iter().any(|it| key.split('.').next() == Some(it));
    let asks_plugin = device.plugins().any(|it| !is_unread(&it.key));
    (device.initial.state == InitialState::Aged && !is_instant && !asks_plugin).then(|| {
        let read = keys().iter().filter(|key| !UNREAD_TABLES.iter().any(|it| key.is_within(it)));
        // The FTL that is shared knows whether the buffer is protected, and the erases left.
        let values = read.map(|key| format!("{} ", key.get(device)));
        values
            .chain([format!("{} {:?} ", device.buffer.is_protected, device.erases_left())])
            .collect()
    })
}

/// All that ageing changes.
#[derive(Clone)]
pub(crate) struct AgedState {
    pub ftl: Box<dyn Ftl>,
    pub ageing: Option<Ageing>,
}

/// A shared aged state. The first run to ask fills it, while the others wait. A run that ages in
/// another way, as its tenants may make it, gets a state of its own.
#[derive(Default)]
pub struct AgedDrive(Mutex<Vec<(String, AgedState)>>);

impl AgedDrive {
    /// How often it has had to age a drive.
    pub fn ageings(&self) -> usize {
        self.states().len()
    }

    pub(crate) fn copy_or_age(
        &self,
        key: String,
        age: impl FnOnce() -> Result<AgedState, Error>,
    ) -> Result<AgedState, Error> {
        let mut states = self.states();
        let index = states.iter().take_while(|it| it.0 != key).count();
        if index == states.len() {
            states.push((key, age()?));
        }
        Ok(states[index].1.clone())
    }

    fn states(&self) -> MutexGuard<'_, Vec<(String, AgedState)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for AgedDrive {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("AgedDrive")
    }
}
