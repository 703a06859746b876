//! Finds the types in an argument that System.Text.Json refuses to read, or reads without their data.

use std::rc::Rc;

use super::attributes::serialization;
use super::members::{Properties, Property, choose_constructor};
use super::objects::derived_types;
use super::schemas::Schemas;
use super::serializer::Serializer;
use super::shape::Shape;
use super::walk::{Position, Walk, has_converter, has_only_fields, is_value_tuple};
use crate::discovery::model::{CodeLocation, Loss, Part, TypeFault, Unreadable};
use crate::discovery::reflection::{Access, Class, Method, Ty, is_platform};

const CREATION_HANDLING: &str = serialization!("JsonObjectCreationHandling");

/// The framework's collections that the serializer cannot make and fill, by their simple names.
const UNFILLABLE: [&str; 9] = [
    "ArraySegment`1",
    "BlockingCollection`1",
    "ConcurrentBag`1",
    "FrozenDictionary`2",
    "FrozenSet`1",
    "IReadOnlySet`1",
    "ReadOnlyCollection`1",
    "ReadOnlyDictionary`2",
    "ReadOnlyObservableCollection`1",
];

/// The framework's types through which the serializer can add nothing to a class.
const READ_ONLY_ANCESTORS: [&str; 8] = [
    "Object",
    "ValueType",
    "IEnumerable",
    "IEnumerable`1",
    "IReadOnlyCollection`1",
    "IReadOnlyList`1",
    "IReadOnlyDictionary`2",
    "IReadOnlySet`1",
];

/// Some of the framework's classes that have no converter, and no constructor that the serializer can use.
const WITHOUT_JSON: [&str; 4] = [
    "System.IO.Stream",
    "System.IO.FileInfo",
    "System.IO.DirectoryInfo",
    "System.Text.RegularExpressions.Regex",
];

/// What is wrong with the types of one argument.
#[derive(Default)]
pub struct ReadingFaults {
    pub unreadable: Vec<TypeFault<Unreadable>>,
    pub dropped: Vec<TypeFault<Loss>>,
}

/// How the serializer comes to a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mode {
    Declared,
    /// A discriminator has chosen it.
    Derived,
}

struct Reader<'a> {
    walk: Walk<'a, Mode>,
    faults: ReadingFaults,
}

/// Searches the type of the argument of this name. `root` is its parameter.
pub fn reading_faults<'a>(
    schemas: &'a Schemas<'a>,
    serializer: &'a Rc<Serializer>,
    name: &str,
    ty: &Ty,
    root: (CodeLocation, Part),
) -> ReadingFaults {
    let mut reader = Reader {
        walk: Walk::new(schemas, serializer, root),
        faults: ReadingFaults::default(),
    };
    reader.walk.add(Position::root(ty, name), Mode::Declared);
    while let Some((position, mode)) = reader.walk.next_visit() {
        if let Err(cause) = reader.visit(&position, mode) {
            let fault = reader.walk.fault(&position, cause);
            reader.faults.unreadable.push(fault);
        }
    }
    reader.faults
}

/// Whether the serializer gives a property the value that it reads.
fn is_settable(property: &Property) -> bool {
    let member = &property.member;
    match member.setter {
        _ if property.is_set_by_constructor => true,
        Access::Public => true,
        Access::NotPublic => member.attributes.has(serialization!("JsonInclude")),
        Access::Absent => false,
    }
}

impl Reader<'_> {
    fn visit(&mut self, position: &Position, mode: Mode) -> Result<(), Unreadable> {
        let ty = &position.ty;
        let is_loss = !self.walk.serializer.includes_fields;
        match self.walk.schemas.shapes.of(ty) {
            _ if WITHOUT_JSON.contains(&ty.name()) => return Err(Unreadable::Unsupported),
            _ if is_loss && is_value_tuple(ty) => self.drop_data(position, Loss::Tuple),
            _ if is_loss && has_only_fields(ty) => self.drop_data(position, Loss::ForeignFields),
            Shape::Unsupported if ty.name() == Ty::MATRIX => return Err(Unreadable::Matrix),
            Shape::Unsupported => return Err(Unreadable::Unsupported),
            Shape::Nullable(inner) => self.walk.add(position.as_type(&inner), Mode::Declared),
            Shape::Sequence(item) => {
                self.require_fillable(ty, "List<T>")?;
                self.walk.add(position.item(&item), Mode::Declared);
            }
            Shape::Dictionary(value) => {
                self.require_fillable(ty, "Dictionary<TKey, TValue>")?;
                self.require_key(ty)?;
                self.walk.add(position.entry(&value), Mode::Declared);
            }
            Shape::Tuple { .. } => {
                for property in &self.properties(ty).list {
                    self.walk
                        .add(position.property(None, property), Mode::Declared);
                }
            }
            Shape::Object(class) if !is_platform(ty.home()) => {
                return self.visit_class(position, &class, mode);
            }
            _ => {}
        }
        Ok(())
    }

    fn properties(&self, ty: &Ty) -> Rc<Properties> {
        self.walk.schemas.properties(ty, self.walk.serializer)
    }

    fn drop_data(&mut self, position: &Position, loss: Loss) {
        self.faults.dropped.push(self.walk.fault(position, loss));
    }

    /// Refuses a collection that the serializer cannot make, or to which it cannot add.
    fn require_fillable(&self, ty: &Ty, substitute: &'static str) -> Result<(), Unreadable> {
        let schemas = self.walk.schemas;
        let is_unfillable = match schemas.world.own_class(ty) {
            None => is_platform(ty.home()) && UNFILLABLE.contains(&ty.simple_name()),
            Some(class) if class.attributes().has(serialization!("JsonDerivedType")) => false,
            Some(class) => {
                let is_empty = |each: Method| {
                    let is_marked = each.attributes().has(serialization!("JsonConstructor"));
                    (each.is_public() || is_marked) && each.parameter_types().is_empty()
                };
                let can_be_made = !class.is_abstract()
                    && (class.is_value_type() || class.methods_named(".ctor").any(is_empty));
                let is_read_only = |ancestor: &Ty| {
                    READ_ONLY_ANCESTORS.contains(&ancestor.simple_name())
                        || schemas.world.own_class(ancestor).is_some()
                };
                !can_be_made || schemas.shapes.ancestors(&class).iter().all(is_read_only)
            }
        };
        if is_unfillable {
            return Err(Unreadable::Collection(substitute));
        }
        Ok(())
    }

    /// Refuses a dictionary whose keys cannot be read from the names of properties.
    fn require_key(&self, dictionary: &Ty) -> Result<(), Unreadable> {
        let schemas = self.walk.schemas;
        let ancestry = schemas.world.ancestry(dictionary);
        let generic = ancestry
            .iter()
            .find(|ty| ty.name().starts_with("System.Collections.") && ty.arguments().len() == 2);
        let Some(key) = generic.map(|ty| &ty.arguments()[0]) else {
            return Ok(());
        };
        match schemas.shapes.of(key) {
            Shape::Scalar(_) | Shape::Enum(_) | Shape::KnownEnum(_) | Shape::Unknown => Ok(()),
            Shape::Object(_) if is_platform(key.home()) => Ok(()),
            Shape::Bytes => Ok(()),
            _ if self.walk.is_converted(key) => Ok(()),
            _ => Err(Unreadable::Key(key.csharp())),
        }
    }

    fn visit_class(
        &mut self,
        position: &Position,
        class: &Class,
        mode: Mode,
    ) -> Result<(), Unreadable> {
        let attributes = class.attributes();
        let is_polymorphic = attributes.has(serialization!("JsonDerivedType"))
            || attributes.has(serialization!("JsonPolymorphic"));
        if is_polymorphic {
            let derived = derived_types(class, &attributes);
            let tagged: Vec<_> = derived.iter().filter(|each| each.tag.is_some()).collect();
            if class.is_abstract() && tagged.is_empty() && !derived.is_empty() {
                return Err(Unreadable::NoDiscriminator);
            }
            for each in tagged {
                self.walk.add(position.as_type(&each.ty), Mode::Derived);
            }
            // A caller may always choose one of the derived types.
            if mode == Mode::Declared || class.is_abstract() {
                return Ok(());
            }
        }
        if class.is_abstract() {
            return Err(Unreadable::Abstract);
        }
        let properties = self.properties(&class.ty);
        self.require_constructor(class, &properties)?;
        self.visit_properties(position, class, &properties, mode);
        Ok(())
    }

    /// Refuses a class that has no constructor which the serializer can call.
    fn require_constructor(
        &self,
        class: &Class,
        properties: &Properties,
    ) -> Result<(), Unreadable> {
        let Some(constructor) = choose_constructor(class, &self.walk.schemas.shapes) else {
            return match class.methods_named(".ctor").find(Method::is_public) {
                _ if class.is_value_type() => Ok(()),
                Some(_) => Err(Unreadable::SeveralConstructors),
                None => Err(Unreadable::NoPublicConstructor),
            };
        };
        if properties.unknown_base.is_some() {
            return Ok(());
        }
        for parameter in constructor.parameters() {
            let name = parameter.name.to_lowercase();
            let mut members = properties.list.iter().map(|property| &property.member);
            let is_matched = members
                .any(|member| member.ty == parameter.ty && member.name.to_lowercase() == name);
            if !is_matched && parameter.ty.name() != Ty::REFERENCE {
                return Err(Unreadable::UnmatchedParameter(parameter.name));
            }
        }
        Ok(())
    }

    fn visit_properties(
        &mut self,
        position: &Position,
        class: &Class,
        properties: &Properties,
        mode: Mode,
    ) {
        let populates = class.inherited_attributes().has(CREATION_HANDLING);
        let fields: Vec<_> = class
            .lineage()
            .flat_map(|each| each.members())
            .filter(|each| each.is_field)
            .collect();
        let is_stored = |property: &Property| {
            let backing_field = format!("<{}>k__BackingField", property.member.name);
            fields.iter().any(|field| field.name == backing_field)
        };
        let mut takes_data = properties.unknown_base.is_some() || mode == Mode::Derived;
        let mut unset = Vec::new();
        for property in &properties.list {
            let attributes = &property.member.attributes;
            if property.is_ignored {
                takes_data |= attributes.has(serialization!("JsonExtensionData"));
            } else if is_settable(property) {
                takes_data = true;
                if !has_converter(attributes) {
                    self.walk
                        .add(position.property(Some(class), property), Mode::Declared);
                }
            } else if populates || attributes.has(CREATION_HANDLING) {
                takes_data = true;
            } else if is_stored(property) {
                unset.push(property);
            }
        }

        if takes_data {
            for property in unset {
                let shape = self.walk.schemas.shapes.of(&property.member.ty);
                let is_collection = matches!(shape, Shape::Sequence(_) | Shape::Dictionary(_));
                if is_collection && property.member.setter == Access::Absent {
                    let position = position.property(Some(class), property);
                    self.drop_data(&position, Loss::GetOnlyCollection);
                }
            }
        } else if !unset.is_empty() {
            self.drop_data(position, Loss::NoSetters);
        } else if !self.walk.serializer.includes_fields
            && fields.iter().any(|field| field.is_public)
        {
            self.drop_data(position, Loss::Fields);
        }
    }
}
