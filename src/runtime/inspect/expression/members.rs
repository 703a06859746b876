//! Fields, properties and indexers.

use anyhow::{Context, Result, bail};

use super::calls::{self, Method};
use super::evaluator::{Evaluator, suggestion};
use super::operand::{Operand, null_reference, throw};
use super::syntax::Expr;
use super::type_lookup::{Generics, of_signature};
use crate::metadata::ecma::{Primitive, signature};
use crate::runtime::values::{Field, Item, Scalar, Sequence, Shape, Type, Value};

/// A larger dictionary or set is asked by running its own code, which beats reading every key.
pub const MAX_SCANNED: usize = 2000;

/// A type's fields, properties and methods, to suggest the nearest.
pub fn names(ty: &Type) -> Vec<String> {
    let own = |each: Type| {
        let fields = each
            .fields()
            .iter()
            .filter_map(|field| field.written_name().map(str::to_owned));
        let methods = calls::declared(&each)
            .into_iter()
            .map(|(name, _)| name.trim_start_matches("get_").to_owned());
        fields
            .chain(methods.filter(|name| !name.starts_with("set_") && !name.contains(['<', '.'])))
            .collect::<Vec<_>>()
    };
    ty.lineage().flat_map(own).collect()
}

/// A static field or auto-property, with the type that declares it.
pub fn static_field(ty: &Type, name: &str) -> Option<(Type, Field)> {
    ty.lineage().find_map(|owner| {
        Some((
            owner.clone(),
            owner
                .fields()
                .iter()
                .find(|field| field.is_static && field.written_name() == Some(name))?
                .clone(),
        ))
    })
}

pub fn out_of_range<T>(is_array: bool) -> Result<T> {
    match is_array {
        true => throw(
            "IndexOutOfRangeException",
            "Index was outside the bounds of the array.",
        ),
        false => throw("ArgumentOutOfRangeException", "Index was out of range."),
    }
}

impl Evaluator<'_, '_> {
    pub(super) fn member(&mut self, of: &Operand, name: &str) -> Result<Operand> {
        if let Some(value) = self.instance_member(of, name)? {
            return Ok(value);
        }
        match (of, name) {
            // What is left of a Nullable.
            (_, "HasValue") => Ok((!matches!(of, Operand::Null)).into()),
            (Operand::Null, _) => null_reference(),
            (_, "Value") if of.ty(&self.target)?.is_some_and(|ty| ty.is_value_type()) => {
                Ok(of.clone())
            }
            _ => {
                let names = of
                    .ty(&self.target)?
                    .map(|ty| names(&ty))
                    .unwrap_or_default();
                bail!(
                    "{} has no field or property `{name}`{}",
                    of.type_name(),
                    suggestion(name, names)
                )
            }
        }
    }

    pub(super) fn instance_member(&mut self, of: &Operand, name: &str) -> Result<Option<Operand>> {
        let value = match (of, name) {
            (Operand::Text(units), "Length") => return Ok(Some(Operand::int(units.len()))),
            (Operand::Items(items, ..), "Length" | "Count") => {
                return Ok(Some(Operand::int(items.len())));
            }
            (Operand::Pair(pair), "Key" | "Value") => {
                return Ok(Some(if name == "Key" {
                    pair.0.clone()
                } else {
                    pair.1.clone()
                }));
            }
            (Operand::TypeOf(ty), _) => return Ok(type_property(ty, name)),
            (Operand::Remote(value), _) => value,
            _ => return Ok(None),
        };
        let ty = value.ty()?;
        let getter = calls::candidates(&ty, &format!("get_{name}"))
            .into_iter()
            .find(|method| !method.is_static && method.signature.parameters.is_empty());
        let is_frameworks = getter
            .as_ref()
            .is_none_or(|getter| getter.definition.module.is_framework());
        if is_frameworks && let Some(known) = known_property(value, &ty, name)? {
            return Ok(Some(known));
        }
        match getter {
            Some(getter) => self.get(Some(of), &getter).map(Some),
            None => value
                .field(name)
                .ok()
                .map(|field| Operand::load(&field))
                .transpose(),
        }
    }

    pub(super) fn static_member(&mut self, ty: &Type, name: &str) -> Result<Option<Operand>> {
        let Some((owner, field)) = static_field(ty, name) else {
            let getter = calls::candidates(ty, &format!("get_{name}"))
                .into_iter()
                .find(|method| method.is_static);
            return getter.map(|getter| self.get(None, &getter)).transpose();
        };
        let definition = owner
            .definition
            .as_ref()
            .context("the type has no metadata")?;
        let tables = &definition.assembly.tables;
        if let Some(constant) = definition.assembly.constant(field.id.token())? {
            let written = signature::field(tables.blob(tables.get(field.id)?.signature)?)?;
            let declared = of_signature(
                &self.target,
                &definition.module,
                &written,
                Generics {
                    of_type: &owner.arguments(),
                    of_method: &[],
                },
            )?;
            return Operand::of_constant(&constant, &declared).map(Some);
        }
        // The runtime sets this one itself, with no constructor.
        if (owner.primitive, name) == (Some(Primitive::String), "Empty") {
            return Ok(Some("".into()));
        }
        Operand::load(&owner.static_value(&field))
            .map(Some)
            .with_context(|| format!("{}.{name}", owner.short_name()))
    }

    fn get(&mut self, of: Option<&Operand>, getter: &Method) -> Result<Operand> {
        match self.passively(|evaluator| evaluator.interpret(getter, of)) {
            Some(value) => Ok(value),
            None => self.run(getter, of, Vec::new(), &[]),
        }
    }

    /// `^1` counts from the end of what has this length.
    fn index_operand(&mut self, index: &Expr, of: &Operand) -> Result<Operand> {
        let Expr::Unary("^", back) = index else {
            return self.evaluate(index);
        };
        let len = self
            .instance_member(of, "Length")?
            .map_or_else(|| self.member(of, "Count"), Ok)?;
        Ok(Operand::int(
            len.as_integer()? - self.evaluate(back)?.as_integer()?,
        ))
    }

    pub(super) fn index_operands(
        &mut self,
        of: &Operand,
        indexes: &[Expr],
    ) -> Result<Vec<Operand>> {
        indexes
            .iter()
            .map(|index| self.index_operand(index, of))
            .collect()
    }

    pub(super) fn index(&mut self, of: &Operand, indexes: &[Expr]) -> Result<Operand> {
        let indexes = self.index_operands(of, indexes)?;
        let position = |len: usize| {
            usize::try_from(indexes[0].as_integer()?)
                .ok()
                .filter(|&at| at < len)
                .map_or_else(|| out_of_range(true), Ok)
        };
        match (of, of.text()?, indexes.len()) {
            (Operand::Null, ..) => return null_reference(),
            (_, Some(units), 1) => {
                return Ok(Operand::Scalar(Scalar::Integer(
                    Primitive::Char,
                    units[position(units.len())?].into(),
                )));
            }
            (Operand::Items(items, ..), _, 1) => return Ok(items[position(items.len())?].clone()),
            _ => {}
        }
        match self.element(of, &indexes)? {
            Some(element) => Operand::load(&element),
            None => self.invoke(of, "get_Item", &indexes),
        }
    }

    /// Where an array, list or dictionary keeps an item, if that can be found without running code.
    pub(super) fn element(&mut self, of: &Operand, indexes: &[Operand]) -> Result<Option<Value>> {
        let Operand::Remote(value) = of else {
            return Ok(None);
        };
        let ty = value.ty()?;
        if ty.is_array() {
            let lengths = value.lengths()?;
            anyhow::ensure!(
                lengths.len() == indexes.len(),
                "the array has {} dimension(s)",
                lengths.len()
            );
            let mut position = 0;
            for (index, len) in indexes.iter().zip(lengths) {
                let Some(index) = u32::try_from(index.as_integer()?)
                    .ok()
                    .filter(|&index| index < len)
                else {
                    return out_of_range(true);
                };
                position = position * len as usize + index as usize;
            }
            return Ok(Some(value.element(position)));
        }
        let is_frameworks = calls::candidates(&ty, "get_Item")
            .first()
            .is_some_and(|getter| getter.definition.module.is_framework());
        let (Some(sequence), [index], true) = (Sequence::of(value)?, indexes, is_frameworks) else {
            return Ok(None);
        };
        if ty
            .lineage()
            .any(|each| each.generic_name.contains("Dictionary`2"))
        {
            return match self.look_up(value, &sequence, index)? {
                Some(Some(Item::Pair(_, found))) => Ok(Some(found)),
                Some(_) => throw(
                    "Collections.Generic.KeyNotFoundException",
                    &format!(
                        "The key {} was not present in the dictionary.",
                        index.display(100)
                    ),
                ),
                None => Ok(None),
            };
        }
        match usize::try_from(index.as_integer()?)
            .ok()
            .and_then(|position| sequence.items_from(position).next())
            .transpose()?
        {
            Some(Item::One(found)) => Ok(Some(found)),
            _ => out_of_range(ty.generic_name.contains("Span`1")),
        }
    }

    /// A set's item or a dictionary's entry by its key. `None` where only the collection's own code can tell.
    pub(super) fn look_up(
        &mut self,
        collection: &Value,
        items: &Sequence,
        key: &Operand,
    ) -> Result<Option<Option<Item>>> {
        let is_plain =
            matches!(key, Operand::Scalar(_) | Operand::Enum(..)) || key.text()?.is_some();
        if !is_plain || (items.len > MAX_SCANNED && self.runner.is_some()) {
            return Ok(None);
        }
        for item in items.items_from(0) {
            self.check_time()?;
            let item = item?;
            let (Item::One(own) | Item::Pair(own, _)) = &item;
            if self.are_equal(&Operand::load(own)?, key)? {
                return Ok(Some(Some(item)));
            }
        }
        // Under another comparer, a key that is not there to the letter may be there all the same.
        let is_default = |comparer: Value| {
            let name = comparer
                .ty()
                .map(|ty| ty.generic_name.clone())
                .unwrap_or_default();
            comparer.is_null().unwrap_or(false)
                || [
                    "GenericEqualityComparer`1",
                    "+OrdinalComparer",
                    ".StringEqualityComparer",
                ]
                .iter()
                .any(|known| name.ends_with(known))
        };
        Ok(collection
            .field("_comparer")
            .or_else(|_| collection.path("_tables._comparer"))
            .is_ok_and(is_default)
            .then_some(None))
    }
}

/// The framework's properties that are read from fields, though their getters do more.
fn known_property(value: &Value, ty: &Type, name: &str) -> Result<Option<Operand>> {
    Ok(match (value.shape()?, name) {
        (Shape::String | Shape::Array, "Length") => Some(Operand::int(value.len()?)),
        (Shape::Array, "Rank") => Some(Operand::int(value.lengths()?.len())),
        (Shape::Object(_), "Count") => Sequence::of(value)?.map(|items| Operand::int(items.len)),
        (Shape::Object(_), "Length") if ty.is_value_type() => {
            Sequence::of(value)?.map(|items| Operand::int(items.len))
        }
        (Shape::Object(_), "Keys" | "Values") if ty.generic_name.contains("Dictionary`2") => {
            match Sequence::of(value)? {
                Some(entries) if entries.len <= MAX_SCANNED => {
                    let side = |item| match item? {
                        Item::Pair(key, _) if name == "Keys" => Operand::load(&key),
                        Item::Pair(_, value) | Item::One(value) => Operand::load(&value),
                    };
                    let element = ty.arguments().get(usize::from(name == "Values")).cloned();
                    Some(Operand::Items(
                        entries.items_from(0).map(side).collect::<Result<_>>()?,
                        "System.Collections.Generic.ICollection<{}>",
                        element,
                    ))
                }
                _ => None,
            }
        }
        (Shape::Object(_), "Message")
            if calls::candidates(ty, "get_Message")
                .first()
                .is_some_and(|getter| getter.owner.generic_name == "System.Exception") =>
        {
            Some(Operand::load(&value.field("_message")?)?)
                .filter(|message| !matches!(message, Operand::Null))
        }
        _ => None,
    })
}

fn type_property(ty: &Type, name: &str) -> Option<Operand> {
    let full = match ty.is_array() {
        true => {
            String::from_utf16_lossy(
                &type_property(&ty.element().ok()?, "FullName")?
                    .text()
                    .ok()??,
            ) + "[]"
        }
        false => ty.generic_name.clone(),
    };
    Some(match name {
        "FullName" => full.as_str().into(),
        "Name" => full.rsplit(['.', '+']).next()?.into(),
        "Namespace" => full
            .rsplit_once('.')
            .map_or(Operand::Null, |(namespace, _)| namespace.into()),
        "IsValueType" => ty.is_value_type().into(),
        "IsEnum" => ty.underlying().is_some().into(),
        "IsArray" => ty.is_array().into(),
        "BaseType" => ty.lineage().nth(1).map_or(Operand::Null, Operand::TypeOf),
        _ => return None,
    })
}
