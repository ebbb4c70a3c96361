//! `helm-operator init`.

use std::path::Path;
use std::process::ExitCode;

use package::{NewProject, Project};

use super::create::ApiFlags;
use crate::cli::template::on_render_thread;

#[derive(clap::Args)]
pub struct Args {
    /// What follows `--group` in the API groups
    #[arg(long, default_value = "my.domain")]
    domain: String,
    /// The name of the operator and of its OLM package [default: the folder's]
    #[arg(long, value_name = "NAME")]
    project_name: Option<String>,
    /// Watch only the operator's own namespace, under a Role
    #[arg(long)]
    namespace_scoped: bool,
    /// The image that the Dockerfile starts from
    #[arg(long, value_name = "IMAGE", default_value = concat!("helm-operator:v", env!("CARGO_PKG_VERSION")))]
    base_image: String,
    #[arg(long, value_parser = ["3"], hide = true)]
    project_version: Option<String>,
    #[command(flatten, next_help_heading = "A first kind, as for `create api`")]
    api: ApiFlags,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let name = match &args.project_name {
        Some(name) => name.clone(),
        None => std::env::current_dir()?.file_name().unwrap_or_default().to_string_lossy().to_lowercase(),
    };
    let (domain, base_image) = (&args.domain, &args.base_image);
    let new = NewProject { name: &name, domain, base_image, namespace_scoped: args.namespace_scoped };
    let report = on_render_thread(|| {
        let mut project = Project::init(Path::new(""), &new)?;
        if args.api.name_a_kind() {
            args.api.add_to(&mut project)?;
        } else {
            project.generate_config()?;
        }
        Ok(project.save()?)
    })?;
    super::show(&report, false)
}
