//! Whether the SDK and the container can construct a class, through any depth of services.
//!
//! The SDK has `ActivatorUtilities` make an item's class, and the container makes the services. The two choose
//! among several constructors in different ways.

use std::cmp::Reverse;
use std::rc::Rc;

use foldhash::HashMap;

use super::container::{Container, Supply, is_of_request};
use super::keys::{KEYED, Key};
use super::operands::{Source, Step};
use crate::discovery::flow::domain::{Descriptor, Implementation};
use crate::discovery::flow::framework::class_name;
use crate::discovery::flow::hosting::{HOSTED_SERVICE, close_over};
use crate::discovery::flow::interpreter::methods_of;
use crate::discovery::flow::outcome::Site;
use crate::discovery::model::{Culprit, MissingService, Obstacle, Part, ServiceKind};
use crate::discovery::reflection::{Class, Method, Parameter, Ty};
use crate::metadata::ecma::il::op;

/// The longest chain of services that is followed, and the most services. Generic classes can ask for no end of them.
const MAX_DEPTH: usize = 200;
const MAX_SERVICES: usize = 50_000;

const OWN_KEY: &str = "Microsoft.Extensions.DependencyInjection.ServiceKey";
const PREFERRED: &str = "Microsoft.Extensions.DependencyInjection.ActivatorUtilitiesConstructor";

/// The types of a parameter that can take an `HttpClient`.
const CLIENT_TYPES: [&str; 4] = [
    "System.Net.Http.HttpClient",
    "System.Net.Http.HttpMessageInvoker",
    "System.IDisposable",
    "System.Object",
];

/// Why one class of a chain cannot be constructed.
pub(super) struct Failure {
    class: String,
    /// The parameter or the call that asks for the next class, or else the class itself.
    culprit: Culprit,
    cause: Cause,
}

enum Cause {
    Own(Obstacle),
    Next(Rc<Failure>),
}

impl Failure {
    fn new(class: &Class, part: Part, cause: Cause) -> Rc<Self> {
        Rc::new(Self {
            class: class.ty.csharp(),
            culprit: Culprit {
                location: class.place(),
                part,
            },
            cause,
        })
    }

    fn links(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |link| match &link.cause {
            Cause::Next(next) => Some(next),
            Cause::Own(_) => None,
        })
    }

    /// The classes from this one to the one at fault.
    pub fn chain(&self) -> Vec<String> {
        self.links().map(|link| link.class.clone()).collect()
    }

    pub fn obstacle(&self) -> Obstacle {
        let own = self.links().find_map(|link| match &link.cause {
            Cause::Own(obstacle) => Some(obstacle.clone()),
            Cause::Next(_) => None,
        });
        own.unwrap_or(Obstacle::Cycle)
    }

    /// The last place of the chain that has a line of source. A cycle is shown where it closes.
    pub fn culprit(&self) -> Culprit {
        let is_shown = |link: &&Self| {
            link.culprit.location.source.is_some()
                && !matches!(link.cause, Cause::Own(Obstacle::Cycle))
        };
        let link = self.links().filter(is_shown).last();
        link.unwrap_or(self).culprit.clone()
    }
}

/// Who makes an object.
#[derive(Clone, Copy, PartialEq)]
enum Maker {
    Activator,
    Container,
}

/// How far a service has been judged.
enum Progress {
    Started,
    Done(Option<Rc<Failure>>),
}

/// Judges the classes of one container, each only once.
pub(super) struct Constructions<'a> {
    container: &'a Container<'a>,
    /// By a descriptor's position and the type that it is asked for.
    services: HashMap<(usize, Ty), Progress>,
    depth: usize,
    /// The constructors that have been chosen so far.
    pub constructors: Vec<Method>,
}

/// Whether a step ends a chain of calls on the builder of an HTTP client.
fn ends_chain(step: &Step) -> bool {
    let is_builder = |ty: &Ty| class_name(ty) == "IHttpClientBuilder";
    let takes_builder = step
        .inputs
        .iter()
        .any(|input| matches!(input, Source::Returned(callee) if is_builder(&callee.returns)));
    let gives_builder = step
        .callee
        .as_ref()
        .is_some_and(|callee| is_builder(&callee.returns));
    step.opcode == op::BR || (takes_builder && !gives_builder)
}

fn has_default(parameter: &Parameter) -> bool {
    parameter.default.is_some() || parameter.is_optional
}

pub(super) fn public_constructors(class: &Class) -> Vec<Method> {
    class
        .methods_named(".ctor")
        .filter(Method::is_public)
        .collect()
}

impl<'a> Constructions<'a> {
    pub fn new(container: &'a Container<'a>) -> Self {
        Self {
            container,
            services: HashMap::default(),
            depth: 0,
            constructors: Vec::new(),
        }
    }

    /// Why the SDK surely cannot make an object of an item's class.
    pub fn of_item_class(&mut self, class: &Class) -> Option<Rc<Failure>> {
        self.of_class(class, Maker::Activator)
    }

    /// Why a parameter of an item's method surely cannot be given its service.
    pub fn of_item_parameter(
        &mut self,
        method: &Method,
        parameter: &Parameter,
    ) -> Option<Rc<Failure>> {
        if is_of_request(&parameter.ty) {
            return None;
        }
        match self.of_parameter(parameter)? {
            Cause::Next(failure) => Some(failure),
            // A type that nothing registers is the caller's to give, unless the parameter asks for a key.
            Cause::Own(_) if !parameter.attributes.has(KEYED) => None,
            cause => Some(Rc::new(Failure {
                class: method.written_name(),
                culprit: Culprit {
                    location: method.place(None),
                    part: Part::Parameter(parameter.name.clone()),
                },
                cause,
            })),
        }
    }

    /// What kind of service a parameter of an item's method takes, if that is the framework's and surely missing.
    pub fn missing_from_framework(&self, parameter: &Parameter) -> Option<ServiceKind> {
        match self.supply(parameter) {
            Supply::Missing(kind @ (ServiceKind::AddedBy(_) | ServiceKind::HttpContext))
                if !parameter.attributes.has(KEYED) =>
            {
                Some(kind)
            }
            _ => None,
        }
    }

    fn of_class(&mut self, class: &Class, maker: Maker) -> Option<Rc<Failure>> {
        let constructor = match self.choose(class, maker) {
            Ok(constructor) => constructor?,
            Err(obstacle) => return Some(Failure::new(class, Part::Name, Cause::Own(obstacle))),
        };
        self.constructors.push(constructor.clone());
        constructor.parameters().iter().find_map(|parameter| {
            if maker == Maker::Activator && is_of_request(&parameter.ty) {
                return None;
            }
            let cause = self.of_parameter(parameter)?;
            Some(Failure::new(
                class,
                Part::Parameter(parameter.name.clone()),
                cause,
            ))
        })
    }

    /// The constructor that the SDK runs for an item's class, if that is known.
    pub fn chosen_for_item(&self, class: &Class) -> Option<Method> {
        self.choose(class, Maker::Activator).ok()?
    }

    /// The constructor that is run, if that is known. Where none fits, the shortest shows what is missing.
    fn choose(&self, class: &Class, maker: Maker) -> Result<Option<Method>, Obstacle> {
        if class.is_open() {
            return Ok(None);
        }
        if class.is_abstract() {
            return Err(Obstacle::Abstract);
        }
        let mut constructors = public_constructors(class);
        let ambiguous = Obstacle::Ambiguous {
            is_item_class: maker == Maker::Activator,
        };
        let is_preferred = |each: &Method| each.attributes().has(PREFERRED);
        if maker == Maker::Activator && constructors.iter().any(is_preferred) {
            constructors.retain(is_preferred);
            if constructors.len() > 1 {
                return Err(ambiguous);
            }
        }
        match &constructors[..] {
            [] => return Err(Obstacle::NoPublicConstructor),
            [only] => return Ok(Some(only.clone())),
            _ => {}
        }

        constructors.sort_by_cached_key(|each| Reverse(each.signature().parameters.len()));
        let mut candidates = constructors
            .iter()
            .map(|each| (each, self.fits(each)))
            .filter(|(_, fits)| *fits != Some(false));
        let best = match candidates.next() {
            Some((best, Some(true))) => best,
            Some(_) => return Ok(None),
            None => return Ok(constructors.last().cloned()),
        };
        let types = best.parameter_types();
        let is_rival = |other: &Method| match maker {
            Maker::Activator => other.parameter_types().len() == types.len(),
            Maker::Container => !other.parameter_types().iter().all(|ty| types.contains(ty)),
        };
        if candidates.any(|(other, fits)| fits == Some(true) && is_rival(other)) {
            return Err(ambiguous);
        }
        Ok(Some(best.clone()))
    }

    /// Whether each parameter of a constructor is registered or has a default.
    fn fits(&self, constructor: &Method) -> Option<bool> {
        let mut fits = Some(true);
        for parameter in constructor
            .parameters()
            .iter()
            .filter(|each| !has_default(each))
        {
            match self.supply(parameter) {
                Supply::By(..) | Supply::Somehow => {}
                Supply::Missing(_) if !is_of_request(&parameter.ty) => return Some(false),
                Supply::Missing(_) | Supply::Unknown => fits = None,
            }
        }
        fits
    }

    fn supply(&self, parameter: &Parameter) -> Supply<'a> {
        match Key::of(parameter) {
            Some(key) if !parameter.attributes.has(OWN_KEY) => {
                self.container.supply(&parameter.ty, &key)
            }
            _ => Supply::Unknown,
        }
    }

    fn of_parameter(&mut self, parameter: &Parameter) -> Option<Cause> {
        if matches!(self.supply(parameter), Supply::Unknown) {
            return None;
        }
        match self.of_service(&parameter.ty, &Key::of(parameter)?)? {
            Cause::Own(Obstacle::Missing(_)) if has_default(parameter) => None,
            cause => Some(cause),
        }
    }

    fn of_service(&mut self, ty: &Ty, key: &Key) -> Option<Cause> {
        let failure = match self.container.supply(ty, key) {
            Supply::Unknown => None,
            Supply::Missing(kind) => {
                let service = self
                    .container
                    .service_given_by(ty)
                    .filter(|_| key.is_none());
                let kind = match service {
                    Some(service) if service.name() == HOSTED_SERVICE => ServiceKind::Hosted,
                    Some(service) => ServiceKind::RegisteredAs(service.csharp()),
                    None => kind,
                };
                return Some(Cause::Own(Obstacle::Missing(MissingService {
                    name: ty.csharp(),
                    key: key.written(self.container.world),
                    kind,
                })));
            }
            Supply::By(position, descriptor) => self.of_descriptor(position, descriptor, ty),
            Supply::Somehow => {
                let element = ty.argument_of("System.Collections.Generic.IEnumerable`1")?;
                let mut all = self.container.all_certain(element).into_iter();
                all.find_map(|(position, each)| self.of_descriptor(position, each, element))
            }
        };
        failure.map(Cause::Next)
    }

    /// Why the descriptor at a position surely cannot make a service of this type.
    pub fn of_descriptor(
        &mut self,
        position: usize,
        descriptor: &Descriptor,
        ty: &Ty,
    ) -> Option<Rc<Failure>> {
        let key = (position, ty.clone());
        match self.services.get(&key) {
            Some(Progress::Done(failure)) => return failure.clone(),
            Some(Progress::Started) => {
                let class = self.class_made_by(descriptor, ty);
                return Some(Rc::new(Failure {
                    class: class.map_or_else(|| ty.csharp(), |class| class.ty.csharp()),
                    culprit: descriptor.site.call(),
                    cause: Cause::Own(Obstacle::Cycle),
                }));
            }
            None if self.depth >= MAX_DEPTH || self.services.len() >= MAX_SERVICES => return None,
            None => {}
        }
        self.services.insert(key.clone(), Progress::Started);
        self.depth += 1;
        let failure = match &descriptor.implementation {
            Implementation::Factory(factory) if factory.alternatives().len() == 1 => {
                let methods = methods_of(factory);
                methods
                    .first()
                    .and_then(|method| self.of_factory(method, ty))
            }
            Implementation::External => self
                .class_made_by(descriptor, ty)
                .and_then(|class| self.of_typed_client(&class, &descriptor.site)),
            _ => self
                .class_made_by(descriptor, ty)
                .and_then(|class| self.of_class(&class, Maker::Container)),
        };
        self.depth -= 1;
        self.services.insert(key, Progress::Done(failure.clone()));
        failure
    }

    /// The class whose constructor the framework calls for a descriptor.
    fn class_made_by(&self, descriptor: &Descriptor, ty: &Ty) -> Option<Class> {
        match &descriptor.implementation {
            Implementation::Type(class) => self.container.class(&close_over(class.ty()?, ty)),
            Implementation::External => {
                let callee = &self.container.call_behind(descriptor)?.callee;
                let has_factory = callee
                    .parameters
                    .iter()
                    .any(|ty| ty.name().starts_with("System.Func`"));
                if callee.name != "AddHttpClient" || has_factory {
                    return None;
                }
                // A typed client with several constructors is made by yet other rules.
                let class = self.container.class(callee.type_arguments.last()?)?;
                (public_constructors(&class).len() == 1).then_some(class)
            }
            _ => None,
        }
    }

    /// Judges a typed client with one constructor, which the call at `site` registers.
    fn of_typed_client(&mut self, class: &Class, site: &Site) -> Option<Rc<Failure>> {
        let constructor = public_constructors(class).pop()?;
        let takes_client = |ty: &Ty| CLIENT_TYPES.contains(&ty.name());
        if !constructor.parameter_types().iter().any(takes_client) {
            return Some(Failure::new(
                class,
                Part::Name,
                Cause::Own(Obstacle::TakesNoClient),
            ));
        }
        self.of_class(class, Maker::Container)
            .or_else(|| self.of_handlers(class, site))
    }

    /// Judges the message handlers that are added in the statement which registers a typed client.
    fn of_handlers(&mut self, class: &Class, site: &Site) -> Option<Rc<Failure>> {
        let body = self.container.body(&site.method)?;
        let first = body
            .steps
            .binary_search_by_key(&site.offset, |step| step.offset)
            .ok()?;
        for step in body.steps[first..]
            .iter()
            .take_while(|step| !ends_chain(step))
        {
            if let Some(callee) = &step.callee
                && callee.name == "AddHttpMessageHandler"
                && let [handler] = &callee.type_arguments[..]
                && let Some(cause) = self.of_service(handler, &Key::NONE)
            {
                let cause = match cause {
                    Cause::Own(Obstacle::Missing(service)) => {
                        Cause::Own(Obstacle::Missing(MissingService {
                            kind: ServiceKind::Handler,
                            ..service
                        }))
                    }
                    other => other,
                };
                let call = Site {
                    offset: step.offset,
                    ..site.clone()
                };
                return Some(Rc::new(Failure {
                    class: class.ty.csharp(),
                    culprit: call.call(),
                    cause,
                }));
            }
        }
        None
    }

    /// Judges the services that a factory requires of its provider before it first branches.
    fn of_factory(&mut self, factory: &Method, service: &Ty) -> Option<Rc<Failure>> {
        let body = self.container.body(factory)?;
        if !body.code.clauses.is_empty() {
            return None;
        }
        for step in body.steps.iter().take_while(|step| !step.follows_branch) {
            if let Some(callee) = &step.callee
                && callee.name == "GetRequiredService"
                && let ([ty], [Source::Argument]) = (&callee.type_arguments[..], &step.inputs[..])
                && let Some(cause) = self.of_service(ty, &Key::NONE)
            {
                let site = Site {
                    method: body.code.method.clone(),
                    offset: step.offset,
                };
                return Some(Rc::new(Failure {
                    class: service.csharp(),
                    culprit: site.call(),
                    cause,
                }));
            }
        }
        None
    }
}
