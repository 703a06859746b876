//! Creates the object that a `DebuggerTypeProxy` attribute names.

use anyhow::{Context, Result, bail, ensure};

use super::calling::Caller;
use crate::metadata::ecma::Value as Constant;
use crate::metadata::names::NameTree;
use crate::runtime::inspect::expression::{Call, Method, Operand, PassedArgument};
use crate::runtime::values::signatures::find_definition;
use crate::runtime::values::{Definition, Type, Value};

/// A `DebuggerTypeProxy` attribute.
pub struct ProxyAttribute {
    /// The type that has the attribute.
    owner: Type,
    /// The proxy's reflection name.
    name: String,
}

impl ProxyAttribute {
    /// The attribute of a type or of its nearest base.
    pub fn of(ty: &Type) -> Result<Option<Self>> {
        for owner in ty.lineage() {
            let Some(Definition { assembly, id, .. }) = &owner.definition else {
                continue;
            };
            let class = "DebuggerTypeProxyAttribute";
            if let Some(attribute) =
                assembly.find_attribute(id.token(), "System.Diagnostics", class)?
            {
                return match assembly.arguments(attribute)?.fixed.into_iter().next() {
                    Some(Constant::Type(name) | Constant::String(name)) => {
                        Ok(Some(Self { owner, name }))
                    }
                    _ => bail!("a DebuggerTypeProxy attribute names no type"),
                };
            }
        }
        Ok(None)
    }

    /// Creates the proxy of an object in the program.
    pub fn create(&self, caller: &mut Caller, object: &Value) -> Result<Value> {
        let call = self.construction(object)?;
        match caller.call(&call, None)? {
            Operand::Remote(proxy) => Ok(proxy),
            _ => bail!("it gave no object"),
        }
    }

    /// The call of the constructor whose one parameter is of the object's nearest base or interface.
    fn construction(&self, object: &Value) -> Result<Call> {
        let proxy = self.proxy_type()?;
        let constructors = Method::declared_by(&proxy, ".ctor");
        for parameter_type in object.ty()?.supertypes() {
            let takes_it = |method: &&Method| match &method.signature.parameters[..] {
                [only] => method
                    .resolve(only, &[])
                    .is_ok_and(|own| own == parameter_type),
                _ => false,
            };
            if let Some(constructor) = constructors.iter().find(takes_it) {
                let value = Operand::Remote(object.clone());
                return Ok(Call {
                    method: constructor.clone(),
                    type_arguments: Vec::new(),
                    arguments: vec![PassedArgument {
                        value,
                        parameter_type,
                    }],
                });
            }
        }
        bail!("{} has no constructor that takes the object", proxy.name())
    }

    /// The proxy's type. A generic one gets the type arguments of the attribute's owner.
    fn proxy_type(&self) -> Result<Type> {
        let not_understood = || format!("the name `{}` is not understood", self.name);
        let NameTree::Named(named) = NameTree::parse(&self.name) else {
            bail!(not_understood());
        };
        ensure!(named.arguments.is_empty(), not_understood());
        let name = named.name.reflection();
        let target = &self.owner.target;
        let home = self.owner.definition.as_ref();
        let definition = home
            .and_then(|home| Definition::in_module(&home.module, &name))
            .or_else(|| find_definition(target, &name))
            .with_context(|| format!("the program has not loaded {name}"))?;

        let parameters = definition
            .assembly
            .generic_parameters(definition.id.token())?;
        if parameters.is_empty() {
            return definition.instantiate(target, &[]);
        }
        let arguments = self.owner.arguments();
        ensure!(
            arguments.len() == parameters.len(),
            "{name} does not have the type parameters of {}",
            self.owner.name()
        );
        definition.instantiate(target, &arguments)
    }
}
