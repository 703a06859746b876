//! From a server to what is wrong with it.
//!
//! `rules.rs` is the table of rules. Each rule is a function in `wire.rs`, `code.rs`, `security.rs` or `clients.rs`,
//! which reads the server from a [`Checker`] and reports to it.

mod baseline;
mod checker;
mod clients;
mod code;
mod rules;
mod security;
mod settings;
mod uri_template;
mod wire;

pub use baseline::Baseline;
use checker::{Checker, Violation};
pub use rules::{CLIENTS, RULES, Rule};
pub use settings::Settings;

use super::model::{Finding, Level, Server};
use super::source_lines::locate;

/// Runs the rules that are on. Gives their findings, less the suppressed ones, sorted by file and line.
pub fn check(server: &Server, settings: &Settings) -> Vec<Finding> {
    let contract = server.contract.across_modes();
    let mut findings = Vec::new();
    for rule in RULES {
        let level = settings.level(rule);
        if level == Level::Off {
            continue;
        }
        let mut checker = Checker::new(&contract, &server.facts, settings.rule_options());
        (rule.run)(&mut checker);
        for violation in checker.into_violations() {
            findings.push(finding(violation, rule, level, server));
        }
    }
    findings.retain(|finding| !settings.suppresses(finding));
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    findings
}

/// Completes what a rule has reported with the rule's own texts and the path of the source file.
fn finding(violation: Violation<'_>, rule: &Rule, level: Level, server: &Server) -> Finding {
    let file = match violation.source {
        Some(source) => locate(source, &server.path),
        None => server.path.clone(),
    };
    Finding {
        rule: rule.name,
        code: rule.code,
        level,
        server: server.name.clone(),
        item: violation.item.map(str::to_owned),
        places: violation.places,
        message: violation.message,
        fix: rule.fix.to_owned(),
        file,
        line: violation.source.map(|source| source.line),
    }
}
