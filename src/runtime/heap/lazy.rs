//! Fills a cell by work that can fail.

use std::cell::OnceCell;

use anyhow::Result;

/// Gives the cell's value, which `make` provides the first time. After a failure the cell stays empty.
pub fn get_or_try_init<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}
