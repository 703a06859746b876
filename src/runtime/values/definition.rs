//! What the metadata and the runtime say about a type, in the form in which the target caches it.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::presentation::Presentation;
use crate::metadata::ecma::rows::{self, MethodDef, TypeDef};
use crate::metadata::ecma::{ElementType, Id, Primitive, Token, flags};
use crate::metadata::names::generated::{self, VariableName};
use crate::metadata::symbols::Assembly;
use crate::runtime::clr;
use crate::runtime::modules::{Module, Modules};

/// Where a class, struct or enum is defined.
#[derive(Clone)]
pub struct Definition {
    pub module: Rc<Module>,
    pub assembly: Arc<Assembly>,
    pub id: Id<TypeDef>,
}

impl Definition {
    pub fn new(module: &Rc<Module>, id: Id<TypeDef>) -> Result<Self> {
        Ok(Self {
            module: module.clone(),
            assembly: module.assembly()?.clone(),
            id,
        })
    }

    /// The type of this reflection name, if the module defines it.
    pub fn in_module(module: &Rc<Module>, reflection_name: &str) -> Option<Self> {
        let id = module.assembly().ok()?.find_type(reflection_name).ok()??;
        Self::new(module, id).ok()
    }

    pub fn in_core_library(modules: &Modules, reflection_name: &str) -> Result<Self> {
        let core = modules.core_library()?;
        let id = core
            .assembly()?
            .find_type(reflection_name)?
            .with_context(|| format!("this runtime has no {reflection_name}"))?;
        Self::new(&core, id)
    }

    fn of_runtime_type(modules: &Modules, raw: &clr::Type) -> Option<Self> {
        let class = raw.class().ok()?;
        let id = Token::from_value(class.token().ok()?)?.id()?;
        Self::new(&modules.of(class.module().ok()?), id).ok()
    }

    pub fn class(&self) -> clr::Result<clr::Class> {
        self.module.raw.class(self.id.token().value())
    }

    pub fn is_value_type(&self) -> Result<bool> {
        let is_system_type = |token: Token, name| -> Result<bool> {
            Ok(token.row != 0 && self.assembly.is_type(token, "System", name)?)
        };
        let base = self.assembly.tables.get(self.id)?.extends;
        if is_system_type(base, "Enum")? {
            return Ok(true);
        }
        // `System.Enum` derives from `ValueType`, but is itself a class.
        Ok(is_system_type(base, "ValueType")? && !is_system_type(self.id.token(), "Enum")?)
    }

    /// The first method of this name that the type itself declares.
    pub(super) fn method(&self, name: &str) -> Result<Option<Id<MethodDef>>> {
        for method in self.assembly.tables.list(self.id)? {
            if self.assembly.method_name(method)? == name {
                return Ok(Some(method));
            }
        }
        Ok(None)
    }

    fn read_fields(&self) -> Result<Vec<Field>> {
        let tables = &self.assembly.tables;
        let mut fields = Vec::new();
        for id in tables.list::<rows::Field, _>(self.id)? {
            let row = tables.get(id)?;
            fields.push(Field {
                id,
                name: tables.string(row.name)?.into_owned(),
                is_static: row.is_static(),
                is_constant: row.flags & flags::field::LITERAL != 0,
                is_private: row.flags & flags::access::MASK == flags::access::PRIVATE,
                is_internal: row.flags & flags::access::MASK == flags::access::ASSEMBLY,
            });
        }
        Ok(fields)
    }
}

/// A field as its type declares it.
#[derive(Clone)]
pub struct Field {
    pub id: Id<rows::Field>,
    /// The name in the metadata.
    pub name: String,
    pub is_static: bool,
    pub is_constant: bool,
    pub is_private: bool,
    pub is_internal: bool,
}

impl Field {
    /// The name in the source, which for a backing field is its auto-property's.
    /// Gives `None` for a field that stands for nothing in the source.
    pub fn written_name(&self) -> Option<&str> {
        match generated::variable(&self.name) {
            VariableName::Written(name) => Some(name),
            _ => None,
        }
    }

    /// Whether this is the field's name in the metadata or in the source.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.written_name() == Some(name)
    }
}

/// An interface that a type lists.
pub struct ListedInterface {
    pub row: Id<rows::InterfaceImpl>,
    /// A TypeDef, a TypeRef or a TypeSpec of the type's assembly.
    pub token: Token,
    /// The reflection name without type arguments.
    pub generic_name: String,
}

/// The facts about one of the runtime's types. They are found once, and kept by the target.
pub struct TypeFacts {
    pub raw: clr::Type,
    /// `None` for arrays, pointers and types that were generated while the program ran.
    pub definition: Option<Definition>,
    /// The reflection name without type arguments, such as ``System.Nullable`1``.
    pub generic_name: String,
    pub primitive: Option<Primitive>,
    pub(super) element_type: ElementType,
    /// The base type, once it has been found.
    pub(super) base: OnceCell<Rc<TypeFacts>>,
    /// Whether the class has been found to need no initialising, or no more.
    pub(super) is_known_as_initialized: Cell<bool>,
    /// The type arguments, once they have been found.
    pub(super) arguments: OnceCell<Vec<Rc<TypeFacts>>>,
    methods: OnceCell<Vec<(Id<rows::MethodDef>, String)>>,
    pub(super) interfaces: OnceCell<Vec<ListedInterface>>,
    is_value_type: OnceCell<bool>,
    underlying: OnceCell<Option<Primitive>>,
    is_inline_buffer: OnceCell<bool>,
    fields: OnceCell<Vec<Field>>,
    presentation: OnceCell<Presentation>,
}

impl TypeFacts {
    pub(super) fn read(modules: &Modules, raw: clr::Type) -> Result<Self> {
        let element_type = ElementType(raw.element_type()?);
        let definition = match element_type.primitive() {
            Some(kind) => {
                Definition::in_core_library(modules, &format!("System.{}", kind.name())).ok()
            }
            None => Definition::of_runtime_type(modules, &raw),
        };
        let generic_name = match &definition {
            Some(Definition { assembly, id, .. }) => assembly.type_name(id.token())?.reflection(),
            None => String::new(),
        };
        let primitive = generic_name
            .strip_prefix("System.")
            .and_then(Primitive::from_name);
        Ok(Self {
            raw,
            definition,
            generic_name,
            primitive,
            element_type,
            base: OnceCell::new(),
            is_known_as_initialized: Cell::new(false),
            arguments: OnceCell::new(),
            methods: OnceCell::new(),
            interfaces: OnceCell::new(),
            is_value_type: OnceCell::new(),
            underlying: OnceCell::new(),
            is_inline_buffer: OnceCell::new(),
            fields: OnceCell::new(),
            presentation: OnceCell::new(),
        })
    }

    /// The fields that this type itself declares.
    pub fn fields(&self) -> &[Field] {
        self.fields.get_or_init(|| match &self.definition {
            Some(definition) => definition.read_fields().unwrap_or_default(),
            None => Vec::new(),
        })
    }

    /// How this type's own fields are shown.
    pub(super) fn presentation(&self) -> &Presentation {
        self.presentation.get_or_init(|| {
            let Some(Definition { assembly, id, .. }) = &self.definition else {
                return Presentation::default();
            };
            Presentation::read(assembly, *id).unwrap_or_else(|cause| {
                log::warn!("the attributes of a type's fields cannot be read: {cause:#}");
                Presentation::default()
            })
        })
    }

    /// The methods that this type itself declares, with their names in the metadata.
    pub fn methods(&self) -> &[(Id<rows::MethodDef>, String)] {
        self.methods.get_or_init(|| {
            let Some(Definition { assembly, id, .. }) = &self.definition else {
                return Vec::new();
            };
            let named = |method| Some((method, assembly.method_name(method).ok()?.into_owned()));
            assembly
                .tables
                .list(*id)
                .unwrap_or_default()
                .into_iter()
                .filter_map(named)
                .collect()
        })
    }

    pub fn is_array(&self) -> bool {
        self.element_type.is_array()
    }

    pub fn is_pointer(&self) -> bool {
        self.element_type.is_pointer()
    }

    pub fn is_value_type(&self) -> bool {
        let definition = self.definition.as_ref();
        let read =
            || definition.is_some_and(|definition| definition.is_value_type().unwrap_or(false));
        *self.is_value_type.get_or_init(read)
    }

    pub fn is_defined_in(&self, module: &Rc<Module>) -> bool {
        let definition = self.definition.as_ref();
        definition.is_some_and(|definition| Rc::ptr_eq(&definition.module, module))
    }

    /// Whether the type is defined outside the framework.
    pub fn is_user_defined(&self) -> bool {
        let definition = self.definition.as_ref();
        definition.is_some_and(|definition| !definition.module.is_framework())
    }

    /// Whether the type is written in the user's own code, and not in a package or by the compiler.
    pub fn is_users_own(&self) -> bool {
        let definition = self.definition.as_ref();
        definition.is_some_and(|definition| definition.module.is_user_code())
            && !self.generic_name.contains('<')
    }

    /// An enum's underlying type. Gives `None` for any other type.
    pub fn underlying(&self) -> Option<Primitive> {
        let definition = self.definition.as_ref()?;
        *self
            .underlying
            .get_or_init(|| definition.assembly.underlying_type(definition.id).ok()?)
    }

    /// An enum's value as its member, as its flags joined by `separator`, or else as the bare number.
    pub fn enum_text(&self, number: i128, separator: &str) -> String {
        if let Some(Definition { assembly, id, .. }) = &self.definition
            && let Ok(Some(members)) = assembly.enum_members(*id, number)
        {
            return members.join(separator);
        }
        number.to_string()
    }

    /// Whether this is an inline array or a fixed buffer: a struct whose one field is the first of several items.
    pub fn is_inline_buffer(&self) -> bool {
        *self.is_inline_buffer.get_or_init(|| {
            let Some(Definition { assembly, id, .. }) = &self.definition else {
                return false;
            };
            let has_attribute = |name| {
                let namespace = "System.Runtime.CompilerServices";
                matches!(
                    assembly.find_attribute(id.token(), namespace, name),
                    Ok(Some(_))
                )
            };
            let is_fixed = self.generic_name.contains(">e__FixedBuffer");
            self.is_value_type() && (is_fixed || has_attribute("InlineArrayAttribute"))
        })
    }

    /// Whether the type has static fields that are worth showing, which are those that the user wrote.
    pub fn has_statics(&self) -> bool {
        let is_written_static = |field: &Field| field.is_static && field.written_name().is_some();
        self.is_user_defined() && self.fields().iter().any(is_written_static)
    }
}
