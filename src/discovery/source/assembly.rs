//! The source files of one assembly, which its PDB names.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::file::SourceFile;
use crate::discovery::csharp::CSharpFile;
use crate::discovery::reflection::{Class, Module};
use crate::discovery::source_lines::{file_under_project, locate_path};
use crate::metadata::Source;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::{Document, MethodDef, TypeDef};
use crate::metadata::pdb::{Pdb, SequencePoint};
use crate::support::text;

const MAX_SOURCE_BYTES: u64 = 8 << 20;

/// A PDB or a file that cannot be read costs the columns and the suppressions in it, and nothing else.
pub struct AssemblySource {
    pub module: Rc<Module>,
    pdb: Option<Pdb>,
    /// The path of the server's assembly, above which files are looked for.
    server_path: String,
    file_under_project: String,
    files: RefCell<HashMap<Id<Document>, Option<Rc<SourceFile>>>>,
    /// The rows of the documents of each type that no other encloses, with all that it encloses.
    documents_by_type: OnceCell<HashMap<Id<TypeDef>, BTreeSet<u32>>>,
    renumbered_files: OnceCell<Vec<Rc<SourceFile>>>,
}

/// What there is of one document.
struct Copies {
    path: String,
    recorded_path: String,
    on_disk: Option<Vec<u8>>,
}

impl AssemblySource {
    pub fn new(module: Rc<Module>, server_path: &str) -> Self {
        let pdb = module.assembly.pdb().ok().flatten();
        let project_file = pdb.as_ref().and_then(|pdb| file_under_project(pdb).ok());
        Self {
            module,
            pdb,
            server_path: server_path.to_owned(),
            file_under_project: project_file.unwrap_or_default(),
            files: RefCell::default(),
            documents_by_type: OnceCell::new(),
            renumbered_files: OnceCell::new(),
        }
    }

    pub fn sequence_points(&self, method: Id<MethodDef>) -> Vec<SequencePoint> {
        let points = self
            .pdb
            .as_ref()
            .and_then(|pdb| pdb.sequence_points(method).ok());
        points.unwrap_or_default()
    }

    /// The file and the tokens of a sequence point's statement.
    pub fn statement(&self, point: &SequencePoint) -> Option<(Rc<SourceFile>, Range<usize>)> {
        let lines = point.lines?;
        let in_file = |file: Rc<SourceFile>, other_path| {
            let tokens = file.code.statement(other_path, lines, point.columns)?;
            Some((file, tokens))
        };
        if let Some(file) = self.file(point.document) {
            return in_file(file, None);
        }
        // A `#line` may have named the document.
        let path = self.pdb.as_ref()?.path(point.document).ok()?;
        if self.is_compiled(point.document) {
            return None;
        }
        let files = self.renumbered_files().iter();
        let mut found = files.filter_map(|file| in_file(file.clone(), Some(&path)));
        found.next().filter(|_| found.next().is_none())
    }

    /// The files that may hold a part of a class.
    pub fn files_of(&self, class: &Class) -> Vec<Rc<SourceFile>> {
        let by_type = self
            .documents_by_type
            .get_or_init(|| self.index_documents());
        let rows = self.outermost(class.id).and_then(|id| by_type.get(&id));
        let documents: Vec<_> = rows
            .into_iter()
            .flatten()
            .map(|row| Id::new(*row))
            .collect();
        let mut files: Vec<_> = documents
            .iter()
            .filter_map(|each| self.file(*each))
            .collect();
        if documents.iter().any(|each| !self.is_compiled(*each)) {
            for file in self.renumbered_files() {
                if !files.iter().any(|known| Rc::ptr_eq(known, file)) {
                    files.push(file.clone());
                }
            }
        }
        files
    }

    /// The files whose text holds a word in any letter case. The others are not lexed.
    pub fn files_that_mention(&self, word: &str) -> Vec<Rc<SourceFile>> {
        let word = word.to_ascii_lowercase();
        let mentions_word = |bytes: &[u8]| {
            let mut text = text::decode(bytes);
            text.make_ascii_lowercase();
            text.contains(&word)
        };
        let may_mention = |document: &Id<Document>| {
            let bytes = self
                .embedded(*document)
                .or_else(|| self.copies(*document)?.on_disk);
            bytes.is_some_and(|bytes| mentions_word(&bytes))
        };
        let documents = self.pdb.iter().flat_map(Pdb::documents);
        documents
            .filter(may_mention)
            .filter_map(|each| self.file(each))
            .collect()
    }

    fn renumbered_files(&self) -> &[Rc<SourceFile>] {
        self.renumbered_files
            .get_or_init(|| self.files_that_mention("#line"))
    }

    /// Whether a document is a C# file that the compiler has read, and not just a name in a `#line`.
    fn is_compiled(&self, document: Id<Document>) -> bool {
        self.pdb.as_ref().is_some_and(|pdb| {
            pdb.has_checksum(document) && pdb.path(document).is_ok_and(|path| is_csharp(&path))
        })
    }

    fn file(&self, document: Id<Document>) -> Option<Rc<SourceFile>> {
        let mut files = self.files.borrow_mut();
        let file = files
            .entry(document)
            .or_insert_with(|| self.read(document).map(Rc::new));
        file.clone()
    }

    fn read(&self, document: Id<Document>) -> Option<SourceFile> {
        let pdb = self.pdb.as_ref()?;
        let copies = self.copies(document)?;
        let is_on_disk = copies.on_disk.is_some();
        let unchanged = copies
            .on_disk
            .filter(|bytes| pdb.was_compiled_from(document, bytes));
        let is_outdated = is_on_disk && unchanged.is_none();
        let bytes = unchanged.or_else(|| self.embedded(document))?;
        let (text, is_damaged) = text::decode_checked(&bytes);
        Some(SourceFile {
            path: copies.path,
            recorded_path: copies.recorded_path,
            code: CSharpFile::parse(text, defined_symbols(pdb))?,
            is_outdated,
            is_damaged,
        })
    }

    /// Looks for a document on this machine. A PDB may name any path, so only C# files are read.
    fn copies(&self, document: Id<Document>) -> Option<Copies> {
        let recorded_path = self.pdb.as_ref()?.path(document).ok()?;
        if !is_csharp(&recorded_path) {
            return None;
        }
        let path = locate_path(&recorded_path, &self.file_under_project, &self.server_path);
        Some(Copies {
            on_disk: Source::open(Path::new(&path))
                .ok()
                .and_then(read_unless_huge),
            path,
            recorded_path,
        })
    }

    fn embedded(&self, document: Id<Document>) -> Option<Vec<u8>> {
        read_unless_huge(self.pdb.as_ref()?.embedded_source(document).ok()??)
    }

    fn outermost(&self, class: Id<TypeDef>) -> Option<Id<TypeDef>> {
        self.module.assembly.nesting(class).ok()?.pop()
    }

    fn index_documents(&self) -> HashMap<Id<TypeDef>, BTreeSet<u32>> {
        let mut by_type = HashMap::<_, BTreeSet<_>>::default();
        let Some(pdb) = &self.pdb else {
            return by_type;
        };
        for class in self.module.classes() {
            let Some(outermost) = self.outermost(class.id) else {
                continue;
            };
            let of_methods = class
                .methods()
                .flat_map(|method| pdb.documents_of_method(method.id));
            let documents = of_methods.chain(pdb.documents_of_type(class.id)).flatten();
            by_type
                .entry(outermost)
                .or_default()
                .extend(documents.map(Id::row));
        }
        by_type
    }
}

fn is_csharp(path: &str) -> bool {
    let extension = Path::new(path).extension();
    extension.is_some_and(|extension| extension.eq_ignore_ascii_case("cs"))
}

fn read_unless_huge(file: Source) -> Option<Vec<u8>> {
    (file.len() <= MAX_SOURCE_BYTES).then(|| file.read().ok())?
}

/// The preprocessor's symbols. A compiler from before 2020 does not record its options.
fn defined_symbols(pdb: &Pdb) -> Option<HashSet<String>> {
    pdb.compilation_option("compiler-version").ok()??;
    let list = pdb.compilation_option("define").ok()?.unwrap_or_default();
    Some(list.split(',').map(str::to_owned).collect())
}
