//! Turns the gaps in what is known of the start-up code into doubts, with reasons in English.

use super::placement::Placement;
use crate::discovery::flow::{Cause, Gap, Scope, Served, Startup};
use crate::discovery::model::{Doubt, Field, Kind, List};

/// The doubts of a server that are about no single item.
pub fn doubts_of(server: &Served, startup: &Startup) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    // An item that has been given to unknown code may get any name.
    for gap in server.items.iter().filter_map(|item| item.escape.as_ref()) {
        if let Scope::Items(kind) = gap.scope {
            doubts.extend(about_lists(kind, Field::Listed, &explain(gap)));
        }
    }
    for gap in server.gaps.iter().chain(&startup.gaps) {
        let reason = explain(gap);
        match gap.scope {
            Scope::Everything => doubts.push(Doubt::about_server(Field::Everything, reason)),
            Scope::Instructions => doubts.push(Doubt::about_server(Field::Instructions, reason)),
            // `profile.rs` deals with these.
            Scope::Protocol | Scope::Identity => {}
            Scope::Membership(kind) => doubts.extend(about_lists(kind, Field::Listed, &reason)),
            Scope::Items(kind) => doubts.extend(about_lists(kind, Field::Everything, &reason)),
            Scope::Property(kind, property) => {
                let field = Placement::of(property).field();
                doubts.extend(about_lists(kind, field, &reason));
            }
        }
    }
    doubts
}

/// A doubt about each list in which items of this kind stand.
pub fn about_lists(kind: Kind, field: Field, reason: &str) -> impl Iterator<Item = Doubt> {
    let lists = List::of(kind).iter();
    lists.map(move |list| Doubt::about_list(*list, field.clone(), reason))
}

/// The kind of item that a gap is about, unless the gap is about the whole server.
pub fn kind_of(gap: &Gap) -> Option<Kind> {
    match gap.scope {
        Scope::Membership(kind) | Scope::Items(kind) | Scope::Property(kind, _) => Some(kind),
        Scope::Everything | Scope::Instructions | Scope::Protocol | Scope::Identity => None,
    }
}

/// The reason of the doubts that a gap causes.
pub fn explain(gap: &Gap) -> String {
    let method = gap.site.method.written_name();
    let items = match kind_of(gap) {
        Some(kind) => format!("{}s", kind.name().to_lowercase()),
        None => "settings".to_owned(),
    };
    match &gap.cause {
        Cause::Handler => {
            format!("{items} are built in code, by a list handler that {method} sets")
        }
        Cause::Filter => format!("{method} adds a filter that can change the list"),
        Cause::MessageFilter => {
            format!("{method} adds a message filter that can rewrite any reply")
        }
        Cause::UnknownClasses(_) => {
            format!("{method} registers the {items} of classes that are only known when it runs")
        }
        Cause::UnknownItems => {
            format!("{items} are built in code: {method} registers what is only known when it runs")
        }
        Cause::OwnClass => format!(
            "{items} are built in code: {method} registers objects of the program's own class"
        ),
        Cause::MissingClass(ty) => format!(
            "{} is registered, but {}.dll is not beside the program",
            ty.csharp(),
            ty.home()
        ),
        Cause::Escape(name) => {
            format!("{method} gives part of the server to {name}, which is not followed")
        }
        Cause::UnknownTarget => {
            format!("{method} changes the {items} of a server, in a way that cannot be followed")
        }
        Cause::Order => "what start-up code does depends on the order of a collection, \
            or on how many services the framework has"
            .to_owned(),
        Cause::ChangedQuery => {
            format!("{method} changes what a LINQ query reads while it walks that query")
        }
        Cause::NeverStarted => {
            "no path through the start-up code is seen to start a server".to_owned()
        }
        Cause::TooLong => {
            "the start-up code is too long or too deep to follow to its end".to_owned()
        }
    }
}
