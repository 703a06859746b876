//! Where the settings of a configuration come from: JSON files, environment variables and the command line.
//!
//! A source is a struct with a field for each key, in lower case. The field holds the key as it was written, paired
//! with its value. A source that is not modelled is unknown.

use std::rc::Rc;

use serde_json::Value as Json;

use super::configuration::{child_path, section_of};
use crate::discovery::flow::domain::{Entry, Fields, Value};
use crate::discovery::flow::framework::{Call, class_name, pair};
use crate::discovery::flow::interpreter::{Holder, Machine, part_of};
use crate::discovery::reflection::Ty;
use crate::support::config::Document;

/// The field of a configuration that says that its files are looked for outside the build folder.
const HAS_OTHER_FOLDER: &str = "has other folder";

/// How a host builder was made.
pub(super) struct HostDefaults {
    /// The command line that the builder was given, or null.
    pub arguments: Value,
    /// Whether the builder reads variables and `appsettings` files. `None` if its sources are not known.
    pub has_defaults: Option<bool>,
    pub is_web: bool,
    /// The name of the environment that the builder was given, or null.
    pub environment_name: Value,
}

/// A source with these keys and values.
fn source(settings: impl IntoIterator<Item = (String, Value)>) -> Value {
    let fields: Fields = settings
        .into_iter()
        .map(|(key, value)| (key.to_lowercase(), pair(key.into(), value)))
        .collect();
    Value::Struct(Rc::new(fields))
}

/// Adds the settings that a JSON value at a path holds.
fn flatten(path: String, json: &Json, settings: &mut Vec<(String, Value)>) {
    match json {
        Json::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                flatten(child_path(&path, key), member, settings);
            }
        }
        Json::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                flatten(child_path(&path, &index.to_string()), item, settings);
            }
        }
        _ => settings.push((path, setting_text(json))),
    }
}

/// The text of a setting whose JSON value has no children.
fn setting_text(json: &Json) -> Value {
    match json {
        Json::Object(_) => Value::Null,
        Json::String(text) => text.as_str().into(),
        Json::Bool(true) => "True".into(),
        Json::Bool(false) => "False".into(),
        Json::Number(number) if !number.is_f64() => number.to_string().into(),
        // .NET's releases differ on a null and an empty array, and keep a fraction as it was written.
        _ => Value::Unknown,
    }
}

/// The source that `AddInMemoryCollection` makes of key-value pairs. `None` unless every key is constant.
fn in_memory_source(pairs: &[Value]) -> Option<Value> {
    let mut settings = Vec::new();
    for each in pairs {
        let key = part_of(each, Entry::KEY).text()?.to_owned();
        settings.push((key, part_of(each, Entry::VALUE)));
    }
    Some(source(settings))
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
                if let Some(value) = rest.next() {
                    settings.push((key.to_owned(), (*value).into()));
                }
            }
            (None, None) => {}
        }
    }
    Some(settings)
}

/// The key of the setting that an environment variable gives.
///
/// Azure's prefixes name connection strings. All but `CUSTOMCONNSTR_` add a second setting, and give `None`.
fn key_of_variable(name: &str) -> Option<String> {
    const CUSTOM: &str = "CUSTOMCONNSTR_";
    let key = name.replace("__", ":");
    let upper = key.to_ascii_uppercase();
    if upper.starts_with(CUSTOM) {
        Some(format!("ConnectionStrings:{}", &key[CUSTOM.len()..]))
    } else if upper.contains("CONNSTR_") {
        None
    } else {
        Some(key)
    }
}

impl Machine<'_> {
    /// Adds a source to a configuration. Its settings hide those of the earlier sources.
    pub(super) fn add_source(&mut self, configuration: &Value, source: Value) {
        self.for_alternatives(configuration, |machine, each| {
            if let Value::Section(id, _) = each {
                machine.push_entry(*id, Entry::once(source.clone()));
            }
        });
    }

    /// Sets the setting at a path, by adding a source for it. If the path is not known, any setting may have changed.
    pub(super) fn add_setting(
        &mut self,
        configuration: &Value,
        path: Option<String>,
        value: &Value,
    ) {
        let added = match path {
            Some(path) => source([(path, value.clone())]),
            None => Value::Unknown,
        };
        self.add_source(configuration, added);
    }

    /// Adds the sources that a host builder starts with, and returns the name of the host's environment.
    pub(super) fn add_host_sources(
        &mut self,
        configuration: &Value,
        defaults: &HostDefaults,
    ) -> Value {
        if self.conditions.scenario.is_none() && self.conditions.models_logging {
            return self.add_usual_sources(configuration, defaults);
        }
        // Without a scenario, no source is known.
        let Some(has_defaults) = self.conditions.scenario.and(defaults.has_defaults) else {
            self.add_source(configuration, Value::Unknown);
            return defaults.environment_name.non_null().unwrap_or_default();
        };
        if has_defaults {
            if defaults.is_web {
                self.add_variables(configuration, "ASPNETCORE_");
            }
            self.add_variables(configuration, "DOTNET_");
        }
        let arguments = self.arguments_source(&defaults.arguments);
        self.add_source(configuration, arguments.clone());

        let mut name = defaults.environment_name.clone();
        if name == Value::Null {
            name = self.setting(&section_of(configuration, "environment"));
        }
        if name == Value::Null {
            name = "Production".into();
        }
        if has_defaults {
            self.add_settings_files(configuration, name.text());
            self.add_variables(configuration, "");
            self.add_source(configuration, arguments);
        }
        name
    }

    /// Like [`Self::add_host_sources`], for a start in which no variable and no argument of the process sets anything.
    fn add_usual_sources(&mut self, configuration: &Value, defaults: &HostDefaults) -> Value {
        let name = match &defaults.environment_name {
            Value::Null => "Production".into(),
            given => given.clone(),
        };
        match defaults.has_defaults {
            Some(true) => {
                self.add_settings_files(configuration, name.text());
                self.add_variables(configuration, "");
            }
            Some(false) => {}
            None => self.add_source(configuration, Value::Unknown),
        }
        let arguments = self.arguments_source(&defaults.arguments);
        self.add_source(configuration, arguments);
        name
    }

    /// The source that stands for settings from outside the build. In a usual start they leave logging alone.
    fn outside_source(&self) -> Value {
        if self.conditions.models_logging && self.conditions.scenario.is_none() {
            source([])
        } else {
            Value::Unknown
        }
    }

    /// Adds the files that a host reads by default, given the name of its environment if that is known.
    fn add_settings_files(&mut self, configuration: &Value, environment: Option<&str>) {
        let has_other_root = self.conditions.scenario.is_some()
            && self.setting(&section_of(configuration, "contentRoot")) != Value::Null;
        match environment {
            Some(name) if !has_other_root => {
                for file in ["appsettings.json", &format!("appsettings.{name}.json")] {
                    self.add_source(configuration, self.file_source(file));
                }
            }
            _ => self.add_source(configuration, Value::Unknown),
        }
        // Only .NET 10 and later read the application's own file, and a developer's secrets lie outside the build.
        let root = &self.world.root;
        let has_own_file = root
            .text_beside(&format!("{}.settings.json", root.name))
            .is_some();
        let has_secrets = environment.is_some_and(|name| name.eq_ignore_ascii_case("Development"))
            && root
                .assembly_attributes()
                .has("Microsoft.Extensions.Configuration.UserSecrets.UserSecretsId");
        if has_own_file || has_secrets {
            self.add_source(configuration, Value::Unknown);
        }
    }

    /// Adds the environment variables with a prefix as a source.
    fn add_variables(&mut self, configuration: &Value, prefix: &str) {
        let variables = self.variables_source(prefix);
        self.add_source(configuration, variables);
    }

    /// The source with the environment variables whose names have a prefix, which is left out of the keys.
    fn variables_source(&mut self, prefix: &str) -> Value {
        let Some(names) = self.variable_names() else {
            if self.graph.mentions("SetEnvironmentVariable") {
                return Value::Unknown;
            }
            return self.outside_source();
        };
        let prefix = prefix.replace("__", ":").to_lowercase();
        let mut settings = Vec::new();
        for name in names {
            let Some(key) = key_of_variable(&name) else {
                return Value::Unknown;
            };
            let value = self.variable_named(&name);
            if key.to_lowercase().starts_with(&prefix)
                && value != Value::Null
                && let Some(rest) = key.get(prefix.len()..)
            {
                settings.push((rest.to_owned(), value));
            }
        }
        source(settings)
    }

    /// The source with the settings on a command line. It is unknown unless every argument is constant.
    fn arguments_source(&mut self, arguments: &Value) -> Value {
        let Some(values) = self.certain_values(arguments) else {
            return self.outside_source();
        };
        let texts: Option<Vec<&str>> = values.iter().map(Value::text).collect();
        match texts.and_then(|texts| parse_arguments(&texts)) {
            Some(settings) => source(settings),
            None => Value::Unknown,
        }
    }

    /// The source for a JSON file of the build folder.
    ///
    /// It is unknown if the file cannot be read. Only a missing `appsettings` file is taken to be empty.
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
                for (key, member) in members {
                    flatten(key, &member, &mut settings);
                }
                source(settings)
            }
            _ => Value::Unknown,
        }
    }

    /// Models a call on an `IConfigurationBuilder`. One that is not understood adds an unknown source.
    pub(super) fn extend_configuration(&mut self, call: &Call<'_>, builder: &Value) -> Value {
        let Value::Section(id, _) = builder else {
            return Value::Unknown;
        };
        let object = Value::Object(*id);
        let knows_files = self.conditions.knows_files();
        if knows_files
            && call.name == "SetBasePath"
            && let [_, folder] = &call.values[..]
        {
            let is_build =
                matches!(folder, Value::BuildPath(rest) if rest.trim_matches('/').is_empty());
            let has_other_folder = if is_build { Value::Null } else { true.into() };
            self.set_property(&object, HAS_OTHER_FOLDER, has_other_folder);
            return builder.clone();
        }
        let added = if knows_files {
            self.added_source(call, &object)
        } else {
            None
        };
        if added.is_none() && call.name != "AddInMemoryCollection" {
            self.escape_all(&call.values[1..], &Holder::Blind);
        }
        self.add_source(builder, added.unwrap_or_default());
        if class_name(&call.callee.returns) == "IConfigurationBuilder" {
            builder.clone()
        } else {
            Value::Unknown
        }
    }

    /// The source that a call such as `AddJsonFile` adds. `None` if the call is not modelled.
    fn added_source(&mut self, call: &Call<'_>, configuration: &Value) -> Option<Value> {
        let is_in_build = self.property(configuration, HAS_OTHER_FOLDER) == Value::Null;
        Some(match (call.name, &call.values[1..]) {
            ("AddJsonFile", [Value::Text(name), ..]) if is_in_build => self.file_source(name),
            ("AddJsonFile", [Value::BuildPath(name), ..]) => {
                self.file_source(name.trim_start_matches('/'))
            }
            ("AddEnvironmentVariables", [] | [Value::Null]) => self.variables_source(""),
            ("AddEnvironmentVariables", [Value::Text(prefix)]) => self.variables_source(prefix),
            ("AddCommandLine", [arguments]) if call.type_of(1).name() == Ty::VECTOR => {
                self.arguments_source(arguments)
            }
            ("AddUserSecrets", _) if self.conditions.models_logging => self.outside_source(),
            ("AddInMemoryCollection", [pairs]) => in_memory_source(&self.certain_values(pairs)?)?,
            _ => return None,
        })
    }
}
