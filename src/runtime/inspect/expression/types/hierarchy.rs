//! A type's bases, interfaces and constraints, and the conversions that follow from them.

use super::instantiation::Instantiation;
use super::static_type::StaticType;
use crate::metadata::ecma::{Primitive, Token};
use crate::metadata::symbols::{GenericParameter, TypeAttributes, Variance};
use crate::runtime::values::Type;

/// How deep interfaces, constraints or type arguments are followed.
const MAX_DEPTH: u32 = 16;

/// The generic interfaces that the runtime gives to every one-dimensional array. No metadata lists them.
const ARRAY_INTERFACES: [&str; 5] = [
    "System.Collections.Generic.IList`1",
    "System.Collections.Generic.ICollection`1",
    "System.Collections.Generic.IEnumerable`1",
    "System.Collections.Generic.IReadOnlyList`1",
    "System.Collections.Generic.IReadOnlyCollection`1",
];

impl StaticType {
    /// This type and its base classes. For a type parameter, they are those of its class constraint.
    pub fn lineage(&self) -> Vec<Self> {
        if self.concrete().is_some() {
            return std::iter::successors(Some(self.clone()), Self::base).collect();
        }
        let class = self
            .constraints()
            .into_iter()
            .find(|each| !each.is_interface() && each.concrete().is_some());
        let object = || Self::primitive(self.target(), Primitive::Object).ok();
        class
            .or_else(object)
            .map(|class| class.lineage())
            .unwrap_or_default()
    }

    fn base(&self) -> Option<Self> {
        let erased = self.erased.lineage().nth(1)?;
        if erased.generic_name.contains('`')
            && let Some(definition) = &self.erased.definition
            && let Ok(row) = definition.assembly.tables.get(definition.id)
            && let Some(base) = self.resolve_supertype(row.extends, definition.id.token())
            && base.erased == erased
        {
            return Some(base);
        }
        Some(erased.into())
    }

    /// The base class or the interface that a token of this type's definition names. `row` has its attributes.
    fn resolve_supertype(&self, token: Token, row: Token) -> Option<Self> {
        let attributes = self
            .erased
            .definition
            .as_ref()?
            .assembly
            .type_attributes(row)
            .ok()?;
        let instantiation = Instantiation::of_member(self, &[]).ok()?;
        instantiation.resolve_token(token, &attributes).ok()
    }

    /// The types whose members a look-up in this type sees, each before those that it derives from.
    pub fn member_sources(&self) -> Vec<Self> {
        if self.concrete().is_some() && !self.is_interface() {
            return self.lineage();
        }
        let mut sources = Vec::new();
        let mut interfaces = Vec::new();
        if self.is_interface() {
            self.add_with_bases(&mut interfaces, 0);
        } else {
            sources = self.lineage();
            for constraint in self.constraints().iter().filter(|each| each.is_interface()) {
                constraint.add_with_bases(&mut interfaces, 0);
            }
        }
        sources.retain(|each| !each.is_object());
        sources.extend(interfaces.into_iter().rev());
        sources.extend(Self::primitive(self.target(), Primitive::Object));
        sources
    }

    /// Adds this interface after all of those that it derives from.
    fn add_with_bases(&self, interfaces: &mut Vec<Self>, depth: u32) {
        if depth > MAX_DEPTH || interfaces.contains(self) {
            return;
        }
        for base in self.listed_interfaces(None) {
            base.add_with_bases(interfaces, depth + 1);
        }
        interfaces.push(self.clone());
    }

    /// The interfaces that this type itself lists, less those whose assembly is not loaded.
    /// With a reflection name, only those that have it are given.
    pub fn listed_interfaces(&self, generic_name: Option<&str>) -> Vec<Self> {
        let rows = self
            .concrete()
            .map(Type::interface_rows)
            .unwrap_or_default();
        rows.iter()
            .filter(|each| generic_name.is_none_or(|wanted| each.generic_name == wanted))
            .filter_map(|each| self.resolve_supertype(each.token, each.row.token()))
            .collect()
    }

    /// The distinct types of this reflection name among this type, its bases, its interfaces and its constraints.
    pub fn supertypes_named(&self, generic_name: &str) -> Vec<Self> {
        let mut found = Vec::new();
        self.find_supertypes(generic_name, &mut found, 0);
        found
    }

    fn find_supertypes(&self, name: &str, found: &mut Vec<Self>, depth: u32) {
        if depth > MAX_DEPTH {
            return;
        }
        let mut matches = Vec::new();
        let mut further = self.constraints();
        if let Some(element) = self.element()
            && self.rank() == Some(1)
            && ARRAY_INTERFACES.contains(&name)
        {
            matches.extend(Self::core(self.target(), name, &[element]));
        }
        for class in self.lineage() {
            // The C# compiler lists inherited interfaces too, so the framework's types need no further walk.
            if class.erased.is_user_defined() {
                further.extend(class.listed_interfaces(None));
            } else {
                matches.extend(class.listed_interfaces(Some(name)));
            }
            if class.is(name) {
                matches.push(class);
            }
        }
        for each in matches {
            if !found.contains(&each) {
                found.push(each);
            }
        }
        for each in further {
            each.find_supertypes(name, found, depth + 1);
        }
    }

    /// The generic parameters of this type's definition.
    pub fn generic_parameters(&self) -> Vec<GenericParameter> {
        let Some(definition) = &self.erased.definition else {
            return Vec::new();
        };
        let parameters = definition
            .assembly
            .constrained_parameters(definition.id.token());
        parameters.unwrap_or_default()
    }

    /// How a type parameter was declared. Gives `None` for any other type.
    fn parameter_declaration(&self) -> Option<GenericParameter> {
        let parameter = self.notes.parameter.as_ref()?;
        let assembly = parameter.frame.module.assembly().ok()?;
        let method = parameter.frame.method;
        let mut declared = assembly
            .constrained_parameters(assembly.declaring_type(method).ok()?.token())
            .ok()?;
        declared.extend(assembly.constrained_parameters(method.token()).ok()?);
        declared
            .into_iter()
            .rfind(|each| each.name == parameter.name)
    }

    /// The types to which a type parameter is constrained, with the constraints of those that are parameters too.
    fn constraints(&self) -> Vec<Self> {
        let mut all = self.own_constraints();
        let mut next = 0;
        while next < all.len().min(MAX_DEPTH as usize) {
            let inherited = all[next].own_constraints();
            all.extend(inherited);
            next += 1;
        }
        all
    }

    fn own_constraints(&self) -> Vec<Self> {
        let (Some(parameter), Some(declaration)) =
            (&self.notes.parameter, self.parameter_declaration())
        else {
            return Vec::new();
        };
        let Ok(instantiation) = Instantiation::of_frame(&parameter.frame) else {
            return Vec::new();
        };
        let resolve = |&token: &Token| {
            instantiation
                .resolve_token(token, &TypeAttributes::default())
                .ok()
        };
        declaration.constraints.iter().filter_map(resolve).collect()
    }

    /// Whether every value of the type is a reference. A type parameter's constraints must say so.
    pub fn is_reference_type(&self) -> bool {
        let Some(ty) = self.concrete() else {
            let is_class = |each: &Self| {
                !each.is_object() && !each.is("System.ValueType") && !each.is("System.Enum")
            };
            return self
                .parameter_declaration()
                .is_some_and(|each| each.is_reference_type)
                || self.lineage().first().is_some_and(is_class);
        };
        !ty.is_value_type() && !ty.is_pointer()
    }

    /// Whether the type is a struct. A type parameter's constraints must say so.
    pub fn is_value_type(&self) -> bool {
        match self.concrete() {
            Some(ty) => ty.is_value_type(),
            None => self
                .parameter_declaration()
                .is_some_and(|each| each.is_value_type),
        }
    }

    pub fn can_be_null(&self) -> bool {
        self.is_reference_type() || self.is_nullable()
    }

    /// Whether this type is `to`, or converts to it by an implicit reference conversion or by boxing.
    pub fn is_assignable_to(&self, to: &Self) -> bool {
        self.is_assignable_within(to, 0)
    }

    fn is_assignable_within(&self, to: &Self, depth: u32) -> bool {
        if self == to {
            return true;
        }
        if to.concrete().is_none() {
            return self.constraints().contains(to);
        }
        if depth > MAX_DEPTH || to.erased.is_value_type() || to.is_string() {
            return false;
        }
        if self.is_void() || self.erased.is_pointer() || self.is_ref_struct() {
            return false;
        }
        if to.is_object() {
            return true;
        }
        if let Some(wanted) = to.element() {
            let is_covariant = |own: Self| own.varies_to(&wanted, depth + 1);
            return self.rank() == to.rank() && self.element().is_some_and(is_covariant);
        }
        let name = &to.erased.generic_name;
        let mut supertypes = self.without_nullable().lineage();
        if to.is_interface() {
            supertypes = self.without_nullable().supertypes_named(name);
        }
        let is_array = self.rank().is_some();
        supertypes
            .iter()
            .any(|each| each.is(name) && each.has_arguments_for(to, is_array, depth + 1))
    }

    /// Whether this instance of a generic type converts to another instance of it. All of an array's interfaces
    /// are covariant.
    fn has_arguments_for(&self, to: &Self, is_of_array: bool, depth: u32) -> bool {
        if self == to {
            return true;
        }
        let parameters = self.generic_parameters();
        let pairs = self.arguments().into_iter().zip(to.arguments());
        let fits = |((own, wanted), parameter): ((Self, Self), &GenericParameter)| match parameter
            .variance
        {
            Variance::Invariant if !is_of_array => own == wanted,
            Variance::Invariant | Variance::Covariant => own.varies_to(&wanted, depth),
            Variance::Contravariant => wanted.varies_to(&own, depth),
        };
        !parameters.is_empty() && pairs.zip(&parameters).all(fits)
    }

    /// Whether this type may stand for `to` as an array's element type, or as the argument of an `out` parameter.
    fn varies_to(&self, to: &Self, depth: u32) -> bool {
        self == to || (self.is_reference_type() && self.is_assignable_within(to, depth))
    }
}
