//! Fetches the files that a dump from another machine needs, from the symbol servers that the user has named.
//!
//! A dump gives only names and ids. It never chooses a server, a path on one, or a place in the cache.

mod cache;
mod download;
mod key;
mod settings;
mod store;

pub use download::OnDownload;
pub use key::{ImageFormat, Key, hex};
pub use settings::{SymbolServer, SymbolServers};
pub use store::SymbolStore;
