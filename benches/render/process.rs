//! Times one run of a program.

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

pub struct Run {
    /// Wall time from before the process starts until it has exited.
    pub time: Duration,
    /// The peak of its resident memory.
    pub peak_bytes: u64,
    /// A hash of its standard output, if it succeeded.
    pub output: Option<u64>,
}

pub fn run(program: &str, arguments: &[&str]) -> io::Result<Run> {
    let mut command = Command::new(program);
    command.args(arguments).env("KUBECONFIG", "/dev/null").stdout(Stdio::piped()).stderr(Stdio::null());
    let start = Instant::now();
    let mut child = command.spawn().map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
    let output = hash(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?)?;
    let end = child.wait4()?;
    Ok(Run { time: start.elapsed(), peak_bytes: end.rusage.maxrss, output: end.status.success().then_some(output) })
}

/// Reads in blocks of one size, so that the hash does not depend on how the text was written.
fn hash(mut output: impl Read) -> io::Result<u64> {
    const BLOCK: usize = 64 << 10;
    let mut hasher = DefaultHasher::new();
    let mut block = Vec::with_capacity(BLOCK);
    while output.by_ref().take(BLOCK as u64).read_to_end(&mut block)? > 0 {
        hasher.write(&block);
        block.clear();
    }
    Ok(hasher.finish())
}
