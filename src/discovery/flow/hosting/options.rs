//! The options pattern: the steps that are registered for a class of options, and the object that they make.

use super::CONFIGURATION;
use crate::discovery::flow::domain::{Descriptor, Entry, Implementation, ObjectId, Role, Value};
use crate::discovery::flow::framework::{Call, class_name};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::sdk::{is_followed_options, names_sdk};
use crate::discovery::reflection::{Ty, is_platform};

const CONFIGURE: &str = "Microsoft.Extensions.Options.IConfigureOptions`1";
const POST_CONFIGURE: &str = "Microsoft.Extensions.Options.IPostConfigureOptions`1";
/// The fields of an `OptionsBuilder<T>`, and of an `IOptions<T>` or its kin.
const SERVICES: &str = "services";
const NAME: &str = "name";
const PROVIDER: &str = "provider";
const ACCESSOR: &str = "accessor";

/// The type of the service that configures options, before or after the others.
pub fn step_type(options: &Ty, is_post: bool) -> Value {
    Value::Type(Ty::known(if is_post { POST_CONFIGURE } else { CONFIGURE }, vec![options.clone()]))
}

/// Whether a step with this name applies to the unnamed options. Null is the name of a step for all.
fn applies(name: &Value) -> Option<bool> {
    name.decide(|each| match each {
        Value::Null => Some(true),
        _ => each.text().map(str::is_empty),
    })
}

impl Machine<'_> {
    pub(super) fn options_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.class.contains("Options") || call.is_constructor() {
            return None;
        }
        let this = call.values.first()?;
        match (call.class, call.name) {
            ("Options", "Create") => Some(self.new_helper("IOptions", [("Value", this.clone())])),
            (_, "get_Value" | "get_CurrentValue" | "Get" | "Create") if call.class.starts_with("IOptions") => {
                self.access_options(call, this)
            }
            _ if class_name(call.type_of(0)) == "IServiceCollection" => {
                let services = self.services_of(this)?;
                self.register_options(call, services)
            }
            _ if class_name(call.type_of(0)) == "OptionsBuilder" => {
                let known = self.state.object(this).is_some();
                let services = if known { self.property(this, SERVICES).id()? } else { self.services_of(this)? };
                match call.name {
                    "get_Services" => return Some(Value::Object(services)),
                    name if name.starts_with("Validate") => {}
                    _ => self.add_options_step(
                        call,
                        services,
                        call.type_of(0).arguments().first()?,
                        self.property(this, NAME),
                    )?,
                }
                Some(this.clone())
            }
            _ => None,
        }
    }

    fn register_options(&mut self, call: &Call<'_>, services: ObjectId) -> Option<Value> {
        let name = call.argument_of("String").cloned();
        let collection = Value::Object(services);
        match (call.name, call.callee.type_arguments.first()) {
            ("AddOptions", None) => {}
            ("AddOptions" | "AddOptionsWithValidateOnStart", Some(_)) => {
                let name = name.filter(|name| *name != Value::Null).unwrap_or("".into());
                return Some(self.new_helper("OptionsBuilder", [(SERVICES, collection), (NAME, name)]));
            }
            ("ConfigureOptions", class) => {
                let given = call.values.get(1).cloned();
                let ty = class
                    .cloned()
                    .or_else(|| given.as_ref()?.ty().cloned())
                    .or_else(|| self.type_of(given.as_ref()?))?;
                let implementation = match given {
                    Some(instance @ Value::Object(_)) => Implementation::Instance(instance),
                    _ => Implementation::Type(Value::Type(ty.clone())),
                };
                self.program_class(&ty)?;
                let ancestry = self.world.ancestry(&ty);
                let is_step = |each: &&Ty| matches!(each.name(), CONFIGURE | POST_CONFIGURE);
                // A class that inherits its interface from the framework's `ConfigureOptions<T>` is not modelled.
                ancestry.iter().find(is_step)?;
                for service in ancestry.iter().filter(is_step) {
                    self.add_descriptor(
                        services,
                        self.descriptor(Value::Type(service.clone()), implementation.clone()),
                    );
                }
            }
            (method, Some(options)) => {
                let name = if method.ends_with("All") { Value::Null } else { name.unwrap_or("".into()) };
                self.add_options_step(call, services, options, name)?;
            }
            _ => return None,
        }
        self.add_foreign_services(services);
        Some(collection)
    }

    fn add_options_step(&mut self, call: &Call<'_>, services: ObjectId, options: &Ty, name: Value) -> Option<()> {
        let section = call.argument_of("IConfiguration").cloned();
        let implementation = match call.name.trim_start_matches("Post").trim_end_matches("All") {
            "BindConfiguration" => Implementation::Bind { name, section: call.argument_of("String")?.clone() },
            "Bind" | "Configure" if section.is_some() => {
                // The binder's own options may open properties that are not public.
                let has_binder_options = call.argument_of("Action").is_some_and(|each| *each != Value::Null);
                Implementation::Bind { name, section: section.filter(|_| !has_binder_options).unwrap_or_default() }
            }
            "Configure" => {
                let dependencies = call.callee.parameters.last()?.arguments().get(1..)?.to_vec();
                Implementation::Configure { name, action: call.values.last()?.clone(), dependencies }
            }
            _ => return None,
        };
        // The framework makes its own options whenever it likes.
        if let Implementation::Configure { action, .. } = &implementation
            && self.program_class(options).is_none()
            && !is_followed_options(options)
        {
            self.run_callback(action);
        }
        self.add_descriptor(
            services,
            self.descriptor(step_type(options, call.name.starts_with("Post")), implementation),
        );
        Some(())
    }

    pub(super) fn options_accessor(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        self.new_helper("IOptions", [(PROVIDER, Value::Object(provider)), (ACCESSOR, Value::Type(ty.clone()))])
    }

    fn access_options(&mut self, call: &Call<'_>, accessor: &Value) -> Option<Value> {
        self.state.object(accessor).filter(|object| object.role == Role::Helper)?;
        let provider = self.property(accessor, PROVIDER);
        if provider == Value::Null {
            return Some(self.property(accessor, "Value"));
        }
        call.values.get(1).map_or(Some(true), applies).filter(|is_unnamed| *is_unnamed)?;
        let ty = self.property(accessor, ACCESSOR).ty()?.clone();
        let (provider, options) = (provider.id()?, ty.arguments().first()?);
        Some(match class_name(&ty) {
            "IOptions" => self.shared_options(provider, options),
            "IOptionsMonitor" => {
                let name = format!("monitored {}", options.name());
                self.cached(&Value::Object(provider), &name, |machine| machine.create_options(provider, options))
            }
            _ => self.create_options(provider, options),
        })
    }

    /// The `Value` of `IOptions<T>`, which is made once.
    pub fn shared_options(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        let name = format!("options {}", ty.name());
        self.cached(&Value::Object(provider), &name, |machine| machine.create_options(provider, ty))
    }

    /// Makes the unnamed options, as `IOptionsFactory<T>` does.
    pub fn create_options(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        let constructor = self
            .program_class(ty)
            .and_then(|class| class.methods_named(".ctor").find(|each| each.parameter_types().is_empty()));
        let options = match constructor {
            Some(constructor) => self.instantiate(&constructor, &mut Vec::new()),
            None if is_followed_options(ty) => self.new_object(Role::Settings, ty),
            None => return Value::Unknown,
        };
        if self.registry.resolving_options.contains(ty) {
            return Value::Unknown;
        }
        self.registry.resolving_options.push(ty.clone());
        for is_post in [false, true] {
            let service = step_type(ty, is_post);
            for (position, entry) in self.descriptors(provider).iter().enumerate() {
                // A library that is blind to the SDK cannot configure the SDK's options.
                let is_step = |_: &mut Self, each: &Value| match each {
                    Value::Descriptor(own)
                        if own.implementation == Implementation::External && is_platform(ty.home()) =>
                    {
                        Some(false)
                    }
                    _ => Self::is_for(each, &service, &Value::Null),
                };
                let Some(step) = self.keep_if(entry, is_step) else { continue };
                self.run_options_step(provider, position, &step, &options, is_post);
            }
        }
        self.registry.resolving_options.pop();
        if self.registry.exposed_types.contains(ty) {
            self.escape(&options, &Holder::Blind);
        }
        options
    }

    fn run_options_step(&mut self, provider: ObjectId, position: usize, step: &Entry, options: &Value, is_post: bool) {
        self.visit(step, |machine, step| {
            machine.for_each(step, |machine, each| {
                match each {
                    Value::Descriptor(descriptor) => {
                        machine.apply_step(provider, position, each, descriptor, options, is_post)
                    }
                    _ => machine.escape(options, &Holder::Named("a step that configures the options".into())),
                }
                Value::Unknown
            })
        });
    }

    fn apply_step(
        &mut self,
        provider: ObjectId,
        position: usize,
        step: &Value,
        descriptor: &Descriptor,
        options: &Value,
        is_post: bool,
    ) {
        match &descriptor.implementation {
            Implementation::Configure { name, action, dependencies } => self.when(applies(name), |machine| {
                let services: Vec<Value> = dependencies
                    .iter()
                    .map(|ty| machine.resolve(provider, ty).filter(|each| *each != Value::Null).unwrap_or_default())
                    .collect();
                machine.invoke(action, &[std::slice::from_ref(options), &services].concat());
            }),
            Implementation::Bind { name, section } => self.when(applies(name), |machine| {
                let section = match section {
                    Value::Text(path) => {
                        machine.section(&machine.property(&Value::Object(provider), CONFIGURATION), path)
                    }
                    _ => section.clone(),
                };
                machine.bind(&section, options);
            }),
            Implementation::ServerSetup => self.add_registered_items(provider, options),
            Implementation::Hook { property, callback } => self.add_hook(options, property, callback),
            Implementation::Apps | Implementation::AuthorizationFilters | Implementation::Earlier => {}
            _ => {
                let service = descriptor.service.ty().cloned().unwrap_or_else(|| Ty::known("!", Vec::new()));
                let object = self.service_at(provider, position, step, &service);
                self.for_each(&object, |machine, object| {
                    let named = ["".into(), options.clone()];
                    let done = match is_post {
                        true => machine.call_by_name(object, "PostConfigure", &named),
                        false => machine
                            .call_by_name(object, "Configure", &named)
                            .or_else(|| machine.call_by_name(object, "Configure", &named[1..])),
                    };
                    // A step whose type is not constant is most likely for other options, but may be for these.
                    if done.is_none()
                        && (descriptor.service.ty().is_some_and(names_sdk) || machine.class_of(options).is_some())
                    {
                        machine.escape(options, &Holder::Named("a step that configures the options".into()));
                    }
                    Value::Unknown
                });
            }
        }
    }
}
