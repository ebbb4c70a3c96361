//! Reads and writes files, with their paths in the errors.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::{Error, Result};

/// File contents by relative path, with `/` between the parts.
pub type Tree = BTreeMap<String, Vec<u8>>;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(Error::io(path))
}

pub fn read_documents(path: &Path) -> Result<Vec<Value>> {
    goyaml::documents_to_json(&read(path)?).map_err(|error| Error::content(path, error))
}

/// A folder's entries in order of name. A missing folder has none.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.map_err(Error::io(folder))?,
    };
    let paths = listing.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
    let mut paths = paths.map_err(Error::io(folder))?;
    paths.sort();
    Ok(paths)
}

/// The documents of a folder's YAML and JSON files, each with its file.
pub fn documents_in(folder: &Path) -> Result<Vec<(PathBuf, Value)>> {
    let mut documents = Vec::new();
    for path in entries(folder)?.into_iter().filter(|path| is_manifest(path) && path.is_file()) {
        documents.extend(read_documents(&path)?.into_iter().map(|document| (path.clone(), document)));
    }
    Ok(documents)
}

pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml" || extension == "json")
}

/// Whether this can name an entry of a folder, and no hidden one.
pub fn is_one_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\\', '\0'])
}

/// Whether a relative path stays below the folder that it is relative to.
pub fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
    }
    fs::write(path, content).map_err(Error::io(path))
}

pub fn write_tree(folder: &Path, tree: &Tree) -> Result<()> {
    tree.iter().try_for_each(|(name, content)| write(&folder.join(name), content))
}

/// The old content goes only once the new is complete.
pub fn replace_folder(folder: &Path, tree: &Tree) -> Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    let staging = fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent)).map_err(Error::io(parent))?;
    let (new, old) = (staging.path().join("new"), staging.path().join("old"));
    write_tree(&new, tree)?;
    if folder.exists() {
        fs::rename(folder, old).map_err(Error::io(folder))?;
    }
    fs::rename(new, folder).map_err(Error::io(folder))
}

/// Several YAML documents as one file.
pub fn yaml_stream<'a>(documents: impl IntoIterator<Item = &'a Value>) -> String {
    documents.into_iter().map(goyaml::from_json).collect::<Vec<_>>().join("---\n")
}
