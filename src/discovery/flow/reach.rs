//! What a method can do, through the calls in the program's own code.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::graph::calls_in;
use crate::discovery::model::{Capability, Reach};
use crate::discovery::reflection::{Callee, Class, Method, Module};

/// The most methods that are searched for one item.
const MAX_METHODS: usize = 20_000;

pub(super) fn writes_to_stdout(owner: &str, name: &str) -> bool {
    owner == "System.Console" && matches!(name, "Write" | "WriteLine")
}

/// What a call of one of the framework's or a well-known library's methods can do to the outside world.
fn capability_of(callee: &Callee) -> Option<Capability> {
    let owner = callee.owner.name();
    let name = callee.name.strip_suffix("Async").unwrap_or(&callee.name);
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    Some(match owner {
        _ if writes_to_stdout(owner, name) => Capability::Stdout,
        "System.IO.File"
        | "System.IO.Directory"
        | "System.IO.FileInfo"
        | "System.IO.DirectoryInfo"
        | "System.IO.FileSystemInfo" => match name {
            "Delete" => Capability::FileDelete,
            "Create" | "CreateText" | "OpenWrite" if !owner.contains("Directory") => {
                Capability::FileWrite
            }
            _ if starts(&["WriteAll", "Append", "Move", "Copy", "Replace"]) => {
                Capability::FileWrite
            }
            _ => return None,
        },
        "System.IO.StreamWriter"
            if name == ".ctor" && callee.parameters.first()?.name() == "System.String" =>
        {
            Capability::FileWrite
        }
        "System.Diagnostics.Process" if name == "Start" => Capability::Process,
        "System.Net.Http.HttpClient" | "System.Net.Http.Json.HttpClientJsonExtensions" => {
            match name {
                _ if starts(&["Put", "Patch", "Delete"]) => Capability::RemoteWrite,
                _ if starts(&["Get", "Post", "Send"]) => Capability::Network,
                _ => return None,
            }
        }
        _ if owner.starts_with("System.Net.") && matches!(name, "Connect" | "GetResponse") => {
            Capability::Network
        }
        _ if owner.starts_with("Microsoft.EntityFrameworkCore.") => match name {
            "SaveChanges" | "ExecuteDelete" | "ExecuteUpdate" => Capability::RemoteWrite,
            _ if starts(&["FromSql", "ExecuteSql", "SqlQuery"]) => Capability::Sql,
            _ => return None,
        },
        "Dapper.SqlMapper" if starts(&["Query", "Execute"]) => Capability::Sql,
        _ if owner.ends_with("Command")
            && matches!(name, "ExecuteReader" | "ExecuteNonQuery" | "ExecuteScalar") =>
        {
            Capability::Sql
        }
        _ => return None,
    })
}

/// One call that a method makes.
enum Edge {
    /// A call of one of the program's methods.
    Call(Method),
    Capability(CapabilityUse),
}

/// A call that needs a capability.
struct CapabilityUse {
    capability: Capability,
    /// The name of the method that is called.
    callee: String,
    /// The method and the offset of the instruction.
    body: Method,
    offset: u32,
}

/// A method that the search has come to.
struct Visit {
    method: Method,
    /// The position of the visit to its caller.
    caller: Option<usize>,
}

/// The names of the methods from the start of a search to the visit at a position.
fn call_chain(visits: &[Visit], position: usize) -> Vec<String> {
    let callers = std::iter::successors(Some(position), |position| visits[*position].caller);
    let mut chain: Vec<String> = callers
        .map(|position| visits[position].method.written_name())
        .collect();
    chain.reverse();
    chain
}

/// Finds the capabilities that methods can reach, and caches the calls that each method makes.
pub struct Reaches {
    modules: Vec<Rc<Module>>,
    edges: RefCell<HashMap<Method, Rc<[Edge]>>>,
    /// By the name of an interface or base class, the classes that name it.
    implementers: OnceCell<HashMap<String, Vec<Class>>>,
}

impl Reaches {
    /// Makes a finder that follows only the calls into these assemblies.
    pub fn new(modules: Vec<Rc<Module>>) -> Self {
        Self {
            modules,
            edges: RefCell::default(),
            implementers: OnceCell::new(),
        }
    }

    /// Each capability that a method can reach, with a shortest chain of calls that leads to it.
    pub fn of(&self, method: &Method) -> Vec<Reach> {
        let mut seen = HashSet::from_iter([method.identity()]);
        let mut visits = vec![Visit {
            method: method.clone(),
            caller: None,
        }];
        let mut found = BTreeMap::new();
        let mut position = 0;
        while position < visits.len() && visits.len() < MAX_METHODS {
            for edge in &*self.edges(&visits[position].method) {
                match edge {
                    Edge::Call(callee) => {
                        let is_new = seen.insert(callee.identity());
                        if is_new {
                            visits.push(Visit {
                                method: callee.clone(),
                                caller: Some(position),
                            });
                        }
                    }
                    Edge::Capability(used) if found.contains_key(&used.capability) => {}
                    Edge::Capability(used) => {
                        let mut chain = call_chain(&visits, position);
                        chain.push(used.callee.clone());
                        let reach = Reach {
                            capability: used.capability,
                            chain,
                            location: used.body.place(Some(used.offset)),
                        };
                        found.insert(used.capability, reach);
                    }
                }
            }
            position += 1;
        }
        found.into_values().collect()
    }

    /// The calls that a method makes, from the cache if they are there.
    fn edges(&self, method: &Method) -> Rc<[Edge]> {
        let mut cache = self.edges.borrow_mut();
        let edges = cache
            .entry(method.clone())
            .or_insert_with(|| self.read_edges(method).into());
        edges.clone()
    }

    /// Reads the calls from a method's body, or from that of its state machine.
    fn read_edges(&self, method: &Method) -> Vec<Edge> {
        let body = method.body().unwrap_or_else(|| method.clone());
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
            if let Some(capability) = capability {
                edges.push(Edge::Capability(CapabilityUse {
                    capability,
                    callee: format!("{}.{}", callee.owner.csharp(), callee.name),
                    body: body.clone(),
                    offset,
                }));
            } else if let Some(target) = self.target(&callee) {
                edges.push(Edge::Call(target));
            }
        }
        edges
    }

    /// The program's method that a call runs. An abstract method is followed only if one class alone implements it.
    fn target(&self, callee: &Callee) -> Option<Method> {
        let home = callee.owner.home();
        if !self.modules.iter().any(|module| *module.name == *home) {
            return None;
        }
        let method = callee.resolve()?;
        if method.has_body() {
            return Some(method);
        }
        let implementers = self.implementers.get_or_init(|| self.index_implementers());
        match &implementers.get(callee.owner.name())?[..] {
            [only] => callee.dispatch(only),
            _ => None,
        }
    }

    fn index_implementers(&self) -> HashMap<String, Vec<Class>> {
        let mut index = HashMap::<_, Vec<_>>::default();
        for class in self.modules.iter().flat_map(Module::classes) {
            if class.is_interface() {
                continue;
            }
            for parent in class.base().into_iter().chain(class.interfaces()) {
                let classes = index.entry(parent.name().to_owned()).or_default();
                classes.push(class.clone());
            }
        }
        index
    }
}
