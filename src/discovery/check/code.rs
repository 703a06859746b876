//! The rules that need facts from the code.

use std::collections::BTreeMap;

use super::{Check, listed};
use crate::discovery::model::{Capability, List, Role};

pub fn duplicate_name(check: &mut Check<'_>) {
    let facts = &check.server.facts;
    // Without start-up code, two classes need not be meant for one server.
    let class = |method: &str| method.rsplit_once('.').map(|(class, _)| class.to_owned());
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for (list, key, place) in &facts.hidden {
        let first = facts
            .origins
            .get(&(*list, key.clone()))
            .map(|origin| &origin.place.method);
        if facts.has_startup || first.is_some_and(|first| class(first) == class(&place.method)) {
            by_key.entry((list, key, first)).or_default().push(place);
        }
    }
    for ((list, key, first), hidden) in by_key {
        let methods: Vec<_> = hidden.iter().map(|place| place.method.clone()).collect();
        let first = first.map_or_else(
            || "an earlier method".to_owned(),
            |method| format!("`{method}`"),
        );
        let message = format!(
            "{} `{key}` is {first}, so {} of the same {} is dropped",
            list.noun(),
            listed(&methods),
            list.key_field().name()
        );
        check.report(Some(key), methods, message, hidden[0].source.as_ref());
    }
}

/// The names in a URI template, each with its operator.
pub(super) fn variables(template: &str) -> impl Iterator<Item = (&str, &str)> {
    template
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split('}').next())
        .flat_map(|expression| {
            let (operator, names) = expression.split_at(usize::from(
                expression.starts_with(['+', '#', '.', '/', ';', '?', '&']),
            ));
            names
                .split(',')
                .filter_map(move |name| Some((operator, name.split([':', '*']).next()?.trim())))
        })
}

pub fn template_parameter_mismatch(check: &mut Check<'_>) {
    for (item, origin) in check
        .origins()
        .filter(|(item, _)| matches!(item.list, List::Resources | List::ResourceTemplates))
    {
        let variables: Vec<_> = variables(item.key())
            .map(|(_, name)| name.to_owned())
            .collect();
        let spare: Vec<_> = variables
            .iter()
            .filter(|name| origin.parameters.iter().all(|each| each.name != **name))
            .cloned()
            .collect();
        let unbound = origin.parameters.iter().filter(|each| {
            matches!(each.role, Role::Given { is_required, .. } if is_required || !spare.is_empty())
                && !variables.contains(&each.name)
        });
        let and = if spare.is_empty() {
            String::new()
        } else {
            format!(", and no parameter for {}", listed(&spare))
        };
        check.about(
            item,
            unbound.map(|each| each.name.clone()),
            &format!("has no variable for the parameter {{}}{and}"),
        );
    }
}

pub fn throws_at_startup(check: &mut Check<'_>) {
    for (item, origin) in check
        .origins()
        .filter(|(_, origin)| !origin.throws.is_empty())
    {
        check.say(
            item,
            &format!("cannot be built: {}", origin.throws.join("; ")),
        );
    }
}

pub fn tool_not_registered(check: &mut Check<'_>) {
    for class in &check.server.facts.unregistered {
        let methods: Vec<_> = class
            .methods
            .iter()
            .map(|place| place.method.clone())
            .collect();
        let why = match class.lacks_mark {
            true => format!(
                "the assembly's search skips `{}`, which has no [McpServer{}Type]",
                class.class,
                class.kind.name()
            ),
            false => format!(
                "nothing registers the {}s of `{}`",
                class.kind.name().to_lowercase(),
                class.class
            ),
        };
        let message = format!("{why}, so no client sees {}", listed(&methods));
        check.report(
            Some(&class.class),
            methods,
            message,
            class.methods[0].source.as_ref(),
        );
    }
}

pub fn registration_adds_nothing(check: &mut Check<'_>) {
    for (kind, searched, place) in &check.server.facts.empty_registrations {
        check.at(
            place,
            Some(searched),
            format!(
                "this searches `{searched}` for {}s, and finds none",
                kind.name().to_lowercase()
            ),
        );
    }
}

fn with_role(check: &mut Check<'_>, role: Role, text: &str) {
    for (item, origin) in check.origins() {
        let parameters = origin.parameters.iter().filter(|each| each.role == role);
        check.about(
            item,
            parameters.map(|each| format!("{} {}", each.type_name, each.name)),
            text,
        );
    }
}

pub fn service_in_schema(check: &mut Check<'_>) {
    with_role(
        check,
        Role::Unregistered,
        "asks the caller for {}, since nothing registers such a service",
    );
}

pub fn argument_taken_by_di(check: &mut Check<'_>) {
    with_role(
        check,
        Role::Claimed,
        "never gets {} from the caller, since the container claims that type",
    );
}

pub fn stdout_logging(check: &mut Check<'_>) {
    let facts = &check.server.facts;
    if let Some(place) = facts.stdio.as_ref().filter(|_| facts.logs_to_stdout) {
        check.at(
            place,
            None,
            format!(
                "`{}` serves over stdio, and the host's console logger writes to stdout",
                place.method
            ),
        );
    }
}

pub fn stdout_write(check: &mut Check<'_>) {
    let facts = &check.server.facts;
    if facts.stdio.is_none() || facts.redirects_stdout {
        return;
    }
    if let Some(first) = facts.early_writes.first() {
        check.at(
            first,
            None,
            format!(
                "`{}` writes to stdout on the way to serving over stdio",
                first.method
            ),
        );
    }
    // One line of code is one finding, however many items reach it.
    let mut by_line = BTreeMap::<_, Vec<_>>::new();
    for (item, origin) in check.origins() {
        for reach in origin
            .reaches
            .iter()
            .filter(|reach| reach.capability == Capability::Stdout)
        {
            by_line
                .entry((
                    reach.chain.iter().nth_back(1),
                    reach.source.as_ref().map(|at| at.line),
                ))
                .or_default()
                .push((item, reach));
        }
    }
    for reached in by_line.into_values() {
        let ((item, reach), keys) = (
            reached[0],
            reached
                .iter()
                .map(|(item, _)| item.key().to_owned())
                .collect::<Vec<_>>(),
        );
        let others = if keys.len() > 1 {
            format!(". So can {}", listed(&keys[1..]))
        } else {
            String::new()
        };
        let message = format!(
            "{} can write to stdout: {}{others}",
            item.title(),
            reach.chain.join(" → ")
        );
        check.report(Some(item.key()), keys, message, reach.source.as_ref());
    }
}

pub fn json_metadata_missing(check: &mut Check<'_>) {
    for (item, origin) in check.origins() {
        check.about(
            item,
            origin.lacks_metadata.clone(),
            "needs JSON metadata for {}, since reflection is off",
        );
    }
}

pub fn enum_as_number(check: &mut Check<'_>) {
    for (item, origin) in check.origins().filter(|(item, _)| item.list == List::Tools) {
        check.about(
            item,
            origin.numeric_enums.clone(),
            "shows {} as a number, since its serializer options have no converter for enums",
        );
    }
}

pub fn authorize_not_enforced(check: &mut Check<'_>) {
    let facts = &check.server.facts;
    let effect = if facts.stdio.is_some() {
        "over stdio it runs unprotected"
    } else {
        "its list fails"
    };
    for (item, _) in check.origins().filter(|(_, origin)| {
        origin.has_authorize && facts.has_startup && !facts.has_authorization_filters
    }) {
        check.say(
            item,
            &format!("has [Authorize], but nothing calls AddAuthorizationFilters, so {effect}"),
        );
    }
}
