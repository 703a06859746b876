//! The product's one configuration file, and JSON as people write it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use serde::de::DeserializeOwned;

use super::text;

pub const FILE_NAME: &str = "mcp-discover.json";
/// What is said of a document with bytes that are not text.
pub const NOT_TEXT: &str =
    "some of its bytes are not text. Save it as UTF-8, or as UTF-16 with a byte order mark";
const SECTIONS: [&str; 5] = ["$schema", "check", "diff", "logging", "scenarios"];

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

    /// The same, or else the nearest one at or above the current folder.
    pub fn configuration_here_or_at(named: Option<&Path>, folder: &Path) -> Result<Option<Self>> {
        Self::configuration(named, folder)?.map_or_else(
            || Self::configuration(None, ".".as_ref()),
            |own| Ok(Some(own)),
        )
    }

    /// A path in the file counts from the file's folder.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.path.with_file_name("").join(path)
    }

    pub fn read<T: DeserializeOwned + Default>(&self) -> Result<T> {
        let read = jsonc_parser::parse_to_serde_value::<Option<T>>(&self.text, &WITH_COMMENTS);
        Ok(read
            .with_context(|| format!("cannot read {}", self.path.display()))?
            .unwrap_or_default())
    }

    /// Gives a shape to what was read. Reading it anew is slower, but names the line of a fault.
    pub fn convert<T: DeserializeOwned + Default>(&self, json: serde_json::Value) -> Result<T> {
        serde_json::from_value(json).or_else(|_| self.read())
    }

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
    /// Such a key is read as it is spelled.
    pub fn check_keys(&self, path: &[&str], known: &[&str]) -> Result<()> {
        self.visit_keys(path, |key, offset| {
            self.require(known.contains(&key), key, offset, "key", known)
        })
    }

    /// The same for keys that name things, such as rules. A name is read in any letter case.
    pub fn check_names(&self, path: &[&str], what: &str, known: &[&str]) -> Result<()> {
        self.visit_keys(path, |name, offset| {
            self.check_name(name, offset, what, known)
        })
    }

    /// The same for the strings at `path`.
    pub fn check_values(&self, path: &[&str], what: &str, known: &[&str]) -> Result<()> {
        self.visit(path, |node| {
            node.as_string_lit().map_or(Ok(()), |text| {
                self.check_name(&text.value, text.start(), what, known)
            })
        })
    }

    fn visit_keys(&self, path: &[&str], check: impl Fn(&str, usize) -> Result<()>) -> Result<()> {
        self.visit(path, |node| {
            let mut keys = node
                .as_object()
                .into_iter()
                .flat_map(|object| &object.properties);
            keys.try_for_each(|key| check(key.name.as_str(), key.start()))
        })
    }

    fn visit(&self, path: &[&str], check: impl Fn(&Node<'_>) -> Result<()>) -> Result<()> {
        let parsed = jsonc_parser::parse_to_ast(&self.text, &Default::default(), &WITH_COMMENTS);
        let root = parsed
            .with_context(|| format!("cannot read {}", self.path.display()))?
            .value;
        let nodes = path.iter().fold(Vec::from_iter(&root), |nodes, key| {
            let values = nodes
                .into_iter()
                .filter_map(|node| Some(&node.as_object()?.get(key)?.value));
            values
                .flat_map(|value| {
                    value
                        .as_array()
                        .map_or(vec![value], |array| array.elements.iter().collect())
                })
                .collect()
        });
        nodes.into_iter().try_for_each(check)
    }

    fn check_name(&self, name: &str, offset: usize, what: &str, known: &[&str]) -> Result<()> {
        self.require(
            known.contains(&name) || known.contains(&&*name.to_lowercase()),
            name,
            offset,
            what,
            known,
        )
    }

    fn require(
        &self,
        is_known: bool,
        name: &str,
        offset: usize,
        what: &str,
        known: &[&str],
    ) -> Result<()> {
        if is_known {
            return Ok(());
        }
        let line = self.text[..offset].matches('\n').count() + 1;
        let nearest = nearest(name, known).unwrap_or_default();
        bail!(
            "{}, line {line}: there is no {what} `{name}`. The nearest is `{nearest}`",
            self.path.display()
        )
    }
}

/// The known name that is spelled most like this one.
pub fn nearest<'a>(name: &str, known: &'a [impl AsRef<str>]) -> Option<&'a str> {
    let distance =
        |each: &&str| strsim::damerau_levenshtein(&name.to_lowercase(), &each.to_lowercase());
    known.iter().map(AsRef::as_ref).min_by_key(distance)
}
