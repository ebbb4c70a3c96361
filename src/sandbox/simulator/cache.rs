//! All objects of one kind, as the API server last showed them.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use objects::{Fields, Kind};
use serde_json::Value;
use tokio::sync::Notify;

use crate::cluster::api::{Api, Detail};
use crate::cluster::watch::{self, Change, Collection};

type ByUid = BTreeMap<String, Arc<Value>>;

pub struct Cache {
    kind: Kind,
    objects: Mutex<ByUid>,
}

impl Cache {
    pub fn new(kind: Kind) -> Self {
        Self { kind, objects: Mutex::default() }
    }

    pub fn objects(&self) -> Vec<Arc<Value>> {
        self.lock().values().cloned().collect()
    }

    /// Never returns. A list counts only once it is whole, or a volume could be released while its claim exists.
    pub async fn fill(&self, api: &Api, changed: &Notify) {
        let mut listing: Option<ByUid> = None;
        let on_change = |change| {
            let mut objects = self.lock();
            match change {
                Change::Listing => listing = Some(ByUid::new()),
                Change::Listed => *objects = listing.take().unwrap_or_default(),
                Change::Present(object) => {
                    listing.as_mut().unwrap_or(&mut objects).insert(object.uid().to_owned(), Arc::new(object));
                }
                Change::Gone(object) => drop(objects.remove(object.uid())),
                Change::Failed(_) | Change::Resumed => {}
            }
            changed.notify_one();
            ControlFlow::Continue(())
        };
        let collection = Collection { kind: &self.kind, namespace: "", labels: "", fields: "", detail: Detail::Whole };
        watch::follow(api, collection, on_change).await;
    }

    fn lock(&self) -> MutexGuard<'_, ByUid> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
