//! Makes an object of options by running the steps that are registered for its class, as `IOptionsFactory<T>` does.

use super::configuration::section_of;
use super::descriptors::supplies;
use crate::discovery::flow::domain::{Descriptor, Implementation, ObjectId, Role, Value};
use crate::discovery::flow::framework::class_name;
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::sdk::{is_followed_options, names_sdk};
use crate::discovery::reflection::{Method, Ty, is_platform};

/// The services through which options are got. The program may put its own in place of the framework's.
const ACCESSORS: [&str; 3] = ["IOptions", "IOptionsFactory", "IOptionsMonitor"];
/// What a doubt calls a step that is not known.
const UNKNOWN_STEP: &str = "a step that configures the options";

/// A kind of step. All the steps of one phase run before those of the next.
#[derive(Clone, Copy, PartialEq)]
pub enum OptionsPhase {
    Configure,
    PostConfigure,
    Validate,
}

impl OptionsPhase {
    const IN_ORDER: [Self; 3] = [Self::Configure, Self::PostConfigure, Self::Validate];

    fn interface(self) -> &'static str {
        match self {
            Self::Configure => "Microsoft.Extensions.Options.IConfigureOptions`1",
            Self::PostConfigure => "Microsoft.Extensions.Options.IPostConfigureOptions`1",
            Self::Validate => "Microsoft.Extensions.Options.IValidateOptions`1",
        }
    }

    /// The service under which the steps of this phase are registered for a class of options.
    pub fn service(self, options: &Ty) -> Ty {
        Ty::known(self.interface(), vec![options.clone()])
    }

    pub(super) fn is_step_interface(ty: &Ty) -> bool {
        Self::IN_ORDER
            .iter()
            .any(|phase| phase.interface() == ty.name())
    }
}

/// One phase of making one object of options.
struct PhaseRun<'a> {
    provider: ObjectId,
    phase: OptionsPhase,
    /// What [`OptionsPhase::service`] gives for the class of the options.
    service: Ty,
    options: &'a Value,
}

/// Whether a name selects the unnamed options. Null is the name of a step for all options.
pub(super) fn selects_unnamed_options(name: &Value) -> Option<bool> {
    name.decide(|each| match each {
        Value::Null => Some(true),
        _ => each.text().map(str::is_empty),
    })
}

impl Machine<'_> {
    /// Whether the program has registered an accessor of its own for these options.
    fn has_own_accessor(&self, provider: ObjectId, options: &Ty) -> bool {
        let is_accessor = |ty: &Ty| {
            let is_for_these = ty.arguments().first().is_none_or(|own| own == options);
            is_platform(ty.home()) && ACCESSORS.contains(&class_name(ty)) && is_for_these
        };
        let is_own = |descriptor: &Descriptor| {
            descriptor.implementation != Implementation::External
                && descriptor.service.ty().is_some_and(is_accessor)
        };
        self.descriptors(provider)
            .iter()
            .any(|entry| entry.descriptors().any(is_own))
    }

    /// Makes the unnamed options of the class `ty`. They are unknown unless the class is the program's or the SDK's.
    pub fn create_options(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        let is_parameterless = |each: &Method| each.parameter_types().is_empty();
        let constructor = self
            .program_class(ty)
            .and_then(|class| class.methods_named(".ctor").find(is_parameterless));
        let options = match constructor {
            Some(constructor) => self.instantiate(&constructor, Vec::new()),
            None if is_followed_options(ty) => self.new_object(Role::Settings, ty),
            None => return Value::Unknown,
        };
        if self.registry.resolving_options.contains(ty) {
            return Value::Unknown;
        }
        self.registry.resolving_options.push(ty.clone());
        self.configure_options(provider, ty, &options);
        self.registry.resolving_options.pop();
        if is_followed_options(ty) && self.has_own_accessor(provider, ty) {
            let holder = Holder::Named("the program's own source of options".into());
            self.escape(&options, &holder);
        }
        if self.registry.exposed_types.contains(ty) {
            self.escape(&options, &Holder::Blind);
        }
        options
    }

    /// Runs on a new object of options all the steps that are registered for its class.
    pub(super) fn configure_options(&mut self, provider: ObjectId, ty: &Ty, options: &Value) {
        for phase in OptionsPhase::IN_ORDER {
            let run = PhaseRun {
                provider,
                phase,
                service: phase.service(ty),
                options,
            };
            self.run_phase(&run, ty);
        }
    }

    /// Runs the steps of one phase, in the order in which they were registered.
    fn run_phase(&mut self, run: &PhaseRun<'_>, ty: &Ty) {
        let is_step = |_: &mut Self, each: &Value| match each {
            // A library that knows nothing of the SDK cannot configure the SDK's options.
            Value::Descriptor(own)
                if own.implementation == Implementation::External && is_platform(ty.home()) =>
            {
                Some(false)
            }
            _ => supplies(each, &run.service),
        };
        for (position, entry) in self.descriptors(run.provider).iter().enumerate() {
            let Some(step) = self.keep_if(entry, is_step) else {
                continue;
            };
            self.for_entry(&step, |machine, step| {
                machine.for_alternatives(step, |machine, each| {
                    machine.apply_step(run, position, each)
                });
            });
        }
    }

    /// Runs the step that the descriptor at a position of the provider stands for.
    fn apply_step(&mut self, run: &PhaseRun<'_>, position: usize, step: &Value) {
        let Value::Descriptor(descriptor) = step else {
            return self.escape(run.options, &Holder::Named(UNKNOWN_STEP.into()));
        };
        if run.phase == OptionsPhase::Validate {
            self.may_throw(Value::Unknown);
        }
        match &descriptor.implementation {
            Implementation::Configure {
                name,
                action,
                dependencies,
            } => self.when(selects_unnamed_options(name), |machine| {
                let mut arguments = vec![run.options.clone()];
                for ty in dependencies {
                    let service = machine.resolve(run.provider, ty);
                    arguments.push(service.non_null().unwrap_or_default());
                }
                machine.invoke(action, &arguments);
            }),
            Implementation::Bind { name, section } => {
                self.when(selects_unnamed_options(name), |machine| {
                    let section = match section {
                        Value::Text(path) => {
                            section_of(&machine.configuration_of(run.provider), path)
                        }
                        _ => section.clone(),
                    };
                    machine.bind(&section, run.options);
                })
            }
            Implementation::ServerSetup => self.add_registered_items(run.provider, run.options),
            Implementation::Hook { property, callback } => {
                self.add_hook(run.options, property, callback)
            }
            Implementation::Logging(step, value) => {
                self.apply_log_step(run.provider, run.options, *step, value)
            }
            Implementation::Apps
            | Implementation::AuthorizationFilters
            | Implementation::Earlier => {}
            _ => {
                let object = self.service_at(run.provider, position, step, &run.service);
                self.for_alternatives(&object, |machine, object| {
                    machine.call_step_object(run, descriptor, object)
                });
            }
        }
    }

    /// Calls the method of a phase on an object that implements the phase's interface.
    fn call_step_object(&mut self, run: &PhaseRun<'_>, descriptor: &Descriptor, object: &Value) {
        let name_and_options = ["".into(), run.options.clone()];
        let result = match run.phase {
            OptionsPhase::Configure => {
                match self.call_by_name(object, "Configure", &name_and_options) {
                    Some(result) => Some(result),
                    None => {
                        self.call_by_name(object, "Configure", std::slice::from_ref(run.options))
                    }
                }
            }
            OptionsPhase::PostConfigure => {
                self.call_by_name(object, "PostConfigure", &name_and_options)
            }
            OptionsPhase::Validate => self.call_by_name(object, "Validate", &name_and_options),
        };
        if result.is_some() {
            return;
        }
        // A step whose type is not constant is most likely for other options, but may be for the program's own.
        let is_for_sdk_options = descriptor.service.ty().is_some() && names_sdk(&run.service);
        if is_for_sdk_options || self.class_of(run.options).is_some() {
            self.escape(run.options, &Holder::Named(UNKNOWN_STEP.into()));
        }
    }
}
