//! A method, with the type arguments of its class and its own.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use foldhash::HashSet;

use super::{Attributes, Class, Generics, Module, Ty};
use crate::discovery::model::{CodeAddress, CodeElement, CodeLocation};
use crate::metadata::ecma::flags::access;
use crate::metadata::ecma::flags::method::{ABSTRACT, FINAL, NEW_SLOT, SPECIAL_NAME, VIRTUAL};
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::signature::{MethodSignature, Type};
use crate::metadata::ecma::{Id, Primitive, Token};

/// The longest chain of overrides that is followed. The bases in a damaged file can form a cycle.
const MAX_OVERRIDES: usize = 64;

/// A method whose definition is at hand.
#[derive(Clone)]
pub struct Method {
    pub class: Class,
    pub id: Id<MethodDef>,
    /// The method's own type arguments, if they are known.
    pub arguments: Vec<Ty>,
}

impl Module {
    /// The method of a MethodDef, with no type arguments for it or its class.
    pub fn method(self: &Rc<Self>, id: Id<MethodDef>) -> Option<Method> {
        let owner = self.read(self.assembly.declaring_type(id))?;
        Some(Method::new(self.class(owner), id))
    }

    /// The method at which the runtime starts the program. For an async `Main` that is the compiler's wrapper.
    pub fn entry_point(self: &Rc<Self>) -> Option<Method> {
        let token = Token::from_value(self.read(self.assembly.image.entry_point())?)?;
        self.method(token.id()?)
    }

    /// The entry point, or in a library the first method.
    /// It stands for the assembly where a method must be named and none is running.
    pub fn first_method(self: &Rc<Self>) -> Method {
        self.entry_point()
            .unwrap_or_else(|| Method::new(self.class(Id::new(1)), Id::new(1)))
    }
}

impl Class {
    /// The methods that the class itself declares, constructors included.
    pub fn methods(&self) -> impl Iterator<Item = Method> + use<> {
        let class = self.clone();
        self.method_ids()
            .map(move |id| Method::new(class.clone(), id))
    }

    pub fn methods_named<'a>(&self, name: &'a str) -> impl Iterator<Item = Method> + use<'a> {
        let class = self.clone();
        self.method_ids().filter_map(move |id| {
            let is_named = class.module.is_name(class.module.row(id)?.name, name);
            is_named.then(|| Method::new(class.clone(), id))
        })
    }

    fn method_ids(&self) -> std::vec::IntoIter<Id<MethodDef>> {
        let ids = self.module.assembly.tables.list::<MethodDef, _>(self.id);
        self.module.read(ids).unwrap_or_default().into_iter()
    }

    /// Where the class is declared. A PDB has no line for a class, so the line is that of its first method with code.
    pub fn place(&self) -> CodeLocation {
        let module = &self.module;
        let name = module.read(module.assembly.written_name(self.id));
        let mut methods = self.methods();
        CodeLocation {
            method: name.unwrap_or_default(),
            source: methods.find_map(|method| module.line(method.id, None)),
            address: Some(CodeAddress {
                assembly: module.name.to_string(),
                element: CodeElement::Class(self.id.row()),
            }),
        }
    }

    /// The methods that `Type.GetMethods` gives with every visibility:
    /// the class's own, then the instance methods that it inherits and does not override.
    pub fn all_methods(&self) -> Vec<Method> {
        let mut methods = Vec::new();
        let mut overridden = HashSet::default();
        for (depth, class) in self.lineage().enumerate() {
            for method in class.methods() {
                if let Some(base) = method.overridden() {
                    overridden.insert(base.identity());
                }
                let is_inherited = !method.is_static()
                    && !method.is_private()
                    && !overridden.contains(&method.identity());
                if depth == 0 || is_inherited {
                    methods.push(method);
                }
            }
        }
        methods
    }
}

impl Method {
    pub(super) fn new(class: Class, id: Id<MethodDef>) -> Self {
        Self {
            class,
            id,
            arguments: Vec::new(),
        }
    }

    pub fn module(&self) -> &Rc<Module> {
        &self.class.module
    }

    /// A key for the method's definition, which all its instantiations share: its assembly's name and its row.
    pub fn identity(&self) -> (Rc<str>, u32) {
        (self.module().name.clone(), self.id.row())
    }

    /// What the generic parameters of the method and of its class stand for.
    pub fn generics(&self) -> Generics<'_> {
        Generics {
            class: self.class.ty.arguments(),
            method: &self.arguments,
        }
    }

    pub fn name(&self) -> Cow<'_, str> {
        self.module()
            .read(self.module().assembly.method_name(self.id))
            .unwrap_or_default()
    }

    fn flags(&self) -> u16 {
        self.module().row(self.id).map_or(0, |row| row.flags)
    }

    pub fn is_static(&self) -> bool {
        self.module()
            .row(self.id)
            .is_some_and(|row| row.is_static())
    }

    pub fn is_public(&self) -> bool {
        self.flags() & access::MASK == access::PUBLIC
    }

    pub fn is_private(&self) -> bool {
        self.flags() & access::MASK <= access::PRIVATE
    }

    pub fn is_virtual(&self) -> bool {
        self.flags() & VIRTUAL != 0
    }

    /// Whether it starts a virtual method of its own, and so overrides none by its name.
    pub fn is_new_slot(&self) -> bool {
        self.flags() & NEW_SLOT != 0
    }

    /// Whether a derived class can override it.
    pub fn can_be_overridden(&self) -> bool {
        self.is_virtual() && self.flags() & FINAL == 0 && !self.class.is_sealed()
    }

    pub fn is_abstract(&self) -> bool {
        self.flags() & ABSTRACT != 0
    }

    /// Whether it is an accessor, an operator or a constructor.
    pub fn has_special_name(&self) -> bool {
        self.flags() & SPECIAL_NAME != 0
    }

    pub fn is_constructor(&self) -> bool {
        matches!(&*self.name(), ".ctor" | ".cctor")
    }

    pub fn return_type(&self) -> Ty {
        self.module().ty(&self.signature().returns, self.generics())
    }

    pub fn has_body(&self) -> bool {
        self.module().row(self.id).is_some_and(|row| row.rva != 0)
    }

    /// The method's signature. If that cannot be read, the method takes and returns nothing.
    pub fn signature(&self) -> MethodSignature {
        self.module()
            .read(self.module().assembly.method_signature(self.id))
            .unwrap_or(MethodSignature {
                header: 0,
                generic_count: 0,
                returns: Type::Primitive(Primitive::Void),
                parameters: Vec::new(),
            })
    }

    pub fn parameter_types(&self) -> Vec<Ty> {
        self.module()
            .types(&self.signature().parameters, self.generics())
    }

    pub fn attributes(&self) -> Attributes {
        self.module().attributes(self.id.token())
    }

    /// The base class's method that this one overrides.
    pub fn overridden(&self) -> Option<Self> {
        if self.flags() & (VIRTUAL | NEW_SLOT) != VIRTUAL {
            return None;
        }
        let name = self.name();
        let types = self.parameter_types();
        let mut namesakes = self
            .class
            .lineage()
            .skip(1)
            .flat_map(|class| class.methods_named(&name));
        namesakes.find(|base| base.is_virtual() && base.parameter_types() == types)
    }

    /// This method and those that it overrides, from which it inherits attributes.
    pub fn overrides(&self) -> Vec<Self> {
        std::iter::successors(Some(self.clone()), Self::overridden)
            .take(MAX_OVERRIDES)
            .collect()
    }

    /// The method's own attributes, then those of the methods that it overrides.
    pub fn inherited_attributes(&self) -> Attributes {
        self.overrides().iter().map(Self::attributes).collect()
    }

    /// The method that holds its code: for an async method or an iterator, the state machine's.
    pub fn body(&self) -> Option<Self> {
        let module = self.module();
        let body = module.read(module.body_of(self.id))?;
        module.method(body.method)
    }

    /// The method's full name as it was written: `Namespace.Class.Method`.
    pub fn written_name(&self) -> String {
        self.module()
            .assembly
            .name_for_frame(self.id)
            .unwrap_or_else(|_| self.name().into_owned())
    }

    /// Where an IL offset is in the source code. Without an offset, where the method starts.
    pub fn place(&self, offset: Option<u32>) -> CodeLocation {
        CodeLocation {
            method: self.written_name(),
            source: self.module().line(self.id, offset),
            address: Some(self.address(offset)),
        }
    }

    /// What identifies the instruction at an IL offset, or without an offset the method.
    pub fn address(&self, offset: Option<u32>) -> CodeAddress {
        let method = self.id.row();
        CodeAddress {
            assembly: self.module().name.to_string(),
            element: match offset {
                Some(offset) => CodeElement::Instruction { method, offset },
                None => CodeElement::Method(method),
            },
        }
    }
}

impl Eq for Method {}
impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.class.ty == other.class.ty && self.arguments == other.arguments
    }
}
impl Hash for Method {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.id, &self.class.ty).hash(state);
    }
}
