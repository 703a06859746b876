//! Reports the fields that are meant to outlast a call, in a class that is made anew for each.

use indoc::indoc;

use crate::discovery::check::checker::{Checker, Violation};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "state-lost-between-calls",
    code: "MCPD1051",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[],
    reason: "The SDK makes a new object of the class for each call, even if the class is \
        registered as a singleton. A counter starts again, a list or a cache is empty, and a \
        lock keeps out no other call.",
    failing: indoc! {r#"
        int count;

        [McpServerTool, Description("Counts one more.")]
        public int Bump() => Interlocked.Increment(ref count);
    "#},
    passing: indoc! {r#"
        static int count;

        [McpServerTool, Description("Counts one more.")]
        public int Bump() => Interlocked.Increment(ref count);
    "#},
    fix: "Move the state into a singleton service that the class takes, or make it static.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for state in &checker.facts.lost_state {
        let (class, member, writer) = (&state.class, &state.member, &state.writer);
        let loss = match &state.reader {
            _ if state.is_lock => {
                format!("the lock on `{member}` in `{writer}` keeps out no other call")
            }
            Some(reader) => format!("`{reader}` never sees what `{writer}` does to `{member}`"),
            None => format!("what `{writer}` keeps in `{member}` is lost"),
        };
        let mut fix = if state.is_lock {
            "Lock on a static field, or on one of a singleton service.".to_owned()
        } else {
            format!(
                "Move `{member}` into a singleton service that `{class}` takes, or make it static."
            )
        };
        if state.is_registered_as_singleton {
            fix += &format!(" The SDK does not ask for the singleton of `{class}`.");
        }
        checker
            .report(Violation {
                item: Some(class),
                places: vec![member.clone()],
                message: format!("each call gets a new `{class}`, so {loss}"),
                ..Violation::default()
            })
            .at_code(&state.culprit.location, state.culprit.part.clone())
            .with_fix(fix);
    }
}
