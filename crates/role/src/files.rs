//! A role's files, read once. Nothing else touches the disk, so a lookup cannot leave the role.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::error::{Cause, Error, Result};
use crate::limits;

pub struct Files {
    name: String,
    root: PathBuf,
    contents: BTreeMap<String, Vec<u8>>,
    size: u64,
}

impl Files {
    pub fn read(path: &Path) -> Result<Files> {
        let root = path.canonicalize().map_err(|error| unreadable(path, error))?;
        let name = path.file_name().or(root.file_name()).unwrap_or_default().to_string_lossy().into_owned();
        let mut files = Files { name, root: root.clone(), contents: BTreeMap::new(), size: 0 };
        files.read_folder(&root, "", 0)?;
        Ok(files)
    }

    fn read_folder(&mut self, folder: &Path, prefix: &str, depth: usize) -> Result<()> {
        limits::check_nesting(depth, "folders")?;
        for entry in fs::read_dir(folder).map_err(|error| unreadable(folder, error))? {
            let entry = entry.map_err(|error| unreadable(folder, error))?;
            let name = entry.file_name().to_string_lossy().into_owned();
            // Version control, a mounted volume's bookkeeping and the role's own tests.
            if depth == 0 && (name.starts_with('.') || name == "molecule" || name == "tests") {
                continue;
            }
            limits::spend(100)?;
            let link = entry.path();
            let path = link.canonicalize().map_err(|error| unreadable(&link, error))?;
            if !path.starts_with(&self.root) {
                return Err(unreadable(&link, "it links to a place outside the role"));
            }
            let metadata = path.metadata().map_err(|error| unreadable(&link, error))?;
            if metadata.is_dir() {
                self.read_folder(&path, &format!("{prefix}{name}/"), depth + 1)?;
            } else if metadata.is_file() {
                self.size += metadata.len();
                if self.size > limits::ROLE_SIZE {
                    return Err(Error::limit(format!("the role is larger than {} MiB", limits::ROLE_SIZE >> 20)));
                }
                let bytes = fs::read(&path).map_err(|error| unreadable(&link, error))?;
                self.contents.insert(format!("{prefix}{name}"), bytes);
            }
        }
        Ok(())
    }

    pub fn role_name(&self) -> &str {
        &self.name
    }

    /// The value of `role_path`.
    pub fn root(&self) -> String {
        self.root.to_string_lossy().into_owned()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.contents.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }

    pub fn text(&self, path: &str) -> Result<&str> {
        let bytes = self.contents.get(path).ok_or_else(|| unreadable(path.as_ref(), "no such file in the role"))?;
        let text = str::from_utf8(bytes).map_err(|error| unreadable(path.as_ref(), error))?;
        Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
    }

    /// The file that stands for `folder`, such as `tasks/main.yml`.
    pub fn main(&self, folder: &str) -> Option<&str> {
        ["main.yml", "main.yaml", "main.json", "main"].iter().find_map(|name| self.resolve(folder, name))
    }

    /// Searches as Ansible does for a file that is usually in `folder`.
    pub fn find(&self, folder: &str, name: &str) -> Result<&str> {
        self.search(&[folder, "", &format!("tasks/{folder}"), "tasks"], name)
    }

    /// Searches for a file that `includer` includes: beside it first, then as [`Files::find`] does.
    pub fn find_from(&self, includer: &str, folder: &str, name: &str) -> Result<&str> {
        let beside = includer.rsplit_once('/').and_then(|(parent, _)| self.resolve(parent, name));
        beside.map_or_else(|| self.find(folder, name), Ok)
    }

    fn search(&self, folders: &[&str], name: &str) -> Result<&str> {
        let found = folders.iter().find_map(|folder| self.resolve(folder, name));
        found.ok_or_else(|| unreadable(name.as_ref(), "no such file in the role"))
    }

    fn resolve(&self, folder: &str, name: &str) -> Option<&str> {
        let (folder, name) = match name.starts_with('/') {
            true => ("", Path::new(name).strip_prefix(&self.root).ok()?.to_str()?),
            false => (folder, name),
        };
        let mut parts = Vec::new();
        for part in folder.split('/').chain(name.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        self.contents.get_key_value(&parts.join("/")).map(|(path, _)| path.as_str())
    }

    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for (path, bytes) in self.iter() {
            hash.update(format!("{path}\0{}\0", bytes.len()));
            hash.update(bytes);
        }
        hex(&hash.finalize())
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn unreadable(path: &Path, reason: impl ToString) -> Error {
    Cause::Read { path: path.display().to_string(), reason: reason.to_string() }.into()
}
