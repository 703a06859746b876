//! The parameter by which a session names more modules as the user's own.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::outcome::Outcome;
use crate::runtime::session::Session;

/// The most warnings that one result spells out.
const MAX_WARNINGS: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OwnModules {
    /// Packages' assemblies to treat as your code, such as Acme.*
    own_modules: Option<Vec<String>>,
}

impl OwnModules {
    pub fn names(self) -> Vec<String> {
        self.own_modules.unwrap_or_default()
    }

    /// Gives the names to a new session. Its outcome says which of them match no module.
    pub fn claim_in(self, session: &Session) -> Result<Outcome> {
        let mut warnings = session.claim_modules(self.names())?;
        if warnings.len() > MAX_WARNINGS {
            let others = warnings.split_off(MAX_WARNINGS).len();
            warnings.push(format!("nor do {others} more names"));
        }
        let mut outcome = Outcome::from(session.show());
        if !warnings.is_empty() {
            let warning = format!("ownModules: {}", warnings.join("; "));
            outcome.message = Some(match outcome.message {
                Some(message) => format!("{message}. {warning}"),
                None => warning,
            });
        }
        Ok(outcome)
    }
}
