//! Decides what an object's listing is made of.

use anyhow::{Result, ensure};

use super::super::runner::is_ref_struct;
use super::calling::{Caller, failure_text};
use super::enumeration::Enumerable;
use super::lines::object_in;
use super::properties::Property;
use super::proxy::ProxyAttribute;
use crate::runtime::model::Extra;
use crate::runtime::values::{Browsing, Sequence, Type, Value, VariableNode, browsing};

/// How many of an object's ordinary children are searched for a property's name.
const SEARCHED_CHILDREN: usize = 500;

/// A part of a listing.
pub enum Section {
    /// One line, whose value is known.
    Known(String, VariableNode),
    /// One line, whose value the getter gives for this object.
    Property(Value, Property),
    /// The node's ordinary children.
    Children(VariableNode),
    /// The items, whose number is known only at their end. So this is always the last section.
    Items(Enumerable),
}

/// The sections of a node's listing: the properties, then the proxy's members or the ordinary children, then the items.
/// This creates the proxy.
pub fn sections(
    caller: &mut Caller,
    node: &VariableNode,
    extras: &[Extra],
) -> Result<Vec<Section>> {
    let Some((object, ty)) = object_in(node) else {
        return Ok(vec![Section::Children(node.clone())]);
    };
    let mut proxy = None;
    if extras.contains(&Extra::TypeProxy) {
        proxy = ProxyAttribute::of(&ty)?;
    }
    // The framework's collections are read without their enumerators, and a subclass may have replaced its base's.
    let shows_its_items =
        proxy.is_none() && !ty.is_user_defined() && Sequence::of(&object)?.is_some();
    let mut enumerable = None;
    if extras.contains(&Extra::Items) && !shows_its_items {
        enumerable = Enumerable::of(&object, &ty);
    }
    let shows_children = proxy.is_none() && enumerable.is_none();

    let mut sections = Vec::new();
    if extras.contains(&Extra::Properties) {
        let mut properties = Property::all_of(&ty)?;
        if shows_children {
            leave_out_listed(&mut properties, node)?;
        }
        sections.extend(property_sections(caller, &object, properties)?);
    }
    if let Some(proxy) = proxy {
        match proxy_sections(caller, &proxy, &object) {
            Ok(members) => sections.extend(members),
            Err(cause) => sections.push(failure(caller, "Proxy", "DebuggerTypeProxy", cause)?),
        }
    }
    sections.push(if shows_children {
        Section::Children(node.clone())
    } else {
        Section::Known("Raw View".to_owned(), VariableNode::Raw(object))
    });
    sections.extend(enumerable.map(Section::Items));
    Ok(sections)
}

/// Removes the auto-properties, whose fields are among the node's ordinary children under the same names.
fn leave_out_listed(properties: &mut Vec<Property>, node: &VariableNode) -> Result<()> {
    if properties.iter().any(Property::has_backing_field) {
        let (_, children) = node.children(0)?;
        let names: Vec<_> = children
            .take(SEARCHED_CHILDREN)
            .map(|(name, _)| name)
            .collect();
        properties.retain(|each| !(each.has_backing_field() && names.contains(&each.name)));
    }
    Ok(())
}

/// A section for each property. A getter runs now only if what it gives is to be shown in its place.
fn property_sections(
    caller: &mut Caller,
    object: &Value,
    properties: Vec<Property>,
) -> Result<Vec<Section>> {
    let section = |property: Property| {
        if property.browsing != Browsing::RootHidden {
            return Ok(Section::Property(object.clone(), property));
        }
        match read(caller, object, &property) {
            Ok(node) => Ok(Section::Children(node)),
            Err(cause) => failure(caller, &property.name, "the getter", cause),
        }
    };
    properties.into_iter().map(section).collect()
}

/// Creates a proxy, and gives its public properties and fields.
fn proxy_sections(
    caller: &mut Caller,
    attribute: &ProxyAttribute,
    object: &Value,
) -> Result<Vec<Section>> {
    let proxy = attribute.create(caller, object)?;
    let ty = proxy.ty()?;
    let mut properties = Property::all_of(&ty)?;
    properties.retain(|property| property.is_public);
    let mut sections = property_sections(caller, &proxy, properties)?;
    for owner in ty.lineage() {
        sections.extend(field_sections(&proxy, &owner)?);
    }
    Ok(sections)
}

/// The public fields that one type in a proxy's lineage declares.
fn field_sections(proxy: &Value, owner: &Type) -> Result<Vec<Section>> {
    let Some(definition) = &owner.definition else {
        return Ok(Vec::new());
    };
    let mut sections = Vec::new();
    for field in owner.instance_fields() {
        if field.is_private || field.is_internal {
            continue;
        }
        let node = VariableNode::Value(proxy.instance_field(owner, field));
        match browsing(&definition.assembly, field.id.token())? {
            Browsing::Never => {}
            Browsing::Collapsed => sections.push(Section::Known(field.name.clone(), node)),
            Browsing::RootHidden => sections.push(Section::Children(node)),
        }
    }
    Ok(sections)
}

/// Runs a property's getter.
pub fn read(caller: &mut Caller, object: &Value, property: &Property) -> Result<VariableNode> {
    // A ref struct would come in a box, whose references a later call's garbage collection could leave dangling.
    let getter = &property.getter;
    if let Ok(result_type) = getter.resolve(&getter.signature.returns, &[]) {
        ensure!(
            !is_ref_struct(&result_type)?,
            "it gives a ref struct, and was not run"
        );
    }
    Ok(caller.call_on(object, &property.getter)?.node())
}

/// A node that says why `what` has given no value.
pub fn failed_node(what: &str, cause: &anyhow::Error) -> VariableNode {
    VariableNode::Text {
        value: failure_text(what, cause),
        type_name: String::new(),
    }
}

/// The one line that stands for several which could not be had. A time-out fails the whole listing, since the
/// offsets of the later lines are then not known.
fn failure(caller: &Caller, name: &str, what: &str, cause: anyhow::Error) -> Result<Section> {
    if caller.has_timed_out {
        return Err(cause.context(what.to_owned()));
    }
    Ok(Section::Known(name.to_owned(), failed_node(what, &cause)))
}
