//! The names under which the drive is offered. All show the same data, and differ in their writes' hint.

use flashlane_device::Device;

const LEAST_PREFERRED_BYTES: u32 = 4096;

pub struct Exports {
    pub size_bytes: u64,
    /// A power of two. Smaller writes make the drive read the old page.
    pub preferred_bytes: u32,
    /// `None` if the drive ignores hints. It then takes any, for the request log.
    highest_hint: Option<u8>,
}

impl Exports {
    pub fn of(device: &Device) -> Exports {
        let preferred_bytes = 1 << device.logical_page_bytes().max(LEAST_PREFERRED_BYTES).ilog2();
        Exports {
            size_bytes: device.addressable_bytes(),
            preferred_bytes: crate::protocol::MAX_PAYLOAD_BYTES.min(preferred_bytes),
            highest_hint: device.highest_hint(),
        }
    }

    /// The default export, and one for each hint that the drive obeys.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let hints = (1..=self.highest_hint.unwrap_or(0)).map(|hint| format!("hint{hint}"));
        [String::new()].into_iter().chain(hints)
    }

    /// The hint of the export with this name, or what to tell the client.
    pub fn hint_of(&self, name: &[u8]) -> Result<u8, String> {
        let highest = self.highest_hint.unwrap_or(u8::MAX);
        let named = (0..=highest).find(|hint| format!("hint{hint}").as_bytes() == name);
        named.or(name.is_empty().then_some(0)).ok_or_else(|| {
            format!("this drive's exports are the one without a name, and hint1 to hint{highest}")
        })
    }
}
