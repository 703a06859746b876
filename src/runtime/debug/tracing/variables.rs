//! The arguments of a traced call, and the changes in its variables from one statement to the next.

use anyhow::Result;

use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::inspect::declarations::{Origin, Variable};
use crate::runtime::inspect::{Frame, locals};
use crate::runtime::recording::Assignment;
use crate::runtime::values::{Memento, Value, changes_in_parts, summary};

const THIS: &str = "this";
/// The most changes that are given for one statement.
const MAX_CHANGES: usize = 10;

/// The names and values of the parameters of a call that is at its start.
pub fn arguments(frame: &Frame) -> Result<Vec<Assignment>> {
    let names = match frame.machine() {
        Some(machine) => parameters_of_machine(&machine)?,
        None => locals::parameter_names(frame)?,
    };
    let mut variables = locals::variables(frame)?;
    variables.retain(|(name, _)| names.contains(name));
    Ok(variables
        .into_iter()
        .map(|(name, value)| (name, summary(&value)))
        .collect())
}

fn parameters_of_machine(machine: &Value) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (field, _) in machine.fields()? {
        if let VariableName::Written(name) = generated::variable(&field.name) {
            names.push(name.to_owned());
        }
    }
    Ok(names)
}

/// The object that the programmer calls `this` in a frame.
pub fn this_of(frame: &Frame) -> Result<Option<Value>> {
    let mut variables = locals::variables(frame)?.into_iter();
    Ok(variables
        .find(|(name, _)| name == THIS)
        .map(|(_, value)| value))
}

/// Those of a frame's variables that can still be read once it has returned: objects, and what a closure holds.
pub fn lasting_variables(frame: &Frame) -> Result<Vec<(String, Value)>> {
    let (variables, closures) = locals::variables_and_closures(frame)?;
    let lasting = |variable: Variable| {
        let value = match &variable.origin {
            Origin::Slot(_) => variable.value.pinned().ok()?,
            Origin::Field(owner, field) => {
                let is_holder = |closure: &&Value| closure.ty().is_ok_and(|ty| ty == *owner);
                let closure = closures.iter().find(is_holder)?;
                closure.pinned().ok()?.instance_field(owner, field)
            }
        };
        Some((variable.name, value))
    };
    Ok(variables.into_iter().filter_map(lasting).collect())
}

/// What a call's variables and the fields of its `this` held at one moment.
pub struct Variables(Vec<(String, Memento)>);

impl Variables {
    pub fn of(frame: &Frame) -> Result<Self> {
        Ok(Self::named(&locals::variables(frame)?))
    }

    pub fn named(variables: &[(String, Value)]) -> Self {
        let mut all = Vec::new();
        for (name, value) in variables {
            if name == THIS {
                all.extend(Self::of_this(value).0);
            } else {
                all.push((name.clone(), Memento::of(value)));
            }
        }
        Self(all)
    }

    fn of_this(this: &Value) -> Self {
        let Some(fields) = Memento::of_each_field(this) else {
            return Self(vec![(THIS.to_owned(), Memento::of(this))]);
        };
        let named = fields
            .into_iter()
            .map(|(label, field)| (format!("{THIS}.{label}"), field));
        Self(named.collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| own == name)
    }

    /// What has changed since an earlier moment. The variables in `assigned` are given even if they hold what they
    /// held, since a result of 0 or null would otherwise not show.
    pub fn changes_since(&self, earlier: &Self, assigned: &[String]) -> Vec<Assignment> {
        let mut changes = Vec::new();
        for variable in &self.0 {
            let (name, now) = variable;
            if assigned.contains(name) {
                changes.push((name.clone(), now.line()));
            } else {
                changes.extend(changes_in_parts(
                    &earlier.0,
                    std::slice::from_ref(variable),
                    "",
                ));
            }
        }
        if changes.len() > MAX_CHANGES {
            let more = changes.len() - MAX_CHANGES;
            changes.truncate(MAX_CHANGES);
            changes.push(("…".to_owned(), format!("({more} more have changed)")));
        }
        changes
    }
}
