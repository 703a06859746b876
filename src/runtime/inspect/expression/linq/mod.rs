//! LINQ's common operators on arrays, strings and known collections. Lambdas are evaluated here, so
//! neither they nor System.Linq need exist in the target.

mod aggregates;
mod binding;
mod elements;
mod lambda;
mod operators;
mod ordering;
mod query;
mod sources;
