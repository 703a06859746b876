//! Method calls: which overload is meant, and with which type arguments.

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem::Finder;

use super::conversions::{cost, implicitly};
use super::evaluator::{Evaluator, Meaning, suggestion};
use super::members;
use super::operand::{ARRAY, Operand, null_reference};
use super::syntax::Expr;
use super::type_lookup::{Generics, of_signature, search_order, supertypes};
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::{MethodDef, Param};
use crate::metadata::ecma::signature::{self, MethodSignature};
use crate::runtime::values::{Definition, Type};

const OPTIONAL: u16 = 0x10;
/// Added to the cost of a call, so that a plain overload wins over a generic one, and both over `params`.
const GENERIC: u32 = 1;
const EXPANDED: u32 = 2000;

#[derive(Clone)]
pub struct Method {
    pub owner: Type,
    pub definition: Definition,
    pub id: Id<MethodDef>,
    pub name: String,
    pub signature: MethodSignature,
    pub is_static: bool,
}

/// An argument, and whether it is a constant.
type Argument = (Operand, bool);

/// A method with everything that a call of it needs.
struct Choice {
    method: Method,
    type_arguments: Vec<Type>,
    arguments: Vec<(Operand, Type)>,
    cost: u32,
}

/// The names of the methods that a type itself declares.
pub fn declared(ty: &Type) -> Vec<(String, Id<MethodDef>)> {
    let Some(Definition { assembly, id, .. }) = &ty.definition else {
        return Vec::new();
    };
    let named = |method| Some((assembly.method_name(method).ok()?.into_owned(), method));
    assembly
        .tables
        .list(*id)
        .unwrap_or_default()
        .into_iter()
        .filter_map(named)
        .collect()
}

fn method(owner: &Type, name: &str, id: Id<MethodDef>) -> Option<Method> {
    let definition = owner.definition.clone()?;
    let (signature, is_static) = (
        definition.assembly.method_signature(id).ok()?,
        definition.assembly.tables.get(id).ok()?.is_static(),
    );
    Some(Method {
        owner: owner.clone(),
        definition,
        id,
        name: name.to_owned(),
        signature,
        is_static,
    })
}

/// The methods of a name, the most derived type's first and explicit implementations last.
pub fn candidates(ty: &Type, name: &str) -> Vec<Method> {
    let (mut plain, mut explicit) = (Vec::new(), Vec::new());
    for owner in ty
        .lineage()
        .take(if name == ".ctor" { 1 } else { usize::MAX })
    {
        for (own, id) in declared(&owner) {
            match own.strip_suffix(name) {
                Some("") => plain.extend(method(&owner, name, id)),
                Some(interface) if interface.ends_with('.') => {
                    explicit.extend(method(&owner, name, id))
                }
                _ => {}
            }
        }
    }
    if plain.is_empty() { explicit } else { plain }
}

/// Fills in the method's type arguments from a parameter and the type of what is passed for it.
fn infer(
    written: &signature::Type,
    actual: &Type,
    of: &Definition,
    found: &mut [Option<Type>],
) -> Option<()> {
    match written.unmodified() {
        signature::Type::MethodParameter(index) => {
            found
                .get_mut(*index as usize)?
                .get_or_insert_with(|| actual.clone());
        }
        signature::Type::Vector(element) if actual.is_array() => {
            infer(element, &actual.element().ok()?, of, found)?
        }
        signature::Type::Named {
            token, arguments, ..
        } if !arguments.is_empty() => {
            let name = of.assembly.type_name(*token).ok()?.reflection();
            let instance = supertypes(actual)
                .into_iter()
                .find(|each| each.generic_name == name)?;
            for (written, actual) in arguments.iter().zip(instance.arguments()) {
                infer(written, &actual, of, found);
            }
        }
        _ => {}
    }
    Some(())
}

impl Evaluator<'_, '_> {
    fn arguments(&mut self, written: &[Expr]) -> Result<Vec<Argument>> {
        written
            .iter()
            .map(|each| Ok((self.evaluate(each)?, each.is_constant())))
            .collect()
    }

    pub(super) fn call(&mut self, callee: &Expr, written: &[Expr]) -> Result<Operand> {
        let (owner, name, type_arguments) = match callee {
            Expr::Name(name, _) if name == "nameof" => match written {
                [Expr::Name(name, _) | Expr::Member(_, name, _)] => {
                    return Ok(name.as_str().into());
                }
                _ => bail!("nameof takes a name"),
            },
            Expr::Name(name, types) if self.variable(name).is_none() => {
                (None, name.as_str(), &types[..])
            }
            Expr::Member(owner, name, types) => {
                (Some(self.meaning(owner)?), name.as_str(), &types[..])
            }
            delegate => (
                Some(Meaning::Value(self.evaluate(delegate)?)),
                "Invoke",
                &[][..],
            ),
        };
        if let Some(Meaning::Value(receiver)) = &owner
            && let Some(result) = self.linq(receiver, name, written)?
        {
            return Ok(result);
        }
        let type_arguments = type_arguments
            .iter()
            .map(|each| self.type_of(each))
            .collect::<Result<Vec<_>>>()?;
        let arguments = self.arguments(written)?;
        let (this, types) = match owner {
            Some(Meaning::Value(receiver)) => {
                return self.call_on(&receiver, name, &type_arguments, &arguments);
            }
            Some(Meaning::Unknown(name)) => return Err(self.unknown(&name)),
            Some(Meaning::Type(ty)) => match self.known_static(&ty, name, &plain(&arguments))? {
                Some(result) => return Ok(result),
                None => (None, vec![ty]),
            },
            None => {
                let this = self.this();
                (
                    this.clone(),
                    this.map_or(Ok(None), |this| this.ty(&self.target))?
                        .into_iter()
                        .chain(self.enclosing_types())
                        .collect(),
                )
            }
        };
        let mut methods: Vec<_> = types.iter().flat_map(|ty| candidates(ty, name)).collect();
        methods.retain(|method| method.is_static || this.is_some());
        ensure!(
            !methods.is_empty(),
            "there is no method `{name}` to call here{}",
            suggestion(name, types.iter().flat_map(members::names))
        );
        let choice = self
            .choose(&methods, &type_arguments, &arguments)
            .with_context(|| no_overload(&methods, &arguments))?;
        self.run(
            &choice.method,
            this.as_ref().filter(|_| !choice.method.is_static),
            choice.arguments,
            &choice.type_arguments,
        )
    }

    /// Calls an instance method by name.
    pub(super) fn invoke(
        &mut self,
        receiver: &Operand,
        name: &str,
        arguments: &[Operand],
    ) -> Result<Operand> {
        self.call_on(
            receiver,
            name,
            &[],
            &arguments
                .iter()
                .map(|each| (each.clone(), true))
                .collect::<Vec<_>>(),
        )
    }

    fn call_on(
        &mut self,
        receiver: &Operand,
        name: &str,
        type_arguments: &[Type],
        arguments: &[Argument],
    ) -> Result<Operand> {
        if let Some(result) = self.known_method(receiver, name, &plain(arguments))? {
            return Ok(result);
        }
        let ty = receiver.ty(&self.target)?;
        let mut methods = ty
            .as_ref()
            .map(|ty| candidates(ty, name))
            .unwrap_or_default();
        methods.retain(|method| !method.is_static);
        if let Some(choice) = self.choose(&methods, type_arguments, arguments) {
            return self.run(
                &choice.method,
                Some(receiver),
                choice.arguments,
                &choice.type_arguments,
            );
        }
        let extensions = self.extension_methods(name);
        if let Some(choice) = self.choose(
            &extensions,
            type_arguments,
            &[&[(receiver.clone(), false)], arguments].concat(),
        ) {
            return self.run(
                &choice.method,
                None,
                choice.arguments,
                &choice.type_arguments,
            );
        }
        match (
            receiver,
            self.passively(|evaluator| evaluator.instance_member(receiver, name)),
        ) {
            (Operand::Null, _) => null_reference(),
            (_, Ok(Some(delegate))) if methods.is_empty() && name != "Invoke" => {
                self.call_on(&delegate, "Invoke", &[], arguments)
            }
            _ if methods.is_empty() && extensions.is_empty() => {
                bail!(
                    "{} has no method `{name}` among the loaded assemblies{}",
                    receiver.type_name(),
                    suggestion(name, ty.iter().flat_map(members::names))
                )
            }
            _ => bail!(no_overload(
                if methods.is_empty() {
                    &extensions
                } else {
                    &methods
                },
                arguments
            )),
        }
    }

    fn extension_methods(&self, name: &str) -> Vec<Method> {
        let (word, mut found) = (name.to_ascii_lowercase(), Vec::new());
        for module in search_order(&self.target) {
            let Some(assembly) = module
                .assembly()
                .ok()
                .filter(|each| each.image.mentions(&Finder::new(&word)).unwrap_or(false))
            else {
                continue;
            };
            for id in assembly
                .tables
                .ids::<MethodDef>()
                .filter(|&id| assembly.method_name(id).is_ok_and(|own| own == name))
            {
                let is_extension = assembly
                    .find_attribute(
                        id.token(),
                        "System.Runtime.CompilerServices",
                        "ExtensionAttribute",
                    )
                    .is_ok_and(|mark| mark.is_some());
                let owner = || {
                    Definition::new(&module, assembly.declaring_type(id).ok()?)
                        .ok()?
                        .instantiate(&self.target, &[])
                        .ok()
                };
                found.extend(
                    is_extension
                        .then(owner)
                        .flatten()
                        .and_then(|owner| method(&owner, name, id)),
                );
            }
        }
        found
    }

    pub(super) fn construct(&mut self, ty: &Type, written: &[Expr]) -> Result<Operand> {
        let (methods, arguments) = (candidates(ty, ".ctor"), self.arguments(written)?);
        if ty.generic_name == "System.String" {
            return self.new_string(&plain(&arguments));
        }
        match self.choose(&methods, &[], &arguments) {
            Some(choice) => self.run(&choice.method, None, choice.arguments, &[]),
            None if arguments.is_empty() && ty.is_value_type() => self.default_of(ty),
            None => bail!(no_overload(&methods, &arguments)),
        }
    }

    /// A user-defined operator or conversion of the operands' types, or of the type that is wanted.
    pub(super) fn user_operator(
        &mut self,
        names: &[&str],
        operands: &[Operand],
        result: Option<&Type>,
    ) -> Result<Option<Operand>> {
        let types = operands
            .iter()
            .filter_map(|each| each.ty(&self.target).ok()?)
            .chain(result.cloned());
        let mut methods: Vec<_> = types
            .flat_map(|ty| names.iter().flat_map(move |name| candidates(&ty, name)))
            .collect();
        let returns = |method: &Method| self.resolve(method, &method.signature.returns, &[]);
        methods
            .retain(|method| result.is_none_or(|wanted| returns(method).as_ref() == Some(wanted)));
        let choice = self.choose(
            &methods,
            &[],
            &operands
                .iter()
                .map(|each| (each.clone(), false))
                .collect::<Vec<_>>(),
        );
        choice
            .map(|choice| self.run(&choice.method, None, choice.arguments, &[]))
            .transpose()
    }

    fn resolve(
        &self,
        method: &Method,
        written: &signature::Type,
        of_method: &[Type],
    ) -> Option<Type> {
        of_signature(
            &self.target,
            &method.definition.module,
            written,
            Generics {
                of_type: &method.owner.arguments(),
                of_method,
            },
        )
        .ok()
    }

    /// The cheapest, and of equals the first.
    fn choose(
        &mut self,
        methods: &[Method],
        type_arguments: &[Type],
        arguments: &[Argument],
    ) -> Option<Choice> {
        let forms = methods
            .iter()
            .flat_map(|method| [(method, false), (method, true)]);
        let choices: Vec<_> = forms
            .filter_map(|(method, expands)| self.apply(method, type_arguments, arguments, expands))
            .collect();
        choices.into_iter().min_by_key(|choice| choice.cost)
    }

    /// `expands` is whether the last arguments are to fill a `params` array.
    fn apply(
        &mut self,
        method: &Method,
        given_types: &[Type],
        given: &[Argument],
        expands: bool,
    ) -> Option<Choice> {
        let (assembly, parameters) = (&method.definition.assembly, &method.signature.parameters);
        let rows = assembly.tables.list::<Param, _>(method.id).ok()?;
        let row_of = |index: usize| {
            rows.iter().copied().find(|&id| {
                assembly
                    .tables
                    .get(id)
                    .is_ok_and(|row| usize::from(row.sequence) == index + 1)
            })
        };
        let fixed = parameters.len().checked_sub(expands.into())?;
        let rest = match parameters.get(fixed) {
            Some(signature::Type::Vector(element)) => assembly
                .find_attribute(row_of(fixed)?.token(), "System", "ParamArrayAttribute")
                .ok()?
                .map(|_| &**element)?
                .into(),
            Some(_) => return None,
            None => None,
        };
        let written_for = |index: usize| parameters[..fixed].get(index).or(rest);

        let mut inferred = vec![None; method.signature.generic_count as usize];
        for (index, (argument, _)) in given.iter().enumerate() {
            if let (written, Some(actual)) = (written_for(index)?, argument.ty(&self.target).ok()?)
            {
                infer(written, &actual, &method.definition, &mut inferred);
            }
        }
        let type_arguments = match given_types {
            [] => inferred.into_iter().collect::<Option<Vec<_>>>()?,
            given => (given.len() == inferred.len()).then(|| given.to_vec())?,
        };

        let mut total = if type_arguments.is_empty() {
            0
        } else {
            GENERIC
        } + if expands { EXPANDED } else { 0 };
        let mut arguments = Vec::new();
        for index in 0..given.len().max(fixed) {
            let ty = self.resolve(method, written_for(index)?, &type_arguments)?;
            let value = match given.get(index) {
                Some((value, is_constant)) => {
                    total += 2 * cost(value, &ty, *is_constant, &self.target).ok()??;
                    implicitly(value.clone(), &ty, *is_constant, &self.target).ok()?
                }
                None => {
                    let row = row_of(index).filter(|&id| {
                        assembly
                            .tables
                            .get(id)
                            .is_ok_and(|row| row.flags & OPTIONAL != 0)
                    })?;
                    total += 1;
                    assembly
                        .constant(row.token())
                        .ok()?
                        .map_or(Some(Operand::Null), |constant| {
                            Operand::of_constant(&constant, &ty).ok()
                        })?
                }
            };
            arguments.push((value, ty));
        }
        if let Some(element) = rest {
            let element = self.resolve(method, element, &type_arguments)?;
            let items = arguments
                .split_off(fixed)
                .into_iter()
                .map(|(value, _)| value)
                .collect();
            arguments.push((
                Operand::Items(items, ARRAY, Some(element.clone())),
                element.array(1).ok()?,
            ));
        }
        Some(Choice {
            method: method.clone(),
            type_arguments,
            arguments,
            cost: total,
        })
    }

    pub(super) fn run(
        &mut self,
        method: &Method,
        this: Option<&Operand>,
        arguments: Vec<(Operand, Type)>,
        type_arguments: &[Type],
    ) -> Result<Operand> {
        let name = method.definition.module.method_name(method.id);
        self.runner(&name)?
            .call(method, this, arguments, type_arguments)
    }
}

fn plain(arguments: &[Argument]) -> Vec<Operand> {
    arguments.iter().map(|(value, _)| value.clone()).collect()
}

fn no_overload(methods: &[Method], arguments: &[Argument]) -> String {
    let given: Vec<_> = arguments
        .iter()
        .map(|(value, _)| value.type_name())
        .collect();
    let spelled = |method: &Method| {
        Some(
            method.name.clone()
                + &method
                    .definition
                    .assembly
                    .declaration(method.id)
                    .ok()?
                    .overload_text(),
        )
    };
    format!(
        "no overload takes ({}). There are: {}",
        given.join(", "),
        methods
            .iter()
            .filter_map(spelled)
            .take(10)
            .collect::<Vec<_>>()
            .join("; ")
    )
}
