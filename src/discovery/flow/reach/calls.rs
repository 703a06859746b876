//! The calls that one method makes, and where they lead.

use std::cell::LazyCell;

use super::branches::{Branches, Constants, is_selector, tests_redirection};
use super::capabilities::{capability_of, saved_path};
use super::code::{OwnCode, name_in_source};
use super::opening::{Opening, opens_file};
use super::temporary::{Arguments, TemporaryPaths, takes_paths};
use crate::discovery::model::Capability;
use crate::discovery::reflection::{Callee, Method};

/// A method, with what is known of the paths and the constants that it is given.
#[derive(Clone, PartialEq)]
pub struct Invocation {
    pub method: Method,
    arguments: Arguments,
    constants: Constants,
}

/// One call that a method makes.
pub enum Edge {
    /// A call of one of the program's methods.
    Call(Invocation),
    Capability(CapabilityUse),
}

/// A call that needs a capability.
pub struct CapabilityUse {
    pub capability: Capability,
    /// Whether the call is named only where no other one needs the capability. Baselines store the call's name, so
    /// a method that the first release did not know must not take the place of one that it knew.
    pub is_fallback: bool,
    /// The method that is called, as `Class.Method`.
    pub callee: String,
    /// The name by which the source makes the call.
    pub call: String,
    /// The method and the offset of the instruction.
    pub body: Method,
    pub offset: u32,
}

impl Invocation {
    /// A method with any arguments.
    pub fn of(method: Method) -> Self {
        Self {
            method,
            arguments: Arguments::default(),
            constants: Constants::default(),
        }
    }

    /// Reads the calls that can run from the method's body, or from that of its state machine.
    pub fn edges(&self, code: &OwnCode, paths: &TemporaryPaths) -> Vec<Edge> {
        let body = self.method.body().unwrap_or_else(|| self.method.clone());
        let frame = LazyCell::new(|| paths.frame(code, &self.method, &self.arguments));
        let calls = &code.outline(&body).calls;
        let branches = self.branches(code, calls.iter().map(|(_, callee)| &**callee));
        let mut edges = Vec::new();
        // A write to a `TextWriter` is taken to go to standard output if it is the next one after `Console.Out`.
        let mut follows_console_out = false;
        for &(offset, ref callee) in calls {
            let decided = branches
                .as_ref()
                .and_then(|branches| Some((branches, branches.body.index_of(offset)?)));
            if decided.is_some_and(|(branches, index)| !branches.can_run(index)) {
                continue;
            }
            let opening = decided
                .filter(|_| opens_file(callee))
                .map(|(branches, index)| Opening { branches, index });
            let writes_to_console_out = follows_console_out
                && callee.owner.name() == "System.IO.TextWriter"
                && callee.name.starts_with("Write");
            if callee.owner.name() == "System.Console" || writes_to_console_out {
                follows_console_out = callee.name == "get_Out";
            }
            let capability = if writes_to_console_out {
                Some(Capability::Stdout)
            } else if let Some(opening) = &opening {
                opening.surely_writes().then_some(Capability::FileWrite)
            } else {
                capability_of(callee)
            };
            let call = || {
                let frame = frame.as_ref()?;
                Some((frame, frame.body.index_of(offset)?))
            };
            let Some(capability) = capability else {
                if let Some(method) = code.target(callee) {
                    let call = takes_paths(callee).then(call).flatten();
                    let arguments = call.map(|(frame, index)| frame.arguments_of(index, callee));
                    let constants =
                        decided.map(|(branches, index)| branches.arguments_of(index, callee));
                    edges.push(Edge::Call(Self {
                        method,
                        arguments: arguments.unwrap_or_default(),
                        constants: constants.unwrap_or_default(),
                    }));
                }
                continue;
            };
            let lasting = lasting_form(capability)
                .filter(|_| !opening.is_some_and(|opening| opening.deletes_on_close()))
                .filter(|_| {
                    !call().is_some_and(|(frame, index)| frame.is_temporary(index, callee))
                });
            for capability in lasting.into_iter().chain([capability]) {
                edges.push(Edge::Capability(CapabilityUse {
                    capability,
                    is_fallback: opens_file(callee) || saved_path(callee).is_some(),
                    callee: callee.written_name(),
                    call: name_in_source(callee),
                    body: body.clone(),
                    offset,
                }));
            }
        }
        edges
    }

    /// The method's branches, if it is given a constant or makes a call for which one matters.
    fn branches<'a>(
        &self,
        code: &OwnCode,
        mut callees: impl Iterator<Item = &'a Callee>,
    ) -> Option<Branches> {
        let needs_constants = |callee: &Callee| {
            tests_redirection(callee)
                || opens_file(callee)
                || (callee.parameters.iter().any(is_selector) && code.declares(&callee.owner))
        };
        if self.constants.is_empty() && !callees.any(needs_constants) {
            return None;
        }
        Some(Branches::new(
            code.body(&self.method)?,
            self.constants.clone(),
        ))
    }
}

/// The further capability that a call needs unless its file is temporary.
fn lasting_form(capability: Capability) -> Option<Capability> {
    match capability {
        Capability::FileWrite => Some(Capability::LastingWrite),
        Capability::FileDelete => Some(Capability::LastingDelete),
        _ => None,
    }
}
