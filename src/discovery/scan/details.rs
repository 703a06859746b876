//! What the official SDK makes of a marked method: its wire name, parameters, hints and URI.

use std::sync::Arc;

use super::{marks, values};
use crate::discovery::model::{Details, Hints, Kind, Parameter};
use crate::discovery::naming::{AWAITABLE, INJECTED, Naming};
use crate::metadata::Result;
use crate::metadata::ecma::attribute::Arguments;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::signature::Type;
use crate::metadata::ecma::{Id, Value};
use crate::metadata::symbols::{self, Assembly};

pub fn read(
    assembly: &Arc<Assembly>,
    method: Id<MethodDef>,
    kind: Kind,
    arguments: &Arguments,
    naming: Naming,
) -> Result<Details> {
    let declaration = assembly.declaration(method)?;
    let wire_name = match values::name(arguments) {
        Some(name) => name.to_owned(),
        None => {
            let returns = generic_name(assembly, &declaration.returns.signature)?;
            naming.default_name(&assembly.method_name(method)?, AWAITABLE.contains(&returns.as_str()))
        }
    };
    let parameters = declaration.parameters.iter().map(|each| parameter(assembly, each)).collect::<Result<Vec<_>>>()?;
    let hint = |name| {
        values::named(arguments, name).find_map(|value| if let Value::Bool(set) = value { Some(*set) } else { None })
    };
    let hints = Hints {
        read_only: hint("ReadOnly"),
        destructive: hint("Destructive"),
        idempotent: hint("Idempotent"),
        open_world: hint("OpenWorld"),
    };
    let text = |name| values::named_text(arguments, name).map(str::to_owned);
    let mut uri_template = text("UriTemplate");
    if kind == Kind::Resource && uri_template.is_none() {
        let from_caller = || parameters.iter().zip(&declaration.parameters).filter(|(each, _)| !each.injected);
        // Any class or interface could be a service, which the SDK leaves out of the template.
        if from_caller().all(|(_, declared)| !matches!(declared.signature, Type::Named { is_value_type: false, .. })) {
            let variables: Vec<_> = from_caller().map(|(each, _)| each.name.as_str()).collect();
            uri_template = Some(naming.default_uri(&wire_name, &variables));
        }
    }
    let breakpoint_name = assembly.name_for_frame(method)? + &declaration.overload_text();
    Ok(Details { wire_name, breakpoint_name, parameters, hints, uri_template, mime_type: text("MimeType") })
}

fn parameter(assembly: &Arc<Assembly>, declared: &symbols::Parameter) -> Result<Parameter> {
    let mut injected = match (generic_name(assembly, &declared.signature)?.as_str(), declared.signature.arguments()) {
        ("System.IProgress`1", [value]) => {
            generic_name(assembly, value)? == "ModelContextProtocol.ProgressNotificationValue"
        }
        (name, _) => INJECTED.contains(&name),
    };
    let mut description = None;
    if let Some(token) = declared.token {
        let keyed =
            assembly.find_attribute(token, "Microsoft.Extensions.DependencyInjection", "FromKeyedServicesAttribute")?;
        injected |= keyed.is_some();
        description = values::description(assembly, &marks::marks_on(assembly, token)?)?;
    }
    Ok(Parameter {
        name: declared.name.clone(),
        type_name: declared.type_name.clone(),
        default: declared.default.clone(),
        description,
        injected,
    })
}

/// A class's or struct's reflection name without type arguments. Empty for other types.
fn generic_name(assembly: &Assembly, of: &Type) -> Result<String> {
    of.definition().map_or(Ok(String::new()), |token| Ok(assembly.type_name(token)?.reflection()))
}
