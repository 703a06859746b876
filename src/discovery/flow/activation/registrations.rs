//! What the container's registration of an item's class sets up, and the object that the SDK makes lacks.

use std::rc::Rc;

use foldhash::HashMap;

use super::construction::Constructions;
use super::container::{Container, Supply};
use super::fields::{Effects, FieldUses, Path, written_name};
use super::keys::Key;
use super::operands::{Body, Literal, Source, Step};
use super::usage::Usage;
use crate::discovery::flow::domain::{Descriptor, Entry, Implementation, Lifetime, Value};
use crate::discovery::flow::framework::{class_name, only};
use crate::discovery::flow::hosting::HOSTED_SERVICE;
use crate::discovery::flow::interpreter::{field_key, methods_of};
use crate::discovery::flow::outcome::Site;
use crate::discovery::model::RegistrationLoss;
use crate::discovery::reflection::{Callee, Class, Method, Parameter, Ty};
use crate::metadata::ecma::Value as Constant;
use crate::metadata::ecma::il::op;

/// The methods of a hosted service that a host calls.
const LIFECYCLE: [&str; 7] = [
    "StartingAsync",
    "StartAsync",
    "ExecuteAsync",
    "StartedAsync",
    "StoppingAsync",
    "StopAsync",
    "StoppedAsync",
];

/// The methods that a host calls on a hosted service of this class, and those that they override.
pub(super) fn lifecycle_methods(class: &Class) -> Vec<Method> {
    let is_of_lifecycle = |method: &Method| {
        // An explicit implementation has its interface's name before its own.
        let name = method.name();
        let own_name = name.rsplit('.').next().unwrap_or_default();
        LIFECYCLE.contains(&own_name) && method.is_virtual() && method.has_body()
    };
    let mut methods = class.all_methods();
    methods.retain(is_of_lifecycle);
    methods
}

pub(super) fn is_hosted_service(descriptor: &Descriptor) -> bool {
    descriptor
        .service
        .ty()
        .is_some_and(|ty| ty.name() == HOSTED_SERVICE)
}

impl Container<'_> {
    /// The class of the object that a descriptor gives, if that is known.
    pub fn class_given_by(&self, descriptor: &Descriptor) -> Option<Class> {
        let ty = match &descriptor.implementation {
            Implementation::Type(class) => class.ty()?.clone(),
            Implementation::Instance(object) => self.host.heap.get(object.id()?)?.ty.clone()?,
            Implementation::Factory(factory) => self.type_made_by(factory)?,
            _ => return None,
        };
        self.class(&ty)
    }

    /// The type that a factory returns. For an interface, it is that of the last object which the factory gets.
    fn type_made_by(&self, factory: &Value) -> Option<Ty> {
        let [method] = &methods_of(factory)[..] else {
            return None;
        };
        let declared = method.return_type();
        if self
            .class(&declared)
            .is_some_and(|class| !class.is_abstract())
        {
            return Some(declared);
        }
        let body = self.body(method)?;
        body.steps.iter().rev().find_map(|step| {
            let callee = step.callee.as_ref().filter(|_| !step.follows_branch)?;
            let ty = if step.opcode == op::NEWOBJ {
                &callee.owner
            } else {
                &callee.returns
            };
            let is_class = self.class(ty).is_some_and(|class| !class.is_abstract());
            // A declared type of the framework's, such as `IHostedService`, may be inherited through the framework.
            (is_class && self.world.is_assignable(ty, &declared) != Some(false)).then(|| ty.clone())
        })
    }

    /// The service that a class is registered as, if that is another type. An interface counts before `IHostedService`.
    pub fn service_given_by(&self, class: &Ty) -> Option<&Ty> {
        let names = self.other_names.get_or_init(|| {
            let mut classes = self.registered_classes();
            classes.retain(|(_, descriptor)| descriptor.key == Value::Null);
            classes.sort_by_key(|(_, descriptor)| !is_hosted_service(descriptor));
            let described = classes.into_iter().filter_map(|(class, descriptor)| {
                Some((class.ty, descriptor.service.ty()?.clone()))
            });
            let clients = self
                .clients_by_interface()
                .map(|(service, class)| (class.clone(), service.clone()));
            described
                .chain(clients)
                .filter(|(class, service)| class != service)
                .collect()
        });
        names.get(class)
    }

    /// Each descriptor whose class is known, with that class.
    pub fn registered_classes(&self) -> Vec<(Class, &Descriptor)> {
        let descriptors = self.entries().iter().flat_map(Entry::descriptors);
        descriptors
            .filter_map(|each| Some((self.class_given_by(each)?, each)))
            .collect()
    }
}

/// The registrations of one item's class.
pub(super) struct Registrations<'a> {
    pub container: &'a Container<'a>,
    pub class: &'a Class,
    pub descriptors: &'a [&'a Descriptor],
    /// By the type of a service, the registered classes whose constructors take it.
    pub consumers: &'a HashMap<Ty, Vec<Class>>,
}

impl Registrations<'_> {
    pub fn has_singleton(&self) -> bool {
        self.descriptors
            .iter()
            .any(|each| each.lifetime == Lifetime::Singleton)
    }

    /// Whether the program makes the container's object itself.
    pub fn has_own_object(&self) -> bool {
        let is_own = |each: &&Descriptor| !matches!(each.implementation, Implementation::Type(_));
        self.descriptors.iter().any(is_own)
    }

    /// What the items lose, with the call that registers it. `items` holds each item's effects.
    pub fn loss(
        &self,
        constructions: &Constructions<'_>,
        uses: &mut FieldUses<'_>,
        items: &[(&str, Rc<Effects>)],
    ) -> Option<(Site, RegistrationLoss)> {
        let chosen = constructions.chosen_for_item(self.class);
        if let Some(site) = chosen
            .as_ref()
            .and_then(|chosen| self.configured_client(chosen))
        {
            return Some((site, RegistrationLoss::HttpClient));
        }
        // A field that the items change themselves is lost state, whatever is registered.
        let is_read = |path: &Path| {
            let mut usages = items
                .iter()
                .filter_map(|(_, effects)| effects.usages.get(path));
            usages.clone().any(|usage| usage.first.is_read()) && !usages.any(Usage::is_change)
        };
        self.descriptors.iter().find_map(|descriptor| {
            let maker = match &descriptor.implementation {
                Implementation::Factory(factory) => methods_of(factory).into_iter().next()?,
                _ => descriptor.site.method.clone(),
            };
            let body = self.container.body(&maker)?;
            let loss = match self.lost_argument(descriptor, &body, chosen.as_ref()) {
                Some(parameter) => RegistrationLoss::Argument(parameter),
                None => {
                    RegistrationLoss::Member(self.lost_member(descriptor, &body, uses, &is_read)?)
                }
            };
            Some((descriptor.site.clone(), loss))
        })
    }

    /// The call of `AddHttpClient` that configures a client for the class, where the SDK gives it a plain one.
    fn configured_client(&self, constructor: &Method) -> Option<Site> {
        let types = constructor.parameter_types();
        if !types
            .iter()
            .any(|ty| ty.name() == "System.Net.Http.HttpClient")
        {
            return None;
        }
        let mut clients = self.container.typed_clients(&self.class.ty).into_iter();
        let (call, _) = clients.find(|(call, next)| {
            let takes_delegate = call
                .callee
                .parameters
                .iter()
                .any(|ty| class_name(ty) == "Action");
            let is_continued = next.is_some_and(|next| {
                next.site.method == call.site.method
                    && next
                        .callee
                        .parameters
                        .first()
                        .is_some_and(|ty| class_name(ty) == "IHttpClientBuilder")
                    && !matches!(
                        next.callee.name.as_str(),
                        "SetHandlerLifetime" | "AddAsKeyed"
                    )
            });
            takes_delegate || is_continued
        })?;
        Some(call.site.clone())
    }

    /// A parameter for which the program's own `new` gives what the SDK does not.
    fn lost_argument(
        &self,
        descriptor: &Descriptor,
        body: &Body,
        chosen: Option<&Method>,
    ) -> Option<String> {
        if matches!(descriptor.implementation, Implementation::Type(_)) {
            return None;
        }
        let steps = body.steps_about(&self.class.ty);
        let step = only(steps.filter(|step| step.opcode == op::NEWOBJ))?;
        let constructor = step.callee.as_ref()?.resolve()?;
        let is_chosen = chosen?.identity() == constructor.identity();
        let mut arguments = constructor.parameters().into_iter().zip(&step.inputs);
        let (parameter, _) = arguments.find(|(parameter, argument)| {
            match self.container.supply(&parameter.ty, &Key::NONE) {
                Supply::Missing(_) if is_chosen => differs_from_default(parameter, argument),
                Supply::Missing(_) => **argument != Source::Constant(Literal::Null),
                Supply::By(..) => is_set_up_by_hand(argument, body),
                Supply::Somehow | Supply::Unknown => false,
            }
        })?;
        Some(parameter.name)
    }

    /// The code of the other services that are given a singleton, and so may fill it.
    fn bodies_of_consumers(&self, descriptor: &Descriptor) -> Vec<Rc<Body>> {
        let service = descriptor
            .service
            .ty()
            .filter(|_| descriptor.lifetime == Lifetime::Singleton);
        let consumers = service.and_then(|ty| self.consumers.get(ty));
        let methods = consumers.into_iter().flatten().flat_map(Class::methods);
        methods
            .filter_map(|method| self.container.body(&method))
            .collect()
    }

    /// A field that the items read, and that is filled only in the container's object.
    fn lost_member(
        &self,
        descriptor: &Descriptor,
        body: &Body,
        uses: &mut FieldUses<'_>,
        is_read: &impl Fn(&Path) -> bool,
    ) -> Option<String> {
        let is_own = |ty: &Ty| self.class.lineage().any(|each| each.ty.name() == ty.name());
        let mut methods = Vec::new();
        if is_hosted_service(descriptor) {
            methods = lifecycle_methods(self.class);
        }
        let service = descriptor.service.ty();
        let of_consumers = self.bodies_of_consumers(descriptor);
        let own_steps = body.steps_about(&self.class.ty);
        for step in own_steps.chain(of_consumers.iter().flat_map(|body| &body.steps)) {
            match (&step.callee, &step.field) {
                _ if step.opcode == op::NEWOBJ => {}
                (Some(callee), _)
                    if callee.has_this
                        && (is_own(&callee.owner) || Some(&callee.owner) == service) =>
                {
                    methods.extend(
                        callee
                            .dispatch(self.class)
                            .filter(|each| !each.is_constructor()),
                    )
                }
                (_, Some(field))
                    if step.opcode == op::STFLD && is_read(&vec![field_key(field)]) =>
                {
                    return Some(written_name(field));
                }
                _ => {}
            }
        }
        for method in methods {
            for (path, usage) in &uses.of(self.class, &method).usages {
                if usage.is_change() && is_read(path) && uses.starts_afresh(self.class, path) {
                    return Some(written_name(&usage.field));
                }
            }
        }
        None
    }
}

/// Whether an argument is given data in a method, and so differs from the container's service of its type.
fn is_set_up_by_hand(argument: &Source, body: &Body) -> bool {
    let takes_data = |callee: &Callee| {
        let is_data = |ty: &Ty| ty.is_value_type() || ty.name() == "System.String";
        callee.parameters.iter().any(is_data)
    };
    let sets_member = |step: &Step| {
        let is_setter = step
            .callee
            .as_ref()
            .is_some_and(|callee| callee.name.starts_with("set_"));
        step.inputs.first() == Some(argument) && (is_setter || step.opcode == op::STFLD)
    };
    match argument {
        Source::New(constructor) => {
            takes_data(constructor) || body.steps_about(&constructor.owner).any(sets_member)
        }
        Source::Returned(callee) => callee.name == "CreateClient" && takes_data(callee),
        _ => false,
    }
}

/// Whether an argument is surely or most likely not the parameter's default.
fn differs_from_default(parameter: &Parameter, argument: &Source) -> bool {
    match (argument, &parameter.default) {
        (Source::Constant(Literal::Text(text)), Some(Constant::String(default))) => {
            **text != **default
        }
        (Source::Constant(Literal::Text(_)), _) => true,
        (Source::Constant(Literal::Integer(number)), Some(Constant::Integer(default))) => {
            i128::from(*number) != *default
        }
        (Source::Constant(Literal::Integer(number)), Some(Constant::Bool(default))) => {
            (*number != 0) != *default
        }
        // An optional service that is asked for in vain is null in both objects.
        (Source::Returned(callee), _) => callee.name != "GetService",
        (Source::New(_), Some(Constant::Null)) => true,
        _ => false,
    }
}
