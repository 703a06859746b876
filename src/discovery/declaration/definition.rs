//! What the SDK is told about an item: its method, the options of `Create`, and the services that it may ask for.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::property::{Property, Setting};
use crate::discovery::model::Kind;
use crate::discovery::reflection::{Method, Ty};
use crate::discovery::schema::Serializer;

/// A method that the SDK makes an item of, and how it is told to.
#[derive(PartialEq, Eq)]
pub struct Definition {
    pub kind: Kind,
    pub method: Method,
    /// Whether the program fills in the `Tool` or `Prompt` itself. `method` is then the method that does so.
    pub is_handwritten: bool,
    /// The options of `Create` that were set.
    pub options: BTreeMap<Property, Setting>,
    /// Whether any other option may be set too.
    pub has_unknown_options: bool,
    pub serializer: Rc<Serializer>,
    /// What the container holds, if the SDK is given one to ask.
    pub services: Option<Rc<Services>>,
    pub created_at: CreatedAt,
}

/// The method and the offset of the call of `Create` that was given the options.
///
/// All values are equal, since two paths that make the same item in different places make one item.
#[derive(Default)]
pub struct CreatedAt(pub Option<(Method, u32)>);

impl Eq for CreatedAt {}
impl PartialEq for CreatedAt {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Definition {
    /// The definition of a marked method for which start-up code gives no options and no container.
    pub fn plain(kind: Kind, method: Method, serializer: Rc<Serializer>) -> Self {
        Self {
            kind,
            method,
            is_handwritten: false,
            options: BTreeMap::new(),
            has_unknown_options: false,
            serializer,
            services: None,
            created_at: CreatedAt::default(),
        }
    }
}

impl Hash for Definition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.method, &self.options).hash(state);
    }
}

/// What a container can supply.
#[derive(Default, PartialEq, Eq)]
pub struct Services {
    /// Each type, with whether it is registered for certain. A generic type without arguments stands for all its
    /// instantiations.
    pub registered: Vec<(Ty, bool)>,
    /// Why the container may supply any other type too, if it may.
    pub openness: Option<Openness>,
    /// Whether a host has added its own services.
    pub is_hosted: bool,
    /// Whether a library that is not followed has added services of its own.
    pub has_library_services: bool,
}

impl Services {
    /// The services of a container that is not known.
    pub fn unknown() -> Self {
        Self {
            openness: Some(Openness::UnknownTypes),
            is_hosted: true,
            ..Self::default()
        }
    }

    /// Notes that a type is registered, for certain or perhaps.
    pub fn add(&mut self, ty: &Ty, is_certain: bool) {
        match self.registered.iter_mut().find(|(own, _)| own == ty) {
            Some((_, was_certain)) => *was_certain |= is_certain,
            None => self.registered.push((ty.clone(), is_certain)),
        }
    }
}

/// Why a container may supply types that are not listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Openness {
    /// No start-up code was found.
    NoStartup,
    /// Types that are not constant are registered.
    UnknownTypes,
    /// The program uses another container than the framework's.
    OtherContainer,
}
