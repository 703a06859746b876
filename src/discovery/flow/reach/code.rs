//! The program's own code: where a call leads in it, and the bodies that have been read.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::body::Body;
use crate::discovery::flow::graph::names_callee;
use crate::discovery::reflection::{Callee, Class, Method, Module, Ty};
use crate::metadata::ecma::il::{self, Instruction, op};

/// The assemblies into which calls are followed.
pub struct OwnCode {
    pub modules: Vec<Rc<Module>>,
    /// By the name of an interface or base class, the classes that name it.
    implementers: OnceCell<HashMap<String, Vec<Class>>>,
    /// Where the calls lead that have been looked up, which can take as long as a class is large.
    targets: RefCell<HashMap<CallKey, Option<Method>>>,
    bodies: RefCell<HashMap<Method, Option<Rc<Body>>>>,
    outlines: RefCell<HashMap<Method, Rc<Outline>>>,
}

/// What can be told of a method's instructions without following its values.
pub struct Outline {
    /// The offset and the callee of each instruction that calls a method or makes a delegate of it.
    pub calls: Vec<(u32, Rc<Callee>)>,
    pub has_throw: bool,
}

impl Outline {
    fn read(holder: &Method) -> Self {
        let module = holder.module();
        let instructions = module.read(il::decode(&module.body(holder.id)));
        let instructions = instructions.unwrap_or_default();
        let calls = instructions.iter().filter(|each| names_callee(each.opcode));
        let with_callee = |each: &Instruction| {
            Some((
                each.offset,
                module.callee(each.token()?, holder.generics())?,
            ))
        };
        Self {
            calls: calls.filter_map(with_callee).collect(),
            has_throw: instructions.iter().any(|each| each.opcode == op::THROW),
        }
    }
}

/// What tells one callee from another: its owner, its name, its type arguments, its parameters and its result.
type CallKey = (Ty, String, Vec<Ty>, Vec<Ty>, Ty);

/// The name by which the source makes a call: the method's, the property's, or for `new` the type's.
pub fn name_in_source(callee: &Callee) -> String {
    let name = match callee.name.as_str() {
        ".ctor" => callee.owner.simple_name(),
        name => name.strip_prefix("get_").unwrap_or(name),
    };
    name.split('`').next().unwrap_or_default().to_owned()
}

impl OwnCode {
    pub fn new(modules: Vec<Rc<Module>>) -> Self {
        Self {
            modules,
            implementers: OnceCell::new(),
            targets: RefCell::default(),
            bodies: RefCell::default(),
            outlines: RefCell::default(),
        }
    }

    /// Whether a type is declared in one of the assemblies.
    pub fn declares(&self, ty: &Ty) -> bool {
        self.modules.iter().any(|module| *module.name == *ty.home())
    }

    /// A method's code, unless it cannot be followed.
    pub fn body(&self, method: &Method) -> Option<Rc<Body>> {
        let mut bodies = self.bodies.borrow_mut();
        let body = bodies.entry(method.clone());
        body.or_insert_with(|| Body::read(method).map(Rc::new))
            .clone()
    }

    /// The outline of the method that holds some instructions.
    pub fn outline(&self, holder: &Method) -> Rc<Outline> {
        let mut outlines = self.outlines.borrow_mut();
        let outline = outlines.entry(holder.clone());
        outline
            .or_insert_with(|| Rc::new(Outline::read(holder)))
            .clone()
    }

    /// The program's method that a call runs. An abstract method is followed only if one class alone implements it.
    pub fn target(&self, callee: &Callee) -> Option<Method> {
        if !self.declares(&callee.owner) {
            return None;
        }
        if let Some(method) = callee.known_definition().filter(|each| each.has_body()) {
            return Some(method.clone());
        }
        let key = (
            callee.owner.clone(),
            callee.name.clone(),
            callee.type_arguments.clone(),
            callee.parameters.clone(),
            callee.returns.clone(),
        );
        let mut targets = self.targets.borrow_mut();
        let target = targets.entry(key);
        target.or_insert_with(|| self.find_target(callee)).clone()
    }

    fn find_target(&self, callee: &Callee) -> Option<Method> {
        let method = callee.resolve()?;
        if method.has_body() {
            return Some(method);
        }
        match self.implementers(&callee.owner) {
            [only] => callee.dispatch(only),
            _ => None,
        }
    }

    /// The method that a call surely runs, since no class overrides it.
    pub fn sure_target(&self, callee: &Callee) -> Option<Method> {
        self.target(callee).filter(|method| {
            !method.can_be_overridden() || self.implementers(&method.class.ty).is_empty()
        })
    }

    /// The classes that name a type as their base or as one of their interfaces.
    pub fn implementers(&self, ty: &Ty) -> &[Class] {
        let index = self.implementers.get_or_init(|| self.index_implementers());
        index.get(ty.name()).map_or(&[], Vec::as_slice)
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
