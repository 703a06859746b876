//! Calls of methods, delegates, constructors and user-defined operators.

use anyhow::{Context, Result, bail, ensure};

use super::binding;
use super::code_runner::Call;
use super::evaluator::Evaluator;
use super::known_methods::new_string;
use super::meaning::Meaning;
use super::methods::{CONSTRUCTOR, Method};
use super::operand::{Argument, Operand};
use super::overloads::{choose, no_overload};
use super::suggestions::{member_names, suggestion};
use super::syntax::{Expr, Name, TypeSyntax};
use super::thrown::null_reference;
use crate::metadata::ecma::Primitive;
use crate::runtime::values::Type;

/// The method by which a delegate is called.
const INVOKE: &str = "Invoke";

/// A method's name with the arguments that a call gives it, before an overload has been chosen.
struct Invocation<'a> {
    name: &'a str,
    type_arguments: Vec<Type>,
    arguments: Vec<Argument>,
}

impl Invocation<'_> {
    fn choose(&self, methods: &[Method]) -> Option<Call> {
        choose(methods, &self.type_arguments, &self.arguments)
    }

    fn values(&self) -> Vec<Operand> {
        self.arguments
            .iter()
            .map(|each| each.value.clone())
            .collect()
    }
}

impl Evaluator<'_> {
    /// The value of `callee(arguments)`.
    pub(super) fn call(&mut self, callee: &Expr, arguments: &[Expr]) -> Result<Operand> {
        match callee {
            Expr::Name(name) if name.text == "nameof" => match arguments {
                [Expr::Name(name) | Expr::Member(_, name)] => Ok(name.text.as_str().into()),
                _ => bail!("nameof takes a name"),
            },
            Expr::Name(name) if self.variable(&name.text).is_none() => {
                let invocation = self.invocation(name, arguments)?;
                self.call_by_simple_name(&invocation)
            }
            Expr::Member(owner, name) => {
                let owner = self.meaning(owner)?;
                self.call_member(owner, name, arguments)
            }
            delegate => {
                let delegate = Meaning::Value(self.evaluate(delegate)?);
                self.call_member(delegate, &Name::plain(INVOKE), arguments)
            }
        }
    }

    /// Evaluates the type arguments and the arguments of a call.
    fn invocation<'n>(&mut self, name: &'n Name, arguments: &[Expr]) -> Result<Invocation<'n>> {
        Ok(Invocation {
            name: &name.text,
            type_arguments: self.type_arguments(&name.type_arguments)?,
            arguments: self.arguments(arguments)?,
        })
    }

    fn arguments(&mut self, written: &[Expr]) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        for expression in written {
            arguments.push(self.argument(expression)?);
        }
        Ok(arguments)
    }

    /// The value of `owner.name(arguments)`.
    fn call_member(&mut self, owner: Meaning, name: &Name, arguments: &[Expr]) -> Result<Operand> {
        // A LINQ operator comes first, since its lambda cannot be evaluated as an argument.
        if let Meaning::Value(receiver) = &owner
            && let Some(result) = self.linq(receiver, &name.text, arguments)?
        {
            return Ok(result);
        }
        let invocation = self.invocation(name, arguments)?;
        match owner {
            Meaning::Value(receiver) => self.call_on(&receiver, &invocation),
            Meaning::Type(ty) => {
                match self.known_static_method(&ty, &name.text, &invocation.values())? {
                    Some(result) => Ok(result),
                    None => self.call_in_types(&[ty], None, &invocation),
                }
            }
            Meaning::Unknown(name) => Err(self.unknown_name(&name)),
        }
    }

    /// Calls a method of `this` or of an enclosing type.
    fn call_by_simple_name(&mut self, invocation: &Invocation) -> Result<Operand> {
        let this = self.this();
        let mut types = Vec::new();
        if let Some(this) = &this
            && let Some(ty) = this.ty(&self.target)?
        {
            if let Some(call) =
                invocation.choose(&declared_type_methods(this, &ty, invocation.name))
            {
                return self.run(&call, Some(this));
            }
            types.push(ty);
        }
        types.extend(self.enclosing_types());
        self.call_in_types(&types, this.as_ref(), invocation)
    }

    /// Calls a method of one of these types. Without `this`, only static methods count.
    fn call_in_types(
        &mut self,
        types: &[Type],
        this: Option<&Operand>,
        invocation: &Invocation,
    ) -> Result<Operand> {
        let name = invocation.name;
        let mut methods: Vec<_> = types
            .iter()
            .flat_map(|ty| Method::candidates(ty, name))
            .collect();
        methods.retain(|method| method.is_static || this.is_some());
        ensure!(
            !methods.is_empty(),
            "there is no method `{name}` to call here{}",
            suggestion(name, types.iter().flat_map(member_names))
        );
        let call = invocation.choose(&methods);
        let call = call.with_context(|| no_overload(&methods, &invocation.arguments))?;
        self.run(&call, this)
    }

    /// Calls an instance method that the expression does not name, such as a setter or `ToString`.
    pub(super) fn invoke(
        &mut self,
        receiver: &Operand,
        name: &str,
        arguments: &[Operand],
    ) -> Result<Operand> {
        let invocation = Invocation {
            name,
            type_arguments: Vec::new(),
            arguments: arguments.iter().cloned().map(Argument::constant).collect(),
        };
        self.call_on(receiver, &invocation)
    }

    /// Calls the first of these that fits: a method that is worked out here, an instance method, an extension
    /// method, or a delegate in a field or a property.
    fn call_on(&mut self, receiver: &Operand, invocation: &Invocation) -> Result<Operand> {
        let name = invocation.name;
        if let Some(result) = self.known_method(receiver, name, &invocation.values())? {
            return Ok(result);
        }

        let ty = receiver.ty(&self.target)?;
        let mut methods = Vec::new();
        if let Some(ty) = &ty {
            let mut declared = declared_type_methods(receiver, ty, name);
            declared.retain(|method| !method.is_static);
            methods = Method::candidates(ty, name);
            methods.retain(|method| !method.is_static);
            if let Some(call) = invocation
                .choose(&declared)
                .or_else(|| invocation.choose(&methods))
            {
                return self.run(&call, Some(receiver));
            }
        }

        let extensions = Method::extensions(&self.target, name);
        let mut with_receiver = vec![Argument::variable(receiver.clone())];
        with_receiver.extend_from_slice(&invocation.arguments);
        if let Some(call) = choose(&extensions, &invocation.type_arguments, &with_receiver) {
            return self.run(&call, None);
        }

        if receiver.is_null() {
            return null_reference();
        }
        ensure!(
            methods.is_empty(),
            no_overload(&methods, &invocation.arguments)
        );
        if name != INVOKE
            && let Ok(Some(delegate)) =
                self.passively(|evaluator| evaluator.instance_member(receiver, name))
        {
            let invocation = Invocation {
                name: INVOKE,
                type_arguments: Vec::new(),
                arguments: invocation.arguments.clone(),
            };
            return self.call_on(&delegate, &invocation);
        }
        ensure!(
            extensions.is_empty(),
            no_overload(&extensions, &invocation.arguments)
        );
        let nearest = suggestion(name, ty.iter().flat_map(member_names));
        let type_name = receiver.type_name();
        bail!("{type_name} has no method `{name}` among the loaded assemblies{nearest}")
    }

    /// The value of `new Type(arguments)`.
    pub(super) fn construct(
        &mut self,
        written: &TypeSyntax,
        arguments: &[Expr],
    ) -> Result<Operand> {
        let ty = self.resolve_type(written)?;
        let arguments = self.arguments(arguments)?;
        if ty.primitive == Some(Primitive::String) {
            return new_string(&arguments);
        }
        let constructors = Method::declared_by(&ty, CONSTRUCTOR);
        match choose(&constructors, &[], &arguments) {
            Some(call) => self.run(&call, None),
            None if arguments.is_empty() && ty.is_value_type() => self.default_of(&ty),
            None => bail!(no_overload(&constructors, &arguments)),
        }
    }

    /// Calls the user-defined operator that is compiled to `method`. Gives `None` if no operand's type has one.
    pub(super) fn user_operator(
        &mut self,
        method: &str,
        operands: &[Operand],
    ) -> Result<Option<Operand>> {
        let mut methods = Vec::new();
        for operand in operands {
            if let Ok(Some(ty)) = operand.ty(&self.target) {
                methods.extend(Method::candidates(&ty, method));
            }
        }
        self.call_operator(&methods, operands)
    }

    /// Calls the user-defined conversion from the value's type to `to`. Gives `None` if neither type has one.
    pub(super) fn user_conversion(
        &mut self,
        value: &Operand,
        to: &Type,
    ) -> Result<Option<Operand>> {
        let from = value.ty(&self.target).ok().flatten();
        let mut methods = Vec::new();
        for ty in from.iter().chain([to]) {
            methods.extend(Method::candidates(ty, "op_Implicit"));
            methods.extend(Method::candidates(ty, "op_Explicit"));
        }
        methods.retain(|method| {
            let returns = method.resolve(&method.signature.returns, &[]);
            returns.is_ok_and(|returns| returns == *to)
        });
        self.call_operator(&methods, std::slice::from_ref(value))
    }

    fn call_operator(
        &mut self,
        methods: &[Method],
        operands: &[Operand],
    ) -> Result<Option<Operand>> {
        let arguments: Vec<_> = operands.iter().cloned().map(Argument::variable).collect();
        match choose(methods, &[], &arguments) {
            Some(call) => self.run(&call, None).map(Some),
            None => Ok(None),
        }
    }

    /// Runs a call in the target. A static method ignores `this`.
    pub(super) fn run(&mut self, call: &Call, this: Option<&Operand>) -> Result<Operand> {
        let method = &call.method;
        let this = this.filter(|_| !method.is_static);
        let full_name = method.definition.module.method_name(method.id);
        let result = self.runner(&full_name)?.call(call, this)?;
        if method.is_constructor() {
            return Ok(result);
        }
        Ok(result.declared_as(method.result_type(&call.type_arguments)))
    }
}

/// The methods to try before all others, because the receiver's declared type has them and another may hide them.
fn declared_type_methods(receiver: &Operand, ty: &Type, name: &str) -> Vec<Method> {
    match receiver {
        Operand::Remote(object) => binding::methods_of_declared_type(object, ty, name),
        _ => Vec::new(),
    }
}
