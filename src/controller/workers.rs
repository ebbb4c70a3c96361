//! The limit on reconciles that run at once. One that waits for a hook gives up its place meanwhile.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit, watch};

use crate::metrics::ControllerMetrics;

const AGE_INTERVAL: Duration = Duration::from_millis(500);

pub struct Workers {
    limit: usize,
    places: Semaphore,
    queued: RefCell<usize>,
    /// When each reconcile under way began, waiting ones included.
    begun: watch::Sender<Vec<Instant>>,
    metrics: ControllerMetrics,
}

/// A reconcile under way.
pub struct Permit<'a> {
    workers: &'a Workers,
    place: RefCell<Option<SemaphorePermit<'a>>>,
    begun: Instant,
}

impl Workers {
    pub fn new(limit: usize, metrics: ControllerMetrics) -> Self {
        let limit = limit.min(Semaphore::MAX_PERMITS);
        metrics.set_max_workers(limit);
        Self { limit, places: Semaphore::new(limit), queued: 0.into(), begun: watch::Sender::default(), metrics }
    }

    /// First come, first served. There is no permit once the operator is stopping.
    pub async fn enter(&self) -> Option<Permit<'_>> {
        let asked = Instant::now();
        self.metrics.queue_added();
        let place = self.take_place().await?;
        self.metrics.queue_waited(asked.elapsed());
        let begun = Instant::now();
        self.begun.send_modify(|all| all.push(begun));
        Some(Permit { workers: self, place: Some(place).into(), begun })
    }

    pub fn close(&self) {
        self.places.close();
    }

    pub fn is_closed(&self) -> bool {
        self.places.is_closed()
    }

    pub async fn until_idle(&self) {
        drop(self.begun.subscribe().wait_for(Vec::is_empty).await);
    }

    /// Keeps the gauges of unfinished work current, and sleeps while there is none.
    pub async fn report_ages(&self) {
        let mut begun = self.begun.subscribe();
        loop {
            let ages: Vec<_> = begun.borrow().iter().map(Instant::elapsed).collect();
            self.metrics.set_unfinished(ages.iter().sum(), ages.iter().copied().max().unwrap_or_default());
            if ages.is_empty() {
                drop(begun.wait_for(|all| !all.is_empty()).await);
            }
            tokio::time::sleep(AGE_INTERVAL).await;
        }
    }

    async fn take_place(&self) -> Option<SemaphorePermit<'_>> {
        *self.queued.borrow_mut() += 1;
        self.report();
        let place = self.places.acquire().await.ok();
        *self.queued.borrow_mut() -= 1;
        self.report();
        place
    }

    fn report(&self) {
        self.metrics.set_queue_depth(*self.queued.borrow());
        self.metrics.set_active_workers(self.limit - self.places.available_permits());
    }
}

impl Permit<'_> {
    pub fn step_aside(&self) {
        self.place.take();
        self.workers.report();
    }

    pub async fn step_back(&self) {
        if self.place.borrow().is_none() {
            self.place.replace(self.workers.take_place().await);
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.step_aside();
        self.workers.begun.send_modify(|all| {
            all.iter().position(|begun| *begun == self.begun).map(|at| all.swap_remove(at));
        });
    }
}
