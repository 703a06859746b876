//! The product's one configuration file, and JSON as people write it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::ast::{ObjectProp, Value as Json};
use jsonc_parser::common::Ranged;
use serde::de::DeserializeOwned;

use super::text;

pub const FILE_NAME: &str = "mcp-discover.json";
/// What is said of a document with bytes that are not text.
pub const NOT_TEXT: &str =
    "some of its bytes are not text. Save it as UTF-8, or as UTF-16 with a byte order mark";
/// The keys that the configuration file may have at its top.
const SECTIONS: [&str; 7] = [
    "$schema",
    "check",
    "diff",
    "logging",
    "scenarios",
    "symbolServer",
    "sync",
];

/// JSON as its standard has it.
pub const STRICT_JSON: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};
/// JSON with comments and trailing commas.
pub const WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    ..STRICT_JSON
};

/// A JSON file that may have comments.
pub struct Document {
    pub path: PathBuf,
    pub text: String,
    /// Whether some of its bytes were not text.
    pub is_damaged: bool,
}

thread_local! {
    static DAMAGED: RefCell<BTreeSet<PathBuf>> = RefCell::default();
}

/// The documents with bytes that are not text which this thread has opened, for a warning.
pub fn take_damaged() -> BTreeSet<PathBuf> {
    DAMAGED.take()
}

impl Document {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self::decode(path.to_owned(), &bytes))
    }

    /// A document from its bytes. If some are not text, that is noted for [`take_damaged`].
    pub fn decode(path: PathBuf, bytes: &[u8]) -> Self {
        let (text, is_damaged) = text::decode_checked(bytes);
        if is_damaged {
            DAMAGED.with_borrow_mut(|paths| paths.insert(path.clone()));
        }
        Self {
            path,
            text,
            is_damaged,
        }
    }

    pub fn new(path: PathBuf, text: String) -> Self {
        Self {
            path,
            text,
            is_damaged: false,
        }
    }

    /// The configuration: the named file, or else the nearest one in `folder` or above it.
    pub fn configuration(named: Option<&Path>, folder: &Path) -> Result<Option<Self>> {
        let nearest = || {
            std::path::absolute(folder)
                .ok()?
                .ancestors()
                .map(|above| above.join(FILE_NAME))
                .find(|file| file.is_file())
        };
        let Some(path) = named.map(Path::to_owned).or_else(nearest) else {
            return Ok(None);
        };
        let config = Self::open(&path)?;
        config.check_keys(&[], &SECTIONS)?;
        Ok(Some(config))
    }

    /// The configuration as [`Self::configuration`] finds it, or else the nearest one in the current folder or above it.
    pub fn configuration_here_or_at(named: Option<&Path>, folder: &Path) -> Result<Option<Self>> {
        match Self::configuration(named, folder)? {
            Some(found) => Ok(Some(found)),
            None => Self::configuration(None, Path::new(".")),
        }
    }

    /// Resolves a path that the file gives, which counts from the file's folder.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.path.with_file_name("").join(path)
    }

    /// Parses the document. An empty document gives the default.
    pub fn read<T: DeserializeOwned + Default>(&self) -> Result<T> {
        let read = jsonc_parser::parse_to_serde_value::<Option<T>>(&self.text, &WITH_COMMENTS);
        Ok(read
            .with_context(|| format!("cannot read {}", self.path.display()))?
            .unwrap_or_default())
    }

    /// Converts the JSON that was read from this document. If that fails, the document is parsed anew,
    /// which is slower but names the line of the fault.
    pub fn convert<T: DeserializeOwned + Default>(&self, json: serde_json::Value) -> Result<T> {
        serde_json::from_value(json).or_else(|_| self.read())
    }

    /// Refuses a `formatVersion` that is not a number from 1 to `newest`.
    pub fn check_version(&self, version: &serde_json::Value, newest: u32) -> Result<()> {
        let path = self.path.display();
        match version.as_u64() {
            Some(number) if number > newest.into() => {
                bail!(
                    "{path} has formatVersion {number}, and this mcp-discover reads up to {newest}. Upgrade mcp-discover"
                )
            }
            Some(1..) => Ok(()),
            _ => bail!("{path}: its formatVersion must be a number from 1 to {newest}"),
        }
    }

    /// Refuses a key of the object at `path`, or of each object in the array there, that the format does not have.
    /// Such a key must be spelled exactly.
    pub fn check_keys(&self, path: &[&str], known: &[&str]) -> Result<()> {
        let root = self.syntax_tree()?;
        for key in keys_at(root.as_ref(), path) {
            if !known.contains(&key.name.as_str()) {
                return Err(self.unknown("key", key.name.as_str(), key.start(), known));
            }
        }
        Ok(())
    }

    /// Refuses a key at `path` that names no known thing, such as a rule. A name may have any letter case.
    /// `what` is the kind of thing, for the message.
    pub fn check_names(&self, path: &[&str], what: &str, known: &[&str]) -> Result<()> {
        let root = self.syntax_tree()?;
        for key in keys_at(root.as_ref(), path) {
            self.check_name(what, key.name.as_str(), key.start(), known)?;
        }
        Ok(())
    }

    /// Refuses a string at `path` that names no known thing, as [`Self::check_names`] does for keys.
    pub fn check_values(&self, path: &[&str], what: &str, known: &[&str]) -> Result<()> {
        let root = self.syntax_tree()?;
        for node in nodes_at(root.as_ref(), path) {
            if let Some(text) = node.as_string_lit() {
                self.check_name(what, &text.value, text.start(), known)?;
            }
        }
        Ok(())
    }

    /// The line on which each of the values at `path` starts.
    pub fn lines_of(&self, path: &[&str]) -> Result<Vec<u32>> {
        let root = self.syntax_tree()?;
        let line_feeds: Vec<_> = memchr::memchr_iter(b'\n', self.text.as_bytes()).collect();
        let line_of =
            |node: &Json<'_>| line_feeds.partition_point(|at| *at < node.start()) as u32 + 1;
        Ok(nodes_at(root.as_ref(), path)
            .into_iter()
            .map(line_of)
            .collect())
    }

    /// The document's value with the position of each part. An empty document has none.
    fn syntax_tree(&self) -> Result<Option<Json<'_>>> {
        let parsed = jsonc_parser::parse_to_ast(&self.text, &Default::default(), &WITH_COMMENTS)
            .with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(parsed.value)
    }

    fn check_name(&self, what: &str, name: &str, offset: usize, known: &[&str]) -> Result<()> {
        if known.contains(&name) || known.contains(&name.to_lowercase().as_str()) {
            return Ok(());
        }
        Err(self.unknown(what, name, offset, known))
    }

    /// The error for a name at this offset of the text that is not among the known ones.
    fn unknown(&self, what: &str, name: &str, offset: usize, known: &[&str]) -> anyhow::Error {
        let line = self.text[..offset].matches('\n').count() + 1;
        let nearest = nearest(name, known).unwrap_or_default();
        anyhow!(
            "{}, line {line}: there is no {what} `{name}`. The nearest is `{nearest}`",
            self.path.display()
        )
    }
}

/// The values that a path of keys leads to. Wherever a key leads to an array, the path goes on from each item.
fn nodes_at<'a>(root: Option<&'a Json<'a>>, path: &[&str]) -> Vec<&'a Json<'a>> {
    let mut nodes = Vec::from_iter(root);
    for key in path {
        let mut children = Vec::new();
        for node in nodes {
            let Some(property) = node.as_object().and_then(|object| object.get(key)) else {
                continue;
            };
            match property.value.as_array() {
                Some(array) => children.extend(&array.elements),
                None => children.push(&property.value),
            }
        }
        nodes = children;
    }
    nodes
}

/// The properties of the objects that a path of keys leads to.
fn keys_at<'a>(root: Option<&'a Json<'a>>, path: &[&str]) -> Vec<&'a ObjectProp<'a>> {
    let objects = nodes_at(root, path).into_iter().filter_map(Json::as_object);
    objects.flat_map(|object| &object.properties).collect()
}

/// The known name that is spelled most like this one.
pub fn nearest<'a>(name: &str, known: &'a [impl AsRef<str>]) -> Option<&'a str> {
    let distance =
        |each: &&str| strsim::damerau_levenshtein(&name.to_lowercase(), &each.to_lowercase());
    known.iter().map(AsRef::as_ref).min_by_key(distance)
}
