//! Where each table and column lies in the table stream (II.24.2.6).

use super::column::{MAX_COLUMNS, ROW_MASK, Width, tag_bits};
use super::{Streams, Table};
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result};

/// How many tables the header has room for.
pub const TABLES: usize = 64;
/// The bit of `HeapSizes` which says that four more bytes follow the row counts.
const EXTRA_DATA: u8 = 0x40;

/// The most bytes that the row counts can take.
const ROW_COUNTS_SIZE: u64 = 4 * TABLES as u64;
/// The table stream's header without its row counts, and with the extra data.
const HEADER_SIZE: u64 = 28;
/// The `#Pdb` stream starts with the PDB's id and the entry point's token.
const PDB_ID_AND_ENTRY_POINT_SIZE: usize = 24;
/// The `#Pdb` stream without its row counts.
const PDB_HEADER_SIZE: u64 = 32;

/// Where one table lies, and how its rows divide into columns.
#[derive(Clone, Copy, Default)]
pub struct TableLayout {
    /// From the start of the table stream.
    pub offset: u64,
    pub rows: u32,
    pub row_size: u8,
    /// Where each column starts.
    pub starts: [u8; MAX_COLUMNS],
    /// For each column, whether it has four bytes and not two.
    pub is_wide: [bool; MAX_COLUMNS],
    /// Whether the header promises that the rows are in the order of their key.
    pub sorted: bool,
}

/// Reads the table stream's header, and gives the layout of each table by its number.
pub fn parse(streams: &Streams) -> Result<[TableLayout; TABLES]> {
    let header = streams.tables.head(HEADER_SIZE + ROW_COUNTS_SIZE).read()?;
    let mut cursor = Cursor::new(&header, "the table stream's header");
    let _reserved_and_version = cursor.bytes(6)?;
    let heap_sizes = cursor.u8()?;
    let _reserved = cursor.u8()?;
    let present = cursor.u64()?;
    let sorted = cursor.u64()?;
    let rows = row_counts(present, &mut cursor)?;
    if heap_sizes & EXTRA_DATA != 0 {
        cursor.u32()?;
    }
    let sizes = IndexSizes {
        rows: with_assembly_rows(rows, streams)?,
        heap_sizes,
        all_wide: streams.all_wide,
    };

    let mut offset = (header.len() - cursor.rest().len()) as u64;
    let mut layouts = [TableLayout::default(); TABLES];
    for (number, layout) in layouts.iter_mut().enumerate() {
        if rows[number] == 0 {
            continue;
        }
        let table = Table::from_number(number)
            .ok_or(Error::Corrupt("the metadata has an unknown table"))?;
        for (column, &width) in table.columns().iter().enumerate() {
            let size = sizes.of(width);
            layout.starts[column] = layout.row_size;
            layout.is_wide[column] = size == 4;
            layout.row_size += size;
        }
        layout.offset = offset;
        layout.rows = rows[number];
        layout.sorted = has_bit(sorted, number);
        offset += u64::from(layout.rows) * u64::from(layout.row_size);
    }
    if offset > streams.tables.len() {
        return Err(Error::Truncated("the table stream"));
    }
    Ok(layouts)
}

/// What decides whether an index takes two bytes or four.
struct IndexSizes {
    /// By table number, how many rows an index must be able to name.
    rows: [u32; TABLES],
    heap_sizes: u8,
    all_wide: bool,
}

impl IndexSizes {
    /// The size of a column in bytes.
    fn of(&self, width: Width) -> u8 {
        let is_wide = match width {
            Width::Fixed(size) => return size,
            Width::Heap(bit) => self.heap_sizes & bit != 0,
            Width::Index(table) => self.overflows(table, u16::BITS),
            Width::Coded(tables) => {
                let row_bits = u16::BITS - tag_bits(tables);
                tables
                    .iter()
                    .flatten()
                    .any(|&table| self.overflows(table, row_bits))
            }
        };
        if is_wide || self.all_wide { 4 } else { 2 }
    }

    /// Whether a table has more rows than so many bits can name.
    fn overflows(&self, table: Table, bits: u32) -> bool {
        self.rows[table.number()] >= 1 << bits
    }
}

/// Adds to a PDB's row counts those of its assembly. A PDB refers to the assembly's tables, so it states their sizes.
fn with_assembly_rows(mut rows: [u32; TABLES], streams: &Streams) -> Result<[u32; TABLES]> {
    if streams.pdb.len() == 0 {
        return Ok(rows);
    }
    let header = streams.pdb.head(PDB_HEADER_SIZE + ROW_COUNTS_SIZE).read()?;
    let mut cursor = Cursor::new(&header, "the #Pdb stream");
    cursor.bytes(PDB_ID_AND_ENTRY_POINT_SIZE)?;
    let present = cursor.u64()?;
    for (own, external) in rows.iter_mut().zip(row_counts(present, &mut cursor)?) {
        *own = external.max(*own);
    }
    Ok(rows)
}

/// Reads one count for each table whose bit is set in `present`.
fn row_counts(present: u64, cursor: &mut Cursor<'_>) -> Result<[u32; TABLES]> {
    let mut rows = [0; TABLES];
    for (number, count) in rows.iter_mut().enumerate() {
        if !has_bit(present, number) {
            continue;
        }
        *count = cursor.u32()?;
        if *count > ROW_MASK {
            return Err(Error::Corrupt(
                "a table claims more rows than a token can name",
            ));
        }
    }
    Ok(rows)
}

fn has_bit(bits: u64, position: usize) -> bool {
    (bits >> position) & 1 == 1
}
