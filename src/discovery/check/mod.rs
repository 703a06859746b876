//! From a server to what is wrong with it.

mod baseline;
mod clients;
mod code;
mod rules;
mod security;
mod settings;
mod wire;

pub use baseline::Baseline;
pub use rules::{CLIENTS, RULES, Rule};
pub use settings::Settings;

use super::model::{
    self, CodeLocation, Contract, Finding, Level, List, Origin, Server, SourceLine,
};
use crate::support::text::joined;

/// The findings of the rules that are on, less the suppressed ones, by file and line.
pub fn check(server: &Server, settings: &Settings) -> Vec<Finding> {
    let mut findings = Vec::new();
    let contract = server.contract.across_modes();
    for rule in RULES {
        let level = settings.level(rule);
        if level != Level::Off {
            (rule.run)(&mut Check {
                server,
                contract: &contract,
                settings,
                rule,
                level,
                findings: &mut findings,
            });
        }
    }
    findings.retain(|finding| !settings.suppresses(finding));
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    findings
}

/// One rule at work on one server.
pub struct Check<'a> {
    server: &'a Server,
    /// What the server lists in any of its modes.
    contract: &'a Contract,
    settings: &'a Settings,
    rule: &'a Rule,
    level: Level,
    findings: &'a mut Vec<Finding>,
}

/// A tool, prompt or resource. One from a saved contract has no origin.
#[derive(Clone, Copy)]
struct Item<'a> {
    list: List,
    wire: &'a model::Item,
    origin: Option<&'a Origin>,
}

impl<'a> Item<'a> {
    fn key(self) -> &'a str {
        self.list.key(self.wire)
    }

    fn title(self) -> String {
        format!("{} `{}`", self.list.noun(), self.key())
    }
}

/// Such as `` `a`, `b` and `c` ``.
fn listed(names: &[String]) -> String {
    const MOST: usize = 12;
    let quoted: Vec<_> = names
        .iter()
        .take(MOST)
        .map(|name| format!("`{name}`"))
        .collect();
    if names.len() > MOST {
        return format!("{} and {} more", quoted.join(", "), names.len() - MOST);
    }
    joined(&quoted, "and")
}

impl<'a> Check<'a> {
    fn items(&self) -> impl Iterator<Item = Item<'a>> + use<'a> {
        let server = self.server;
        self.contract.items().map(|(list, wire)| Item {
            list,
            wire,
            origin: server.facts.origins.get(&(list, list.key(wire).to_owned())),
        })
    }

    fn tools(&self) -> impl Iterator<Item = Item<'a>> + use<'a> {
        self.items().take_while(|item| item.list == List::Tools)
    }

    fn origins(&self) -> impl Iterator<Item = (Item<'a>, &'a Origin)> + use<'a> {
        self.items().filter_map(|item| Some((item, item.origin?)))
    }

    /// One finding for all of an item's places, if it has any. `{}` in the text stands for them.
    fn about(&mut self, item: Item<'_>, places: impl IntoIterator<Item = String>, text: &str) {
        let mut distinct = Vec::new();
        places
            .into_iter()
            .for_each(|place| distinct.extend((!distinct.contains(&place)).then_some(place)));
        if !distinct.is_empty() {
            let message = format!(
                "{} {}",
                item.title(),
                text.replacen("{}", &listed(&distinct), 1)
            );
            self.report(
                Some(item.key()),
                distinct,
                message,
                item.origin.and_then(Origin::source),
            );
        }
    }

    fn say(&mut self, item: Item<'_>, text: &str) {
        self.report(
            Some(item.key()),
            Vec::new(),
            format!("{} {text}", item.title()),
            item.origin.and_then(Origin::source),
        );
    }

    fn at(&mut self, place: &CodeLocation, item: Option<&str>, message: String) {
        self.report(
            item,
            vec![place.method.clone()],
            message,
            place.source.as_ref(),
        );
    }

    fn report(
        &mut self,
        item: Option<&str>,
        places: Vec<String>,
        message: String,
        source: Option<&SourceLine>,
    ) {
        self.findings.push(Finding {
            rule: self.rule.name,
            code: self.rule.code,
            level: self.level,
            server: self.server.name.clone(),
            item: item.map(str::to_owned),
            places,
            message,
            fix: self.rule.fix.to_owned(),
            file: source.map_or_else(
                || self.server.path.clone(),
                |source| source.find(&self.server.path),
            ),
            line: source.map(|source| source.line),
        });
    }
}
