//! The requests to the client that a method can make, and whose failure no `catch` on the way deals with.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;

use super::configured::first_branch_on_setting;
use super::interpreter::{Code, Operand, TaskUse};
use super::outcome::Site;
use super::reach::{Reaches, capability_of};
use crate::discovery::model::{Capability, ClientRequest};
use crate::discovery::reflection::{Callee, Method, World, is_platform, is_sdk};
use crate::metadata::ecma::handlers::{Clause, HandlerKind};
use crate::metadata::ecma::il::op;

/// The types whose `catch` takes what the SDK throws where there is no session.
const CATCHING_TYPES: [&str; 3] = [
    "System.InvalidOperationException",
    "System.SystemException",
    "System.Exception",
];

/// A chain names at most this many methods before the one that makes the request.
const MAX_NAMES: usize = 12;

/// A request that a method leads to.
pub struct Request {
    pub kind: ClientRequest,
    /// The methods' names, from the one that was asked about to the SDK's.
    pub chain: Vec<String>,
    pub site: Site,
}

/// A request that a method makes itself.
struct OwnRequest {
    kind: ClientRequest,
    callee: String,
    site: Site,
}

struct Node {
    method: Method,
    /// The methods that call this one without a guard.
    callers: Vec<usize>,
    own: Option<OwnRequest>,
    /// The next method on a shortest way to a request, and the method that makes that request.
    route: Option<(usize, usize)>,
}

/// The request that a capability is, if it is one.
pub fn client_request(capability: Capability) -> Option<ClientRequest> {
    match capability {
        Capability::Elicitation => Some(ClientRequest::Elicitation),
        Capability::Sampling => Some(ClientRequest::Sampling),
        Capability::Roots => Some(ClientRequest::Roots),
        _ => None,
    }
}

/// For each of the methods, the nearest request that it can make without a guard.
pub fn unguarded_requests(
    world: &World,
    reaches: &Reaches,
    methods: &[Method],
) -> Vec<Option<Request>> {
    let mut search = Search {
        world,
        reaches,
        nodes: Vec::new(),
        positions: HashMap::default(),
    };
    let starts: Vec<_> = methods
        .iter()
        .map(|method| search.position_of(method.clone()))
        .collect();
    let mut position = 0;
    while position < search.nodes.len() {
        search.read(position);
        position += 1;
    }
    search.find_routes();
    starts
        .into_iter()
        .map(|start| search.request_of(start))
        .collect()
}

struct Search<'a> {
    world: &'a World,
    reaches: &'a Reaches,
    nodes: Vec<Node>,
    positions: HashMap<(Rc<str>, u32), usize>,
}

fn code_of(method: &Method) -> Code {
    Code::read(&method.body().unwrap_or_else(|| method.clone()))
}

/// Whether a clause takes the SDK's exception, and does more with it than to throw it again.
fn is_guard(code: &Code, clause: &Clause) -> bool {
    let first = code.index_of(clause.handler.start).unwrap_or_default();
    let handler = code.instructions[first..]
        .iter()
        .take_while(|each| each.offset < clause.handler.end);
    let has = |opcode: u16| handler.clone().any(|each| each.opcode == opcode);
    let takes_it = match clause.kind {
        HandlerKind::Catch(token) => {
            let ty = code
                .method
                .module()
                .token_type(token, code.method.generics());
            // A bare `catch` drops the exception. The one that the compiler makes for an `await using` keeps it.
            let is_bare = ty.name() == "System.Object" && has(op::POP);
            is_bare || CATCHING_TYPES.contains(&ty.name())
        }
        HandlerKind::Filter(_) => true,
        HandlerKind::Finally | HandlerKind::Fault => false,
    };
    takes_it && (has(op::LEAVE) || has(op::THROW) || !has(op::RETHROW))
}

/// Whether a call asks if there is a session, by other means than the client's capabilities.
fn tests_session(callee: &Callee) -> bool {
    is_sdk(callee.owner.home())
        && matches!(
            callee.name.as_str(),
            "get_Stateless" | "get_SessionMode" | "get_SessionId"
        )
}

impl Search<'_> {
    fn position_of(&mut self, method: Method) -> usize {
        match self.positions.entry(method.identity()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => {
                self.nodes.push(Node {
                    method,
                    callers: Vec::new(),
                    own: None,
                    route: None,
                });
                *slot.insert(self.nodes.len() - 1)
            }
        }
    }

    /// Adds the unguarded calls of the method at a position.
    fn read(&mut self, position: usize) {
        let code = code_of(&self.nodes[position].method);
        let calls: Vec<_> = (0..code.instructions.len())
            .filter_map(|index| match code.operand(index, self.world) {
                Operand::Method(callee) => Some((index, callee)),
                _ => None,
            })
            .collect();
        let decides_on_session = |(index, callee): &(usize, &Rc<Callee>)| {
            tests_session(callee) && self.is_tested(&code, *index)
        };
        if calls.iter().any(decides_on_session) {
            return;
        }
        let guards: Vec<_> = code
            .clauses
            .iter()
            .filter(|each| is_guard(&code, each))
            .collect();
        let mut guards_delegates = None;
        // What follows a test of the configuration may be meant for another transport.
        let end = first_branch_on_setting(&code, self.world, self.reaches).unwrap_or(usize::MAX);
        for &(index, callee) in calls.iter().take_while(|(index, _)| *index < end) {
            let instruction = code.instructions[index];
            let is_guarded = if matches!(instruction.opcode, op::LDFTN | op::LDVIRTFTN) {
                *guards_delegates.get_or_insert_with(|| {
                    !guards.is_empty()
                        || calls.iter().any(|(_, each)| self.may_guard_delegate(each))
                })
            } else {
                // A task that is kept may be awaited inside the `try`.
                let is_kept = callee.returns.name().starts_with("System.Threading.Tasks.")
                    && code.use_of_task(index) == TaskUse::Kept;
                guards
                    .iter()
                    .any(|guard| is_kept || guard.protected.contains(&instruction.offset))
            };
            if is_guarded {
                continue;
            }
            if let Some(kind) = capability_of(callee).and_then(client_request) {
                self.nodes[position].own.get_or_insert_with(|| OwnRequest {
                    kind,
                    callee: callee.written_name(),
                    site: Site {
                        method: code.method.clone(),
                        offset: instruction.offset,
                    },
                });
            } else if let Some(target) = self.reaches.target(callee) {
                let target = self.position_of(target);
                self.nodes[target].callers.push(position);
            }
        }
    }

    /// Whether the result of the call at `index` is compared, branched on or kept, and not only passed on.
    fn is_tested(&self, code: &Code, index: usize) -> bool {
        let next = code.instructions.get(index + 1).map(|each| each.opcode);
        let asks_if_empty = next == Some(op::CALL)
            && matches!(code.operand(index + 1, self.world), Operand::Method(callee) if callee.name.starts_with("IsNullOr"));
        asks_if_empty
            || matches!(
                next,
                Some(op::BRFALSE | op::BRTRUE | op::LDNULL | op::LDC_I4 | op::STLOC | op::STFLD)
            )
    }

    /// Whether a callee takes a delegate, and may run it inside a `try`.
    fn may_guard_delegate(&self, callee: &Callee) -> bool {
        let is_delegate =
            |name: &str| name.starts_with("System.Func`") || name.starts_with("System.Action");
        if is_platform(callee.owner.home())
            || !callee.parameters.iter().any(|ty| is_delegate(ty.name()))
        {
            return false;
        }
        self.reaches.target(callee).is_none_or(|method| {
            let code = code_of(&method);
            code.clauses.iter().any(|clause| is_guard(&code, clause))
        })
    }

    /// Searches backwards from the methods that make a request.
    fn find_routes(&mut self) {
        let mut pending = VecDeque::new();
        for (position, node) in self.nodes.iter_mut().enumerate() {
            if node.own.is_some() {
                node.route = Some((position, position));
                pending.push_back((position, position));
            }
        }
        while let Some((position, end)) = pending.pop_front() {
            for caller in std::mem::take(&mut self.nodes[position].callers) {
                if self.nodes[caller].route.is_none() {
                    self.nodes[caller].route = Some((position, end));
                    pending.push_back((caller, end));
                }
            }
        }
    }

    fn request_of(&self, start: usize) -> Option<Request> {
        let (_, end) = self.nodes[start].route?;
        let own = self.nodes[end].own.as_ref()?;
        let mut chain = Vec::new();
        let mut position = start;
        while position != end && chain.len() < MAX_NAMES {
            chain.push(self.nodes[position].method.written_name());
            (position, _) = self.nodes[position].route?;
        }
        if position != end {
            chain.push("…".to_owned());
        }
        chain.extend([self.nodes[end].method.written_name(), own.callee.clone()]);
        Some(Request {
            kind: own.kind,
            chain,
            site: own.site.clone(),
        })
    }
}
