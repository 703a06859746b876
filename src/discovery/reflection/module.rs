//! A program's assemblies. A [`World`] owns them, and each [`Module`] finds the others through it.

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use foldhash::HashMap;

use super::Ty;
use super::decoded::Memos;
use super::memo::remember;
use crate::discovery::source_lines::SourceLines;
use crate::metadata::ecma::rows::{self, AssemblyRef, TypeDef, TypeSpec};
use crate::metadata::ecma::signature::Type;
use crate::metadata::ecma::{Id, Image, Primitive, Row, StringRef, Token};
use crate::metadata::symbols::{Assembly, TypeHome};
use crate::metadata::{Error, Result};
use crate::support::text;

/// An assembly and those that lie beside it.
pub struct World {
    pub root: Rc<Module>,
    /// The assemblies that have been looked for, by their names in lower case.
    modules: RefCell<HashMap<String, Option<Rc<Module>>>>,
    /// The same by their names as they were spelt.
    by_spelling: RefCell<HashMap<String, Option<Rc<Module>>>>,
    damage: RefCell<Option<String>>,
    this: Weak<Self>,
}

impl World {
    pub fn new(assembly: &Arc<Assembly>) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            root: Module::new(assembly.clone(), this.clone()),
            modules: RefCell::default(),
            by_spelling: RefCell::default(),
            damage: RefCell::default(),
            this: this.clone(),
        })
    }

    /// The assembly of this simple name in any letter case, if it is the root or lies beside it.
    pub fn module(&self, name: &str) -> Option<Rc<Module>> {
        if name.eq_ignore_ascii_case(&self.root.name) {
            return Some(self.root.clone());
        }
        if let Some(known) = self.by_spelling.borrow().get(name) {
            return known.clone();
        }
        let found = remember(&self.modules, name.to_ascii_lowercase(), || {
            let assembly = self.root.assembly.referenced(name)?;
            Some(Module::new(assembly, self.this.clone()))
        });
        let mut by_spelling = self.by_spelling.borrow_mut();
        by_spelling.insert(name.to_owned(), found.clone());
        found
    }

    /// The first thing that could not be read in any of the assemblies, as a sentence.
    pub fn damage(&self) -> Option<String> {
        self.damage.borrow().clone()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let others = self.modules.get_mut().values().flatten();
        for module in others.chain([&self.root]) {
            module.memos.release_modules();
        }
    }
}

/// One assembly of a [`World`].
pub struct Module {
    pub assembly: Arc<Assembly>,
    pub name: Rc<str>,
    world: Weak<World>,
    pub(super) memos: Memos,
    /// The file in pages that are kept, since IL is read a few bytes at a time.
    pub(super) paged_image: OnceCell<Option<Image>>,
    pub(super) lines: RefCell<SourceLines>,
}

/// What the generic parameters in a signature stand for.
#[derive(Clone, Copy, Default)]
pub struct Generics<'a> {
    pub class: &'a [Ty],
    pub method: &'a [Ty],
}

impl Generics<'_> {
    pub(super) fn is_empty(self) -> bool {
        self.class.is_empty() && self.method.is_empty()
    }
}

impl Module {
    fn new(assembly: Arc<Assembly>, world: Weak<World>) -> Rc<Self> {
        Rc::new(Self {
            name: assembly.name().unwrap_or_default().into(),
            lines: RefCell::new(SourceLines::new(&assembly, true)),
            assembly,
            world,
            memos: Memos::default(),
            paged_image: OnceCell::new(),
        })
    }

    /// The result of a read from this assembly. A failure gives `None`, and is remembered as the world's damage.
    pub fn read<T>(&self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(cause) => {
                self.remember_damage(&cause);
                None
            }
        }
    }

    fn remember_damage(&self, cause: &Error) {
        let Some(world) = self.world() else {
            return;
        };
        let mut damage = world.damage.borrow_mut();
        if damage.is_none() {
            *damage = Some(format!("{} cannot be read whole: {cause}", self.name));
        }
    }

    pub fn row<R: Row>(&self, id: Id<R>) -> Option<R> {
        self.read(self.assembly.tables.get(id))
    }

    /// A name from `#Strings`. It is empty if it cannot be read.
    pub fn string(&self, at: StringRef) -> String {
        self.read(self.assembly.tables.string(at))
            .unwrap_or_default()
            .into_owned()
    }

    /// Whether a name from `#Strings` is this one.
    pub fn is_name(&self, at: StringRef, name: &str) -> bool {
        self.read(self.assembly.tables.string_bytes(at)) == Some(name.as_bytes())
    }

    pub(super) fn world(&self) -> Option<Rc<World>> {
        self.world.upgrade()
    }

    /// Whether the memos may keep what refers to modules. Only the world lets go of that again.
    pub(super) fn has_world(&self) -> bool {
        self.world.strong_count() > 0
    }

    /// The names and versions of the assemblies that this one references.
    pub fn references(&self) -> Vec<(String, [u16; 3])> {
        let ids = self.assembly.tables.ids::<AssemblyRef>();
        ids.filter_map(|id| self.row(id))
            .map(|row| (self.string(row.name), [row.major, row.minor, row.build]))
            .collect()
    }

    /// The assembly's version, as `AssemblyName.Version` has it.
    pub fn version(&self) -> Option<[u16; 4]> {
        let row = self.row(Id::<rows::Assembly>::new(1))?;
        Some([row.major, row.minor, row.build, row.revision])
    }

    /// The content of a text file beside the assembly.
    pub fn text_beside(&self, name: &str) -> Option<String> {
        let file = self.assembly.file_beside(name)?.ok()?;
        Some(text::decode(&file.read().ok()?))
    }

    /// The type that a signature of this assembly spells, with its generic parameters replaced.
    pub fn ty(&self, signature: &Type, generics: Generics<'_>) -> Ty {
        let wrapped = |name, inner: &Type| Ty::known(name, vec![self.ty(inner, generics)]);
        match signature {
            Type::Primitive(kind) => self.primitive(*kind),
            Type::Named {
                token,
                is_value_type,
                arguments,
            } => self
                .named_type(*token)
                .instantiate(self.types(arguments, generics), *is_value_type),
            Type::Vector(element) => wrapped(Ty::VECTOR, element),
            Type::Array { element, .. } => wrapped(Ty::MATRIX, element),
            Type::Pointer(inner) => wrapped(Ty::POINTER, inner),
            Type::ByRef(inner) => wrapped(Ty::REFERENCE, inner),
            Type::FunctionPointer(_) => Ty::known(Ty::POINTER, Vec::new()),
            Type::TypeParameter(index) => type_argument(generics.class, *index, "!"),
            Type::MethodParameter(index) => type_argument(generics.method, *index, "!!"),
            Type::Modified { inner, .. } => self.ty(inner, generics),
        }
    }

    /// [`Self::ty`] for each of several types.
    pub(super) fn types(&self, signatures: &[Type], generics: Generics<'_>) -> Vec<Ty> {
        signatures
            .iter()
            .map(|each| self.ty(each, generics))
            .collect()
    }

    /// The type of a TypeDef, TypeRef or TypeSpec.
    pub fn token_type(&self, token: Token, generics: Generics<'_>) -> Ty {
        let Some(spec) = token.id::<TypeSpec>() else {
            return self.named_type(token);
        };
        let read = || match self.read(self.assembly.specified_type(spec)) {
            Some(signature) => self.ty(&signature, generics),
            None => self.read_named_type(token),
        };
        if generics.is_empty() {
            remember(&self.memos.specified_types, spec, read)
        } else {
            read()
        }
    }

    fn primitive(&self, kind: Primitive) -> Ty {
        remember(&self.memos.primitives, kind, || Ty::primitive(kind))
    }

    /// The type of a TypeDef or TypeRef, without type arguments. Its name is empty if it cannot be read.
    fn named_type(&self, token: Token) -> Ty {
        remember(&self.memos.named_types, token, || {
            self.read_named_type(token)
        })
    }

    fn read_named_type(&self, token: Token) -> Ty {
        let Ok((name, reference)) = self.assembly.scoped_type_name(token) else {
            return Ty::known("", Vec::new());
        };
        let name = name.reflection().into();
        if let Some(row) = token.id::<TypeDef>() {
            return Ty::defined(name, self.name.clone(), row);
        }
        let home = match reference {
            Some(reference) => remember(&self.memos.assembly_names, reference, || {
                let name = self.assembly.referenced_name(reference);
                name.unwrap_or_default().into()
            }),
            None => self.name.clone(),
        };
        Ty::new(name, home, Vec::new(), false)
    }
}

impl TypeHome for Rc<Module> {
    fn assembly(&self) -> &Assembly {
        &self.assembly
    }

    fn forward_target(&self, target: Arc<Assembly>) -> Option<Self> {
        self.world()?.module(&target.name().ok()?)
    }

    fn note_damage(&self, cause: Error) {
        self.remember_damage(&cause);
    }
}

/// What a generic parameter stands for. A parameter with no argument is named as in IL: `!0`, or `!!0` for a method's.
fn type_argument(arguments: &[Ty], index: u32, prefix: &str) -> Ty {
    match arguments.get(index as usize) {
        Some(argument) => argument.clone(),
        None => Ty::known(&format!("{prefix}{index}"), Vec::new()),
    }
}
