//! What C# knows of a member's type and its signature does not: the names of tuple elements, and `dynamic`.

use std::sync::Arc;

use super::Assembly;
use crate::metadata::Result;
use crate::metadata::ecma::{Token, Value};

/// The two lists by which the compiler completes a signature. Each follows the type's parts, outermost first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TypeAttributes {
    /// One entry for each element of each tuple. It is empty if no element has a name.
    pub tuple_names: Vec<Option<String>>,
    /// One entry for each part, and before it one for a `ref` and for each custom modifier. Entries that are
    /// missing at the end are false.
    pub dynamic_flags: Vec<bool>,
}

impl Assembly {
    /// Reads the lists from the attributes of a field, a parameter or a return value.
    pub fn type_attributes(self: &Arc<Self>, owner: Token) -> Result<TypeAttributes> {
        let mut attributes = TypeAttributes::default();
        if let Some(names) = self.list_in(owner, "TupleElementNamesAttribute")? {
            let name_of = |name: &Value| name.as_str().map(str::to_owned);
            attributes.tuple_names = names.iter().map(name_of).collect();
        }
        if let Some(flags) = self.list_in(owner, "DynamicAttribute")? {
            attributes.dynamic_flags = flags
                .iter()
                .map(|flag| *flag == Value::Bool(true))
                .collect();
            // With no list, the attribute says that the type as a whole is `dynamic`.
            if flags.is_empty() {
                attributes.dynamic_flags.push(true);
            }
        }
        Ok(attributes)
    }

    /// The array that one of the compiler's attributes holds. Gives `None` if the owner lacks the attribute.
    fn list_in(self: &Arc<Self>, owner: Token, name: &str) -> Result<Option<Vec<Value>>> {
        let Some(attribute) = self.compiler_attribute(owner, name)? else {
            return Ok(None);
        };
        Ok(Some(match self.first_argument(attribute)? {
            Some(Value::Array(items)) => items,
            _ => Vec::new(),
        }))
    }
}
