//! Runs the rules on the servers of one run, and makes findings of what they report.

use super::checker::{Checker, Violation};
use super::pointing::Located;
use super::rule::Rule;
use super::rules::RULES;
use super::secrecy::{CREDENTIAL_RULE, Secrets};
use super::settings::Settings;
use super::suppressing::Suppressor;
use super::unused::{Coverage, UnusedSuppressions};
use crate::discovery::model::{Finding, Level, List, Origin, Part, Server};
use crate::discovery::source::ProgramSource;

/// Runs the rules that are on. Gives their findings less the suppressed ones, server by server, each server's sorted
/// by file, line and column. The notes of unused suppressions come last.
pub fn check(servers: &[Server], settings: &Settings, coverage: Coverage) -> Vec<Finding> {
    let mut run = Run {
        settings,
        secrets: Secrets::default(),
        unused: UnusedSuppressions::new(settings, coverage),
    };
    let mut findings: Vec<_> = servers
        .iter()
        .flat_map(|server| run.check(server))
        .collect();
    findings.extend(run.unused.into_findings(servers));
    run.secrets.withhold(&mut findings);
    findings
}

/// What is gathered across the servers.
struct Run<'a> {
    settings: &'a Settings,
    secrets: Secrets,
    unused: UnusedSuppressions<'a>,
}

impl Run<'_> {
    fn check(&mut self, server: &Server) -> Vec<Finding> {
        let contract = server.contract.across_modes();
        let source = ProgramSource::of(server);
        let mut reported = Vec::new();
        for rule in RULES {
            if self.settings.level(rule) == Level::Off {
                continue;
            }
            let mut checker = Checker::new(&contract, &server.facts, self.settings.rule_options());
            (rule.run)(&mut checker);
            for violation in checker.into_violations() {
                self.unused.add_finding(rule, violation.item);
                reported.push((rule, self.locate(violation, rule, server, source.as_ref())));
            }
        }

        let needs_suppressions = !reported.is_empty() || self.unused.is_wanted();
        let source = source.as_ref().filter(|_| needs_suppressions);
        let suppressions = source.map(ProgramSource::suppressions).unwrap_or_default();
        let mut suppressor = Suppressor::new(&suppressions);
        reported.retain_mut(|(rule, located)| suppressor.leaves_anything(rule.code, located));
        self.unused.add_server(server, &suppressions, &suppressor);

        let mut findings: Vec<_> = reported
            .iter()
            .map(|(rule, located)| self.finding(rule, located, server))
            .collect();
        findings.retain(|finding| !self.settings.suppresses(finding));
        findings.sort_by_cached_key(|each| {
            (
                each.file.clone(),
                each.line,
                each.span.map(|span| span.column),
            )
        });
        findings
    }

    /// Finds a violation in the source, and notes it if it is a secret.
    fn locate<'a>(
        &mut self,
        violation: Violation<'a>,
        rule: &Rule,
        server: &'a Server,
        source: Option<&ProgramSource>,
    ) -> Located<'a> {
        let secrets = (rule.name == CREDENTIAL_RULE).then(|| marked_texts(&violation));
        let origin = origin_of(&violation, server);
        let located = Located::new(violation, origin, source);
        if let Some(values) = secrets {
            self.secrets.add(&located, values, &server.path);
        }
        located
    }

    fn finding(&self, rule: &Rule, located: &Located<'_>, server: &Server) -> Finding {
        let violation = &located.violation;
        let lacks_xml_comment = located
            .sites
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

fn marked_texts(violation: &Violation<'_>) -> Vec<String> {
    let texts = violation.marks.iter().filter_map(|mark| match &mark.part {
        Part::Text(text) => Some(text.clone()),
        _ => None,
    });
    texts.collect()
}
