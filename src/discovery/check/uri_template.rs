//! Reads the variables of a URI template (RFC 6570).

/// The characters that may start an expression, and so change how its variables are expanded.
const OPERATORS: [char; 7] = ['+', '#', '.', '/', ';', '?', '&'];

/// One variable of a template.
#[derive(Debug, PartialEq)]
pub struct TemplateVariable<'a> {
    pub name: &'a str,
    /// Whether the variable's expression starts with an operator, as `{+path}` does.
    pub has_operator: bool,
}

/// The variables of a template, in their order.
pub fn variables(template: &str) -> Vec<TemplateVariable<'_>> {
    let mut variables = Vec::new();
    for rest in template.split('{').skip(1) {
        let expression = rest.split('}').next().unwrap_or_default();
        let after_operator = expression.strip_prefix(OPERATORS);
        for variable in after_operator.unwrap_or(expression).split(',') {
            // A modifier may follow the name, as in `{name:3}` and `{names*}`.
            let name = variable.split([':', '*']).next().unwrap_or_default();
            variables.push(TemplateVariable {
                name: name.trim(),
                has_operator: after_operator.is_some(),
            });
        }
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_and_modifiers_are_no_part_of_a_name() {
        let variable = |name, has_operator| TemplateVariable { name, has_operator };
        let expected = [
            variable("id", false),
            variable("path", true),
            variable("tags", true),
            variable("page", true),
        ];
        assert_eq!(variables("a://{id:3}/{+path}{?tags*, page}"), expected);
    }
}
