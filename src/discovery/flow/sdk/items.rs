//! Making tools, prompts and resources, and reading off what a server will list for one.

use std::collections::BTreeMap;
use std::collections::hash_map;
use std::rc::Rc;

use super::kind_of;
use super::protocol::copied_input;
use crate::discovery::flow::domain::{
    Descriptor, Facet, Function, Implementation, Object, ObjectId, Role, Value,
};
use crate::discovery::flow::framework::{Call, class_name, has_effects};
use crate::discovery::flow::interpreter::{Dispatch, Machine};
use crate::discovery::flow::{
    Cause, Definition, Gap, Listed, Property, Scope, Services, Setting, Site, Variability,
};
use crate::discovery::model::Kind;
use crate::discovery::reflection::{Callee, Method, is_sdk};

/// The field in which a `DelegatingMcpServerTool` or its kin keeps the item that it wraps.
const INNER: &str = "inner";
/// How many wrappers around one item are followed.
const MAX_WRAPPERS: usize = 16;
/// The options whose objects the SDK puts into the item as they are, so that a later change to one shows.
const SHARED: [Property; 2] = [Property::Meta, Property::Icons];

fn shared_field(property: Property) -> String {
    format!("shared {}", property.name())
}

/// The getter of what an item of this kind lists.
fn protocol_getter(kind: Kind) -> &'static str {
    match kind {
        Kind::Tool => "get_ProtocolTool",
        Kind::Prompt => "get_ProtocolPrompt",
        Kind::Resource => "get_ProtocolResourceTemplate",
    }
}

impl Machine<'_> {
    pub(super) fn item_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.is_constructor()
            && (call.class.ends_with("CreateOptions")
                || matches!(call.class, "Icon" | "Implementation" | "ToolAnnotations"))
        {
            return Some(self.new_object(Role::Data, &call.callee.owner));
        }
        if call.is_constructor() && matches!(call.class, "Tool" | "Prompt") {
            let kind = if call.class == "Tool" {
                Kind::Tool
            } else {
                Kind::Prompt
            };
            let plain =
                Definition::plain(kind, self.site().method, self.conditions.serializer.clone());
            return Some(Value::Facet(
                Facet::Protocol,
                self.new_item(Rc::new(Definition {
                    is_handwritten: true,
                    ..plain
                }))
                .id()?,
            ));
        }
        let is_item_class = kind_of(&call.callee.owner).is_some()
            || call.class.starts_with("DelegatingMcpServer")
            || call.class == "IMcpServerPrimitive";
        let this = call.values.first().filter(|_| is_item_class)?;
        if call.name == "Create" {
            return Some(self.create(kind_of(&call.callee.owner)?, this, call.values.last()?));
        }
        match self.state.object(this).map(|object| object.role.clone()) {
            Some(Role::Item(definition)) => self.item_property(call, this.id()?, &definition),
            Some(Role::Instance) if call.name.starts_with("get_") => {
                let inner = self
                    .property(this, INNER)
                    .filter(|inner| *inner != Value::Null)?;
                Some(self.call(call.callee, vec![inner], Dispatch::Virtual))
            }
            // What is read of an item that is not known is not known either, and changes nothing.
            _ => call.name.starts_with("get_").then_some(Value::Unknown),
        }
    }

    /// The constructor of an item's base class.
    pub fn construct_item_base(
        &mut self,
        callee: &Callee,
        this: &Value,
        arguments: &[Value],
    ) -> Option<()> {
        match arguments {
            _ if !is_sdk(callee.owner.home()) => return None,
            [inner] if class_name(&callee.owner).starts_with("DelegatingMcpServer") => {
                self.set_property(this, INNER, inner.clone())
            }
            [] if kind_of(&callee.owner).is_some() => {}
            _ => return None,
        }
        Some(())
    }

    fn create(&mut self, kind: Kind, source: &Value, options: &Value) -> Value {
        let method = match source {
            Value::Method(method) => method,
            Value::Delegate(calls) if calls.len() == 1 => match &calls[0].function {
                Function::Own(method) => method,
                Function::External(_) => return Value::Unknown,
            },
            _ => return Value::Unknown,
        };
        // Each name that it may get makes another item.
        let names = if *options == Value::Null {
            Value::Null
        } else {
            self.property(options, Property::Name.name())
        };
        self.for_each(&names, |machine, name| {
            let definition = Rc::new(machine.definition(kind, method, options, name));
            machine.startup().created.push(definition.clone());
            let item = machine.new_item(definition);
            for property in SHARED.into_iter().filter(|_| *options != Value::Null) {
                machine.set_property(
                    &item,
                    &shared_field(property),
                    machine.property(options, property.name()),
                );
            }
            item
        })
    }

    fn definition(
        &mut self,
        kind: Kind,
        method: &Method,
        options: &Value,
        name: &Value,
    ) -> Definition {
        let object = self
            .state
            .object(options)
            .filter(|object| !object.has_escaped)
            .cloned();
        let mut definition = Definition {
            kind,
            method: method.clone(),
            is_handwritten: false,
            options: BTreeMap::new(),
            has_unknown_options: object.is_none() && *options != Value::Null,
            serializer: self.serializer(&Value::Null),
            services: (object.is_none() && *options != Value::Null)
                .then(|| Rc::new(Services::unknown())),
        };
        for (field, value) in object
            .iter()
            .flat_map(|object| object.fields.iter())
            .filter(|(_, value)| **value != Value::Null)
        {
            match (&**field, Property::named(field)) {
                ("SerializerOptions", _) => definition.serializer = self.serializer(value),
                ("Services", _) => definition.services = Some(self.services_given(value)),
                (_, Some(Property::Name)) if *name == Value::Null => {}
                (_, Some(property)) => {
                    let value = if property == Property::Name {
                        name
                    } else {
                        value
                    };
                    definition
                        .options
                        .insert(property, self.setting_of(value, property.is_flag()));
                }
                (_, None) => definition.has_unknown_options = true,
            }
        }
        definition
    }

    fn services_given(&mut self, provider: &Value) -> Rc<Services> {
        self.provider_of(provider).map_or_else(
            || Rc::new(Services::unknown()),
            |provider| self.services_in(provider),
        )
    }

    /// What `WithTools` and its kin make of a marked method when the container asks.
    pub fn marked_item(
        &mut self,
        kind: Kind,
        method: &Method,
        serializer_options: &Value,
        provider: &Value,
    ) -> Value {
        let definition = Definition {
            serializer: self.serializer(serializer_options),
            services: Some(self.services_given(provider)),
            ..Definition::plain(kind, method.clone(), self.conditions.serializer.clone())
        };
        self.new_item(Rc::new(definition))
    }

    fn new_item(&mut self, definition: Rc<Definition>) -> Value {
        Value::Object(self.allocate(Object::new(Role::Item(definition), None)))
    }

    /// A value as a setting. A flag is a `bool` or a `bool?`.
    pub(super) fn setting_of(&self, value: &Value, is_flag: bool) -> Setting {
        let json = |each: &Value| match each {
            Value::Int(number) if is_flag => Some((*number != 0).into()),
            _ => self.json(each),
        };
        let constants: Vec<Option<serde_json::Value>> =
            value.alternatives().iter().map(json).collect();
        let variability = match &constants[..] {
            all if all.iter().any(Option::is_none) => Some(Variability::Computed),
            all if all.iter().any(|each| *each != all[0]) => Some(Variability::Conditional),
            _ => None,
        };
        // A prediction that the server may never send must not give a secret away.
        let is_safe = |json: &serde_json::Value| {
            variability.is_none()
                || !self
                    .conditions
                    .scenario
                    .is_some_and(|scenario| scenario.is_revealed_by(json))
        };
        Setting {
            value: constants
                .into_iter()
                .flatten()
                .rfind(|json| !json.is_null() && is_safe(json)),
            variability,
        }
    }

    /// Notes what a descriptor registers, for the rule that finds what nothing does.
    pub fn note_registration(&mut self, descriptor: &Descriptor) {
        match &descriptor.implementation {
            Implementation::Marked { kind, method, .. } => {
                let definition = Definition::plain(
                    *kind,
                    Method::clone(method),
                    self.conditions.serializer.clone(),
                );
                self.startup().registered.push(Rc::new(definition));
            }
            Implementation::Instance(item) => self.note_item(item, &descriptor.site),
            _ => {}
        }
    }

    pub(super) fn note_item(&mut self, item: &Value, site: &Site) {
        for each in item.alternatives() {
            let Some((id, object)) = each.id().zip(self.state.object(each)) else {
                continue;
            };
            let definition = if let Role::Item(definition) = &object.role {
                Some(definition.clone())
            } else {
                None
            };
            if let hash_map::Entry::Vacant(first_site) = self.registry.sites.entry(id) {
                first_site.insert(site.clone());
                self.startup().registered.extend(definition);
            }
        }
    }

    /// The items that the SDK made and that a value in a collection may list, or else why that is not known.
    pub(super) fn listed_as(
        &mut self,
        kind: Kind,
        value: &Value,
    ) -> Vec<Result<(ObjectId, bool), Gap>> {
        let site = value
            .id()
            .and_then(|id| self.registry.sites.get(&id).cloned())
            .unwrap_or_else(|| self.site());
        let gap = |cause| {
            Err(Gap {
                scope: Scope::Membership(kind),
                cause,
                site: site.clone(),
            })
        };
        let role = self.state.object(value).map(|object| object.role.clone());
        // Wrappers that may each hold several others lead to ever more items.
        self.steps += 1 + self.nesting;
        match (value, role) {
            _ if self.nesting > 0 && self.stops_at_limit() => vec![gap(Cause::OwnClass)],
            (Value::OneOf(all), _) => all
                .iter()
                .flat_map(|each| self.listed_as(kind, each))
                .collect(),
            (Value::Null, _) => Vec::new(),
            (Value::Gap(gap), _) => vec![Err(Gap::clone(gap))],
            (Value::Object(id), Some(Role::Item(_))) => vec![Ok((*id, false))],
            (_, Some(Role::Instance)) => {
                let overrides_resource = self.class_of(value).is_some_and(|class| {
                    class
                        .lineage()
                        .any(|own| own.methods_named("get_ProtocolResource").count() > 0)
                });
                // The SDK asks many times. The first call may fill a cache, and the later ones must change nothing.
                self.call_by_name(value, protocol_getter(kind), &[]);
                let before = self.state.heap.clone();
                let listed = match self.call_by_name(value, protocol_getter(kind), &[]) {
                    _ if overrides_resource || has_effects(&before, &self.state.heap) => {
                        vec![gap(Cause::OwnClass)]
                    }
                    Some(protocol) => {
                        let item = |each: &Value| match each {
                            Value::Facet(Facet::Protocol | Facet::ProtocolTemplate, id) => {
                                Ok((*id, true))
                            }
                            _ => gap(Cause::OwnClass),
                        };
                        protocol.alternatives().iter().map(item).collect()
                    }
                    None => match self
                        .state
                        .object(value)
                        .map(|object| object.fields.get(INNER).clone())
                    {
                        Some(inner) if inner != Value::Null && self.nesting < MAX_WRAPPERS => {
                            self.nesting += 1;
                            let listed = self.listed_as(kind, &inner);
                            self.nesting -= 1;
                            listed
                        }
                        _ => vec![gap(Cause::OwnClass)],
                    },
                };
                for (id, _) in listed.iter().flatten() {
                    self.registry
                        .sites
                        .entry(*id)
                        .or_insert_with(|| site.clone());
                }
                listed
                    .into_iter()
                    .map(|each| each.map(|(id, _)| (id, true)))
                    .collect()
            }
            _ => vec![gap(Cause::UnknownItems)],
        }
    }

    /// What the server lists for one of the SDK's items.
    pub(super) fn read_item(
        &self,
        id: ObjectId,
        is_wrapped: bool,
        is_certain: bool,
    ) -> Option<Listed> {
        let object = self.state.heap.get(id)?;
        let Role::Item(definition) = &object.role else {
            return None;
        };
        let mut edits = self.edits_of(object, definition);
        for property in SHARED {
            let shared = object.fields.get(&shared_field(property));
            if *shared != Value::Null
                && definition
                    .options
                    .get(&property)
                    .is_some_and(|given| *given != self.setting_of(shared, false))
            {
                edits.entry(property).or_insert_with(Setting::computed);
            }
        }
        let input_from = copied_input(object);
        if input_from.is_some() {
            edits.remove(&Property::InputSchema);
        }
        Some(Listed {
            input_from,
            definition: definition.clone(),
            is_certain,
            site: self
                .registry
                .sites
                .get(&id)
                .cloned()
                .unwrap_or_else(|| self.site()),
            edits,
            is_wrapped,
            escape: self.escape_of(id, Scope::Items(definition.kind)),
        })
    }
}
