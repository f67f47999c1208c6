//! A device key: its name, its values, its field, and when it has an effect.

use serde_json::Value;

use super::codec::{Choice, Codec};
use crate::diagnostic::Diagnostic;

type Setter<S> = dyn Fn(&mut S, &str) -> Result<(), Diagnostic> + Send + Sync;
/// One accessor serves both reading and writing, so reading takes a copy of the settings.
type Reader<S, T> = dyn Fn(&mut S) -> T + Send + Sync;

/// One setting, as users name it, that is kept in settings of type `S`.
pub struct Key<S> {
    /// The full name, as in `geometry.channels`.
    pub name: &'static str,
    pub help: &'static str,
    /// A key without a default is one that cannot be guessed.
    pub default: Option<&'static str>,
    pub accepts: String,
    pub choices: Vec<Choice>,
    /// Whether a single value of the key may be a list.
    pub takes_list: bool,
    /// The condition under which the key has an effect, and the reason to give when it has none.
    condition: Option<(Box<Reader<S, bool>>, &'static str)>,
    set: Box<Setter<S>>,
    get: Box<Reader<S, Value>>,
}

/// The key that reads and writes `field`.
pub fn key<S: 'static, T: 'static>(
    name: &'static str,
    codec: Codec<T>,
    field: fn(&mut S) -> &mut T,
) -> Key<S> {
    let Codec { accepts, choices, parse, show } = codec;
    Key {
        name,
        help: "",
        default: None,
        accepts,
        choices,
        takes_list: false,
        condition: None,
        set: Box::new(move |settings, text| parse(text).map(|value| *field(settings) = value)),
        get: Box::new(move |settings| show(field(settings))),
    }
}

/// The keys of a part, as keys of the whole that holds it.
pub fn within<Whole: 'static, S: 'static>(
    part: fn(&mut Whole) -> &mut S,
    keys: Vec<Key<S>>,
) -> Vec<Key<Whole>> {
    let lift =
        |Key { name, help, default, accepts, choices, takes_list, condition, set, get }: Key<S>| {
            Key {
                name,
                help,
                default,
                accepts,
                choices,
                takes_list,
                condition: condition.map(|(holds, otherwise)| {
                    (
                        Box::new(move |whole: &mut Whole| holds(part(whole))) as Box<Reader<_, _>>,
                        otherwise,
                    )
                }),
                set: Box::new(move |whole, text| set(part(whole), text)),
                get: Box::new(move |whole| get(part(whole))),
            }
        };
    keys.into_iter().map(lift).collect()
}

impl<S: Clone + 'static> Key<S> {
    pub fn help(self, help: &'static str) -> Self {
        Key { help, ..self }
    }

    pub fn default(self, text: &'static str) -> Self {
        Key { default: Some(text), ..self }
    }

    pub fn or_list(self) -> Self {
        Key { takes_list: true, ..self }
    }

    /// The key has an effect only where `holds`; `otherwise` completes "no effect, because".
    pub fn only_if(self, holds: fn(&S) -> bool, otherwise: &'static str) -> Self {
        Key { condition: Some((Box::new(move |settings| holds(settings)), otherwise)), ..self }
    }

    /// Every value of a key that takes named ones, as a sweep's "all" means; otherwise none.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.choices.iter().map(|choice| &choice.value)
    }

    /// The key's table and its name there.
    pub fn split(&self) -> (&'static str, &'static str) {
        self.name.rsplit_once('.').unwrap_or(("", self.name))
    }

    /// Whether `name` is this key, or a table that holds it.
    pub fn is_within(&self, name: &str) -> bool {
        self.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    pub fn set(&self, settings: &mut S, text: &str) -> Result<(), Diagnostic> {
        (self.set)(settings, text)
    }

    /// The value as files spell it.
    pub fn get(&self, settings: &S) -> Value {
        (self.get)(&mut settings.clone())
    }

    /// Why the key's own condition leaves it without effect, if it does.
    pub fn unmet_condition(&self, settings: &S) -> Option<&'static str> {
        let (holds, otherwise) = self.condition.as_ref()?;
        (!holds(&mut settings.clone())).then_some(otherwise)
    }
}
