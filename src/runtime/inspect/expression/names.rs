//! Finds what a name means in the frame: a variable, a constant, a member, a type or a namespace.

use anyhow::{Context, Result, anyhow, bail};

use super::access::Visibility;
use super::bound::{Bound, Role, Storage, Typing};
use super::evaluator::Evaluator;
use super::lookup::Member;
use super::meaning::Meaning;
use super::operand::Operand;
use super::scope::RECEIVER;
use super::suggestions::{member_names, suggestion};
use super::syntax::{Expr, Name};
use super::types::{Instantiation, StaticType, type_of_variable};
use crate::metadata::pdb::{ConstantValue, LocalConstant};
use crate::metadata::symbols::TypeAttributes;
use crate::runtime::inspect::declarations::Variable;
use crate::runtime::inspect::exceptions;
use crate::runtime::values::{Decimal, Scalar};

impl Evaluator<'_> {
    /// Binds a simple or a dotted name that must stand for a value.
    pub(super) fn named_value(&mut self, expression: &Expr) -> Result<Bound> {
        match self.meaning(expression)? {
            Meaning::Value(value) => Ok(value),
            Meaning::Type(ty) => bail!("{} is a type, not a value", ty.name()),
            Meaning::Unknown(name) => Err(self.unknown_name(&name.written)),
        }
    }

    /// Binds an expression that may also be a type or a namespace.
    pub(super) fn meaning(&mut self, expression: &Expr) -> Result<Meaning> {
        match expression {
            Expr::Receiver => self.simple_meaning(&Name::plain(RECEIVER)),
            Expr::Name(name) => self.simple_meaning(name),
            Expr::Member(owner, name) => match self.owner_meaning(owner, name)? {
                Meaning::Value(receiver) => self.member(receiver, &name.text).map(Meaning::Value),
                Meaning::Type(ty) => {
                    match self.find_member(&ty, &name.text).filter(Member::is_static) {
                        Some(member) => self.bind_member(None, member).map(Meaning::Value),
                        None => self.nested_type(&ty, name).map(Meaning::Type),
                    }
                }
                Meaning::Unknown(namespace) => self.type_in_namespace(&namespace, name),
            },
            other => self.bind(other).map(Meaning::Value),
        }
    }

    /// What stands before the dot of `owner.member`. A value that is named like its own type, as a property
    /// `Color` of the type `Color` is, stands for that type where the member is static.
    pub(super) fn owner_meaning(&mut self, owner: &Expr, member: &Name) -> Result<Meaning> {
        let meaning = self.meaning(owner)?;
        if let Meaning::Value(value) = &meaning
            && let Some(ty) = type_named_like(owner, value)
        {
            let is_static = match self.find_member(ty, &member.text) {
                Some(member) => member.is_static(),
                None => {
                    let methods = self.find_methods(ty, &member.text, Visibility::All);
                    !methods.is_empty() && methods.iter().all(|each| each.method.is_static)
                }
            };
            if is_static {
                return Ok(Meaning::Type(ty.clone()));
            }
        }
        Ok(meaning)
    }

    /// What a name means with no dot before it.
    fn simple_meaning(&mut self, name: &Name) -> Result<Meaning> {
        let is_plain = name.type_arguments.is_empty();
        if is_plain && let Some(value) = self.local_value(&name.text)? {
            return Ok(Meaning::Value(value));
        }
        if let Some(ty) = self.keyword_or_type_parameter(name)? {
            return Ok(Meaning::Type(ty));
        }
        for (depth, ty) in self.enclosing_types().iter().enumerate() {
            if is_plain
                && let Some(value) =
                    self.member_of_enclosing(ty, depth, &name.text, Visibility::Accessible)?
            {
                return Ok(Meaning::Value(value));
            }
            if let Some(nested) = self.find_nested(ty, name)? {
                return Ok(Meaning::Type(nested));
            }
        }
        for position in 0..self.imports()?.levels.len() {
            let level = &self.imports()?.levels[position];
            if let Some(meaning) = self.type_at_level(level, name)? {
                return Ok(meaning);
            }
            let find =
                |ty: &StaticType| self.find_visible_member(ty, &name.text, Visibility::Accessible);
            let imported = self
                .statically_imported(level)
                .iter()
                .filter_map(find)
                .find(Member::is_static);
            if is_plain && let Some(member) = imported {
                return self.bind_member(None, member).map(Meaning::Value);
            }
        }
        if is_plain && let Some(value) = self.value_out_of_scope(&name.text)? {
            return Ok(Meaning::Value(value));
        }
        self.type_out_of_scope(name)
    }

    /// A member of the type at this depth among the enclosing ones. Only the innermost has a `this`.
    fn member_of_enclosing(
        &mut self,
        ty: &StaticType,
        depth: usize,
        name: &str,
        visibility: Visibility,
    ) -> Result<Option<Bound>> {
        let Some(member) = self.find_visible_member(ty, name, visibility) else {
            return Ok(None);
        };
        if member.is_static() {
            return self.bind_member(None, member).map(Some);
        }
        match self.this()? {
            Some(this) if depth == 0 => self.bind_member(Some(this), member).map(Some),
            _ => Ok(None),
        }
    }

    /// A member that C# would not find: a base's private one, or one that only the run-time type of `this` has.
    fn value_out_of_scope(&mut self, name: &str) -> Result<Option<Bound>> {
        for (depth, ty) in self.enclosing_types().iter().enumerate() {
            if let Some(value) = self.member_of_enclosing(ty, depth, name, Visibility::All)? {
                return Ok(Some(value));
            }
        }
        let Some(this) = self.this()? else {
            return Ok(None);
        };
        // Reading `this` has no effects, so its value can be looked at already.
        let Ok(actual) = self.retyped(&this) else {
            return Ok(None);
        };
        if actual
            .ty()
            .is_some_and(|ty| self.find_member_of_object(ty, name).is_some())
        {
            return self.member(this, name).map(Some);
        }
        Ok(None)
    }

    /// A parameter, a variable or a constant of the frame, or one of the names that stand for something of it.
    pub(super) fn local_value(&mut self, name: &str) -> Result<Option<Bound>> {
        if let Some(parameter) = self.scope.parameters.iter().rfind(|each| each.name == name) {
            return Ok(Some(Bound::parameter(parameter)));
        }
        if name == "base" {
            return self.base();
        }
        if self.scope.subject.is_some() {
            return Ok(None);
        }
        if let Some(variable) = self.frame_variable(name) {
            return Ok(Some(self.bind_variable(variable)));
        }
        match name {
            "$exception" => {
                let ty = StaticType::core(&self.target, "System.Exception", &[])?;
                Ok(Some(Bound::computed(ty, |evaluator| {
                    let exception = exceptions::current(&evaluator.target, &evaluator.thread);
                    Ok(exception.map_or(Operand::Null, Operand::Remote))
                })))
            }
            "field" => self.backing_field(),
            _ => self.local_constant(name),
        }
    }

    pub(super) fn frame_variable(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|each| each.name == name)
    }

    pub(super) fn this(&mut self) -> Result<Option<Bound>> {
        if self.scope.subject.is_some() {
            return self.local_value("this");
        }
        Ok(self
            .frame_variable("this")
            .map(|this| self.bind_variable(this)))
    }

    fn base(&mut self) -> Result<Option<Bound>> {
        let Some(this) = self.this()? else {
            return Ok(None);
        };
        let base = this.ty().and_then(|ty| ty.lineage().into_iter().nth(1));
        Ok(base.map(|base| Bound {
            typing: base.into(),
            role: Role::Base,
            store: None,
            ..this
        }))
    }

    /// A variable is looked up by its name each time that it is read, so that a condition is bound only once.
    fn bind_variable(&self, variable: &Variable) -> Bound {
        let typing = Typing::declared(type_of_variable(&variable.origin, &self.frame).ok());
        let name = variable.name.clone();
        let bound = Bound::computed(typing, move |evaluator| evaluator.read_variable(&name));
        let is_struct = bound.ty().is_some_and(StaticType::is_mutable_struct);
        let is_read_only = is_struct && variable.origin.is_read_only(&self.frame).unwrap_or(true);
        let bound = bound.with_storage(if is_read_only {
            Storage::ReadOnly
        } else {
            Storage::Writable
        });
        if variable.name == "this" {
            return bound;
        }
        let name = variable.name.clone();
        bound.with_store(move |evaluator, _, value| {
            let variable = evaluator
                .frame_variable(&name)
                .context("the variable is gone")?
                .value
                .clone();
            evaluator.store_in(&variable, value)
        })
    }

    fn read_variable(&self, name: &str) -> Result<Operand> {
        if let Some((_, value)) = self.known_values.iter().find(|(own, _)| own == name) {
            return Ok(value.clone());
        }
        let variable = self
            .frame_variable(name)
            .ok_or_else(|| self.unknown_name(name))?;
        Operand::read(&variable.value).map_err(|cause| anyhow!("{name}: {cause}"))
    }

    /// What the keyword `field` means in an accessor of a property that has a backing field.
    fn backing_field(&mut self) -> Result<Option<Bound>> {
        let method = self
            .frame
            .module
            .assembly()?
            .method_name(self.frame.method)?
            .into_owned();
        let property = method
            .strip_prefix("get_")
            .or_else(|| method.strip_prefix("set_"));
        let (Some(property), Some(owner)) = (property, self.enclosing_types().into_iter().next())
        else {
            return Ok(None);
        };
        let field_name = format!("<{property}>k__BackingField");
        self.member_of_enclosing(&owner, 0, &field_name, Visibility::Accessible)
    }

    fn local_constant(&self, name: &str) -> Result<Option<Bound>> {
        let Some(pdb) = self.frame.module.pdb() else {
            return Ok(None);
        };
        if !pdb.has_constant(name)? {
            return Ok(None);
        }
        let constants = pdb.constants(self.frame.method, self.frame.offset)?;
        let Some(LocalConstant { value, .. }) =
            constants.into_iter().rfind(|each| each.name == name)
        else {
            return Ok(None);
        };
        let resolve = |token| {
            Instantiation::of_frame(&self.frame)?.resolve_token(token, &TypeAttributes::default())
        };
        Ok(Some(match value {
            ConstantValue::Primitive(kind, value) => {
                let ty = self.primitive(kind)?;
                let value = Operand::of_constant(&value, &ty.erased)?;
                Bound::constant(ty, value)
            }
            ConstantValue::Enum(token, number) => {
                let ty = resolve(token)?;
                let value = Operand::Enum(ty.erased.clone(), number);
                Bound::constant(ty, value)
            }
            ConstantValue::Decimal { mantissa, scale } => {
                self.scalar_constant(Scalar::Decimal(Decimal { mantissa, scale }))?
            }
            ConstantValue::Null(token) => Bound::constant(resolve(token)?, Operand::Null),
        }))
    }

    /// The error for a dotted name that means nothing, with the names that are nearest to its first part.
    pub(super) fn unknown_name(&self, dotted: &str) -> anyhow::Error {
        let first_part = dotted.split('.').next().unwrap_or(dotted);
        let mut known = Vec::new();
        known.extend(self.variables.iter().map(|each| each.name.clone()));
        known.extend(self.scope.parameters.iter().map(|each| each.name.clone()));
        known.extend(
            self.enclosing_types()
                .iter()
                .flat_map(|each| member_names(&each.erased)),
        );
        let nearest = suggestion(first_part, known);
        anyhow!("`{dotted}` is no variable, member or loaded type{nearest}")
    }
}

/// The type of a value that is written as one name, if that is its type's name too.
pub fn type_named_like<'b>(written: &Expr, value: &'b Bound) -> Option<&'b StaticType> {
    let Expr::Name(name) = written else {
        return None;
    };
    let has_name =
        |ty: &&StaticType| ty.erased.generic_name.rsplit(['.', '+']).next() == Some(&name.text);
    value.ty().filter(has_name)
}
