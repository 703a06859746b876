//! Scenarios: named sets of arguments and environment variables with which a server is started. They are defined in
//! the section `scenarios` of the configuration file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::support::config::{Document, FILE_NAME, nearest};

const SECTION: &str = "scenarios";
/// A shorter value of a variable is too common to be a secret, as `true` is.
const SHORTEST_SECRET: usize = 6;
/// So many characters in a row give away a longer value, such as the password in a connection string.
const REVEALING_LENGTH: usize = 8;

/// The arguments and the environment variables of one start of a server.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Scenario {
    #[serde(skip)]
    pub name: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// The part of the configuration file that defines scenarios.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ScenarioFile {
    scenarios: BTreeMap<String, Scenario>,
}

impl Scenario {
    /// Reads a scenario from the given configuration file, or else from the nearest one at or above the input or the
    /// current folder.
    pub fn load(name: &str, config: Option<&Path>, input: &Path) -> Result<Self> {
        let config = Document::configuration_here_or_at(config, input)?.with_context(|| {
            let input = input.display();
            format!("there is no scenario `{name}`, since no {FILE_NAME} is at or above {input} or the current folder")
        })?;
        let mut scenarios = config.read::<ScenarioFile>()?.scenarios;
        for known in scenarios.keys() {
            config.check_keys(&[SECTION, known], &["args", "env"])?;
        }
        let names: Vec<String> = scenarios.keys().cloned().collect();
        let found = find_name(name, &names, &config.path)?;
        let mut scenario = scenarios.remove(found).unwrap_or_default();
        scenario.name = found.to_owned();
        scenario.validate(&config.path)?;
        Ok(scenario)
    }

    /// Checks that the scenario's name can be part of a file's name, and that its variables can be set.
    fn validate(&self, config: &Path) -> Result<()> {
        let path = config.display();
        let name = &self.name;
        let is_plain = |character: char| character.is_alphanumeric() || "-_".contains(character);
        ensure!(
            !name.is_empty() && name.chars().all(is_plain),
            "{path}: the scenario `{name}` names a file, so its name may hold only letters, digits, `-` and `_`"
        );
        for variable in self.env.keys() {
            ensure!(
                !variable.is_empty() && !variable.contains(['=', '\0']),
                "{path}: the scenario `{name}` has `{variable}` in `env`, which is no name of a variable"
            );
        }
        Ok(())
    }

    /// Whether some text in the JSON holds the value of a variable, or a long enough part of it, in any letter case.
    pub fn is_revealed_by(&self, json: &Value) -> bool {
        match json {
            Value::String(text) => self.is_revealed_by_text(text),
            Value::Array(items) => items.iter().any(|item| self.is_revealed_by(item)),
            Value::Object(members) => members
                .iter()
                .any(|(key, member)| self.is_revealed_by_text(key) || self.is_revealed_by(member)),
            _ => false,
        }
    }

    fn is_revealed_by_text(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let is_in_text = |part: &[u8]| memchr::memmem::find(text.as_bytes(), part).is_some();
        let mut secrets = self
            .env
            .values()
            .filter(|value| value.len() >= SHORTEST_SECRET);
        secrets.any(|secret| {
            let part_length = secret.len().min(REVEALING_LENGTH);
            secret
                .to_lowercase()
                .as_bytes()
                .windows(part_length)
                .any(is_in_text)
        })
    }
}

/// The one name in the configuration file that is the wanted name, in any letter case.
fn find_name<'a>(wanted: &str, names: &'a [String], config: &Path) -> Result<&'a str> {
    let path = config.display();
    let alike: Vec<&String> = names
        .iter()
        .filter(|name| name.to_lowercase() == wanted.to_lowercase())
        .collect();
    match alike[..] {
        [only] => Ok(only),
        [] => match nearest(wanted, names) {
            Some(nearest) => bail!("{path} has no scenario `{wanted}`. The nearest is `{nearest}`"),
            None => bail!("{path} has no scenario `{wanted}`. Add it under `{SECTION}`"),
        },
        // The name becomes part of a file's name, which some systems take in any letter case.
        [first, second, ..] => {
            bail!("{path}: the scenarios `{first}` and `{second}` differ only in letter case")
        }
    }
}
