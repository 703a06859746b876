//! Where the compiler put the statements of an async method or an iterator.

use std::sync::Arc;

use super::indexes::StateMachines;
use super::{Assembly, generated};
use crate::metadata::Result;
use crate::metadata::ecma::flags::method_impl::RUNTIME_ASYNC;
use crate::metadata::ecma::il::{self, op};
use crate::metadata::ecma::rows::{
    Field, InterfaceImpl, MethodDef, NestedClass, TypeDef, TypeSpec,
};
use crate::metadata::ecma::{Id, Token, Value};
use crate::metadata::names::NameTree;

/// Where a method's statements are.
#[derive(Clone, Copy)]
pub struct Body {
    /// The method itself, or its state machine's `MoveNext`.
    pub method: Id<MethodDef>,
    pub is_async: bool,
    pub is_iterator: bool,
}

impl Assembly {
    /// Finds the method that holds a method's statements.
    pub fn body_of(self: &Arc<Self>, method: Id<MethodDef>) -> Result<Body> {
        for attribute in self.attributes(method.token())? {
            let (is_async, is_iterator) = match self.short_name(attribute.class)?.1 {
                b"AsyncStateMachineAttribute" => (true, false),
                b"IteratorStateMachineAttribute" => (false, true),
                b"AsyncIteratorStateMachineAttribute" => (true, true),
                _ => continue,
            };
            let move_next = match self.arguments(attribute)?.fixed.first() {
                Some(Value::Type(machine)) => self.move_next(machine)?,
                _ => None,
            };
            return Ok(Body {
                method: move_next.unwrap_or(method),
                is_async,
                is_iterator,
            });
        }
        let is_async = self.tables.get(method)?.impl_flags & RUNTIME_ASYNC != 0;
        let own_body = Body {
            method,
            is_async,
            is_iterator: false,
        };
        Ok(self.unmarked_body(method)?.unwrap_or(own_body))
    }

    /// A state machine's `MoveNext`, which holds the statements of the method that the machine was made for.
    pub fn move_next_of(&self, machine: Id<TypeDef>) -> Result<Option<Id<MethodDef>>> {
        for method in self.tables.list::<MethodDef, _>(machine)? {
            if self.method_name(method)? == "MoveNext" {
                return Ok(Some(method));
            }
        }
        Ok(None)
    }

    /// The `MoveNext` of the state machine that an attribute names.
    fn move_next(&self, serialized_name: &str) -> Result<Option<Id<MethodDef>>> {
        let tree = NameTree::parse(serialized_name);
        let Some(named) = tree.definition() else {
            return Ok(None);
        };
        match self.find_type(&named.name.reflection())? {
            Some(machine) => self.move_next_of(machine),
            None => Ok(None),
        }
    }

    /// The body of a method that has a state machine but no attribute to name it, as an `async partial` method does.
    /// Overloads share the machine's name, so the method's own IL decides.
    fn unmarked_body(&self, method: Id<MethodDef>) -> Result<Option<Body>> {
        let machines = self.state_machines()?;
        if machines.is_empty() {
            return Ok(None);
        }
        let key = (
            self.declaring_type(method)?,
            self.method_name(method)?.into_owned(),
        );
        for &machine in machines.get(&key).into_iter().flatten() {
            if !self.sets_up(method, machine)? {
                continue;
            }
            let Some(move_next) = self.move_next_of(machine)? else {
                continue;
            };
            let is_async = self.implements(machine, b"IAsyncStateMachine")?;
            let is_iterator = !is_async || self.implements(machine, b"IAsyncDisposable")?;
            return Ok(Some(Body {
                method: move_next,
                is_async,
                is_iterator,
            }));
        }
        Ok(None)
    }

    /// Every nested type that is named as a state machine is.
    fn state_machines(&self) -> Result<&StateMachines> {
        self.indexes.state_machines.get_or_build(|| {
            let mut machines = StateMachines::new();
            for row in self.tables.rows::<NestedClass>() {
                let (_, row) = row?;
                let name = self.tables.string(self.tables.get(row.nested)?.name)?;
                if let Some(method) = generated::state_machine_method(&name) {
                    machines
                        .entry((row.enclosing, method.to_owned()))
                        .or_default()
                        .push(row.nested);
                }
            }
            Ok(machines)
        })
    }

    /// Whether a method constructs the machine or sets one of its fields.
    fn sets_up(&self, method: Id<MethodDef>, machine: Id<TypeDef>) -> Result<bool> {
        let fields = self.tables.list::<Field, _>(machine)?;
        for instruction in il::decode(&self.method_body(method)?)? {
            if !matches!(instruction.opcode, op::NEWOBJ | op::STFLD) {
                continue;
            }
            let Some(token) = instruction.token() else {
                continue;
            };
            let (owner, _) = self.member(token)?;
            let is_member = match owner {
                Some(owner) => self.generic_definition(owner)? == Some(machine.token()),
                None => token.id().is_some_and(|field| fields.contains(&field)),
            };
            if is_member {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The type itself, or the generic type that a TypeSpec instantiates.
    fn generic_definition(&self, ty: Token) -> Result<Option<Token>> {
        match ty.id::<TypeSpec>() {
            Some(spec) => Ok(self.specified_type(spec)?.definition()),
            None => Ok(Some(ty)),
        }
    }

    /// Whether a class lists an interface of this name, in any namespace, that is not generic.
    fn implements(&self, class: Id<TypeDef>, interface: &[u8]) -> Result<bool> {
        for (_, row) in self.tables.rows_of::<InterfaceImpl>(class.token())? {
            if row.interface.id::<TypeSpec>().is_none()
                && self.short_name(row.interface)?.1 == interface
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
