//! Reads the two kinds of list that the library gives: counted arrays and enumerators.

use super::interfaces::SosList;
use crate::runtime::clr::com::Result;

/// More items than any of the runtime's lists has. It ends a list that damage has made circular.
pub const MAX_ITEMS: usize = 1 << 20;
/// How many items an enumerator is asked for at once.
const BATCH: usize = 64;

/// Reads an array of at most `MAX_ITEMS` items. `fetch(capacity, buffer)` is called first with no buffer, to learn
/// the count, and then to fill one.
pub fn counted<T: Copy + Default>(fetch: impl Fn(u32, *mut T) -> Result<u32>) -> Result<Vec<T>> {
    let count = fetch(0, std::ptr::null_mut())? as usize;
    let mut items = vec![T::default(); count.min(MAX_ITEMS)];
    if !items.is_empty() {
        fetch(items.len() as u32, items.as_mut_ptr())?;
    }
    Ok(items)
}

/// The same for a string that ends in NUL.
pub fn counted_text(fetch: impl Fn(u32, *mut u16) -> Result<u32>) -> Result<String> {
    let units = counted(fetch)?;
    let before_nul = units.split(|&unit| unit == 0).next().unwrap_or_default();
    Ok(String::from_utf16_lossy(before_nul))
}

impl SosList {
    /// Reads the enumerator to its end.
    ///
    /// # Safety
    /// `Record` must have the layout of this enumerator's items.
    pub(super) unsafe fn read_all<Record: Copy + Default>(&self) -> Result<Vec<Record>> {
        let mut all = Vec::new();
        let mut batch = [Record::default(); BATCH];
        loop {
            // SAFETY: the batch has room for that many items, whose layout the caller vouches for.
            let count = unsafe { self.next(BATCH as u32, batch.as_mut_ptr().cast()) }?;
            if count == 0 {
                return Ok(all);
            }
            all.extend(batch.iter().take(count as usize));
        }
    }
}
