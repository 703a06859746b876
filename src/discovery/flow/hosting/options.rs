//! The options pattern: the calls that register steps for a class of options, and those that ask for the options.

use super::binder::has_binder_options;
use super::options_factory::{OptionsPhase, selects_unnamed_options};
use crate::discovery::flow::domain::{Implementation, ObjectId, Role, Value, true_or_undecided};
use crate::discovery::flow::framework::{Call, class_name};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::flow::sdk::is_followed_options;
use crate::discovery::reflection::Ty;

/// The service that stands for the options that a host makes when it starts, in order to validate them.
const VALIDATED_ON_START: &str = "validated on start`1";
/// The fields of an `OptionsBuilder<T>`: its service collection, and the name of its options.
const SERVICES: &str = "services";
const NAME: &str = "name";
/// The fields of an `IOptions<T>` or a similar accessor: its provider, and its own type.
const PROVIDER: &str = "provider";
const ACCESSOR: &str = "accessor";
/// The field of an `IOptions<T>` that `Options.Create` has made, and that has no provider.
const VALUE: &str = "Value";

/// The step that a call such as `Configure`, `Bind` or `Validate` registers for the options of this name.
fn step_of(call: &Call<'_>, name: Value) -> Option<Implementation> {
    let method = call.name.trim_start_matches("Post").trim_end_matches("All");
    let parameters = &call.callee.parameters;
    Some(match (method, call.argument_of("IConfiguration")) {
        ("BindConfiguration", _) => Implementation::Bind {
            name,
            section: call.argument_of("String")?.clone(),
        },
        ("Bind" | "Configure", Some(section)) => {
            let section = if has_binder_options(call) {
                Value::Unknown
            } else {
                section.clone()
            };
            Implementation::Bind { name, section }
        }
        ("Configure", None) => {
            // The delegate is an `Action<TOptions, TDependency...>`.
            let (_, dependencies) = parameters.last()?.arguments().split_first()?;
            Implementation::Configure {
                name,
                action: call.values.last()?.clone(),
                dependencies: dependencies.to_vec(),
            }
        }
        ("Validate", _) => {
            // The delegate is a `Func<TOptions, TDependency..., bool>`.
            let test = parameters.iter().find(|ty| class_name(ty) == "Func")?;
            let [_, dependencies @ .., _] = test.arguments() else {
                return None;
            };
            Implementation::Configure {
                name,
                action: call.argument_of("Func")?.clone(),
                dependencies: dependencies.to_vec(),
            }
        }
        _ => return None,
    })
}

impl Machine<'_> {
    /// Models the classes of `Microsoft.Extensions.Options`, and its extension methods.
    pub(super) fn options_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.class.contains("Options") {
            return None;
        }
        let this = call.receiver()?;
        match (call.class, call.name) {
            ("Options", "Create") => Some(self.new_helper("IOptions", [(VALUE, this.clone())])),
            (class, "get_Value" | "get_CurrentValue" | "Get" | "Create")
                if class.starts_with("IOptions") =>
            {
                self.access_options(call, this)
            }
            _ if call.class_of(0) == "IServiceCollection" => {
                let services = self.services_of(this)?;
                self.register_options(call, services)
            }
            _ if call.class_of(0) == "OptionsBuilder" => self.options_builder_call(call, this),
            _ => None,
        }
    }

    /// Models the members of an `OptionsBuilder<T>`.
    fn options_builder_call(&mut self, call: &Call<'_>, builder: &Value) -> Option<Value> {
        let services = match self.state.object(builder) {
            Some(object) => object.read(SERVICES).id()?,
            None => self.services_of(builder)?,
        };
        let options = call.type_of(0).arguments().first();
        match call.name {
            "get_Services" => return Some(Value::Object(services)),
            "ValidateOnStart" => self.validate_on_start(services, options?),
            "ValidateDataAnnotations" => {}
            _ => {
                let options = options?;
                let step = step_of(call, self.property(builder, NAME))?;
                self.add_options_step(call, services, options, step);
            }
        }
        Some(builder.clone())
    }

    /// Models the extension methods of a service collection, such as `AddOptions` and `Configure`.
    fn register_options(&mut self, call: &Call<'_>, services: ObjectId) -> Option<Value> {
        let name = call.argument_of("String");
        let collection = Value::Object(services);
        match (call.name, &call.callee.type_arguments[..]) {
            ("AddOptions", []) => {}
            ("AddOptions" | "AddOptionsWithValidateOnStart", [options]) => {
                if call.name != "AddOptions" {
                    self.validate_on_start(services, options);
                }
                let name = match name {
                    None | Some(Value::Null) => "".into(),
                    Some(name) => name.clone(),
                };
                return Some(
                    self.new_helper("OptionsBuilder", [(SERVICES, collection), (NAME, name)]),
                );
            }
            ("ConfigureOptions", _) => self.add_options_class(call, services)?,
            (method, [options, ..]) => {
                let name = match name {
                    _ if method.ends_with("All") => Value::Null,
                    Some(name) => name.clone(),
                    None => "".into(),
                };
                self.add_options_step(call, services, options, step_of(call, name)?);
            }
            _ => return None,
        }
        self.add_foreign_services(services);
        Some(collection)
    }

    /// Models `ConfigureOptions`, which registers a class or an object for each kind of step that it implements.
    ///
    /// `None` unless the class is the program's own and names those interfaces itself. It does not if it inherits
    /// them from the framework's `ConfigureOptions<T>`.
    fn add_options_class(&mut self, call: &Call<'_>, services: ObjectId) -> Option<()> {
        let given = call.values.get(1);
        let ty = match call.given_type(1) {
            Some(ty) => ty.clone(),
            None => self.type_of(given?)?,
        };
        self.program_class(&ty)?;
        let ancestry = self.world.ancestry(&ty);
        let interfaces: Vec<&Ty> = ancestry
            .iter()
            .filter(|each| OptionsPhase::is_step_interface(each))
            .collect();
        if interfaces.is_empty() {
            return None;
        }
        let implementation = match given {
            Some(instance @ Value::Object(_)) => Implementation::Instance(instance.clone()),
            _ => Implementation::Type(Value::Type(ty.clone())),
        };
        for interface in interfaces {
            self.add_singleton(services, interface.clone(), implementation.clone());
        }
        Some(())
    }

    /// Registers a step for a class of options, in the phase that the call's name says.
    fn add_options_step(
        &mut self,
        call: &Call<'_>,
        services: ObjectId,
        options: &Ty,
        step: Implementation,
    ) {
        // The framework makes its own options whenever it likes.
        if let Implementation::Configure { action, .. } = &step
            && self.program_class(options).is_none()
            && !is_followed_options(options)
        {
            self.run_callback(action);
        }
        let phase = match call.name {
            "Validate" => OptionsPhase::Validate,
            name if name.starts_with("Post") => OptionsPhase::PostConfigure,
            _ => OptionsPhase::Configure,
        };
        self.add_singleton(services, phase.service(options), step);
    }

    /// Notes that the host makes these options when it starts.
    fn validate_on_start(&mut self, services: ObjectId, options: &Ty) {
        let service = Ty::known(VALIDATED_ON_START, vec![options.clone()]);
        self.add_singleton(services, service, Implementation::Instance(Value::Null));
    }

    /// Makes the SDK's options once more where a host validates them, which runs their steps again.
    pub(super) fn make_validated_options(&mut self, provider: ObjectId) {
        for entry in self.descriptors(provider) {
            let services = entry
                .descriptors()
                .filter_map(|descriptor| descriptor.service.ty());
            let validated = services
                .filter(|ty| ty.name() == VALIDATED_ON_START)
                .flat_map(Ty::arguments);
            for options in validated {
                if is_followed_options(options) {
                    self.when(true_or_undecided(entry.is_certain()), |machine| {
                        machine.monitored_options(provider, options);
                    });
                }
            }
        }
    }

    /// The `CurrentValue` of `IOptionsMonitor<T>`, which is made once, apart from the `Value` of `IOptions<T>`.
    fn monitored_options(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        let name = format!("monitored {}", ty.name());
        self.cached(&Value::Object(provider), &name, |machine| {
            machine.create_options(provider, ty)
        })
    }

    /// The `IOptions<T>`, or the similar accessor of the type `ty`, that a provider gives.
    pub(super) fn options_accessor(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        self.new_helper(
            "IOptions",
            [
                (PROVIDER, Value::Object(provider)),
                (ACCESSOR, Value::Type(ty.clone())),
            ],
        )
    }

    /// The options that an accessor gives. Only the unnamed options are modelled.
    fn access_options(&mut self, call: &Call<'_>, accessor: &Value) -> Option<Value> {
        if !self.state.has_role(accessor, Role::Helper) {
            return None;
        }
        let provider = self.property(accessor, PROVIDER);
        if provider == Value::Null {
            return Some(self.property(accessor, VALUE));
        }
        if selects_unnamed_options(call.value_or_null(1)) != Some(true) {
            return None;
        }
        let provider = provider.id()?;
        let ty = self.property(accessor, ACCESSOR).ty()?.clone();
        let options = ty.arguments().first()?;
        Some(match class_name(&ty) {
            "IOptions" => self.shared_options(provider, options),
            "IOptionsMonitor" => self.monitored_options(provider, options),
            _ => self.create_options(provider, options),
        })
    }

    /// The `Value` of `IOptions<T>`, which is made once.
    pub fn shared_options(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        let name = format!("options {}", ty.name());
        self.cached(&Value::Object(provider), &name, |machine| {
            machine.create_options(provider, ty)
        })
    }
}
