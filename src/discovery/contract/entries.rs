//! Which methods are on the lists, and how sure that is.

use std::rc::Rc;

use foldhash::HashSet;

use crate::discovery::flow::{Effect, Gap, Graph, Made, Source, Startup};
use crate::discovery::model::{Doubt, Kind, List};
use crate::discovery::reflection::{Class, Method, World, is_platform};
use crate::discovery::schema::Serializer;

pub struct Entry {
    pub kind: Kind,
    pub method: Method,
    pub made: Option<Rc<Made>>,
    pub serializer: Rc<Serializer>,
    /// A field and a reason.
    pub doubt: Option<(&'static str, String)>,
}

/// The attribute that marks a member, less `Attribute`.
pub fn mark(kind: Kind) -> &'static str {
    match kind {
        Kind::Tool => "ModelContextProtocol.Server.McpServerTool",
        Kind::Prompt => "ModelContextProtocol.Server.McpServerPrompt",
        Kind::Resource => "ModelContextProtocol.Server.McpServerResource",
    }
}

/// What a registration of this class finds.
pub fn marked_methods(class: &Class, kind: Kind) -> Vec<Method> {
    class.all_methods().into_iter().filter(|method| method.inherited_attributes().has(mark(kind))).collect()
}

/// Each class of the program that declares marked methods, with those.
pub fn marked_classes(graph: &Graph, kind: Kind) -> impl Iterator<Item = (Class, Vec<Method>)> {
    graph.modules.iter().flat_map(|module| module.classes()).filter_map(move |class| {
        let methods: Vec<_> = class.methods().filter(|method| method.attributes().has(mark(kind))).collect();
        (!methods.is_empty()).then_some((class, methods))
    })
}

/// Gives the entries in the order of their registration, and the doubts about whole lists.
pub fn collect(world: &World, graph: &Graph, startup: &Startup, standard: Rc<Serializer>) -> (Vec<Entry>, Vec<Doubt>) {
    let plain = |kind, method| Entry { kind, method, made: None, serializer: standard.clone(), doubt: None };
    let made = |made: &Rc<Made>| Entry {
        made: Some(made.clone()),
        serializer: made.serializer.clone(),
        ..plain(made.kind, made.method.clone())
    };
    let (mut entries, mut doubts) = (Vec::new(), Vec::new());
    if !startup.is_found {
        for kind in Kind::ALL {
            let classes = marked_classes(graph, kind)
                .filter(|(class, _)| Rc::ptr_eq(&class.module, &world.root) && !class.is_open());
            entries
                .extend(classes.flat_map(|(class, _)| marked_methods(&class, kind)).map(|method| plain(kind, method)));
        }
        return (entries, doubts);
    }
    let mut doubt_lists = |kind: Kind, field: &str, reason: String| {
        let doubt =
            |list: &List| Doubt { list: Some(*list), item: None, field: field.to_owned(), reason: reason.clone() };
        doubts.extend(List::of(kind).iter().map(doubt));
    };
    for event in &startup.events {
        let Effect::Register(kind, source) = &event.effect else { continue };
        let reason = || format!("{} registers it only under a condition", event.site.0.written_name());
        let doubt = (!event.is_certain).then(|| (Doubt::LISTED, reason()));
        match source {
            Source::Made(item) => entries.push(Entry { doubt, ..made(item) }),
            Source::Type(ty, serializer) => match world.own_class(ty) {
                Some(class) => entries.extend((marked_methods(&class, *kind).into_iter()).map(|method| Entry {
                    serializer: serializer.clone(),
                    doubt: doubt.clone(),
                    ..plain(*kind, method)
                })),
                None if is_platform(ty.home()) => {}
                None => doubt_lists(
                    *kind,
                    Doubt::LISTED,
                    format!("{} is registered, but {}.dll is not beside the program", ty.csharp(), ty.home()),
                ),
            },
        }
    }
    // What is certain to be registered outranks the same method behind a condition.
    let identity = |entry: &Entry| (entry.kind, entry.method.identity(), entry.method.class.ty.clone());
    let certain: HashSet<_> = entries.iter().filter(|entry| entry.doubt.is_none()).map(&identity).collect();
    entries.retain(|entry| entry.doubt.is_none() || entry.made.is_some() || !certain.contains(&identity(entry)));

    for event in &startup.events {
        let Effect::Gap(only, gap) = &event.effect else { continue };
        for kind in Kind::ALL.into_iter().filter(|kind| only.is_none_or(|only| only == *kind)) {
            let reason = explain(gap, kind, &event.site.0.written_name());
            match gap {
                Gap::Handler | Gap::Extension(_) => doubt_lists(kind, Doubt::LISTED, reason),
                Gap::Filter | Gap::Changed => doubt_lists(kind, Doubt::EVERYTHING, reason),
                Gap::Replaced => {
                    let from_container = entries
                        .iter_mut()
                        .filter(|entry| entry.kind == kind && entry.made.is_none() && entry.doubt.is_none());
                    from_container.for_each(|entry| entry.doubt = Some((Doubt::LISTED, reason.clone())));
                }
                // Beside a handler, marked methods are as likely to be left over.
                Gap::Unfollowed | Gap::Wrapped if startup.site_of(&Effect::Gap(Some(kind), Gap::Handler)).is_some() => {
                }
                Gap::Unfollowed | Gap::Wrapped | Gap::TooLong => {
                    let mut known: HashSet<_> = entries
                        .iter()
                        .filter(|entry| entry.kind == kind)
                        .map(|entry| entry.method.identity())
                        .collect();
                    let marked =
                        marked_classes(graph, kind).flat_map(|(_, methods)| methods).map(|method| plain(kind, method));
                    let guesses = startup.made.iter().filter(|item| item.kind == kind).map(made).chain(marked);
                    let doubt = Some((Doubt::EVERYTHING, reason.clone()));
                    entries.extend(
                        guesses
                            .filter(|entry| known.insert(entry.method.identity()))
                            .map(|entry| Entry { doubt: doubt.clone(), ..entry }),
                    );
                    doubt_lists(kind, Doubt::LISTED, reason);
                }
            }
        }
    }
    (entries, doubts)
}

fn explain(gap: &Gap, kind: Kind, method: &str) -> String {
    let items = format!("{}s", kind.name().to_lowercase());
    match gap {
        Gap::Handler => format!("{items} are built in code, by a list handler that {method} sets"),
        Gap::Unfollowed => format!("{items} are built in code: {method} registers what is only known when it runs"),
        Gap::Wrapped => format!("{items} are built in code: {method} registers objects of the program's own class"),
        Gap::Filter => format!("{method} adds a filter that can change the list"),
        Gap::Changed => format!("{method} takes {items} out of the server's collection"),
        Gap::Replaced => format!("{method} replaces the server's collection of {items}"),
        Gap::Extension(name) => format!("{method} gives the server's builder to {name}, whose code is not at hand"),
        Gap::TooLong => "the start-up code is too long or too deep to follow to its end".to_owned(),
    }
}
