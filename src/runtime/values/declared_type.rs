//! The type with which a variable was declared, as opposed to the type of what it holds.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::definition::{Definition, Field};
use super::signatures::SignatureScope;
use super::target::Target;
use super::types::Type;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::MethodDef;
use crate::runtime::modules::Module;

/// The type that the compiler gave to a variable or an expression, where that is known.
///
/// Finding it takes calls into the runtime's library and few uses need it, so it is found only when asked for.
#[derive(Clone, Default)]
pub struct DeclaredType(Option<Rc<dyn Fn() -> Result<Type>>>);

impl DeclaredType {
    pub const UNKNOWN: Self = Self(None);

    pub fn of(ty: &Type) -> Self {
        let ty = ty.clone();
        Self::found_by(move || Ok(ty.clone()))
    }

    /// The type of a field that `owner` declares.
    pub fn of_field(owner: &Type, field: &Field) -> Self {
        let owner = owner.clone();
        let id = field.id;
        Self::found_by(move || owner.type_of_field(id))
    }

    pub fn found_by(find: impl Fn() -> Result<Type> + 'static) -> Self {
        Self(Some(Rc::new(find)))
    }

    /// Gives `None` if the type is unknown, or if it cannot be found among the loaded modules.
    pub fn get(&self) -> Option<Type> {
        let find = self.0.as_ref()?;
        find().ok()
    }
}

/// One of a method's arguments or locals.
#[derive(Clone, Copy)]
pub enum VariableSlot {
    /// In an instance method, argument 0 is `this`.
    Argument(u32),
    Local(u32),
}

impl VariableSlot {
    /// Reads the variable's type from the method's signatures.
    /// `generic_arguments` are those of the method's declaring type, followed by the method's own.
    pub fn declared_type(
        self,
        target: &Rc<Target>,
        module: &Rc<Module>,
        method: Id<MethodDef>,
        generic_arguments: &[Type],
    ) -> Result<Type> {
        let assembly = module.assembly()?;
        let owner = assembly.declaring_type(method)?;
        let (type_arguments, method_arguments) = generic_arguments
            .split_at_checked(assembly.generic_parameters(owner.token())?.len())
            .context("a type argument is not known")?;
        let written = match self {
            Self::Argument(index) => {
                let first_parameter = u32::from(!assembly.tables.get(method)?.is_static());
                let Some(position) = index.checked_sub(first_parameter) else {
                    return Definition::new(module, owner)?.instantiate(target, type_arguments);
                };
                let parameters = assembly.method_signature(method)?.parameters;
                parameters.into_iter().nth(position as usize)
            }
            Self::Local(index) => assembly
                .local_types(method)?
                .into_iter()
                .nth(index as usize),
        };
        let scope = SignatureScope {
            target,
            module,
            type_arguments,
            method_arguments,
        };
        scope.resolve_variable(&written.context("the method has no such variable")?)
    }
}
