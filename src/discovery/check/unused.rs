//! Tells which suppressions no server of a run has used.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::pointing::point_at;
use super::rule::{Rule, Runs};
use super::rules::RULES;
use super::rules::unused_suppression::{self, RULE, has_seen_all};
use super::settings::Settings;
use super::suppressing::Suppressor;
use crate::discovery::model::{Finding, Level, Quote, Server};
use crate::discovery::source::Suppression;

/// How much a run sees of the servers that share code and a configuration.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    AllServers,
    /// Other servers may be checked in runs of their own, as in a build.
    OneProject,
}

/// What identifies a suppression among the servers that it is compiled into: its file or its owner, the byte at which
/// it stands, and its code.
type Identity = (String, usize, String);

/// Gathers the suppressions of each server in turn.
pub(super) struct UnusedSuppressions<'a> {
    settings: &'a Settings,
    coverage: Coverage,
    /// The note for each suppression that some server has not used.
    notes: BTreeMap<Identity, Finding>,
    /// The suppressions that some server has used, or may have.
    used: HashSet<Identity>,
    /// The rule and the item of each finding.
    reported: HashSet<(&'static str, Option<String>)>,
}

impl<'a> UnusedSuppressions<'a> {
    pub fn new(settings: &'a Settings, coverage: Coverage) -> Self {
        Self {
            settings,
            coverage,
            notes: BTreeMap::new(),
            used: HashSet::default(),
            reported: HashSet::default(),
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.settings.level(&RULE) != Level::Off
    }

    /// Notes a finding before any suppression has taken it out.
    pub fn add_finding(&mut self, rule: &Rule, item: Option<&str>) {
        self.reported.insert((rule.name, item.map(str::to_owned)));
    }

    /// Notes the suppressions in one server's code, once they have been applied.
    pub fn add_server(&mut self, server: &Server, suppressor: &Suppressor<'_>) {
        let lines = server
            .facts
            .origins
            .values()
            .filter_map(|origin| origin.source());
        let files_with_items: HashSet<&str> = lines.map(|line| line.file.as_str()).collect();
        for (index, suppression) in suppressor.all.iter().enumerate() {
            let rule = RULES.iter().find(|rule| rule.code == suppression.code);
            let is_allowed = !suppressor
                .index
                .covering_suppression(RULE.code, suppression)
                .is_empty();
            if suppressor.may_be_needed(index)
                || is_allowed
                || rule.is_some_and(|rule| !self.has_run(rule, server))
            {
                self.used.insert(identity(suppression));
                continue;
            }
            // The rest of a library may serve servers that this run does not see.
            let lies_with_items = suppression
                .recorded_path()
                .is_some_and(|path| files_with_items.contains(path));
            let is_judged = match self.coverage {
                Coverage::AllServers => suppression.assembly == server.name || lies_with_items,
                Coverage::OneProject => {
                    suppression.assembly == server.name && server.facts.has_startup
                }
            };
            if is_judged {
                let note = self.note_about_code(suppression, rule, server);
                self.notes.entry(identity(suppression)).or_insert(note);
            }
        }
    }

    pub fn into_findings(mut self, servers: &[Server]) -> Vec<Finding> {
        if !self.is_wanted() {
            return Vec::new();
        }
        let about_entries = self.notes_about_entries(servers);
        self.notes
            .retain(|identity, _| !self.used.contains(identity));
        self.notes.into_values().chain(about_entries).collect()
    }

    /// A rule about packages never counts as run, since a build folder, a project and its package show different faults.
    fn has_run(&self, rule: &Rule, server: &Server) -> bool {
        rule.name != RULE.name
            && matches!(rule.run, Runs::OnServer(_))
            && self.settings.level(rule) != Level::Off
            && has_seen_all(rule, server)
    }

    fn note_about_code(
        &self,
        suppression: &Suppression,
        rule: Option<&Rule>,
        server: &Server,
    ) -> Finding {
        let (message, fix) = unused_suppression::about_code(&suppression.code, rule);
        let mut note = Finding {
            places: vec![suppression.code.clone()],
            ..self.settings.finding(&RULE, server, message, fix)
        };
        point_at(
            &mut note,
            suppression.spot.iter(),
            suppression.owner_line(),
            &server.path,
        );
        if let (None, Some(spot)) = (note.line, &suppression.spot) {
            note.file = spot.file.path.clone();
            note.line = Some(spot.line());
        }
        note
    }

    fn notes_about_entries(&self, servers: &[Server]) -> Vec<Finding> {
        let (Coverage::AllServers, Some(first)) = (self.coverage, servers.first()) else {
            return Vec::new();
        };
        let mut notes = Vec::new();
        for entry in &self.settings.suppress {
            let Some(rule) = RULES
                .iter()
                .find(|rule| entry.rule.eq_ignore_ascii_case(rule.name))
            else {
                continue;
            };
            // A finding about the whole server has no item that the note could tell the entry to name.
            let mut items = [Some(entry.tool.clone()), None].into_iter();
            let is_reported = items.any(|item| self.reported.contains(&(rule.name, item)));
            if is_reported || !servers.iter().all(|server| self.has_run(rule, server)) {
                continue;
            }
            let (message, fix) = unused_suppression::about_entry(rule.name, &entry.tool);
            notes.push(Finding {
                item: Some(entry.tool.clone()),
                places: vec![rule.name.to_owned()],
                file: entry.file.clone(),
                line: entry.line,
                quote: Quote::Nothing,
                ..self.settings.finding(&RULE, first, message, fix)
            });
        }
        notes.retain(|note| !self.settings.suppresses(note));
        notes
    }
}

fn identity(suppression: &Suppression) -> Identity {
    let code = suppression.code.clone();
    match &suppression.spot {
        Some(spot) => (spot.file.path.clone(), spot.bytes.start, code),
        None => (
            format!("{} {}", suppression.assembly, suppression.subject()),
            0,
            code,
        ),
    }
}
