//! Finds what a name means in the frame: a variable, a member, a type or a namespace.

use anyhow::{Result, anyhow, bail};

use super::binding;
use super::evaluator::{Evaluator, RECEIVER};
use super::meaning::Meaning;
use super::operand::Operand;
use super::suggestions::{member_names, suggestion};
use super::syntax::{Expr, Name};
use crate::runtime::inspect::exceptions;
use crate::runtime::values::Value;

impl Evaluator<'_> {
    /// The value of a simple or a dotted name.
    pub(super) fn named_value(&mut self, expression: &Expr) -> Result<Operand> {
        let meaning = self.meaning(expression)?;
        self.expect_value(meaning)
    }

    /// The value that a name stands for, or else an error that says what the name is instead.
    pub(super) fn expect_value(&self, meaning: Meaning) -> Result<Operand> {
        match meaning {
            Meaning::Value(value) => Ok(value),
            Meaning::Type(ty) => bail!("{} is a type, not a value", ty.name()),
            Meaning::Unknown(name) => Err(self.unknown_name(&name)),
        }
    }

    /// Evaluates an expression that may also be a type or a namespace, as one before a dot may.
    pub(super) fn meaning(&mut self, expression: &Expr) -> Result<Meaning> {
        match expression {
            Expr::Receiver => self.simple_meaning(&Name::plain(RECEIVER)),
            Expr::Name(name) => self.simple_meaning(name),
            Expr::Member(owner, name) => {
                let owner = self.meaning(owner)?;
                self.member_meaning(&owner, name)
            }
            other => self.evaluate(other).map(Meaning::Value),
        }
    }

    /// What a name means after a dot.
    pub(super) fn member_meaning(&mut self, owner: &Meaning, name: &Name) -> Result<Meaning> {
        match owner {
            Meaning::Value(receiver) => self.member(receiver, &name.text).map(Meaning::Value),
            Meaning::Type(ty) => match self.static_member(ty, &name.text)? {
                Some(value) => Ok(Meaning::Value(value)),
                None => self.nested_type(ty, name).map(Meaning::Type),
            },
            Meaning::Unknown(namespace) => self.type_in_namespace(namespace, name),
        }
    }

    /// What a name means with no dot before it.
    pub(super) fn simple_meaning(&mut self, name: &Name) -> Result<Meaning> {
        match self.simple_value(&name.text)? {
            Some(value) => Ok(Meaning::Value(value)),
            None => self.simple_type(name),
        }
    }

    /// The variable or the member of an enclosing type that a simple name stands for, if there is one.
    fn simple_value(&mut self, name: &str) -> Result<Option<Operand>> {
        if let Some(value) = self.variable(name) {
            return value.map(Some).map_err(|cause| anyhow!("{name}: {cause}"));
        }
        if name == "$exception" {
            let exception = exceptions::current(&self.target, &self.thread);
            return Ok(Some(exception.map_or(Operand::NULL, Operand::Remote)));
        }
        let Some(this) = self.this() else {
            return self.enclosing_static(name);
        };
        if self.looks_at_statics_first(&this, name) {
            if let Some(value) = self.enclosing_static(name)? {
                return Ok(Some(value));
            }
            return self.instance_member(&this, name);
        }
        match self.instance_member(&this, name)? {
            Some(value) => Ok(Some(value)),
            None => self.enclosing_static(name),
        }
    }

    /// Whether a static member wins over an instance member of `this` for a simple name. The look-up starts at
    /// the type that the frame's method was written in, so what only a subclass declares comes last.
    pub(super) fn looks_at_statics_first(&self, this: &Operand, name: &str) -> bool {
        let Operand::Remote(this) = this else {
            return false;
        };
        let Ok(ty) = this.ty() else {
            return false;
        };
        let written_in = ty
            .lineage()
            .find(|each| binding::contains_code_of(each, &self.frame));
        written_in.is_some_and(|start| !binding::nearest_is_instance_member(&start, name))
    }

    /// A static member of the type that the frame's method was written in, or of a type around that one.
    fn enclosing_static(&mut self, name: &str) -> Result<Option<Operand>> {
        for ty in self.enclosing_types() {
            if let Some(value) = self.static_member(&ty, name)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// The value of a bound name or of one of the frame's variables. Gives `None` if there is no such name.
    pub(super) fn variable(&self, name: &str) -> Option<Result<Operand>> {
        if let Some((_, value)) = self.bound.iter().rfind(|(own, _)| own == name) {
            return Some(Ok(value.clone()));
        }
        self.frame_variable(name).map(Operand::load)
    }

    pub(super) fn frame_variable(&self, name: &str) -> Option<&Value> {
        let (_, variable) = self.variables.iter().find(|(own, _)| own == name)?;
        Some(variable)
    }

    pub(super) fn this(&self) -> Option<Operand> {
        self.variable("this")?.ok()
    }

    /// The error for a dotted name that means nothing, with the names that are nearest to its first part.
    pub(super) fn unknown_name(&self, dotted: &str) -> anyhow::Error {
        let first_part = dotted.split('.').next().unwrap_or(dotted);
        let mut known = Vec::new();
        known.extend(self.variables.iter().map(|(name, _)| name.clone()));
        known.extend(self.bound.iter().map(|(name, _)| name.clone()));
        known.extend(self.enclosing_types().iter().flat_map(member_names));
        let nearest = suggestion(first_part, known);
        anyhow!("`{dotted}` is no variable, member or loaded type{nearest}")
    }
}
