//! Reports the parameters of a resource that no variable of its template fills.
//! An optional parameter counts only if the template also has a variable that fills no parameter.

use indoc::indoc;

use crate::discovery::check::checker::{Checker, quoted_list};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::uri_template;
use crate::discovery::model::{Level, List, MethodParameter, ParameterRole};

pub const RULE: Rule = Rule {
    name: "template-parameter-mismatch",
    code: "MCPD1011",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: false,
    sources: &[],
    reason: "A URI template's variables are bound to parameters by name. A mismatch shows only \
        when the resource is read.",
    failing: indoc! {r#"
        [McpServerResource(UriTemplate = "notes://{id}", MimeType = "text/plain")]
        public static string Note(string name) => name;
    "#},
    passing: indoc! {r#"
        [McpServerResource(UriTemplate = "notes://{id}", MimeType = "text/plain")]
        public static string Note(string id) => id;
    "#},
    fix: "Give the `{variable}` in `UriTemplate` and the method's parameter the same name.",
    run: Runs::OnServer(run),
};

fn run(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        if !matches!(item.list, List::Resources | List::ResourceTemplates) {
            continue;
        }
        let variables = uri_template::variables(item.key());
        let unused_variables: Vec<String> = variables
            .iter()
            .filter(|variable| {
                origin
                    .parameters
                    .iter()
                    .all(|each| each.name != variable.name)
            })
            .map(|variable| variable.name.to_owned())
            .collect();
        let needs_variable = |parameter: &&MethodParameter| match parameter.role {
            ParameterRole::Given { is_required, .. } => is_required || !unused_variables.is_empty(),
            _ => false,
        };
        let unfilled_parameters = origin
            .parameters
            .iter()
            .filter(needs_variable)
            .filter(|parameter| variables.iter().all(|each| each.name != parameter.name))
            .map(|parameter| parameter.name.clone());

        let mut predicate = "has no variable for the parameter {}".to_owned();
        if !unused_variables.is_empty() {
            predicate += ", and no parameter for ";
            predicate += &quoted_list(&unused_variables);
        }
        let reported = checker.report_places(item, unfilled_parameters, &predicate);
        if unused_variables.is_empty() {
            reported.with_fix("Add a `{variable}` of the parameter's name to `UriTemplate`, or give the parameter a default.");
        }
    }
}
