//! What a method can do, through the calls in the program's own code.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::graph::calls_in;
use crate::discovery::model::{Capability, Reach};
use crate::discovery::reflection::{Callee, Class, Method, Module};

/// For one item.
const MAX_METHODS: usize = 20_000;

pub(super) fn writes_to_stdout(owner: &str, name: &str) -> bool {
    owner == "System.Console" && matches!(name, "Write" | "WriteLine")
}

fn capability_of(callee: &Callee) -> Option<Capability> {
    let (owner, name) = (
        callee.owner.name(),
        callee.name.strip_suffix("Async").unwrap_or(&callee.name),
    );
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

enum Edge {
    Call(Method),
    /// With the framework's method, and the instruction.
    Capability(Capability, String, Method, u32),
}

pub struct Reaches {
    modules: Vec<Rc<Module>>,
    edges: RefCell<HashMap<Method, Rc<[Edge]>>>,
    /// By the name of an interface or base class, the classes that name it.
    implementers: OnceCell<HashMap<String, Vec<Class>>>,
}

impl Reaches {
    /// Only calls into these assemblies are followed.
    pub fn new(modules: Vec<Rc<Module>>) -> Self {
        Self {
            modules,
            edges: RefCell::default(),
            implementers: OnceCell::new(),
        }
    }

    pub fn of(&self, method: &Method) -> Vec<Reach> {
        let mut seen = HashSet::from_iter([method.identity()]);
        // Each method with the index of its caller.
        let mut visited = vec![(method.clone(), None)];
        let (mut queue, mut found) = (VecDeque::from([0]), BTreeMap::new());
        while let Some(index) = queue.pop_front().filter(|_| visited.len() < MAX_METHODS) {
            for edge in &*self.edges(&visited[index].0) {
                match edge {
                    Edge::Call(callee) if seen.insert(callee.identity()) => {
                        queue.push_back(visited.len());
                        visited.push((callee.clone(), Some(index)));
                    }
                    Edge::Call(_) => {}
                    Edge::Capability(capability, name, body, offset) => {
                        drop(found.entry(*capability).or_insert_with(|| {
                            let callers =
                                std::iter::successors(Some(index), |index| visited[*index].1);
                            let mut chain: Vec<_> = [name.clone()]
                                .into_iter()
                                .chain(callers.map(|index| visited[index].0.written_name()))
                                .collect();
                            chain.reverse();
                            Reach {
                                capability: *capability,
                                chain,
                                source: body.module().line(body.id, Some(*offset)),
                            }
                        }))
                    }
                }
            }
        }
        found.into_values().collect()
    }

    fn edges(&self, method: &Method) -> Rc<[Edge]> {
        let read = || {
            let body = method.body().unwrap_or_else(|| method.clone());
            let mut is_to_stdout = false;
            let edge = |(offset, token)| {
                let callee = body.module().callee(token, body.generics())?;
                let through_writer = is_to_stdout
                    && callee.owner.name() == "System.IO.TextWriter"
                    && callee.name.starts_with("Write");
                if callee.owner.name() == "System.Console" || through_writer {
                    is_to_stdout = callee.name == "get_Out";
                }
                match capability_of(&callee).or(through_writer.then_some(Capability::Stdout)) {
                    Some(capability) => Some(Edge::Capability(
                        capability,
                        format!("{}.{}", callee.owner.csharp(), callee.name),
                        body.clone(),
                        offset,
                    )),
                    None => self.target(&callee).map(Edge::Call),
                }
            };
            calls_in(body.module(), body.id)
                .into_iter()
                .filter_map(edge)
                .collect()
        };
        self.edges
            .borrow_mut()
            .entry(method.clone())
            .or_insert_with(read)
            .clone()
    }

    /// An abstract method is followed only where one class alone implements it.
    fn target(&self, callee: &Callee) -> Option<Method> {
        self.modules
            .iter()
            .find(|module| *module.name == *callee.owner.home())?;
        let method = callee.resolve()?;
        if method.has_body() {
            return Some(method);
        }
        let implementers = self.implementers.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::default();
            for class in self
                .modules
                .iter()
                .flat_map(Module::classes)
                .filter(|class| !class.is_interface())
            {
                for parent in class.base().into_iter().chain(class.interfaces()) {
                    index
                        .entry(parent.name().to_owned())
                        .or_default()
                        .push(class.clone());
                }
            }
            index
        });
        if let [only] = &implementers.get(callee.owner.name())?[..] {
            callee.dispatch(only)
        } else {
            None
        }
    }
}
