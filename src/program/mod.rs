//! From a path that the user gave to the assemblies that it means.

mod container;
mod folder;
mod location;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use crate::metadata::bundle::{self, Host};
use crate::metadata::ecma::Image;
use crate::metadata::symbols::Assembly;
use crate::metadata::{self, Source};
use container::Container;
pub use location::{Content, Location};

/// The files that an input stands for.
pub struct Program {
    /// The input, made absolute with its links unresolved.
    pub input: PathBuf,
    /// The folder that relative paths start from.
    pub root: PathBuf,
    /// The files that may be or hold assemblies, in no particular order.
    pub files: Vec<Location>,
    /// The folders that could not be listed.
    pub unlisted: Vec<(PathBuf, metadata::Error)>,
    /// Whether the input names one assembly, so that nothing is left if it cannot be read.
    pub is_one_assembly: bool,
}

impl Program {
    /// Takes a folder, an assembly, a launcher, a single-file program or a NuGet package.
    pub fn open(input: &Path) -> Result<Self> {
        let input = absolute(input).context("the input path is not valid")?;
        let cannot_read = || format!("cannot read {}", input.display());
        if std::fs::metadata(&input).with_context(cannot_read)?.is_dir() {
            std::fs::read_dir(&input).with_context(cannot_read)?;
            let found = walk::walk(&input);
            let files = found.files.into_iter().map(Location::File).collect();
            return Ok(Self { root: input.clone(), input, files, unlisted: found.unlisted, is_one_assembly: false });
        }
        let files = files_of(&input).with_context(cannot_read)?;
        Ok(Self {
            root: input.parent().unwrap_or(&input).to_owned(),
            is_one_assembly: matches!(files[..], [Location::File(_)]),
            input,
            files,
            unlisted: Vec::new(),
        })
    }
}

/// The one assembly that a path means: a DLL, or the entry assembly of a launcher or single file.
pub fn open_assembly(path: &Path) -> Result<(Location, Arc<Assembly>)> {
    let path = absolute(path).context("the assembly's path is not valid")?;
    let open = || {
        if path.is_dir() {
            bail!("it is a folder; name one assembly in it");
        }
        let location = match &files_of(&path)?[..] {
            [only] => only.clone(),
            several => main_assembly(&path, several)?,
        };
        let assembly = Assembly::open(location.open()?, location.folder())?.context("it is a native library")?;
        Ok((location, assembly))
    };
    open().with_context(|| format!("cannot read {}", path.display()))
}

fn main_assembly(container: &Path, files: &[Location]) -> Result<Location> {
    let name = match container::is_package(container) {
        true => None,
        false => bundle::launched_dll(&Source::open(container)?)?,
    };
    let is_main = |file: &&Location| name.as_ref().is_some_and(|name| file.path().ends_with(name));
    files.iter().find(is_main).cloned().context("it holds no single main assembly; unpack it and name one")
}

fn files_of(path: &Path) -> Result<Vec<Location>> {
    let file = Source::open(path)?;
    let location = Location::File(path.to_owned());
    if container::is_package(path) {
        return Ok(Container::package(location, file)?.candidates());
    }
    if Image::open(file.clone())?.is_some() {
        return Ok(vec![location]);
    }
    match bundle::identify(&file)? {
        Host::Bundle(entries) => Ok(Container::bundle(location, file, entries)?.candidates()),
        Host::Launcher => Ok(vec![Location::File(launched_dll(path, &file)?)]),
        Host::NativeAot => bail!(
            "it is a Native AOT program, which keeps no .NET metadata. Scan the DLL that `dotnet build` leaves \
             instead: bin/<configuration>/<framework>/[<runtime>/]{}.dll",
            program_name(path)
        ),
        Host::Other => bail!("it is a native binary, not a .NET assembly, launcher or single-file program"),
    }
}

fn launched_dll(launcher: &Path, file: &Source) -> Result<PathBuf> {
    let name = bundle::launched_dll(file)?.context("it is a launcher that names no DLL")?;
    // A launcher looks beside its real self, as an installed tool's link needs.
    let real = if launcher.is_symlink() { launcher.canonicalize()? } else { launcher.to_owned() };
    let dll = real.with_file_name(name.replace('\\', "/"));
    folder::find(&dll).ok_or_else(|| anyhow!("it is a launcher for {}, which is missing", dll.display()))
}

fn program_name(path: &Path) -> String {
    let name = if has_extension(path, &["exe"]) { path.file_stem() } else { path.file_name() };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Makes a typed path absolute, as .NET does: `..` is folded away and links stay unresolved.
///
/// MSBuild's properties hold backslashes on every platform, so they separate folders unless a file
/// of that very name exists.
pub fn absolute(path: &Path) -> std::io::Result<PathBuf> {
    #[cfg(unix)]
    let path = &{
        use std::os::unix::ffi::{OsStrExt, OsStringExt};
        let bytes = path.as_os_str().as_bytes();
        let literal = !bytes.contains(&b'\\') || path.exists();
        let slashed = bytes.iter().map(|&byte| if byte == b'\\' && !literal { b'/' } else { byte });
        PathBuf::from(std::ffi::OsString::from_vec(slashed.collect()))
    };
    let mut folded = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        match part {
            std::path::Component::ParentDir => drop(folded.pop()),
            other => folded.push(other),
        }
    }
    Ok(folded)
}
