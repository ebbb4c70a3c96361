//! Child processes that cannot outlive this one.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, io};

use super::Error;

/// A private folder and a process group. The group's leader is a shell that waits for its standard input
/// to close, which the kernel sees to even if this process gets SIGKILL, and then removes both.
pub struct Group {
    folder: PathBuf,
    leader: Child,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("helm-operator-sandbox-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let leader = Command::new("/bin/sh")
            .args(["-c", r#"read -r _; rm -rf -- "$1"; kill -s KILL 0"#, "sandbox-cleanup"])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { folder: folder.keep(), leader })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the shell's standard input first.
        let _ = self.leader.wait();
    }
}

/// One program of the control plane. It runs in the group's folder, and logs to a file there.
pub struct Server {
    name: &'static str,
    program: PathBuf,
    args: Vec<String>,
    child: Option<Child>,
}

impl Server {
    /// Looks in `KUBEBUILDER_ASSETS`, then on `PATH`.
    pub fn find(name: &'static str) -> Result<Self, Error> {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from).into_iter().chain(env::split_paths(&path));
        let program = folders.map(|folder| folder.join(name)).find(|file| file.is_file()).ok_or(Error::Find(name))?;
        Ok(Self { name, program: std::path::absolute(program)?, args: Vec::new(), child: None })
    }

    pub fn with_args(mut self, args: Vec<String>) -> Self {
        self.args = args;
        self
    }

    /// Starts the program, after killing the one that this started before.
    pub fn start(&mut self, group: &Group) -> Result<(), Error> {
        self.kill();
        let log = File::options().create(true).append(true).open(self.log_path(group))?;
        let child = Command::new(&self.program)
            .args(&self.args)
            // etcd takes any ETCD_* variable as a flag, and all three would obey a proxy setting.
            .env_clear()
            // etcd 3.4 asks for this on Arm.
            .envs(cfg!(target_arch = "aarch64").then_some(("ETCD_UNSUPPORTED_ARCH", "arm64")))
            .current_dir(&group.folder)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(group.leader.id() as i32)
            .spawn();
        self.child = Some(child.map_err(|source| Error::Spawn { program: self.program.clone(), source })?);
        Ok(())
    }

    /// Fails if the program has stopped.
    pub fn check(&mut self, group: &Group) -> Result<(), Error> {
        match self.child.as_mut().map(Child::try_wait).transpose()?.flatten() {
            Some(status) => {
                Err(Error::Exited { name: self.name, status: status.to_string(), log: self.log_end(group) })
            }
            None => Ok(()),
        }
    }

    pub fn log_end(&self, group: &Group) -> String {
        let log = fs::read(self.log_path(group)).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(10)..].join("\n")
    }

    fn log_path(&self, group: &Group) -> PathBuf {
        group.folder.join(format!("{}.log", self.name))
    }

    fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
