//! The handlers and filters in a server's options, which are called *hooks* here, and what each puts in doubt.

use super::names::{is_known_hook, kind_in, sdk_type};
use super::options::{IS_IN_USE, OPTIONS_WITHOUT_EFFECT};
use crate::discovery::flow::domain::{Entry, Role, Value};
use crate::discovery::flow::interpreter::{Machine, methods_of};
use crate::discovery::flow::outcome::{Cause, Gap, Scope};

/// How deep the objects are nested that hold a server's handlers and filters.
const MAX_DEPTH: usize = 4;

impl Machine<'_> {
    /// Remembers where a handler or a filter was given, so that a doubt can name that method.
    pub fn note_hook_site(&mut self, callback: &Value) {
        for method in methods_of(callback) {
            let site = self.site();
            self.registry.hook_sites.entry(method).or_insert(site);
        }
    }

    /// Runs the step that a `With…Handler` or an `Add…Filter` has registered.
    pub fn add_hook(&mut self, options: &Value, property: &str, callback: &Value) {
        let is_handler = property.ends_with("Handler");
        let holder_name = if is_handler { "Handlers" } else { "Filters" };
        let holder =
            self.lazy_property(options, holder_name, Role::Settings, &sdk_type(holder_name));
        if is_handler {
            return self.set_property(&holder, property, callback.clone());
        }
        let list = self.lazy_property(&holder, property, Role::List, &sdk_type("filters"));
        self.for_alternatives(&list, |machine, list| {
            if let Some(id) = list.id() {
                machine.push_entry(id, Entry::once(callback.clone()));
            }
        });
    }

    /// What hooks and unknown properties put in doubt, in a server's options or in an object `depth` below them.
    pub(super) fn gaps_of_hooks(&mut self, holder: &Value, depth: usize) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for each in holder.alternatives() {
            match (each, self.state.object(each)) {
                (Value::Null, _) => {}
                (Value::Object(id), Some(object)) if depth < MAX_DEPTH => {
                    let fields = object.fields.clone();
                    gaps.extend(self.escape_of(*id, Scope::Everything));
                    for (name, value) in fields.assigned() {
                        gaps.extend(self.gaps_of_option(name, value, depth));
                    }
                }
                _ => gaps.push(self.gap_here(Scope::Everything, Cause::UnknownTarget)),
            }
        }
        gaps
    }

    /// What one property puts in doubt. The properties that a server is read from put nothing in doubt.
    fn gaps_of_option(&mut self, name: &str, value: &Value, depth: usize) -> Vec<Gap> {
        match name {
            "Handlers" | "Filters" | "Request" | "Message" => self.gaps_of_hooks(value, depth + 1),
            "ServerInstructions" | "ProtocolVersion" | "ServerInfo" | "Capabilities"
            | IS_IN_USE => Vec::new(),
            _ if OPTIONS_WITHOUT_EFFECT.contains(&name) || name.ends_with("Collection") => {
                Vec::new()
            }
            _ => Vec::from_iter(self.gap_of_hook(name, value)),
        }
    }

    /// What one handler, one list of filters or one unknown property puts in doubt, if anything.
    fn gap_of_hook(&mut self, property: &str, value: &Value) -> Option<Gap> {
        let is_list = property.ends_with("Filters");
        let callbacks = if is_list {
            Value::any_of(self.entries(value).into_iter().map(|entry| entry.value))?
        } else {
            value.clone()
        };
        let listed_kind = if property.starts_with("List") {
            kind_in(property)
        } else {
            None
        };
        let mut gap = match listed_kind {
            _ if !is_known_hook(property) => self.gap_here(
                Scope::Everything,
                Cause::Escape(format!("the option {property}").into()),
            ),
            Some(kind) if is_list => self.gap_here(Scope::Items(kind), Cause::Filter),
            Some(kind) => self.gap_here(Scope::Membership(kind), Cause::Handler),
            None if matches!(property, "IncomingFilters" | "OutgoingFilters") => {
                if !self.may_rewrite_messages(&callbacks) {
                    return None;
                }
                self.gap_here(Scope::Everything, Cause::MessageFilter)
            }
            None => return None,
        };
        if let Some(site) = methods_of(&callbacks)
            .iter()
            .find_map(|method| self.registry.hook_sites.get(method))
        {
            gap.site = site.clone();
        }
        Some(gap)
    }

    /// Whether message filters may change a message. One that only looks at them can stop a reply, but not change it.
    fn may_rewrite_messages(&mut self, filters: &Value) -> bool {
        let are_known = filters
            .alternatives()
            .iter()
            .all(|each| matches!(each, Value::Delegate(_)));
        let footprint = self.footprints.of(&methods_of(filters));
        !are_known
            || footprint.rewrites_messages
            || footprint.uses_reflection
            || footprint.shapes_server
    }
}
