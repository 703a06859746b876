//! The `using` directives that are in force in a method.

use super::Pdb;
use crate::metadata::cursor::Cursor;
use crate::metadata::ecma::rows::{LocalScope, MethodDef};
use crate::metadata::ecma::{BlobRef, Id, Token, signature};
use crate::metadata::{Error, Result};

/// The most import scopes that may lie around one another.
const MAX_DEPTH: usize = 256;

// The kinds of import, as the Portable PDB specification numbers them.
const NAMESPACE: u32 = 1;
const NAMESPACE_OF_ASSEMBLY: u32 = 2;
const TYPE: u32 = 3;
const XML_NAMESPACE: u32 = 4;
const EXTERN_ALIAS: u32 = 5;
const EXTERN_ALIAS_DEFINITION: u32 = 6;
const NAMESPACE_ALIAS: u32 = 7;
const NAMESPACE_OF_ASSEMBLY_ALIAS: u32 = 8;
const TYPE_ALIAS: u32 = 9;

/// One `using` directive. A token is a TypeDef, a TypeRef or a TypeSpec of the PDB's assembly.
#[derive(Clone, Debug, PartialEq)]
pub enum Import {
    /// `using System.Text;`
    Namespace(String),
    /// `using static System.Math;`
    Static(Token),
    /// `using Text = System.Text;`
    NamespaceAlias { alias: String, namespace: String },
    /// `using Map = Dictionary<string, int>;`
    TypeAlias { alias: String, ty: Token },
}

impl Pdb {
    /// The directives of each scope around a method, innermost first. There is a scope for each namespace
    /// declaration, then one for the file, which has the global directives too, and one for the assembly.
    pub fn imports(&self, method: Id<MethodDef>) -> Result<Vec<Vec<Import>>> {
        let local_scopes = self.tables.rows_of::<LocalScope>(method.token())?;
        let Some((_, outermost)) = local_scopes.first() else {
            return Ok(Vec::new());
        };
        let mut scopes = Vec::new();
        let mut id = outermost.import_scope;
        while id.token().row != 0 {
            if scopes.len() == MAX_DEPTH {
                return Err(Error::Limit("import scopes nest deeper than 256 levels"));
            }
            let row = self.tables.get(id)?;
            scopes.push(self.read_imports(row.imports)?);
            id = row.parent;
        }
        Ok(scopes)
    }

    fn read_imports(&self, blob: BlobRef) -> Result<Vec<Import>> {
        let mut cursor = Cursor::new(self.tables.blob(blob)?, "a list of imports");
        let mut imports = Vec::new();
        while !cursor.is_empty() {
            imports.extend(self.read_import(&mut cursor)?);
        }
        Ok(imports)
    }

    /// Reads one entry. Gives `None` for one that brings no name of a type or a namespace into scope.
    fn read_import(&self, cursor: &mut Cursor<'_>) -> Result<Option<Import>> {
        let kind = cursor.compressed()?;
        Ok(match kind {
            NAMESPACE | NAMESPACE_OF_ASSEMBLY => {
                if kind == NAMESPACE_OF_ASSEMBLY {
                    let _assembly = cursor.compressed()?;
                }
                Some(Import::Namespace(self.read_name(cursor)?))
            }
            TYPE => Some(Import::Static(signature::read_token(cursor)?)),
            NAMESPACE_ALIAS | NAMESPACE_OF_ASSEMBLY_ALIAS => {
                let alias = self.read_name(cursor)?;
                if kind == NAMESPACE_OF_ASSEMBLY_ALIAS {
                    let _assembly = cursor.compressed()?;
                }
                let namespace = self.read_name(cursor)?;
                Some(Import::NamespaceAlias { alias, namespace })
            }
            TYPE_ALIAS => {
                let alias = self.read_name(cursor)?;
                let ty = signature::read_token(cursor)?;
                Some(Import::TypeAlias { alias, ty })
            }
            EXTERN_ALIAS => {
                let _alias = cursor.compressed()?;
                None
            }
            XML_NAMESPACE | EXTERN_ALIAS_DEFINITION => {
                let _alias = cursor.compressed()?;
                let _target = cursor.compressed()?;
                None
            }
            _ => return Err(Error::Corrupt("an import is of an unknown kind")),
        })
    }

    fn read_name(&self, cursor: &mut Cursor<'_>) -> Result<String> {
        let name = self.tables.blob(BlobRef(cursor.compressed()?))?;
        Ok(String::from_utf8_lossy(name).into_owned())
    }
}
