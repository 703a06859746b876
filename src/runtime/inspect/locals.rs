//! A frame's variables under the names that were written, wherever the compiler has put them.

use anyhow::Result;

use super::frame::Frame;
use crate::metadata::ecma::rows::Param;
use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::values::Value;

const MAX_CLOSURE_DEPTH: u32 = 32;

/// `this`, then the parameters, then the locals that are in scope.
pub fn variables(frame: &Frame) -> Result<Vec<(String, Value)>> {
    let mut found = Found {
        frame,
        variables: Vec::new(),
    };
    let assembly = frame.module.assembly()?;
    let first = u32::from(!frame.is_static()?);
    if first == 1 && frame.is_in_generated_type()? {
        found.add_fields(&frame.argument(0), 0);
    } else if first == 1 {
        found.add("this", frame.argument(0));
    }

    let mut names = vec![String::new(); assembly.method_signature(frame.method)?.parameters.len()];
    for id in assembly.tables.list::<Param, _>(frame.method)? {
        let row = assembly.tables.get(id)?;
        if let Some(name) = usize::from(row.sequence)
            .checked_sub(1)
            .and_then(|index| names.get_mut(index))
        {
            *name = assembly.tables.string(row.name)?.into_owned();
        }
    }
    for (name, index) in names.iter().zip(first..) {
        let argument = frame.argument(index);
        if !name.is_empty() {
            found.add(name, argument);
        } else if argument
            .ty()
            .is_ok_and(|ty| ty.generic_name.contains("<>c__DisplayClass"))
        {
            found.add_fields(&argument, 0);
        } else {
            found.add(&format!("A_{index}"), argument);
        }
    }

    let raw = match frame.raw() {
        Ok(raw) => raw,
        // A suspended state machine has no variables but its fields.
        Err(_) if frame.is_awaiting => return Ok(found.sorted()),
        Err(cause) => return Err(cause),
    };
    match frame.module.pdb() {
        Some(pdb) => {
            for (slot, name) in pdb.locals(frame.method, frame.offset)? {
                found.add_named(&name, frame.local(slot), 0);
            }
        }
        // A state machine's own locals are its plumbing.
        None if frame.machine().is_some() => {}
        None => {
            for slot in 0..frame
                .target
                .omissions
                .or_empty("the locals", raw.local_count())
            {
                found.add(&format!("V_{slot}"), frame.local(slot));
            }
        }
    }
    Ok(found.sorted())
}

struct Found<'a> {
    frame: &'a Frame,
    variables: Vec<(String, Value)>,
}

impl Found<'_> {
    /// A later variable hides an earlier one: a closure's copy of a parameter is the one that the code uses.
    fn add(&mut self, name: &str, value: Value) {
        match self.variables.iter_mut().find(|(own, _)| own == name) {
            Some((_, earlier)) => *earlier = value,
            None => self.variables.push((name.to_owned(), value)),
        }
    }

    fn add_named(&mut self, name: &str, value: Value, depth: u32) {
        match generated::variable(name) {
            VariableName::Written(name) => self.add(name, value),
            VariableName::Hoisted(name, slot) if self.is_in_scope(slot) => self.add(name, value),
            // A lambda's state machine has the closure for its `this`.
            VariableName::This if !value.ty().is_ok_and(|ty| is_closure(&ty.generic_name)) => {
                self.add("this", value)
            }
            VariableName::This | VariableName::Closure => self.add_fields(&value, depth + 1),
            VariableName::Hoisted(..) | VariableName::Generated => {}
        }
    }

    fn add_fields(&mut self, holder: &Value, depth: u32) {
        match holder.is_null() {
            Ok(false) if depth < MAX_CLOSURE_DEPTH => {
                let mut fields = self
                    .frame
                    .target
                    .omissions
                    .or_empty("the captured variables", holder.fields());
                fields.sort_by_key(|(field, _)| {
                    depth == 0 && generated::variable(&field.name) == VariableName::Closure
                });
                fields
                    .into_iter()
                    .for_each(|(field, value)| self.add_named(&field.name, value, depth));
            }
            Ok(_) => {}
            // Shown with the reason why it cannot be read.
            Err(_) => self.add("(captured variables)", holder.clone()),
        }
    }

    fn is_in_scope(&self, slot: usize) -> bool {
        let scopes = self
            .frame
            .module
            .pdb()
            .and_then(|pdb| pdb.hoisted_scopes(self.frame.method).ok())
            .unwrap_or_default();
        scopes
            .get(slot)
            .is_none_or(|scope| scope.contains(&self.frame.offset))
    }

    fn sorted(mut self) -> Vec<(String, Value)> {
        self.variables.sort_by_key(|(name, _)| name != "this");
        self.variables
    }
}

fn is_closure(reflection_name: &str) -> bool {
    reflection_name
        .rsplit('+')
        .next()
        .is_some_and(generated::is_generated_type)
}
