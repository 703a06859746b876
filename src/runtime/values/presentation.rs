//! What a type's metadata says about how its fields are to be shown.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::metadata::ecma::il::{self, op};
use crate::metadata::ecma::rows::{Field, MethodDef, Property, PropertyMap, TypeDef};
use crate::metadata::ecma::{Id, Token};
use crate::metadata::symbols::Assembly;

/// A `DebuggerBrowsableState`.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Browsing {
    Never,
    #[default]
    Collapsed,
    /// The member's children are shown in its place.
    RootHidden,
}

#[derive(Clone, Copy, Default)]
pub struct FieldPresentation {
    pub browsing: Browsing,
    /// Whether this is the backing field of a property that may have another value than the field.
    pub differs_from_property: bool,
}

/// The presentation of the fields that one type declares.
#[derive(Default)]
pub struct Presentation {
    fields: HashMap<Id<Field>, FieldPresentation>,
    /// The getters, by the names of their properties.
    getters: HashMap<String, Id<MethodDef>>,
}

impl Presentation {
    pub fn read(assembly: &Arc<Assembly>, owner: Id<TypeDef>) -> Result<Self> {
        let tables = &assembly.tables;
        let mut presentation = Self::default();
        for method in tables.list::<MethodDef, _>(owner)? {
            // The getter of an explicit implementation has the interface's name before its own.
            if let Some((interface, name)) = assembly.method_name(method)?.split_once("get_") {
                presentation
                    .getters
                    .insert(format!("{interface}{name}"), method);
            }
        }
        let properties = properties(assembly, owner)?;
        for id in tables.list::<Field, _>(owner)? {
            let name = tables.string(tables.get(id)?.name)?;
            let field = match backed_property(&name) {
                // The compiler hides every backing field, so it is the property's attribute that counts.
                Some(property) => FieldPresentation {
                    browsing: match properties.get(property) {
                        Some(token) => browsing(assembly, *token)?,
                        None => Browsing::Collapsed,
                    },
                    differs_from_property: !presentation
                        .getters
                        .get(property)
                        .is_some_and(|getter| only_returns(assembly, *getter, &name)),
                },
                None if name.starts_with('<') || is_generated(assembly, id)? => continue,
                None => FieldPresentation {
                    browsing: browsing(assembly, id.token())?,
                    differs_from_property: false,
                },
            };
            presentation.fields.insert(id, field);
        }
        Ok(presentation)
    }

    pub fn of_field(&self, field: Id<Field>) -> FieldPresentation {
        self.fields.get(&field).copied().unwrap_or_default()
    }

    pub fn has_property(&self, name: &str) -> bool {
        self.getters.contains_key(name)
    }
}

/// The property whose backing field has this name.
fn backed_property(field: &str) -> Option<&str> {
    field.strip_prefix('<')?.strip_suffix(">k__BackingField")
}

fn properties(assembly: &Assembly, owner: Id<TypeDef>) -> Result<HashMap<String, Token>> {
    let tables = &assembly.tables;
    let mut properties = HashMap::new();
    for (map, _) in tables.rows_of::<PropertyMap>(owner.token())? {
        for id in tables.list::<Property, _>(map)? {
            properties.insert(
                tables.string(tables.get(id)?.name)?.into_owned(),
                id.token(),
            );
        }
    }
    Ok(properties)
}

/// Whether the compiler made a field, as it does for an event.
fn is_generated(assembly: &Assembly, field: Id<Field>) -> Result<bool> {
    let namespace = "System.Runtime.CompilerServices";
    let found = assembly.find_attribute(field.token(), namespace, "CompilerGeneratedAttribute")?;
    Ok(found.is_some())
}

/// What the `DebuggerBrowsable` attribute of a field or a property asks for.
pub fn browsing(assembly: &Arc<Assembly>, member: Token) -> Result<Browsing> {
    let found =
        assembly.find_attribute(member, "System.Diagnostics", "DebuggerBrowsableAttribute")?;
    let Some(attribute) = found else {
        return Ok(Browsing::Collapsed);
    };
    let arguments = assembly.arguments(attribute)?;
    Ok(
        match arguments.fixed.first().and_then(|state| state.as_integer()) {
            Some(0) => Browsing::Never,
            Some(3) => Browsing::RootHidden,
            _ => Browsing::Collapsed,
        },
    )
}

/// Whether a getter does nothing but return the field of this name. If its code cannot be read, that is not known.
fn only_returns(assembly: &Assembly, getter: Id<MethodDef>, field: &str) -> bool {
    let loaded = returned_field(assembly, getter).and_then(|token| assembly.member(token).ok());
    loaded.is_some_and(|(_, name)| name == field)
}

/// The field that a method returns, if that is all that it does.
pub fn returned_field(assembly: &Assembly, method: Id<MethodDef>) -> Option<Token> {
    let mut code = il::decode(&assembly.method_body(method).ok()?).ok()?;
    code.retain(|instruction| instruction.opcode != op::NOP);
    let opcodes: Vec<_> = code.iter().map(|instruction| instruction.opcode).collect();
    // A Debug build of a block passes the result through a local.
    let load = match opcodes[..] {
        [op::LDSFLD, op::RET] | [op::LDSFLD, op::STLOC, op::BR, op::LDLOC, op::RET] => code[0],
        [op::LDARG, op::LDFLD, op::RET]
        | [op::LDARG, op::LDFLD, op::STLOC, op::BR, op::LDLOC, op::RET] => code[1],
        _ => return None,
    };
    load.token()
}
