//! An expression whose names, overloads and conversions have been decided, and that is ready to run.

use std::rc::Rc;

use anyhow::Result;

use super::evaluator::Evaluator;
use super::operand::Operand;
use super::scope::Parameter;
use super::stream::Outcome;
use super::types::StaticType;

pub type Apply = Rc<dyn Fn(&mut Evaluator, &[Operand]) -> Result<Operand>>;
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
        let storage = if parameter.is_variable {
            Storage::Writable
        } else {
            Storage::Temporary
        };
        let typing = Typing::declared(parameter.ty.clone());
        let parameter = parameter.clone();
        Self::computed(typing, move |_| Ok(parameter.value())).with_storage(storage)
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
