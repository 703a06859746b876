//! A frame's variables under the names that were written, wherever the compiler has put them.

use std::cell::OnceCell;
use std::ops::Range;

use anyhow::Result;

use super::declarations::{Origin, Variable};
use super::frame::Frame;
use crate::metadata::ecma::rows::Param;
use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::values::{Field, Type, Value, VariableSlot};

const MAX_CLOSURE_DEPTH: u32 = 32;

/// The names and values of a frame's variables: `this`, then the parameters, then the locals that are in scope.
pub fn variables(frame: &Frame) -> Result<Vec<(String, Value)>> {
    let variables = declared_variables(frame)?.into_iter();
    Ok(variables.map(|each| (each.name, each.value)).collect())
}

/// The same variables, each with the place where its declaration is found.
pub fn declared_variables(frame: &Frame) -> Result<Vec<Variable>> {
    Ok(variables_and_closures(frame)?.0)
}

/// The same again, with the closures and state machines whose fields some of them are.
pub fn variables_and_closures(frame: &Frame) -> Result<(Vec<Variable>, Vec<Value>)> {
    if frame.has_ended() {
        return Ok((Vec::new(), Vec::new()));
    }
    let mut collector = Collector {
        frame,
        hoisted_scopes: OnceCell::new(),
        variables: Vec::new(),
        closures: Vec::new(),
    };
    let has_this = !frame.is_static()?;
    if has_this {
        collector.add_this()?;
    }
    collector.add_parameters(u32::from(has_this))?;
    collector.add_locals()?;

    let mut variables = collector.variables;
    variables.sort_by_key(|variable| variable.name != "this");
    Ok((variables, collector.closures))
}

/// Gathers the variables of one frame.
struct Collector<'a> {
    frame: &'a Frame,
    /// The IL in which each hoisted local is in scope, by its slot.
    hoisted_scopes: OnceCell<Vec<Range<u32>>>,
    variables: Vec<Variable>,
    closures: Vec<Value>,
}

impl Collector<'_> {
    /// Adds `this`. Where that is a closure or a state machine, the variables in its fields are added instead.
    fn add_this(&mut self) -> Result<()> {
        let this = self.frame.argument(0);
        let origin = Origin::Slot(VariableSlot::Argument(0));
        if self.frame.is_in_generated_type()? {
            self.add_captured(&this, origin, 0);
        } else {
            self.add("this", this, origin);
        }
        Ok(())
    }

    /// Adds the parameters, the first of which is the argument at `first_index`.
    fn add_parameters(&mut self, first_index: u32) -> Result<()> {
        for (name, index) in parameter_names(self.frame)?.iter().zip(first_index..) {
            let argument = self.frame.argument(index);
            let origin = Origin::Slot(VariableSlot::Argument(index));
            if !name.is_empty() {
                self.add(name, argument, origin);
            } else if is_local_function_closure(&argument) {
                self.add_captured(&argument, origin, 0);
            } else {
                self.add(&format!("A_{index}"), argument, origin);
            }
        }
        Ok(())
    }

    /// Adds the locals that are in scope. With no PDB, all locals are added under their slots' numbers.
    fn add_locals(&mut self) -> Result<()> {
        let frame = self.frame;
        let raw = match frame.raw() {
            Ok(raw) => raw,
            // A suspended state machine has no variables but its fields.
            Err(_) if frame.is_awaiting => return Ok(()),
            Err(cause) => return Err(cause),
        };
        match frame.module.pdb() {
            Some(pdb) => {
                for (slot, name) in pdb.locals(frame.method, frame.offset)? {
                    let origin = Origin::Slot(VariableSlot::Local(slot));
                    self.add_by_compiled_name(&name, frame.local(slot), origin, 0);
                }
            }
            // The locals of a state machine's `MoveNext` are the compiler's own.
            None if frame.machine().is_some() => {}
            None => {
                let count = frame
                    .target
                    .omissions
                    .or_empty("the locals", raw.local_count());
                for slot in 0..count {
                    let origin = Origin::Slot(VariableSlot::Local(slot));
                    self.add(&format!("V_{slot}"), frame.local(slot), origin);
                }
            }
        }
        Ok(())
    }

    /// Adds a variable, in place of any earlier one of its name: a closure's copy of a parameter is the one that the
    /// code uses.
    fn add(&mut self, name: &str, value: Value, origin: Origin) {
        let variable = Variable {
            name: name.to_owned(),
            value,
            origin,
        };
        match self.variables.iter_mut().find(|each| each.name == name) {
            Some(earlier) => *earlier = variable,
            None => self.variables.push(variable),
        }
    }

    /// Adds what a local or a field stands for, judged by the name that the compiler gave it.
    /// `depth` counts the closures that were opened to reach it.
    fn add_by_compiled_name(&mut self, name: &str, value: Value, origin: Origin, depth: u32) {
        match generated::variable(name) {
            VariableName::Written(name) => self.add(name, value, origin),
            VariableName::Hoisted(name, slot) if self.is_in_scope(slot) => {
                self.add(name, value, origin)
            }
            // A lambda's state machine has the closure for its `this`.
            VariableName::This if !has_generated_type(&value) => self.add("this", value, origin),
            VariableName::This | VariableName::Closure => {
                self.add_captured(&value, origin, depth + 1)
            }
            VariableName::Hoisted(..) | VariableName::Generated => {}
        }
    }

    /// Adds the variables that a closure or a state machine keeps in its fields.
    fn add_captured(&mut self, holder: &Value, origin: Origin, depth: u32) {
        let Ok(is_null) = holder.is_null() else {
            // The holder is then shown with the reason why it cannot be read.
            self.add("(captured variables)", holder.clone(), origin);
            return;
        };
        if is_null || depth >= MAX_CLOSURE_DEPTH {
            return;
        }
        self.closures.push(holder.clone());
        let omissions = &self.frame.target.omissions;
        let mut fields = omissions.or_empty("the captured variables", own_fields(holder));
        if depth == 0 {
            // The closures come last, so that their copies of variables replace the holder's own.
            fields.sort_by_key(|(_, field)| {
                generated::variable(&field.name) == VariableName::Closure
            });
        }
        for (owner, field) in fields {
            let value = holder.instance_field(&owner, &field);
            let name = field.name.clone();
            self.add_by_compiled_name(&name, value, Origin::Field(owner, field), depth);
        }
    }

    /// Whether the local that a state machine has hoisted into a field is in scope. If the PDB does not say, it is.
    fn is_in_scope(&self, slot: usize) -> bool {
        let frame = self.frame;
        let read = || frame.module.pdb()?.hoisted_scopes(frame.method).ok();
        let scopes = self
            .hoisted_scopes
            .get_or_init(|| read().unwrap_or_default());
        scopes
            .get(slot)
            .is_none_or(|scope| scope.contains(&frame.offset))
    }
}

/// The instance fields of a closure or a state machine, each with that type.
fn own_fields(holder: &Value) -> Result<Vec<(Type, Field)>> {
    let owner = holder.ty()?;
    let fields = owner.instance_fields();
    Ok(fields.map(|field| (owner.clone(), field.clone())).collect())
}

/// The name of each of a method's parameters. A parameter that the compiler has added has an empty name.
pub fn parameter_names(frame: &Frame) -> Result<Vec<String>> {
    let assembly = frame.module.assembly()?;
    let count = assembly.method_signature(frame.method)?.parameters.len();
    let mut names = vec![String::new(); count];
    for id in assembly.tables.list::<Param, _>(frame.method)? {
        let row = assembly.tables.get(id)?;
        // The sequence number 0 stands for the return value.
        if let Some(index) = usize::from(row.sequence).checked_sub(1)
            && let Some(name) = names.get_mut(index)
        {
            *name = assembly.tables.string(row.name)?.into_owned();
        }
    }
    Ok(names)
}

/// Whether an argument is the closure that the compiler passes to a local function.
fn is_local_function_closure(argument: &Value) -> bool {
    let ty = argument.ty();
    ty.is_ok_and(|ty| ty.generic_name.contains("<>c__DisplayClass"))
}

/// Whether a value's type is one that the compiler has made, such as a closure.
fn has_generated_type(value: &Value) -> bool {
    let Ok(ty) = value.ty() else {
        return false;
    };
    let innermost_name = ty.generic_name.rsplit('+').next();
    innermost_name.is_some_and(generated::is_generated_type)
}
