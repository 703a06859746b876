//! A method's local constants, which exist only in its PDB.

use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};

use super::Pdb;
use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::rows::{self, LocalScope, MethodDebugInformation, MethodDef};
use crate::metadata::ecma::{ElementType, Id, Primitive, Token, Value, signature};
use crate::metadata::{Error, Result};

/// What stands in place of the characters of a string that is null.
const NULL_STRING: &[u8] = &[0xFF];
/// The size of a `decimal`: its sign and scale in one byte, and then 96 bits of magnitude.
const DECIMAL_SIZE: usize = 13;
const DECIMAL_SIGN: u8 = 0x80;

/// A `const` that is declared inside a method.
#[derive(Clone, Debug, PartialEq)]
pub struct LocalConstant {
    pub name: String,
    pub value: ConstantValue,
}

/// The type and the value of a local constant. A token is a TypeDef, a TypeRef or a TypeSpec of the PDB's assembly.
#[derive(Clone, Debug, PartialEq)]
pub enum ConstantValue {
    /// A number, a `bool`, a `char` or a `string`, or the null of `string` or `object`.
    Primitive(Primitive, Value),
    /// A value of the enum that the token names.
    Enum(Token, i128),
    /// A `decimal`, whose value is `mantissa / 10^scale`.
    Decimal { mantissa: i128, scale: u8 },
    /// The null of the class that the token names.
    Null(Token),
}

impl Pdb {
    /// Whether any method has a constant of this name. That is far quicker to tell than which are in scope.
    pub fn has_constant(&self, name: &str) -> Result<bool> {
        for row in self.tables.rows::<rows::LocalConstant>() {
            if self.tables.string(row?.1.name)? == name {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The constants that are in scope at an IL offset, outermost first. A lambda or a local function has those
    /// of the blocks around it too.
    /// Those of a type that C# has no constants of, such as Visual Basic's dates, are left out.
    pub fn constants(&self, method: Id<MethodDef>, offset: u32) -> Result<Vec<LocalConstant>> {
        let mut constants = Vec::new();
        let mut scopes = self.enclosing_scopes(method)?;
        scopes.extend(self.scopes_at(method, offset)?);
        for scope in scopes {
            for id in self.tables.list::<rows::LocalConstant, _>(scope)? {
                let row = self.tables.get(id)?;
                if let Some(value) = read_value(self.tables.blob(row.signature)?)? {
                    let name = self.tables.string(row.name)?.into_owned();
                    constants.push(LocalConstant { name, value });
                }
            }
        }
        Ok(constants)
    }

    /// The scopes of other methods that declare constants and whose source lies around a method's, outermost first.
    /// The PDB does not say where a lambda was written, so this goes by the lines.
    fn enclosing_scopes(&self, method: Id<MethodDef>) -> Result<Vec<Id<LocalScope>>> {
        let Some(inner) = self.lines_within(method, 0..u32::MAX)? else {
            return Ok(Vec::new());
        };
        let document_of = |method: Id<MethodDef>| {
            let row = self
                .tables
                .get::<MethodDebugInformation>(Id::new(method.row()));
            row.map(|row| row.document)
        };
        let document = document_of(method)?;
        let mut enclosing = Vec::new();
        for row in self.tables.rows::<LocalScope>() {
            let (id, scope) = row?;
            if scope.method == method
                || document.row() == 0
                || document_of(scope.method)? != document
                || self.tables.list::<rows::LocalConstant, _>(id)?.is_empty()
            {
                continue;
            }
            let offsets = scope.start_offset..scope.start_offset.saturating_add(scope.length);
            if let Some(outer) = self.lines_within(scope.method, offsets)?
                && outer != inner
                && outer.contains(inner.start())
                && outer.contains(inner.end())
            {
                enclosing.push((outer.count(), id));
            }
        }
        enclosing.sort_by_key(|&(len, _)| Reverse(len));
        Ok(enclosing.into_iter().map(|(_, id)| id).collect())
    }

    /// The first and the last line of the statements that start at these IL offsets.
    fn lines_within(
        &self,
        method: Id<MethodDef>,
        offsets: Range<u32>,
    ) -> Result<Option<RangeInclusive<u32>>> {
        let points = self.sequence_points(method)?;
        let within = points
            .iter()
            .filter(|point| offsets.contains(&point.offset));
        let spans = within.filter_map(|point| point.lines);
        let whole = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        Ok(whole.map(|(first, last)| first..=last))
    }
}

fn read_value(blob: &[u8]) -> Result<Option<ConstantValue>> {
    let mut cursor = Cursor::new(blob, "a local constant");
    while cursor.eat(ElementType::CMOD_REQD.byte()) || cursor.eat(ElementType::CMOD_OPT.byte()) {
        signature::read_token(&mut cursor)?;
    }
    let code = ElementType::from(cursor.u8()?);
    if code == ElementType::CLASS {
        let class = signature::read_token(&mut cursor)?;
        return Ok(Some(ConstantValue::Null(class)));
    }
    if code == ElementType::VALUETYPE {
        signature::read_token(&mut cursor)?;
        return Ok(cursor.rest().try_into().ok().map(decimal));
    }
    let Some(kind) = code.primitive() else {
        return Err(Error::Corrupt("a local constant has an unknown type"));
    };
    let value = match kind {
        Primitive::Object => Value::Null,
        Primitive::String if cursor.rest() == NULL_STRING => Value::Null,
        Primitive::String => Value::from_constant(code.byte().into(), cursor.rest())?,
        _ => Value::read(kind, &mut cursor)?,
    };
    Ok(Some(match value {
        Value::Integer(number) if !cursor.is_empty() => {
            ConstantValue::Enum(signature::read_token(&mut cursor)?, number)
        }
        value => ConstantValue::Primitive(kind, value),
    }))
}

fn decimal(bytes: [u8; DECIMAL_SIZE]) -> ConstantValue {
    let [sign_and_scale, digits @ ..] = bytes;
    let mut wide = [0; size_of::<i128>()];
    wide[..digits.len()].copy_from_slice(&digits);
    let magnitude = i128::from_le_bytes(wide);
    let is_negative = sign_and_scale & DECIMAL_SIGN != 0;
    ConstantValue::Decimal {
        mantissa: if is_negative { -magnitude } else { magnitude },
        scale: sign_and_scale & !DECIMAL_SIGN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(blob: &[u8]) -> ConstantValue {
        read_value(blob).unwrap().unwrap()
    }

    #[test]
    fn each_kind_of_constant_is_read() {
        let int = ConstantValue::Primitive(Primitive::Int32, Value::Integer(-2));
        assert_eq!(read(&[0x08, 0xFE, 0xFF, 0xFF, 0xFF]), int);
        let text = ConstantValue::Primitive(Primitive::String, Value::String("a".to_owned()));
        assert_eq!(read(&[0x0E, b'a', 0]), text);
        let null = ConstantValue::Primitive(Primitive::String, Value::Null);
        assert_eq!(read(&[0x0E, 0xFF]), null);
        assert!(matches!(read(&[0x05, 7, 0x08]), ConstantValue::Enum(_, 7)));
        let decimal = ConstantValue::Decimal {
            mantissa: -25,
            scale: 1,
        };
        let blob = [0x11, 0x05, 0x81, 25, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
        assert_eq!(read(&blob), decimal);
    }
}
