//! Making tools, prompts and resources, and reading off what a server will list for one.

use std::rc::Rc;

use serde_json::Value as Json;

use super::names::kind_of;
use super::protocol::copied_input;
use crate::discovery::declaration::{Definition, Property, Services, Setting, Variability};
use crate::discovery::flow::domain::{
    Descriptor, Facet, Function, Implementation, Object, ObjectId, Role, Value,
};
use crate::discovery::flow::framework::{Call, DONE, class_name, has_effects};
use crate::discovery::flow::interpreter::{Dispatch, Machine, declares_or_inherits};
use crate::discovery::flow::outcome::{Cause, Gap, Listed, Scope, Site};
use crate::discovery::model::Kind;
use crate::discovery::reflection::{Callee, Method, is_sdk};

/// The field in which a `DelegatingMcpServerTool`, or the like for another kind, keeps the item that it wraps.
const INNER: &str = "inner";
/// How many wrappers around one item are followed.
const MAX_WRAPPERS: usize = 16;
/// The options whose objects the SDK puts into the item as they are, so that a later change to one shows.
const SHARED: [Property; 2] = [Property::Meta, Property::Icons];

/// One of the SDK's items, as a value in a collection leads to it.
#[derive(Clone, Copy)]
pub(super) struct ItemReference {
    pub id: ObjectId,
    /// Whether the value is an object of the program's own class that stands for the item.
    pub is_wrapped: bool,
}

/// The field in which an item keeps the object that it shares with its options.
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
    /// Models the SDK's items, and the constructors of the objects that describe one.
    pub(super) fn item_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.is_constructor() {
            match call.class {
                "Tool" => return self.new_handwritten_item(Kind::Tool),
                "Prompt" => return self.new_handwritten_item(Kind::Prompt),
                class
                    if class.ends_with("CreateOptions")
                        || matches!(class, "Icon" | "Implementation" | "ToolAnnotations") =>
                {
                    return Some(self.new_object(Role::Data, &call.callee.owner));
                }
                _ => {}
            }
        }
        let kind = kind_of(&call.callee.owner);
        let is_item_class = kind.is_some()
            || call.class.starts_with("DelegatingMcpServer")
            || call.class == "IMcpServerPrimitive";
        if !is_item_class {
            return None;
        }
        let this = call.values.first()?;
        if call.name == "Create" {
            return Some(self.create(kind?, this, call.values.last()?));
        }
        let is_getter = call.gotten_property().is_some();
        match self.state.object(this).map(|object| object.role.clone()) {
            Some(Role::Item(definition)) => self.item_property(call, this.id()?, &definition),
            // A wrapper that does not override a getter passes the call on.
            Some(Role::Instance) if is_getter => {
                let inner = self.property(this, INNER).non_null()?;
                Some(self.call(call.callee, vec![inner], Dispatch::Virtual))
            }
            // What is read of an item that is not known is not known either, and changes nothing.
            _ if is_getter => DONE,
            _ => None,
        }
    }

    /// A `Tool` or a `Prompt` that the program fills in itself.
    fn new_handwritten_item(&mut self, kind: Kind) -> Option<Value> {
        let mut definition = self.plain_definition(kind, &self.site().method);
        definition.is_handwritten = true;
        let item = self.new_item(Rc::new(definition));
        Some(Value::Facet(Facet::Protocol, item.id()?))
    }

    /// The definition of a method with no options, and with the SDK's own serializer.
    fn plain_definition(&self, kind: Kind, method: &Method) -> Definition {
        Definition::plain(kind, method.clone(), self.conditions.serializer.clone())
    }

    /// Runs the constructor of an item's base class on one of the program's objects. Returns whether it has a model.
    pub fn construct_item_base(
        &mut self,
        callee: &Callee,
        this: &Value,
        arguments: &[Value],
    ) -> bool {
        if !is_sdk(callee.owner.home()) {
            return false;
        }
        match arguments {
            [inner] if class_name(&callee.owner).starts_with("DelegatingMcpServer") => {
                self.set_property(this, INNER, inner.clone());
                true
            }
            [] => kind_of(&callee.owner).is_some(),
            _ => false,
        }
    }

    /// Models `Create`, which makes an item of a `MethodInfo` or a delegate.
    fn create(&mut self, kind: Kind, source: &Value, options: &Value) -> Value {
        let method = match source {
            Value::Method(method) => method,
            Value::Delegate(calls) if calls.len() == 1 => match &calls[0].function {
                Function::Own(method) => method,
                Function::External(_) => return Value::Unknown,
            },
            _ => return Value::Unknown,
        };
        // Each name that the item may get makes another item.
        let names = if *options == Value::Null {
            Value::Null
        } else {
            self.property(options, Property::Name.name())
        };
        self.map_alternatives(&names, |machine, name| {
            let definition = Rc::new(machine.definition(kind, method, options, name));
            machine.startup.created.push(definition.clone());
            let item = machine.new_item(definition);
            if *options != Value::Null {
                for property in SHARED {
                    let shared = machine.property(options, property.name());
                    machine.set_property(&item, &shared_field(property), shared);
                }
            }
            item
        })
    }

    /// What `Create` is told by its options. `name` is the alternative of their `Name` that the current path has.
    fn definition(
        &mut self,
        kind: Kind,
        method: &Method,
        options: &Value,
        name: &Value,
    ) -> Definition {
        let mut definition = self.plain_definition(kind, method);
        if *options == Value::Null {
            return definition;
        }
        let site = self.site();
        definition.created_at.0 = Some((site.method, site.offset));
        let Some(object) = self.state.unescaped(options).cloned() else {
            definition.has_unknown_options = true;
            definition.services = Some(Rc::new(Services::unknown()));
            return definition;
        };
        for (field, value) in object.fields.assigned() {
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
                        .insert(property, self.setting_for(property, value));
                }
                (_, None) => definition.has_unknown_options = true,
            }
        }
        definition
    }

    /// What the provider that the SDK is given can supply.
    fn services_given(&mut self, provider: &Value) -> Rc<Services> {
        match self.provider_of(provider) {
            Some(provider) => self.services_in(provider),
            None => Rc::new(Services::unknown()),
        }
    }

    /// The item that the SDK's factory makes of a marked method when the container asks.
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
            ..self.plain_definition(kind, method)
        };
        self.new_item(Rc::new(definition))
    }

    fn new_item(&mut self, definition: Rc<Definition>) -> Value {
        Value::Object(self.allocate(Object::new(Role::Item(definition), None)))
    }

    /// A value as the setting of a property. For a property that is a flag, a number is a `bool`.
    pub(super) fn setting_for(&self, property: Property, value: &Value) -> Setting {
        let json = |each: &Value| match each {
            Value::Int(number) if property.is_flag() => Some(Json::Bool(*number != 0)),
            _ => self.json(each),
        };
        self.setting_from(value.alternatives().iter().map(json).collect())
    }

    /// A value as a setting.
    pub(super) fn setting_of(&self, value: &Value) -> Setting {
        self.setting_from(
            value
                .alternatives()
                .iter()
                .map(|each| self.json(each))
                .collect(),
        )
    }

    /// The setting with these alternatives, of which `None` is one that is not constant. The last is the prediction.
    fn setting_from(&self, alternatives: Vec<Option<Json>>) -> Setting {
        let variability = if alternatives.contains(&None) {
            Some(Variability::Computed)
        } else if alternatives.iter().any(|each| *each != alternatives[0]) {
            Some(Variability::Conditional)
        } else {
            None
        };
        // A prediction that the server may never send must not give a secret away.
        let reveals_secret = |json: &Json| {
            variability.is_some()
                && self
                    .conditions
                    .scenario
                    .is_some_and(|scenario| scenario.is_revealed_by(json))
        };
        let mut constants = alternatives.into_iter().flatten();
        Setting {
            value: constants.rfind(|json| !json.is_null() && !reveals_secret(json)),
            variability,
        }
    }

    /// Records the items that a descriptor registers, for the rule that finds the items which nothing registers.
    pub fn note_registration(&mut self, descriptor: &Descriptor) {
        match &descriptor.implementation {
            Implementation::Marked { kind, method, .. } => {
                let definition = self.plain_definition(*kind, method);
                self.startup.registered.push(Rc::new(definition));
            }
            Implementation::Instance(item) => self.note_item(item, &descriptor.site),
            _ => {}
        }
    }

    /// Records that an item is registered at a site, unless it has been registered before.
    pub(super) fn note_item(&mut self, item: &Value, site: &Site) {
        for each in item.alternatives() {
            let Some((id, object)) = each.id().zip(self.state.object(each)) else {
                continue;
            };
            if self.registry.sites.contains_key(&id) {
                continue;
            }
            self.registry.sites.insert(id, site.clone());
            if let Role::Item(definition) = &object.role {
                self.startup.registered.push(definition.clone());
            }
        }
    }

    /// Where an object was first registered, or else the current instruction.
    fn registration_site(&self, object: &Value) -> Site {
        let known = object.id().and_then(|id| self.registry.sites.get(&id));
        known.cloned().unwrap_or_else(|| self.site())
    }

    /// Each of the SDK's items that a value in a collection may stand for, or the gap where that is not known.
    pub(super) fn listed_as(
        &mut self,
        kind: Kind,
        value: &Value,
    ) -> Vec<Result<ItemReference, Gap>> {
        let site = self.registration_site(value);
        let gap = |cause| Gap {
            scope: Scope::Membership(kind),
            cause,
            site: site.clone(),
        };
        // Wrappers that may each hold several others lead to ever more items.
        self.steps += 1 + self.nesting;
        if self.nesting > 0 {
            let is_out_of_steps = self.stops_at_limit();
            if is_out_of_steps {
                return vec![Err(gap(Cause::OwnClass))];
            }
        }
        match (value, self.state.object(value).map(|object| &object.role)) {
            (Value::OneOf(all), _) => {
                let mut items = Vec::new();
                for each in all.iter() {
                    items.extend(self.listed_as(kind, each));
                }
                items
            }
            (Value::Null, _) => Vec::new(),
            (Value::Gap(gap), _) => vec![Err(Gap::clone(gap))],
            (Value::Object(id), Some(Role::Item(_))) => vec![Ok(ItemReference {
                id: *id,
                is_wrapped: false,
            })],
            (_, Some(Role::Instance)) => {
                let mut items = self.wrapped_items(kind, value, gap(Cause::OwnClass));
                for item in items.iter_mut().flatten() {
                    item.is_wrapped = true;
                    self.registry
                        .sites
                        .entry(item.id)
                        .or_insert_with(|| site.clone());
                }
                items
            }
            _ => vec![Err(gap(Cause::UnknownItems))],
        }
    }

    /// The SDK's items that an object of the program's own class stands for. `gap` takes the place of any other.
    fn wrapped_items(
        &mut self,
        kind: Kind,
        wrapper: &Value,
        gap: Gap,
    ) -> Vec<Result<ItemReference, Gap>> {
        let overrides_resource = self
            .class_of(wrapper)
            .is_some_and(|class| declares_or_inherits(&class, "get_ProtocolResource"));
        // The SDK asks many times. The first call may fill a cache, and the later ones must change nothing.
        self.call_by_name(wrapper, protocol_getter(kind), &[]);
        let before = self.state.heap.clone();
        let protocol = self.call_by_name(wrapper, protocol_getter(kind), &[]);
        if overrides_resource || has_effects(&before, &self.state.heap) {
            return vec![Err(gap)];
        }
        if let Some(protocol) = protocol {
            let item = |each: &Value| match each {
                Value::Facet(Facet::Protocol | Facet::ProtocolTemplate, id) => Ok(ItemReference {
                    id: *id,
                    is_wrapped: true,
                }),
                _ => Err(gap.clone()),
            };
            return protocol.alternatives().iter().map(item).collect();
        }
        // The class does not override the getter, so it lists what its inner item lists.
        let inner = self
            .state
            .stored_field(wrapper, INNER)
            .unwrap_or(Value::Null);
        if inner == Value::Null || self.nesting >= MAX_WRAPPERS {
            return vec![Err(gap)];
        }
        self.nesting += 1;
        let items = self.listed_as(kind, &inner);
        self.nesting -= 1;
        items
    }

    /// What a server lists for one of the SDK's items. It is left to the caller to mark the item as certain.
    pub(super) fn read_item(&self, item: ItemReference) -> Option<Listed> {
        let object = self.state.heap.get(item.id)?;
        let Role::Item(definition) = &object.role else {
            return None;
        };
        let mut edits = self.edits_of(object, definition);
        for property in SHARED {
            let shared = object.fields.get(&shared_field(property));
            let has_changed = *shared != Value::Null
                && definition
                    .options
                    .get(&property)
                    .is_some_and(|given| *given != self.setting_of(shared));
            if has_changed {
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
            is_certain: false,
            site: self.registration_site(&Value::Object(item.id)),
            edits,
            is_wrapped: item.is_wrapped,
            escape: self.escape_of(item.id, Scope::Items(definition.kind)),
        })
    }
}
