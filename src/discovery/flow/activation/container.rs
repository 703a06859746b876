//! What a started host's container holds, and what it surely lacks.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::framework_calls::{OPTIONAL_SERVICES, unseen_services};
use super::keys::Key;
use super::operands::Body;
use crate::discovery::flow::domain::{Descriptor, Entry, Implementation, Object, Value};
use crate::discovery::flow::framework::class_name;
use crate::discovery::flow::graph::{Author, Graph};
use crate::discovery::flow::hosting::{COLLECTION, HAS_LIBRARY_SERVICES, HAS_OTHER_CONTAINER};
use crate::discovery::flow::outcome::LibraryCall;
use crate::discovery::flow::startup::{StartedHost, Startup};
use crate::discovery::model::{ServiceKind, Transport};
use crate::discovery::reflection::{Class, Method, Ty, World, is_platform};

/// The services that every host has, besides the container's own.
const STANDARD_SERVICES: [&str; 12] = [
    "System.Collections.Generic.IEnumerable`1",
    "System.IServiceProvider",
    "Microsoft.Extensions.Configuration.IConfiguration",
    "Microsoft.Extensions.DependencyInjection.IServiceScopeFactory",
    "Microsoft.Extensions.Hosting.IHostApplicationLifetime",
    "Microsoft.Extensions.Hosting.IHostEnvironment",
    "Microsoft.Extensions.Logging.ILogger`1",
    "Microsoft.Extensions.Logging.ILoggerFactory",
    "Microsoft.Extensions.Options.IOptions`1",
    "Microsoft.Extensions.Options.IOptionsFactory`1",
    "Microsoft.Extensions.Options.IOptionsMonitor`1",
    "Microsoft.Extensions.Options.IOptionsSnapshot`1",
];

/// The generic types of the framework's that some containers make of any service, and the framework's does not.
const WRAPPERS: [&str; 8] = [
    "Func",
    "Lazy",
    "List",
    "IList",
    "ICollection",
    "IReadOnlyList",
    "IReadOnlyCollection",
    "Dictionary",
];

const SERVER: &str = "ModelContextProtocol.Server.McpServer";

/// What a container does when it is asked for a service.
pub(super) enum Supply<'a> {
    /// The descriptor at this position surely supplies it.
    By(usize, &'a Descriptor),
    /// Something surely supplies it, and it is not known what.
    Somehow,
    Missing(ServiceKind),
    Unknown,
}

/// The container of one started host.
pub(super) struct Container<'a> {
    pub world: &'a World,
    graph: &'a Graph,
    startup: &'a Startup,
    pub host: &'a StartedHost,
    provider: &'a Object,
    /// By the type of a service, the positions of the entries that may be for it.
    positions: HashMap<&'a Ty, Vec<usize>>,
    /// Whether code that is not followed may have registered any type.
    is_open: bool,
    has_library_services: bool,
    /// Whether the framework was called in a way that may add further services of its own.
    has_further_services: bool,
    /// The simple names of the optional services that the understood calls may add.
    unseen_services: HashSet<&'static str>,
    /// By a class, the service that it is registered as, where that is another type.
    pub other_names: OnceCell<HashMap<Ty, Ty>>,
    /// The methods that register services or make them, as far as they have been read.
    bodies: RefCell<HashMap<Method, Option<Rc<Body>>>>,
}

/// Whether the SDK itself gives a value of this type to an item's class and method.
pub(super) fn is_of_request(ty: &Ty) -> bool {
    let reports_progress = ty
        .argument_of("System.IProgress`1")
        .is_some_and(|value| value.simple_name() == "ProgressNotificationValue");
    reports_progress
        || matches!(
            ty.name(),
            SERVER
                | "ModelContextProtocol.Server.RequestContext`1"
                | "System.Security.Claims.ClaimsPrincipal"
        )
}

impl<'a> Container<'a> {
    pub fn new(
        world: &'a World,
        graph: &'a Graph,
        startup: &'a Startup,
        host: &'a StartedHost,
    ) -> Option<Self> {
        let provider = host.heap.get(host.provider)?;
        let may_have = |field: &str| provider.fields.get(field).truth() != Some(false);
        // An object that holds the collection, such as a library's own builder, may have got to code that is not run.
        let is_exposed = |collection: &Value| {
            let object = collection.id().and_then(|id| host.heap.get(id));
            object.is_none_or(|object| object.is_exposed)
        };
        let mut is_open = provider.has_escaped
            || may_have(HAS_OTHER_CONTAINER)
            || provider
                .fields
                .get(COLLECTION)
                .alternatives()
                .iter()
                .any(is_exposed);
        let mut positions = HashMap::<_, Vec<_>>::default();
        for (position, entry) in provider.entries.iter().enumerate() {
            is_open |= entry.value.may_be_unknown();
            for service in entry
                .descriptors()
                .flat_map(|each| each.service.alternatives())
            {
                match service {
                    Value::Type(ty) => positions.entry(ty).or_default().push(position),
                    Value::Foreign(_) => {}
                    _ => is_open = true,
                }
            }
        }
        let additions = || {
            startup
                .library_calls
                .iter()
                .map(|call| unseen_services(&call.callee))
        };
        Some(Self {
            world,
            graph,
            startup,
            host,
            provider,
            positions,
            is_open,
            has_library_services: may_have(HAS_LIBRARY_SERVICES),
            has_further_services: additions().any(|each| each.is_none()),
            unseen_services: additions().flatten().flatten().copied().collect(),
            other_names: OnceCell::new(),
            bodies: RefCell::default(),
        })
    }

    /// Whether the program uses another container than the framework's, or may.
    pub fn may_be_other_container(&self) -> bool {
        self.provider.has_escaped
            || self.provider.fields.get(HAS_OTHER_CONTAINER).truth() != Some(false)
    }

    pub fn entries(&self) -> &'a [Entry] {
        &self.provider.entries
    }

    /// Whether the server may use a transport.
    pub fn may_use(&self, transport: Transport) -> bool {
        let mut descriptors = self.entries().iter().flat_map(Entry::descriptors);
        descriptors.any(|each| each.implementation == Implementation::Transport(transport))
    }

    /// Whether the server uses a transport on every path.
    pub fn surely_uses(&self, transport: Transport) -> bool {
        self.entries().iter().any(|entry| {
            entry.is_certain()
                && matches!(&entry.value, Value::Descriptor(each) if each.implementation == Implementation::Transport(transport))
        })
    }

    /// The class of a type whose code is read.
    pub fn class(&self, ty: &Ty) -> Option<Class> {
        if self.graph.author_of(ty.home()) == Author::Platform {
            return None;
        }
        self.world.own_class(ty)
    }

    /// The instructions of a method, which is read once however many services it registers.
    pub fn body(&self, method: &Method) -> Option<Rc<Body>> {
        let mut bodies = self.bodies.borrow_mut();
        let body = bodies.entry(method.clone());
        body.or_insert_with(|| Body::read(method, self.world).map(Rc::new))
            .clone()
    }

    /// The calls of `AddHttpClient` that register a type as a typed client, each with the call after it.
    pub fn typed_clients(&self, ty: &Ty) -> Vec<(&'a LibraryCall, Option<&'a LibraryCall>)> {
        let calls = &self.startup.library_calls;
        let is_typed_client = |call: &LibraryCall| {
            call.callee.name == "AddHttpClient" && call.callee.type_arguments.last() == Some(ty)
        };
        let numbered = calls.iter().enumerate();
        numbered
            .filter(|(_, call)| is_typed_client(call))
            .map(|(position, call)| (call, calls.get(position + 1)))
            .collect()
    }

    /// The service and the class of each typed client that `AddHttpClient` is given both of.
    pub fn clients_by_interface(&self) -> impl Iterator<Item = (&'a Ty, &'a Ty)> {
        self.startup
            .library_calls
            .iter()
            .filter_map(|call| match &call.callee.type_arguments[..] {
                [service, class] if call.callee.name == "AddHttpClient" => Some((service, class)),
                _ => None,
            })
    }

    /// The call of a library that has added a descriptor.
    pub fn call_behind(&self, descriptor: &Descriptor) -> Option<&'a LibraryCall> {
        let service = descriptor.service.ty();
        let mut calls = self.startup.library_calls.iter();
        calls.find(|call| {
            call.site == descriptor.site && call.callee.type_arguments.first() == service
        })
    }

    /// What happens when a service is asked for, with a key or with null.
    pub fn supply(&self, ty: &Ty, key: &Key) -> Supply<'a> {
        if self.is_open || ty.is_unbound() {
            return Supply::Unknown;
        }
        let open_type = ty.instantiate(Vec::new(), false);
        let registered = self
            .registered(ty, key)
            .or_else(|| self.registered(&open_type, key));
        if let Some(supply) = registered {
            return supply;
        }
        if STANDARD_SERVICES.contains(&ty.name()) && key.is_none() {
            return Supply::Somehow;
        }
        self.kind_if_missing(ty)
            .map_or(Supply::Unknown, Supply::Missing)
    }

    /// What the descriptors for this very type supply. `None` if there is none.
    fn registered(&self, ty: &Ty, key: &Key) -> Option<Supply<'a>> {
        let mut is_last = true;
        for &position in self.positions.get(ty)?.iter().rev() {
            let entry = &self.entries()[position];
            let descriptors: Vec<_> = entry.descriptors().collect();
            if descriptors
                .iter()
                .all(|each| key.is_on(each) == Some(false))
            {
                continue;
            }
            let is_for_it =
                |each: &&Descriptor| each.service.ty() == Some(ty) && key.is_on(each) == Some(true);
            if entry.is_certain() && descriptors.iter().all(is_for_it) {
                return Some(match descriptors[..] {
                    [only] if is_last => Supply::By(position, only),
                    _ => Supply::Somehow,
                });
            }
            is_last = false;
        }
        (!is_last).then_some(Supply::Unknown)
    }

    /// The descriptors without a key that are surely there for this very type, with their positions.
    pub fn all_certain(&self, ty: &Ty) -> Vec<(usize, &'a Descriptor)> {
        let mut found = Vec::new();
        for &position in self.positions.get(ty).into_iter().flatten() {
            let entry = &self.entries()[position];
            if let Value::Descriptor(descriptor) = &entry.value
                && entry.is_certain()
                && !self.provider.has_escaped
                && descriptor.key == Value::Null
                && descriptor.service.ty() == Some(ty)
            {
                found.push((position, &**descriptor));
            }
        }
        found
    }

    /// What kind a type is that no descriptor names, if nothing else can have registered it.
    fn kind_if_missing(&self, ty: &Ty) -> Option<ServiceKind> {
        let is_named_by = |call: &LibraryCall| call.callee.type_arguments.contains(ty);
        if self.has_further_services
            && (self.startup.exposed_types.contains(ty)
                || self.startup.library_calls.iter().any(is_named_by))
        {
            return None;
        }
        if is_platform(ty.home()) {
            return self.kind_if_missing_from_framework(ty);
        }
        if self.graph.author_of(ty.home()) != Author::Program && self.has_library_services {
            return None;
        }
        let class = self.world.own_class(ty)?;
        let step = Ty::known(
            "Microsoft.Extensions.Options.IConfigureOptions`1",
            vec![ty.clone()],
        );
        Some(if class.is_value_type() {
            ServiceKind::Data
        } else if class.is_abstract() {
            ServiceKind::Abstract
        } else if self.positions.contains_key(&step) {
            ServiceKind::Options
        } else {
            ServiceKind::Class
        })
    }

    fn kind_if_missing_from_framework(&self, ty: &Ty) -> Option<ServiceKind> {
        if ty.is_value_type() || matches!(ty.name(), "System.String" | "System.Uri") {
            return Some(ServiceKind::Data);
        }
        if self.has_library_services {
            return None;
        }
        if is_of_request(ty) {
            // The transports for one client register their server.
            let has_one_server = self.may_use(Transport::Stdio) || self.may_use(Transport::Stream);
            return (ty.name() != SERVER || !has_one_server).then_some(ServiceKind::OfRequest);
        }
        if ty.name() == "Microsoft.Extensions.Logging.ILogger" {
            return Some(ServiceKind::PlainLogger);
        }
        if ty.name() == "Microsoft.AspNetCore.Http.HttpContext" {
            return Some(ServiceKind::HttpContext);
        }
        if ty.name() == Ty::VECTOR || WRAPPERS.contains(&class_name(ty)) {
            let is_own =
                |argument: &Ty| !is_platform(argument.home()) || argument.name() == "System.String";
            return ty
                .arguments()
                .iter()
                .any(is_own)
                .then_some(ServiceKind::Data);
        }
        let (_, call) = OPTIONAL_SERVICES
            .iter()
            .find(|(name, _)| *name == ty.name())?;
        let may_be_added =
            self.has_further_services || self.unseen_services.contains(ty.simple_name());
        (!may_be_added).then_some(ServiceKind::AddedBy(call))
    }
}
