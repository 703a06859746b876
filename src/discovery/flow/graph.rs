//! The program's assemblies that use the SDK, and which of their methods lead to a server's set-up.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::hosting::registers_service;
use super::registration::is_registration;
use crate::discovery::reflection::{Method, Module, World, is_platform, is_sdk};
use crate::metadata::ecma::il::{self, op};
use crate::metadata::ecma::rows::{MemberRef, MethodDef, MethodSpec};
use crate::metadata::ecma::{Id, Token};

/// A module's position and a method's row.
type Node = (usize, u32);

pub struct Graph {
    /// The program's own assembly first.
    pub modules: Vec<Rc<Module>>,
    /// The methods from which a call of the SDK or of the container can be reached.
    leading: HashSet<Node>,
    /// Those that lead to the SDK and that nothing calls.
    roots: Vec<Node>,
    /// The names of the framework's methods that any code calls.
    mentioned: HashSet<String>,
}

#[derive(Clone, Copy)]
enum Target {
    Own(Node),
    Sdk,
    Container,
    Other,
}

/// The methods that a method calls or makes delegates of, with the offsets.
pub(super) fn calls_in(module: &Module, method: Id<MethodDef>) -> Vec<(u32, Token)> {
    let code = module.read(il::decode(&module.body(method))).unwrap_or_default();
    let calls = code
        .iter()
        .filter(|each| matches!(each.opcode, op::CALL | op::CALLVIRT | op::NEWOBJ | op::LDFTN | op::LDVIRTFTN));
    calls.filter_map(|each| Some((each.offset, each.token()?))).collect()
}

impl Graph {
    pub fn new(world: &World) -> Self {
        let mut modules = vec![world.root.clone()];
        let mut next = 0;
        while let Some(module) = modules.get(next).cloned() {
            let others = module.references().into_iter().filter(|(name, _)| !is_platform(name));
            for other in others.filter_map(|(name, _)| world.module(&name)) {
                if other.references().iter().any(|(name, _)| is_sdk(name))
                    && !modules.iter().any(|known| Rc::ptr_eq(known, &other))
                {
                    modules.push(other);
                }
            }
            next += 1;
        }
        let mut graph = Self { modules, leading: HashSet::default(), roots: Vec::new(), mentioned: HashSet::default() };
        graph.link();
        graph
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.modules.iter().position(|module| module.name.eq_ignore_ascii_case(name))
    }

    pub fn holds(&self, assembly: &str) -> bool {
        self.position(assembly).is_some()
    }

    pub fn mentions(&self, method: &str) -> bool {
        self.mentioned.contains(method)
    }

    pub(super) fn leads_to_setup(&self, method: &Method) -> bool {
        self.position(&method.module().name).is_some_and(|module| self.leading.contains(&(module, method.id.row())))
    }

    /// A library's count only in a program.
    pub(super) fn roots(&self, is_program: bool) -> impl Iterator<Item = Method> {
        let roots = self.roots.iter().filter(move |(module, _)| is_program || *module == 0);
        roots.filter_map(|(module, row)| self.modules[*module].method(Id::new(*row)))
    }

    fn link(&mut self) {
        let mut callers = HashMap::<Node, Vec<Node>>::default();
        let (mut to_sdk, mut to_container) = (Vec::new(), Vec::new());
        for (position, module) in self.modules.clone().iter().enumerate() {
            let mut targets = HashMap::default();
            for id in module.assembly.tables.ids::<MethodDef>() {
                let (node, calls) = ((position, id.row()), calls_in(module, id));
                let mut has_machine = false;
                for (_, token) in calls {
                    let (target, may_start) = *targets.entry(token).or_insert_with(|| self.target(position, token));
                    has_machine |= may_start;
                    match target {
                        Target::Own(callee) => callers.entry(callee).or_default().push(node),
                        Target::Sdk => to_sdk.push(node),
                        Target::Container => to_container.push(node),
                        Target::Other => {}
                    }
                }
                if let Some(body) =
                    has_machine.then(|| module.assembly.body_of(id).ok()).flatten().filter(|body| body.method != id)
                {
                    callers.entry((position, body.method.row())).or_default().push(node);
                }
            }
        }
        let climb = |leading: &mut HashSet<Node>, mut work: Vec<Node>| {
            while let Some(node) = work.pop() {
                if leading.insert(node) {
                    work.extend(callers.get(&node).into_iter().flatten());
                }
            }
        };
        climb(&mut self.leading, to_sdk);
        self.roots = self.leading.iter().filter(|node| !callers.contains_key(node)).copied().collect();
        self.roots.sort_unstable();
        climb(&mut self.leading, to_container);
    }

    /// What a token names, and whether calling it may start a state machine.
    fn target(&mut self, position: usize, mut token: Token) -> (Target, bool) {
        let module = self.modules[position].clone();
        if let Some(row) = token.id::<MethodSpec>().and_then(|id| module.row(id)) {
            token = row.method;
        }
        let Some(row) = token.id::<MemberRef>().and_then(|id| module.row(id)) else {
            let is_constructor = module.assembly.method_name(Id::new(token.row)).is_ok_and(|name| name == ".ctor");
            return (Target::Own((position, token.row)), is_constructor);
        };
        let (owner, name) = (module.token_type(row.class, Default::default()), module.string(row.name));
        let may_start = matches!(name.as_str(), "Start" | ".ctor");
        let own = || {
            self.position(owner.home())?;
            let method = module.callee(token, Default::default())?.resolve()?;
            Some(Target::Own((self.position(&method.module().name)?, method.id.row())))
        };
        let target = match own() {
            Some(own) => own,
            None if is_sdk(owner.home()) && is_registration(owner.simple_name(), &name) => Target::Sdk,
            None if registers_service(owner.simple_name(), &name) => Target::Container,
            None => Target::Other,
        };
        self.mentioned.insert(name);
        (target, may_start)
    }
}
