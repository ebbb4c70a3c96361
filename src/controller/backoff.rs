//! How long to wait before trying again.

use std::time::{Duration, Instant};

const FIRST: Duration = Duration::from_secs(1);
const EAGER_TRIES: u32 = 12;
const EAGER_PAUSE: Duration = Duration::from_secs(3);

/// One second, doubled each time.
#[derive(Debug, Clone, Copy, Default)]
pub struct Backoff {
    pub tries: u32,
}

impl Backoff {
    pub fn next(&mut self, longest: Duration) -> Duration {
        let delay = FIRST.saturating_mul(2_u32.saturating_pow(self.tries)).min(longest);
        self.tries = self.tries.saturating_add(1);
        delay
    }

    /// For faults that tend to pass. The API server, for one, may take 30 seconds to accept owners of a new kind.
    pub fn next_eagerly(&mut self, longest: Duration) -> Duration {
        self.next(if self.tries < EAGER_TRIES { EAGER_PAUSE } else { longest })
    }
}

/// The repairs of one object, spaced out when someone keeps undoing them.
#[derive(Debug, Clone, Copy)]
pub struct Fight {
    repairs: u32,
    /// No repair before this.
    pub next: Instant,
}

impl Fight {
    /// A fight is over when the object has been left alone for this long.
    const PEACE: Duration = Duration::from_secs(30);
    const LONGEST: Duration = Duration::from_secs(300);

    /// The fight once one more repair has been made.
    pub fn after(earlier: Option<&Self>, now: Instant) -> Self {
        let repairs = earlier.filter(|fight| !fight.is_over(now)).map_or(1, |fight| fight.repairs + 1);
        let delay = match repairs {
            ..3 => Duration::ZERO,
            _ => Backoff { tries: repairs.saturating_sub(10) }.next(Self::LONGEST),
        };
        Self { repairs, next: now + delay }
    }

    pub fn is_over(&self, now: Instant) -> bool {
        now > self.next + Self::PEACE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repairs_slow_down_in_a_fight_and_recover_after_it() {
        let (mut now, mut fight, mut delays) = (Instant::now(), None, Vec::new());
        for _ in 0..21 {
            let next = Fight::after(fight.as_ref(), now);
            delays.push((next.next - now).as_secs());
            (now, fight) = (next.next, Some(next));
        }
        assert_eq!(delays, [0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 300]);
        let later = now + Duration::from_secs(31);
        assert_eq!(Fight::after(fight.as_ref(), later).next, later);
    }
}
