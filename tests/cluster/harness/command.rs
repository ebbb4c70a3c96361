//! Running the product and the real tools.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, thread};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_helm-operator");

/// Finds a program in `KUBEBUILDER_ASSETS` or on `PATH`.
pub fn tool(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from).into_iter().chain(env::split_paths(&path));
    let found = folders.map(|folder| folder.join(name)).find(|file| file.is_file());
    let found = found.unwrap_or_else(|| panic!("{name} is neither in KUBEBUILDER_ASSETS nor on PATH: use `make test`"));
    std::path::absolute(found).unwrap()
}

/// A command that sees none of the developer's own settings, such as a kubeconfig or a proxy.
pub(super) fn clean_command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    let kept = ["PATH", "KUBEBUILDER_ASSETS", "TMPDIR", "RUST_BACKTRACE", "LLVM_PROFILE_FILE"];
    command.env_clear().envs(kept.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
    command
}

#[derive(Debug)]
pub struct Output {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A command that is ready to run.
#[must_use]
pub struct Run {
    command: Command,
    input: String,
}

impl Run {
    pub(super) fn new(command: Command) -> Self {
        Self { command, input: String::new() }
    }

    pub fn stdin(mut self, input: impl ToString) -> Self {
        self.input = input.to_string();
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// For a test that starts the process itself.
    pub fn into_command(self) -> Command {
        self.command
    }

    pub fn output(&mut self) -> Output {
        let piped = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), self.input.clone());
        thread::spawn(move || stdin.write_all(input.as_bytes()));
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(mut self) -> String {
        let output = self.output();
        assert_eq!(output.code, Some(0), "{:?}\n{}{}", self.command, output.stdout, output.stderr);
        output.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Standard error of a command that must fail.
    #[track_caller]
    pub fn fails(mut self) -> String {
        let output = self.output();
        assert!(output.code.is_some_and(|code| code != 0), "{:?} did not fail: {output:?}", self.command);
        output.stderr
    }
}
