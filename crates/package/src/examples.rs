//! The values files that a chart's authors ship beside its defaults. They show what only values can ask for.

use std::path::Path;

use chart::Chart;

use crate::Result;
use crate::files::{self, Tree};

/// Where chart-testing looks for values files.
const CI: &str = "ci";

/// The example files of the chart at `path`.
pub fn read(path: &Path, chart: &Chart) -> Result<Tree> {
    let loaded = chart.files().filter(|(name, _)| is_example(name));
    let mut examples: Tree = loaded.map(|(name, content)| (name.to_owned(), content.to_vec())).collect();
    // A .helmignore often hides this folder. Anything else that it hides may be private, and is left alone.
    let folder = path.join(CI);
    if folder.is_dir() {
        for file in files::entries(&folder)? {
            let name = format!("{CI}/{}", files::name(&file));
            if is_example(&name) && file.is_file() {
                examples.insert(name, files::read(&file)?);
            }
        }
    }
    Ok(examples)
}

fn is_example(name: &str) -> bool {
    let Some(stem) = name.strip_suffix(".yaml").or(name.strip_suffix(".yml")) else { return false };
    match stem.split_once('/') {
        Some((folder, file)) => folder == CI && files::is_one_name(file),
        None => stem.contains("values") && stem != "values" && !stem.contains("schema"),
    }
}
