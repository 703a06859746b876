//! The calls that one method makes, and where they lead.

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::capabilities::capability_of;
use crate::discovery::flow::graph::calls_in;
use crate::discovery::model::Capability;
use crate::discovery::reflection::{Callee, Class, Method, Module};

/// One call that a method makes.
pub enum Edge {
    /// A call of one of the program's methods.
    Call(Method),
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

/// Reads calls, and follows those that lead into the program's own assemblies.
pub struct CallReader {
    modules: Vec<Rc<Module>>,
    /// By the name of an interface or base class, the classes that name it.
    implementers: OnceCell<HashMap<String, Vec<Class>>>,
}

/// The name by which the source makes a call: the method's, the property's, or for `new` the type's.
pub fn name_in_source(callee: &Callee) -> String {
    let name = match callee.name.as_str() {
        ".ctor" => callee.owner.simple_name(),
        name => name.strip_prefix("get_").unwrap_or(name),
    };
    name.split('`').next().unwrap_or_default().to_owned()
}

impl CallReader {
    pub fn new(modules: Vec<Rc<Module>>) -> Self {
        Self {
            modules,
            implementers: OnceCell::new(),
        }
    }

    /// Reads the calls from a method's body, or from that of its state machine.
    pub fn edges(&self, method: &Method) -> Vec<Edge> {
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
                    callee: callee.written_name(),
                    call: name_in_source(&callee),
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
    pub fn target(&self, callee: &Callee) -> Option<Method> {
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
