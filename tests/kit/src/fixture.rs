//! Builds C# projects with the real SDK, once for each content.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::{QUICK_BUILD, Sdk, cached, copy, edit, files, repo, run};

#[derive(Debug)]
enum Step {
    Dotnet(Sdk, String),
    Edit([&'static str; 3]),
    Write(String, String),
}

/// A recipe: what to copy from the checkout, and what to do with the copy.
pub struct Fixture {
    name: String,
    sources: Vec<PathBuf>,
    steps: Vec<Step>,
}

impl Fixture {
    /// Starts from these folders of `fixtures/`, and the properties that they share.
    pub fn new(name: &str, folders: &[&str]) -> Self {
        let sources = folders
            .iter()
            .chain(&["Directory.Build.props"])
            .map(|folder| repo("fixtures").join(folder));
        Self {
            name: name.to_owned(),
            sources: sources.collect(),
            steps: Vec::new(),
        }
    }

    /// Starts from nothing, or from folders elsewhere in the checkout.
    pub fn bare(name: &str, folders: &[&str]) -> Self {
        Self {
            name: name.to_owned(),
            sources: folders.iter().map(|folder| repo(folder)).collect(),
            steps: Vec::new(),
        }
    }

    /// Runs `dotnet` with arguments that are split at spaces.
    pub fn dotnet(mut self, sdk: Sdk, arguments: &str) -> Self {
        self.steps.push(Step::Dotnet(sdk, arguments.to_owned()));
        self
    }

    pub fn edit(mut self, file: &'static str, old: &'static str, new: &'static str) -> Self {
        self.steps.push(Step::Edit([file, old, new]));
        self
    }

    pub fn write(mut self, file: &str, content: String) -> Self {
        self.steps.push(Step::Write(file.to_owned(), content));
        self
    }

    /// The folder with the result. Tests share it, so they must not change it.
    pub fn build(self) -> PathBuf {
        let mut content = DefaultHasher::new();
        for file in self.sources.iter().flat_map(|source| source_files(source)) {
            (&file, std::fs::read(&file).unwrap()).hash(&mut content);
        }
        cached(
            &format!("fixtures/{}", self.name),
            &format!("{:x} {:?}", content.finish(), self.steps),
            |folder| {
                std::fs::create_dir_all(folder).unwrap();
                for source in &self.sources {
                    for file in source_files(source) {
                        copy(
                            &file,
                            &folder.join(file.strip_prefix(source.parent().unwrap()).unwrap()),
                        );
                    }
                }
                for step in &self.steps {
                    match step {
                        Step::Dotnet(sdk, arguments) => drop(run(sdk
                            .command()
                            .envs(QUICK_BUILD)
                            .args(arguments.split(' '))
                            .current_dir(folder))),
                        Step::Edit([file, old, new]) => edit(&folder.join(file), old, new),
                        Step::Write(file, content) => {
                            std::fs::write(folder.join(file), content).unwrap()
                        }
                    }
                }
            },
        )
    }
}

/// Leaves out what an editor may have built in place.
fn source_files(source: &Path) -> Vec<PathBuf> {
    let is_output = |file: &PathBuf| {
        file.starts_with(source.join("bin")) || file.starts_with(source.join("obj"))
    };
    files(source)
        .into_iter()
        .filter(|file| !is_output(file))
        .collect()
}
