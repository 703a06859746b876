//! The section `check` of the configuration file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::{CLIENTS, RULES, Rule};
use crate::discovery::model::{Finding, Level};
use crate::support::config::Document;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    pub rules: BTreeMap<String, Level>,
    pub clients: Vec<String>,
    suppress: Vec<Suppression>,
    pub baseline: Option<PathBuf>,
    /// `Off` fails on nothing.
    pub fail_on: Option<Level>,
    pub token_budget: Option<usize>,
    /// How many characters a client puts before a tool's name.
    pub name_prefix_length: usize,
}

#[derive(Deserialize)]
struct Suppression {
    rule: String,
    tool: String,
    reason: String,
}

#[derive(Default, Deserialize)]
struct File {
    #[serde(default)]
    check: Settings,
}

pub(super) fn rule_names() -> Vec<&'static str> {
    RULES.iter().map(|rule| rule.name).collect()
}

impl Settings {
    /// From the named file, or else the nearest one at or above the input.
    pub fn load(named: Option<&Path>, input: &Path) -> Result<Self> {
        let Some(config) = Document::configuration(named, input)? else {
            return Ok(Self::default());
        };
        let keys = [
            "rules",
            "clients",
            "suppress",
            "baseline",
            "failOn",
            "tokenBudget",
            "namePrefixLength",
        ];
        config.check_keys(&["check"], &keys)?;
        config.check_names(&["check", "rules"], "rule", &rule_names())?;
        config.check_keys(&["check", "suppress"], &["rule", "tool", "reason"])?;
        config.check_values(&["check", "suppress", "rule"], "rule", &rule_names())?;
        config.check_values(&["check", "clients"], "client", &CLIENTS)?;
        let mut settings = config.read::<File>()?.check;
        for each in &settings.suppress {
            ensure!(
                !each.reason.trim().is_empty(),
                "{}: the suppression of {} for {} needs a reason",
                config.path.display(),
                each.rule,
                each.tool
            );
        }
        settings.rules = settings
            .rules
            .into_iter()
            .map(|(rule, level)| (rule.to_lowercase(), level))
            .collect();
        settings
            .clients
            .iter_mut()
            .for_each(|client| client.make_ascii_lowercase());
        settings.baseline = settings.baseline.map(|path| config.resolve(&path));
        Ok(settings)
    }

    pub(super) fn level(&self, rule: &Rule) -> Level {
        let is_asked_for = self
            .clients
            .iter()
            .any(|client| rule.clients.contains(&client.as_str()))
            || (rule.name == "token-budget" && self.token_budget.is_some());
        self.rules
            .get(rule.name)
            .copied()
            .unwrap_or(if is_asked_for {
                Level::Warning
            } else {
                rule.level
            })
    }

    pub(super) fn suppresses(&self, finding: &Finding) -> bool {
        self.suppress.iter().any(|each| {
            each.rule.eq_ignore_ascii_case(finding.rule)
                && finding.item.as_ref() == Some(&each.tool)
        })
    }

    pub fn fails(&self, finding: &Finding) -> bool {
        self.fail_on != Some(Level::Off) && finding.level >= self.fail_on.unwrap_or(Level::Warning)
    }
}
