//! Reads the files of a chart's gzipped tar archive.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

use super::{Allowance, LoadError, MAX_CHART_SIZE, read_file};
use crate::chart::File;

/// Every file below the archive's top folder, in the archive's order. `origin` names the archive in errors.
pub(super) fn read(gzipped: impl BufRead, origin: &str, allowance: &mut Allowance) -> Result<Vec<File>, LoadError> {
    let corrupt = |cause: io::Error| LoadError::Archive { archive: origin.to_owned(), cause };
    // The allowance covers contents; this also bounds long names and extension headers, which `tar` reads by itself.
    let unzipped = MultiGzDecoder::new(gzipped).take(MAX_CHART_SIZE);
    let mut archive = tar::Archive::new(BufReader::with_capacity(64 << 10, unzipped));
    let mut files = Vec::new();
    for entry in archive.entries().map_err(corrupt)? {
        let entry = entry.map_err(corrupt)?;
        let stored_name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let (kind, size) = (entry.header().entry_type(), entry.size());
        allowance.spend(&format!("{origin}: {stored_name}"), size)?;
        if kind.is_dir() || kind.is_pax_global_extensions() || stored_name.ends_with('/') {
            continue;
        }
        let name = name_in_chart(&stored_name)
            .ok_or_else(|| LoadError::EscapingPath { archive: origin.to_owned(), path: stored_name })?;
        files.push(read_file(name, entry, size).map_err(corrupt)?);
    }
    Ok(files)
}

/// Drops the top folder and resolves `.` and `..`. `None` for a path that does not end up inside that folder.
fn name_in_chart(stored: &str) -> Option<String> {
    // Archives made on Windows separate with backslashes.
    let stored = stored.replace('\\', "/");
    let (_, below_top) = stored.split_once('/')?;
    let has_drive = matches!(below_top.as_bytes(), [letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
    if below_top.starts_with('/') || has_drive {
        return None;
    }
    let mut components = Vec::new();
    for component in below_top.split('/') {
        match component {
            "" | "." => {}
            ".." => _ = components.pop()?,
            name => components.push(name),
        }
    }
    (!components.is_empty()).then(|| components.join("/"))
}
