//! Links a release build for a quick start. The dynamic loader would take a sixth of a typical `template` run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The shared libraries that rustc asks the linker for.
const SHARED: [&str; 7] = ["gcc_s", "util", "rt", "pthread", "m", "dl", "c"];
const ARCHIVES: [&str; 8] = ["gcc_eh", "gcc", "util", "rt", "pthread", "m", "dl", "c"];
/// Those of .cargo/config.toml. Other flags may choose a linker that reads no scripts.
const OWN_FLAGS: &str = "-C\x1fsymbol-mangling-version=v0";
/// A file written through a mapping is cached in small pieces, and starts more slowly than a copy of it. GNU ld lacks
/// the flag, and has no need of it.
const PLAIN_WRITE: &str = "-Wl,--no-mmap-output-file";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=template.ld");
    let variable = |key: &str| env::var(key).unwrap_or_default();
    let is_native = ["HOST", "TARGET"].iter().all(|key| variable(key) == "x86_64-unknown-linux-gnu");
    if !is_native || variable("PROFILE") != "release" || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        return Ok(());
    }
    let Some(archives) = ARCHIVES.iter().map(|name| archive(name)).collect::<Option<Vec<_>>>() else { return Ok(()) };
    // Cargo can only give `+crt-static` to every crate, and procedural macros refuse it. So each shared library is
    // hidden behind a linker script that names the archives.
    let folder = PathBuf::from(variable("OUT_DIR"));
    for name in SHARED {
        fs::write(folder.join(format!("lib{name}.so")), format!("GROUP({})\n", archives.join(" ")))?;
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg={argument}");
    }
    if variable("CARGO_ENCODED_RUSTFLAGS") == OWN_FLAGS && variable("RUSTC_LINKER").is_empty() {
        println!("cargo::rustc-link-arg-bins=-T{}/template.ld", variable("CARGO_MANIFEST_DIR"));
        if links_with(&variable("RUSTC"), &folder, PLAIN_WRITE)? {
            println!("cargo::rustc-link-arg-bins={PLAIN_WRITE}");
        }
    }
    Ok(())
}

/// The quoted path, unless the distribution keeps the archive in a package that is not installed.
fn archive(name: &str) -> Option<String> {
    let answer = Command::new("cc").arg(format!("-print-file-name=lib{name}.a")).output().ok()?;
    let path = String::from_utf8(answer.stdout).ok()?;
    Path::new(&path).is_absolute().then(|| format!("\"{}\"", path.trim_end()))
}

fn links_with(rustc: &str, folder: &Path, argument: &str) -> io::Result<bool> {
    fs::write(folder.join("probe.rs"), "fn main() {}")?;
    let probe = Command::new(rustc).current_dir(folder).args(["probe.rs", &format!("-Clink-arg={argument}")]).output();
    Ok(probe?.status.success())
}
