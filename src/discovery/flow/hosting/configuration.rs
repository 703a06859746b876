//! `IConfiguration` and its sections. Without a scenario every value in it is unknown.

use crate::discovery::flow::domain::{Entry, Object, Role, Value};
use crate::discovery::flow::framework::Call;
use crate::discovery::flow::interpreter::{Machine, part_of};
use crate::discovery::reflection::Ty;

/// The path of the section that has this key under the section at `parent`.
pub(super) fn child_path(parent: &str, key: &str) -> String {
    if parent.is_empty() {
        key.to_owned()
    } else {
        format!("{parent}:{key}")
    }
}

/// What `GetSection` gives.
pub(super) fn section_of(parent: &Value, key: &str) -> Value {
    parent.map(|each| match each {
        Value::Section(id, path) => Value::Section(*id, child_path(path, key).into()),
        _ => Value::Unknown,
    })
}

/// How the framework sorts the keys of a section: numbers first, by their value, and then texts in any letter case.
fn sort_key(key: &str) -> (i64, String) {
    let number = key.parse::<i32>().map_or(i64::MAX, i64::from);
    (number, key.to_uppercase())
}

impl Machine<'_> {
    /// The root section of a new configuration that has no sources.
    pub(super) fn new_configuration(&mut self) -> Value {
        let ty = Ty::known("configuration", Vec::new());
        let id = self.allocate(Object::new(Role::Configuration, Some(ty)));
        Value::Section(id, "".into())
    }

    /// Models `IConfiguration`, its sections and its builder.
    pub(super) fn configuration_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if matches!(call.class, "ConfigurationBuilder" | "ConfigurationManager")
            && call.is_constructor()
        {
            return Some(self.new_configuration());
        }
        let this @ Value::Section(id, path) = call.receiver()? else {
            return None;
        };
        Some(match (call.name, &call.values[1..]) {
            ("get_Item", [Value::Text(key)]) => self.setting(&section_of(this, key)),
            ("GetConnectionString", [Value::Text(name)]) => {
                self.setting(&section_of(this, &format!("ConnectionStrings:{name}")))
            }
            ("GetSection", [Value::Text(key)]) => section_of(this, key),
            ("GetRequiredSection", [Value::Text(key)]) => {
                let section = section_of(this, key);
                self.throw_unless(self.exists(&section), "InvalidOperationException");
                section
            }
            ("get_Value", []) => self.setting(this),
            ("get_Path", []) => Value::Text(path.clone()),
            ("get_Key", []) => path.rsplit(':').next()?.into(),
            ("Exists", []) => self.exists(this).into(),
            ("GetChildren", []) => match self.children(this) {
                Some(keys) => self.array_of(keys.iter().map(|key| section_of(this, key))),
                None => Value::Unknown,
            },
            ("set_Item" | "set_Value", [keys @ .., value]) => {
                let target = match keys {
                    [] => Some(path.to_string()),
                    [key, ..] => key.text().map(|key| child_path(path, key)),
                };
                self.add_setting(this, target, value);
                Value::Unknown
            }
            ("Build", []) => {
                let built = self.new_configuration();
                let sources = self.stored_entries(*id);
                if let Value::Section(copy, _) = &built {
                    self.edit_entries(*copy, |own| *own = sources);
                }
                built
            }
            _ if call.class_of(0) == "IConfigurationBuilder" || call.name == "get_Sources" => {
                self.extend_configuration(call, this)
            }
            _ => return None,
        })
    }

    /// The sources of a section's configuration, the last first, and its path in lower case. `None` without a scenario.
    fn sources(&self, section: &Value) -> Option<(Vec<Entry>, String)> {
        let Value::Section(id, path) = section else {
            return None;
        };
        if self.conditions.scenario.is_none() && !self.registry.is_reading_logging {
            return None;
        }
        let mut sources = self.stored_entries(*id);
        sources.reverse();
        Some((sources, path.to_lowercase()))
    }

    /// A section's own value: a text, or null.
    pub(super) fn setting(&self, section: &Value) -> Value {
        let Some((sources, path)) = self.sources(section) else {
            return Value::Unknown;
        };
        let mut values = Vec::new();
        for source in sources {
            let found = part_of(&source.value, &path);
            if let Some(setting) = found.non_null() {
                values.push(part_of(&setting, Entry::VALUE));
            }
            // A source that surely has the key hides the earlier sources.
            if source.is_certain() && found.truth() == Some(true) {
                return Value::join_all(values);
            }
        }
        values.push(Value::Null);
        Value::join_all(values)
    }

    /// The keys right under a section, in the framework's order. `None` if they are not known.
    pub(super) fn children(&self, section: &Value) -> Option<Vec<String>> {
        let (sources, path) = self.sources(section)?;
        let depth = if path.is_empty() {
            0
        } else {
            path.split(':').count()
        };
        let mut keys: Vec<String> = Vec::new();
        for entry in sources {
            let Value::Struct(settings) = &entry.value else {
                return None;
            };
            let is_below = |key: &str| {
                path.is_empty()
                    || key
                        .strip_prefix(&path)
                        .is_some_and(|rest| rest.starts_with(':'))
            };
            for (_, setting) in settings.iter().filter(|(key, _)| is_below(key)) {
                let written = part_of(setting, Entry::KEY);
                if !entry.is_certain() {
                    return None;
                }
                let key = written.text()?.split(':').nth(depth)?;
                if !keys.iter().any(|known| known.eq_ignore_ascii_case(key)) {
                    keys.push(key.to_owned());
                }
            }
        }
        keys.sort_by_cached_key(|key| sort_key(key));
        Some(keys)
    }

    /// Whether a section has a value or children.
    pub(super) fn has_children(&self, section: &Value) -> Option<bool> {
        self.children(section).map(|keys| !keys.is_empty())
    }

    /// Whether a section has a value or children.
    pub(super) fn exists(&self, section: &Value) -> Option<bool> {
        match (self.setting(section).truth(), self.has_children(section)) {
            (Some(true), _) | (_, Some(true)) => Some(true),
            (Some(false), Some(false)) => Some(false),
            _ => None,
        }
    }
}
