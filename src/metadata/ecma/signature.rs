//! Signature blobs (II.23.2). Tokens in them stay tokens, so a decoded type is no larger than its blob.

use super::rows::TypeDefOrRef;
use super::{ElementType, Primitive, Table, Token};
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result};

const MAX_DEPTH: u32 = 64;
const MAX_SIZE: usize = 64 << 10;
/// The most dimensions of an array, which is the runtime's own limit.
const MAX_RANK: u32 = 32;

// The first byte of a signature says what kind it is. A method's has its calling convention and flags there.
const CONVENTION_MASK: u8 = 0x0F;
const GENERIC: u8 = 0x10;
const HAS_THIS: u8 = 0x20;
const FIELD: u8 = 0x06;
const LOCALS: u8 = 0x07;
const INSTANTIATION: u8 = 0x0A;

/// A type as a signature spells it.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "a type parameter is called that")]
pub enum Type {
    Primitive(Primitive),
    /// A TypeDef or TypeRef, with type arguments if it is generic.
    Named {
        token: Token,
        is_value_type: bool,
        arguments: Vec<Type>,
    },
    /// A one-dimensional array that starts at 0.
    Vector(Box<Type>),
    Array {
        element: Box<Type>,
        rank: u32,
    },
    Pointer(Box<Type>),
    ByRef(Box<Type>),
    FunctionPointer(Box<MethodSignature>),
    /// A generic parameter of the enclosing type, by position.
    TypeParameter(u32),
    /// A generic parameter of the method, by position.
    MethodParameter(u32),
    /// A `modreq` or `modopt`.
    Modified {
        modifier: Token,
        required: bool,
        inner: Box<Type>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct MethodSignature {
    /// The calling convention and its flags.
    pub header: u8,
    pub generic_count: u32,
    pub returns: Type,
    pub parameters: Vec<Type>,
}

impl MethodSignature {
    /// Whether the method takes a `this` before its parameters.
    pub fn has_this(&self) -> bool {
        self.header & HAS_THIS != 0
    }

    /// Whether the calling convention is the ordinary one of managed code.
    pub fn has_default_convention(&self) -> bool {
        self.header & CONVENTION_MASK == 0
    }
}

impl Type {
    /// The type under its custom modifiers.
    pub fn unmodified(&self) -> &Self {
        match self {
            Self::Modified { inner, .. } => inner.unmodified(),
            other => other,
        }
    }

    /// The TypeDef or TypeRef of a class, struct or enum, or of the generic type that it instantiates.
    pub fn definition(&self) -> Option<Token> {
        match self.unmodified() {
            Self::Named { token, .. } => Some(*token),
            _ => None,
        }
    }

    /// The type arguments of a class, struct or enum. Other types have none.
    pub fn arguments(&self) -> &[Self] {
        match self.unmodified() {
            Self::Named { arguments, .. } => arguments,
            _ => &[],
        }
    }
}

/// The signature of a MethodDef, or of a MemberRef to a method.
pub fn method(blob: &[u8]) -> Result<MethodSignature> {
    read_method(&mut start(blob)?, 0)
}

/// The type of a Field, or of a MemberRef to a field.
pub fn field(blob: &[u8]) -> Result<Type> {
    let mut cursor = start(blob)?;
    expect(&mut cursor, FIELD)?;
    read_type(&mut cursor, 0)
}

pub fn type_spec(blob: &[u8]) -> Result<Type> {
    read_type(&mut start(blob)?, 0)
}

/// The types of a method's locals, by slot. Whether a local is pinned is left out, as are its outer custom modifiers.
pub fn locals(blob: &[u8]) -> Result<Vec<Type>> {
    let mut cursor = start(blob)?;
    expect(&mut cursor, LOCALS)?;
    let mut types = Vec::new();
    for _ in 0..cursor.compressed()? {
        skip_local_prefixes(&mut cursor)?;
        types.push(read_type(&mut cursor, 0)?);
    }
    Ok(types)
}

/// Passes over the custom modifiers and the mark of pinning, which may precede a local's type in any order.
fn skip_local_prefixes(cursor: &mut Cursor<'_>) -> Result<()> {
    loop {
        if cursor.eat(ElementType::CMOD_REQD.byte()) || cursor.eat(ElementType::CMOD_OPT.byte()) {
            read_token(cursor)?;
        } else if !cursor.eat(ElementType::PINNED.byte()) {
            return Ok(());
        }
    }
}

/// The type arguments of a MethodSpec.
pub fn instantiation(blob: &[u8]) -> Result<Vec<Type>> {
    let mut cursor = start(blob)?;
    expect(&mut cursor, INSTANTIATION)?;
    read_arguments(&mut cursor, 0)
}

/// Gives a cursor at the start of a blob that is not too long.
fn start(blob: &[u8]) -> Result<Cursor<'_>> {
    if blob.len() > MAX_SIZE {
        return Err(Error::Limit("a signature is longer than 64 KiB"));
    }
    Ok(Cursor::new(blob, "a signature"))
}

/// Reads the first byte, which must say that the signature is of the expected kind.
fn expect(cursor: &mut Cursor<'_>, header: u8) -> Result<()> {
    if cursor.eat(header) {
        Ok(())
    } else {
        Err(Error::Corrupt("a signature is of the wrong kind"))
    }
}

fn read_method(cursor: &mut Cursor<'_>, depth: u32) -> Result<MethodSignature> {
    let header = cursor.u8()?;
    let generic_count = if header & GENERIC != 0 {
        cursor.compressed()?
    } else {
        0
    };
    let count = cursor.compressed()?;
    let returns = read_type(cursor, depth)?;
    let mut parameters = Vec::new();
    for _ in 0..count {
        cursor.eat(ElementType::SENTINEL.byte());
        parameters.push(read_type(cursor, depth)?);
    }
    Ok(MethodSignature {
        header,
        generic_count,
        returns,
        parameters,
    })
}

fn read_arguments(cursor: &mut Cursor<'_>, depth: u32) -> Result<Vec<Type>> {
    (0..cursor.compressed()?)
        .map(|_| read_type(cursor, depth))
        .collect()
}

fn read_type(cursor: &mut Cursor<'_>, depth: u32) -> Result<Type> {
    if depth > MAX_DEPTH {
        return Err(Error::Limit("a signature nests deeper than 64 levels"));
    }
    let inner = |cursor: &mut Cursor<'_>| read_type(cursor, depth + 1).map(Box::new);
    Ok(match ElementType::from(cursor.u8()?) {
        ElementType::PTR => Type::Pointer(inner(cursor)?),
        ElementType::BYREF => Type::ByRef(inner(cursor)?),
        code @ (ElementType::VALUETYPE | ElementType::CLASS) => Type::Named {
            token: read_named(cursor)?,
            is_value_type: code == ElementType::VALUETYPE,
            arguments: Vec::new(),
        },
        ElementType::VAR => Type::TypeParameter(cursor.compressed()?),
        ElementType::ARRAY => Type::Array {
            element: inner(cursor)?,
            rank: read_shape(cursor)?,
        },
        ElementType::GENERICINST => Type::Named {
            is_value_type: cursor.u8()? == ElementType::VALUETYPE.byte(),
            token: read_named(cursor)?,
            arguments: read_arguments(cursor, depth + 1)?,
        },
        ElementType::FNPTR => Type::FunctionPointer(Box::new(read_method(cursor, depth + 1)?)),
        ElementType::SZARRAY => Type::Vector(inner(cursor)?),
        ElementType::MVAR => Type::MethodParameter(cursor.compressed()?),
        code @ (ElementType::CMOD_REQD | ElementType::CMOD_OPT) => Type::Modified {
            modifier: read_token(cursor)?,
            required: code == ElementType::CMOD_REQD,
            inner: inner(cursor)?,
        },
        code => code
            .primitive()
            .map(Type::Primitive)
            .ok_or(Error::Corrupt("a signature has an unknown element type"))?,
    })
}

/// Reads a compressed TypeDef, TypeRef or TypeSpec.
pub(in crate::metadata) fn read_token(cursor: &mut Cursor<'_>) -> Result<Token> {
    Token::decode(cursor.compressed()?, TypeDefOrRef::TABLES)
}

/// Reads the token of a class or value type, which must be a TypeDef or a TypeRef.
fn read_named(cursor: &mut Cursor<'_>) -> Result<Token> {
    match read_token(cursor)? {
        Token {
            table: Table::TypeSpec,
            ..
        } => Err(Error::Corrupt("a signature names a TypeSpec as a class")),
        token => Ok(token),
    }
}

/// Reads an array's shape and gives its rank. The runtime ignores the sizes and bounds too.
fn read_shape(cursor: &mut Cursor<'_>) -> Result<u32> {
    let rank = cursor.compressed()?;
    if !(1..=MAX_RANK).contains(&rank) {
        return Err(Error::Corrupt("an array's rank is not between 1 and 32"));
    }
    for _sizes_then_bounds in 0..2 {
        for _ in 0..cursor.compressed()? {
            cursor.compressed()?;
        }
    }
    Ok(rank)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nesting_has_a_limit() {
        let nested = |depth| [vec![0x1D; depth], vec![0x08]].concat();
        assert!(type_spec(&nested(64)).is_ok());
        assert!(matches!(type_spec(&nested(65)), Err(Error::Limit(_))));
    }

    #[test]
    fn a_pinned_local_has_its_plain_type() {
        let int = Type::Primitive(Primitive::Int32);
        assert_eq!(
            locals(&[LOCALS, 2, 0x45, 0x10, 0x08, 0x08]).unwrap(),
            [Type::ByRef(Box::new(int.clone())), int]
        );
    }

    #[test]
    fn a_huge_count_fails_at_the_end_of_the_blob() {
        assert!(matches!(
            method(&[0x00, 0xDF, 0xFF, 0xFF, 0xFF, 0x01]),
            Err(Error::Truncated(_))
        ));
    }
}
