//! A named way to start a server: the section `scenarios` of the configuration file.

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
const TELLING_PART: usize = 8;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Scenario {
    #[serde(skip)]
    pub name: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    scenarios: BTreeMap<String, Scenario>,
}

impl Scenario {
    /// From the named configuration file, or else the nearest one at or above the input or the current folder.
    pub fn load(name: &str, config: Option<&Path>, input: &Path) -> Result<Self> {
        let config = Document::configuration_here_or_at(config, input)?.with_context(|| {
            let input = input.display();
            format!("there is no scenario `{name}`, since no {FILE_NAME} is at or above {input} or the current folder")
        })?;
        let path = config.path.display();
        let mut scenarios = config.read::<File>()?.scenarios;
        for known in scenarios.keys() {
            config.check_keys(&[SECTION, known], &["args", "env"])?;
        }
        let names: Vec<String> = scenarios.keys().cloned().collect();
        let alike: Vec<&String> = names
            .iter()
            .filter(|known| known.to_lowercase() == name.to_lowercase())
            .collect();
        let found = match alike[..] {
            [only] => only,
            [] => match nearest(name, &names) {
                Some(nearest) => {
                    bail!("{path} has no scenario `{name}`. The nearest is `{nearest}`")
                }
                None => bail!("{path} has no scenario `{name}`. Add it under `{SECTION}`"),
            },
            // The name becomes part of a file's, which some systems take in any letter case.
            _ => bail!(
                "{path}: the scenarios `{}` and `{}` differ only in letter case",
                alike[0],
                alike[1]
            ),
        };
        let is_plain = |character: char| character.is_alphanumeric() || "-_".contains(character);
        ensure!(
            !found.is_empty() && found.chars().all(is_plain),
            "{path}: the scenario `{found}` names a file, so its name may hold only letters, digits, `-` and `_`"
        );
        let scenario = scenarios.remove(found).unwrap_or_default();
        if let Some(variable) = scenario
            .env
            .keys()
            .find(|variable| variable.is_empty() || variable.contains(['=', '\0']))
        {
            bail!(
                "{path}: the scenario `{found}` has `{variable}` in `env`, which is no name of a variable"
            );
        }
        Ok(Self {
            name: found.clone(),
            ..scenario
        })
    }

    /// Whether some text in the JSON holds the value of one of the variables, or a telling part, in any letter case.
    pub fn is_revealed_by(&self, json: &Value) -> bool {
        match json {
            Value::String(text) => {
                let text = text.to_lowercase();
                let is_in_text =
                    |part: &[u8]| memchr::memmem::find(text.as_bytes(), part).is_some();
                let mut secrets = self
                    .env
                    .values()
                    .filter(|value| value.len() >= SHORTEST_SECRET);
                secrets.any(|value| {
                    value
                        .to_lowercase()
                        .as_bytes()
                        .windows(value.len().min(TELLING_PART))
                        .any(is_in_text)
                })
            }
            Value::Array(items) => items.iter().any(|item| self.is_revealed_by(item)),
            Value::Object(members) => members.iter().any(|(key, member)| {
                self.is_revealed_by(&key.as_str().into()) || self.is_revealed_by(member)
            }),
            _ => false,
        }
    }
}
