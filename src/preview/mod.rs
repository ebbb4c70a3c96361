//! What the operator would do with a resource, found by its own steps and with no write.

pub mod compare;
mod mask;
pub mod rehearsal;
pub mod resource;
pub mod secrets;

use std::time::Instant;

use chart::Rendered;

use crate::controller::observe;
use crate::controller::plan::{self, Action, Facts, Request};
use crate::release::definitions::Definitions;
use crate::release::marks::Operation;
use crate::release::preflight::Change;
use crate::release::record::Record;
use crate::release::store::StoreError;
use crate::release::{self, Policy, Release, Unattended};
use crate::render::values::Values;
use crate::render::{self, Reader, Renderer, Subject, sources};
pub use mask::Secrecy;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The release is someone else's.
    #[error("{0}")]
    Refused(String),
    /// A render failed for want of an answer from the cluster.
    #[error(transparent)]
    Unanswered(render::Error),
    #[error(transparent)]
    Render(#[from] render::Error),
}

impl From<release::Error> for Error {
    fn from(error: release::Error) -> Self {
        Self::Render(error.into())
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        release::Error::from(error).into()
    }
}

impl Error {
    /// Whether the resource itself is at fault, rather than a state of the cluster that may pass.
    pub fn blames_resource(&self) -> bool {
        use release::Error::{Confined, Foreign, Manifest};
        match self {
            Self::Refused(_) => true,
            Self::Unanswered(_) | Self::Render(render::Error::NoNamespace(_) | render::Error::Crashed) => false,
            Self::Render(render::Error::Source(error)) => {
                matches!(error, sources::Error::Syntax(_) | sources::Error::TooMany)
            }
            Self::Render(render::Error::Release(error)) => {
                matches!(error, Manifest { .. } | Confined { .. } | Foreign { .. })
            }
            Self::Render(_) => true,
        }
    }

    /// The form for a terminal, which may quote rendered text.
    pub fn report(&self) -> String {
        match self {
            Self::Unanswered(error) | Self::Render(error) => error.report(),
            Self::Refused(message) => message.clone(),
        }
    }
}

/// The operator's next step.
#[derive(Default)]
pub struct Step {
    pub definitions: Definitions,
    /// None where no revision would be made.
    pub change: Option<Change>,
    /// The revision that a rollback restores.
    pub restores: Option<u32>,
    /// What a person should know besides.
    pub remark: Option<String>,
}

pub struct Preview<'a> {
    subject: &'a Subject,
    pub release: Release<'a>,
    started: Instant,
}

impl<'a> Preview<'a> {
    /// Reads the history, and refuses a release that is not this resource's to manage.
    pub async fn open(subject: &'a Subject) -> Result<Self, Error> {
        let (mut release, started) = (subject.release(Policy::default(), &Unattended), Instant::now());
        release.store.list().await?;
        let other_chart = observe::other_chart(subject, &mut release.store).await?;
        match plan::refusal(&observe::facts(subject, &release.store.history, other_chart.as_deref())) {
            Some(refusal) => Err(Error::Refused(refusal)),
            None => Ok(Self { subject, release, started }),
        }
    }

    /// Renders and checks the next revision, whether or not one is due.
    pub async fn render(&mut self, values: &Values) -> Result<(Rendered, Step), Error> {
        let renderer = Renderer::new(self.subject, values, self.started).await?;
        let rendered = self.next(&renderer).await?;
        let (record, operation) = (renderer.record_of(rendered.clone()), self.release.next_operation());
        Ok((rendered, self.step(&record, operation, renderer.definitions).await?))
    }

    /// What the operator would do once nothing keeps it waiting.
    pub async fn plan(&mut self) -> Result<Step, Error> {
        let (subject, history) = (self.subject, &self.release.store.history);
        let values = subject.values().await;
        let inputs = values.as_ref().ok().map(|values| &values.inputs);
        let marks = history.deployed().and_then(|deployed| deployed.marks.as_ref());
        let reads = marks.filter(|marks| marks.inputs.as_ref() == inputs).map_or(&[][..], |marks| &marks.reads);
        let reads_changed = !Reader::new(subject, self.started).changed(reads).await.is_empty();
        let spec = observe::spec(subject);
        let facts = Facts {
            spec: &spec,
            inputs,
            reads_changed,
            paused: false,
            now: i64::MAX,
            ..observe::facts(subject, history, None)
        };
        let invalid = if let Request::Invalid(cause) = plan::request(&facts) { Some(cause) } else { None };
        let (step, remark) = match plan::action(&facts) {
            Action::Keep => (Step::default(), None),
            Action::Hold => (Step::default(), Some("it stays held by its rollback-to annotation".to_owned())),
            Action::GiveUp(cause) => (Step::default(), Some(format!("these values are not tried again: {cause}"))),
            Action::RollBack { to, .. } => {
                let record = secrets::load(&mut self.release, to).await?;
                let step = self.step(&record, Operation::Rollback { to }, Definitions::default()).await?;
                let remark = format!("its rollback-to annotation restores revision {to}, whatever the spec says");
                (Step { restores: Some(to), ..step }, Some(remark))
            }
            _ => (self.upgrade(&values?).await?, None),
        };
        let paused = subject.annotations.paused.then(|| "it is paused, so nothing changes until it is resumed".into());
        Ok(Step { remark: paused.or(remark).or(invalid), ..step })
    }

    /// An install, or an upgrade if that would change anything.
    async fn upgrade(&mut self, values: &Values) -> Result<Step, Error> {
        let renderer = Renderer::new(self.subject, values, self.started).await?;
        let unchanged = || Step { definitions: renderer.definitions.clone(), ..Step::default() };
        let mut old_shape = None;
        if let Some(deployed) = self.release.store.history.deployed().cloned() {
            let old = secrets::load(&mut self.release, deployed.number).await?;
            if renderer.would_repeat(&deployed, &old, renderer.shape().await.as_deref()).await {
                return Ok(unchanged());
            }
            old_shape = Some(old.shape());
        }
        let record = renderer.record_of(self.next(&renderer).await?);
        if old_shape == Some(record.shape()) {
            return Ok(unchanged());
        }
        self.step(&record, self.release.next_operation(), renderer.definitions).await
    }

    async fn next(&self, renderer: &Renderer<'_>) -> Result<Rendered, Error> {
        let rendered = renderer.next(&self.release.store.history).await;
        rendered.map_err(|error| if renderer.went_unanswered() { Error::Unanswered(error) } else { error.into() })
    }

    async fn step(&mut self, record: &Record, operation: Operation, definitions: Definitions) -> Result<Step, Error> {
        let change = self.release.preflight(record, operation, &definitions).await?;
        Ok(Step { definitions, change: Some(change), ..Step::default() })
    }
}
