//! Renders catalogs, findings and changes, with one module for each format.

pub mod changelog;
pub mod changes;
mod contract;
pub mod findings;
pub mod github;
mod grouping;
pub mod html;
pub mod json;
mod listing;
pub mod markdown;
mod markup;
pub mod msbuild;
pub mod reference;
pub mod rules;
pub mod sarif;
mod style;
pub mod terminal;

pub use style::Style;
