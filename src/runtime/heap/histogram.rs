//! Lists the heap's types with their counts and sizes.

use anyhow::Result;

use super::analyses::Analyses;
use super::listing::Listing;
use super::model::{HeapFacts, HistogramQuestion, TypeTotal};

pub fn histogram(
    analyses: &Analyses,
    question: &HistogramQuestion,
) -> Result<Listing<TypeTotal, HeapFacts>> {
    let census = analyses.census()?;
    let filter = question.filter.as_deref().unwrap_or("").to_lowercase();
    let is_wanted = |total: &&TypeTotal| total.type_name.to_lowercase().contains(&filter);
    let types = census.types.iter().filter(is_wanted).cloned().collect();
    Ok(Listing::of(census.summary(), types).with_facts(census.facts.clone()))
}
