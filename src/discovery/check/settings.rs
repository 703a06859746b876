//! The section `check` of the configuration file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::checker::RuleOptions;
use super::rule::{CLIENTS, Rule};
use super::rules::rule_names;
use crate::discovery::model::{Finding, Level, Quote, Server};
use crate::support::config::Document;

/// The keys of the section, one for each field of [`Settings`]. Any other key is refused as misspelled.
const KEYS: [&str; 8] = [
    "rules",
    "recommended",
    "clients",
    "suppress",
    "baseline",
    "failOn",
    "tokenBudget",
    "namePrefixLength",
];

/// Which rules run, and which findings fail the gate.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    /// The levels that replace the rules' own, by the rule's name in lower case.
    pub rules: BTreeMap<String, Level>,
    /// Whether each rule that `rules` does not name has its recommended level.
    pub recommended: bool,
    /// The rules that are to be warnings at least, in lower case. Only a flag names them.
    #[serde(skip)]
    pub enabled: Vec<String>,
    /// The clients that the server is meant for, in lower case.
    pub clients: Vec<String>,
    pub(super) suppress: Vec<Suppression>,
    pub baseline: Option<PathBuf>,
    /// The lowest level that fails the gate. With `Off`, no finding does.
    pub fail_on: Option<Level>,
    pub token_budget: Option<usize>,
    /// How many characters a client puts before a tool's name.
    pub name_prefix_length: usize,
}

/// Leaves out one rule's findings about one item.
#[derive(Deserialize)]
pub(super) struct Suppression {
    pub rule: String,
    pub tool: String,
    reason: String,
    /// The configuration file, and the entry's line in it.
    #[serde(skip)]
    pub file: String,
    #[serde(skip)]
    pub line: Option<u32>,
}

/// The configuration file, of which only one section is read here.
#[derive(Default, Deserialize)]
struct ConfigFile {
    #[serde(default)]
    check: Settings,
}

impl Settings {
    /// Reads the settings from the named file, or else from the nearest one at or above the input.
    pub fn load(named: Option<&Path>, input: &Path) -> Result<Self> {
        let Some(config) = Document::configuration(named, input)? else {
            return Ok(Self::default());
        };
        check_spelling(&config)?;
        let mut settings = config.read::<ConfigFile>()?.check;
        let mut lines = config.lines_of(&["check", "suppress"])?.into_iter();
        for each in &mut settings.suppress {
            each.file = config.path.to_string_lossy().into_owned();
            each.line = lines.next();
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
        for client in &mut settings.clients {
            client.make_ascii_lowercase();
        }
        settings.baseline = settings.baseline.map(|path| config.resolve(&path));
        Ok(settings)
    }

    pub(super) fn rule_options(&self) -> RuleOptions<'_> {
        RuleOptions {
            clients: &self.clients,
            token_budget: self.token_budget,
            name_prefix_length: self.name_prefix_length,
        }
    }

    /// The level at which a rule runs under these settings.
    pub(super) fn level(&self, rule: &Rule) -> Level {
        let level = match self.rules.get(rule.name) {
            Some(level) => *level,
            None if !rule.applies_under(self.rule_options()) => Level::Off,
            None if self.recommended => rule.recommended,
            None => rule.starting_level(),
        };
        if self.enables(rule) {
            level.max(Level::Warning)
        } else {
            level
        }
    }

    fn enables(&self, rule: &Rule) -> bool {
        self.enabled.iter().any(|name| name == rule.name)
    }

    /// Whether a rule is new, and nothing in the settings has given it a level. Its notes then fail no gate.
    pub(super) fn is_on_trial(&self, rule: &Rule) -> bool {
        let has_level =
            self.recommended || self.rules.contains_key(rule.name) || self.enables(rule);
        rule.is_new && !has_level
    }

    /// A finding of a rule at its level. It is about the whole server, and points at the server's file.
    pub(super) fn finding(
        &self,
        rule: &Rule,
        server: &Server,
        message: String,
        fix: &str,
    ) -> Finding {
        Finding {
            file: server.path.clone(),
            ..self.unplaced_finding(rule, &server.name, message, fix)
        }
    }

    /// A finding of a rule at its level, which has no file yet.
    pub(super) fn unplaced_finding(
        &self,
        rule: &Rule,
        server: &str,
        message: String,
        fix: &str,
    ) -> Finding {
        Finding {
            rule: rule.name,
            code: rule.code,
            level: self.level(rule),
            recommended_level: self.is_on_trial(rule).then_some(rule.recommended),
            server: server.to_owned(),
            item: None,
            places: Vec::new(),
            message,
            fix: fix.to_owned(),
            file: String::new(),
            line: None,
            span: None,
            quote: Quote::LinesOfFile,
        }
    }

    /// Whether a suppression names the finding's rule and item.
    pub(super) fn suppresses(&self, finding: &Finding) -> bool {
        self.suppress.iter().any(|each| {
            each.rule.eq_ignore_ascii_case(finding.rule)
                && finding.item.as_ref() == Some(&each.tool)
        })
    }

    /// Whether a finding fails the gate.
    pub fn fails(&self, finding: &Finding) -> bool {
        let threshold = self.fail_on.unwrap_or(Level::Warning);
        threshold != Level::Off && finding.level >= threshold && finding.recommended_level.is_none()
    }
}

/// Refuses a key, a rule or a client that does not exist.
fn check_spelling(config: &Document) -> Result<()> {
    let rules = rule_names();
    config.check_keys(&["check"], &KEYS)?;
    config.check_names(&["check", "rules"], "rule", &rules)?;
    config.check_keys(&["check", "suppress"], &["rule", "tool", "reason"])?;
    config.check_values(&["check", "suppress", "rule"], "rule", &rules)?;
    config.check_values(&["check", "clients"], "client", &CLIENTS)
}
