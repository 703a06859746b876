//! The program's own assemblies, and what can be said of their code without running it.

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::sdk::shapes_server;
use crate::discovery::reflection::{
    Callee, Class, Generics, Method, Module, Ty, World, is_platform, is_sdk,
};
use crate::discovery::versions::Dependencies;
use crate::metadata::ecma::il::{self, op};
use crate::metadata::ecma::rows::{MemberRef, MethodDef};
use crate::metadata::ecma::{Id, Token};

/// Publishers of large libraries that know nothing of MCP, and that register only services of their own.
const VENDORS: [&str; 7] = [
    "Microsoft.",
    "Azure.",
    "OpenTelemetry",
    "Serilog",
    "NLog",
    "Polly",
    "Swashbuckle",
];

/// The program's assemblies, with indexes of their classes and calls that are built on first use.
pub struct Graph {
    /// The program's assembly, and then its libraries that use the SDK.
    pub modules: Vec<Rc<Module>>,
    /// The assemblies that were built with the program. `None` where no `deps.json` tells.
    projects: Option<Vec<String>>,
    /// The names of the other assemblies' methods that those modules refer to.
    mentioned: OnceCell<HashSet<String>>,
    /// By the name of an interface or a base class, the classes that have it.
    descendants: OnceCell<HashMap<String, Vec<Class>>>,
}

/// Whose code an assembly holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// The program's own, or a library that uses the SDK. All of its code is followed.
    Program,
    /// A package that does not use the SDK. Only what it does to a host or a container is followed.
    Package,
    /// .NET, the SDK or a vendor. Its code is never read.
    Platform,
}

/// Whether an instruction calls a method or makes a delegate of it.
pub(super) fn names_callee(opcode: u16) -> bool {
    matches!(
        opcode,
        op::CALL | op::CALLVIRT | op::NEWOBJ | op::LDFTN | op::LDVIRTFTN
    )
}

/// The offset and the token of each instruction in a method that calls a method or makes a delegate of it.
pub(super) fn calls_in(module: &Module, method: Id<MethodDef>) -> Vec<(u32, Token)> {
    let code = module
        .read(il::decode(&module.body(method)))
        .unwrap_or_default();
    let calls = code.iter().filter(|each| names_callee(each.opcode));
    calls
        .filter_map(|each| Some((each.offset, each.token()?)))
        .collect()
}

/// Whether an assembly comes from one of the publishers whose code is never read.
pub fn is_vendor(assembly: &str) -> bool {
    VENDORS.iter().any(|start| assembly.starts_with(start))
}

impl Graph {
    /// Finds the libraries that use the SDK among those that the program refers to, directly or through one another.
    pub fn new(world: &World, dependencies: &Dependencies) -> Self {
        let mut modules = vec![world.root.clone()];
        let mut next = 0;
        while let Some(module) = modules.get(next).cloned() {
            for (name, _) in module.references() {
                if is_platform(&name) {
                    continue;
                }
                let Some(library) = world.module(&name) else {
                    continue;
                };
                let uses_sdk = library.references().iter().any(|(name, _)| is_sdk(name));
                if uses_sdk && !modules.iter().any(|known| Rc::ptr_eq(known, &library)) {
                    modules.push(library);
                }
            }
            next += 1;
        }
        let projects: Vec<String> = dependencies.projects().map(str::to_owned).collect();
        Self {
            modules,
            projects: if projects.is_empty() {
                None
            } else {
                Some(projects)
            },
            mentioned: OnceCell::new(),
            descendants: OnceCell::new(),
        }
    }

    /// Whether an assembly is one of [`Self::modules`].
    pub fn holds(&self, assembly: &str) -> bool {
        self.modules
            .iter()
            .any(|module| module.name.eq_ignore_ascii_case(assembly))
    }

    pub fn author_of(&self, assembly: &str) -> Author {
        let is_project = || {
            self.projects
                .iter()
                .flatten()
                .any(|name| name.eq_ignore_ascii_case(assembly))
        };
        if is_platform(assembly) {
            Author::Platform
        } else if self.holds(assembly) || is_project() {
            Author::Program
        } else if is_vendor(assembly) {
            Author::Platform
        } else if self.projects.is_some() {
            Author::Package
        } else {
            // Without a `deps.json`, a package cannot be told from a project.
            Author::Program
        }
    }

    /// Whether the program refers to a method of this name in another assembly.
    pub fn mentions(&self, method: &str) -> bool {
        self.mentioned
            .get_or_init(|| self.index_mentions())
            .contains(method)
    }

    /// Like [`Self::mentions`], for a method of the class with this simple name.
    pub(super) fn mentions_on(&self, class: &str, method: &str) -> bool {
        let is_mentioned_by = |module: &Rc<Module>| {
            module.assembly.tables.ids::<MemberRef>().any(|id| {
                module.row(id).is_some_and(|row| {
                    module.is_name(row.name, method)
                        && module
                            .token_type(row.class, Generics::default())
                            .simple_name()
                            == class
                })
            })
        };
        self.mentions(method) && self.modules.iter().any(is_mentioned_by)
    }

    fn index_mentions(&self) -> HashSet<String> {
        let mut names = HashSet::default();
        for module in &self.modules {
            for id in module.assembly.tables.ids::<MemberRef>() {
                if let Some(row) = module.row(id) {
                    names.insert(module.string(row.name));
                }
            }
        }
        names
    }

    /// The program's concrete classes that derive from this type or implement it. The list is empty for a type of the
    /// platform, since those are not indexed.
    pub(super) fn descendants(&self, world: &World, ty: &Ty) -> &[Class] {
        let index = self
            .descendants
            .get_or_init(|| self.index_descendants(world));
        index.get(ty.name()).map_or(&[], Vec::as_slice)
    }

    fn index_descendants(&self, world: &World) -> HashMap<String, Vec<Class>> {
        let mut index = HashMap::<_, Vec<_>>::default();
        for class in self.modules.iter().flat_map(Module::classes) {
            if class.is_abstract() {
                continue;
            }
            for ancestor in world.ancestry(&class.ty).iter() {
                if !is_platform(ancestor.home()) {
                    let classes = index.entry(ancestor.name().to_owned()).or_default();
                    classes.push(class.clone());
                }
            }
        }
        index
    }

    /// The methods that lead to a server's set-up and that no other method calls, so that only a framework can.
    pub(super) fn roots(&self) -> Vec<Method> {
        let CallGraph {
            callers,
            shaping: mut pending,
        } = self.call_graph();
        let mut leading = HashSet::default();
        while let Some(method) = pending.pop() {
            let is_new = leading.insert(method);
            if is_new && let Some(its_callers) = callers.get(&method) {
                pending.extend(its_callers);
            }
        }
        let mut roots: Vec<MethodKey> = leading
            .into_iter()
            .filter(|method| !callers.contains_key(method))
            .collect();
        roots.sort_unstable();
        roots
            .into_iter()
            .filter_map(|root| self.modules[root.module].method(Id::new(root.row)))
            .collect()
    }

    fn call_graph(&self) -> CallGraph {
        let mut graph = CallGraph::default();
        for (position, module) in self.modules.iter().enumerate() {
            let mut targets = HashMap::default();
            for id in module.assembly.tables.ids::<MethodDef>() {
                let caller = MethodKey {
                    module: position,
                    row: id.row(),
                };
                let mut may_have_state_machine = false;
                for (_, token) in calls_in(module, id) {
                    let target = *targets
                        .entry(token)
                        .or_insert_with(|| self.target(module, token));
                    may_have_state_machine |= target.may_start_state_machine;
                    match target.own {
                        Some(callee) if callee == caller => {}
                        Some(callee) => graph.callers.entry(callee).or_default().push(caller),
                        None if target.shapes_server => graph.shaping.push(caller),
                        None => {}
                    }
                }
                // An async method or an iterator counts as the caller of its state machine.
                if may_have_state_machine
                    && let Ok(body) = module.assembly.body_of(id)
                    && body.method != id
                {
                    let move_next = MethodKey {
                        module: position,
                        row: body.method.row(),
                    };
                    graph.callers.entry(move_next).or_default().push(caller);
                }
            }
        }
        graph
    }

    /// What the call with this token in a module calls.
    fn target(&self, module: &Rc<Module>, token: Token) -> CallTarget {
        let Some(callee) = module.callee(token, Generics::default()) else {
            return CallTarget::default();
        };
        CallTarget {
            own: self.key_of(&callee),
            shapes_server: shapes_server(&callee),
            may_start_state_machine: matches!(callee.name.as_str(), "Start" | ".ctor"),
        }
    }

    /// The key of a callee, if it is one of the program's methods.
    fn key_of(&self, callee: &Callee) -> Option<MethodKey> {
        if !self.holds(callee.owner.home()) {
            return None;
        }
        let method = callee.resolve()?;
        let module = self
            .modules
            .iter()
            .position(|each| Rc::ptr_eq(each, method.module()))?;
        Some(MethodKey {
            module,
            row: method.id.row(),
        })
    }
}

/// Names one of the program's methods.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct MethodKey {
    /// The position in [`Graph::modules`].
    module: usize,
    row: u32,
}

/// Who calls whom among the program's methods.
#[derive(Default)]
struct CallGraph {
    callers: HashMap<MethodKey, Vec<MethodKey>>,
    /// The methods that themselves make a call which can change what a server lists.
    shaping: Vec<MethodKey>,
}

/// What an instruction calls.
#[derive(Clone, Copy, Default)]
struct CallTarget {
    /// The callee, if it is one of the program's methods.
    own: Option<MethodKey>,
    shapes_server: bool,
    may_start_state_machine: bool,
}
