//! The declarative subset of Ansible: a role that fills templates and applies them becomes a list of objects.
//!
//! [`Role::load`] reads and checks every task and template that the role can reach. [`Role::render`] then runs the
//! tasks for one resource, and collects the objects of its `k8s` tasks instead of sending them.

mod cluster;
mod error;
mod files;
mod jinja;
mod kinds;
mod limits;
mod load;
mod objects;
mod parameters;
mod run;
mod selector;
mod task;
mod value;
mod yaml;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value as Json};

pub use error::Error;
pub use kinds::{Access, KindUse};
pub use parameters::snake_case;

/// A checked and compiled role, which threads may share.
pub struct Role(load::Program);

/// What a role is rendered for.
pub struct Input<'a> {
    /// The custom resource: `apiVersion`, `kind`, `metadata` and `spec`. Its strings are never evaluated.
    pub resource: &'a Json,
    /// The watch's `vars`, which may be templates.
    pub vars: &'a Map<String, Json>,
    pub snake_case: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Output {
    pub rendered: chart::Rendered,
    /// The `apiVersion`, `kind` and `metadata` of each object whose last task says `state: absent`.
    pub absent: Vec<Json>,
    /// What the `debug` tasks said.
    pub messages: Vec<String>,
}

impl Role {
    /// Refuses whatever is outside the subset, with its file and line, even in a branch that no resource takes.
    pub fn load(path: &Path) -> Result<Role, Error> {
        limits::start();
        let files = Arc::new(files::Files::read(path)?);
        load::program(files.clone()).map(Role).map_err(|error| error.in_role(&files))
    }

    /// Refuses what a render would refuse in the `vars` of a watch.
    pub fn check_vars(&self, vars: &Map<String, Json>) -> Result<(), Error> {
        limits::start();
        let library = &self.0.library;
        load::watch_variables(vars, &mut library.clone()).map(drop).map_err(|error| error.in_role(&library.files))
    }

    /// The name of the role's folder.
    pub fn name(&self) -> &str {
        self.0.library.files.role_name()
    }

    /// Hex SHA-256 over [`Role::files`].
    pub fn digest(&self) -> String {
        self.0.library.files.digest()
    }

    /// Every file by its path in the role, except `molecule/`, `tests/` and hidden entries at the top.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.library.files.iter()
    }

    /// The variables of `defaults/` that hold no template.
    pub fn defaults(&self) -> Map<String, Json> {
        limits::start();
        let constants = self.0.defaults.iter().filter_map(|(name, node)| Some((name, node.data()?)));
        constants.filter_map(|(name, data)| Some((name.clone(), value::json::export(data).ok()?))).collect()
    }

    /// The paths of the [`Role::defaults`] that no spec can set while its keys are turned into snake_case.
    pub fn defaults_not_in_snake_case(&self) -> Vec<String> {
        parameters::renamed_paths(&self.defaults())
    }

    /// The kinds that the role may write or read in any branch, where its sources spell them out.
    pub fn kinds(&self) -> BTreeSet<KindUse> {
        let texts = self.files().filter_map(|(_, bytes)| str::from_utf8(bytes).ok());
        texts.flat_map(kinds::in_manifests).chain(self.0.library.needs.kinds.iter().cloned()).collect()
    }

    /// Needs a stack of [`chart::STACK_SIZE`].
    pub fn render(&self, input: &Input, request: &chart::Request) -> Result<Output, Error> {
        limits::start();
        run::role(&self.0, input, request)
            .map_err(|error| parameters::hint_at_renaming(error, input).in_role(&self.0.library.files))
    }
}
