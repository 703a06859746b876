//! A type's definition, with its type arguments.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::module::Generics;
use super::{Attributes, Method, Module, Ty};
use crate::metadata::ecma::rows::{
    self, Field, GenericParam, InterfaceImpl, MethodDef, PropertyMap, TypeDef,
};
use crate::metadata::ecma::signature::{self, Type};
use crate::metadata::ecma::{Id, Token, Value};

const MAX_BASES: usize = 64;
const EXPLICIT_LAYOUT: u32 = 0x10;
const INTERFACE: u32 = 0x20;
const ABSTRACT: u32 = 0x80;
const SEALED: u32 = 0x100;
const BEFORE_FIELD_INIT: u32 = 0x10_0000;
const VISIBILITY: u32 = 7;
const PUBLIC: u32 = 1;
const NESTED_PUBLIC: u32 = 2;
/// What the compiler writes for a reference that is declared without `?`.
const NOT_NULL: u8 = 1;
pub(super) const NULLABLE: u8 = 2;

#[derive(Clone)]
pub struct Class {
    pub module: Rc<Module>,
    pub id: Id<TypeDef>,
    pub ty: Ty,
}

/// An instance property or field.
pub struct Member {
    pub name: String,
    pub ty: Ty,
    pub attributes: Attributes,
    pub is_field: bool,
    pub is_public: bool,
    pub is_virtual: bool,
    /// Whether reading may give null, and whether writing may take it. What is not declared, may.
    pub gives_null: bool,
    pub takes_null: bool,
}

/// An instance property with its accessors.
pub struct Property {
    pub member: Member,
    pub getter: Option<Method>,
    pub setter: Option<Method>,
}

impl Class {
    pub(super) fn new(module: Rc<Module>, id: Id<TypeDef>, ty: Ty) -> Self {
        Self { module, id, ty }
    }

    pub(super) fn generics(&self) -> Generics<'_> {
        Generics {
            class: self.ty.arguments(),
            method: &[],
        }
    }

    fn flags(&self) -> u32 {
        self.module.row(self.id).map_or(0, |row| row.flags)
    }

    pub fn is_interface(&self) -> bool {
        self.flags() & INTERFACE != 0
    }

    /// Whether its fields have offsets of their own, and so may overlap.
    pub fn has_explicit_layout(&self) -> bool {
        self.flags() & EXPLICIT_LAYOUT != 0
    }

    /// An interface is abstract too.
    pub fn is_abstract(&self) -> bool {
        self.flags() & ABSTRACT != 0
    }

    pub fn is_sealed(&self) -> bool {
        self.flags() & SEALED != 0
    }

    /// Whether it is declared `public`, whatever encloses it.
    pub fn is_public(&self) -> bool {
        matches!(self.flags() & VISIBILITY, PUBLIC | NESTED_PUBLIC)
    }

    /// Whether its static constructor waits for the first use of a static field, and not of any member.
    pub fn is_before_field_init(&self) -> bool {
        self.flags() & BEFORE_FIELD_INIT != 0
    }

    pub fn is_enum(&self) -> bool {
        self.base().is_some_and(|base| base.name() == "System.Enum")
    }

    /// An enum's type of number.
    pub fn underlying_type(&self) -> Option<Ty> {
        let kind = self.is_enum().then(|| {
            self.module
                .read(self.module.assembly.underlying_type(self.id))
        })???;
        Some(Ty::primitive(kind))
    }

    /// Whether it is a struct or an enum.
    pub fn is_value_type(&self) -> bool {
        self.base()
            .is_some_and(|base| matches!(base.name(), "System.Enum" | "System.ValueType"))
    }

    /// The class that this one is nested in.
    pub fn enclosing(&self) -> Option<Self> {
        let nesting = self.module.read(self.module.assembly.nesting(self.id))?;
        nesting.get(1).map(|id| self.module.class(*id))
    }

    /// Whether it is generic and has no type arguments.
    pub fn is_open(&self) -> bool {
        self.ty.arguments().is_empty() && !self.generic_parameters().is_empty()
    }

    fn generic_parameters(&self) -> Vec<(Id<GenericParam>, GenericParam)> {
        self.module
            .read(self.module.assembly.tables.rows_of(self.id.token()))
            .unwrap_or_default()
    }

    pub fn attributes(&self) -> Attributes {
        self.module.attributes(self.id.token())
    }

    /// Its own first, then those of its bases.
    pub fn inherited_attributes(&self) -> Attributes {
        self.lineage().map(|class| class.attributes()).collect()
    }

    pub fn base(&self) -> Option<Ty> {
        let token = self.module.row(self.id)?.extends;
        (token.row != 0).then(|| self.module.token_type(token, self.generics()))
    }

    /// This class and its bases, as far as they are at hand and not the framework's.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        let parent = |class: &Self| {
            let (base, world) = (class.base()?, class.module.world()?);
            if base.name().starts_with("System.") {
                return None;
            }
            if base.home() == &*class.module.name {
                world.class(&base)
            } else {
                world.own_class(&base)
            }
        };
        std::iter::successors(Some(self.clone()), parent).take(MAX_BASES)
    }

    /// The base at which the lineage ends: the framework's, or one whose assembly is missing.
    pub fn platform_base(&self) -> Option<Ty> {
        self.lineage().last()?.base()
    }

    /// The interfaces that it names itself.
    pub fn interfaces(&self) -> Vec<Ty> {
        let rows = self.module.read(
            self.module
                .assembly
                .tables
                .rows_of::<InterfaceImpl>(self.id.token()),
        );
        rows.into_iter()
            .flatten()
            .map(|(_, row)| self.module.token_type(row.interface, self.generics()))
            .collect()
    }

    /// Those that it declares, constructors included.
    pub fn methods(&self) -> impl Iterator<Item = Method> + use<> {
        let ids = self
            .module
            .read(self.module.assembly.tables.list::<MethodDef, _>(self.id));
        let class = self.clone();
        ids.into_iter()
            .flatten()
            .map(move |id| Method::new(class.clone(), id))
    }

    pub fn methods_named<'a>(&self, name: &'a str) -> impl Iterator<Item = Method> + use<'a> {
        self.methods().filter(move |method| method.name() == name)
    }

    /// As `Type.GetMethods` with every visibility: its own, then the instance methods that it inherits.
    pub fn all_methods(&self) -> Vec<Method> {
        let (mut methods, mut overridden) = (Vec::new(), HashSet::default());
        for (depth, class) in self.lineage().enumerate() {
            for method in class.methods() {
                overridden.extend(method.overridden().map(|base| base.identity()));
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

    /// An enum's members as declared: name, value and attributes.
    pub fn constants(&self) -> Vec<(String, i128, Attributes)> {
        let constant = |(id, row): (Id<Field>, Field)| {
            let value = self
                .module
                .read(self.module.assembly.constant(id.token()))??
                .as_integer()?;
            Some((
                self.module.string(row.name),
                value,
                self.module.attributes(id.token()),
            ))
        };
        self.fields().filter_map(constant).collect()
    }

    /// Whether each thread has its own value of the static field of this name.
    pub fn is_thread_static(&self, name: &str) -> bool {
        // The compiler's own classes have many fields, and none of this kind.
        let mut fields = self
            .fields()
            .take_while(|_| !name.contains('<') && !self.ty.simple_name().starts_with('<'));
        let field = fields.find(|(_, row)| self.module.string(row.name) == name);
        field.is_some_and(|(id, _)| {
            self.module
                .attributes(id.token())
                .has("System.ThreadStatic")
        })
    }

    fn fields(&self) -> impl Iterator<Item = (Id<Field>, Field)> {
        let ids = self
            .module
            .read(self.module.assembly.tables.list::<Field, _>(self.id));
        ids.into_iter()
            .flatten()
            .filter_map(|id| Some((id, self.module.row(id)?)))
    }

    /// The properties that it declares, less indexers, and then the fields.
    pub fn members(&self) -> Vec<Member> {
        let (module, tables) = (&self.module, &self.module.assembly.tables);
        let accessors: HashMap<_, _> = self
            .methods()
            .map(|method| (method.name().into_owned(), method))
            .collect();
        let maps = module
            .read(tables.rows_of::<PropertyMap>(self.id.token()))
            .unwrap_or_default();
        let properties = maps
            .iter()
            .filter_map(|(map, _)| module.read(tables.list::<rows::Property, _>(*map)))
            .flatten();
        let property = |id: Id<rows::Property>| {
            let row = module.row(id)?;
            let signature = module.read(tables.blob(row.signature).and_then(signature::method))?;
            let mut member = self.member(
                id.token(),
                module.string(row.name),
                &signature.returns,
                false,
            );
            let [getter, setter] =
                ["get_", "set_"].map(|prefix| accessors.get(&format!("{prefix}{}", member.name)));
            if !signature.parameters.is_empty() || getter.or(setter)?.is_static() {
                return None;
            }
            member.is_public = [getter, setter]
                .into_iter()
                .flatten()
                .any(Method::is_public);
            member.is_virtual = getter.or(setter)?.is_virtual();
            member.gives_null = getter.is_none_or(|getter| {
                adjusted(
                    member.gives_null,
                    &getter.returned().attributes,
                    ["MaybeNull", "NotNull"],
                )
            });
            member.takes_null = setter
                .and_then(|setter| setter.parameters().pop())
                .is_none_or(|value| {
                    adjusted(
                        member.takes_null,
                        &value.attributes,
                        ["AllowNull", "DisallowNull"],
                    )
                });
            Some(member)
        };
        let field = |(id, row): (Id<Field>, Field)| {
            let declared = module.read(tables.blob(row.signature).and_then(signature::field))?;
            let is_public = row.flags & 7 == 6;
            Some(Member {
                is_public,
                ..self.member(id.token(), module.string(row.name), &declared, true)
            })
        };
        let fields = self.fields().filter(|(_, row)| !row.is_static());
        properties
            .filter_map(property)
            .chain(fields.filter_map(field))
            .collect()
    }

    /// The instance properties that it declares, less indexers.
    pub fn properties(&self) -> Vec<Property> {
        let accessor = |prefix: &str, member: &Member| {
            self.methods_named(&format!("{prefix}{}", member.name))
                .next()
        };
        let properties = self.members().into_iter().filter(|member| !member.is_field);
        properties
            .map(|member| Property {
                getter: accessor("get_", &member),
                setter: accessor("set_", &member),
                member,
            })
            .collect()
    }

    fn member(&self, token: Token, name: String, declared: &Type, is_field: bool) -> Member {
        let attributes = self.module.attributes(token);
        let may_be_null = self.annotation(&attributes, None, declared) != NOT_NULL;
        let ty = self.module.ty(declared, self.generics());
        Member {
            name,
            ty,
            attributes,
            is_field,
            is_public: false,
            is_virtual: false,
            gives_null: may_be_null,
            takes_null: may_be_null,
        }
    }

    /// How the outermost reference of a declaration is annotated, as `NullabilityInfoContext` reads it.
    pub(super) fn annotation(
        &self,
        attributes: &Attributes,
        method: Option<Token>,
        declared: &Type,
    ) -> u8 {
        let first = |attributes: &Attributes, name: &str| match attributes.find(name)?.fixed(0)? {
            Value::Array(bytes) => bytes.first()?.as_integer(),
            byte => byte.as_integer(),
        };
        let stated = |attributes: &Attributes, method: Option<Token>| {
            let in_context = || {
                let nesting = self.module.read(self.module.assembly.nesting(self.id))?;
                let mut scopes = method.into_iter().chain(nesting.into_iter().map(Id::token));
                scopes.find_map(|scope| {
                    first(
                        &self.module.attributes(scope),
                        "System.Runtime.CompilerServices.NullableContext",
                    )
                })
            };
            first(attributes, "System.Runtime.CompilerServices.Nullable")
                .or_else(in_context)
                .unwrap_or(0) as u8
        };
        match (stated(attributes, method), declared.unmodified()) {
            (NOT_NULL, Type::TypeParameter(index)) => {
                let parameter = self
                    .generic_parameters()
                    .into_iter()
                    .find(|(_, row)| u32::from(row.number) == *index);
                parameter.map_or(0, |(id, _)| {
                    stated(&self.module.attributes(id.token()), None)
                })
            }
            (own, _) => own,
        }
    }
}

/// Applies the attributes of `System.Diagnostics.CodeAnalysis` that allow and forbid null.
pub(super) fn adjusted(may_be_null: bool, attributes: &Attributes, names: [&str; 2]) -> bool {
    let [allows, forbids] =
        names.map(|name| attributes.has(&format!("System.Diagnostics.CodeAnalysis.{name}")));
    !forbids && (allows || may_be_null)
}
