//! A frame's variables under the names that were written, wherever the compiler has put them.

use anyhow::Result;

use super::frame::Frame;
use crate::metadata::ecma::rows::Param;
use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::values::Value;

const MAX_CLOSURE_DEPTH: u32 = 32;

/// The names and values of a frame's variables: `this`, then the parameters, then the locals that are in scope.
pub fn variables(frame: &Frame) -> Result<Vec<(String, Value)>> {
    let mut collector = Collector {
        frame,
        variables: Vec::new(),
    };
    let has_this = !frame.is_static()?;
    if has_this {
        collector.add_this()?;
    }
    collector.add_parameters(u32::from(has_this))?;
    collector.add_locals()?;

    let mut variables = collector.variables;
    variables.sort_by_key(|(name, _)| name != "this");
    Ok(variables)
}

/// Gathers the variables of one frame.
struct Collector<'a> {
    frame: &'a Frame,
    variables: Vec<(String, Value)>,
}

impl Collector<'_> {
    /// Adds `this`. Where that is a closure or a state machine, the variables in its fields are added instead.
    fn add_this(&mut self) -> Result<()> {
        let this = self.frame.argument(0);
        if self.frame.is_in_generated_type()? {
            self.add_captured(&this, 0);
        } else {
            self.add("this", this);
        }
        Ok(())
    }

    /// Adds the parameters, the first of which is the argument at `first_index`.
    fn add_parameters(&mut self, first_index: u32) -> Result<()> {
        for (name, index) in parameter_names(self.frame)?.iter().zip(first_index..) {
            let argument = self.frame.argument(index);
            if !name.is_empty() {
                self.add(name, argument);
            } else if is_local_function_closure(&argument) {
                self.add_captured(&argument, 0);
            } else {
                self.add(&format!("A_{index}"), argument);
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
                    self.add_by_compiled_name(&name, frame.local(slot), 0);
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
                    self.add(&format!("V_{slot}"), frame.local(slot));
                }
            }
        }
        Ok(())
    }

    /// Adds a variable, in place of any earlier one of its name: a closure's copy of a parameter is the one that the
    /// code uses.
    fn add(&mut self, name: &str, value: Value) {
        match self.variables.iter_mut().find(|(own, _)| own == name) {
            Some((_, earlier)) => *earlier = value,
            None => self.variables.push((name.to_owned(), value)),
        }
    }

    /// Adds what a local or a field stands for, judged by the name that the compiler gave it.
    /// `depth` counts the closures that were opened to reach it.
    fn add_by_compiled_name(&mut self, name: &str, value: Value, depth: u32) {
        match generated::variable(name) {
            VariableName::Written(name) => self.add(name, value),
            VariableName::Hoisted(name, slot) if self.is_in_scope(slot) => self.add(name, value),
            // A lambda's state machine has the closure for its `this`.
            VariableName::This if !has_generated_type(&value) => self.add("this", value),
            VariableName::This | VariableName::Closure => self.add_captured(&value, depth + 1),
            VariableName::Hoisted(..) | VariableName::Generated => {}
        }
    }

    /// Adds the variables that a closure or a state machine keeps in its fields.
    fn add_captured(&mut self, holder: &Value, depth: u32) {
        let Ok(is_null) = holder.is_null() else {
            // The holder is then shown with the reason why it cannot be read.
            self.add("(captured variables)", holder.clone());
            return;
        };
        if is_null || depth >= MAX_CLOSURE_DEPTH {
            return;
        }
        let omissions = &self.frame.target.omissions;
        let mut fields = omissions.or_empty("the captured variables", holder.fields());
        if depth == 0 {
            // The closures come last, so that their copies of variables replace the holder's own.
            fields.sort_by_key(|(field, _)| {
                generated::variable(&field.name) == VariableName::Closure
            });
        }
        for (field, value) in fields {
            self.add_by_compiled_name(&field.name, value, depth);
        }
    }

    /// Whether the local that a state machine has hoisted into a field is in scope. If the PDB does not say, it is.
    fn is_in_scope(&self, slot: usize) -> bool {
        let frame = self.frame;
        if let Some(pdb) = frame.module.pdb()
            && let Ok(scopes) = pdb.hoisted_scopes(frame.method)
            && let Some(scope) = scopes.get(slot)
        {
            return scope.contains(&frame.offset);
        }
        true
    }
}

/// The name of each of a method's parameters. A parameter that the compiler has added has an empty name.
fn parameter_names(frame: &Frame) -> Result<Vec<String>> {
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
