//! The *footprint* of code that is not run: the fields that it names and the parts of a server that it can change, at
//! any depth of calls.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::graph::{Author, Graph};
use super::hosting::{shapes_host, shapes_serializer};
use super::interpreter::{field_key, names_static_field, static_constructor};
use super::sdk::{rewrites_messages, shapes_server};
use crate::discovery::reflection::{Callee, Class, FieldReference, Generics, Method, Ty, World};
use crate::metadata::ecma::Token;
use crate::metadata::ecma::il::{self, op};

/// Code that reaches more methods than this is taken to do anything.
const MAX_METHODS: usize = 50_000;

/// What some of the program's methods can do, together with all that they call.
#[derive(Clone, Default)]
pub struct Footprint {
    /// The keys of the fields that the code may read.
    pub reads: HashSet<Rc<str>>,
    /// The keys of the fields that the code may write.
    pub writes: HashSet<Rc<str>>,
    /// Whether the code can change a server's options, collections or items.
    pub shapes_server: bool,
    /// Whether the code can change or start a host, a container or a configuration.
    pub shapes_host: bool,
    /// Whether the code can change serializer options.
    pub shapes_serializer: bool,
    /// Whether the code can hand an object to code that writes fields without naming them.
    pub uses_reflection: bool,
    /// Whether the code can change or send a JSON-RPC message.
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

    /// Adds what one instruction does to a field.
    ///
    /// A constructor's store to a field of its own class does not count as a write. An instance constructor writes to
    /// an object that nobody else has yet, and a static one is run by the interpreter when it is due.
    fn add_field_use(&mut self, field: &FieldReference, opcode: u16, is_initialization: bool) {
        let key = field_key(field);
        let is_store = matches!(opcode, op::STFLD | op::STSFLD);
        let may_write = is_store || matches!(opcode, op::LDFLDA | op::LDSFLDA);
        if may_write && !is_initialization && !field.is_read_only {
            self.writes.insert(key.clone());
        }
        if !is_store {
            self.reads.insert(key);
        }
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
struct MethodSummary {
    own: Footprint,
    callees: Vec<Method>,
}

/// A method's module and row, without its type arguments.
type MethodIdentity = (Rc<str>, u32);

/// Works out footprints, and caches them.
pub struct Footprints<'a> {
    world: &'a World,
    graph: &'a Graph,
    methods: HashMap<MethodIdentity, Rc<MethodSummary>>,
    /// The summary of each call, by the caller's module and the callee's token.
    members: HashMap<(Rc<str>, Token), Rc<MethodSummary>>,
    /// The footprint of each list of methods that has been asked for.
    closures: HashMap<Vec<MethodIdentity>, Rc<Footprint>>,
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

    /// The footprint of these methods together.
    ///
    /// An object that they make counts with all its virtual methods. The virtual methods of an object that they are
    /// given do not count, since whoever exposes the object deals with those.
    pub fn of(&mut self, roots: &[Method]) -> Rc<Footprint> {
        let key: Vec<MethodIdentity> = roots.iter().map(Method::identity).collect();
        if let Some(known) = self.closures.get(&key) {
            return known.clone();
        }
        let mut footprint = Footprint::default();
        let mut seen: HashSet<MethodIdentity> = key.iter().cloned().collect();
        let mut pending = roots.to_vec();
        while let Some(method) = pending.pop() {
            let summary = self.summary(&method);
            footprint.add(&summary.own);
            for callee in &summary.callees {
                let is_new = seen.insert(callee.identity());
                if is_new {
                    pending.push(callee.clone());
                }
            }
            if seen.len() > MAX_METHODS {
                footprint.shapes_server = true;
                break;
            }
        }
        self.work += seen.len();
        let footprint = Rc::new(footprint);
        self.closures.insert(key, footprint.clone());
        footprint
    }

    /// What a method's own instructions do.
    fn summary(&mut self, method: &Method) -> Rc<MethodSummary> {
        if let Some(known) = self.methods.get(&method.identity()) {
            return known.clone();
        }
        let module = method.module();
        let is_constructor = method.is_constructor();
        let instructions = module.read(il::decode(&module.body(method.id)));
        let mut summary = MethodSummary::default();
        for instruction in instructions.unwrap_or_default() {
            let Some(token) = instruction.token() else {
                continue;
            };
            match instruction.opcode {
                op::CALL | op::CALLVIRT | op::NEWOBJ | op::LDFTN | op::LDVIRTFTN => {
                    let call = self.call_summary(method, token);
                    summary.own.add(&call.own);
                    summary.callees.extend(call.callees.iter().cloned());
                }
                op::LDFLD..=op::STSFLD => {
                    if let Some(field) = module.field(token, Generics::default()) {
                        let is_initialization = is_constructor
                            && field.owner.name() == method.class.ty.name()
                            && method.is_static() == names_static_field(instruction.opcode);
                        summary
                            .own
                            .add_field_use(&field, instruction.opcode, is_initialization);
                        if names_static_field(instruction.opcode)
                            && field.owner != method.class.ty
                            && let Some(owner) = self.own_class(&field.owner)
                        {
                            summary.callees.extend(static_constructor(&owner));
                        }
                    }
                }
                op::CALLI => summary.own.uses_reflection = true,
                _ => {}
            }
        }
        if method.is_static() || is_constructor {
            summary.callees.extend(static_constructor(&method.class));
        }
        let summary = Rc::new(summary);
        self.methods.insert(method.identity(), summary.clone());
        summary
    }

    /// The definition of a type, if the type is one of the program's own.
    fn own_class(&self, ty: &Ty) -> Option<Class> {
        if self.graph.author_of(ty.home()) == Author::Program {
            self.world.own_class(ty)
        } else {
            None
        }
    }

    /// What the call of the method with this token does.
    fn call_summary(&mut self, caller: &Method, token: Token) -> Rc<MethodSummary> {
        let key = (caller.module().name.clone(), token);
        if let Some(known) = self.members.get(&key) {
            return known.clone();
        }
        let summary = Rc::new(match caller.module().callee(token, Generics::default()) {
            Some(callee) => self.summarize_call(&callee),
            None => MethodSummary::default(),
        });
        self.members.insert(key, summary.clone());
        summary
    }

    /// The program's methods that a call may run, or what the call does if its code is not followed.
    fn summarize_call(&self, callee: &Callee) -> MethodSummary {
        let mut summary = MethodSummary::default();
        // A type argument may be a state machine, or a class that the callee makes.
        for ty in &callee.type_arguments {
            if let Some(class) = self.own_class(ty) {
                summary.callees.extend(virtual_methods(&class));
                summary.callees.extend(class.methods_named(".ctor"));
            }
        }
        let author = self.graph.author_of(callee.owner.home());
        let definition = if author == Author::Program {
            callee.resolve()
        } else {
            None
        };
        let Some(method) = definition else {
            summary.own.shapes_server = shapes_server(callee);
            summary.own.shapes_host = shapes_host(callee);
            summary.own.shapes_serializer = shapes_serializer(callee);
            summary.own.rewrites_messages = rewrites_messages(callee);
            summary.own.uses_reflection = writes_by_reflection(callee, author);
            return summary;
        };
        if callee.name == ".ctor" {
            summary.callees.extend(virtual_methods(&method.class));
        }
        if method.is_virtual() {
            for class in self.graph.descendants(self.world, &callee.owner) {
                summary.callees.extend(callee.dispatch(class));
            }
        }
        summary.callees.push(method);
        summary
    }
}

/// Whether a method whose code is not followed may write fields without naming them.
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
