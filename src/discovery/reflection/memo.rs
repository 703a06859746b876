//! A table of what has been looked up before.

use std::cell::RefCell;
use std::hash::Hash;

use foldhash::HashMap;

pub(super) type Memo<Key, Value> = RefCell<HashMap<Key, Value>>;

/// The key's value, which `find` provides the first time. `find` may use the same memo.
pub(super) fn remember<Key: Eq + Hash, Value: Clone>(
    memo: &Memo<Key, Value>,
    key: Key,
    find: impl FnOnce() -> Value,
) -> Value {
    if let Some(known) = memo.borrow().get(&key) {
        return known.clone();
    }
    let found = find();
    memo.borrow_mut().insert(key, found.clone());
    found
}
