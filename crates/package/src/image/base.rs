//! The base image, made of a binary on this machine. It has the paths and entry point of the repository's Dockerfile.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::{Image, Layer};
use crate::{Error, Result, files};

pub const HOME: &str = "/opt/helm";
const BINARY: &str = "/usr/local/bin/helm-operator";
const LIBRARIES: &str = "/usr/lib";
const USERS: &str = "root:x:0:0:root:/root:/sbin/nologin\nhelm:x:1001:0:helm:/opt/helm:/sbin/nologin\n";
const TIME_ZONES: &str = "/usr/share/zoneinfo";
/// Where Debian, Fedora, SUSE and Alpine keep them. The image has them at the first.
const CERTIFICATES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

impl Image {
    /// `binary`, the shared libraries that it needs, and this machine's CA certificates and time zones.
    pub fn base(binary: &Path) -> Result<Self> {
        let program = files::read(binary)?;
        let foreign = "it is not a program for 64-bit Linux; name one with --binary, or an image with --base";
        let elf = Elf::read(&program).ok_or_else(|| Error::content(binary, foreign))?;
        let mut image = Self::empty(elf.architecture);
        let mut environment = vec![format!("HOME={HOME}"), "PATH=/usr/local/bin".to_owned()];

        let mut system = Layer::default();
        system.add("/etc/passwd", 0o644, USERS.into());
        system.add("/tmp/", 0o1777, Vec::new());
        system.add(&format!("{HOME}/"), 0o755, Vec::new());
        if let Some(path) = CERTIFICATES.iter().map(Path::new).find(|path| path.is_file()) {
            system.copy(path, CERTIFICATES[0])?;
        }
        // Without zones, `dateInZone` falls back to UTC. Names in lower case are tables, copies and the local zone.
        for path in files::entries(Path::new(TIME_ZONES))? {
            if files::name(&path).starts_with(char::is_uppercase) {
                system.copy(&path, &path.to_string_lossy())?;
            }
        }
        if let Some(loader) = &elf.loader {
            for (name, path) in libraries(binary)? {
                system.add(&format!("{LIBRARIES}/{name}"), 0o755, files::read(&path)?);
            }
            system.add(loader, 0o755, files::read(Path::new(loader))?);
            environment.push(format!("LD_LIBRARY_PATH={LIBRARIES}"));
        }
        image.add(system, "system files");

        let mut layer = Layer::default();
        layer.add(BINARY, 0o755, program);
        image.add(layer, BINARY);
        image.config["config"] = json!({
            "Entrypoint": [BINARY, "run", "--watches-file=./watches.yaml"],
            "Env": environment,
            "User": "1001",
            "WorkingDir": HOME,
        });
        Ok(image)
    }
}

/// Each shared library's name and place.
fn libraries(binary: &Path) -> Result<Vec<(String, PathBuf)>> {
    let failure = |reason: &str| Error::content(binary, format!("cannot list its shared libraries with ldd: {reason}"));
    let output = Command::new("ldd")
        .arg(std::path::absolute(binary).map_err(Error::io(binary))?)
        .env_remove("LD_PRELOAD")
        .output();
    let output = output.map_err(|error| failure(&error.to_string()))?;
    if !output.status.success() {
        return Err(failure(String::from_utf8_lossy(&output.stderr).trim()));
    }
    let listing = String::from_utf8_lossy(&output.stdout);
    // The loader may be listed too, by its path.
    let lines =
        listing.lines().filter_map(|line| line.trim().split_once(" => ")).filter(|(name, _)| !name.contains('/'));
    lines
        .map(|(name, place)| match place.rsplit_once(" (") {
            Some((path, _address)) => Ok((name.to_owned(), path.into())),
            None => Err(failure(&format!("{name}: {place}"))),
        })
        .collect()
}

/// What the headers of a 64-bit ELF program say.
struct Elf {
    /// As images name it.
    architecture: &'static str,
    /// A static program has none.
    loader: Option<String>,
}

impl Elf {
    fn read(program: &[u8]) -> Option<Self> {
        const LOADER_SEGMENT: usize = 3;
        let [0x7f, b'E', b'L', b'F', 2, byte_order, ..] = *program else { return None };
        let bytes = |at: usize, length: usize| program.get(at..)?.get(..length);
        let number = |at: usize, length: usize| {
            let digit = |number: usize, byte: &u8| number << 8 | usize::from(*byte);
            let digits = bytes(at, length)?.iter();
            Some(if byte_order == 1 { digits.rev().fold(0, digit) } else { digits.fold(0, digit) })
        };
        let architecture = match (number(0x12, 2)?, byte_order) {
            (62, _) => "amd64",
            (183, 1) => "arm64",
            (21, 1) => "ppc64le",
            (22, _) => "s390x",
            (243, _) => "riscv64",
            _ => return None,
        };
        let (table, size, count) = (number(0x20, 8)?, number(0x36, 2)?, number(0x38, 2)?);
        let mut headers = (0..count).map(|index| table.saturating_add(index * size));
        let loader = match headers.find(|&header| number(header, 4) == Some(LOADER_SEGMENT)) {
            Some(header) => {
                let path = str::from_utf8(bytes(number(header + 8, 8)?, number(header + 32, 8)?)?).ok()?;
                let path = path.trim_end_matches('\0');
                files::stays_inside(Path::new(path.strip_prefix('/')?)).then(|| Some(path.to_owned()))?
            }
            None => None,
        };
        Some(Self { architecture, loader })
    }
}
