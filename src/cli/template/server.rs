//! `template --cr FILE --dry-run=server`

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use chart::Rendered;

use super::{Args, on_render_thread};
use crate::cli::resources::{self, warn};
use crate::preview::rehearsal::Rehearsal;
use crate::preview::{self, Preview};
use crate::render::Subject;
use crate::render::values::Values;

pub async fn render(args: &Args, file: &Path) -> anyhow::Result<ExitCode> {
    let (recipes, files) = (args.watches.load()?, resources::read(file)?);
    let connection = args.cluster.connect(args.namespace.as_deref()).await?;
    let mut refusals = Vec::new();
    for resource in files {
        let subject = connection.subject(args.watches.recipe_for(&recipes, &resource)?, &resource).await?;
        let rehearsed = rehearse(&subject).await.map_err(|error| anyhow!(subject.redactor.scrub(&error.report())));
        let (values, rendered, rehearsal) = rehearsed.with_context(|| subject.owner.resource.id.to_string())?;
        let crds = on_render_thread(|| Ok(subject.recipe.crd_files(&values.map)?))?;
        args.output.print(subject.owner.release_name(), &crds, &rendered)?;
        rehearsal.unchecked.iter().for_each(|note| warn(note));
        refusals.extend(rehearsal.refused.iter().chain(&rehearsal.forbidden).map(|it| subject.redactor.scrub(it)));
    }
    ensure!(refusals.is_empty(), "the API server refuses the release:\n  - {}", refusals.join("\n  - "));
    Ok(ExitCode::SUCCESS)
}

async fn rehearse(subject: &Subject) -> Result<(Values, Rendered, Rehearsal), preview::Error> {
    let (mut preview, values) = (Preview::open(subject).await?, subject.values().await?);
    let (rendered, step) = preview.render(&values).await?;
    Ok((values, rendered, Rehearsal::of(&preview.release, &step).await?))
}
