//! Reports the writes to standard output in a stdio server: the first in its start-up code, and those of its items,
//! its hosted services, the constructors that run for them, and its filters and other callbacks.

use std::collections::BTreeMap;

use foldhash::HashSet;
use indoc::indoc;

use crate::discovery::check::checker::{CheckedItem, Checker, Violation, quoted_list};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{Capability, Level, Reach, Writer};

pub const RULE: Rule = Rule {
    name: "stdout-write",
    code: "MCPD1018",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "What a stdio server writes to standard output lands among the protocol's \
        messages.",
    failing: indoc! {r#"
        [McpServerTool, Description("Logs a line.")]
        public static void Ping() => Console.WriteLine("Ping");
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Logs a line.")]
        public static void Ping() => Console.Error.WriteLine("Ping");
    "#},
    fix: "Write to `Console.Error` or to an `ILogger<T>`.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    if facts.stdio.is_none() || facts.redirects_stdout {
        return;
    }
    let mut early_writes = facts.early_writes.iter();
    let early_write = early_writes.find(|write| !checker.left_out.holds(&write.location));
    if let Some(first) = early_write {
        let message = format!(
            "`{}` writes to stdout on the way to serving over stdio",
            first.location.method
        );
        checker
            .report_code(&first.location, None, message)
            .at(first.part.clone());
    }

    // One line of code is one finding, however many items reach that line.
    let mut writers_by_line = BTreeMap::<_, Vec<_>>::new();
    for (item, origin) in checker.origins() {
        for reach in checker.reaches_of(origin) {
            if reach.capability == Capability::Stdout {
                let calling_method = reach.chain.iter().nth_back(1);
                let line = reach.location.source.as_ref().map(|source| source.line);
                let writers = writers_by_line.entry((calling_method, line)).or_default();
                writers.push((item, reach));
            }
        }
    }
    for writers in writers_by_line.values() {
        checker.report(stdout_violation(writers));
    }

    let early = early_write.map(|write| &write.location);
    let of_items = writers_by_line
        .values()
        .map(|writers| &writers[0].1.location);
    let mut reported: HashSet<_> = of_items
        .chain(early)
        .map(|location| &location.address)
        .collect();
    for write in &facts.hosted_writes {
        if reported.insert(&write.call.location.address) {
            let (writer, class) = match &write.writer {
                Writer::HostedService(class) => (
                    format!("the hosted service `{class}`"),
                    Some(class.as_str()),
                ),
                Writer::Constructor(class) => (
                    format!("the constructor of `{class}`"),
                    Some(class.as_str()),
                ),
                Writer::Hook => ("a filter or a handler".to_owned(), None),
                Writer::LifetimeCallback => ("a callback of the host's lifetime".to_owned(), None),
            };
            let message = format!("{writer} can write to stdout: {}", write.chain.join(" → "));
            checker
                .report_code(&write.call.location, class, message)
                .at(write.call.part.clone());
        }
    }
}

/// The finding for the items that reach one write to standard output. It shows the first item's chain of calls.
fn stdout_violation<'a>(writers: &[(CheckedItem<'a>, &'a Reach)]) -> Violation<'a> {
    let (first, reach) = writers[0];
    let keys: Vec<_> = writers
        .iter()
        .map(|(item, _)| item.key().to_owned())
        .collect();
    let chain = reach.chain.join(" → ");
    let mut message = format!("{} can write to stdout: {chain}", first.title());
    if keys.len() > 1 {
        message += ". So can ";
        message += &quoted_list(&keys[1..]);
    }
    Violation {
        item: Some(first.key()),
        places: keys,
        message,
        location: Some(&reach.location),
        part: reach.part.clone(),
        origin: first.origin,
        other_origins: writers[1..]
            .iter()
            .filter_map(|(item, _)| item.origin)
            .collect(),
        ..Violation::default()
    }
}
