//! Finds out which file of `src/` imports which. A name that is re-exported counts for the file that defines it.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};

/// The segments of a path such as `crate::metadata::Assembly`.
type Path = Vec<String>;

/// The keywords that the name of a new item follows.
const ITEM_KEYWORDS: [&str; 7] = ["const", "enum", "fn", "static", "struct", "trait", "type"];

/// A chain of re-exports that is longer than this is a loop.
const MAX_REEXPORTS: usize = 8;

/// One file of `src/`. What its unit tests import is left out.
#[derive(Default)]
pub struct Source {
    /// The path from `src/`.
    pub file: String,
    pub text: String,
    defined: BTreeSet<String>,
    aliases: BTreeMap<String, Path>,
    globs: Vec<Path>,
    paths: Vec<Path>,
}

/// The files of `src/`, by the path of their module.
pub struct Sources(BTreeMap<Path, Source>);

impl Sources {
    pub fn read() -> Self {
        let root = kit::repo("src");
        let mut sources = BTreeMap::new();
        for path in kit::files(&root) {
            let relative = path.strip_prefix(&root).unwrap();
            let file = relative.to_str().unwrap().replace('\\', "/");
            let Some(stem) = file.strip_suffix(".rs") else {
                continue;
            };
            if stem == "main" || stem.ends_with("tests") {
                continue;
            }
            let segments = stem.trim_end_matches("/mod").split('/');
            let module = segments.map(str::to_owned).collect();
            let mut source = Source {
                file,
                text: std::fs::read_to_string(&path).unwrap(),
                ..Source::default()
            };
            source.read(source.text.parse().unwrap());
            sources.insert(module, source);
        }
        Self(sources)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Source> {
        self.0.values()
    }

    /// Each pair of a file and another one that it imports.
    pub fn imports(&self) -> BTreeSet<(&str, &str)> {
        let mut imports = BTreeSet::new();
        for (module, source) in &self.0 {
            for path in &source.paths {
                if let Some(target) = self.resolve(module, path, 0)
                    && target != *module
                {
                    imports.insert((source.file.as_str(), self.0[&target].file.as_str()));
                }
            }
        }
        imports
    }

    /// The module that defines what `path` names in `module`. A path into another crate gives none.
    fn resolve(&self, module: &[String], path: &[String], depth: usize) -> Option<Path> {
        let Some((first, rest)) = path.split_first() else {
            return self.0.contains_key(module).then(|| module.to_vec());
        };
        if depth > MAX_REEXPORTS {
            return None;
        }
        match first.as_str() {
            "crate" => return self.resolve(&[], rest, depth),
            "self" => return self.resolve(module, rest, depth),
            "super" => return self.resolve(module.split_last()?.1, rest, depth),
            _ => {}
        }
        let child = [module, std::slice::from_ref(first)].concat();
        if self.0.contains_key(&child) {
            return self.resolve(&child, rest, depth);
        }
        let source = self.0.get(module)?;
        if let Some(alias) = source.aliases.get(first) {
            return self.resolve(module, &[alias, rest].concat(), depth + 1);
        }
        if source.defined.contains(first) {
            return Some(module.to_vec());
        }
        source.globs.iter().find_map(|glob| {
            // A glob cannot supply the start of its own path.
            if glob[0] == *first {
                return None;
            }
            let target = self.resolve(module, glob, depth + 1)?;
            self.resolve(&target, path, depth + 1)
        })
    }
}

impl Source {
    fn read(&mut self, stream: TokenStream) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let mut rest = tokens.as_slice();
        while let Some(token) = rest.first() {
            let length = match token {
                TokenTree::Group(group) => {
                    self.read(group.stream());
                    1
                }
                TokenTree::Literal(_) | TokenTree::Punct(_) => 1,
                TokenTree::Ident(_) => self.read_word(rest),
            };
            rest = &rest[length..];
        }
    }

    /// Reads what starts with an identifier, and returns the number of tokens that it takes.
    fn read_word(&mut self, tokens: &[TokenTree]) -> usize {
        let word = tokens[0].to_string();
        let next = tokens.get(1).map(TokenTree::to_string).unwrap_or_default();
        if word == "mod" && next == "tests" {
            return 3;
        }
        // `use<'a>` is a bound, and not an import.
        if word == "use" && next != "<" {
            let end = tokens.iter().position(|token| is_punct(token, ';'));
            let end = end.expect("an import ends with a semicolon");
            self.read_use_tree(Path::new(), &tokens[1..end]);
            return end;
        }
        if ITEM_KEYWORDS.contains(&word.as_str()) {
            self.defined.insert(next);
            return 1;
        }
        let mut path = vec![word];
        let mut length = 1;
        while let [first, second, TokenTree::Ident(segment), ..] = &tokens[length..]
            && is_punct(first, ':')
            && is_punct(second, ':')
        {
            path.push(segment.to_string());
            length += 3;
        }
        if path.len() > 1 {
            self.paths.push(path);
        }
        length
    }

    /// Reads a tree such as `a::{b, c::*, d as e}`, which follows the segments in `path`.
    fn read_use_tree(&mut self, mut path: Path, tokens: &[TokenTree]) {
        let mut name = None;
        for (index, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    let list: Vec<TokenTree> = group.stream().into_iter().collect();
                    for branch in list.split(|token| is_punct(token, ',')) {
                        self.read_use_tree(path.clone(), branch);
                    }
                    return;
                }
                TokenTree::Ident(word) if word == "as" => {
                    name = Some(tokens[index + 1].to_string());
                    break;
                }
                TokenTree::Ident(word) => {
                    if word != "self" || path.is_empty() {
                        path.push(word.to_string());
                    }
                    name = path.last().cloned();
                }
                _ if is_punct(token, '*') => {
                    self.paths.push(path.clone());
                    self.globs.push(path);
                    return;
                }
                _ => {}
            }
        }
        if let Some(name) = name {
            self.paths.push(path.clone());
            self.aliases.insert(name, path);
        }
    }
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}
