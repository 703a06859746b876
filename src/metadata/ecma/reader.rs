//! Rows and heap entries on demand. A table or heap is read from the file when it is first needed.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::column::{MAX_COLUMNS, ROW_MASK, Width};
use super::layout::{self, TABLES, TableLayout};
use super::rows::{Keyed, Lists};
use super::value::utf16;
use super::{BlobRef, GuidRef, Id, Row, Streams, StringRef, Table, Token};
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result, Source};

/// The longest name, far above what compilers write. The limit keeps many rows that share one long name
/// from costing the product of their number and its length.
const MAX_NAME: usize = 16 << 10;

/// Every cell is read as four bytes, so a table is followed by room for that of a narrow last cell.
const TABLE_PADDING: usize = 2;

/// The tables and heaps of an assembly or a Portable PDB.
pub struct Metadata {
    streams: Streams,
    layouts: [TableLayout; TABLES],
    tables: [OnceLock<Vec<u8>>; TABLES],
    /// For each table that is searched but not sorted, its rows in the order of their keys.
    indexes: [OnceLock<Vec<KeyedRow>>; TABLES],
    strings: OnceLock<Vec<u8>>,
    blobs: OnceLock<Vec<u8>>,
    guids: OnceLock<Vec<u8>>,
    user_strings: OnceLock<Vec<u8>>,
}

/// An entry of the index of an unsorted table.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct KeyedRow {
    key: u32,
    row: u32,
}

/// One table's bytes.
#[derive(Clone, Copy)]
struct Cells<'md> {
    bytes: &'md [u8],
    layout: &'md TableLayout,
}

impl Cells<'_> {
    /// Decodes a row of this table, which is counted from 1.
    #[inline]
    fn decode<R: Row>(&self, row: u32) -> Result<R> {
        self.require(row)?;
        let mut cells = [0; MAX_COLUMNS];
        for (column, cell) in cells[..R::COLUMNS].iter_mut().enumerate() {
            *cell = self.cell(row, column);
        }
        R::decode(cells)
    }

    #[inline]
    fn require(&self, row: u32) -> Result<()> {
        if !(1..=self.layout.rows).contains(&row) {
            return Err(Error::Corrupt("an index points outside its table"));
        }
        Ok(())
    }

    /// One cell, whose row and column must exist.
    #[inline]
    fn cell(&self, row: u32, column: usize) -> u32 {
        let layout = self.layout;
        let row_start = (row - 1) as usize * usize::from(layout.row_size);
        let bytes = self.bytes[row_start + usize::from(layout.starts[column])..].first_chunk();
        let word = bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes));
        if layout.is_wide[column] {
            word
        } else {
            word & 0xFFFF
        }
    }

    /// The first row whose cell is at least `key`, in a sorted column.
    fn lower_bound(&self, column: usize, key: u32) -> u32 {
        let mut low = 1;
        let mut high = self.layout.rows + 1;
        while low < high {
            let middle = low + (high - low) / 2;
            if self.cell(middle, column) < key {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    /// Every row with its cell in a column, sorted by that cell.
    fn index(&self, column: usize) -> Vec<KeyedRow> {
        let mut index: Vec<_> = (1..=self.layout.rows)
            .map(|row| KeyedRow {
                key: self.cell(row, column),
                row,
            })
            .collect();
        index.sort_unstable();
        index
    }
}

impl Metadata {
    pub fn new(streams: Streams) -> Result<Self> {
        Ok(Self {
            layouts: layout::parse(&streams)?,
            streams,
            tables: [const { OnceLock::new() }; TABLES],
            indexes: [const { OnceLock::new() }; TABLES],
            strings: OnceLock::new(),
            blobs: OnceLock::new(),
            guids: OnceLock::new(),
            user_strings: OnceLock::new(),
        })
    }

    /// How many rows the table `R` has.
    pub fn count<R: Row>(&self) -> u32 {
        self.row_count(R::TABLE)
    }

    pub fn get<R: Row>(&self, id: Id<R>) -> Result<R> {
        self.cells(R::TABLE)?.decode(id.row())
    }

    pub fn ids<R: Row>(&self) -> impl Iterator<Item = Id<R>> + use<R> {
        (1..=self.count::<R>()).map(Id::new)
    }

    /// Every row of a table, in order.
    pub fn rows<R: Row>(&self) -> impl Iterator<Item = Result<(Id<R>, R)>> {
        self.ids().map(|id| Ok((id, self.get(id)?)))
    }

    /// The rows that belong to `owner`, such as a method's attributes, in the table's order.
    pub fn rows_of<R: Keyed>(&self, owner: Token) -> Result<Vec<(Id<R>, R)>> {
        let key = match R::TABLE.columns()[R::KEY] {
            Width::Coded(tables) => owner.encode(tables),
            _ => Some(owner.row),
        };
        let Some(key) = key else {
            return Ok(Vec::new());
        };
        let cells = self.cells(R::TABLE)?;
        let decode = |row| Ok((Id::new(row), cells.decode(row)?));
        if cells.layout.sorted {
            let from = cells.lower_bound(R::KEY, key)..=cells.layout.rows;
            return from
                .take_while(|&row| cells.cell(row, R::KEY) == key)
                .map(decode)
                .collect();
        }
        let index = self.indexes[R::TABLE.number()].get_or_init(|| cells.index(R::KEY));
        let first = index.partition_point(|entry| entry.key < key);
        index[first..]
            .iter()
            .take_while(|entry| entry.key == key)
            .map(|entry| decode(entry.row))
            .collect()
    }

    /// The run of rows that `owner` lists, such as a type's methods.
    pub fn list<R: Row, Owner: Lists<R>>(&self, owner: Id<Owner>) -> Result<Vec<Id<R>>> {
        let pointers = R::TABLE
            .pointer_table()
            .filter(|&table| self.row_count(table) > 0);
        let past_end = self.row_count(pointers.unwrap_or(R::TABLE)) + 1;
        let owners = self.cells(Owner::TABLE)?;
        owners.require(owner.row())?;
        let start = owners.cell(owner.row(), Owner::START);
        // A run ends where the next owner's starts.
        let end = if owner.row() == owners.layout.rows {
            past_end
        } else {
            owners.cell(owner.row() + 1, Owner::START)
        };
        if start == 0 {
            return Ok(Vec::new());
        }
        if start > end || end > past_end {
            return Err(Error::Corrupt(
                "a list of members runs backwards or outside its table",
            ));
        }
        match pointers {
            None => Ok((start..end).map(Id::new).collect()),
            Some(table) => {
                let pointers = self.cells(table)?;
                Ok((start..end)
                    .map(|row| Id::new(pointers.cell(row, 0)))
                    .collect())
            }
        }
    }

    /// A name as it is stored, for comparing without a check of its encoding.
    pub fn string_bytes(&self, at: StringRef) -> Result<&[u8]> {
        if at.0 == 0 {
            return Ok(b"");
        }
        let heap = load(&self.strings, &self.streams.strings)?;
        let rest = heap
            .get(at.0 as usize..)
            .ok_or(Error::Corrupt("a name lies outside #Strings"))?;
        match memchr::memchr(0, &rest[..rest.len().min(MAX_NAME + 1)]) {
            Some(len) => Ok(&rest[..len]),
            None if rest.len() > MAX_NAME => Err(Error::Limit("a name is longer than 16 KiB")),
            None => Err(Error::Truncated("#Strings")),
        }
    }

    pub fn string(&self, at: StringRef) -> Result<Cow<'_, str>> {
        let bytes = self.string_bytes(at)?;
        // The strict check is several times faster, and nearly every name passes it.
        Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed))
    }

    pub fn blob(&self, at: BlobRef) -> Result<&[u8]> {
        if at.0 == 0 {
            return Ok(b"");
        }
        let heap = load(&self.blobs, &self.streams.blobs)?;
        let rest = heap
            .get(at.0 as usize..)
            .ok_or(Error::Corrupt("a blob lies outside #Blob"))?;
        Cursor::new(rest, "a blob").counted_bytes()
    }

    /// The text that an `ldstr` names.
    pub fn user_string(&self, token: u32) -> Result<String> {
        let heap = load(&self.user_strings, &self.streams.user_strings)?;
        let rest = heap
            .get((token & ROW_MASK) as usize..)
            .ok_or(Error::Corrupt("a string lies outside #US"))?;
        let bytes = Cursor::new(rest, "a string").counted_bytes()?;
        Ok(utf16(bytes))
    }

    /// A GUID as the number that its text spells, or 0 for none.
    pub fn guid(&self, at: GuidRef) -> Result<u128> {
        let Some(index) = at.0.checked_sub(1) else {
            return Ok(0);
        };
        let heap = load(&self.guids, &self.streams.guids)?;
        let (guids, _) = heap.as_chunks();
        let bytes = guids.get(index as usize).ok_or(Error::Truncated("#GUID"))?;
        Ok(guid_value(*bytes))
    }

    /// The GUID by which an assembly names this PDB.
    pub fn pdb_guid(&self) -> Result<[u8; 16]> {
        Cursor::new(&self.streams.pdb.head(16).read()?, "the #Pdb stream").array()
    }

    fn row_count(&self, table: Table) -> u32 {
        self.layouts[table.number()].rows
    }

    /// A table's bytes, which are read from the file the first time.
    #[inline]
    fn cells(&self, table: Table) -> Result<Cells<'_>> {
        let bytes = match self.tables[table.number()].get() {
            Some(bytes) => bytes,
            None => self.read_table(table)?,
        };
        let layout = &self.layouts[table.number()];
        Ok(Cells { bytes, layout })
    }

    #[cold]
    fn read_table(&self, table: Table) -> Result<&[u8]> {
        let layout = &self.layouts[table.number()];
        let size = u64::from(layout.rows) * u64::from(layout.row_size);
        let source = self.streams.tables.slice(layout.offset, size, "a table")?;
        let bytes = source.read_padded(TABLE_PADDING)?;
        Ok(self.tables[table.number()].get_or_init(|| bytes))
    }
}

/// The cached bytes. The first call reads them from `source`; a failure is not cached.
#[inline]
fn load<'md>(cache: &'md OnceLock<Vec<u8>>, source: &Source) -> Result<&'md [u8]> {
    if let Some(bytes) = cache.get() {
        return Ok(bytes);
    }
    let bytes = source.read()?;
    Ok(cache.get_or_init(|| bytes))
}

/// The number that a stored GUID's text spells. Its first three groups are stored with their lowest byte first.
pub fn guid_value(mut bytes: [u8; 16]) -> u128 {
    for group in [0..4, 4..6, 6..8] {
        bytes[group].reverse();
    }
    u128::from_be_bytes(bytes)
}
