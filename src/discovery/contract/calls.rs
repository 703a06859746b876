//! Gathers what goes wrong when an item is called: in its arguments, its result and its exceptions.

use super::described::DescribedItem;
use super::entries::ListEntry;
use super::item::Describer;
use crate::discovery::declaration::{Declaration, Property};
use crate::discovery::flow::{Graph, Reaches};
use crate::discovery::model::{CallFacts, Field, Key, Kind, ParameterRole, Part};
use crate::discovery::schema::{Written, reading_faults, writing_faults};

/// A program that mentions one of these has a filter around its tools, which may catch what they throw.
const CALL_FILTERS: [&str; 3] = [
    "AddCallToolFilter",
    "get_CallToolFilters",
    "set_CallToolFilters",
];
/// The same for a kind of filter whose code is not read.
const ALTERNATE_FILTERS: [&str; 2] = [
    "get_CallToolWithAlternateFilters",
    "set_CallToolWithAlternateFilters",
];

/// One item, and what its calls are searched with.
pub struct CallSearch<'a> {
    pub graph: &'a Graph,
    pub reaches: &'a Reaches,
    pub describer: &'a Describer<'a>,
    pub entry: &'a ListEntry,
    pub described: &'a DescribedItem,
}

impl CallSearch<'_> {
    pub fn facts(&self) -> CallFacts {
        let definition = &self.entry.definition;
        let declaration = Declaration::of(definition);
        let mut facts = CallFacts {
            legacy_output_schema: self
                .describer
                .legacy_output_schema(&declaration, self.described),
            ..CallFacts::default()
        };
        // A wrapper may do anything with a call, and so may code that is not followed.
        if self.entry.is_wrapped || self.described.has_doubt(&Field::Everything) {
            return facts;
        }
        let knows_serializer = definition.serializer.doubt.is_none();
        if knows_serializer && definition.kind != Kind::Resource {
            self.add_arguments(&declaration, &mut facts);
        }
        if definition.kind != Kind::Tool {
            return facts;
        }
        if knows_serializer {
            self.add_result(&declaration, &mut facts);
        }
        let mentions = |names: &[&str]| names.iter().any(|name| self.graph.mentions(name));
        let has_filter = mentions(&CALL_FILTERS) || mentions(&ALTERNATE_FILTERS);
        if !has_filter
            || (!mentions(&ALTERNATE_FILTERS) && self.reaches.filters_let_exceptions_pass())
        {
            let world = self.describer.schemas.world;
            facts.hidden_exceptions = self.reaches.hidden_exceptions(world, &definition.method);
        }
        let may_be_filled_in = has_filter && self.graph.mentions("set_StructuredContent");
        let can_return_null = !self.described.item[Key::OutputSchema].is_null()
            && !may_be_filled_in
            && self.reaches.can_return_null(&definition.method);
        let null_result = declaration.result().filter(|_| can_return_null);
        facts.null_result = null_result.map(|ty| ty.underlying().unwrap_or(ty).csharp());
        facts
    }

    fn add_arguments(&self, declaration: &Declaration<'_>, facts: &mut CallFacts) {
        // A schema of the program's own may leave a parameter out.
        if self.entry.edits.contains_key(&Property::InputSchema)
            || declaration.option(Property::SchemaCreateOptions).is_some()
        {
            return;
        }
        let definition = declaration.definition;
        let location = definition.method.place(None);
        let bound = &self.described.origin.parameters;
        for (declared, bound) in declaration.parameters.iter().zip(bound) {
            if matches!(bound.role, ParameterRole::Given { .. }) {
                let root = (location.clone(), Part::Parameter(declared.name.clone()));
                let schemas = self.describer.schemas;
                let serializer = &definition.serializer;
                let faults = reading_faults(schemas, serializer, &bound.name, &declared.ty, root);
                facts.unreadable.extend(faults.unreadable);
                facts.dropped.extend(faults.dropped);
            }
        }
    }

    fn add_result(&self, declaration: &Declaration<'_>, facts: &mut CallFacts) {
        let Some(declared) = declaration.result() else {
            return;
        };
        let definition = declaration.definition;
        let mut types = vec![(declared.clone(), Written::RunTimeType)];
        for returned in self.reaches.returned_types(&definition.method) {
            let written = if returned.is_exact {
                Written::Declared
            } else {
                Written::RunTimeType
            };
            let ty = returned.ty.task_result().unwrap_or(&returned.ty);
            types.push((ty.clone(), written));
        }
        let faults = writing_faults(
            self.describer.schemas,
            &definition.serializer,
            &types,
            (definition.method.place(None), Part::ReturnType),
            &|ty| self.reaches.may_have_subclasses(ty),
        );
        facts.empty_results = faults.empty;
        facts.notable_members = faults.notable_members;
    }
}
