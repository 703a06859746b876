//! Binds element access: on arrays, inline arrays and anything with an indexer.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::access::Visibility;
use super::bound::{Bound, Storage, Typing};
use super::calls::Invocation;
use super::casts::cast_number;
use super::conversions::implicit;
use super::evaluator::Evaluator;
use super::lookup::Candidate;
use super::members::{is_copy_of_struct, type_of_field};
use super::operand::Operand;
use super::overloads::{choose, no_overload};
use super::scope::Parameter;
use super::syntax::{ArithmeticOp, Expr, UnaryOp};
use super::thrown::{index_out_of_range, null_reference};
use super::types::StaticType;
use crate::metadata::ecma::Primitive::{Int32, Int64, UInt32, UInt64};
use crate::runtime::values::{Item, Scalar, Sequence, Value};

/// The name of an indexer whose type gives it no other.
const DEFAULT_INDEXER: &str = "Item";

impl Evaluator<'_> {
    /// Binds `collection[indexes]`.
    pub(super) fn index(&mut self, collection: &Expr, indexes: &[Expr]) -> Result<Bound> {
        let collection = self.bind(collection)?;
        if let [Expr::Unary(UnaryOp::FromEnd, distance)] = indexes {
            let distance = self.bind(distance)?;
            return self.index_from_end(collection, distance);
        }
        let indexes = self.bind_all(indexes)?;
        self.element_access(collection, indexes)
    }

    /// Binds `collection[^distance]`, which is the item at the collection's length less the distance.
    fn index_from_end(&mut self, collection: Bound, distance: Bound) -> Result<Bound> {
        let rest = distance.clone();
        let rebind = move |evaluator: &mut Evaluator, [collection]: [Bound; 1]| {
            evaluator.index_from_end(collection, rest.clone())
        };
        if collection.is_untyped() {
            return Ok(self.once_typed([collection], rebind));
        }
        let Some(ty) = collection.ty().cloned() else {
            return null_reference();
        };
        let takes_index = |each: &Candidate| {
            each.parameter_type(0, &[])
                .is_ok_and(|ty| ty.is("System.Index"))
        };
        ensure!(
            !self
                .indexers(&ty, "get", Visibility::Accessible)
                .iter()
                .any(takes_index),
            "an indexer that takes an Index needs the SDK's compiler"
        );
        let has_member = |name: &&str| {
            self.find_visible_member(&ty, name, Visibility::Accessible)
                .is_some()
        };
        let Some(length) = ["Length", "Count"].into_iter().find(has_member) else {
            ensure!(
                collection.may_have_another_type(),
                "`^` on a {} needs the SDK's compiler",
                ty.name()
            );
            return Ok(self.by_run_time_types([collection], rebind));
        };

        // The collection is evaluated once, and waits as the first operand while its length is read.
        let once = Parameter::new("", Some(ty));
        let stand_in = Bound::parameter(&once).with_storage(collection.storage);
        let length = self.member(stand_in.clone(), length)?;
        let distance = self.convert(distance, &self.primitive(Int32)?)?;
        let position = self.binary(ArithmeticOp::Subtract.into(), length, distance)?;
        let position = Bound::computed(position.typing.clone(), move |evaluator| {
            let collection = evaluator.last_pending()?;
            once.with_value(collection, || evaluator.run(&position))
        });
        let item = self.element_access(collection, vec![position])?;
        ensure!(
            !item.is_late(),
            "`^` on this collection needs the SDK's compiler"
        );
        Ok(item)
    }

    fn element_access(&mut self, collection: Bound, indexes: Vec<Bound>) -> Result<Bound> {
        self.bind_invocation(
            Some(collection),
            Invocation::new(DEFAULT_INDEXER, indexes),
            |evaluator, collection, invocation| match collection {
                Some(collection) => evaluator.try_element_access(collection, invocation),
                None => Ok(None),
            },
            |evaluator, collection, invocation| match collection.and_then(Bound::ty) {
                None => null_reference::<()>().unwrap_err(),
                Some(ty) => match &evaluator.indexers(ty, "get", Visibility::All)[..] {
                    [] => anyhow!("{} has no indexer", ty.name()),
                    indexers => anyhow!(no_overload(indexers, &invocation.arguments)),
                },
            },
        )
    }

    fn try_element_access(
        &mut self,
        collection: &Bound,
        invocation: &Invocation,
    ) -> Result<Option<Bound>> {
        let Some(ty) = collection.ty() else {
            return Ok(None);
        };
        if let Some(element) = ty.element() {
            return self
                .array_access(collection, &element, &invocation.arguments)
                .map(Some);
        }
        if ty.concrete().is_some_and(|ty| ty.is_inline_buffer()) {
            return self
                .buffer_access(collection, ty, &invocation.arguments)
                .map(Some);
        }
        let mut getters = self.indexers(ty, "get", Visibility::Accessible);
        let mut setters = self.indexers(ty, "set", Visibility::All);
        if getters.is_empty() {
            getters = self.indexers(ty, "get", Visibility::All);
        }
        if getters.is_empty() && !collection.may_have_another_type() {
            getters = Candidate::explicit_in(ty, "get_Item");
            setters = Candidate::explicit_in(ty, "set_Item");
        }
        let Some(chosen) = choose(&getters, invocation.as_arguments())? else {
            return Ok(None);
        };
        let declared = chosen.candidate.clone();
        let call = self.bind_call(
            chosen,
            Some(collection.clone()),
            invocation.arguments.clone(),
        )?;
        let getter = call.target.clone();
        if ty.is_span() {
            // A span's item is a variable, which is found without running code.
            let bound = Bound::new(call.typing, call.operands, move |evaluator, values| {
                getter.invoke(evaluator, values)
            });
            if !ty.is("System.Span`1") {
                return Ok(Some(bound));
            }
            let store = |evaluator: &mut Evaluator, values: &[Operand], value| {
                evaluator.store_in(&item_variable(values)?, value)
            };
            return Ok(Some(
                bound.with_storage(Storage::Writable).with_store(store),
            ));
        }
        let bound = call.into_bound()?;
        let setter = setters
            .into_iter()
            .find(|each| is_setter_beside(each, &declared));
        let (Some(setter), false) = (setter, is_copy_of_struct(collection)) else {
            return Ok(Some(bound));
        };
        let value_type = setter
            .parameter_type(getter.parameter_types.len(), &[])?
            .erased;
        let setter = getter.with_setter(setter, value_type);
        Ok(Some(bound.with_store(move |evaluator, values, value| {
            setter.invoke(evaluator, &[values, std::slice::from_ref(&value)].concat())?;
            Ok(value)
        })))
    }

    /// The `get` or the `set` accessors of a type's indexers.
    fn indexers(&self, ty: &StaticType, accessor: &str, visibility: Visibility) -> Vec<Candidate> {
        let mut names: Vec<_> = ty
            .member_sources()
            .iter()
            .filter_map(indexer_name)
            .collect();
        names.push(DEFAULT_INDEXER.to_owned());
        names.sort();
        names.dedup();
        let accessors = names
            .iter()
            .flat_map(|name| self.find_methods(ty, &format!("{accessor}_{name}"), visibility));
        accessors.filter(|each| !each.method.is_static).collect()
    }

    /// Converts an array's index or length to the first of the types that C# allows for it.
    pub(super) fn array_index(&mut self, index: Bound) -> Result<Bound> {
        for kind in [Int32, UInt32, Int64, UInt64] {
            let ty = self.primitive(kind)?;
            if let Some(conversion) = implicit(&index, &ty)? {
                return self.converted(index, conversion, &ty);
            }
        }
        self.convert(index, &self.primitive(Int64)?)
    }

    fn array_access(
        &mut self,
        array: &Bound,
        element: &StaticType,
        indexes: &[Bound],
    ) -> Result<Bound> {
        let rank = array.ty().and_then(StaticType::rank).unwrap_or(1);
        ensure!(
            indexes.len() == rank as usize,
            "the array has {rank} dimension(s)"
        );
        let mut operands = vec![array.clone()];
        for index in indexes {
            operands.push(self.array_index(index.clone())?);
        }
        let declared = element.clone();
        let bound = Bound::new(element.clone(), operands, move |evaluator, values| {
            evaluator.read_element(values, &declared)
        });
        Ok(bound
            .with_storage(Storage::Writable)
            .with_store(|evaluator, values, value| {
                evaluator.store_in(&array_element(values)?, value)
            }))
    }

    /// The values are an array, and one index for each dimension.
    fn read_element(&mut self, values: &[Operand], declared: &StaticType) -> Result<Operand> {
        let [Operand::Items(sequence), index] = values else {
            let element = Operand::read(&array_element(values)?)?;
            // The runtime lets an `int[]` hold a `uint[]` or an array of an enum.
            let is_integer = declared.erased.is_value_type() && element.whole_number().is_some();
            return if is_integer {
                cast_number(&element, &declared.erased.without_nullable())
            } else {
                Ok(element)
            };
        };
        match &sequence.items[checked_position(index, sequence.items.len())?] {
            // An array that was made here only refers to the structs that it was made of.
            Operand::Remote(original)
                if self.may_run_code()
                    && StaticType::from(declared.erased.clone()).is_mutable_struct() =>
            {
                self.runner("copying a struct")?
                    .copy(original)
                    .map(Operand::Remote)
            }
            item => Ok(item.clone()),
        }
    }

    /// Binds the access to an item of an inline array or of a fixed buffer.
    fn buffer_access(
        &mut self,
        buffer: &Bound,
        ty: &StaticType,
        indexes: &[Bound],
    ) -> Result<Bound> {
        let [index] = indexes else {
            bail!("{} takes one index", ty.name());
        };
        let field = ty
            .erased
            .instance_fields()
            .next()
            .context("the buffer has no field")?;
        let typing = Typing::declared(type_of_field(ty, field).ok());
        let operands = vec![
            buffer.clone().into_receiver(),
            self.array_index(index.clone())?,
        ];
        let bound = Bound::new(typing, operands, |_, values| {
            Operand::read(&item_variable(values)?)
        });
        if buffer.storage == Storage::Temporary {
            return Ok(bound);
        }
        Ok(bound
            .with_storage(buffer.storage)
            .with_store(|evaluator, values, value| {
                evaluator.store_in(&item_variable(values)?, value)
            }))
    }
}

/// The name that a type gives to its indexers, if it has any.
fn indexer_name(ty: &StaticType) -> Option<String> {
    let definition = ty.erased.definition.as_ref()?;
    let assembly = &definition.assembly;
    let attribute = assembly.find_attribute(
        definition.id.token(),
        "System.Reflection",
        "DefaultMemberAttribute",
    );
    Some(
        assembly
            .arguments(attribute.ok()??)
            .ok()?
            .fixed
            .first()?
            .as_str()?
            .to_owned(),
    )
}

/// Whether the two accessors belong to one indexer.
fn is_setter_beside(setter: &Candidate, getter: &Candidate) -> bool {
    let indexes = setter
        .method
        .signature
        .parameters
        .split_last()
        .map(|(_value, indexes)| indexes);
    setter.owner == getter.owner
        && setter.method.interface == getter.method.interface
        && indexes == Some(&getter.method.signature.parameters)
}

/// The index as a position among `len` items, or else the exception that an array would throw.
fn checked_position(index: &Operand, len: usize) -> Result<usize> {
    match usize::try_from(index.as_integer()?) {
        Ok(position) if position < len => Ok(position),
        _ => index_out_of_range(),
    }
}

/// The element of an array in the target. The values are the array, and one index for each dimension.
fn array_element(values: &[Operand]) -> Result<Value> {
    let (array, indexes) = match values {
        [Operand::Remote(array), indexes @ ..] => (array, indexes),
        [Operand::Null, ..] => return null_reference(),
        _ => bail!("an array that was made here cannot be changed"),
    };
    let mut position = 0;
    for ((index, len), lowest) in indexes
        .iter()
        .zip(array.lengths()?)
        .zip(array.lower_bounds()?)
    {
        let offset = Operand::Scalar(Scalar::Integer(
            Int64,
            index.as_integer()? - i128::from(lowest),
        ));
        position = position * len as usize + checked_position(&offset, len as usize)?;
    }
    Ok(array.element(position))
}

/// The item of a span or of a buffer. The values are that and the index.
fn item_variable(values: &[Operand]) -> Result<Value> {
    let [Operand::Remote(collection), index] = values else {
        bail!("the item cannot be reached");
    };
    let items = Sequence::of(collection)?.context("the items cannot be read")?;
    match items
        .items_from(checked_position(index, items.len)?)
        .next()
        .transpose()?
    {
        Some(Item::One(value)) => Ok(value),
        _ => bail!("the item cannot be reached"),
    }
}
