//! A value of `server.json`, with its path and its site.

use std::rc::Rc;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

use super::fault::Fault;
use crate::program::packaging::{FileSite, TextFile};
use crate::support::text::shorten;

/// A path has at most this many characters of each key.
const MAX_KEY_IN_PATH: usize = 64;

#[derive(Clone)]
pub struct Field<'a> {
    file: &'a Rc<TextFile>,
    pub value: &'a Value<'a>,
    /// The path from the top, such as `packages[0].version`. The whole document's is empty.
    path: String,
}

impl<'a> Field<'a> {
    pub fn top(file: &'a Rc<TextFile>, value: &'a Value<'a>) -> Self {
        Self {
            file,
            value,
            path: String::new(),
        }
    }

    /// An object's member. As in the registry, the last of a name counts, and one that is null is absent.
    pub fn get(&self, key: &str) -> Option<Self> {
        let mut members = self.value.as_object()?.properties.iter();
        let member = members.rfind(|member| member.name.as_str() == key)?;
        let is_null = member.value.as_null_keyword().is_some();
        (!is_null).then(|| self.child(self.path_of(key), &member.value))
    }

    /// The values of an object's members. Any other value has none.
    pub fn members(&self) -> impl Iterator<Item = Self> {
        let members = self
            .value
            .as_object()
            .into_iter()
            .flat_map(|all| &all.properties);
        members.map(|member| self.child(self.path_of(member.name.as_str()), &member.value))
    }

    /// The items of an array. Any other value has none.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        let items = self
            .value
            .as_array()
            .into_iter()
            .flat_map(|all| &all.elements);
        items
            .enumerate()
            .map(|(index, item)| self.child(format!("{}[{index}]", self.path), item))
    }

    /// The items of the array that an object has under a key.
    pub fn items_of(&self, key: &str) -> Vec<Self> {
        self.get(key).iter().flat_map(Self::items).collect()
    }

    pub fn text(&self) -> Option<&'a str> {
        Some(&self.value.as_string_lit()?.value)
    }

    pub fn text_of(&self, key: &str) -> Option<&'a str> {
        self.get(key)?.text()
    }

    /// The value as the file writes it.
    pub fn json(&self) -> &'a str {
        &self.file.text[self.value.start()..self.value.end()]
    }

    /// A fault of this value. Its message is the value's path, followed by `predicate`.
    pub fn fault(&self, predicate: &str) -> Fault {
        let site = FileSite::part(self.file, self.value.start()..self.value.end());
        if self.path.is_empty() {
            return Fault::new(site, format!("server.json {predicate}"));
        }
        let message = format!("`{}` in server.json {predicate}", self.path);
        Fault::new(site, message).with_place(&self.path)
    }

    /// The fault that this object lacks a member.
    pub fn lacks(&self, key: &str) -> Fault {
        self.fault(&format!("lacks `{key}`"))
            .with_place(&self.path_of(key))
    }

    fn path_of(&self, key: &str) -> String {
        let key = shorten(key, MAX_KEY_IN_PATH);
        match self.path.as_str() {
            "" => key,
            own => format!("{own}.{key}"),
        }
    }

    fn child(&self, path: String, value: &'a Value<'a>) -> Self {
        Self {
            file: self.file,
            value,
            path,
        }
    }
}
