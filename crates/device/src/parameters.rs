//! The keys `policy.NAME.PARAMETER`, which plug-ins bring.

use flashlane_base::Diagnostic;
use flashlane_base::keys::{excerpt, flag};
use flashlane_policy::plugin::Plugin;
use serde_json::{Number, Value};

use crate::device::Device;

pub const PREFIX: &str = "policy.";

/// `None` if the key is not in the table `policy`.
pub fn parameter_default(key: &str) -> Option<Result<Value, Diagnostic>> {
    let rest = key.strip_prefix(PREFIX)?;
    let (name, parameter) = rest.split_once('.').unwrap_or((rest, ""));
    let unknown = Diagnostic::new("unknown-key", format!("unknown key {}", excerpt(key)));
    let Some(plugin) = Plugin::find(name).filter(|it| it.name == name) else {
        let remedy = "write policy.NAME.PARAMETER, and load that policy with --plugin or an import";
        return Some(Err(unknown.remedy(remedy)));
    };
    let known: Vec<_> = plugin.parameters.keys().map(String::as_str).collect();
    let known = if known.is_empty() { "none".into() } else { known.join(", ") };
    let found = plugin.parameters.get(parameter).cloned();
    Some(found.ok_or_else(|| unknown.remedy(format!("the parameters of {name} are: {known}"))))
}

/// A value of the same type as the default.
pub fn parse_like(default: &Value, text: &str) -> Result<Value, Diagnostic> {
    let digits = text.strip_suffix(".0").unwrap_or(text).replace('_', "");
    let (number, wanted) = match default {
        Value::Bool(_) => return (flag().parse)(text).map(Value::from),
        Value::String(_) => return Ok(text.into()),
        _ if default.is_f64() => (digits.parse().ok().and_then(Number::from_f64), "a number"),
        _ => (digits.parse::<i64>().ok().map(Number::from), "a whole number"),
    };
    number.map(Value::from).ok_or_else(|| {
        Diagnostic::new("bad-value", format!("'{}' is not allowed", excerpt(text)))
            .remedy(format!("write {wanted}, like the default of {default}"))
    })
}

impl Device {
    /// Gives each plug-in in use its latest definition, and the parameters that have been set.
    pub(crate) fn configure_plugins(&mut self) {
        let Device { gc, allocation, scheduler, buffer, ftl, parameters, .. } = self;
        let in_use = [
            gc.policy.plugin_mut(),
            gc.placement.plugin_mut(),
            allocation.strategy.plugin_mut(),
            scheduler.policy.plugin_mut(),
            buffer.policy.as_mut().and_then(|it| it.plugin_mut()),
            ftl.map_plugin_mut(),
        ];
        for plugin in in_use.into_iter().flatten() {
            if let Some(latest) = Plugin::find(&plugin.name).filter(|it| it.key == plugin.key) {
                *plugin = latest;
            }
            for (name, value) in &mut plugin.parameters {
                if let Some(set) = parameters.get(&format!("{PREFIX}{}.{name}", plugin.name)) {
                    value.clone_from(set);
                }
            }
        }
    }

    /// Refuses a plug-in that this drive cannot ask.
    pub(crate) fn check_plugins(&self) -> Result<(), Diagnostic> {
        let kind = self.ftl_kind;
        if let Some(plugin) = self.allocation.strategy.plugin()
            && kind.allocates_dynamically
            && kind.name != "page"
        {
            let problem = format!("{plugin:?} is a plug-in, and ftl.kind is \"{}\"", kind.name);
            return Err(Diagnostic::new("policy-needs-page-mapping", problem)
                .remedy("use a built-in strategy, or ftl.kind = \"page\""));
        }
        if let Some(plugin) = self.gc.placement.plugin()
            && !(1..=u8::MAX.into()).contains(&plugin.factory.streams(&plugin.parameters))
        {
            let problem = format!("{plugin:?} must have from 1 to 255 streams");
            return Err(Diagnostic::new("bad-policy", problem).remedy("change its `streams`"));
        }
        Ok(())
    }
}
