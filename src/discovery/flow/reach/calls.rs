//! The calls that one method makes, and where they lead.

use super::capabilities::capability_of;
use super::code::{OwnCode, name_in_source};
use super::temporary::{Arguments, TemporaryPaths};
use crate::discovery::flow::graph::calls_in;
use crate::discovery::model::Capability;
use crate::discovery::reflection::Method;

/// A method, with what is known of the paths that it is given.
#[derive(Clone, PartialEq)]
pub struct Invocation {
    pub method: Method,
    pub arguments: Arguments,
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
        }
    }

    /// Reads the calls from the method's body, or from that of its state machine.
    pub fn edges(&self, code: &OwnCode, paths: &TemporaryPaths) -> Vec<Edge> {
        let body = self.method.body().unwrap_or_else(|| self.method.clone());
        let frame = paths.frame(code, &self.method, &self.arguments);
        let mut edges = Vec::new();
        // A write to a `TextWriter` is taken to go to standard output if it is the next one after `Console.Out`.
        let mut follows_console_out = false;
        for (offset, token) in calls_in(body.module(), body.id) {
            let Some(callee) = body.module().callee(token, body.generics()) else {
                continue;
            };
            let writes_to_console_out = follows_console_out
                && callee.owner.name() == "System.IO.TextWriter"
                && callee.name.starts_with("Write");
            if callee.owner.name() == "System.Console" || writes_to_console_out {
                follows_console_out = callee.name == "get_Out";
            }
            let capability = if writes_to_console_out {
                Some(Capability::Stdout)
            } else {
                capability_of(&callee)
            };
            let call = frame
                .as_ref()
                .and_then(|frame| Some((frame, frame.body.index_of(offset)?)));
            let Some(capability) = capability else {
                if let Some(method) = code.target(&callee) {
                    let arguments = call.map(|(frame, index)| frame.arguments_of(index, &callee));
                    let arguments = arguments.unwrap_or_default();
                    edges.push(Edge::Call(Self { method, arguments }));
                }
                continue;
            };
            let lasting = lasting_form(capability)
                .filter(|_| !call.is_some_and(|(frame, index)| frame.is_temporary(index, &callee)));
            for capability in lasting.into_iter().chain([capability]) {
                edges.push(Edge::Capability(CapabilityUse {
                    capability,
                    callee: callee.written_name(),
                    call: name_in_source(&callee),
                    body: body.clone(),
                    offset,
                }));
            }
        }
        edges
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
