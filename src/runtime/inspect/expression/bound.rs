//! An expression whose names, overloads and conversions have been decided, and that is ready to run.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::evaluator::{Evaluator, Pending};
use super::operand::{Operand, SequenceKind};
use super::scope::Parameter;
use super::stream::Outcome;
use super::types::StaticType;
use crate::metadata::ecma::Primitive;

type Apply = Rc<dyn Fn(&mut Evaluator, &[Operand]) -> Result<Operand>>;
type Store = Rc<dyn Fn(&mut Evaluator, &[Operand], Operand) -> Result<Operand>>;
type Bind = Rc<dyn Fn(&mut Evaluator) -> Result<Bound>>;
type Open = Rc<dyn Fn(&mut Evaluator) -> Result<Outcome>>;

/// One operation with its operands. Binding reads no value and changes nothing, and a `Bound` can be run many times.
#[derive(Clone)]
pub struct Bound {
    pub typing: Typing,
    /// What is evaluated, from left to right, before the operation is applied.
    pub operands: Rc<[Bound]>,
    pub apply: Apply,
    /// Assigns to the expression, given the values of its operands, and gives what was assigned.
    pub store: Option<Store>,
    /// Starts a LINQ query without working its items out.
    pub open: Option<Open>,
    /// The value of a constant expression. A constant integer converts to more types than a variable does.
    pub constant: Option<Operand>,
    pub storage: Storage,
    pub role: Role,
    /// Whether the type is already that of the value at run time, so that looking at the value tells no more.
    pub has_run_time_type: bool,
}

/// What is known of an expression's type before it runs.
#[derive(Clone)]
pub enum Typing {
    Known(StaticType),
    /// The literal `null`, which has no type.
    Null,
    /// The value's run-time type counts. This is so for `dynamic`, and where the declared type cannot be found.
    Dynamic,
    /// The operation itself can be bound only once its operands have values.
    Late(Bind),
}

/// Whether an expression stands for a place in memory. That matters for a struct, which is otherwise a copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Temporary,
    ReadOnly,
    Writable,
}

/// What sets an expression apart from others of its type.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// A struct whose member is used where the struct lies.
    InPlace,
    /// The keyword `base`, through which a call is not virtual.
    Base,
    /// An interpolated string, which converts to more types than a string does.
    Interpolated,
}

impl Typing {
    /// The typing of something that was declared with this type, if that can be found.
    pub fn declared(ty: Option<StaticType>) -> Self {
        match ty {
            Some(ty) if !ty.is_dynamic() => Self::Known(ty),
            _ => Self::Dynamic,
        }
    }
}

impl From<StaticType> for Typing {
    fn from(ty: StaticType) -> Self {
        Self::declared(Some(ty))
    }
}

impl Bound {
    /// An operation that is applied to the values of these operands.
    pub fn new(
        typing: impl Into<Typing>,
        operands: Vec<Self>,
        apply: impl Fn(&mut Evaluator, &[Operand]) -> Result<Operand> + 'static,
    ) -> Self {
        Self {
            typing: typing.into(),
            operands: operands.into(),
            apply: Rc::new(apply),
            store: None,
            open: None,
            constant: None,
            storage: Storage::Temporary,
            role: Role::Plain,
            has_run_time_type: false,
        }
    }

    /// An operation that runs its operands itself, if it has any.
    pub fn computed(
        typing: impl Into<Typing>,
        compute: impl Fn(&mut Evaluator) -> Result<Operand> + 'static,
    ) -> Self {
        Self::new(typing, Vec::new(), move |evaluator, _| compute(evaluator))
    }

    pub fn value(typing: impl Into<Typing>, value: Operand) -> Self {
        Self::computed(typing, move |_| Ok(value.clone()))
    }

    pub fn constant(typing: impl Into<Typing>, value: Operand) -> Self {
        Self {
            constant: Some(value.clone()),
            ..Self::value(typing, value)
        }
    }

    pub fn parameter(parameter: &Parameter) -> Self {
        let parameter = parameter.clone();
        Self::computed(Typing::declared(parameter.ty.clone()), move |_| {
            Ok(parameter.value())
        })
    }

    /// Any expression of this type, for a question about conversions. It is never run.
    pub fn of_type(ty: &StaticType) -> Self {
        Self::value(Typing::Known(ty.clone()), Operand::Void)
    }

    /// An expression that `bind` binds each time that it runs.
    pub fn late(bind: impl Fn(&mut Evaluator) -> Result<Self> + 'static) -> Self {
        let bind: Bind = Rc::new(bind);
        Self::computed(Typing::Late(bind.clone()), move |evaluator| {
            let bound = bind(evaluator)?;
            evaluator.run(&bound)
        })
    }

    /// The same expression, which can also be assigned to.
    pub fn with_store(
        self,
        store: impl Fn(&mut Evaluator, &[Operand], Operand) -> Result<Operand> + 'static,
    ) -> Self {
        Self {
            store: Some(Rc::new(store)),
            ..self
        }
    }

    pub fn with_storage(self, storage: Storage) -> Self {
        Self { storage, ..self }
    }

    /// An expression like this one that has already been evaluated, and gave this value.
    pub fn evaluated_to(&self, value: Operand) -> Self {
        Self {
            constant: self.constant.clone(),
            storage: self.storage,
            role: self.role,
            has_run_time_type: self.has_run_time_type,
            ..Self::value(self.typing.clone(), value)
        }
    }

    /// The expression as the receiver of a member. A struct in a variable is not copied for that.
    pub fn into_receiver(mut self) -> Self {
        let is_struct = self.ty().is_some_and(|ty| ty.erased.is_value_type());
        if is_struct && self.storage != Storage::Temporary && self.role == Role::Plain {
            self.role = Role::InPlace;
        }
        self
    }

    pub fn ty(&self) -> Option<&StaticType> {
        match &self.typing {
            Typing::Known(ty) => Some(ty),
            Typing::Null | Typing::Dynamic | Typing::Late(_) => None,
        }
    }

    pub fn is_null_literal(&self) -> bool {
        matches!(self.typing, Typing::Null)
    }

    /// Whether the type is known only once something has been evaluated.
    pub fn is_untyped(&self) -> bool {
        matches!(self.typing, Typing::Dynamic | Typing::Late(_))
    }

    pub fn is_late(&self) -> bool {
        matches!(self.typing, Typing::Late(_))
    }

    /// Whether the value may have a more exact type than the expression has.
    pub fn may_have_another_type(&self) -> bool {
        let is_open =
            |ty: &StaticType| !ty.is_sealed() || ty.is_nullable() || ty.has_type_parameter();
        !self.has_run_time_type && self.constant.is_none() && self.ty().is_some_and(is_open)
    }

    /// The type's name, for a message.
    pub fn type_name(&self) -> String {
        match &self.typing {
            Typing::Known(ty) => ty.name(),
            Typing::Null => "null".to_owned(),
            Typing::Dynamic | Typing::Late(_) => "dynamic".to_owned(),
        }
    }
}

impl Evaluator<'_> {
    /// Gives the value of a bound expression. An exception is given as the error `Thrown`.
    pub(super) fn run(&mut self, bound: &Bound) -> Result<Operand> {
        self.check_time()?;
        let values = self.with_pending(&bound.operands, |evaluator, operands| {
            Ok(evaluator.pending_values(&operands))
        })?;
        (bound.apply)(self, &values)
    }

    /// Evaluates operands from left to right, and does the work with their positions among the pending ones.
    /// Until that is done, each operand keeps the value that it had at its turn, whatever code runs.
    pub(super) fn with_pending<T>(
        &mut self,
        operands: &[Bound],
        work: impl FnOnce(&mut Self, Range<usize>) -> Result<T>,
    ) -> Result<T> {
        let start = self.pending.len();
        let outcome = self
            .push_pending(operands)
            .and_then(|()| work(self, start..start + operands.len()));
        self.pending.truncate(start);
        outcome
    }

    pub(super) fn pending_values(&self, positions: &Range<usize>) -> Vec<Operand> {
        let pending = self.pending[positions.clone()].iter();
        pending.map(|each| each.value.clone()).collect()
    }

    /// The value of the operand before the one that is being evaluated.
    pub(super) fn last_pending(&self) -> Result<Operand> {
        Ok(self
            .pending
            .last()
            .context("no operand has been evaluated")?
            .value
            .clone())
    }

    fn push_pending(&mut self, operands: &[Bound]) -> Result<()> {
        for operand in operands {
            let value = self.run(operand)?;
            let needs_copy = operand.role != Role::InPlace;
            self.pending.push(Pending { value, needs_copy });
        }
        Ok(())
    }

    /// Replaces an operation on constants by its value. One that throws is left to throw when it runs.
    pub(super) fn folded(&mut self, bound: Bound) -> Bound {
        let can_be_constant =
            |ty: &StaticType| ty.scalar_type().is_some() || ty.underlying().is_some();
        if bound.operands.iter().all(|each| each.constant.is_some())
            && bound.ty().is_some_and(can_be_constant)
            && let Ok(value) = self.passively(|evaluator| evaluator.run(&bound))
        {
            return Bound::constant(bound.typing, value);
        }
        bound
    }

    /// Puts off the binding of an operation until its operands' types are known.
    pub(super) fn once_typed<const N: usize>(
        &self,
        operands: [Bound; N],
        bind: impl Fn(&mut Evaluator, [Bound; N]) -> Result<Bound> + 'static,
    ) -> Bound {
        self.deferring(move |evaluator| {
            let mut typed = operands.clone();
            for operand in &mut typed {
                *operand = evaluator.typed(operand)?;
            }
            bind(evaluator, typed)
        })
    }

    /// Puts off the binding of an operation that its operands' declared types do not have, and then binds it by the
    /// run-time types of their values. This is how a name that only the run-time type has is found.
    pub(super) fn by_run_time_types<const N: usize>(
        &self,
        operands: [Bound; N],
        bind: impl Fn(&mut Evaluator, [Bound; N]) -> Result<Bound> + 'static,
    ) -> Bound {
        self.deferring(move |evaluator| {
            let mut retyped = operands.clone();
            for operand in &mut retyped {
                *operand = evaluator.retyped(operand)?;
            }
            bind(evaluator, retyped)
        })
    }

    /// An expression that is bound when it runs, with the names that are in scope now.
    pub(super) fn deferring(
        &self,
        bind: impl Fn(&mut Evaluator) -> Result<Bound> + 'static,
    ) -> Bound {
        let scope = self.scope.clone();
        Bound::late(move |evaluator| evaluator.in_scope(scope.clone(), &bind))
    }

    /// Finishes the binding of an expression that was put off. That evaluates its operands, but not the expression.
    pub(super) fn bound_now(&mut self, bound: &Bound) -> Result<Bound> {
        let mut bound = bound.clone();
        while let Typing::Late(bind) = &bound.typing {
            self.check_time()?;
            bound = bind(self)?;
        }
        Ok(bound)
    }

    /// The expression with a type. It is evaluated if nothing else gives it one.
    pub(super) fn typed(&mut self, bound: &Bound) -> Result<Bound> {
        let bound = self.bound_now(bound)?;
        if bound.is_untyped() {
            self.retyped(&bound)
        } else {
            Ok(bound)
        }
    }

    /// Evaluates an expression, and gives it the run-time type of its value.
    pub(super) fn retyped(&mut self, bound: &Bound) -> Result<Bound> {
        let bound = self.bound_now(bound)?;
        let value = self.run(&bound)?;
        let mut retyped = bound.evaluated_to(value.clone());
        retyped.has_run_time_type = true;
        if bound.is_untyped() || bound.may_have_another_type() {
            let is_in_target = matches!(
                value,
                Operand::Remote(_) | Operand::Scalar(_) | Operand::Enum(..) | Operand::Text(_)
            );
            if bound.is_untyped() || is_in_target {
                retyped = self.of_value(value)?;
            }
            // A struct in a box is reached where it lies.
            if bound.ty().is_none_or(StaticType::is_reference_type) {
                retyped.storage = Storage::Writable;
            } else {
                retyped.storage = bound.storage;
            }
        }
        Ok(retyped)
    }

    /// A value as an expression of its run-time type.
    pub(super) fn of_value(&mut self, value: Operand) -> Result<Bound> {
        let value = value.unboxed()?;
        let typing = match &value {
            Operand::Null => Typing::Null,
            other => self.type_of_value(other)?.into(),
        };
        Ok(Bound {
            has_run_time_type: true,
            ..Bound::value(typing, value)
        })
    }

    /// The most exact type that is known for a value, which may be an interface for one that was made here.
    fn type_of_value(&self, value: &Operand) -> Result<StaticType> {
        let target = &self.target;
        let object = || self.primitive(Primitive::Object);
        match value {
            Operand::Void => self.primitive(Primitive::Void),
            Operand::Null => object(),
            Operand::TypeOf(_) => StaticType::core(target, "System.Type", &[]),
            Operand::Pair(pair) => {
                let arguments = [self.type_of_value(&pair.0)?, self.type_of_value(&pair.1)?];
                StaticType::core(
                    target,
                    "System.Collections.Generic.KeyValuePair`2",
                    &arguments,
                )
            }
            Operand::Items(sequence) => {
                let element = sequence
                    .element_type
                    .clone()
                    .map_or_else(object, |ty| Ok(ty.into()))?;
                let name = match sequence.kind {
                    SequenceKind::Array => return element.array(1),
                    SequenceKind::List => "List`1",
                    SequenceKind::Collection | SequenceKind::Keys => "ICollection`1",
                    SequenceKind::Enumerable => "IEnumerable`1",
                };
                StaticType::core(
                    target,
                    &format!("System.Collections.Generic.{name}"),
                    &[element],
                )
            }
            other => Ok(other.ty(target)?.context("the value has no type")?.into()),
        }
    }

    /// The type that all of these values have, or else `object`.
    pub(super) fn common_type_of_values(&self, values: &[Operand]) -> Result<StaticType> {
        let mut types = Vec::new();
        for value in values.iter().filter(|each| !each.is_null()) {
            let ty = self.type_of_value(value)?;
            if !types.contains(&ty) {
                types.push(ty);
            }
        }
        match &types[..] {
            [only] if values.iter().any(Operand::is_null) => only.lifted(),
            [only] => Ok(only.clone()),
            _ => self.primitive(Primitive::Object),
        }
    }
}
