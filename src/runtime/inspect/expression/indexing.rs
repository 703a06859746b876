//! Indexers. The items of strings, arrays and known collections are found without running code.

use anyhow::{Context, Result, ensure};

use super::evaluator::Evaluator;
use super::known_properties::MAX_SCANNED;
use super::methods::Method;
use super::operand::Operand;
use super::syntax::{Expr, UnaryOp};
use super::thrown::{argument_out_of_range, index_out_of_range, null_reference, throw};
use crate::runtime::values::{DeclaredType, Item, Sequence, Value};

/// How much of a missing key its exception shows.
const SHOWN_KEY: usize = 100;

/// How the names end of the comparers that tell keys apart exactly as `Equals` does.
const DEFAULT_COMPARERS: [&str; 3] = [
    "GenericEqualityComparer`1",
    "+OrdinalComparer",
    ".StringEqualityComparer",
];

/// What reading the keys of a set or a dictionary says about one key.
pub(super) enum KeySearch {
    Found(Item),
    Absent,
    /// Only the collection's own code can tell.
    Undecided,
}

impl Evaluator<'_> {
    /// The value of `collection[indexes]`.
    pub(super) fn index(&mut self, collection: &Expr, indexes: &[Expr]) -> Result<Operand> {
        let collection = self.evaluate(collection)?;
        let indexes = self.evaluate_indexes(&collection, indexes)?;
        self.item_at(&collection, &indexes)
    }

    /// Evaluates what is between the brackets. `^1` counts from the end of the collection.
    pub(super) fn evaluate_indexes(
        &mut self,
        collection: &Operand,
        indexes: &[Expr],
    ) -> Result<Vec<Operand>> {
        let mut values = Vec::new();
        for index in indexes {
            values.push(match index {
                Expr::Unary(UnaryOp::FromEnd, distance) => {
                    let len = self.length_or_count(collection)?.as_integer()?;
                    Operand::int(len - self.evaluate(distance)?.as_integer()?)
                }
                _ => self.evaluate(index)?,
            });
        }
        Ok(values)
    }

    pub(super) fn length_or_count(&mut self, collection: &Operand) -> Result<Operand> {
        match self.instance_member(collection, "Length")? {
            Some(length) => Ok(length),
            None => self.member(collection, "Count"),
        }
    }

    /// The item at indexes that have been evaluated.
    pub(super) fn item_at(&mut self, collection: &Operand, indexes: &[Operand]) -> Result<Operand> {
        if let (Some(units), [index]) = (collection.text()?, indexes) {
            return Ok(Operand::char(units[checked_position(index, units.len())?]));
        }
        match (collection, indexes) {
            (Operand::Null(_), _) => return null_reference(),
            (Operand::Items(sequence), [index]) => {
                let position = checked_position(index, sequence.items.len())?;
                return Ok(sequence.items[position].clone());
            }
            (Operand::Remote(object), _) => {
                if let Some(item) = self.stored_item(object, indexes)? {
                    return Operand::load(&item);
                }
            }
            _ => {}
        }
        self.invoke(collection, "get_Item", indexes)
    }

    /// Where an array, a list or a dictionary keeps an item, if that can be found without running code.
    fn stored_item(&mut self, collection: &Value, indexes: &[Operand]) -> Result<Option<Value>> {
        let ty = collection.ty()?;
        if ty.is_array() {
            let element = array_element(collection, indexes)?;
            return Ok(Some(element.declared_as(declared_element_type(collection))));
        }
        let indexers = Method::candidates(&ty, "get_Item");
        let has_framework_indexer = indexers
            .first()
            .is_some_and(|each| !each.owner.is_user_defined());
        let Some(sequence) = Sequence::of(collection)? else {
            return Ok(None);
        };
        let [index] = indexes else {
            return Ok(None);
        };
        if !has_framework_indexer {
            return Ok(None);
        }
        if ty
            .lineage()
            .any(|each| each.generic_name.contains("Dictionary`2"))
        {
            return self.dictionary_value(collection, &sequence, index);
        }
        let item = match usize::try_from(index.as_integer()?) {
            Ok(position) => sequence.items_from(position).next().transpose()?,
            Err(_) => None,
        };
        match item {
            Some(Item::One(found)) => Ok(Some(found)),
            _ if ty.generic_name.contains("Span`1") => index_out_of_range(),
            _ => argument_out_of_range(),
        }
    }

    /// A dictionary's value for a key. Gives `None` where only the dictionary's own code can tell.
    fn dictionary_value(
        &mut self,
        dictionary: &Value,
        entries: &Sequence,
        key: &Operand,
    ) -> Result<Option<Value>> {
        match self.search_key(dictionary, entries, key)? {
            KeySearch::Found(Item::Pair(_, value)) => Ok(Some(value)),
            KeySearch::Undecided => Ok(None),
            KeySearch::Found(Item::One(_)) | KeySearch::Absent => {
                let key = key.display(SHOWN_KEY);
                let message = format!("The key {key} was not present in the dictionary.");
                throw("Collections.Generic.KeyNotFoundException", &message)
            }
        }
    }

    /// Looks for a set's item or a dictionary's entry by reading every key.
    pub(super) fn search_key(
        &mut self,
        collection: &Value,
        items: &Sequence,
        key: &Operand,
    ) -> Result<KeySearch> {
        let is_simple_key =
            matches!(key, Operand::Scalar(_) | Operand::Enum(..)) || key.text()?.is_some();
        if !is_simple_key || (items.len > MAX_SCANNED && self.may_run_code()) {
            return Ok(KeySearch::Undecided);
        }
        for item in items.items_from(0) {
            self.check_time()?;
            let item = item?;
            let (Item::One(own_key) | Item::Pair(own_key, _)) = &item;
            if self.are_equal(&Operand::load(own_key)?, key)? {
                return Ok(KeySearch::Found(item));
            }
        }
        // Under another comparer, a key that is not there to the letter may be there all the same.
        match items.comparer(collection) {
            Some(comparer) if is_default_comparer(&comparer) => Ok(KeySearch::Absent),
            _ => Ok(KeySearch::Undecided),
        }
    }
}

fn is_default_comparer(comparer: &Value) -> bool {
    let is_default_type = |name: &str| DEFAULT_COMPARERS.iter().any(|known| name.ends_with(known));
    comparer.is_null().unwrap_or(false)
        || comparer
            .ty()
            .is_ok_and(|ty| is_default_type(&ty.generic_name))
}

/// The index as a position among `len` items, or else the exception that an array would throw.
fn checked_position(index: &Operand, len: usize) -> Result<usize> {
    match usize::try_from(index.as_integer()?) {
        Ok(position) if position < len => Ok(position),
        _ => index_out_of_range(),
    }
}

/// An array's element, with one index for each dimension.
pub(super) fn array_element(array: &Value, indexes: &[Operand]) -> Result<Value> {
    let lengths = array.lengths()?;
    let rank = lengths.len();
    ensure!(indexes.len() == rank, "the array has {rank} dimension(s)");
    let mut position = 0;
    for (index, len) in indexes.iter().zip(lengths) {
        position = position * len as usize + checked_position(index, len as usize)?;
    }
    Ok(array.element(position))
}

/// The declared type of `array[i]`. A variable of type `Base[]` may hold a `Derived[]`, and then it is `Base`.
fn declared_element_type(array: &Value) -> DeclaredType {
    let array = array.clone();
    DeclaredType::found_by(move || {
        let declared = array.declared_type().get().filter(|ty| ty.is_array());
        let array_type = declared.or_else(|| array.ty().ok());
        array_type.context("the array has no type")?.element()
    })
}
