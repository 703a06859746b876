//! What only the program's own code can say of an object: its properties, its text, its proxy and its items.
//!
//! Each line runs its own calls with its own time-out, so one that throws spoils nothing else.

mod calling;
mod enumeration;
mod lines;
mod listing;
mod properties;
mod proxy;
mod requests;
mod sections;

pub use requests::Wanted;
