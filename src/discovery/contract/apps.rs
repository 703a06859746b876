//! Gathers what `check` needs to know of MCP Apps, besides the contract.

use std::rc::Rc;

use foldhash::HashSet;

use crate::discovery::flow::Graph;
use crate::discovery::model::{AppUi, Facts};
use crate::discovery::reflection::{Attribute, Module};
use crate::discovery::schema::json_constant;
use crate::metadata::ecma::il;
use crate::metadata::ecma::rows::MethodDef;

/// The builder's method that applies every `[McpAppUi]`.
const WITH_APPS: &str = "WithMcpApps";

/// The methods with which a program gives one tool its UI.
const MANUAL_CALLS: [&str; 2] = ["ApplyAppUiAttributes", "SetAppUi"];

/// The methods with which a program can answer `resources/read` itself.
const READ_HOOKS: [&str; 9] = [
    "WithReadResourceHandler",
    "set_ReadResourceHandler",
    "AddReadResourceFilter",
    "get_ReadResourceFilters",
    "set_ReadResourceFilters",
    "AddIncomingFilter",
    "get_IncomingFilters",
    "set_IncomingFilters",
    "get_RequestHandlers",
];

pub fn app_ui(attribute: &Attribute) -> AppUi {
    let uri = attribute.named("ResourceUri").and_then(json_constant);
    AppUi {
        resource_uri: uri.and_then(|uri| uri.as_str().map(str::to_owned)),
    }
}

/// Adds the facts that the rules about apps need. The items' origins must be among `facts` already.
pub fn add_facts(facts: &mut Facts, graph: &Graph) {
    facts.has_read_hook = READ_HOOKS.iter().any(|name| graph.mentions(name));
    if facts.origins.values().any(|origin| origin.app_ui.is_some()) {
        let mut modules = graph.modules.iter();
        facts.may_apply_app_attributes = MANUAL_CALLS.iter().any(|name| graph.mentions(name))
            || modules.any(|module| has_own_method_in_use(module, graph));
    }
}

/// Whether one of the program's assemblies declares a method of the Apps package itself, and the program calls it.
/// Only the package's own `WithMcpApps` is modelled.
fn has_own_method_in_use(module: &Rc<Module>, graph: &Graph) -> bool {
    let mut declared = HashSet::default();
    for method in module.classes().flat_map(|class| class.methods()) {
        let name = method.name();
        if name == WITH_APPS || MANUAL_CALLS.contains(&&*name) {
            if graph.mentions(&name) {
                return true;
            }
            declared.insert(method.id.row());
        }
    }
    if declared.is_empty() {
        return false;
    }
    // These methods call one another, which does not put them in use.
    let methods = module.assembly.tables.ids::<MethodDef>();
    methods
        .filter(|id| !declared.contains(&id.row()))
        .filter_map(|id| module.read(il::decode(&module.body(id))))
        .flatten()
        .filter_map(|instruction| instruction.token()?.id::<MethodDef>())
        .any(|callee| declared.contains(&callee.row()))
}
