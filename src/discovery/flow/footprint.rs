//! What the program's own code can touch, for when it is not run: the fields that it names, at any depth of calls.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::graph::{Author, Graph};
use super::hosting::{shapes_host, shapes_serializer};
use super::interpreter::field_key;
use super::sdk::{rewrites_messages, shapes_server};
use crate::discovery::reflection::{Callee, Class, Generics, Method, Ty, World};
use crate::metadata::ecma::Token;
use crate::metadata::ecma::il::{self, op};

/// Code that reaches more methods than this is taken to do anything.
const MAX_METHODS: usize = 50_000;

#[derive(Clone, Default)]
pub struct Footprint {
    pub reads: HashSet<Rc<str>>,
    pub writes: HashSet<Rc<str>>,
    /// Whether it can change a server's options, collections or items.
    pub shapes_server: bool,
    /// Whether it can change or start a host, a container or a configuration.
    pub shapes_host: bool,
    /// Whether it can change serializer options.
    pub shapes_serializer: bool,
    /// Whether it can hand an object to code that writes fields without naming them.
    pub uses_reflection: bool,
    /// Whether it can change or send a JSON-RPC message.
    pub rewrites_messages: bool,
}

impl Footprint {
    /// Whether the code must be run to know what a server lists.
    pub fn is_relevant(&self) -> bool {
        self.is_essential() || self.shapes_serializer
    }

    /// Whether skipping the code would leave everything in doubt, and not only the objects that it can reach.
    pub fn is_essential(&self) -> bool {
        self.shapes_server || self.shapes_host
    }

    fn add(&mut self, other: &Self) {
        self.reads.extend(other.reads.iter().cloned());
        self.writes.extend(other.writes.iter().cloned());
        self.shapes_server |= other.shapes_server;
        self.shapes_host |= other.shapes_host;
        self.shapes_serializer |= other.shapes_serializer;
        self.uses_reflection |= other.uses_reflection;
        self.rewrites_messages |= other.rewrites_messages;
    }
}

/// What one method or one call does by itself, and the methods that it may run.
#[derive(Default)]
struct Summary {
    own: Footprint,
    callees: Vec<Method>,
}

type Identity = (Rc<str>, u32);

pub struct Footprints<'a> {
    world: &'a World,
    graph: &'a Graph,
    methods: HashMap<Identity, Rc<Summary>>,
    /// By module and token.
    members: HashMap<(Rc<str>, Token), Rc<Summary>>,
    closures: HashMap<Vec<Identity>, Rc<Footprint>>,
    /// How many methods all walks together have visited.
    pub work: usize,
}

/// The methods that code which holds an object of this class can call without naming the class.
pub fn virtual_methods(class: &Class) -> impl Iterator<Item = Method> + use<> {
    class
        .lineage()
        .flat_map(|class| class.methods())
        .filter(|method| method.is_virtual() && method.has_body())
}

impl<'a> Footprints<'a> {
    pub fn new(world: &'a World, graph: &'a Graph) -> Self {
        Self {
            world,
            graph,
            methods: HashMap::default(),
            members: HashMap::default(),
            closures: HashMap::default(),
            work: 0,
        }
    }

    /// Of these methods together.
    ///
    /// An object that they make counts with all its virtual methods. Those of an object that they are given do not
    /// count: whoever exposes the object sees to them.
    pub fn of(&mut self, roots: &[Method]) -> Rc<Footprint> {
        let key: Vec<Identity> = roots.iter().map(Method::identity).collect();
        if let Some(known) = self.closures.get(&key) {
            return known.clone();
        }
        let mut footprint = Footprint::default();
        let mut seen: HashSet<Identity> = key.iter().cloned().collect();
        let mut work = roots.to_vec();
        while let Some(method) = work.pop() {
            let summary = self.summary(&method);
            footprint.add(&summary.own);
            work.extend(
                summary
                    .callees
                    .iter()
                    .filter(|callee| seen.insert(callee.identity()))
                    .cloned(),
            );
            if seen.len() > MAX_METHODS {
                footprint.shapes_server = true;
                break;
            }
        }
        self.work += seen.len();
        self.closures
            .entry(key)
            .or_insert(Rc::new(footprint))
            .clone()
    }

    fn summary(&mut self, method: &Method) -> Rc<Summary> {
        if let Some(known) = self.methods.get(&method.identity()) {
            return known.clone();
        }
        let module = method.module();
        let is_constructor = method.is_constructor();
        let mut summary = Summary::default();
        for instruction in module
            .read(il::decode(&module.body(method.id)))
            .unwrap_or_default()
        {
            let Some(token) = instruction.token() else {
                continue;
            };
            match instruction.opcode {
                op::CALL | op::CALLVIRT | op::NEWOBJ | op::LDFTN | op::LDVIRTFTN => {
                    let call = self.call(method, token);
                    summary.own.add(&call.own);
                    summary.callees.extend(call.callees.iter().cloned());
                }
                op::LDFLD..=op::STSFLD => {
                    let Some(field) = module.field(token, Generics::default()) else {
                        continue;
                    };
                    let key = field_key(&field);
                    let is_store = matches!(instruction.opcode, op::STFLD | op::STSFLD);
                    let may_write =
                        is_store || matches!(instruction.opcode, op::LDFLDA | op::LDSFLDA);
                    // A constructor writes to an object that nobody else has yet, and a static one is run when due.
                    let initializes = is_constructor
                        && field.owner.name() == method.class.ty.name()
                        && method.is_static() == (instruction.opcode >= op::LDSFLD);
                    if may_write && !initializes && !field.is_read_only {
                        summary.own.writes.insert(key.clone());
                    }
                    if !is_store {
                        summary.own.reads.insert(key);
                    }
                    if instruction.opcode >= op::LDSFLD && field.owner != method.class.ty {
                        summary.callees.extend(
                            self.own_class(&field.owner)
                                .and_then(|class| initializer(&class)),
                        );
                    }
                }
                op::CALLI => summary.own.uses_reflection = true,
                _ => {}
            }
        }
        summary
            .callees
            .extend(initializer(&method.class).filter(|_| method.is_static() || is_constructor));
        self.methods
            .entry(method.identity())
            .or_insert(Rc::new(summary))
            .clone()
    }

    fn own_class(&self, ty: &Ty) -> Option<Class> {
        (self.graph.author_of(ty.home()) == Author::Program).then(|| self.world.own_class(ty))?
    }

    fn call(&mut self, caller: &Method, token: Token) -> Rc<Summary> {
        let key = (caller.module().name.clone(), token);
        if let Some(known) = self.members.get(&key) {
            return known.clone();
        }
        let summary = caller
            .module()
            .callee(token, Generics::default())
            .map(|callee| self.summarize_call(&callee));
        self.members
            .entry(key)
            .or_insert(Rc::new(summary.unwrap_or_default()))
            .clone()
    }

    fn summarize_call(&self, callee: &Callee) -> Summary {
        let mut summary = Summary::default();
        // A type argument may be a state machine, or a class that the callee makes.
        for class in callee
            .type_arguments
            .iter()
            .filter_map(|ty| self.own_class(ty))
        {
            summary.callees.extend(virtual_methods(&class));
            summary.callees.extend(class.methods_named(".ctor"));
        }
        let author = self.graph.author_of(callee.owner.home());
        match (author == Author::Program)
            .then(|| callee.resolve())
            .flatten()
        {
            Some(method) => {
                if callee.name == ".ctor" {
                    summary.callees.extend(virtual_methods(&method.class));
                }
                if method.is_virtual() {
                    let classes = self.graph.descendants(self.world, &callee.owner);
                    summary
                        .callees
                        .extend(classes.iter().filter_map(|class| callee.dispatch(class)));
                }
                summary.callees.push(method);
            }
            None => {
                summary.own.shapes_server = shapes_server(callee);
                summary.own.shapes_host = shapes_host(callee);
                summary.own.shapes_serializer = shapes_serializer(callee);
                summary.own.rewrites_messages = rewrites_messages(callee);
                summary.own.uses_reflection = writes_by_reflection(callee, author);
            }
        }
        summary
    }
}

fn initializer(class: &Class) -> Option<Method> {
    class.methods_named(".cctor").next()
}

fn writes_by_reflection(callee: &Callee, author: Author) -> bool {
    let owner = callee.owner.name();
    match callee.name.as_str() {
        "Bind" | "Populate" | "PopulateObject" => true,
        "SetValue" | "Invoke" | "InvokeMember" => {
            owner.starts_with("System.Reflection.") || owner == "System.Type"
        }
        _ => {
            let takes_object = callee
                .parameters
                .iter()
                .any(|ty| ty.name() == "System.Object");
            owner.starts_with("Microsoft.CSharp.") || (author != Author::Platform && takes_object)
        }
    }
}
