//! What an estimator may do with a model that is not smooth.
//!
//! An objective holds derivatives of log q up to some order: 0 for `mle`, 1 for `ksd` and 2 for `sm`. At a flaw
//! that moves with θ, its gradient needs one order more and its Hessian two. A flaw that stays put does no harm
//! as long as integration by parts holds across it.

use crate::base::error::Result;
use crate::estimator::Derivatives;
use crate::model::Flaw;
use crate::options::Method;

/// From the most demanding to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Descent {
    #[default]
    Newton,
    /// The objective has kinks, and the metric stands in for its Hessian.
    GaussNewton,
    /// The objective has steps or cusps.
    Search,
    /// The score has a pole.
    SearchNearPoles,
}

impl Descent {
    pub fn is_search(self) -> bool {
        self >= Self::Search
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Treatment {
    pub descent: Descent,
    /// Whether the score is unbounded at a place that moves.
    pub has_pole: bool,
    /// Why no interval is valid.
    pub no_interval: Option<&'static str>,
    /// Each unknown that must stay between the values of a column, with that column.
    pub locations: Vec<(usize, usize)>,
}

impl Treatment {
    pub fn derivatives(&self) -> Derivatives {
        if self.descent == Descent::Newton { Derivatives::Second } else { Derivatives::First }
    }

    pub fn choose(method: Method, flaws: &[Flaw]) -> Result<Self> {
        let mut treatment = Self::default();
        for flaw in flaws {
            let (descent, no_interval) = match method {
                Method::Sm | Method::Efficient => for_score_matching(flaw),
                Method::Ksd => for_kernel_discrepancy(flaw),
                _ => for_likelihood(flaw),
            }
            .map_err(|message| failure!(NotSmooth, "{message}"))?;
            treatment.descent = treatment.descent.max(descent);
            treatment.has_pole |= flaw.order <= 1 && flaw.unbounded && flaw.moves;
            treatment.no_interval = treatment.no_interval.or(no_interval);
            treatment.locations.extend(flaw.location.filter(|_| descent != Descent::Newton));
        }
        treatment.locations.sort_unstable();
        treatment.locations.dedup();
        Ok(treatment)
    }
}

/// The descent and any reason to give no interval, or else the reason to refuse.
type Verdict = Result<(Descent, Option<&'static str>), &'static str>;

fn check_continuous(flaw: &Flaw) -> Result<(), &'static str> {
    if flaw.order == 0 && !(flaw.unbounded && flaw.has_moment(1, 1.0)) {
        return Err(
            "the density is not smooth: it jumps or has a sharp pole, which neither score matching nor ksd \
                    can see. If that is the edge of its support, state the edge with --domain; otherwise try \
                    --method mle",
        );
    }
    Ok(())
}

fn for_score_matching(flaw: &Flaw) -> Verdict {
    check_continuous(flaw)?;
    match (flaw.order, flaw.unbounded) {
        (0 | 1, _) | (2, true) => Err(
            "the density is too rough for score matching: at the current parameters its score jumps or has an \
             unbounded slope, as at the kink of abs(x), and the estimate would be wrong. Use --method ksd",
        ),
        _ if !flaw.moves => Ok((Descent::Newton, None)),
        (2, false) => Ok((
            Descent::Search,
            Some(
                "the score's slope jumps at a place that moves with the parameters; --method ksd gives intervals",
            ),
        )),
        _ => {
            let reason = "the score bends too sharply for this estimator; --method ksd gives intervals";
            Ok((Descent::GaussNewton, (!flaw.has_moment(3, 2.0)).then_some(reason)))
        }
    }
}

fn for_kernel_discrepancy(flaw: &Flaw) -> Verdict {
    check_continuous(flaw)?;
    let descent = match flaw.order {
        _ if !flaw.moves => Descent::Newton,
        2 if flaw.has_moment(2, 2.0) => Descent::GaussNewton,
        0 | 1 if flaw.unbounded => Descent::SearchNearPoles,
        0..=2 => Descent::Search,
        _ => Descent::Newton,
    };
    let reason =
        "the score has a pole that is not square-integrable, so the estimate is not asymptotically normal";
    Ok((descent, (!flaw.has_moment(1, 2.0)).then_some(reason)))
}

fn for_likelihood(flaw: &Flaw) -> Verdict {
    match (flaw.order, flaw.unbounded) {
        _ if !flaw.moves => Ok((Descent::Newton, None)),
        (0, _) => Err("the density is not smooth: it jumps or has a pole at a place that moves with the \
                       parameters. Hold that place with --fix"),
        (1, true) => Ok((Descent::Search, Some("the likelihood has a cusp at every row"))),
        (1, false) | (2, true) => Ok((Descent::GaussNewton, None)),
        _ => Ok((Descent::Newton, None)),
    }
}
