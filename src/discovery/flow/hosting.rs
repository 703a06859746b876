//! The calls that build a host and fill its container.

use super::machine::Machine;
use super::registration::primitive_kind;
use super::value::Value;
use super::{Condition, Effect, Gap};
use crate::discovery::reflection::{Callee, Ty};

/// The framework's methods that register services, with those that a tool may ask for.
const BUNDLES: [(&str, &[&str]); 6] = [
    (
        "AddHttpClient",
        &[
            "System.Net.Http.IHttpClientFactory",
            "System.Net.Http.HttpClient",
            "System.Net.Http.IHttpMessageHandlerFactory",
        ],
    ),
    ("AddHttpContextAccessor", &["Microsoft.AspNetCore.Http.IHttpContextAccessor"]),
    ("AddMemoryCache", &["Microsoft.Extensions.Caching.Memory.IMemoryCache"]),
    ("AddDistributedMemoryCache", &["Microsoft.Extensions.Caching.Distributed.IDistributedCache"]),
    ("AddAuthorization", &["Microsoft.AspNetCore.Authorization.IAuthorizationService"]),
    ("AddHybridCache", &["Microsoft.Extensions.Caching.Hybrid.HybridCache"]),
];

/// These register their first type argument, or else their first `Type`.
pub(super) fn registers_service(owner: &str, name: &str) -> bool {
    let lifetime = name.strip_prefix("Try").unwrap_or(name).strip_prefix("Add");
    match owner {
        "ServiceDescriptor" => matches!(name, "Singleton" | "Scoped" | "Transient" | "Describe" | ".ctor"),
        _ => {
            matches!(lifetime, Some("Singleton" | "Scoped" | "Transient" | "HttpClient" | "GrpcClient"))
                || name.starts_with("AddDbContext")
        }
    }
}

impl Machine<'_> {
    pub(super) fn hosting_call(&mut self, callee: &Callee, values: &[Value]) -> Option<Value> {
        let (owner, name) = (callee.owner.simple_name(), callee.name.as_str());
        if callee.owner.name().starts_with("System.") {
            return None;
        }
        let is_host = owner.contains("Host") || matches!(owner, "WebApplication" | "McpServer" | "IMcpServer");
        match name {
            "CreateApplicationBuilder" | "CreateDefaultBuilder" | "CreateBuilder" | "CreateSlimBuilder" if is_host => {
                self.note(Effect::DefaultHost);
            }
            "Run" | "RunAsync" | "RunConsoleAsync" | "Start" | "StartAsync"
                if is_host && self.state.marks.may_meet(Condition::Served) =>
            {
                self.ledger.run(&self.state.marks);
            }
            "UseServiceProviderFactory" | "ConfigureContainer" => self.note(Effect::OtherContainer),
            _ => {}
        }
        for service in BUNDLES.iter().filter(|(method, _)| *method == name).flat_map(|(_, services)| *services) {
            self.note(Effect::Service(Ty::known(service, Vec::new())));
        }
        if !registers_service(owner, name) {
            return None;
        }
        let given = values
            .iter()
            .skip(usize::from(callee.has_this))
            .zip(&callee.parameters)
            .find(|(_, ty)| ty.name() == "System.Type");
        let service = match (callee.type_arguments.first(), given) {
            (Some(ty), _) | (_, Some((Value::Type(ty), _))) if !ty.is_unbound() => ty.clone(),
            (None, None) => return None,
            _ => {
                self.note(Effect::UnknownServices);
                return None;
            }
        };
        match (primitive_kind(&service), values.get(1)) {
            (None, _) => self.note(Effect::Service(service)),
            (Some(kind), None) => self.note(Effect::Gap(Some(kind), Gap::Wrapped)),
            (Some(kind), Some(item)) => {
                let item = if matches!(item, Value::Delegate(..)) { self.invoke_safely(item) } else { item.clone() };
                self.register(kind, &item, true);
            }
        }
        Some(Value::Unknown)
    }
}
