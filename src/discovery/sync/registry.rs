//! The versions in the `server.json` of the MCP registry.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::entries::names;
use super::package_version::{self, Package};
use super::source::{Source, Warnings};

pub fn recognises(json: &Value) -> bool {
    let schema = json["$schema"].as_str().unwrap_or_default();
    let has_namespace = json["name"].as_str().is_some_and(|name| name.contains('/'));
    let has_endpoints = json["packages"].is_array() || json["remotes"].is_array();
    let is_registry_schema =
        schema.contains("modelcontextprotocol.io") && schema.contains("/server.");
    is_registry_schema || (has_namespace && has_endpoints)
}

pub fn update(json: &mut Value, source: &Source<'_>, warnings: &mut Warnings) -> Result<()> {
    let own = package_version::of(source, warnings)?;
    // The first drafts of the format kept the version in an object.
    let holder = if json["version_detail"].is_object() && json.get("version").is_none() {
        &mut json["version_detail"]
    } else {
        &mut *json
    };
    let old_version = std::mem::replace(&mut holder["version"], own.version.as_str().into());

    let Some(packages) = json.get_mut("packages").and_then(Value::as_array_mut) else {
        return Ok(());
    };
    let own_positions = own_packages(packages, &own, &source.server.name, warnings)?;
    let mut left_behind = Vec::new();
    for (position, package) in packages.iter_mut().enumerate() {
        if own_positions.contains(&position) {
            package["version"] = own.version.as_str().into();
        } else if package["version"] == old_version && old_version != own.version.as_str() {
            left_behind.push(identifier(package).to_owned());
        }
    }
    if !left_behind.is_empty() {
        warnings.push(format!(
            "the version of {} stays, since only the server's NuGet package gets the version {}",
            names(&left_behind, "and"),
            own.version
        ));
    }
    Ok(())
}

/// The positions of the entries for the server's own NuGet package.
fn own_packages(
    packages: &[Value],
    own: &Package,
    assembly: &str,
    warnings: &mut Warnings,
) -> Result<Vec<usize>> {
    let id = own.id.as_deref().unwrap_or(assembly);
    let mut positions: Vec<_> = (0..packages.len())
        .filter(|position| is_on_nuget(&packages[*position]))
        .collect();
    let identifier_at = |position: &usize| identifier(&packages[*position]);
    // The template of `dotnet new mcpserver` has a placeholder in angle brackets.
    let is_own = |position: &usize| {
        identifier_at(position).eq_ignore_ascii_case(id) || identifier_at(position).starts_with('<')
    };
    if own.id.is_some() || positions.iter().any(is_own) {
        let has_nuget = !positions.is_empty();
        positions.retain(is_own);
        if has_nuget && positions.is_empty() {
            warnings.push(format!(
                "none of its NuGet packages is `{id}`, so they keep their versions"
            ));
        }
        return Ok(positions);
    }
    // One package may stand there once for each transport.
    let is_one_package = positions
        .iter()
        .all(|position| identifier_at(position) == identifier_at(&positions[0]));
    ensure!(
        is_one_package,
        "it lists several NuGet packages, and none is `{id}`"
    );
    Ok(positions)
}

fn is_on_nuget(package: &Value) -> bool {
    ["registryType", "registry_type", "registry_name"]
        .into_iter()
        .filter_map(|key| package[key].as_str())
        .any(|registry| registry.eq_ignore_ascii_case("nuget"))
}

fn identifier(package: &Value) -> &str {
    let identifier = package.get("identifier").unwrap_or(&package["name"]);
    identifier.as_str().unwrap_or_default()
}
