//! Folders, archives, `.helmignore` and `Chart.yaml`.

use std::os::unix::fs::symlink;

use super::{assert_fails_as_helm, assert_renders_as_helm, chart};
use crate::harness::assert_contains;

const LIST_FILES: (&str, &str) = ("templates/a.yaml", "files: {{ range $path, $_ := .Files }}{{ $path }};{{ end }}");

#[test]
fn helmignore() {
    let names = ["a.bak", "top", "d/top", "d/b.bak", "d/x1", "d/e/x1", "cache/f", "d/cache", "templates/.swp", "c-"];
    let scratch = chart(&[&names.map(|name| (name, "x"))[..], &[LIST_FILES]].concat());
    scratch.write("app/.helmignore", "\u{feff}*.bak\r\n# comment\r\n\r\n  /top  \r\nd/x[0-9]\r\ncache/\r\n?[\\-]");
    assert_contains(&assert_renders_as_helm(&scratch, &["app"]), "files: .helmignore;d/cache;d/e/x1;d/top;");
    scratch.write("app/.helmignore", "![Cta]*");
    assert_contains(&assert_renders_as_helm(&scratch, &["app"]), "files: a.bak;top;");
    scratch.write("app/.helmignore", "a\n**/b");
    assert_contains(&assert_fails_as_helm(&scratch, &["app"]), "app/.helmignore:2: \"**/b\": double-star");
    scratch.write("app/.helmignore", "!README.md");
    assert_contains(&assert_fails_as_helm(&scratch, &["app"]), "app/.helmignore: its rules hide Chart.yaml");
}

#[test]
fn links_are_followed_and_a_cycle_of_them_is_refused() {
    let scratch = chart(&[LIST_FILES]);
    scratch.write("shared/file", "x");
    symlink("../shared", scratch.path("app/linked")).unwrap();
    assert_contains(&assert_renders_as_helm(&scratch, &["app"]), "files: linked/file;");
    symlink(".", scratch.path("app/cycle")).unwrap();
    assert_contains(&scratch.run(&["template", "app"]).failure(), "symbolic links");
}

#[test]
fn archives_render_as_their_folders() {
    let scratch = chart(&[
        LIST_FILES,
        ("bom.txt", "\u{feff}text"),
        ("templates/b.yaml", "\u{feff}text: {{ .Files.Get \"bom.txt\" }}\r\n"),
        (&format!("{}/file", "long".repeat(40)), "x"),
        ("charts/db.tgz.prov", "x"),
        ("charts/_skipped/file", "x"),
        ("charts/.hidden", "x"),
    ]);
    scratch.write("db/Chart.yaml", "name: db\nversion: 1.0.0");
    scratch.write("db/templates/a.yaml", "from: db");
    scratch.helm(&["package", "db", "-d", "app/charts"]).success();
    scratch.helm(&["package", "app"]).success();
    let output = assert_renders_as_helm(&scratch, &["app"]);
    assert_contains(&output, "from: db");
    assert_eq!(assert_renders_as_helm(&scratch, &["app-1.0.0.tgz"]), output);
}

#[test]
fn what_is_not_a_chart_is_named() {
    let scratch = chart(&[("charts/README.md", "x")]);
    assert_contains(&assert_fails_as_helm(&scratch, &["app"]), "app/charts/README.md is not a chart");
    assert_contains(&assert_fails_as_helm(&scratch, &["app/charts"]), "Chart.yaml file is missing");
    assert_contains(&assert_fails_as_helm(&scratch, &["app/Chart.yaml"]), "nor a valid gzipped tar archive");
    assert_contains(&assert_fails_as_helm(&scratch, &["./absent"]), "cannot read ./absent");
}

#[test]
fn a_faulty_chart_yaml_is_refused_with_its_line() {
    for (text, message) in [
        ("version: 1.0.0", "app/Chart.yaml:1: name is required"),
        ("name: a/b\nversion: 1.0.0", "app/Chart.yaml:1: name: expected a name that is not a path"),
        ("name: a\nversion: latest", "app/Chart.yaml:2: version: expected a semantic version"),
        ("name: a\nversion: 1\ntype: tool", "app/Chart.yaml:3: type: expected application or library"),
        ("name: a\nversion: 1\nkeywords: a", "app/Chart.yaml:3: keywords: expected a list, found a string"),
        ("name: a\nversion: 1\nmaintainers:\n- a", "app/Chart.yaml:4: maintainers[0]: expected a mapping"),
        ("name: a\nversion: 1\ndependencies:\n- alias: a.b", "app/Chart.yaml:4: dependencies[0].alias: expected only"),
        (
            "name: a\nversion: 1\ndependencies:\n- name: b\n- name: b",
            "app/Chart.yaml:5: dependencies[1]: more than one",
        ),
        ("name: a\n\tversion: 1", "app/Chart.yaml:2: "),
    ] {
        assert_contains(&assert_fails_as_helm(&chart(&[("Chart.yaml", text)]), &["app"]), message);
    }
    let error = assert_fails_as_helm(&chart(&[("values.yaml", "# list\n- a")]), &["app"]);
    assert_contains(&error, "app/values.yaml:2: expected a mapping of values, found a list");
}
