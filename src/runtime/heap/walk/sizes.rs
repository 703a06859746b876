//! The sizes and offsets that all objects share.
//!
//! An object's address is that of its MethodTable pointer. Its header lies before that address, and its
//! fields after the pointer. An array or a string has its length in the place of the first field.

/// The size of a pointer, which is also the alignment of objects.
pub const WORD_SIZE: usize = 8;
/// An object's size includes its header, so the last word within that size is the header of the next object.
pub const HEADER_SIZE: u64 = 8;
pub const FIRST_FIELD: u64 = 8;
pub const LENGTH_OFFSET: u64 = 8;
/// The MethodTable pointer and the length take this many bytes. They give the size of any object.
pub const HEAD_SIZE: usize = 16;
/// The size of the smallest object. The collector also leaves this many bytes unused after the limit of each
/// allocation context.
pub const MIN_OBJECT_SIZE: u64 = 24;
/// How much of the heap is read at once. It is small enough to stay in a core's own cache.
pub const WINDOW_SIZE: usize = 128 << 10;

/// The room that an object of this size takes, with the padding after it.
#[inline]
pub fn aligned(size: u64) -> u64 {
    const MASK: u64 = WORD_SIZE as u64 - 1;
    (size + MASK) & !MASK
}
