//! Reads the files of a chart's folder.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::ignore::IgnoreRules;
use super::{Allowance, LoadError, read_file, without_bom};
use crate::chart::File;

/// Every file that `.helmignore` keeps, depth first and by name. Symbolic links are followed, as in Helm.
pub(super) fn read(root: &Path, allowance: &mut Allowance) -> Result<Vec<File>, LoadError> {
    // Without this, a mistyped path would have a whole tree read before it is refused.
    if !root.join("Chart.yaml").exists() {
        return Err(LoadError::NoChartFile(root.display().to_string()));
    }
    let rules_path = root.join(".helmignore");
    let rules = match fs::read(&rules_path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        other => other.map_err(LoadError::reading(&rules_path))?,
    };
    let rules = IgnoreRules::parse(&String::from_utf8_lossy(without_bom(&rules)), &rules_path.to_string_lossy())?;
    if rules.ignores("Chart.yaml", false) {
        let problem = "its rules hide Chart.yaml; a rule with ! hides everything that it does not match".to_owned();
        return Err(LoadError::Invalid { file: rules_path.display().to_string(), line: None, problem });
    }
    let mut walk = Walk { rules, allowance, files: Vec::new() };
    walk.visit(root, "")?;
    Ok(walk.files)
}

struct Walk<'a> {
    rules: IgnoreRules,
    allowance: &'a mut Allowance,
    files: Vec<File>,
}

impl Walk<'_> {
    /// A cycle of links ends in the system's "too many levels of symbolic links".
    fn visit(&mut self, folder: &Path, prefix: &str) -> Result<(), LoadError> {
        let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut entries = entries.map_err(LoadError::reading(folder))?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            let mut file_type = entry.file_type().map_err(LoadError::reading(&path))?;
            if file_type.is_symlink() {
                file_type = fs::metadata(&path).map_err(LoadError::reading(&path))?.file_type();
            }
            if self.rules.ignores(&name, file_type.is_dir()) {
                continue;
            }
            let shown = path.to_string_lossy();
            if file_type.is_dir() {
                self.allowance.spend(&shown, 0)?;
                self.visit(&path, &format!("{name}/"))?;
            } else if file_type.is_file() {
                let file = fs::File::open(&path).map_err(LoadError::reading(&path))?;
                let size = file.metadata().map_err(LoadError::reading(&path))?.len();
                self.allowance.spend(&shown, size)?;
                self.files.push(read_file(name, file, size).map_err(LoadError::reading(&path))?);
            } else {
                return Err(LoadError::NotRegular(shown.into_owned()));
            }
        }
        Ok(())
    }
}
