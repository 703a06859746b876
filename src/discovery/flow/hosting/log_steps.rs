//! What the framework's own steps do to the options of logging.

use super::configuration::section_of;
use super::logging::{CATEGORY, CONSOLE_PROVIDER, LEVEL, PROVIDER, RULES, SETTING, rule_level};
use crate::discovery::flow::domain::{
    Entry, Implementation, LogStep, ObjectId, Value, true_or_undecided,
};
use crate::discovery::flow::interpreter::Machine;

/// The members of `LogLevel`, in the order of their numbers.
pub(super) const LEVEL_NAMES: [&str; 7] = [
    "Trace",
    "Debug",
    "Information",
    "Warning",
    "Error",
    "Critical",
    "None",
];

/// The name by which settings know the console's provider, besides its class's.
pub(super) const CONSOLE_ALIAS: &str = "Console";
/// The property of `LoggerFilterOptions` that holds where no rule applies.
pub(super) const MINIMUM_LEVEL: &str = "MinLevel";
/// The property of `ConsoleLoggerOptions` that gives the lowest level that goes to standard error.
pub(super) const THRESHOLD: &str = "LogToStandardErrorThreshold";

/// The number of the level that a setting names.
fn parse_level(setting: &Value) -> Value {
    let number = setting.text().map(str::trim).and_then(|text| {
        let is_named = |name: &&str| name.eq_ignore_ascii_case(text);
        let position = LEVEL_NAMES.iter().position(is_named);
        position.or_else(|| text.parse().ok())
    });
    number.map_or(Value::Unknown, Value::count)
}

/// Whether a setting is absent or empty, so that the framework passes over it.
fn is_blank(setting: &Value) -> bool {
    *setting == Value::Null || setting.text() == Some("")
}

impl Machine<'_> {
    /// Runs one of the framework's steps on `LoggerFilterOptions` or `ConsoleLoggerOptions`.
    pub(super) fn apply_log_step(
        &mut self,
        provider: ObjectId,
        options: &Value,
        step: LogStep,
        value: &Value,
    ) {
        let rules = match step {
            LogStep::MinimumLevel => {
                return self.set_property(options, MINIMUM_LEVEL, value.clone());
            }
            LogStep::ConsoleSettings => return self.bind_threshold(provider, options),
            LogStep::Rule => vec![Entry::once(value.clone())],
            LogStep::Section => self.rules_in(value).unwrap_or(vec![Entry::unknown()]),
        };
        if let Some(list) = self.property(options, RULES).id() {
            self.edit_entries(list, |entries| entries.extend(rules));
        }
    }

    /// The rules of a section such as `Logging`. `None` if its keys are not known.
    fn rules_in(&self, logging: &Value) -> Option<Vec<Entry>> {
        let mut rules = Vec::new();
        for key in self.children(logging)? {
            let child = section_of(logging, &key);
            let (provider, levels) = if key.eq_ignore_ascii_case("LogLevel") {
                (Value::Null, child)
            } else {
                (key.into(), section_of(&child, "LogLevel"))
            };
            for category in self.children(&levels)?.into_iter().rev() {
                let section = section_of(&levels, &category);
                let setting = self.setting(&section);
                let Value::Section(_, path) = section else {
                    return None;
                };
                if is_blank(&setting) {
                    continue;
                }
                let category = if category.eq_ignore_ascii_case("Default") {
                    Value::Null
                } else {
                    category.into()
                };
                rules.push(Entry::once(Value::structure([
                    (PROVIDER, provider.clone()),
                    (CATEGORY, category),
                    (LEVEL, rule_level(parse_level(&setting))),
                    (SETTING, Value::Text(path)),
                ])));
            }
        }
        Some(rules)
    }

    /// Sets the console's threshold from each section that `AddConfiguration` was given.
    fn bind_threshold(&mut self, provider: ObjectId, options: &Value) {
        for entry in self.descriptors(provider) {
            let is_certain = entry.is_certain() && entry.value.alternatives().len() == 1;
            for descriptor in entry.descriptors() {
                let Implementation::Logging(LogStep::Section, logging) = &descriptor.implementation
                else {
                    continue;
                };
                for name in [CONSOLE_PROVIDER, CONSOLE_ALIAS] {
                    let setting = self.setting(&section_of(&section_of(logging, name), THRESHOLD));
                    if !is_blank(&setting) {
                        self.when(true_or_undecided(is_certain), |machine| {
                            machine.set_property(options, THRESHOLD, parse_level(&setting))
                        });
                    }
                }
            }
        }
    }
}
