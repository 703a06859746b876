//! The kinds of cell that a table can have, and the index types that they hold (II.24.2.6).

use std::marker::PhantomData;

use super::Table;
use crate::metadata::{Error, Result};

/// The most columns that any table has.
pub const MAX_COLUMNS: usize = 9;

/// The bits of a token that hold the row. The byte above them holds the table.
pub const ROW_MASK: u32 = 0x00FF_FFFF;
const ROW_BITS: u32 = 24;

/// What decides a column's width.
#[derive(Clone, Copy)]
pub enum Width {
    Fixed(u8),
    /// A heap, by its bit in the header's `HeapSizes`.
    Heap(u8),
    Index(Table),
    /// The tables that a coded index can name, by tag. `None` is a tag that is not used.
    Coded(&'static [Option<Table>]),
}

/// A kind of column: how wide its cells are, and what each decodes to.
pub trait Column {
    type Value;
    const WIDTH: Width;
    fn decode(cell: u32) -> Result<Self::Value>;
}

/// The decoded row of one table.
pub trait Row: Sized {
    const TABLE: Table;
    const COLUMNS: usize;
    fn decode(cells: [u32; MAX_COLUMNS]) -> Result<Self>;
}

/// An offset into `#Strings`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StringRef(pub(super) u32);

/// An offset into `#Blob`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BlobRef(pub(in crate::metadata) u32);

/// An entry of `#GUID`, counted from 1.
#[derive(Clone, Copy)]
pub struct GuidRef(pub(super) u32);

/// A row of the table `R`, counted from 1.
pub struct Id<R>(u32, PhantomData<fn() -> R>);

impl<R: Row> Id<R> {
    pub fn new(row: u32) -> Self {
        Self(row, PhantomData)
    }

    pub fn row(self) -> u32 {
        self.0
    }

    pub fn token(self) -> Token {
        Token {
            table: R::TABLE,
            row: self.0,
        }
    }
}

// Written out because deriving would ask the same of `R`.
impl<R> Copy for Id<R> {}
impl<R> Clone for Id<R> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<R> Eq for Id<R> {}
impl<R> PartialEq for Id<R> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}
impl<R> std::hash::Hash for Id<R> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// A row of any table. Row 0 is the null reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    pub table: Table,
    pub row: u32,
}

impl Token {
    /// This row, if it is of the table `R` and not null.
    pub fn id<R: Row>(self) -> Option<Id<R>> {
        (self.table == R::TABLE && self.row != 0).then(|| Id::new(self.row))
    }

    /// The four-byte form that IL and debuggers use.
    pub fn value(self) -> u32 {
        (self.table as u32) << ROW_BITS | self.row
    }

    /// Reads the four-byte form. Gives `None` if its top byte names no table.
    pub fn from_value(value: u32) -> Option<Self> {
        Some(Self {
            table: Table::from_number((value >> ROW_BITS) as usize)?,
            row: value & ROW_MASK,
        })
    }

    /// Decodes a coded index, whose low bits are a tag that picks one of `tables`.
    #[inline]
    pub(super) fn decode(cell: u32, tables: &[Option<Table>]) -> Result<Self> {
        let bits = tag_bits(tables);
        let tag = cell & ((1 << bits) - 1);
        match tables.get(tag as usize) {
            Some(&Some(table)) => Ok(Self {
                table,
                row: cell >> bits,
            }),
            _ => Err(Error::Corrupt("a coded index names no table")),
        }
    }

    /// The coded index for this row. Gives `None` if its table is not among `tables`.
    pub(super) fn encode(self, tables: &[Option<Table>]) -> Option<u32> {
        let tag = tables.iter().position(|&table| table == Some(self.table))?;
        Some(self.row << tag_bits(tables) | tag as u32)
    }
}

/// How many bits a coded index needs to tell its tables apart.
pub(super) fn tag_bits(tables: &[Option<Table>]) -> u32 {
    tables.len().next_power_of_two().trailing_zeros()
}

/// Declares the columns whose cells decode to the column's own type and cannot be invalid.
macro_rules! plain_columns {
    ($($type:ty: $width:expr, $decode:expr;)*) => {$(
        impl Column for $type {
            type Value = Self;
            const WIDTH: Width = $width;
            fn decode(cell: u32) -> Result<Self> {
                Ok($decode(cell))
            }
        }
    )*};
}

plain_columns! {
    u16: Width::Fixed(2), |cell| cell as u16;
    u32: Width::Fixed(4), |cell| cell;
    StringRef: Width::Heap(1), StringRef;
    GuidRef: Width::Heap(2), GuidRef;
    BlobRef: Width::Heap(4), BlobRef;
}

impl<R: Row> Column for Id<R> {
    type Value = Self;
    const WIDTH: Width = Width::Index(R::TABLE);
    fn decode(cell: u32) -> Result<Self> {
        Ok(Self::new(cell))
    }
}
