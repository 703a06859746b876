//! The nodes of `System.Xml.Linq` and of `XmlDocument`, shown as their XML.

use anyhow::{Result, bail};

use super::view::{CutText, Listing, Part, Parts, View, word, word_at};
use crate::runtime::values::collections::Sequence;
use crate::runtime::values::linked::{chain, chain_len};
use crate::runtime::values::value::{Shape, Value};

const XMLNS: &str = "http://www.w3.org/2000/xmlns/";
const XML: &str = "http://www.w3.org/XML/1998/namespace";
/// How many attributes are searched for the declaration of a namespace.
const MAX_SEARCHED: usize = 200;

pub fn view(value: &Value, name: &str, limit: usize) -> Result<Option<View>> {
    match name {
        "System.Xml.Linq.XName" => return Ok(Some(View::leaf(expanded_name(value)?))),
        "System.Xml.Linq.XNamespace" => {
            return Ok(Some(View::leaf(word_at(value, "_namespaceName")?)));
        }
        "System.Xml.Linq.XObject" | "System.Xml.XmlNode" => {}
        _ => return Ok(None),
    }
    let node = Node::of(value)?;
    let mut line = CutText::new(limit);
    node.write(&mut line)?;
    let view = View::text(line.finish());
    Ok(Some(match node {
        Node::Container {
            attributes,
            content,
            ..
        } => {
            let children = move |offset| children(&attributes, &content, offset);
            view.with_listing(Listing::Named(Box::new(children)))
        }
        Node::Attribute { content, .. } => {
            view.with_listing(Listing::Named(Box::new(move |offset| {
                children(&Nodes::None, &content, offset)
            })))
        }
        Node::Text(text) | Node::Marked { text, .. } => view.with("Value", text),
        Node::Verbatim(_) => view,
    }))
}

/// A node of either library.
enum Node {
    /// An element, or a document, which has no name.
    Container {
        name: Option<String>,
        attributes: Nodes,
        content: Nodes,
    },
    Attribute {
        name: String,
        content: Nodes,
    },
    /// A string that is written with escapes.
    Text(Value),
    /// A string that is written as it is, between two marks.
    Marked {
        opening: String,
        text: Value,
        closing: &'static str,
    },
    Verbatim(String),
}

/// The attributes or the content of a node.
enum Nodes {
    None,
    /// A single node, or a string that stands for one.
    One(Value),
    /// The last of some nodes that are linked in a ring.
    Ring(Value),
    Listed(Sequence),
}

type Values = Box<dyn Iterator<Item = Result<Value>>>;

impl Nodes {
    fn linked(last: Value) -> Result<Self> {
        Ok(match last.shape()? {
            Shape::Null => Self::None,
            Shape::String => Self::One(last),
            _ => Self::Ring(last),
        })
    }

    /// The attributes of an `XmlElement`.
    fn listed(collection: &Value) -> Result<Self> {
        if collection.is_null()? {
            return Ok(Self::None);
        }
        let nodes = collection.path("nodes._field")?;
        Ok(match Sequence::of(&nodes)? {
            Some(list) => Self::Listed(list),
            None if nodes.is_null()? => Self::None,
            None => Self::One(nodes),
        })
    }

    fn count(&self) -> Result<usize> {
        Ok(match self {
            Self::None => 0,
            Self::One(_) => 1,
            Self::Ring(last) => chain_len(last, "next")?,
            Self::Listed(list) => list.len,
        })
    }

    fn iter(&self) -> Result<Values> {
        Ok(match self {
            Self::None => Box::new(std::iter::empty()),
            Self::One(node) => Box::new(std::iter::once(Ok(node.clone()))),
            Self::Listed(list) => Box::new(list.items_from(0).map(|item| Ok(item?.into_value()))),
            Self::Ring(last) => {
                let last = last.clone();
                let mut has_ended = false;
                Box::new(chain(last.path("next")?, "next").take_while(move |node| {
                    let is_last = node
                        .as_ref()
                        .is_ok_and(|node| node.address().ok() == last.address().ok());
                    !std::mem::replace(&mut has_ended, is_last)
                }))
            }
        })
    }

    fn write(&self, before_each: &str, to: &mut CutText) -> Result<()> {
        let mut nodes = self.iter()?;
        while !to.is_full()
            && let Some(node) = nodes.next()
        {
            to.push(before_each);
            match Node::of(&node?)? {
                Node::Container { name: None, .. } => bail!("a document lies inside a node"),
                node => node.write(to)?,
            }
        }
        Ok(())
    }
}

impl Node {
    fn of(node: &Value) -> Result<Self> {
        if matches!(node.shape()?, Shape::String) {
            return Ok(Self::Text(node.clone()));
        }
        for owner in node.ty()?.lineage() {
            if let Some(name) = owner.generic_name.strip_prefix("System.Xml.")
                && let Some(known) = Self::known(node, name)?
            {
                return Ok(known);
            }
        }
        bail!("the kind of node is not known")
    }

    fn known(node: &Value, type_name: &str) -> Result<Option<Self>> {
        let marked = |opening: &str, field, closing| -> Result<Self> {
            let opening = opening.to_owned();
            Ok(Self::Marked {
                opening,
                text: node.path(field)?,
                closing,
            })
        };
        let content = || Nodes::linked(node.path("content|_lastChild")?);
        Ok(Some(match type_name {
            "Linq.XElement" => Self::Container {
                name: Some(prefixed_name(node, node)?),
                attributes: Nodes::linked(node.path("lastAttr")?)?,
                content: content()?,
            },
            "XmlElement" => Self::Container {
                name: Some(written_name(node)?),
                attributes: Nodes::listed(&node.path("_attributes")?)?,
                content: match node.path("_lastChild")? {
                    // An empty element is its own last child.
                    last if !last.is_null()? && last.address()? == node.address()? => Nodes::None,
                    last => Nodes::linked(last)?,
                },
            },
            "Linq.XDocument" | "XmlDocument" | "XmlDocumentFragment" => Self::Container {
                name: None,
                attributes: Nodes::None,
                content: content()?,
            },
            "Linq.XAttribute" => Self::Attribute {
                name: prefixed_name(node, &node.path("parent")?)?,
                content: Nodes::One(node.path("value")?),
            },
            "XmlAttribute" => Self::Attribute {
                name: written_name(node)?,
                content: content()?,
            },
            "Linq.XCData" | "XmlCDataSection" => marked("<![CDATA[", "text|_data", "]]>")?,
            "Linq.XComment" | "XmlComment" => marked("<!--", "value|_data", "-->")?,
            "Linq.XProcessingInstruction" | "XmlProcessingInstruction" => {
                let opening = format!("<?{} ", word_at(node, "target|_target")?);
                marked(&opening, "data|_data", "?>")?
            }
            "Linq.XText" | "XmlCharacterData" => Self::Text(node.path("text|_data")?),
            "Linq.XDocumentType" | "XmlDocumentType" => {
                Self::Verbatim(format!("<!DOCTYPE {} …>", word_at(node, "_name")?))
            }
            "XmlDeclaration" => Self::Verbatim(declaration(node)?),
            _ => return Ok(None),
        }))
    }

    /// Each level of elements writes a character, so the limit of the line also ends a cycle.
    fn write(&self, to: &mut CutText) -> Result<()> {
        match self {
            Self::Container {
                name: None,
                content,
                ..
            } => content.write("", to)?,
            Self::Container {
                name: Some(name),
                attributes,
                content,
            } => {
                to.push(&format!("<{name}"));
                attributes.write(" ", to)?;
                if matches!(content, Nodes::None) {
                    to.push(" />");
                } else {
                    to.push(">");
                    content.write("", to)?;
                    to.push(&format!("</{name}>"));
                }
            }
            Self::Attribute { name, content } => {
                to.push(&format!("{name}=\""));
                for piece in content.iter()?.take(MAX_SEARCHED) {
                    let Self::Text(text) = Self::of(&piece?)? else {
                        bail!("the attribute holds more than text");
                    };
                    to.push(&escaped(&text, to.enough())?.replace('"', "&quot;"));
                }
                to.push("\"");
            }
            Self::Text(text) => to.push(&escaped(text, to.enough())?),
            Self::Marked {
                opening,
                text,
                closing,
            } => {
                let text = text.text(to.enough())?.unwrap_or_default();
                to.push(&format!("{opening}{text}{closing}"));
            }
            Self::Verbatim(text) => to.push(text),
        }
        Ok(())
    }
}

fn escaped(string: &Value, limit: usize) -> Result<String> {
    let text = string.text(limit)?.unwrap_or_default();
    Ok(text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;"))
}

fn declaration(node: &Value) -> Result<String> {
    let mut text = "<?xml".to_owned();
    for name in ["version", "encoding", "standalone"] {
        let value = word_at(node, &format!("_{name}"))?;
        if !value.is_empty() {
            text += &format!(" {name}=\"{value}\"");
        }
    }
    Ok(text + "?>")
}

/// The attributes, as in `@id`, and then the content.
fn children(attributes: &Nodes, content: &Nodes, offset: usize) -> Result<(usize, Parts)> {
    let attribute_count = attributes.count()?;
    let total = attribute_count + content.count()?;
    let child = move |(position, node): (usize, Result<Value>)| {
        let part = node.map_or_else(|cause| Part::unreadable(&cause), Part::from);
        match position.checked_sub(attribute_count) {
            Some(index) => (format!("[{index}]"), part),
            None => named_attribute(part),
        }
    };
    let nodes = attributes.iter()?.chain(content.iter()?);
    Ok((total, Box::new(nodes.enumerate().skip(offset).map(child))))
}

/// An attribute under its name. One whose value is a single string is shown as that.
fn named_attribute(attribute: Part) -> (String, Part) {
    let Part::Value(node) = &attribute else {
        return ("@".to_owned(), attribute);
    };
    match Node::of(node) {
        Ok(Node::Attribute {
            name,
            content: Nodes::One(text),
        }) => (format!("@{name}"), text.into()),
        Ok(Node::Attribute { name, .. }) => (format!("@{name}"), attribute),
        _ => ("@".to_owned(), attribute),
    }
}

/// The name of an `XmlElement` or an `XmlAttribute`, which keeps its prefix.
fn written_name(node: &Value) -> Result<String> {
    Ok(with_prefix(
        &word_at(node, "_name._prefix")?,
        word_at(node, "_name._localName")?,
    ))
}

fn with_prefix(prefix: &str, local: String) -> String {
    if prefix.is_empty() {
        local
    } else {
        format!("{prefix}:{local}")
    }
}

/// An `XName`, as `{namespace}name`.
fn expanded_name(name: &Value) -> Result<String> {
    let local = word_at(name, "_localName")?;
    Ok(match word_at(name, "_ns._namespaceName")?.as_str() {
        "" => local,
        namespace => format!("{{{namespace}}}{local}"),
    })
}

/// The name of an `XElement` or an `XAttribute`, with the prefix that `element` or one around it declares.
/// If none does, the name has its namespace in braces.
fn prefixed_name(node: &Value, element: &Value) -> Result<String> {
    let name = node.path("name")?;
    let local = word_at(&name, "_localName")?;
    let prefix = match word_at(&name, "_ns._namespaceName")?.as_str() {
        "" => Some(String::new()),
        XMLNS => Some("xmlns".to_owned()),
        XML => Some("xml".to_owned()),
        namespace => {
            let is_element = !element.is_null()? && element.address()? == node.address()?;
            declared_prefix(element, namespace, is_element)?
        }
    };
    match prefix {
        Some(prefix) => Ok(with_prefix(&prefix, local)),
        None => expanded_name(&name),
    }
}

/// The prefix that stands for a namespace in an element. Only the name of an element may have the empty one.
fn declared_prefix(element: &Value, namespace: &str, may_be_empty: bool) -> Result<Option<String>> {
    let mut attributes = Vec::new();
    for ancestor in chain(element.clone(), "parent").take(MAX_SEARCHED) {
        // A document has no attributes.
        if let Ok(last) = ancestor?.path("lastAttr") {
            attributes.push(Nodes::linked(last)?.iter()?);
        }
    }
    let mut hidden = Vec::new();
    for attribute in attributes.into_iter().flatten().take(MAX_SEARCHED) {
        let attribute = attribute?;
        let local = word_at(&attribute, "name._localName")?;
        let prefix = match word_at(&attribute, "name._ns._namespaceName")?.as_str() {
            XMLNS => local,
            "" if local == "xmlns" && may_be_empty => String::new(),
            _ => continue,
        };
        if !hidden.contains(&prefix) && word(&attribute.path("value")?)? == namespace {
            return Ok(Some(prefix));
        }
        hidden.push(prefix);
    }
    Ok(None)
}
