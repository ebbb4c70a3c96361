use std::io::Write;

use chart::{Chart, Error};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{CHART_YAML, load};

const MANIFEST: (&str, &[u8]) = ("app/Chart.yaml", CHART_YAML.1.as_bytes());

/// Writes the names as they are, which `tar::Builder` would refuse to do.
fn tar(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = Vec::new();
    for (name, content) in entries {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.extend_from_slice(header.as_bytes());
        tar.extend_from_slice(content);
        tar.resize(tar.len().next_multiple_of(512), 0);
    }
    tar
}

fn archive(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&tar(entries)).unwrap();
    encoder.finish().unwrap()
}

fn open(archive: &[u8]) -> Result<Chart, Error> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(archive).unwrap();
    Chart::load(file.path())
}

#[track_caller]
fn assert_refused(archive: &[u8], message: &str) {
    let error = open(archive).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn paths_that_leave_the_chart_are_refused() {
    for path in ["app/../x", "app/a/../../x", "app//etc/x", r"app\..\x", "app/c:/x", "beside", "app/."] {
        assert_refused(&archive(&[MANIFEST, (path, b"")]), "is outside the chart's folder");
    }
}

#[test]
fn paths_that_stay_inside_are_normalized() {
    let chart = open(&archive(&[MANIFEST, ("app/a/../b", b""), (r"app\c\d", b""), ("app/./e//f", b"")])).unwrap();
    assert_eq!(chart.files().map(|(name, _)| name).collect::<Vec<_>>(), ["Chart.yaml", "b", "c/d", "e/f"]);
}

#[test]
fn sizes_are_limited_across_nested_archives() {
    let largest = vec![0; 5 << 20];
    assert_refused(&archive(&[MANIFEST, ("app/big", &[&largest[..], &[0]].concat())]), "app/big is larger than");

    let subchart = archive(&[MANIFEST, ("app/big", &largest)]);
    let names: Vec<String> = (0..20).map(|index| format!("app/charts/{index}.tgz")).collect();
    let entries: Vec<_> = names.iter().map(|name| (name.as_str(), subchart.as_slice())).chain([MANIFEST]).collect();
    assert_refused(&archive(&entries), "past the limit of 100 MiB");
}

#[test]
fn nesting_is_limited() {
    let nested = (0..33).fold(archive(&[MANIFEST]), |inner, _| archive(&[MANIFEST, ("app/charts/a.tgz", &inner)]));
    assert_refused(&nested, "deeper than the limit of 32");
}

#[test]
fn a_cut_archive_is_refused() {
    let text: String = (0..2000).map(|number| number.to_string()).collect();
    let whole = archive(&[MANIFEST, ("app/file", text.as_bytes())]);
    assert_refused(&whole[..whole.len() / 2], "valid gzipped tar archive");
}

#[test]
fn the_digest_follows_content_and_not_packing() {
    let subchart = "name: db\nversion: 1.0.0";
    let packed = archive(&[("db/file", b"1"), ("db/Chart.yaml", subchart.as_bytes())]);
    let digest = open(&archive(&[("app/charts/db-1.0.0.tgz", &packed), MANIFEST])).unwrap().digest();
    let digest_with = |file| load(&[("charts/db/Chart.yaml", subchart), file]).digest();
    assert_eq!(digest_with(("charts/db/file", "1")), digest);
    assert_ne!(digest_with(("charts/db/file", "2")), digest);
    assert_ne!(digest_with(("charts/db/file1", "")), digest);
    assert_ne!(digest_with(("file", "1")), digest);
}
