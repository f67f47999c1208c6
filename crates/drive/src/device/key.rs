//! A device key: its name, its values, its field, and when it has an effect.

use serde_json::Value;

use super::Device;
use super::codec::{Choice, Codec};
use crate::gc;

type Setter = dyn Fn(&mut Device, &str) -> Result<(), String> + Send + Sync;
type Getter = dyn Fn(&mut Device) -> Value + Send + Sync;

/// One setting of a drive, as users name it.
pub struct Key {
    /// With its tables, as in `geometry.channels`.
    pub name: &'static str,
    pub(super) help: &'static str,
    pub(super) default: Option<&'static str>,
    pub(super) accepts: String,
    pub(super) choices: Vec<Choice>,
    condition: Option<Condition>,
    set: Box<Setter>,
    get: Box<Getter>,
}

/// What must hold for a key to have an effect.
#[derive(Clone, Copy)]
struct Condition {
    holds: fn(&Device) -> bool,
    otherwise: &'static str,
}

/// The key that reads and writes `field`.
pub(super) fn key<T: 'static>(
    name: &'static str,
    codec: Codec<T>,
    field: fn(&mut Device) -> &mut T,
) -> Key {
    let Codec { accepts, choices, parse, show } = codec;
    Key {
        name,
        help: "",
        default: None,
        accepts,
        choices,
        condition: None,
        set: Box::new(move |device, text| parse(text).map(|value| *field(device) = value)),
        get: Box::new(move |device| show(field(device))),
    }
}

impl Key {
    pub(super) fn help(self, help: &'static str) -> Key {
        Key { help, ..self }
    }

    pub(super) fn default(self, text: &'static str) -> Key {
        Key { default: Some(text), ..self }
    }

    /// The key has an effect only where `holds`; `otherwise` completes "no effect, because".
    pub(super) fn only_if(self, holds: fn(&Device) -> bool, otherwise: &'static str) -> Key {
        Key { condition: Some(Condition { holds, otherwise }), ..self }
    }

    /// Every value of a key that takes named ones, as a sweep's "all" means; otherwise none.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.choices.iter().map(|choice| &choice.value)
    }

    /// The key's table and its name there.
    pub(super) fn split(&self) -> (&'static str, &'static str) {
        self.name.rsplit_once('.').unwrap_or(("", self.name))
    }

    pub(super) fn set(&self, device: &mut Device, text: &str) -> Result<(), String> {
        (self.set)(device, text)
    }

    /// The value as files spell it.
    pub(super) fn get(&self, device: &Device) -> Value {
        // One accessor serves both reading and writing, at the price of a small copy.
        (self.get)(&mut device.clone())
    }

    /// Why the key has no effect on this drive, if it has none.
    pub(super) fn idle_because(&self, device: &Device) -> Option<String> {
        let within = |table: &str| {
            self.name
                .strip_prefix(table)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let (kind, policy) = (device.ftl.kind, device.gc.policy);
        let own_kind = self.split().0.strip_prefix("ftl.").unwrap_or(kind.name);
        if own_kind != kind.name || kind.ignores.iter().any(|table| within(table)) {
            return Some(format!("ftl.kind is \"{}\"", kind.name));
        }
        let read_by = |policy: &gc::Policy| policy.keys.contains(&self.name);
        if !read_by(policy) && gc::POLICIES.iter().any(|other| read_by(other)) {
            return Some(format!("gc.policy is \"{}\"", policy.name));
        }
        let failed = self.condition.filter(|condition| !(condition.holds)(device));
        failed.map(|condition| condition.otherwise.into())
    }
}
