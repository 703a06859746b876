//! What a rule is made of.

use serde::Serialize;

use super::checker::{Checker, RuleOptions};
use super::packaging::{Fault, Publication};
use crate::discovery::model::Level;

/// The clients and directories that the settings can name.
pub const CLIENTS: [&str; 9] = [
    "anthropic-directory",
    "claude-code",
    "copilot-studio",
    "gemini",
    "ollama",
    "openai",
    "openai-directory",
    "semantic-kernel",
    "vscode",
];

/// One kind of fault that `check` looks for.
pub struct Rule {
    /// The name in settings, baselines and reports. It never changes.
    pub name: &'static str,
    /// The code in MSBuild. It never changes either.
    pub code: &'static str,
    pub(super) applies: Applies,
    /// The level that `--recommended` gives the rule wherever it applies.
    pub recommended: Level,
    /// Whether the rule came after the first release. Such a rule is a note that fails no gate, until it is asked for.
    pub is_new: bool,
    /// Where a client's or a directory's demand is written down.
    pub sources: &'static [Source],
    /// Why the fault matters.
    pub reason: &'static str,
    /// C#, a saved contract or a package's file that has the fault. `docs/development.md` says what an example may leave out.
    pub failing: &'static str,
    /// The same example without the fault.
    pub passing: &'static str,
    /// What to do about the fault, unless a finding has a fix of its own.
    pub fix: &'static str,
    pub(super) run: Runs,
}

/// The function that looks for a rule's fault.
pub(super) enum Runs {
    OnServer(fn(&mut Checker<'_>)),
    OnPackage(fn(&Publication<'_>) -> Vec<Fault>),
}

/// When a rule runs without being named.
pub(super) enum Applies {
    Always,
    /// The rule runs if the settings name one of these clients.
    ToClients(&'static [&'static str]),
    /// The rule runs if this test finds that its own setting is given.
    WithSetting(fn(RuleOptions<'_>) -> bool),
    /// The rule is a matter of taste, and runs only if it is named.
    OnRequest,
}

/// A document that a rule rests on.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub url: &'static str,
    /// The day on which the document was read, as `2026-12-31`.
    pub read_on: &'static str,
}

impl Rule {
    /// The clients whose names turn the rule on.
    pub fn clients(&self) -> &'static [&'static str] {
        match self.applies {
            Applies::ToClients(clients) => clients,
            _ => &[],
        }
    }

    /// The level of the rule where there are no settings.
    pub fn default_level(&self) -> Level {
        match self.applies {
            Applies::Always => self.starting_level(),
            _ => Level::Off,
        }
    }

    /// The level of the rule where it applies, without `--recommended`.
    pub fn starting_level(&self) -> Level {
        if self.is_new {
            self.recommended.min(Level::Note)
        } else {
            self.recommended
        }
    }

    /// Whether the rule runs under these options without being named.
    pub(super) fn applies_under(&self, options: RuleOptions<'_>) -> bool {
        match self.applies {
            Applies::Always => true,
            Applies::ToClients(clients) => clients.iter().any(|name| options.has_client(name)),
            Applies::WithSetting(is_given) => is_given(options),
            Applies::OnRequest => false,
        }
    }
}
