//! Every device key. Loading, showing, the reference page and sweeps all read this one list.

use std::sync::LazyLock;

use flashlane_base::keys::{Key, excerpt, key, registered, within};
use flashlane_base::{Diagnostic, nearest};
use flashlane_flash::SchedulerSettings;
use flashlane_ftl::{GcSettings, KINDS, SlcSettings, WearSettings, ftl_keys};
use flashlane_host::{BufferSettings, ControllerSettings, HostSettings};
use flashlane_nand::{CommandSet, Geometry, MediaSettings, PowerSettings, Timing};
use flashlane_policy::settings::AllocationSettings;

use crate::array::ArraySettings;
use crate::device::Device;
use crate::initial::InitialSettings;

pub type DeviceKey = Key<Device>;

/// The keys that the components declare, table by table.
pub fn keys() -> &'static [DeviceKey] {
    static KEYS: LazyLock<Vec<DeviceKey>> = LazyLock::new(|| {
        let kinds = registered(KINDS, |kind| (kind.name, kind.help));
        let kind = key("ftl.kind", kinds, |it: &mut Device| &mut it.ftl_kind)
            .default("page")
            .help("How logical pages are mapped to flash.");
        let tables: Vec<Vec<DeviceKey>> = vec![
            within(|it| &mut it.geometry, Geometry::keys()),
            within(|it| &mut it.timing, Timing::keys()),
            within(|it| &mut it.commands, CommandSet::keys()),
            within(|it| &mut it.host, HostSettings::keys()),
            within(|it| &mut it.controller, ControllerSettings::keys()),
            vec![kind],
            within(|it| &mut it.ftl, ftl_keys()),
            within(|it| &mut it.ftl.slc, SlcSettings::keys()),
            within(|it| &mut it.timing, Timing::slc_keys()),
            within(|it| &mut it.allocation, AllocationSettings::keys()),
            within(|it| &mut it.scheduler, SchedulerSettings::keys()),
            within(|it| &mut it.gc, GcSettings::keys()),
            within(|it| &mut it.wear, WearSettings::keys()),
            within(|it| &mut it.buffer, BufferSettings::keys()),
            within(|it| &mut it.media, MediaSettings::keys()),
            within(|it| &mut it.power, PowerSettings::keys()),
            within(|it| &mut it.initial, InitialSettings::keys()),
            within(|it| &mut it.array, ArraySettings::keys()),
        ];
        tables.into_iter().flatten().collect()
    });
    &KEYS
}

/// The key of this name, or an error that suggests the nearest.
pub fn find_key(name: &str) -> Result<&'static DeviceKey, Diagnostic> {
    keys().iter().find(|key| key.name == name).ok_or_else(|| {
        Diagnostic::new("unknown-key", format!("unknown key {}", excerpt(name)))
            .remedy(remedy_for_key(name))
    })
}

fn remedy_for_key(name: &str) -> String {
    let (table, leaf) = name.rsplit_once('.').unwrap_or((name, name));
    let names = |keep: &dyn Fn(&DeviceKey) -> bool| -> Vec<&str> {
        keys().iter().filter(|key| keep(key)).map(|key| key.name).collect()
    };
    let near_leaf = nearest(leaf, keys().iter().map(|key| key.split().1));
    let same_leaf = names(&|key| key.split().1 == leaf);
    let near_name = nearest(name, keys().iter().map(|key| key.name));
    let same_table = names(&|key| key.split().0 == table);
    if leaf == "base" {
        "base belongs at the top of a device file, above the first [table]".into()
    } else if let ([only], _) | (_, Some(only)) = (&same_leaf[..], &near_name) {
        format!("did you mean {only}?")
    } else if !same_table.is_empty() {
        format!("the keys of that table are {}", same_table.join(", "))
    } else if let Some(near_leaf) = near_leaf {
        format!("did you mean {}?", names(&|key| key.split().1 == near_leaf).join(" or "))
    } else {
        "`flashlane device show ssd-mlc` prints every key".into()
    }
}
