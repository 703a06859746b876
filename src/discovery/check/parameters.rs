//! What several rules ask of the parameters of an item's method.

use super::checker::{CheckedItem, Checker};
use crate::discovery::model::{MethodParameter, ParameterRole};

/// The parameters of an item's method. An item from a saved contract has none.
pub fn parameters_of(item: CheckedItem<'_>) -> impl Iterator<Item = &MethodParameter> {
    item.origin
        .into_iter()
        .flat_map(|origin| &origin.parameters)
}

/// Reports each item's parameters that have this role. In `predicate`, `{}` stands for them.
pub fn report_parameters(checker: &mut Checker<'_>, role: ParameterRole, predicate: &str) {
    for (item, origin) in checker.origins() {
        let parameters = origin.parameters.iter().filter(|each| each.role == role);
        let declarations = parameters.map(|each| format!("{} {}", each.type_name, each.name));
        checker.report_places(item, declarations, predicate);
    }
}
