//! `IConfiguration`. Without a scenario every value in it is unknown.
//!
//! A source is a struct with a field for each key, in lower case. The field holds the key as it was written, paired
//! with its value. A source that is not modelled is unknown.

use std::rc::Rc;

use serde_json::Value as Json;

use crate::discovery::flow::domain::{Entry, Fields, Role, Value};
use crate::discovery::flow::framework::{Call, class_name, pair};
use crate::discovery::flow::interpreter::{Holder, Machine, part_of};
use crate::discovery::reflection::Ty;
use crate::support::config::Document;

/// The field of a configuration that says that its files are looked for outside the build folder.
const HAS_OTHER_FOLDER: &str = "has other folder";

/// How a host builder was made.
pub(super) struct Defaults {
    pub arguments: Value,
    /// Whether it reads variables and `appsettings` files. `None` if its sources are not known.
    pub has_defaults: Option<bool>,
    pub is_web: bool,
    pub environment_name: Value,
}

fn source(settings: impl IntoIterator<Item = (String, Value)>) -> Value {
    let fields: Fields = settings
        .into_iter()
        .map(|(key, value)| (key.to_lowercase(), pair(key.into(), value)))
        .collect();
    Value::Struct(Rc::new(fields))
}

fn child_path(parent: &str, key: &str) -> String {
    if parent.is_empty() {
        key.to_owned()
    } else {
        format!("{parent}:{key}")
    }
}

fn flatten(path: String, json: &Json, settings: &mut Vec<(String, Value)>) {
    let value = match json {
        Json::Object(members) if !members.is_empty() => {
            return members
                .iter()
                .for_each(|(key, member)| flatten(child_path(&path, key), member, settings));
        }
        Json::Array(items) if !items.is_empty() => {
            return items.iter().enumerate().for_each(|(at, item)| {
                flatten(child_path(&path, &at.to_string()), item, settings)
            });
        }
        Json::Object(_) => Value::Null,
        Json::String(text) => text.as_str().into(),
        Json::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Json::Number(number) if !number.is_f64() => number.to_string().into(),
        // .NET's releases differ on a null and an empty array, and keep a fraction as it was written.
        _ => Value::Unknown,
    };
    settings.push((path, value));
}

/// The settings on a command line, as its provider reads them.
fn parse_arguments(arguments: &[&str]) -> Option<Vec<(String, Value)>> {
    let mut settings = Vec::new();
    let mut rest = arguments.iter();
    while let Some(argument) = rest.next() {
        let named = argument.strip_prefix("--").or(argument.strip_prefix('/'));
        match (named.unwrap_or(argument).split_once('='), named) {
            // A short switch with a value is an error unless it is mapped.
            (Some(_), None) if argument.starts_with('-') => return None,
            (Some((key, value)), _) => settings.push((key.to_owned(), value.into())),
            (None, Some(key)) => {
                settings.extend(rest.next().map(|value| (key.to_owned(), (*value).into())))
            }
            (None, None) => {}
        }
    }
    Some(settings)
}

impl Machine<'_> {
    fn new_configuration(&mut self) -> Value {
        let id = self
            .new_object(Role::Configuration, &Ty::known("configuration", Vec::new()))
            .id();
        id.map_or(Value::Unknown, |id| Value::Section(id, "".into()))
    }

    pub(super) fn add_source(&mut self, configuration: &Value, source: Value) {
        self.for_each(configuration, |machine, each| {
            if let Value::Section(id, _) = each {
                machine.edit_entries(*id, |sources| sources.push(Entry::once(source.clone())));
            }
            Value::Unknown
        });
    }

    /// A host's configuration, and the name of its environment.
    pub(super) fn host_configuration(&mut self, defaults: &Defaults) -> (Value, Value) {
        let configuration = self.new_configuration();
        let Some(has_defaults) = defaults
            .has_defaults
            .filter(|_| self.conditions.scenario.is_some())
        else {
            self.add_source(&configuration, Value::Unknown);
            return (
                configuration,
                defaults
                    .environment_name
                    .filter(|name| *name != Value::Null)
                    .unwrap_or_default(),
            );
        };
        let prefixes = [
            ("ASPNETCORE_", has_defaults && defaults.is_web),
            ("DOTNET_", has_defaults),
        ];
        for (prefix, _) in prefixes.into_iter().filter(|(_, is_read)| *is_read) {
            let variables = self.variables_source(prefix);
            self.add_source(&configuration, variables);
        }
        let arguments = self.arguments_source(&defaults.arguments);
        self.add_source(&configuration, arguments.clone());
        let names = [
            defaults.environment_name.clone(),
            self.setting(&self.section(&configuration, "environment")),
            "Production".into(),
        ];
        let name = names
            .into_iter()
            .find(|name| *name != Value::Null)
            .unwrap_or_default();
        if has_defaults {
            let application = &self.world.root.name;
            let has_other_root =
                self.setting(&self.section(&configuration, "contentRoot")) != Value::Null;
            let mut sources = match name.text().filter(|_| !has_other_root) {
                Some(name) => [
                    "appsettings.json".to_owned(),
                    format!("appsettings.{name}.json"),
                ]
                .map(|file| self.file_source(&file))
                .to_vec(),
                None => vec![Value::Unknown],
            };
            // Only .NET 10 and later read this file, and a developer's secrets lie outside the build.
            let has_own_file = self
                .world
                .root
                .text_beside(&format!("{application}.settings.json"))
                .is_some();
            let has_secrets = name
                .text()
                .is_some_and(|name| name.eq_ignore_ascii_case("Development"))
                && self
                    .world
                    .root
                    .assembly_attributes()
                    .has("Microsoft.Extensions.Configuration.UserSecrets.UserSecretsId");
            sources.extend((has_own_file || has_secrets).then_some(Value::Unknown));
            sources.extend([self.variables_source(""), arguments]);
            for source in sources {
                self.add_source(&configuration, source);
            }
        }
        (configuration, name)
    }

    fn variables_source(&mut self, prefix: &str) -> Value {
        let Some(names) = self.variable_names() else {
            return Value::Unknown;
        };
        let prefix = prefix.replace("__", ":").to_lowercase();
        let mut settings = Vec::new();
        for name in names {
            let Some(key) = key_of_variable(&name) else {
                return Value::Unknown;
            };
            let value = self.variable_named(&name);
            if key.to_lowercase().starts_with(&prefix) && value != Value::Null {
                settings.extend(key.get(prefix.len()..).map(|key| (key.to_owned(), value)));
            }
        }
        source(settings)
    }

    fn arguments_source(&mut self, arguments: &Value) -> Value {
        let values = self.certain_values(arguments);
        let texts: Option<Vec<&str>> = values
            .as_ref()
            .and_then(|values| values.iter().map(Value::text).collect());
        texts
            .and_then(|texts| parse_arguments(&texts))
            .map_or(Value::Unknown, source)
    }

    /// A JSON file of the build folder. One that cannot be read, and any missing one but `appsettings`, is unknown.
    fn file_source(&self, name: &str) -> Value {
        let Some(text) = self.world.root.text_beside(name) else {
            let is_absent = name.starts_with("appsettings")
                && self.world.root.assembly.file_beside(name).is_none()
                && !name.contains(['/', '\\']);
            return if is_absent {
                source([])
            } else {
                Value::Unknown
            };
        };
        match Document::new(name.into(), text).read::<Json>() {
            Ok(Json::Object(members)) => {
                let mut settings = Vec::new();
                members
                    .iter()
                    .for_each(|(key, member)| flatten(key.clone(), member, &mut settings));
                source(settings)
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn configuration_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if matches!(call.class, "ConfigurationBuilder" | "ConfigurationManager")
            && call.is_constructor()
        {
            return Some(self.new_configuration());
        }
        let this @ Value::Section(id, path) =
            call.values.first().filter(|_| !call.is_constructor())?
        else {
            return None;
        };
        Some(match (call.name, &call.values[1..]) {
            ("get_Item", [Value::Text(key)]) => self.setting(&self.section(this, key)),
            ("GetConnectionString", [Value::Text(name)]) => {
                self.setting(&self.section(this, &format!("ConnectionStrings:{name}")))
            }
            ("GetSection", [Value::Text(key)]) => self.section(this, key),
            ("GetRequiredSection", [Value::Text(key)]) => {
                let section = self.section(this, key);
                self.throw_if(
                    self.exists(&section).map(|exists| !exists),
                    "InvalidOperationException",
                );
                section
            }
            ("get_Value", []) => self.setting(this),
            ("get_Path", []) => Value::Text(path.clone()),
            ("get_Key", []) => path.rsplit(':').next()?.into(),
            ("Exists", []) => self.exists(this).into(),
            ("GetChildren", []) => match self.children(this) {
                Some(keys) => self.array_of(
                    keys.iter()
                        .map(|key| Value::Section(*id, child_path(path, key).into())),
                ),
                None => Value::Unknown,
            },
            ("set_Item" | "set_Value", [key @ .., value]) => {
                let key = key.first().map_or(Some(path.to_string()), |key| {
                    Some(child_path(path, key.text()?))
                });
                self.add_source(
                    this,
                    key.map_or(Value::Unknown, |key| source([(key, value.clone())])),
                );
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
            _ if class_name(call.type_of(0)) == "IConfigurationBuilder"
                || call.name == "get_Sources" =>
            {
                self.extend_configuration(call, this)
            }
            _ => return None,
        })
    }

    fn extend_configuration(&mut self, call: &Call<'_>, builder: &Value) -> Value {
        let Value::Section(id, _) = builder else {
            return Value::Unknown;
        };
        let object = Value::Object(*id);
        let is_in_build = self.property(&object, HAS_OTHER_FOLDER) == Value::Null;
        let added = match (call.name, &call.values[1..]) {
            _ if self.conditions.scenario.is_none() => None,
            ("SetBasePath", [folder]) => {
                let is_build =
                    matches!(folder, Value::BuildPath(rest) if rest.trim_matches('/').is_empty());
                self.set_property(
                    &object,
                    HAS_OTHER_FOLDER,
                    if is_build { Value::Null } else { true.into() },
                );
                return builder.clone();
            }
            ("AddJsonFile", [Value::Text(name), ..]) if is_in_build => Some(self.file_source(name)),
            ("AddJsonFile", [Value::BuildPath(name), ..]) => {
                Some(self.file_source(name.trim_start_matches('/')))
            }
            ("AddEnvironmentVariables", [] | [Value::Null]) => Some(self.variables_source("")),
            ("AddEnvironmentVariables", [Value::Text(prefix)]) => {
                Some(self.variables_source(prefix))
            }
            ("AddCommandLine", [arguments]) if call.type_of(1).name() == Ty::VECTOR => {
                Some(self.arguments_source(arguments))
            }
            ("AddInMemoryCollection", [pairs]) => {
                let setting = |each: &Value| {
                    Some((
                        part_of(each, Entry::KEY).text()?.to_owned(),
                        part_of(each, Entry::VALUE),
                    ))
                };
                self.certain_values(pairs)
                    .and_then(|pairs| pairs.iter().map(setting).collect::<Option<Vec<_>>>())
                    .map(source)
            }
            _ => None,
        };
        if added.is_none() {
            for argument in call.values[1..]
                .iter()
                .filter(|_| call.name != "AddInMemoryCollection")
            {
                self.escape(argument, &Holder::Blind);
            }
        }
        self.add_source(builder, added.unwrap_or_default());
        if class_name(&call.callee.returns) == "IConfigurationBuilder" {
            builder.clone()
        } else {
            Value::Unknown
        }
    }

    pub(super) fn section(&self, parent: &Value, key: &str) -> Value {
        let child = |each: &Value| match each {
            Value::Section(id, path) => Value::Section(*id, child_path(path, key).into()),
            _ => Value::Unknown,
        };
        Value::any_of(parent.alternatives().iter().map(child)).unwrap_or_default()
    }

    /// The sources of a section's configuration, the last first, and its path in lower case.
    fn sources(&self, section: &Value) -> Option<(Vec<Entry>, String)> {
        let Value::Section(id, path) = section else {
            return None;
        };
        self.conditions.scenario?;
        Some((
            self.stored_entries(*id).into_iter().rev().collect(),
            path.to_lowercase(),
        ))
    }

    /// A section's own value: a text, or null.
    pub(super) fn setting(&self, section: &Value) -> Value {
        let Some((sources, path)) = self.sources(section) else {
            return Value::Unknown;
        };
        let mut values = Vec::new();
        for entry in sources {
            let found = part_of(&entry.value, &path);
            values.extend(
                found
                    .filter(|each| *each != Value::Null)
                    .map(|setting| part_of(&setting, Entry::VALUE)),
            );
            if entry.is_certain() && found.truth() == Some(true) {
                return Value::any_of(values).unwrap_or_default();
            }
        }
        Value::any_of(values.into_iter().chain([Value::Null])).unwrap_or_default()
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
                let key = written
                    .text()
                    .filter(|_| entry.is_certain())?
                    .split(':')
                    .nth(depth)?;
                if !keys.iter().any(|known| known.eq_ignore_ascii_case(key)) {
                    keys.push(key.to_owned());
                }
            }
        }
        keys.sort_by_cached_key(|key| {
            (
                key.parse::<i32>().map_or(i64::MAX, i64::from),
                key.to_uppercase(),
            )
        });
        Some(keys)
    }

    /// Whether a section has a value or children.
    pub(super) fn exists(&self, section: &Value) -> Option<bool> {
        let has_children = self.children(section).map(|keys| !keys.is_empty());
        match self.setting(section).truth() {
            Some(true) => Some(true),
            has_value => has_children.filter(|has_children| *has_children || has_value.is_some()),
        }
    }
}

/// The key of a variable's setting. Azure's prefixes name connection strings, and only `CUSTOMCONNSTR_` adds nothing else.
fn key_of_variable(name: &str) -> Option<String> {
    const CUSTOM: &str = "CUSTOMCONNSTR_";
    let key = name.replace("__", ":");
    match key.to_ascii_uppercase() {
        upper if upper.starts_with(CUSTOM) => {
            Some(format!("ConnectionStrings:{}", &key[CUSTOM.len()..]))
        }
        upper if upper.contains("CONNSTR_") => None,
        _ => Some(key),
    }
}
