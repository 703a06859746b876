//! The program's own assemblies, and what can be said of their code without running it.

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::sdk::shapes_server;
use crate::discovery::reflection::{
    Class, Generics, Method, Module, Ty, World, is_platform, is_sdk,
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
    /// .NET, the SDK or a vendor. Its code is never opened.
    Platform,
}

/// The methods that a method calls or makes delegates of, with the offsets.
pub(super) fn calls_in(module: &Module, method: Id<MethodDef>) -> Vec<(u32, Token)> {
    let code = module
        .read(il::decode(&module.body(method)))
        .unwrap_or_default();
    let calls = code.iter().filter(|each| {
        matches!(
            each.opcode,
            op::CALL | op::CALLVIRT | op::NEWOBJ | op::LDFTN | op::LDVIRTFTN
        )
    });
    calls
        .filter_map(|each| Some((each.offset, each.token()?)))
        .collect()
}

pub fn is_vendor(assembly: &str) -> bool {
    VENDORS.iter().any(|start| assembly.starts_with(start))
}

impl Graph {
    pub fn new(world: &World, dependencies: &Dependencies) -> Self {
        let mut modules = vec![world.root.clone()];
        let mut next = 0;
        while let Some(module) = modules.get(next).cloned() {
            let others = module
                .references()
                .into_iter()
                .filter(|(name, _)| !is_platform(name));
            for other in others.filter_map(|(name, _)| world.module(&name)) {
                if other.references().iter().any(|(name, _)| is_sdk(name))
                    && !modules.iter().any(|known| Rc::ptr_eq(known, &other))
                {
                    modules.push(other);
                }
            }
            next += 1;
        }
        let projects: Vec<String> = dependencies.projects().map(str::to_owned).collect();
        Self {
            modules,
            projects: (!projects.is_empty()).then_some(projects),
            mentioned: OnceCell::new(),
            descendants: OnceCell::new(),
        }
    }

    pub fn holds(&self, assembly: &str) -> bool {
        self.modules
            .iter()
            .any(|module| module.name.eq_ignore_ascii_case(assembly))
    }

    pub fn author_of(&self, assembly: &str) -> Author {
        let is_project = |projects: &Vec<String>| {
            projects
                .iter()
                .any(|name| name.eq_ignore_ascii_case(assembly))
        };
        match &self.projects {
            _ if is_platform(assembly) => Author::Platform,
            _ if self.holds(assembly) => Author::Program,
            Some(projects) if is_project(projects) => Author::Program,
            _ if is_vendor(assembly) => Author::Platform,
            Some(_) => Author::Package,
            None => Author::Program,
        }
    }

    /// Whether the program refers to a method of this name in another assembly.
    pub fn mentions(&self, method: &str) -> bool {
        let names = |module: &Rc<Module>| -> Vec<String> {
            let rows = module
                .assembly
                .tables
                .ids::<MemberRef>()
                .filter_map(|id| module.row(id));
            rows.map(|row| module.string(row.name)).collect()
        };
        self.mentioned
            .get_or_init(|| self.modules.iter().flat_map(names).collect())
            .contains(method)
    }

    /// The classes of those modules that are of this type, and that can have instances.
    pub(super) fn descendants(&self, world: &World, ty: &Ty) -> &[Class] {
        let index = self.descendants.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::default();
            for class in self
                .modules
                .iter()
                .flat_map(Module::classes)
                .filter(|class| !class.is_abstract())
            {
                for ancestor in world
                    .ancestry(&class.ty)
                    .iter()
                    .filter(|each| !is_platform(each.home()))
                {
                    index
                        .entry(ancestor.name().to_owned())
                        .or_default()
                        .push(class.clone());
                }
            }
            index
        });
        index.get(ty.name()).map_or(&[], Vec::as_slice)
    }

    /// The methods that lead to a server's set-up and that no other method calls, so that only a framework can.
    pub(super) fn roots(&self) -> Vec<Method> {
        type Node = (usize, u32);
        let mut callers = HashMap::<Node, Vec<Node>>::default();
        let mut work = Vec::new();
        for (position, module) in self.modules.iter().enumerate() {
            let mut targets = HashMap::default();
            for id in module.assembly.tables.ids::<MethodDef>() {
                let node = (position, id.row());
                let mut may_have_machine = false;
                for (_, token) in calls_in(module, id) {
                    let target = *targets
                        .entry(token)
                        .or_insert_with(|| self.target(module, token));
                    may_have_machine |= target.may_start_machine;
                    match target.own {
                        Some(callee) => callers.entry(callee).or_default().push(node),
                        None if target.shapes_server => work.push(node),
                        None => {}
                    }
                }
                let body = may_have_machine
                    .then(|| module.assembly.body_of(id).ok())
                    .flatten();
                if let Some(body) = body.filter(|body| body.method != id) {
                    callers
                        .entry((position, body.method.row()))
                        .or_default()
                        .push(node);
                }
            }
        }
        let mut leading = HashSet::default();
        while let Some(node) = work.pop() {
            if leading.insert(node) {
                work.extend(callers.get(&node).into_iter().flatten());
            }
        }
        let mut roots: Vec<Node> = leading
            .into_iter()
            .filter(|node| !callers.contains_key(node))
            .collect();
        roots.sort_unstable();
        roots
            .into_iter()
            .filter_map(|(module, row)| self.modules[module].method(Id::new(row)))
            .collect()
    }

    fn target(&self, module: &Rc<Module>, token: Token) -> Target {
        let Some(callee) = module.callee(token, Generics::default()) else {
            return Target::default();
        };
        let own = || {
            let method = self
                .holds(callee.owner.home())
                .then(|| callee.resolve())??;
            let position = self
                .modules
                .iter()
                .position(|each| Rc::ptr_eq(each, method.module()))?;
            Some((position, method.id.row()))
        };
        Target {
            own: own(),
            shapes_server: shapes_server(&callee),
            may_start_machine: matches!(callee.name.as_str(), "Start" | ".ctor"),
        }
    }
}

/// What an instruction calls.
#[derive(Clone, Copy, Default)]
struct Target {
    /// The position of its module and its row, if it is one of the program's methods.
    own: Option<(usize, u32)>,
    shapes_server: bool,
    may_start_machine: bool,
}
