//! A program's assemblies. A [`World`] owns them, and each [`Module`] finds the others through it.

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use foldhash::HashMap;

use super::Ty;
use crate::discovery::source_lines::SourceLines;
use crate::metadata::ecma::rows::{self, AssemblyRef, TypeSpec};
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
    damage: RefCell<Option<String>>,
    this: Weak<Self>,
}

impl World {
    pub fn new(assembly: &Arc<Assembly>) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            root: Module::new(assembly.clone(), this.clone()),
            modules: RefCell::default(),
            damage: RefCell::default(),
            this: this.clone(),
        })
    }

    /// The assembly of this simple name in any letter case, if it is the root or lies beside it.
    pub fn module(&self, name: &str) -> Option<Rc<Module>> {
        if name.eq_ignore_ascii_case(&self.root.name) {
            return Some(self.root.clone());
        }
        let open = || {
            let assembly = self.root.assembly.referenced(name)?;
            Some(Module::new(assembly, self.this.clone()))
        };
        let mut modules = self.modules.borrow_mut();
        modules
            .entry(name.to_ascii_lowercase())
            .or_insert_with(open)
            .clone()
    }

    /// The first thing that could not be read in any of the assemblies, as a sentence.
    pub fn damage(&self) -> Option<String> {
        self.damage.borrow().clone()
    }
}

/// One assembly of a [`World`].
pub struct Module {
    pub assembly: Arc<Assembly>,
    pub name: Rc<str>,
    world: Weak<World>,
    /// The types of the TypeDefs and TypeRefs that have been asked for.
    named_types: RefCell<HashMap<Token, Ty>>,
    primitives: RefCell<HashMap<Primitive, Ty>>,
    /// The whole file in memory, since IL is read a few bytes at a time.
    pub(super) loaded_image: OnceCell<Option<Image>>,
    pub(super) lines: RefCell<SourceLines>,
}

/// What the generic parameters in a signature stand for.
#[derive(Clone, Copy, Default)]
pub struct Generics<'a> {
    pub class: &'a [Ty],
    pub method: &'a [Ty],
}

impl Module {
    fn new(assembly: Arc<Assembly>, world: Weak<World>) -> Rc<Self> {
        Rc::new(Self {
            name: assembly.name().unwrap_or_default().into(),
            lines: RefCell::new(SourceLines::new(&assembly, true)),
            assembly,
            world,
            named_types: RefCell::default(),
            primitives: RefCell::default(),
            loaded_image: OnceCell::new(),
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

    pub(super) fn world(&self) -> Option<Rc<World>> {
        self.world.upgrade()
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
        if let Some(spec) = token.id::<TypeSpec>()
            && let Some(signature) = self.read(self.assembly.specified_type(spec))
        {
            return self.ty(&signature, generics);
        }
        self.named_type(token)
    }

    fn primitive(&self, kind: Primitive) -> Ty {
        let mut primitives = self.primitives.borrow_mut();
        primitives
            .entry(kind)
            .or_insert_with(|| Ty::primitive(kind))
            .clone()
    }

    /// The type of a TypeDef or TypeRef, without type arguments. Its name is empty if it cannot be read.
    fn named_type(&self, token: Token) -> Ty {
        let read = || {
            let name = self.assembly.type_name(token).map(|name| name.reflection());
            let home = self.assembly.home_of(token);
            Ty::new(
                name.unwrap_or_default().into(),
                home.unwrap_or_default().into(),
                Vec::new(),
                false,
            )
        };
        let mut named_types = self.named_types.borrow_mut();
        named_types.entry(token).or_insert_with(read).clone()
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
