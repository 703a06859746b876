//! The process's arguments, variables and folders, which only a scenario makes constant.

use super::fields::ENVIRONMENT_NAME;
use crate::discovery::flow::domain::{Entry, Facet, Role, Value};
use crate::discovery::flow::framework::{Call, DONE, pair};
use crate::discovery::flow::interpreter::{Holder, Machine, part_of};

/// The object whose fields are the variables that the program sets itself.
const CHANGES: &str = "environment";

/// The variables that a system sets, so that a scenario says nothing of them by leaving them out.
const AMBIENT: [&str; 20] = [
    "APPDATA",
    "COMPUTERNAME",
    "DOTNET_ROOT",
    "HOME",
    "HOSTNAME",
    "LANG",
    "LOCALAPPDATA",
    "LOGNAME",
    "OS",
    "PATH",
    "PROGRAMFILES",
    "PWD",
    "SHELL",
    "TEMP",
    "TERM",
    "TMP",
    "TMPDIR",
    "USER",
    "USERNAME",
    "USERPROFILE",
];

/// What a call gives, if that is a path in the build folder.
fn build_path(call: &Call<'_>) -> Option<Value> {
    Some(match (call.class, call.name, &call.values[..]) {
        ("AppContext" | "AppDomain", "get_BaseDirectory", _) => Value::BuildPath("/".into()),
        ("Directory", "GetCurrentDirectory", []) | ("Environment", "get_CurrentDirectory", []) => {
            Value::BuildPath("".into())
        }
        ("Path", "Combine" | "Join", [Value::BuildPath(folder), Value::Text(name)])
            if !name.starts_with(['/', '\\']) =>
        {
            Value::BuildPath(format!("{folder}/{name}").into())
        }
        _ => return None,
    })
}

impl Machine<'_> {
    /// Models `IHostEnvironment`, and with a scenario also `Environment` and the paths of the build folder.
    pub(super) fn environment_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if let Some(Value::Facet(Facet::Environment, services)) = call.values.first() {
            return self.host_environment_call(call, &Value::Object(*services));
        }
        if self.conditions.knows_files()
            && let Some(path) = build_path(call)
        {
            return Some(path);
        }
        let scenario = self.conditions.scenario?;
        Some(match (call.class, call.name, &call.values[..]) {
            ("Environment", "GetEnvironmentVariable", [Value::Text(name)]) => {
                self.variable_named(name)
            }
            ("Environment", "SetEnvironmentVariable", [name, value, ..]) => {
                let changes = Value::Object(self.global(Role::Data, CHANGES));
                match name {
                    Value::Text(name) => {
                        self.set_property(&changes, name, pair(name.as_ref().into(), value.clone()))
                    }
                    _ => self.escape(&changes, &Holder::Blind),
                }
                return DONE;
            }
            ("Environment", "GetCommandLineArgs", []) => {
                let arguments = scenario
                    .args
                    .iter()
                    .map(|argument| argument.as_str().into());
                let program = Value::BuildPath(format!("/{}.dll", self.world.root.name).into());
                self.array_of(std::iter::once(program).chain(arguments))
            }
            _ => return None,
        })
    }

    /// The value of an environment variable under the scenario.
    pub(super) fn variable_named(&mut self, name: &str) -> Value {
        let Some(scenario) = self.conditions.scenario else {
            return Value::Unknown;
        };
        let is_alike = |other: &str| other.eq_ignore_ascii_case(name);
        let given = match scenario.env.get(name) {
            Some(value) => value.as_str().into(),
            // Only Windows takes a name in any letter case.
            None if scenario.env.keys().any(|other| is_alike(other)) => Value::Unknown,
            None if AMBIENT.into_iter().any(is_alike) => Value::Unknown,
            None => Value::Null,
        };
        let changes = Value::Object(self.global(Role::Data, CHANGES));
        self.property(&changes, name).map(|change| match change {
            Value::Null => given.clone(),
            _ => part_of(change, Entry::VALUE),
        })
    }

    /// The names of the variables that may be set. `None` if the program has set some whose names are not known.
    pub(super) fn variable_names(&mut self) -> Option<Vec<String>> {
        let changes = Value::Object(self.global(Role::Data, CHANGES));
        let changes = self.state.unescaped(&changes)?;
        let mut names = AMBIENT.map(str::to_owned).to_vec();
        names.extend(self.conditions.scenario?.env.keys().cloned());
        names.extend(changes.fields.iter().map(|(name, _)| name.to_string()));
        Some(names)
    }

    /// Models the `IHostEnvironment` of a service collection.
    fn host_environment_call(&mut self, call: &Call<'_>, services: &Value) -> Option<Value> {
        let name = self
            .property(services, ENVIRONMENT_NAME)
            .non_null()
            .unwrap_or_default();
        let is_named = |wanted: &str| {
            name.decide(|name| Some(name.text()?.eq_ignore_ascii_case(wanted)))
                .into()
        };
        Some(match (call.name, &call.values[1..]) {
            ("get_EnvironmentName", []) => name.clone(),
            ("set_EnvironmentName", [name]) => {
                self.set_property(services, ENVIRONMENT_NAME, name.clone());
                Value::Unknown
            }
            ("IsDevelopment", []) => is_named("Development"),
            ("IsStaging", []) => is_named("Staging"),
            ("IsProduction", []) => is_named("Production"),
            ("IsEnvironment", [Value::Text(wanted)]) => is_named(wanted),
            _ => return None,
        })
    }
}
