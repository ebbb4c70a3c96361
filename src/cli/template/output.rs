//! The flags that choose which documents are shown, and where.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use chart::{Document, Glob, Hook, Rendered};

use crate::cli::print;

#[derive(clap::Args)]
pub struct OutputFlags {
    /// Show only the documents of these templates, such as templates/service.yaml or 'templates/*.yaml'
    #[arg(short, long, value_name = "PATTERN", conflicts_with = "output_dir")]
    show_only: Vec<String>,

    /// Show the files in crds/ too
    #[arg(long)]
    pub include_crds: bool,

    /// Leave out all hooks
    #[arg(long)]
    no_hooks: bool,

    /// Leave out test hooks
    #[arg(long)]
    skip_tests: bool,

    /// Write one file per template below this folder
    #[arg(long, value_name = "FOLDER")]
    output_dir: Option<PathBuf>,

    /// Add the release's name to the path of --output-dir
    #[arg(long)]
    release_name: bool,
}

/// A document's source path and text.
type Part<'a> = (&'a str, &'a str);

impl OutputFlags {
    /// Prints or writes a render as `helm template` does. `crds` count only with `--include-crds`.
    pub fn print(&self, release: &str, crds: &[Document], rendered: &Rendered) -> anyhow::Result<()> {
        let documents = crds.iter().filter(|_| self.include_crds).chain(&rendered.documents);
        let documents = documents.map(|document| (document.path.as_str(), document.text.as_str()));
        let hooks = rendered.hooks.iter().filter(|hook| self.shows(hook));
        let hooks = hooks.map(|hook| (hook.path.as_str(), hook.manifest.as_str()));

        if let Some(folder) = &self.output_dir {
            let folder = if self.release_name { folder.join(release) } else { folder.clone() };
            return write_files(&folder, documents.chain(hooks));
        }
        let mut pieces: Vec<&str> = documents.flat_map(with_header).collect();
        while pieces.pop_if(|last| last.trim_end().is_empty()).is_some() {}
        if let Some(last) = pieces.last_mut() {
            *last = last.trim_end();
        }
        pieces.push("\n");
        pieces.extend(hooks.flat_map(with_header));
        if !self.show_only.is_empty() {
            return Ok(print(select(&pieces.concat(), &self.show_only)?)?);
        }
        // Joining the pieces first would copy megabytes for some charts.
        let mut stdout = BufWriter::with_capacity(32 << 10, io::stdout().lock());
        pieces.iter().try_for_each(|piece| stdout.write_all(piece.as_bytes()))?;
        Ok(stdout.flush()?)
    }

    fn shows(&self, hook: &Hook) -> bool {
        !(self.no_hooks || (self.skip_tests && hook.events.iter().any(|event| event == "test")))
    }
}

fn with_header((path, text): Part<'_>) -> [&str; 5] {
    ["---\n# Source: ", path, "\n", text, "\n"]
}

/// The documents of `manifest` whose path within the top chart matches, pattern by pattern.
fn select(manifest: &str, patterns: &[String]) -> anyhow::Result<String> {
    fn source(document: &str) -> Option<&str> {
        document.split_once("# Source: ")?.1.split_once('/')?.1.lines().next()
    }
    let mut selected = String::new();
    for pattern in patterns {
        let glob = Glob::shell(pattern).with_context(|| format!("--show-only: {pattern:?} is not a valid pattern"))?;
        let length_before = selected.len();
        for document in chart::split_documents(manifest) {
            if source(document).is_some_and(|path| glob.matches(path)) {
                selected.extend(["---\n", document, "\n"]);
            }
        }
        ensure!(
            selected.len() > length_before,
            "could not find template {pattern} in chart, or it renders nothing with these values"
        );
    }
    Ok(selected)
}

fn write_files<'a>(folder: &Path, parts: impl Iterator<Item = Part<'a>>) -> anyhow::Result<()> {
    let mut files = BTreeMap::<PathBuf, String>::new();
    let mut log = String::new();
    for part in parts {
        let path = folder.join(part.0);
        log += &format!("wrote {}\n", path.display());
        files.entry(path).or_default().extend(with_header(part));
    }
    for (path, text) in files {
        let written = fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(print(log + "\n")?)
}
