//! The target's types, with their names and fields.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Target, Value};
use crate::metadata::ecma::rows::{self, TypeDef};
use crate::metadata::ecma::{Id, Primitive, Token};
use crate::metadata::symbols::generated::{self, VariableName};
use crate::metadata::symbols::{Assembly, keyword};
use crate::runtime::clr::{self, Cast};
use crate::runtime::modules::Module;

pub(super) const POINTER: u32 = 0x0F;
pub(super) const BY_REFERENCE: u32 = 0x10;
const ARRAY: u32 = 0x14;
pub(super) const FUNCTION_POINTER: u32 = 0x1B;
const VECTOR: u32 = 0x1D;

const LITERAL: u16 = 0x40;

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

    pub fn class(&self) -> clr::Result<clr::Class> {
        self.module.raw.class(self.id.token().value())
    }

    pub fn is_value_type(&self) -> Result<bool> {
        let base = self.assembly.tables.get(self.id)?.extends;
        let is = |token: Token, name| {
            Ok::<_, anyhow::Error>(token.row != 0 && self.assembly.is_type(token, "System", name)?)
        };
        Ok(is(base, "Enum")? || (is(base, "ValueType")? && !is(self.id.token(), "Enum")?))
    }

    pub fn instantiate(&self, target: &Rc<Target>, arguments: &[Type]) -> Result<Type> {
        let arguments: Vec<_> = arguments
            .iter()
            .map(|argument| argument.raw.clone())
            .collect();
        Type::of(
            target,
            self.class()?
                .instantiate(self.is_value_type()?, &arguments)?,
        )
    }
}

#[derive(Clone)]
pub struct Field {
    pub id: Id<rows::Field>,
    /// As it is in the metadata.
    pub name: String,
    pub is_static: bool,
    pub is_constant: bool,
}

impl Field {
    /// The name in the source: an auto-property's for its backing field.
    pub fn written_name(&self) -> Option<&str> {
        match generated::variable(&self.name) {
            VariableName::Written(name) => Some(name),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Type(Rc<Facts>);

pub struct Facts {
    pub raw: clr::Type,
    pub target: Rc<Target>,
    /// `None` for arrays, pointers and types that were generated while the program ran.
    pub definition: Option<Definition>,
    /// The reflection name without type arguments, such as ``System.Nullable`1``.
    pub generic_name: String,
    pub primitive: Option<Primitive>,
    pub(super) code: u32,
    fields: OnceCell<Vec<Field>>,
}

impl std::ops::Deref for Type {
    type Target = Facts;
    fn deref(&self) -> &Facts {
        &self.0
    }
}

impl PartialEq for Type {
    /// The runtime has two objects for a primitive type: the built-in one, and its struct.
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
            || (self.primitive.is_some() && self.primitive == other.primitive)
            || (self.generic_name == other.generic_name
                && self.name() == other.name()
                && self.same_module(other))
    }
}

impl Type {
    pub fn of(target: &Rc<Target>, raw: clr::Type) -> Result<Self> {
        if let Some(known) = target.types.borrow().get(&raw.identity()) {
            return Ok(known.clone());
        }
        let code = raw.element_type()?;
        let definition = match Primitive::from_element_type(code as u8) {
            Some(kind) => Self::core_definition(target, &format!("System.{kind:?}")).ok(),
            None => raw.class().ok().and_then(|class| {
                let id = Token::from_value(class.token().ok()?)?.id()?;
                Definition::new(&target.modules.of(class.module().ok()?), id).ok()
            }),
        };
        let generic_name = match &definition {
            Some(definition) => definition
                .assembly
                .type_name(definition.id.token())?
                .reflection(),
            None => String::new(),
        };
        let primitive = generic_name
            .strip_prefix("System.")
            .and_then(Primitive::from_name);
        let facts = Facts {
            raw,
            target: target.clone(),
            definition,
            generic_name,
            primitive,
            code,
            fields: OnceCell::new(),
        };
        let made = Self(Rc::new(facts));
        target
            .types
            .borrow_mut()
            .insert(made.raw.identity(), made.clone());
        Ok(made)
    }

    pub fn core_definition(target: &Target, name: &str) -> Result<Definition> {
        let core = target.modules.core_library()?;
        Definition::new(
            &core,
            core.assembly()?
                .find_type(name)?
                .with_context(|| format!("this runtime has no {name}"))?,
        )
    }

    /// A type of the core library that is not generic.
    pub fn core(target: &Rc<Target>, name: &str) -> Result<Self> {
        Self::core_definition(target, name)?.instantiate(target, &[])
    }

    fn same_module(&self, other: &Self) -> bool {
        let module = |of: &Self| {
            of.definition
                .as_ref()
                .map(|definition| Rc::as_ptr(&definition.module))
        };
        module(self) == module(other)
    }

    /// An array of this type.
    pub fn array(&self, rank: u32) -> Result<Self> {
        let domain = self
            .target
            .thread
            .borrow()
            .as_ref()
            .context("no thread has stopped")?
            .domain()?;
        Self::of(
            &self.target,
            domain.to::<clr::AppDomain2>()?.array_type(
                if rank == 1 { VECTOR } else { ARRAY },
                rank,
                Some(&self.raw),
            )?,
        )
    }

    pub fn is_array(&self) -> bool {
        matches!(self.code, ARRAY | VECTOR)
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.code, POINTER | FUNCTION_POINTER)
    }

    pub fn is_value_type(&self) -> bool {
        self.definition
            .as_ref()
            .is_some_and(|definition| definition.is_value_type().unwrap_or(false))
    }

    /// What an array holds, or a pointer points to.
    pub fn element(&self) -> Result<Self> {
        Self::of(&self.target, self.raw.first_argument()?)
    }

    pub fn arguments(&self) -> Vec<Self> {
        let raw = if self.definition.is_some() {
            self.raw.arguments().unwrap_or_default()
        } else {
            Vec::new()
        };
        raw.into_iter()
            .filter_map(|each| Self::of(&self.target, each).ok())
            .collect()
    }

    /// The `T` of a `Nullable<T>`.
    pub fn nullable_argument(&self) -> Option<Self> {
        (self.generic_name == "System.Nullable`1").then(|| self.arguments().pop())?
    }

    /// An enum's underlying type.
    pub fn underlying(&self) -> Option<Primitive> {
        self.definition
            .as_ref()
            .and_then(|definition| definition.assembly.underlying_type(definition.id).ok()?)
    }

    /// This type, its base, and so on up to `object`.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        let base = |derived: &Self| match derived.primitive {
            Some(Primitive::Object) => None,
            Some(Primitive::String) => Self::core(&derived.target, "System.Object").ok(),
            Some(_) => Self::core(&derived.target, "System.ValueType").ok(),
            None if derived.is_array() => Self::core(&derived.target, "System.Array").ok(),
            None => Self::of(&derived.target, derived.raw.base().ok()?).ok(),
        };
        std::iter::successors(Some(self.clone()), base)
    }

    pub fn derives_from(&self, generic_name: &str) -> bool {
        self.lineage().any(|each| each.generic_name == generic_name)
    }

    /// The fields that this type itself declares.
    pub fn fields(&self) -> &[Field] {
        let read = |definition: &Definition| -> Result<Vec<Field>> {
            let tables = &definition.assembly.tables;
            let field = |id: Id<rows::Field>| {
                let row = tables.get(id)?;
                let name = tables.string(row.name)?.into_owned();
                Ok(Field {
                    id,
                    name,
                    is_static: row.is_static(),
                    is_constant: row.flags & LITERAL != 0,
                })
            };
            tables.list(definition.id)?.into_iter().map(field).collect()
        };
        self.fields.get_or_init(|| {
            self.definition
                .as_ref()
                .and_then(|definition| read(definition).ok())
                .unwrap_or_default()
        })
    }

    /// A static field that is not a constant.
    pub fn static_value(&self, field: &Field) -> Value {
        let (owner, token) = (self.clone(), field.id.token().value());
        Value::new(&self.target, move || {
            let thread = owner.target.thread.borrow().clone();
            let frame = thread.and_then(|thread| {
                thread
                    .to::<clr::Thread3>()
                    .ok()?
                    .stack_walk()
                    .ok()?
                    .frames()
                    .next()?
                    .ok()
            });
            Ok(owner.raw.static_field(token, frame.as_ref())?)
        })
    }

    /// As C# writes it, with namespaces.
    pub fn name(&self) -> String {
        self.spell(true)
    }

    pub fn short_name(&self) -> String {
        self.spell(false)
    }

    fn spell(&self, qualified: bool) -> String {
        let element = || {
            self.element()
                .map_or_else(|_| "?".to_owned(), |element| element.spell(qualified))
        };
        let arguments = || {
            self.arguments()
                .iter()
                .map(|each| each.spell(qualified))
                .collect::<Vec<_>>()
        };
        match (self.code, self.primitive, &self.definition) {
            (_, Some(kind), _) => keyword(kind).to_owned(),
            (ARRAY | VECTOR, ..) => {
                // The outermost rank is written first.
                let mut name = element();
                let at = name.trim_end_matches(['[', ',', ']']).len();
                name.insert_str(
                    at,
                    &format!(
                        "[{}]",
                        ",".repeat(self.raw.rank().unwrap_or(1).saturating_sub(1) as usize)
                    ),
                );
                name
            }
            (POINTER, ..) => element() + "*",
            (BY_REFERENCE, ..) => element(),
            (FUNCTION_POINTER, ..) => "delegate*".to_owned(),
            (_, _, None) => "<generated type>".to_owned(),
            (_, _, Some(definition)) => match self.generic_name.as_str() {
                "System.Decimal" => "decimal".to_owned(),
                "System.Nullable`1" => arguments().concat() + "?",
                name if name.starts_with("<>f__AnonymousType") => "<anonymous type>".to_owned(),
                name if name.starts_with("System.ValueTuple`") && !name.ends_with(['1', '8']) => {
                    format!("({})", arguments().join(", "))
                }
                name => definition
                    .assembly
                    .type_name(definition.id.token())
                    .map_or_else(
                        |_| name.to_owned(),
                        |name| {
                            if qualified {
                                name.qualified(&arguments())
                            } else {
                                name.csharp(&arguments())
                            }
                        },
                    ),
            },
        }
    }
}
