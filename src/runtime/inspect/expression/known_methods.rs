//! The framework's methods that are worked out here, so that calling them runs no code in the target.

use anyhow::{Context, Result, bail};

use super::collections::{Search, is_keyed};
use super::comparison::{are_equal_texts, are_same_reference, known_order};
use super::evaluator::Evaluator;
use super::known_properties::items_behind;
use super::methods::{CONSTRUCTOR, Method};
use super::operand::{Operand, SequenceKind};
use super::operators::binary_method;
use super::strings::{is_white_space, string_method, units_of};
use super::syntax::{BinaryOp, Comparison};
use super::thrown::{argument_out_of_range, index_out_of_range, no_value, throw};
use crate::runtime::values::{Item, Value};

/// How much of a missing key its exception shows.
const SHOWN_KEY: usize = 100;
/// The length of the longest string that `new string(character, count)` makes.
const MAX_REPEATS: i128 = 65_535;

impl Evaluator<'_> {
    /// The result of a call. `is_exact` says that no override or implementation takes the method's place.
    /// Gives `None` for a call that is not worked out here.
    pub(super) fn known_method(
        &mut self,
        method: &Method,
        is_exact: bool,
        this: Option<&Operand>,
        arguments: &[Operand],
    ) -> Result<Option<Operand>> {
        let Some(this) = this else {
            return self.known_static_method(method, arguments);
        };
        if method.owner.generic_name == "System.String" {
            return string_method(&self.target, this, &method.name, arguments);
        }
        let unboxed = this.clone().unboxed()?;
        Ok(
            match (
                method.owner.generic_name.as_str(),
                method.name.as_str(),
                &unboxed,
                arguments,
            ) {
                ("System.Object" | "System.Exception", "GetType", _, []) => {
                    unboxed.run_time_type(&self.target)?.map(Operand::TypeOf)
                }
                (_, "ToString", _, []) => self
                    .known_text(&unboxed)?
                    .map(|text| Operand::Text(text.into())),
                (
                    "System.Enum",
                    "HasFlag",
                    Operand::Enum(ty, bits),
                    [Operand::Enum(other, flag)],
                ) if ty == other => Some((bits & flag == *flag).into()),
                (_, "Contains", Operand::Items(_), [wanted]) => {
                    self.local_contains(this, wanted)?
                }
                (_, "get_Item", Operand::Items(sequence), [Operand::Scalar(index)]) => {
                    let position = index
                        .as_integer()
                        .and_then(|index| usize::try_from(index).ok());
                    match position.and_then(|position| sequence.items.get(position)) {
                        Some(item) => Some(item.clone()),
                        None => return argument_out_of_range(),
                    }
                }
                (_, _, Operand::Remote(collection), [argument]) => {
                    self.collection_method(method, is_exact, collection, argument)?
                }
                _ => None,
            },
        )
    }

    /// The result of a method or a getter of `Nullable`, which is its value or null here.
    /// Gives `None` for one that is passed on to the value.
    pub(super) fn nullable_method(
        &mut self,
        method: &Method,
        this: &Operand,
        arguments: &[Operand],
    ) -> Result<Option<Operand>> {
        let is_own = method.owner.nullable_argument().is_some();
        Ok(Some(match (method.name.as_str(), arguments) {
            ("get_HasValue", []) if is_own => (!this.is_null()).into(),
            ("get_Value" | "GetValueOrDefault", _) if is_own && !this.is_null() => this.clone(),
            _ if !this.is_null() => return Ok(None),
            ("get_Value", []) => return no_value(),
            ("GetValueOrDefault", []) => self.default_of(&method.owner.without_nullable())?,
            ("GetValueOrDefault", [fallback]) => fallback.clone(),
            ("ToString", []) => "".into(),
            ("GetHashCode", []) => Operand::int(0),
            ("Equals", [other]) => other.is_null().into(),
            _ => return Ok(None),
        }))
    }

    fn known_static_method(
        &mut self,
        method: &Method,
        arguments: &[Operand],
    ) -> Result<Option<Operand>> {
        Ok(
            match (
                method.owner.generic_name.as_str(),
                method.name.as_str(),
                arguments,
            ) {
                ("System.Object", "ReferenceEquals", [left, right]) => {
                    Some(are_same_reference(left, right)?.into())
                }
                ("System.String", CONSTRUCTOR, _) => Some(self.new_string(arguments)?),
                ("System.String", "Equals", [left, right]) => {
                    Some(are_equal_texts(left, right)?.into())
                }
                ("System.String", "IsNullOrEmpty", [text]) => {
                    Some((text.text_len()?.unwrap_or(0) == 0).into())
                }
                ("System.String", "IsNullOrWhiteSpace", [text]) => Some(
                    text.text()?
                        .unwrap_or_default()
                        .iter()
                        .all(is_white_space)
                        .into(),
                ),
                ("System.String", "Join", [separator, items]) => self.join(separator, items)?,
                (_, _, [left, right]) => known_comparison(method, left, right)?.map(Operand::from),
                _ => None,
            },
        )
    }

    /// The result of `string.Join`. Gives `None` unless the items can be read.
    fn join(&mut self, separator: &Operand, collection: &Operand) -> Result<Option<Operand>> {
        let (Some(separator), Some(items)) = (units_of(separator)?, self.stream_of(collection)?)
        else {
            return Ok(None);
        };
        let mut texts = Vec::new();
        for item in items.into_values(self)? {
            texts.push(self.text_of(&item)?);
        }
        Ok(Some(Operand::Text(texts.join(&*separator).into())))
    }

    /// The value of `new string(arguments)`. The runtime will not run a string's constructors for a debugger.
    fn new_string(&mut self, arguments: &[Operand]) -> Result<Operand> {
        const USAGE: &str = "without the SDK's compiler, a string is made of a char and a count up to 65,535, or of a char[]";
        let units = match arguments {
            [character, count] if (0..=MAX_REPEATS).contains(&count.as_integer()?) => {
                units_of(character)?
                    .context(USAGE)?
                    .repeat(count.as_integer()? as usize)
            }
            [characters] => {
                let characters = self
                    .stream_of(characters)?
                    .context(USAGE)?
                    .into_values(self)?;
                let units: Result<_> = characters
                    .iter()
                    .map(|each| Ok(each.as_integer()? as u16))
                    .collect();
                units?
            }
            _ => bail!(USAGE),
        };
        Ok(Operand::Text(units.into()))
    }

    /// Whether a sequence that was worked out here holds a value. Gives `None` where only code can tell.
    pub(super) fn local_contains(
        &mut self,
        collection: &Operand,
        wanted: &Operand,
    ) -> Result<Option<Operand>> {
        let Operand::Items(sequence) = collection else {
            return Ok(None);
        };
        let wanted = wanted.clone().unboxed()?;
        for item in sequence.items.iter() {
            match self.passive_equality(&item.clone().unboxed()?, &wanted)? {
                Some(true) => return Ok(Some(true.into())),
                Some(false) => {}
                None => return Ok(None),
            }
        }
        Ok((!matches!(sequence.kind, SequenceKind::Keys)).then_some(false.into()))
    }

    /// A known collection's indexer, `Contains` or `ContainsKey`.
    fn collection_method(
        &mut self,
        method: &Method,
        is_exact: bool,
        collection: &Value,
        argument: &Operand,
    ) -> Result<Option<Operand>> {
        let name = method.name.as_str();
        if !["get_Item", "Contains", "ContainsKey"].contains(&name) {
            return Ok(None);
        }
        let owner = &method.owner.generic_name;
        // These find an item by a key that only a subclass can take from it, or have two indexers.
        if owner.contains("KeyedCollection") || owner.contains("OrderedDictionary") {
            return Ok(None);
        }
        let Some(items) = items_behind(method, is_exact, collection)? else {
            return Ok(None);
        };
        let is_dictionary = owner.ends_with("Dictionary`2") || owner.ends_with("SortedList`2");
        if name == "get_Item" && !is_dictionary {
            let position = argument
                .as_integer()
                .ok()
                .and_then(|index| usize::try_from(index).ok());
            let item = position
                .and_then(|position| items.items_from(position).next())
                .transpose()?;
            return match item {
                _ if is_keyed(&collection.ty()?) || !items.is_in_enumeration_order() => Ok(None),
                Some(Item::One(value)) => Operand::read(&value).map(Some),
                None if owner.ends_with("Span`1") => index_out_of_range(),
                None if owner == "System.Collections.Generic.List`1" => argument_out_of_range(),
                _ => Ok(None),
            };
        }
        // A dictionary's `Contains` takes a whole entry.
        if name == "Contains"
            && (is_dictionary || matches!(items.items_from(0).next(), Some(Ok(Item::Pair(..)))))
        {
            return Ok(None);
        }
        Ok(match (self.search(collection, &items, argument)?, name) {
            (Search::Undecided, _) => None,
            (Search::Found(Item::Pair(_, value)), "get_Item") => Some(Operand::read(&value)?),
            (Search::Absent, "get_Item") if owner.contains('`') => {
                let key = argument.display(SHOWN_KEY);
                let message = format!("The key {key} was not present in the dictionary.");
                return throw("Collections.Generic.KeyNotFoundException", &message);
            }
            (_, "get_Item") => None,
            (search, _) => Some(matches!(search, Search::Found(_)).into()),
        })
    }
}

/// The result of a comparison operator that the framework or the compiler has written, where that needs no code.
fn known_comparison(method: &Method, left: &Operand, right: &Operand) -> Result<Option<bool>> {
    let mut operators = BinaryOp::ALL.into_iter();
    let Some(BinaryOp::Comparison(comparison)) =
        operators.find(|&each| binary_method(each) == method.name)
    else {
        return Ok(None);
    };
    if method.owner.is_user_defined() && !method.is_generated() {
        return Ok(None);
    }
    if left.is_null() || right.is_null() {
        let is_on_class = !method.owner.is_value_type();
        return Ok(comparison
            .holds_of_equality(left.is_null() && right.is_null())
            .filter(|_| is_on_class));
    }
    if let (Operand::TypeOf(own), Operand::TypeOf(other)) = (left, right) {
        return Ok(comparison.holds_of_equality(own == other));
    }
    let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    if let (Operand::Remote(own), Operand::Remote(other)) = (left, right) {
        if is_equality && !method.owner.is_value_type() && own.address()? == other.address()? {
            return Ok(comparison.holds_of_equality(true));
        }
        if method.owner.is_value_type() && own.ty()? == method.owner {
            return Ok(known_order(left, right)?.map(|order| comparison.holds(Some(order))));
        }
    }
    Ok(None)
}
