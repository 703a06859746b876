//! The rules that need facts from the code.

use std::collections::BTreeMap;

use super::checker::{CheckedItem, Checker, Violation, quoted_list};
use super::uri_template;
use crate::discovery::model::{
    Capability, CodeLocation, List, MethodParameter, ParameterRole, Reach,
};

/// Reports the methods that are not listed, because an earlier method has the same name or URI.
pub fn duplicate_name(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    let listed_method = |list: List, key: &str| {
        let origin = facts.origins.get(&(list, key.to_owned()))?;
        Some(origin.location.method.as_str())
    };
    let mut hidden_by_key = BTreeMap::<(List, &str), Vec<&CodeLocation>>::new();
    for hidden in &facts.hidden {
        let is_in_same_class = listed_method(hidden.list, &hidden.key)
            .is_some_and(|listed| class_of(listed) == class_of(&hidden.location.method));
        // Without start-up code, two classes need not be meant for one server.
        if facts.has_startup || is_in_same_class {
            let locations = hidden_by_key.entry((hidden.list, &hidden.key)).or_default();
            locations.push(&hidden.location);
        }
    }
    for ((list, key), locations) in hidden_by_key {
        let methods: Vec<_> = locations.iter().map(|each| each.method.clone()).collect();
        let listed = match listed_method(list, key) {
            Some(method) => format!("`{method}`"),
            None => "an earlier method".to_owned(),
        };
        let message = format!(
            "{} `{key}` is {listed}, so {} of the same {} is dropped",
            list.noun(),
            quoted_list(&methods),
            list.key_field().name()
        );
        checker.report(Violation {
            item: Some(key),
            places: methods,
            message,
            source: locations[0].source.as_ref(),
        });
    }
}

/// The `Namespace.Class` of a `Namespace.Class.Method`.
fn class_of(method: &str) -> Option<&str> {
    method.rsplit_once('.').map(|(class, _)| class)
}

/// Reports the parameters of a resource that no variable of its template fills.
/// An optional parameter counts only if the template also has a variable that fills no parameter.
pub fn template_parameter_mismatch(checker: &mut Checker<'_>) {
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
        checker.report_places(item, unfilled_parameters, &predicate);
    }
}

/// Reports the items that the SDK cannot build.
pub fn throws_at_startup(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        if !origin.throws.is_empty() {
            let predicate = format!("cannot be built: {}", origin.throws.join("; "));
            checker.report_item(item, &predicate);
        }
    }
}

/// Reports the classes whose marked methods no registration finds.
pub fn tool_not_registered(checker: &mut Checker<'_>) {
    for class in &checker.facts.unregistered {
        let name = &class.name;
        let kind = class.kind.name();
        let cause = if class.lacks_mark {
            format!("the assembly's search skips `{name}`, which has no [McpServer{kind}Type]")
        } else {
            format!("nothing registers the {}s of `{name}`", kind.to_lowercase())
        };
        let methods: Vec<_> = class
            .methods
            .iter()
            .map(|each| each.method.clone())
            .collect();
        checker.report(Violation {
            item: Some(name),
            message: format!("{cause}, so no client sees {}", quoted_list(&methods)),
            places: methods,
            source: class.methods[0].source.as_ref(),
        });
    }
}

/// Reports the registrations that find no marked method.
pub fn registration_adds_nothing(checker: &mut Checker<'_>) {
    for registration in &checker.facts.empty_registrations {
        let searched = &registration.searched;
        let kind = registration.kind.name().to_lowercase();
        let message = format!("this searches `{searched}` for {kind}s, and finds none");
        checker.report_code(&registration.location, Some(searched), message);
    }
}

/// Reports the parameters that look like services, and that nothing registers.
pub fn service_in_schema(checker: &mut Checker<'_>) {
    let predicate = "asks the caller for {}, since nothing registers such a service";
    report_parameters(checker, ParameterRole::Unregistered, predicate);
}

/// Reports the parameters that are meant for the caller, and that the container claims.
pub fn argument_taken_by_di(checker: &mut Checker<'_>) {
    let predicate = "never gets {} from the caller, since the container claims that type";
    report_parameters(checker, ParameterRole::Claimed, predicate);
}

/// Reports each item's parameters that have this role. In `predicate`, `{}` stands for them.
fn report_parameters(checker: &mut Checker<'_>, role: ParameterRole, predicate: &str) {
    for (item, origin) in checker.origins() {
        let parameters = origin.parameters.iter().filter(|each| each.role == role);
        let declarations = parameters.map(|each| format!("{} {}", each.type_name, each.name));
        checker.report_places(item, declarations, predicate);
    }
}

/// Reports a stdio server whose host logs to standard output.
pub fn stdout_logging(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    if facts.logs_to_stdout
        && let Some(location) = &facts.stdio
    {
        let message = format!(
            "`{}` serves over stdio, and the host's console logger writes to stdout",
            location.method
        );
        checker.report_code(location, None, message);
    }
}

/// Reports the writes to standard output in a stdio server: the first in its start-up code, and each in its items.
pub fn stdout_write(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    if facts.stdio.is_none() || facts.redirects_stdout {
        return;
    }
    if let Some(first) = facts.early_writes.first() {
        let message = format!(
            "`{}` writes to stdout on the way to serving over stdio",
            first.method
        );
        checker.report_code(first, None, message);
    }

    // One line of code is one finding, however many items reach that line.
    let mut writers_by_line = BTreeMap::<_, Vec<_>>::new();
    for (item, origin) in checker.origins() {
        for reach in &origin.reaches {
            if reach.capability == Capability::Stdout {
                let calling_method = reach.chain.iter().nth_back(1);
                let line = reach.source.as_ref().map(|source| source.line);
                let writers = writers_by_line.entry((calling_method, line)).or_default();
                writers.push((item, reach));
            }
        }
    }
    for writers in writers_by_line.into_values() {
        checker.report(stdout_violation(&writers));
    }
}

/// The finding for the items that reach one write to standard output. It shows the first item's chain of calls.
fn stdout_violation<'a>(writers: &[(CheckedItem<'a>, &'a Reach)]) -> Violation<'a> {
    let (first, reach) = writers[0];
    let keys: Vec<_> = writers
        .iter()
        .map(|(item, _)| item.key().to_owned())
        .collect();
    let chain = reach.chain.join(" → ");
    let mut message = format!("{} can write to stdout: {chain}", first.title());
    if keys.len() > 1 {
        message += ". So can ";
        message += &quoted_list(&keys[1..]);
    }
    Violation {
        item: Some(first.key()),
        places: keys,
        message,
        source: reach.source.as_ref(),
    }
}

/// Reports the types that the SDK cannot serialize while reflection is off.
pub fn json_metadata_missing(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        checker.report_places(
            item,
            origin.lacks_metadata.clone(),
            "needs JSON metadata for {}, since reflection is off",
        );
    }
}

/// Reports the enums that a tool's own serializer options turn into numbers.
pub fn enum_as_number(checker: &mut Checker<'_>) {
    for tool in checker.tools() {
        if let Some(origin) = tool.origin {
            checker.report_places(
                tool,
                origin.numeric_enums.clone(),
                "shows {} as a number, since its serializer options have no converter for enums",
            );
        }
    }
}

/// Reports the items with `[Authorize]` in a server that lacks the SDK's authorization filters.
pub fn authorize_not_enforced(checker: &mut Checker<'_>) {
    let facts = checker.facts;
    if !facts.has_startup || facts.has_authorization_filters {
        return;
    }
    let effect = if facts.stdio.is_some() {
        "over stdio it runs unprotected"
    } else {
        "its list fails"
    };
    let predicate =
        format!("has [Authorize], but nothing calls AddAuthorizationFilters, so {effect}");
    for (item, origin) in checker.origins() {
        if origin.has_authorize {
            checker.report_item(item, &predicate);
        }
    }
}
