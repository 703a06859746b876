//! Words what a tool can reach, for the rules about harm.

use super::checker::{CheckedItem, Checker, Mark, Violation};
use crate::discovery::model::{Capability, Reach};

/// Reports the wanted capabilities that a tool can reach, if there are any. `lead_in` comes before their list.
/// The finding points at the call that needs the first capability, and `fix` words what to do about that one.
pub fn report_reaches<'a>(
    checker: &mut Checker<'a>,
    tool: CheckedItem<'a>,
    lead_in: &str,
    is_wanted: impl Fn(Capability) -> bool,
    fix: impl Fn(&Reach) -> String,
) {
    let Some(origin) = tool.origin else { return };
    let all = checker.reaches_of(origin).iter();
    let reaches: Vec<_> = all.filter(|reach| is_wanted(reach.capability)).collect();
    let Some(first) = reaches.first() else { return };
    let phrases: Vec<_> = reaches.iter().map(|reach| describe(reach)).collect();
    let framework_methods = reaches.iter().filter_map(|reach| reach.chain.last());
    checker.report(Violation {
        item: Some(tool.key()),
        places: framework_methods.cloned().collect(),
        message: format!("{} {lead_in} {}", tool.title(), phrases.join(" and ")),
        fix: Some(fix(first)),
        location: Some(&first.location),
        marks: reaches.iter().map(|reach| mark_of(reach)).collect(),
        ..Violation::default()
    });
}

fn mark_of(reach: &Reach) -> Mark<'_> {
    Mark {
        place: reach.chain.last().cloned(),
        location: Some(&reach.location),
        part: reach.part.clone(),
    }
}

/// Words a capability and its chain of calls, such as `delete a file (Tools.Clear → File.Delete)`.
fn describe(reach: &Reach) -> String {
    let verb = match reach.capability {
        Capability::Stdout => "write to stdout",
        Capability::FileWrite | Capability::LastingWrite => "write a file",
        Capability::FileDelete | Capability::LastingDelete => "delete a file",
        Capability::RemoteWrite => "change remote data",
        Capability::Process => "start a process",
        Capability::Sql => "run SQL",
        Capability::Network => "use the network",
        Capability::Elicitation => "ask the user",
        Capability::Sampling => "ask the client's model",
        Capability::Roots => "ask for the client's roots",
        Capability::ClientTest => "test what the client supports",
    };
    format!("{verb} ({})", reach.chain.join(" → "))
}
