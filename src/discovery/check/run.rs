//! Runs the rules on the servers and packages of one run, and makes findings of what they report.

use super::checker::{Checker, Violation};
use super::left_out::LeftOut;
use super::packaging::Publication;
use super::pointing::Located;
use super::rule::{Rule, Runs};
use super::rules::RULES;
use super::secrecy::{CREDENTIAL_RULE, Secrets};
use super::settings::Settings;
use super::suppressing::Suppressor;
use super::unused::{Coverage, UnusedSuppressions};
use crate::discovery::model::{Contract, Finding, Level, List, Origin, Server};
use crate::discovery::source::ProgramSource;
use crate::program::packaging::Package;

/// How many suppressed calls that hide each other are looked behind. The finding of a further one stays suppressed.
const MAX_REPEATS: usize = 64;
/// How many findings one rule gives for one package.
const MAX_PACKAGE_FINDINGS: usize = 50;

/// Runs the rules that are on. Gives their findings less the suppressed ones, server by server, each server's sorted
/// by file, line and column. Those of the packages follow, and the notes of unused suppressions come last.
pub fn check(
    servers: &[Server],
    packages: &[Package],
    settings: &Settings,
    coverage: Coverage,
) -> Vec<Finding> {
    let mut run = Run {
        settings,
        secrets: Secrets::default(),
        unused: UnusedSuppressions::new(settings, coverage),
    };
    let mut findings: Vec<_> = servers
        .iter()
        .flat_map(|server| run.check(server))
        .collect();
    let publications = packages.iter().filter_map(Publication::of);
    findings.extend(publications.flat_map(|each| check_package(&each, settings)));
    findings.extend(run.unused.into_findings(servers));
    run.secrets.withhold(&mut findings);
    findings
}

/// The findings of one package. The package's name is their server and their item, so that a suppression can name it.
fn check_package(publication: &Publication<'_>, settings: &Settings) -> Vec<Finding> {
    let name = &publication.package.name;
    let mut findings = Vec::new();
    for rule in RULES
        .iter()
        .filter(|rule| settings.level(rule) != Level::Off)
    {
        let Runs::OnPackage(run) = rule.run else {
            continue;
        };
        for fault in run(publication).into_iter().take(MAX_PACKAGE_FINDINGS) {
            let fix = fault.fix.as_deref().unwrap_or(rule.fix);
            let mut finding = Finding {
                item: Some(name.clone()),
                places: Vec::from_iter(fault.place.clone()),
                ..settings.unplaced_finding(rule, name, fault.message.clone(), fix)
            };
            fault.point(&mut finding);
            findings.push(finding);
        }
    }
    settle(&mut findings, settings);
    findings
}

/// Takes out the findings that the configuration suppresses, and sorts the rest by file, line and column.
fn settle(findings: &mut Vec<Finding>, settings: &Settings) {
    findings.retain(|finding| !settings.suppresses(finding));
    findings.sort_by_cached_key(|each| {
        let column = each.span.map(|span| span.column);
        (each.file.clone(), each.line, column)
    });
}

/// What is gathered across the servers.
struct Run<'a> {
    settings: &'a Settings,
    secrets: Secrets,
    unused: UnusedSuppressions<'a>,
}

/// One server, as the rules see it.
struct Subject<'a> {
    server: &'a Server,
    contract: &'a Contract,
    source: Option<&'a ProgramSource>,
}

impl Run<'_> {
    fn check(&mut self, server: &Server) -> Vec<Finding> {
        let source = ProgramSource::of(server);
        let subject = Subject {
            server,
            contract: &server.contract.across_modes(),
            source: source.as_ref(),
        };
        let nothing = LeftOut::default();
        let mut reported = Vec::new();
        for rule in RULES {
            if self.settings.level(rule) != Level::Off {
                reported.push((rule, self.run_rule(rule, &subject, &nothing)));
            }
        }

        let has_findings = reported.iter().any(|(_, found)| !found.is_empty());
        let source = subject
            .source
            .filter(|_| has_findings || self.unused.is_wanted());
        let suppressions = source.map(ProgramSource::suppressions).unwrap_or_default();
        let mut suppressor = Suppressor::new(&suppressions);
        let mut findings = Vec::new();
        for (rule, found) in reported {
            findings.extend(self.unsuppressed(rule, found, &subject, &mut suppressor));
        }
        self.unused.add_server(server, &suppressor);

        settle(&mut findings, self.settings);
        findings
    }

    /// Runs a rule, and finds its violations in the source.
    fn run_rule<'a>(
        &mut self,
        rule: &Rule,
        subject: &Subject<'a>,
        left_out: &'a LeftOut,
    ) -> Vec<Located<'a>>
    where
        Self: 'a,
    {
        let Runs::OnServer(run) = rule.run else {
            return Vec::new();
        };
        let server = subject.server;
        let options = self.settings.rule_options();
        let mut checker = Checker::new(subject.contract, &server.facts, options, left_out);
        run(&mut checker);
        let mut found = Vec::new();
        for violation in checker.into_violations() {
            self.unused.add_finding(rule, violation.item);
            let origin = origin_of(&violation, server);
            let located = Located::new(violation, origin, subject.source);
            if rule.name == CREDENTIAL_RULE {
                self.secrets.add(&located, &server.path);
            }
            found.push(located);
        }
        found
    }

    /// The findings that the suppressions beside the code leave. Where they cover a call, the rule runs again without it.
    fn unsuppressed(
        &mut self,
        rule: &Rule,
        found: Vec<Located<'_>>,
        subject: &Subject<'_>,
        suppressor: &mut Suppressor<'_>,
    ) -> Vec<Finding> {
        let server = subject.server;
        let mut findings = self.findings(rule, found, server, suppressor);
        let mut left_out = LeftOut::default();
        for _ in 0..MAX_REPEATS {
            let covered = std::mem::take(&mut suppressor.covered);
            let add = |source: &ProgramSource| left_out.add(covered, &server.facts, source.world());
            if !subject.source.is_some_and(add) {
                break;
            }
            let found = self.run_rule(rule, subject, &left_out);
            findings = self.findings(rule, found, server, suppressor);
        }
        suppressor.covered.clear();
        findings
    }

    fn findings(
        &self,
        rule: &Rule,
        mut found: Vec<Located<'_>>,
        server: &Server,
        suppressor: &mut Suppressor<'_>,
    ) -> Vec<Finding> {
        found.retain_mut(|located| suppressor.leaves_anything(rule.code, located));
        found
            .iter()
            .map(|located| self.finding(rule, located, server))
            .collect()
    }

    fn finding(&self, rule: &Rule, located: &Located<'_>, server: &Server) -> Finding {
        let violation = &located.violation;
        let lacks_xml_comment = located
            .marks
            .iter()
            .all(|(_, site)| site.has_xml_comment == Some(false));
        let fix = violation
            .fix_without_xml_comment
            .filter(|_| lacks_xml_comment);
        let fix = fix.or(violation.fix.as_deref()).unwrap_or(rule.fix);
        let mut finding = Finding {
            item: violation.item.map(str::to_owned),
            places: violation.places.clone(),
            ..self
                .settings
                .finding(rule, server, violation.message.clone(), fix)
        };
        located.point(&mut finding, &server.path);
        finding
    }
}

/// The method of a violation's item. Where a rule gives only a key, a tool goes before a prompt of the same name.
fn origin_of<'a>(violation: &Violation<'a>, server: &'a Server) -> Option<&'a Origin> {
    violation.origin.or_else(|| {
        let key = violation.item?;
        let mut lists = List::ALL.into_iter();
        lists.find_map(|list| server.facts.origins.get(&(list, key.to_owned())))
    })
}
