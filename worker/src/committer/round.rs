//! Running the transitions of some jobs, and claiming the points that they make ready.

use settle_converge::{
    Abort, Tree,
    transition::{self, Assignment, Next},
};
use settle_schema::PointId;

use crate::{Stage, jobs::Job, shared::Shared, slots::Slot};

/// The outcome of some jobs.
#[derive(Default)]
pub(super) struct Round {
    /// For each job, the claim that it reported on, if that goes on.
    pub(super) kept: Vec<Option<Assignment>>,
    /// The new claims.
    pub(super) claimed: Vec<Assignment>,
    /// The ready points that the worker would have claimed if it had a slot.
    pub(super) no_slot: Vec<PointId>,
    /// The other points that some worker should hear of.
    pub(super) passed_on: Vec<PointId>,
    /// Whether it continues work that a dead worker may have left.
    pub(super) may_follow_crash: bool,
}

impl Round {
    /// Takes over the points that a later round of the same commit has made ready.
    pub(super) fn append(&mut self, later: Self) {
        self.claimed.extend(later.claimed);
        self.no_slot.extend(later.no_slot);
        self.passed_on.extend(later.passed_on);
    }
}

/// The slots that the claims of one commit can have.
pub(super) struct Slots {
    /// How many its jobs hold already.
    brought: usize,
    pub(super) spare: Vec<Slot>,
}

impl Slots {
    pub(super) fn of(jobs: &[Job]) -> Self {
        let brought = jobs.iter().filter(|job| !matches!(job, Job::Release(_))).count();
        Self { brought, spare: Vec::new() }
    }

    pub(super) fn size(&self) -> usize {
        self.brought + self.spare.len()
    }
}

impl Shared {
    /// `queued` are points that found no slot before. `taken` counts the slots of the claims that
    /// none of these jobs is about.
    pub(super) fn round(
        &self,
        tree: &mut Tree<'_>,
        jobs: &[Job],
        queued: &[PointId],
        slots: &mut Slots,
        taken: usize,
    ) -> Result<Round, Abort> {
        // Every job runs although one may halt, so that their reads are made together.
        let (mut round, mut claims) = (Round::default(), Vec::with_capacity(jobs.len()));
        for job in jobs {
            let before = tree.edits();
            claims.push(self.apply(tree, job));
            // In a busy tree, most of what a sweep brings has been claimed in the meantime.
            round.may_follow_crash |= tree.edits() != before && !cannot_follow_crash(job);
        }
        for (job, claim) in jobs.iter().zip(claims) {
            let mut claim = claim?;
            round.claimed.extend(claim.take_if(|_| matches!(job, Job::Claim(..))));
            round.kept.push(claim);
        }
        let taken = taken + round.kept.iter().flatten().count();
        let keeps =
            self.router.keeps_tasks() && self.lease.is_safe() && !self.should_yield(tree.root());
        let mut ready = tree.take_ready();
        ready.extend(queued);
        while !ready.is_empty() {
            let mut halt = Ok(());
            for point in ready {
                let needed = taken + round.claimed.len() + 1;
                if keeps && needed > slots.size() {
                    slots.spare.extend(self.slots.try_take(tree.root()));
                }
                if !keeps {
                    round.passed_on.push(point);
                } else if needed > slots.size() {
                    round.no_slot.push(point);
                } else {
                    match transition::claim(tree, point, self.id) {
                        Ok(Some(claim)) => round.claimed.push(claim),
                        Ok(None) => round.passed_on.extend(tree.has_point(point).then_some(point)),
                        Err(why) => halt = Err(why),
                    }
                }
            }
            halt?;
            ready = tree.take_ready();
        }
        Ok(round)
    }

    fn apply(&self, tree: &mut Tree<'_>, job: &Job) -> Result<Option<Assignment>, Abort> {
        match job {
            Job::Claim(point, ..) => transition::claim(tree, *point, self.id),
            Job::Release(point) if self.claims.holds(*point) => Ok(None),
            Job::Release(point) => transition::release(tree, *point, self.id).map(|()| None),
            Job::Report(report, ..) => {
                let claim = transition::report(tree, report)?;
                let stage = match report.next {
                    Next::Finish(_) => Stage::CompleteStack,
                    Next::Fail(_) => Stage::WriteFailure,
                    _ => Stage::Report,
                };
                self.probe(stage, &report.point)?;
                Ok(claim)
            }
        }
    }
}

/// A check that kills its worker before its claim is committed is never counted as the cause. So
/// nothing is pipelined after work that a dead worker may have left, and the next crash counts.
fn cannot_follow_crash(job: &Job) -> bool {
    match job {
        Job::Claim(.., source) => source.is_message(),
        Job::Report(report, ..) => report.point.deaths == 0,
        Job::Release(_) => false,
    }
}
