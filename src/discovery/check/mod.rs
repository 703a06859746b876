//! From a server to what is wrong with it.
//!
//! Each rule is a file in `rules/`, which reads the server from a [`Checker`] and reports to it.

mod apps;
mod baseline;
mod certainty;
mod checker;
mod parameters;
mod prose;
mod reaches;
mod rule;
mod rules;
mod schemas;
mod settings;
mod sources;
mod text_limits;
mod texts;
mod tool_names;
mod uri_template;

pub use baseline::Baseline;
use checker::{Checker, Violation};
pub use rule::{CLIENTS, Rule};
pub use rules::RULES;
pub use settings::Settings;

use super::model::{Finding, Level, Server};
use super::source_lines::locate;

/// Runs the rules that are on. Gives their findings, less the suppressed ones, sorted by file and line.
pub fn check(server: &Server, settings: &Settings) -> Vec<Finding> {
    let contract = server.contract.across_modes();
    let mut findings = Vec::new();
    for rule in RULES {
        if settings.level(rule) == Level::Off {
            continue;
        }
        let mut checker = Checker::new(&contract, &server.facts, settings.rule_options());
        (rule.run)(&mut checker);
        for violation in checker.into_violations() {
            findings.push(finding(violation, rule, settings, server));
        }
    }
    findings.retain(|finding| !settings.suppresses(finding));
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    findings
}

/// Completes what a rule has reported with the rule's own texts and the path of the source file.
fn finding(violation: Violation<'_>, rule: &Rule, settings: &Settings, server: &Server) -> Finding {
    let source = violation
        .location
        .and_then(|location| location.source.as_ref());
    let file = match source {
        Some(source) => locate(source, &server.path),
        None => server.path.clone(),
    };
    Finding {
        rule: rule.name,
        code: rule.code,
        level: settings.level(rule),
        recommended_level: settings.is_on_trial(rule).then_some(rule.recommended),
        server: server.name.clone(),
        item: violation.item.map(str::to_owned),
        places: violation.places,
        message: violation.message,
        fix: violation.fix.unwrap_or_else(|| rule.fix.to_owned()),
        file,
        line: source.map(|source| source.line),
    }
}
