//! Reports the methods that throw out of a tool with a message which the SDK withholds.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use indoc::indoc;

use crate::discovery::check::checker::{CheckedItem, Checker, Mark, Violation, quoted_list};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::{HiddenException, Level};

pub const RULE: Rule = Rule {
    name: "exception-message-hidden",
    code: "MCPD1064",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[],
    reason: "The SDK sends only the message of an `McpException`. For any other, the model gets \
        \"An error occurred invoking 'name'.\", and cannot correct its call.",
    failing: indoc! {r#"
        [McpServerTool, Description("Weighs a crate.")]
        public static int Weigh([Description("Kilos.")] int kilos) =>
            kilos > 0 ? kilos : throw new ArgumentException("kilos must be above zero.");
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Weighs a crate.")]
        public static int Weigh([Description("Kilos.")] int kilos) =>
            kilos > 0 ? kilos : throw new McpException("kilos must be above zero.");
    "#},
    fix: "Throw an `McpException` with this message, if the model is meant to read it.",
    run: Runs::OnServer(run),
};

/// The `throw`s of one method, and the tools that they leave.
#[derive(Default)]
struct Thrower<'a> {
    exceptions: Vec<&'a HiddenException>,
    tools: Vec<CheckedItem<'a>>,
}

fn run(checker: &mut Checker<'_>) {
    // One method is one finding, however often it throws and however many tools call it.
    let mut throwers = BTreeMap::<&str, Thrower<'_>>::new();
    let mut seen = HashSet::default();
    for (tool, origin) in checker.origins() {
        for exception in &origin.calls.hidden_exceptions {
            let thrower = throwers.entry(&exception.location.method).or_default();
            if seen.insert(&exception.location.address) {
                thrower.exceptions.push(exception);
            }
            if thrower
                .tools
                .last()
                .is_none_or(|last| last.key() != tool.key())
            {
                thrower.tools.push(tool);
            }
        }
    }
    for (method, thrower) in throwers {
        report(checker, method, &thrower);
    }
}

fn report<'a>(checker: &mut Checker<'a>, method: &str, thrower: &Thrower<'a>) {
    let (tool, first) = (thrower.tools[0], thrower.exceptions[0]);
    let types: BTreeSet<_> = thrower
        .exceptions
        .iter()
        .map(|each| each.type_name.clone())
        .collect();
    let types = quoted_list(&Vec::from_iter(types));
    let mut message = format!("{} can throw {types}", tool.title());
    if tool.location().is_some_and(|own| own.method != method) {
        message += &format!(" in `{method}`");
    }
    message += match thrower.exceptions.len() {
        1 => ", with a message that the model never sees",
        _ => ", with messages that the model never sees",
    };
    if thrower.tools.len() > 1 {
        let others: Vec<_> = thrower.tools[1..]
            .iter()
            .map(|each| each.key().to_owned())
            .collect();
        message += &format!(". So can {}", quoted_list(&others));
    }
    let marks = thrower.exceptions.iter().map(|each| Mark {
        place: None,
        location: Some(&each.location),
        part: each.part.clone(),
    });
    let reported = checker.report(Violation {
        item: Some(tool.key()),
        places: vec![method.to_owned()],
        message,
        location: Some(&first.location),
        marks: marks.collect(),
        ..Violation::default()
    });
    if !first.knows_sdk {
        reported.with_fix(format!(
            "Catch the `{}` in the tool or in a call filter, and throw an `McpException` with \
            its message.",
            first.type_name
        ));
    }
}
