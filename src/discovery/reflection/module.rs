//! One assembly of a [`World`].

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use foldhash::HashMap;

use super::{Attributes, Class, Method, Ty, World};
use crate::discovery::model::SourceLine;
use crate::discovery::source_lines::SourceLines;
use crate::metadata::Result;
use crate::metadata::ecma::handlers::Clause;
use crate::metadata::ecma::rows::{self, AssemblyRef, FieldRva, MethodDef, TypeDef, TypeSpec};
use crate::metadata::ecma::signature::{self, Type};
use crate::metadata::ecma::{Id, Image, Primitive, Row, StringRef, Token};
use crate::metadata::symbols::Assembly;

pub struct Module {
    pub assembly: Arc<Assembly>,
    pub name: Rc<str>,
    world: Weak<World>,
    named: RefCell<HashMap<Token, Ty>>,
    primitives: RefCell<HashMap<Primitive, Ty>>,
    /// The whole file, since IL is read a few bytes at a time.
    code: OnceCell<Option<Image>>,
    lines: RefCell<SourceLines>,
}

/// What the generic parameters in a signature stand for.
#[derive(Clone, Copy, Default)]
pub struct Generics<'a> {
    pub class: &'a [Ty],
    pub method: &'a [Ty],
}

impl Module {
    pub(super) fn new(assembly: Arc<Assembly>, world: Weak<World>) -> Rc<Self> {
        Rc::new(Self {
            name: assembly.name().unwrap_or_default().into(),
            lines: RefCell::new(SourceLines::new(&assembly, true)),
            assembly,
            world,
            named: RefCell::default(),
            primitives: RefCell::default(),
            code: OnceCell::new(),
        })
    }

    /// The value, or else nothing and a note of the damage.
    pub fn read<T>(&self, result: Result<T>) -> Option<T> {
        let note = |cause| {
            if let Some(world) = self.world.upgrade() {
                world
                    .damage
                    .borrow_mut()
                    .get_or_insert_with(|| format!("{} cannot be read whole: {cause}", self.name));
            }
        };
        result.map_err(note).ok()
    }

    pub fn row<R: Row>(&self, id: Id<R>) -> Option<R> {
        self.read(self.assembly.tables.get(id))
    }

    pub fn string(&self, at: StringRef) -> String {
        self.read(self.assembly.tables.string(at))
            .unwrap_or_default()
            .into_owned()
    }

    pub(super) fn world(&self) -> Option<Rc<World>> {
        self.world.upgrade()
    }

    /// The names and versions of the assemblies that this one references.
    pub fn references(&self) -> Vec<(String, [u16; 3])> {
        let rows = self
            .assembly
            .tables
            .ids::<AssemblyRef>()
            .filter_map(|id| self.row(id));
        rows.map(|row| (self.string(row.name), [row.major, row.minor, row.build]))
            .collect()
    }

    pub fn classes(self: &Rc<Self>) -> impl Iterator<Item = Class> {
        self.assembly
            .tables
            .ids::<TypeDef>()
            .map(|id| self.class(id))
    }

    /// A generic class is left open.
    pub fn class(self: &Rc<Self>, id: Id<TypeDef>) -> Class {
        Class::new(
            self.clone(),
            id,
            self.token_type(id.token(), Generics::default()),
        )
    }

    pub fn method(self: &Rc<Self>, id: Id<MethodDef>) -> Option<Method> {
        Some(Method::new(
            self.class(self.read(self.assembly.declaring_type(id))?),
            id,
        ))
    }

    /// Stands for the assembly where a method must be named and none is running.
    pub fn first_method(self: &Rc<Self>) -> Method {
        self.entry_point()
            .unwrap_or_else(|| Method::new(self.class(Id::new(1)), Id::new(1)))
    }

    /// The `Main` that was written, also where the compiler wraps it.
    pub fn entry_point(self: &Rc<Self>) -> Option<Method> {
        self.method(Token::from_value(self.read(self.assembly.image.entry_point())?)?.id()?)
    }

    pub fn ty(&self, of: &Type, generics: Generics<'_>) -> Ty {
        let wrapped = |name, inner: &Type| Ty::known(name, vec![self.ty(inner, generics)]);
        let bound = |types: &[Ty], index: u32, mark: &str| {
            types
                .get(index as usize)
                .cloned()
                .unwrap_or_else(|| Ty::known(&format!("{mark}{index}"), Vec::new()))
        };
        match of {
            Type::Primitive(kind) => self
                .primitives
                .borrow_mut()
                .entry(*kind)
                .or_insert_with(|| Ty::primitive(*kind))
                .clone(),
            Type::Named {
                token,
                is_value_type,
                arguments,
            } => self.named(*token).instantiate(
                arguments
                    .iter()
                    .map(|each| self.ty(each, generics))
                    .collect(),
                *is_value_type,
            ),
            Type::Vector(element) => wrapped(Ty::VECTOR, element),
            Type::Array { element, .. } => wrapped(Ty::MATRIX, element),
            Type::Pointer(inner) => wrapped(Ty::POINTER, inner),
            Type::ByRef(inner) => wrapped(Ty::REFERENCE, inner),
            Type::FunctionPointer(_) => Ty::known(Ty::POINTER, Vec::new()),
            Type::TypeParameter(index) => bound(generics.class, *index, "!"),
            Type::MethodParameter(index) => bound(generics.method, *index, "!!"),
            Type::Modified { inner, .. } => self.ty(inner, generics),
        }
    }

    /// The type of a TypeDef, TypeRef or TypeSpec.
    pub fn token_type(&self, token: Token, generics: Generics<'_>) -> Ty {
        let tables = &self.assembly.tables;
        let specified = |id: Id<TypeSpec>| {
            self.read(
                tables
                    .get(id)
                    .and_then(|row| signature::type_spec(tables.blob(row.signature)?)),
            )
        };
        token
            .id()
            .and_then(specified)
            .map_or_else(|| self.named(token), |of| self.ty(&of, generics))
    }

    fn named(&self, token: Token) -> Ty {
        let read = || {
            let name = self
                .assembly
                .type_name(token)
                .map(|name| name.reflection())
                .unwrap_or_default();
            Ty::new(
                name.into(),
                self.assembly.home_of(token).unwrap_or_default().into(),
                Vec::new(),
                false,
            )
        };
        self.named
            .borrow_mut()
            .entry(token)
            .or_insert_with(read)
            .clone()
    }

    fn code(&self) -> Option<&Image> {
        self.code
            .get_or_init(|| self.read(self.assembly.image.in_memory())?)
            .as_ref()
    }

    fn body_address(&self, id: Id<MethodDef>) -> Option<u32> {
        self.row(id)
            .map(|row| row.rva)
            .filter(|address| *address != 0)
    }

    /// A method's IL. Empty for one that has none.
    pub fn body(&self, id: Id<MethodDef>) -> Vec<u8> {
        let read = || {
            let address = self.body_address(id)?;
            self.read(
                self.code()?
                    .method_body(address)
                    .and_then(|body| body.read()),
            )
        };
        read().unwrap_or_default()
    }

    /// A method's exception clauses, the innermost first.
    pub fn exception_clauses(&self, id: Id<MethodDef>) -> Vec<Clause> {
        let read = || self.read(self.code()?.exception_clauses(self.body_address(id)?));
        read().unwrap_or_default()
    }

    /// The first `len` bytes of a field that holds an array's initial items.
    pub fn field_data(&self, field: Token, len: u32) -> Option<Vec<u8>> {
        let (_, row) = self
            .read(self.assembly.tables.rows_of::<FieldRva>(field))?
            .pop()?;
        self.read(self.code()?.field_data(row.rva, len))
    }

    /// The assembly's version, as `AssemblyName.Version` has it.
    pub fn version(&self) -> Option<[u16; 4]> {
        let row = self.row(Id::<rows::Assembly>::new(1))?;
        Some([row.major, row.minor, row.build, row.revision])
    }

    /// The attributes on the assembly itself.
    pub fn assembly_attributes(self: &Rc<Self>) -> Attributes {
        self.attributes(Id::<rows::Assembly>::new(1).token())
    }

    /// The line of an IL offset, or else of the method's start.
    pub fn line(&self, id: Id<MethodDef>, offset: Option<u32>) -> Option<SourceLine> {
        let mut lines = self.lines.borrow_mut();
        match offset {
            Some(offset) => lines.at(id, offset),
            None => lines.start_of(self.assembly.body_of(id).ok()?.method),
        }
    }

    /// A text file beside the assembly.
    pub fn text_beside(&self, name: &str) -> Option<String> {
        Some(crate::support::text::decode(
            &self.assembly.file_beside(name)?.ok()?.read().ok()?,
        ))
    }
}
